"""Fits probabilities and activation ranges to held-out conversations."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from chat_capsule.model.runtime.bundle import Ranges, Thresholds
from chat_capsule.model.runtime.labels import EMOTIONS, SPEAKERS, TURN_HEADS
from chat_capsule.model.training.batches import NO_LABEL, Batch
from chat_capsule.model.training.learner import Learner

ANGER = EMOTIONS.index("anger")
# By default, flag when anger is likelier than not. A threshold searched for on a hundred angry
# turns would mostly fit their noise.
THRESHOLDS = Thresholds(low=0.8, default=0.5, high=0.3)
# A fit to fewer labels than this would add more noise than it removes.
_ENOUGH = 50


@torch.no_grad()
def labelled_logits(learner: Learner, batches: Sequence[Batch]) -> dict[str, tuple[Tensor, Tensor]]:
    """Each head's logits and targets. Of turn labels, only customers' count."""
    found = defaultdict(list)
    for batch in batches:
        logits = learner(batch).logits
        customer = batch.speakers == SPEAKERS.index("customer")
        for head, targets in batch.targets.items():
            rows = (targets != NO_LABEL) & (customer | (head not in TURN_HEADS))
            found[head].append((logits[head].cpu()[rows], torch.as_tensor(targets[rows])))
    return {
        head: (torch.cat([x for x, _ in pairs]), torch.cat([y for _, y in pairs]))
        for head, pairs in found.items()
    }


def calibrate(learner: Learner, batches: Sequence[Batch]) -> None:
    """Fold a temperature into each head, and a shift into anger."""
    for head, (logits, targets) in labelled_logits(learner, batches).items():
        if ((targets == ANGER).sum() if head == "emotion" else len(targets)) < _ENOUGH:
            continue
        scale, shift = _fit_scaling(logits, targets, shift_anger=head == "emotion")
        output = learner.network.get_submodule(f"heads.{head}.output")
        assert isinstance(output, nn.Linear)
        with torch.no_grad():
            output.weight.mul_(scale)
            output.bias.mul_(scale).add_(shift.to(output.bias.device))


def _fit_scaling(logits: Tensor, targets: Tensor, shift_anger: bool) -> tuple[float, Tensor]:
    log_scale, shift = fitted = [torch.zeros((), requires_grad=True) for _ in range(2)]
    shifted = (torch.arange(logits.shape[1]) == ANGER) * float(shift_anger)
    optimiser = torch.optim.LBFGS(fitted, max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        # Held-out data with no errors would otherwise drive the scale up for ever.
        prior = (log_scale**2 + shift**2) / len(targets)
        value = (
            functional.cross_entropy(logits * log_scale.exp() + shift * shifted, targets) + prior
        )
        value.backward()
        return value

    optimiser.step(loss)
    return log_scale.exp().item(), shift.detach() * shifted


@torch.no_grad()
def activation_ranges(learner: Learner, batches: Sequence[Batch]) -> Ranges:
    """What each large matrix is fed: the mean over batches of the extremes, sparing freaks."""
    extremes: dict[nn.Module, list[Tensor]] = defaultdict(list)
    layers = {
        name: layer
        for name, layer in learner.network.named_modules()
        if isinstance(layer, nn.Linear) and name.startswith(("encoder.", "to_words"))
    }

    def record(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        extremes[layer].append(torch.stack(inputs[0].float().aminmax()))

    hooks = [layer.register_forward_pre_hook(record) for layer in layers.values()]
    for batch in batches:
        learner(batch)
    for hook in hooks:
        hook.remove()
    means = {name: torch.stack(extremes[layer]).mean(0).tolist() for name, layer in layers.items()}
    return {name: (low, high) for name, (low, high) in means.items()}
