"""Reads emotion labels that are kept apart from their text, which we may not pass on."""

from collections import defaultdict
from pathlib import Path
from typing import Literal

import clevercsv
from pydantic import BaseModel, NonNegativeInt, ValidationError

from chat_capsule.model.corpora import ExtraLabels
from chat_capsule.model.runtime.errors import UserError, first_problem
from chat_capsule.model.runtime.labels import EMOTIONS


class _Row(BaseModel):
    corpus: str
    id: str
    turn: NonNegativeInt
    emotion: Literal[*EMOTIONS]  # type: ignore[valid-type]


def read_extra_labels(path: Path) -> ExtraLabels:
    try:
        table = clevercsv.read_table(path, encoding="utf-8-sig", num_chars=4096)
    except (OSError, ValueError, clevercsv.Error) as error:
        raise UserError(f"Cannot read {path} ({error}); save it as UTF-8 CSV.") from error
    labels: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    header: list[str] = []
    for line, cells in enumerate(([cell.strip() for cell in row] for row in table), 1):
        if not set(header) >= _Row.model_fields.keys():
            header = [cell.lower() for cell in cells]
        elif any(cells):
            row = _parse(dict(zip(header, cells, strict=False)), f"{path}, line {line}")
            labels[row.corpus, row.id][row.turn] = row.emotion
    if not labels:
        raise UserError(f"{path} has no labels; put them under a header of corpus,id,turn,emotion.")
    return labels


def _parse(cells: dict[str, str], place: str) -> _Row:
    try:
        return _Row.model_validate(cells | {"emotion": cells.get("emotion", "").lower()})
    except ValidationError as error:
        raise UserError(f"{place} is not a label ({first_problem(error)}); mend it.") from error
