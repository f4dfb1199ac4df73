"""The optimiser's loop, which saves its progress and resumes from it."""

import time
from pathlib import Path
from typing import Any

import torch
from joblib import cpu_count
from torch import nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from chat_capsule.model.training.batches import Batch, Rounds
from chat_capsule.model.training.checkpoint import read_file, write_file
from chat_capsule.model.training.learner import Learner
from chat_capsule.model.training.recipe import Stage

SAVE_EVERY_SECONDS = 120.0
_WARM_UP = 0.06
_TOKENS_PER_TURN = 32


def fit(learner: Learner, rounds: Rounds, stage: Stage, file: Path) -> list[float]:
    """Train until `file` holds a finished stage. Returns each round's mean loss per turn."""
    optimiser = _optimiser(learner, stage)
    losses: list[float] = []
    if file.exists():
        progress = read_file(file)
        learner.load_state_dict(learner.state_dict() | progress["weights"])
        losses = progress["losses"]
        if len(losses) < len(rounds):
            optimiser.load_state_dict(progress["optimiser"])
    left = range(len(losses), len(rounds))
    saved_at = time.monotonic()
    learner.train()
    with tqdm(desc=file.stem, total=len(rounds), initial=len(losses), unit="round") as bar:
        for index, batches in zip(left, _load(rounds, left, learner), strict=True):
            torch.manual_seed(rounds.seed * 1_000_003 + index)
            total = torch.zeros((), device=learner.network.intents.device)
            for position, batch in enumerate(batches):
                _set_rates(optimiser, (index + (position + 0.5) / len(batches)) / len(rounds))
                loss = learner.loss(batch)
                (loss * _TOKENS_PER_TURN / stage.batch_tokens).backward()
                nn.utils.clip_grad_norm_(learner.parameters(), 1.0)
                optimiser.step()
                optimiser.zero_grad()
                total += loss.detach()
            losses.append(total.item() / sum(len(batch.lengths) for batch in batches))
            bar.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
            bar.update()
            finished = len(losses) == len(rounds)
            if finished or time.monotonic() - saved_at >= SAVE_EVERY_SECONDS:
                resumable = {} if finished else {"optimiser": optimiser.state_dict()}
                learned = {name: x for name, x in learner.named_parameters() if x.requires_grad}
                write_file({"weights": learned, "losses": losses, **resumable}, file)
                saved_at = time.monotonic()
    learner.eval()
    return losses


def _unchanged(batches: Any) -> Any:
    return batches


def _load(rounds: Rounds, indexes: range, learner: Learner) -> DataLoader[list[Batch]]:
    workers = min(cpu_count() // 3, 5) if learner.network.intents.is_cuda else 0
    return DataLoader(
        rounds, batch_size=None, sampler=indexes, num_workers=workers, collate_fn=_unchanged
    )


def _optimiser(learner: Learner, stage: Stage) -> torch.optim.Optimizer:
    rates = {
        **{f"network.encoder.layers.{index}.": 0.0 for index in range(stage.frozen_layers)},
        "network.encoder.layers.": stage.encoder_rate,
        "network.encoder.words.": 0.0 if stage.frozen_layers else stage.word_rate,
        "network.encoder.": 0.0 if stage.frozen_layers else stage.encoder_rate,
        "": stage.capsule_rate,
    }
    groups: dict[float, list[nn.Parameter]] = {}
    for name, parameter in learner.named_parameters():
        rate = next(rate for prefix, rate in rates.items() if name.startswith(prefix))
        parameter.requires_grad_(rate > 0)
        groups.setdefault(rate, []).append(parameter)
    return torch.optim.AdamW(
        [{"params": group, "peak_rate": rate} for rate, group in groups.items()],
        betas=(0.9, 0.98),
        fused=True,
    )


def _set_rates(optimiser: torch.optim.Optimizer, done: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = group["peak_rate"] * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
