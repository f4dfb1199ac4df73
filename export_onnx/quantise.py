"""Stores a traced graph's large matrices as int8, and rewrites it for each provider."""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.helper import make_node

from chat_capsule.export_onnx.trace import PREFIX
from chat_capsule.model.runtime.bundle import Ranges, StoredParameter

WORDS = "encoder.words.weight"
# Seven bits: on a CPU without VNNI, products of full eight-bit weights overflow.
_MATRIX_LEVELS = 63
_WORD_LEVELS = 127


def quantise_weights(model: onnx.ModelProto, ranges: Ranges) -> dict[str, StoredParameter]:
    """Replace the word table, and the matrix of each layer in `ranges`, by integers and scales.

    Returns where each torch parameter now lies. The nodes are left for `lower` to rewrite.
    """
    stored = {}
    for tensor in [each for each in model.graph.initializer if each.name.startswith(PREFIX)]:
        name = tensor.name.removeprefix(PREFIX)
        is_matrix = name.removesuffix(".weight") in ranges
        if not is_matrix and name != WORDS:
            stored[name] = StoredParameter(values=tensor.name)
            continue
        levels = _MATRIX_LEVELS if is_matrix else _WORD_LEVELS
        values, scales = _round_rows(numpy_helper.to_array(tensor), levels)
        if is_matrix:
            values, scales = values.T, scales[:, 0]
        stored[name] = StoredParameter(
            values=f"{tensor.name}.int8", scales=f"{tensor.name}.scales", transposed=is_matrix
        )
        model.graph.initializer.append(numpy_helper.from_array(scales, stored[name].scales))
        tensor.CopyFrom(numpy_helper.from_array(values, stored[name].values))
    return stored


def _round_rows(
    weights: NDArray[np.float32], levels: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-8) / levels
    return np.rint(weights / scales).astype(np.int8), scales.astype(np.float32)


def lower(model: onnx.ModelProto, ranges: Ranges, integer_products: bool) -> onnx.ModelProto:
    """A graph over the quantised weights. CUDA has no integer products, so it gets floats."""
    lowered = onnx.ModelProto()
    lowered.CopyFrom(model)
    graph, nodes = lowered.graph, list(model.graph.node)
    _replace(nodes, [lookup := _user(nodes, PREFIX + WORDS)], _look_up_words(lookup))
    for layer, (low, high) in ranges.items():
        name = PREFIX + layer
        transpose = _user(nodes, f"{name}.weight")
        if integer_products:
            product = _user(nodes, transpose.output[0])
            biased = _user(nodes, product.output[0])
            graph.initializer.extend(_input_scale(name, low, high))
            replacement = _integer_product(name, product.input[0], biased.output[0])
            _replace(nodes, [transpose, product, biased], replacement)
        else:
            floats = _dequantise(
                f"{name}.weight.int8", f"{name}.weight.scales", transpose.output[0]
            )
            _replace(nodes, [transpose], floats)
    graph.ClearField("node")
    graph.node.extend(nodes)
    produced = {output for node in nodes for output in node.output}
    graph.ClearField("value_info")
    graph.value_info.extend(each for each in model.graph.value_info if each.name in produced)
    return lowered


def _user(nodes: list[NodeProto], value: str) -> NodeProto:
    (node,) = (node for node in nodes if value in node.input)
    return node


def _replace(nodes: list[NodeProto], old: list[NodeProto], new: list[NodeProto]) -> None:
    end = nodes.index(old[-1]) + 1
    nodes[:] = [node for node in nodes[:end] if node not in old] + new + nodes[end:]


def _dequantise(values: str, scales: str, output: str) -> list[NodeProto]:
    return [
        make_node("Cast", [values], [f"{output}.float"], to=TensorProto.FLOAT),
        make_node("Mul", [f"{output}.float", scales], [output]),
    ]


def _look_up_words(lookup: NodeProto) -> list[NodeProto]:
    (table, token_ids), (output,) = lookup.input, lookup.output
    return [
        make_node("Gather", [f"{table}.int8", token_ids], [f"{output}.int8"]),
        make_node("Gather", [f"{table}.scales", token_ids], [f"{output}.scales"]),
        *_dequantise(f"{output}.int8", f"{output}.scales", output),
    ]


def _input_scale(name: str, low: float, high: float) -> list[TensorProto]:
    """Fixed at export. A scale taken from the batch would let messages affect one another."""
    low, high = min(low, 0.0), max(high, 1e-6)
    scale = (high - low) / 255
    return [
        numpy_helper.from_array(np.array(scale, np.float32), f"{name}.input_scale"),
        numpy_helper.from_array(np.array(round(-low / scale), np.uint8), f"{name}.input_zero"),
    ]


def _integer_product(name: str, source: str, output: str) -> list[NodeProto]:
    scale, zero, rounded = f"{name}.input_scale", f"{name}.input_zero", f"{name}.input"
    weights, scales = f"{name}.weight.int8", f"{name}.weight.scales"
    return [
        make_node("QuantizeLinear", [source, scale, zero], [rounded]),
        make_node(
            "MatMulIntegerToFloat",
            [rounded, weights, scale, scales, zero, "", f"{name}.bias"],
            [output],
            domain="com.microsoft",
        ),
    ]
