"""Feeds one batch of turns to the step graph, and reads its outputs."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from chat_capsule.model.runtime.bundle import GRAPHS, Bundle, Provider, unusable
from chat_capsule.model.runtime.labels import LABELS, NOT_SURE, SPEAKERS, Speaker
from chat_capsule.model.runtime.results import Prediction, TurnScore
from chat_capsule.model.runtime.sessions import CudaUnavailableError, open_session
from chat_capsule.model.runtime.tokenizer import MAX_TOKENS, Tokens

INPUTS = ("token_ids", "lengths", "speakers")
OUTPUTS = (*LABELS, "attention")

# ONNX Runtime keeps the memory of its largest runs, and a CPU gains nothing from a batch that is
# larger than one long message. A GPU wants all it can get.
_BATCH_TOKENS = {"cpu": MAX_TOKENS, "cuda": 32768}
# The few words that matter in a page of C++ signatures.
_CUDA_FAILURE = re.compile(r"\w+ failure \d+: [^;]*\w")


class Step(NamedTuple):
    state: bytes
    speaker: Speaker
    tokens: Tokens


class StepGraph:
    def __init__(self, bundle: Bundle, provider: Provider) -> None:
        self.provider = provider
        self._threshold = bundle.threshold
        state = bundle.manifest.state
        edges = pairwise(accumulate(state.values(), initial=0))
        self._columns = {name: slice(*edge) for name, edge in zip(state, edges, strict=True)}
        self._outputs = [*OUTPUTS, *(f"next_{name}" for name in state)]
        self.initial_state = np.zeros(sum(state.values()), "<f4").tobytes()
        try:
            self._session = open_session(bundle.path / GRAPHS[provider], provider)
            # A card that is too old, or a manifest that does not fit, shows only in a run.
            self.run([Step(self.initial_state, "customer", Tokens([0, 0], True))])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            failure = _CUDA_FAILURE.search(str(error))
            cause = failure[0] if failure else str(error).partition("\n")[0]
            if provider == "cuda":
                raise CudaUnavailableError(cause) from error
            raise unusable(bundle.path, f"ONNX Runtime refuses its graph: {cause}") from error

    def group_of(self, step: Step) -> int:
        """Steps of one group may share a batch.

        The CPU never pads: padding reorders sums, and int8 rounding would magnify that until a
        message's scores depended on its batch mates.
        """
        return 0 if self.provider == "cuda" else len(step.tokens.ids)

    def batches(self, group: Mapping[int, Step]) -> list[dict[int, Step]]:
        """Cut a group into batches, longest steps first."""
        batches: list[dict[int, Step]] = []
        room = 0
        for key, step in sorted(group.items(), key=lambda item: -len(item[1].tokens.ids)):
            if not batches or len(batches[-1]) >= room:
                batches.append({})
                room = _BATCH_TOKENS[self.provider] // len(step.tokens.ids)
            batches[-1][key] = step
        return batches

    def run(self, steps: Sequence[Step]) -> list[tuple[bytes, TurnScore]]:
        lengths = [len(step.tokens.ids) for step in steps]
        token_ids = np.zeros((len(steps), max(lengths)), np.int64)
        for row, step in enumerate(steps):
            token_ids[row, : lengths[row]] = step.tokens.ids
        speakers = [SPEAKERS.index(step.speaker) for step in steps]
        states = np.frombuffer(b"".join([s.state for s in steps]), "<f4").reshape(len(steps), -1)
        turn = (token_ids, np.array(lengths, np.int32), np.array(speakers, np.int64))
        feed = {name: states[:, columns] for name, columns in self._columns.items()}
        outputs = self._session.run(self._outputs, feed | dict(zip(INPUTS, turn, strict=True)))
        next_states = np.concatenate(outputs[len(OUTPUTS) :], axis=1, dtype="<f4")
        rows = zip(*[output.tolist() for output in outputs[: len(OUTPUTS)]], strict=True)
        return [
            (state.tobytes(), self._read(step, row))
            for step, state, row in zip(steps, next_states, rows, strict=True)
        ]

    def _read(self, step: Step, row: Sequence[list[float]]) -> TurnScore:
        emotion, intent, satisfaction, curve = map(_predict, LABELS.values(), row)
        angry = step.tokens.readable and emotion.probabilities["anger"] >= self._threshold
        if angry or not step.tokens.readable:
            emotion = Prediction("anger" if angry else NOT_SURE, emotion.probabilities)
        attention = tuple(row[-1][: len(step.tokens.ids)])
        flagged = angry and step.speaker == "customer"
        return TurnScore(emotion, intent, satisfaction, curve, flagged, attention)


def _predict(labels: Sequence[str], probabilities: list[float]) -> Prediction:
    best = labels[probabilities.index(max(probabilities))]
    return Prediction(best, dict(zip(labels, probabilities, strict=True)))
