"""Recovers the torch network from a bundle's graph."""

import onnx
import torch
from onnx import numpy_helper

from chat_capsule.model.capsule import ChatCapsule
from chat_capsule.model.runtime.bundle import GRAPHS, NIBBLE_MIDDLE, Bundle


def rebuild(bundle: Bundle, dither: bool = False) -> ChatCapsule:
    """`dither` spreads the matrices' integers over the values that round to them. Training needs
    that: from the exact integers, the next export would round every small update away.
    """
    graph = onnx.load(bundle.path / GRAPHS["cpu"]).graph
    tensors = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
    weights = {}
    for name, stored in bundle.manifest.parameters.items():
        values = tensors[stored.values]
        if stored.layout == "nibbles":
            values = torch.cat([values // 16, values % 16], dim=1) - NIBBLE_MIDDLE
        if stored.scales:
            spread = (
                torch.rand(values.shape) - 0.5 if dither and stored.layout == "transposed" else 0
            )
            values = (values + spread) * tensors[stored.scales]
        weights[name] = values.T if stored.layout == "transposed" else values
    network = ChatCapsule(bundle.manifest.network)
    network.load_state_dict(weights)
    return network.eval()
