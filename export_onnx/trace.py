"""Traces the network's single step into a float ONNX graph."""

import copy
import logging
import warnings
from typing import Any

import onnx
import torch
from onnxscript import ir, optimizer
from torch import Tensor, nn

from chat_capsule.model.capsule import ChatCapsule, State
from chat_capsule.model.encoders import TransformerLayer
from chat_capsule.model.runtime.graph import INPUTS, OUTPUTS

OPSET = 21
# Graph weights are named after torch's parameters, behind this prefix.
PREFIX = "network."


class _FusedAttention(nn.Module):
    """ONNX Runtime's own operator: one node in place of a dozen."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads

    def forward(self, packed: Tensor, lengths: Tensor) -> Tensor:
        query, key, value = packed.chunk(3, dim=-1)
        return torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            (query, key, value, None, lengths),
            {"num_heads": self.heads},
            dtype=query.dtype,
            shape=query.shape,
            version=1,
        )


class _FusedGRU(nn.Module):
    """ONNX's GRU operator. Tracing torch's would fix the number of tokens."""

    def __init__(self, gru: nn.GRU) -> None:
        super().__init__()
        self.gru = gru

    def forward(self, rectified: Tensor) -> Tensor:
        gru, (turns, tokens, _) = self.gru, rectified.shape
        w_input, w_hidden, *biases = map(_reorder, gru.parameters())
        hidden = torch.onnx.ops.symbolic(
            "GRU",
            (rectified.transpose(0, 1), w_input, w_hidden, torch.cat(biases, dim=1)),
            {"hidden_size": gru.hidden_size, "linear_before_reset": 1},
            dtype=rectified.dtype,
            shape=(tokens, 1, turns, gru.hidden_size),
            version=OPSET,
        )
        return hidden.squeeze(1).transpose(0, 1)


def _reorder(gates: Tensor) -> Tensor:
    """torch stacks the reset, update and new gates; ONNX wants the update gate first."""
    size = len(gates) // 3
    return torch.cat([gates[size : 2 * size], gates[:size], gates[2 * size :]])[None]


class _Step(nn.Module):
    def __init__(self, network: ChatCapsule) -> None:
        super().__init__()
        self.network = copy.deepcopy(network)
        self.network.add_module("utterance_rnn", _FusedGRU(self.network.utterance_rnn.gru))
        for layer in self.network.modules():
            if isinstance(layer, TransformerLayer):
                layer.add_module("attention", _FusedAttention(layer.attention.heads))

    def forward(
        self, token_ids: Tensor, lengths: Tensor, speakers: Tensor, state: State
    ) -> tuple[Tensor, ...]:
        reading = self.network.read(token_ids, lengths, speakers)
        logits, state = self.network.step(reading, state)
        return (*(logits[head].softmax(-1) for head in OUTPUTS[:-1]), reading.attention, *state)


def trace_step(network: ChatCapsule) -> onnx.ModelProto:
    turn = (
        torch.zeros(3, 5, dtype=torch.int64),
        torch.tensor([5, 4, 2], dtype=torch.int32),
        torch.tensor([0, 1, 0]),
    )
    batch: Any = {0: torch.export.Dim("batch")}
    tokens = {1: torch.export.Dim("tokens", min=2, max=255)}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Step(network).eval(),
            (*turn, network.initial_state(3)),
            input_names=[*INPUTS, *State._fields],
            output_names=[*OUTPUTS, *(f"next_{name}" for name in State._fields)],
            dynamic_shapes=(batch | tokens, batch, batch, State(*[batch] * 5)),
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    optimizer.fold_constants(program.model, onnx_shape_inference=True, should_fold=_spare_weights)
    optimizer.remove_unused_nodes(program.model)
    return _without_provenance(program.model_proto)


def _spare_weights(node: ir.Node) -> bool | None:
    """Folding a weight would rename it. ONNX Runtime folds the rest when it loads the graph."""
    names = [value.name or "" for value in node.inputs if value is not None]
    return False if any(name.startswith(PREFIX) for name in names) else None


def _without_provenance(model: onnx.ModelProto) -> onnx.ModelProto:
    """The tracer's notes hold stack traces, with paths of the machine that exported."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in [*parts, *graph.initializer]:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model
