"""Keeps what a teacher makes of each text, so that it reads each once however long we train."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from chat_capsule.model.runtime.labels import TURN_HEADS
from chat_capsule.model.training.batches import Batcher
from chat_capsule.model.training.checkpoint import read_file, write_file
from chat_capsule.model.training.examples import Example, Lesson
from chat_capsule.model.training.learner import Learner

_TEXTS_PER_FILE = 2048
_VECTOR = "vector"


def take_lessons(
    texts: Sequence[str], get_teacher: Callable[[], tuple[Learner, Batcher]], folder: Path
) -> dict[str, Lesson]:
    """The teacher is only called for when `folder` lacks some of `texts`."""
    folder.mkdir(exist_ok=True)
    files = [read_file(path) for path in sorted(folder.glob("*.pt"))]
    known = {text for file in files for text in file["texts"]}
    if missing := [text for text in dict.fromkeys(texts) if text not in known]:
        teacher, batcher = get_teacher()
        for start in tqdm(range(0, len(missing), _TEXTS_PER_FILE), desc="lessons", unit="file"):
            file = _read(missing[start : start + _TEXTS_PER_FILE], teacher, batcher)
            write_file(file, folder / f"{len(files):05}.pt")
            files.append(file)
    return _lessons(files) if files else {}


@torch.no_grad()
def _read(texts: Sequence[str], teacher: Learner, batcher: Batcher) -> dict[str, Any]:
    in_order: list[str] = []
    rows = []
    for batch in batcher.batches([[Example("customer", text, {})] for text in texts]):
        outputs = teacher(batch)
        in_order += [turn.text for turn in batch.turns]
        rows.append(outputs.logits | {_VECTOR: teacher.mean_vectors(outputs.reading, batch)})
    columns = {name: torch.cat([x[name] for x in rows]).half() for name in (*TURN_HEADS, _VECTOR)}
    return {"texts": in_order, **columns}


def _lessons(files: Sequence[dict[str, Any]]) -> dict[str, Lesson]:
    logits = {head: torch.cat([file[head] for file in files]).numpy() for head in TURN_HEADS}
    vectors = torch.cat([file[_VECTOR] for file in files]).float()
    # A few dimensions of a large encoder are huge, and would be all that is learned.
    spread, mean = torch.std_mean(vectors, dim=0, correction=0)
    standard = vectors.sub_(mean).div_(spread + 1e-2).half().numpy()
    return {
        text: Lesson({head: logits[head][row] for head in TURN_HEADS}, standard[row])
        for row, text in enumerate(text for file in files for text in file["texts"])
    }
