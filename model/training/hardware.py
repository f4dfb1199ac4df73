"""Puts a learner on the best device there is, and runs its encoder the way that device likes."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from chat_capsule.model.training.learner import Learner

_Encode = Callable[[Tensor, Tensor], Tensor]


def place(learner: Learner) -> Learner:
    """The encoder runs in bfloat16 where hardware has it. The capsule keeps full precision."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    encode: _Encode = learner.network.encoder.forward
    if device == "cuda":
        torch.set_float32_matmul_precision("high")
        # cuDNN plans attention anew for every shape, and nearly every batch has its own.
        torch.backends.cuda.enable_cudnn_sdp(False)
    elif learner.network.config.encoder.layers:
        # Wider matrices need more rows at once to be worth fetching.
        encode = _by_length(encode, max(768, 2 * learner.network.config.encoder.width))
    if device == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16"):
        encode = torch.autocast(device, torch.bfloat16)(encode)
    learner.network.encoder.forward = encode  # type: ignore[method-assign, assignment]
    return learner.to(device)


def _by_length(encode: _Encode, group_tokens: int) -> _Encode:
    """About half of a batch of dialogs is padding, which a CPU cannot afford."""

    def in_groups(token_ids: Tensor, lengths: Tensor) -> Tensor:
        left = order = lengths.argsort(descending=True, stable=True)
        groups = []
        while len(left):
            width = int(lengths[left[0]])
            count = group_tokens // width
            rows, left = left[:count], left[count:]
            vectors = encode(token_ids[rows, :width], lengths[rows])
            groups.append(functional.pad(vectors, (0, 0, 0, token_ids.shape[1] - width)))
        return torch.cat(groups)[order.argsort()]

    return in_groups
