"""The fastest well-known peer: DistilBERT SST-2, in ONNX Runtime and in transformers."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx.helper import make_node
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from chat_capsule.model.runtime.sessions import open_session

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CACHE = Path(__file__).parent.parent / "build" / "peers"
_INPUTS = ["input_ids", "attention_mask"]


def distilbert_pipeline(name: str = DISTILBERT) -> Any:
    return pipeline("text-classification", name, device="cpu", truncation=True)


def _export_distilbert(name: str, floats: Path, integers: Path) -> None:
    """Traced, fused by ONNX Runtime's transformer optimiser, then dynamically quantised."""
    CACHE.mkdir(parents=True, exist_ok=True)
    model = AutoModelForSequenceClassification.from_pretrained(name, attn_implementation="eager")
    example = AutoTokenizer.from_pretrained(name)(["a b c", "d"], padding=True, return_tensors="pt")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            tuple(example[each] for each in _INPUTS),
            floats,
            input_names=_INPUTS,
            output_names=["logits"],
            dynamic_axes={each: {0: "batch", 1: "tokens"} for each in _INPUTS},
            opset_version=17,
            dynamo=False,  # The optimiser knows this exporter's patterns.
        )
    fused = optimize_model(str(floats), num_heads=12, hidden_size=768, opt_level=0)
    fused.save_model_to_file(str(floats))
    _unfuse_skip_norms(fused.model)
    options = {"DefaultTensorType": 1}
    quantize_dynamic(fused.model, integers, weight_type=QuantType.QInt8, extra_options=options)


def _unfuse_skip_norms(model: onnx.ModelProto) -> None:
    """That operator is slow on the CPU. Our graph does without it, so the peer does too."""
    nodes = []
    for node in model.graph.node:
        if node.op_type != "SkipLayerNormalization":
            nodes.append(node)
            continue
        source, skip, gain, shift, *bias = node.input
        for index, addend in enumerate([*bias, skip]):
            nodes.append(make_node("Add", [source, addend], [source := f"{node.name}.{index}"]))
        inputs = [source, gain, shift]
        nodes.append(make_node("LayerNormalization", inputs, node.output[:1], epsilon=1e-12))
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)


class OnnxDistilBert:
    """Text in, the probability of "negative" out, on one thread."""

    def __init__(self, name: str = DISTILBERT, *, int8: bool = True, cuda: bool = False) -> None:
        floats, integers = CACHE / "distilbert.onnx", CACHE / "distilbert.int8.onnx"
        if not integers.exists():
            _export_distilbert(name, floats, integers)
        self._session = open_session(integers if int8 else floats, "cuda" if cuda else "cpu")
        self._tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
        self._tokenizer.enable_truncation(512)

    def score(self, texts: Sequence[str], batch_size: int) -> list[float]:
        """Batches are cut from texts sorted by length, so that little time goes on padding."""
        encoded = [each.ids for each in self._tokenizer.encode_batch_fast(list(texts))]
        order = sorted(range(len(texts)), key=lambda index: len(encoded[index]))
        scores = np.zeros(len(texts))
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            ids = np.zeros((len(batch), len(encoded[batch[-1]])), np.int64)
            for row, index in enumerate(batch):
                ids[row, : len(encoded[index])] = encoded[index]
            feed = dict(zip(_INPUTS, (ids, (ids != 0).astype(np.int64)), strict=True))
            (logits,) = self._session.run(None, feed)
            scores[batch] = 1 / (1 + np.exp(logits[:, 1] - logits[:, 0]))
        return list(scores)
