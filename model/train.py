"""Runs a recipe: vocabulary, then a teacher if it has one, then the student, then calibration."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

import numpy as np
import torch
from joblib import cpu_count
from numpy.typing import NDArray
from torch.nn import functional

from chat_capsule.model.capsule import ChatCapsule
from chat_capsule.model.corpora import Corpus, labels_of
from chat_capsule.model.runtime.bundle import TOKENIZER, Bundle
from chat_capsule.model.runtime.errors import UserError
from chat_capsule.model.runtime.labels import LABELS
from chat_capsule.model.runtime.network_config import EncoderConfig, NetworkConfig
from chat_capsule.model.runtime.text import prepare
from chat_capsule.model.runtime.tokenizer import Tokenizer
from chat_capsule.model.training.batches import Batch, Batcher, Rounds
from chat_capsule.model.training.calibrate import THRESHOLDS, activation_ranges, calibrate
from chat_capsule.model.training.checkpoint import Checkpoint
from chat_capsule.model.training.examples import Dialog, to_dialog
from chat_capsule.model.training.hardware import place
from chat_capsule.model.training.learner import Learner
from chat_capsule.model.training.loop import fit
from chat_capsule.model.training.pretrained import pretrained_encoder, pretrained_vocabulary
from chat_capsule.model.training.rebuild import rebuild
from chat_capsule.model.training.recipe import SHIPPED, STATIC, Recipe, Stage
from chat_capsule.model.training.vocabulary import learn_vocabulary, prune_vocabulary

# Support text with our labels is scarce, and has the first claim on the vocabulary.
_LABELLED_VOTES = 4
_NEIGHBOURS = 12
_RANGE_DIALOGS = 2000


@dataclass
class Run:
    corpora: Sequence[Corpus]
    recipe: Recipe
    folder: Path
    seed: int = 0

    def train(self) -> list[float]:
        """Write the checkpoint, resuming what `folder` holds. Returns the student's losses."""
        if not any(labels_of(each) for corpus in self.corpora for each in corpus.training):
            raise UserError("There is nothing to learn from; add labelled conversations.")
        self._claim_folder()
        torch.set_num_threads(cpu_count())
        teacher = self.fit_stage("teacher", self.recipe.teacher)[0] if self.recipe.teacher else None
        student, losses = self.fit_stage("student", self.recipe.student, teacher)
        self.finish(student).save(self.folder)
        return losses

    def fit_stage(
        self, name: str, stage: Stage, teacher: Learner | None = None
    ) -> tuple[Learner, list[float]]:
        torch.manual_seed(self.seed)
        batcher = self._batcher(stage.batch_tokens)
        teacher_width = teacher.network.config.encoder.width if teacher else 1
        learner = place(Learner(self._network(stage), batcher.source_width, teacher_width))
        dialogs, repeats = self._dialogs(labelled_only=teacher is None)
        order = _order(repeats, stage.epochs, Random(self.seed))
        neighbours = _neighbours(learner.network) if teacher else None
        rounds = Rounds(dialogs, order, stage.batch_tokens // 2, batcher, self.seed, neighbours)
        return learner, fit(learner, teacher, rounds, stage, self.folder / f"{name}.pt")

    def finish(self, student: Learner) -> Checkpoint:
        calibrate(student, self.held_out())
        dialogs, _ = self._dialogs(labelled_only=True)
        sample = Random(self.seed).sample(dialogs, min(len(dialogs), _RANGE_DIALOGS))
        ranges = activation_ranges(student, list(self._batcher(2048).batches(sample)))
        # One team's text is too narrow to show all that the shipped model will be fed.
        if self.recipe.student.start == SHIPPED:
            for name, (low, high) in Bundle.load().manifest.input_ranges.items():
                ranges[name] = (min(low, ranges[name][0]), max(high, ranges[name][1]))
        return Checkpoint(student.network, self.vocabulary, THRESHOLDS, ranges, self._history())

    def held_out(self) -> list[Batch]:
        real = [corpus for corpus in self.corpora if corpus.recipe.calibrates]
        dialogs = [to_dialog(each, c.name) for c in real for each in c.held_out if labels_of(each)]
        return list(self._batcher(self.recipe.student.batch_tokens).batches(dialogs))

    @cached_property
    def vocabulary(self) -> bytes:
        start, size = self.recipe.student.start, self.recipe.vocabulary_size
        if start == SHIPPED:
            return (Bundle.load().path / TOKENIZER).read_bytes()
        texts: list[str] = []
        for each in (each for corpus in self.corpora for each in corpus.training):
            votes = _LABELLED_VOTES if labels_of(each) else 1
            texts += [prepare(turn.text) for turn in each.turns] * votes
        if start == STATIC:
            return learn_vocabulary(texts, size)
        return prune_vocabulary(pretrained_vocabulary(start), texts, size)

    def _claim_folder(self) -> None:
        """Progress is only good for the same data, recipe and seed."""
        digest = hashlib.sha256(f"{self.seed} {self.recipe.model_dump_json()}".encode())
        for corpus in self.corpora:
            for conversation in corpus.training + corpus.held_out:
                digest.update(conversation.model_dump_json().encode())
        stamp = self.folder / "inputs.sha256"
        self.folder.mkdir(parents=True, exist_ok=True)
        if stamp.exists() and stamp.read_text() != digest.hexdigest():
            raise UserError(
                f"{self.folder} holds a run with other data, recipe or seed; choose another --out."
            )
        stamp.write_text(digest.hexdigest())

    def _network(self, stage: Stage) -> ChatCapsule:
        if stage.start == SHIPPED:
            return rebuild(Bundle.load(), dither=True)
        if stage.start == STATIC:
            size = len(Tokenizer(self.vocabulary))
            encoder, weights = EncoderConfig(vocabulary_size=size, width=stage.width), None
        else:
            encoder, weights = pretrained_encoder(stage, self.vocabulary)
        network = ChatCapsule(NetworkConfig(encoder=encoder, capsule=stage.capsule, labels=LABELS))
        if weights:
            network.encoder.load_state_dict(weights)
        return network

    def _batcher(self, batch_tokens: int) -> Batcher:
        sources = {c.name: labels for c in self.corpora if (labels := c.source_labels)}
        return Batcher(Tokenizer(self.vocabulary), sources, batch_tokens)

    def _dialogs(self, labelled_only: bool) -> tuple[list[Dialog], list[float]]:
        pairs = [
            (dialog, corpus.recipe.repeats)
            for corpus in self.corpora
            for dialog in (to_dialog(each, corpus.name) for each in corpus.training)
            if not labelled_only or any(turn.labels or turn.source for turn in dialog)
        ]
        return [dialog for dialog, _ in pairs], [repeats for _, repeats in pairs]

    def _history(self) -> str:
        rows = [f"| {c.name} | {len(c.training)} | {len(c.held_out)} |" for c in self.corpora]
        header = ["| corpus | conversations trained on | held out |", "|---|---|---|"]
        start = f"Started from `{Path(self.recipe.student.start).name}`, with seed {self.seed}."
        return "\n".join([start, "", *header, *rows])


def _order(repeats: Sequence[float], epochs: float, random: Random) -> list[int]:
    order: list[int] = []
    for epoch in range(int(np.ceil(epochs))):
        share = min(epochs - epoch, 1)
        drawn = [i for i, n in enumerate(repeats) for _ in range(int(n * share + random.random()))]
        random.shuffle(drawn)
        order += drawn
    return order


@torch.no_grad()
def _neighbours(network: ChatCapsule) -> NDArray[np.int64]:
    table = network.encoder.words.weight
    unit = functional.normalize(table - table.mean(0), dim=1)
    nearest = [(rows @ unit.T).topk(_NEIGHBOURS + 1).indices[:, 1:] for rows in unit.split(2048)]
    return torch.cat(nearest).cpu().numpy()
