"""Builds the network that a stage starts from, and trains it."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from random import Random

import torch

from chat_capsule.model.capsule import ChatCapsule
from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.labels import LABELS
from chat_capsule.model.runtime.network_config import EncoderConfig, NetworkConfig
from chat_capsule.model.runtime.tokenizer import Tokenizer
from chat_capsule.model.training.batches import Batcher, Rounds
from chat_capsule.model.training.examples import Dialog
from chat_capsule.model.training.hardware import place
from chat_capsule.model.training.learner import Learner
from chat_capsule.model.training.loop import fit
from chat_capsule.model.training.pretrained import pretrained_encoder
from chat_capsule.model.training.rebuild import rebuild
from chat_capsule.model.training.recipe import SHIPPED, STATIC, Stage

# Dialogs, each with how often it is seen per epoch.
Weighted = Sequence[tuple[Dialog, float]]


def fit_stage(
    stage: Stage, weighted: Weighted, batcher: Batcher, file: Path, seed: int
) -> tuple[Learner, list[float]]:
    """Returns the trained learner and its losses, resuming from `file`."""
    torch.manual_seed(seed)
    dialogs = [dialog for dialog, _ in weighted]
    widths = (len(turn.lesson.vector) for dialog in dialogs for turn in dialog if turn.lesson)
    network = _network(stage, batcher.tokenizer)
    learner = place(Learner(network, batcher.source_width, teacher_width=next(widths, 1)))
    order = _order([repeats for _, repeats in weighted], stage.epochs, Random(seed))
    rounds = Rounds(dialogs, order, stage.batch_tokens // 2, batcher, seed)
    return learner, fit(learner, rounds, stage, file)


def _network(stage: Stage, tokenizer: Tokenizer) -> ChatCapsule:
    if stage.start == SHIPPED:
        return rebuild(Bundle.load(), dither=True)
    if stage.start == STATIC:
        encoder, weights = EncoderConfig(vocabulary_size=len(tokenizer), width=stage.width), None
    else:
        encoder, weights = pretrained_encoder(stage, tokenizer.model)
    network = ChatCapsule(NetworkConfig(encoder=encoder, capsule=stage.capsule, labels=LABELS))
    if weights:
        network.encoder.load_state_dict(weights)
    return network


def _order(repeats: Sequence[float], epochs: float, random: Random) -> list[int]:
    order: list[int] = []
    for epoch in range(ceil(epochs)):
        share = min(epochs - epoch, 1)
        drawn = [i for i, n in enumerate(repeats) for _ in range(int(n * share + random.random()))]
        random.shuffle(drawn)
        order += drawn
    return order
