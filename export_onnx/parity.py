"""Checks that a graph, stepped turn by turn, gives what torch gives on whole dialogs."""

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import NDArray

from chat_capsule.model.capsule import ChatCapsule
from chat_capsule.model.runtime.graph import INPUTS, OUTPUTS
from chat_capsule.model.runtime.sessions import open_session
from chat_capsule.model.runtime.tokenizer import MAX_TOKENS

_DIALOGS, _TURNS = 3, 8


def differences(graph: onnx.ModelProto, network: ChatCapsule) -> NDArray[np.float32]:
    """The absolute difference of every output, over dialogs of short and long random turns."""
    random = np.random.default_rng(0)
    shape = (_DIALOGS, _TURNS)
    lengths = random.integers(2, 40, shape).astype(np.int32)
    lengths[0, 0], lengths[1, 1] = 2, MAX_TOKENS
    token_ids = random.integers(network.config.encoder.vocabulary_size, size=(*shape, MAX_TOKENS))
    turns = (token_ids, lengths, random.integers(2, size=shape))
    expected = _whole(network, *turns)
    stepped = _stepped(open_session(graph.SerializeToString(), "cpu"), network, *turns)
    return np.concatenate(
        [
            np.abs(value - expected[name][:, turn, : value.shape[1]]).ravel()
            for turn, outputs in enumerate(stepped)
            for name, value in outputs.items()
        ]
    )


@torch.no_grad()
def _whole(network: ChatCapsule, *turns: NDArray[np.integer]) -> dict[str, NDArray[np.float32]]:
    reading = network.read(*(torch.as_tensor(each).flatten(0, 1) for each in turns))
    logits = network(reading, torch.ones(_DIALOGS, _TURNS, dtype=torch.bool))
    outputs = {head: each.softmax(-1) for head, each in logits.items()}
    outputs["attention"] = reading.attention
    return {name: each.unflatten(0, (_DIALOGS, _TURNS)).numpy() for name, each in outputs.items()}


def _stepped(
    session: onnxruntime.InferenceSession, network: ChatCapsule, *turns: NDArray[np.integer]
) -> list[dict[str, NDArray[np.float32]]]:
    state = {name: each.numpy() for name, each in network.initial_state(_DIALOGS)._asdict().items()}
    names = [*OUTPUTS, *(f"next_{name}" for name in state)]
    steps = []
    for turn in range(_TURNS):
        token_ids, lengths, speakers = (each[:, turn] for each in turns)
        feed = dict(zip(INPUTS, (token_ids[:, : lengths.max()], lengths, speakers), strict=True))
        outputs = dict(zip(names, session.run(names, feed | state), strict=True))
        state = {name: outputs.pop(f"next_{name}") for name in state}
        steps.append(outputs)
    return steps
