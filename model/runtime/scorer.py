"""The pure step: (state, message) -> (state, scores), alone or batched across conversations."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from joblib import cpu_count

from chat_capsule.model.runtime.bundle import TOKENIZER, Bundle
from chat_capsule.model.runtime.conversations import Conversation
from chat_capsule.model.runtime.errors import UserError
from chat_capsule.model.runtime.graph import Step, StepGraph
from chat_capsule.model.runtime.results import TurnScore, Utterance
from chat_capsule.model.runtime.sessions import CudaUnavailableError
from chat_capsule.model.runtime.tokenizer import Tokenizer

Device = Literal["cpu", "cuda", "auto"]
Job = tuple[bytes, Sequence[Utterance]]

# `score_all` holds this many turns at a time, so that memory does not grow with the file.
_WINDOW_TURNS = 8192


class Scorer:
    """Holds no conversation's state, so one scorer serves any number of them and of threads."""

    def __init__(self, bundle: Bundle, device: Device = "cpu", workers: int | None = None) -> None:
        self.bundle = bundle
        self.tokenizer = Tokenizer((bundle.path / TOKENIZER).read_bytes())
        self._graph = _open_graph(bundle, device)
        self.device = self._graph.provider
        self.initial_state = self._graph.initial_state
        # joblib's count honours CPU affinity and a container's quota.
        workers = workers or cpu_count()
        self._pool = ThreadPoolExecutor(workers, "score") if workers > 1 else None

    def step(self, state: bytes, utterance: Utterance) -> tuple[bytes, TurnScore]:
        return self._graph.run([self._encode(state, utterance)])[0]

    def advance(self, jobs: Sequence[Job]) -> list[tuple[bytes, list[TurnScore]]]:
        """Take each conversation from its state through its messages, batching across them."""
        states = [state for state, _ in jobs]
        scores: list[list[TurnScore]] = [[] for _ in jobs]
        waiting = list(range(len(jobs)))
        while waiting := [job for job in waiting if len(scores[job]) < len(jobs[job][1])]:
            steps = {
                job: self._encode(states[job], jobs[job][1][len(scores[job])]) for job in waiting
            }
            batches = self._graph.batches(steps)
            run_all = self._pool.map if self._pool and len(batches) > 1 else map
            results = run_all(self._graph.run, [[steps[job] for job in b] for b in batches])
            for batch, result in zip(batches, results, strict=True):
                for job, (state, score) in zip(batch, result, strict=True):
                    states[job] = state
                    scores[job].append(score)
        return list(zip(states, scores, strict=True))

    def score_all(
        self, conversations: Iterable[Conversation]
    ) -> Iterator[tuple[Conversation, list[TurnScore]]]:
        """Score whole conversations as a stream, in order."""
        for window in _windows(conversations):
            results = self.advance([(self.initial_state, each.utterances) for each in window])
            yield from zip(window, (scores for _, scores in results), strict=True)

    def _encode(self, state: bytes, utterance: Utterance) -> Step:
        if len(state) != len(self.initial_state):
            raise ValueError("This state was not made by this model bundle.")
        return Step(state, utterance.speaker, self.tokenizer.encode(utterance.text))


def _open_graph(bundle: Bundle, device: Device) -> StepGraph:
    if device != "cpu":
        try:
            return StepGraph(bundle, "cuda")
        except CudaUnavailableError as error:
            if device == "cuda":
                raise UserError(
                    f"CUDA cannot be used ({error}); mend that, or set CHAT_CAPSULE_DEVICE=cpu."
                ) from error
    return StepGraph(bundle, "cpu")


def _windows(conversations: Iterable[Conversation]) -> Iterator[list[Conversation]]:
    window: list[Conversation] = []
    turns = 0
    try:
        for conversation in conversations:
            window.append(conversation)
            turns += len(conversation.turns)
            if turns >= _WINDOW_TURNS:
                yield window
                window, turns = [], 0
    except UserError:
        # What came before a bad line is still scored, wherever the window happened to end.
        yield window
        raise
    yield window
