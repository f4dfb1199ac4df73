"""The network with what only training needs: outside corpora's heads, and the losses."""

from typing import NamedTuple

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from chat_capsule.model.capsule import ChatCapsule
from chat_capsule.model.encoders import token_mask
from chat_capsule.model.training.batches import NO_LABEL, Batch

_GUESS = "intent_guess"
_WEIGHTS = {"emotion": 1.0, "intent": 0.3, _GUESS: 0.1, "satisfaction": 1.0, "curve": 0.4}
_SOURCE_WEIGHT = 0.2
# Beside a teacher, whose soft labels hold more than ours do.
_LABEL_WEIGHT = 0.3
_TEMPERATURE = 2.0


class Outputs(NamedTuple):
    logits: dict[str, Tensor]
    source_logits: Tensor
    encoded: Tensor


class Learner(nn.Module):
    def __init__(self, network: ChatCapsule, source_width: int, teacher_width: int = 1) -> None:
        super().__init__()
        self.network = network
        self.source_head = nn.Linear(network.config.capsule.utterance_size, max(source_width, 1))
        self.source_width = source_width
        self.to_teacher = nn.Linear(network.config.encoder.width, teacher_width)

    def tensor(self, array: ArrayLike) -> Tensor:
        return torch.as_tensor(array).to(self.network.intents.device, non_blocking=True)

    def forward(self, batch: Batch) -> Outputs:
        reading = self.network.read(
            self.tensor(batch.token_ids), self.tensor(batch.lengths), self.tensor(batch.speakers)
        )
        logits = self.network(reading, torch.as_tensor(batch.present))
        source_logits = self.source_head(reading.r_u)[:, : self.source_width]
        return Outputs(logits | {_GUESS: reading.intent_guess}, source_logits, reading.encoded)

    def loss(self, batch: Batch, teacher: "Learner | None" = None) -> Tensor:
        """Summed over turns, so that a turn counts the same in a full batch and a thin one."""
        if teacher is None:
            return self._label_loss(self(batch), batch)
        with torch.no_grad():
            taught = teacher(batch)
        outputs = self(batch)
        imitation = _soft_label_loss(outputs, taught) + self._vector_loss(outputs, taught, batch)
        return imitation + _LABEL_WEIGHT * self._label_loss(outputs, batch)

    def _label_loss(self, outputs: Outputs, batch: Batch) -> Tensor:
        """The paper's sum of cross-entropies, over the labels that the batch has."""
        sources = self.tensor(batch.source_targets)
        loss = _SOURCE_WEIGHT * functional.binary_cross_entropy_with_logits(
            outputs.source_logits, sources.clamp(min=0), sources != NO_LABEL, reduction="sum"
        )
        for head, targets in (batch.targets | {_GUESS: batch.targets["intent"]}).items():
            loss = loss + _WEIGHTS[head] * functional.cross_entropy(
                outputs.logits[head], self.tensor(targets), ignore_index=NO_LABEL, reduction="sum"
            )
        return loss

    def _vector_loss(self, outputs: Outputs, taught: Outputs, batch: Batch) -> Tensor:
        """Each token's vector should predict the teacher's: far more signal than one label."""
        lengths = self.tensor(batch.lengths)
        mask = token_mask(lengths, taught.encoded.shape[1])[..., None]  # (N, T, 1)
        # A few dimensions of a large encoder are huge, and would be all that is learned.
        centred = taught.encoded - (taught.encoded * mask).sum((0, 1)) / mask.sum()
        target = centred / ((centred.square() * mask).sum((0, 1)) / mask.sum() + 1e-4).sqrt()
        errors: Tensor = (self.to_teacher(outputs.encoded) - target).square() * mask
        return (errors.mean(-1).sum(-1) / lengths).sum()


def _soft_label_loss(outputs: Outputs, taught: Outputs) -> Tensor:
    loss = _SOURCE_WEIGHT * functional.binary_cross_entropy_with_logits(
        outputs.source_logits, taught.source_logits.sigmoid(), reduction="sum"
    )
    for head, weight in _WEIGHTS.items():
        ours, theirs = ((x.logits[head] / _TEMPERATURE).log_softmax(-1) for x in (outputs, taught))
        divergence = functional.kl_div(ours, theirs, reduction="sum", log_target=True)
        loss = loss + weight * _TEMPERATURE**2 * divergence
    return loss
