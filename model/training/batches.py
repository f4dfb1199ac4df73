"""Turns dialogs into padded batches, in a seeded order that can be entered at any point."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset

from chat_capsule.model.runtime.labels import LABELS, SPEAKERS
from chat_capsule.model.runtime.tokenizer import Tokenizer
from chat_capsule.model.training.augment import Augmenter
from chat_capsule.model.training.examples import Dialog, Example

NO_LABEL = -100

SourceLabels = Mapping[str, tuple[str, ...]]
_Encoded = list[tuple[Example, list[int]]]


class Batch(NamedTuple):
    """N turns of B dialogs, in the order of the true cells of `present`."""

    token_ids: NDArray[np.int64]  # (N, T)
    lengths: NDArray[np.int32]  # (N,)
    speakers: NDArray[np.int64]  # (N,)
    present: NDArray[np.bool_]  # (B, L)
    targets: dict[str, NDArray[np.int64]]  # (N,) for each head
    source_targets: NDArray[np.float32]  # (N, the labels of all outside corpora)
    runner_ups: NDArray[np.int64]  # (N,); the emotion itself where there is none
    turns: list[Example]


class Batcher:
    def __init__(self, tokenizer: Tokenizer, sources: SourceLabels, batch_tokens: int) -> None:
        self.tokenizer = tokenizer
        self._sources = sources
        self._batch_tokens = batch_tokens
        self._columns: dict[str, slice] = {}
        self.source_width = 0
        for name, labels in sources.items():
            self._columns[name] = slice(self.source_width, self.source_width + len(labels))
            self.source_width += len(labels)

    def batches(self, dialogs: Sequence[Dialog]) -> Iterator[Batch]:
        """Dialogs whose longest turns are alike go together, to spare padding."""
        encoded = [piece for dialog in dialogs for piece in self._encode(dialog)]
        batch: list[_Encoded] = []
        turns = 0
        for dialog in sorted(encoded, key=_width):
            if batch and (turns + len(dialog)) * _width(dialog) > self._batch_tokens:
                yield self._collate(batch)
                batch, turns = [], 0
            batch.append(dialog)
            turns += len(dialog)
        if batch:
            yield self._collate(batch)

    def _encode(self, dialog: Dialog) -> list[_Encoded]:
        """A dialog that would take the memory of several batches is cut into pieces."""
        encoded = [(turn, self.tokenizer.encode(turn.text).ids) for turn in dialog]
        most = max(4 * self._batch_tokens // _width(encoded), 1)
        return [encoded[start : start + most] for start in range(0, len(encoded), most)]

    def _collate(self, dialogs: list[_Encoded]) -> Batch:
        turns = [turn for dialog in dialogs for turn, _ in dialog]
        ids = [ids for dialog in dialogs for _, ids in dialog]
        lengths = np.array([len(each) for each in ids], np.int32)
        token_ids = np.zeros((len(turns), lengths.max()), np.int64)
        token_ids[_first(lengths)] = np.concatenate(ids)
        source_targets = np.full((len(turns), self.source_width), NO_LABEL, np.float32)
        for row, turn in enumerate(turns):
            if turn.source and turn.source[0] in self._sources:
                name, held = turn.source
                source_targets[row, self._columns[name]] = [x in held for x in self._sources[name]]
        return Batch(
            token_ids,
            lengths,
            np.array([SPEAKERS.index(turn.speaker) for turn in turns], np.int64),
            _first(np.array([len(dialog) for dialog in dialogs], np.int32)),
            {head: _targets(head, [turn.labels.get(head) for turn in turns]) for head in LABELS},
            source_targets,
            _targets("emotion", [turn.runner_up or turn.labels.get("emotion") for turn in turns]),
            turns,
        )


def _width(dialog: _Encoded) -> int:
    return max(len(ids) for _, ids in dialog)


def _first(counts: NDArray[np.int32]) -> NDArray[np.bool_]:
    return np.arange(counts.max()) < counts[:, None]


def _targets(head: str, labels: Sequence[str | None]) -> NDArray[np.int64]:
    return np.array([LABELS[head].index(x) if x else NO_LABEL for x in labels], np.int64)


@dataclass
class Rounds(Dataset[list[Batch]]):
    """Training as a row of rounds, each a few dozen batches made from the seed and its number."""

    dialogs: Sequence[Dialog]
    # Indexes into `dialogs`, for all epochs.
    order: Sequence[int]
    round_dialogs: int
    batcher: Batcher
    seed: int

    def __post_init__(self) -> None:
        self._augmenter = Augmenter(self.dialogs)

    def __len__(self) -> int:
        return -(-len(self.order) // self.round_dialogs)

    def __getitem__(self, index: int) -> list[Batch]:
        random = Random(f"{self.seed} {index}")
        chosen = self.order[index * self.round_dialogs : (index + 1) * self.round_dialogs]
        varied = [self._augmenter.vary(self.dialogs[i], random) for i in chosen]
        batches = list(self.batcher.batches(varied))
        random.shuffle(batches)
        return batches
