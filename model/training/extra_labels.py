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
    runner_up: Literal[*EMOTIONS] | None = None  # type: ignore[valid-type]


_NEEDED = {name for name, field in _Row.model_fields.items() if field.is_required()}
_LABELS = {"emotion", "runner_up"}


def read_extra_labels(path: Path) -> ExtraLabels:
    try:
        table = clevercsv.read_table(path, encoding="utf-8-sig", num_chars=4096)
    except (OSError, ValueError, clevercsv.Error) as error:
        raise UserError(f"Cannot read {path} ({error}); save it as UTF-8 CSV.") from error
    labels: dict[tuple[str, str], dict[int, dict[str, str]]] = defaultdict(dict)
    header: list[str] = []
    for line, cells in enumerate(([cell.strip() for cell in row] for row in table), 1):
        if not set(header) >= _NEEDED:
            header = [cell.lower() for cell in cells]
        elif any(cells):
            row = _parse(dict(zip(header, cells, strict=False)), f"{path}, line {line}")
            labels[row.corpus, row.id][row.turn] = row.model_dump(include=_LABELS)
    if not labels:
        raise UserError(f"{path} has no labels; put them under a header of corpus,id,turn,emotion.")
    return labels


def _parse(cells: dict[str, str], place: str) -> _Row:
    labels = {name: cells.get(name, "").lower() or None for name in _LABELS}
    try:
        return _Row.model_validate(cells | labels)
    except ValidationError as error:
        raise UserError(f"{place} is not a label ({first_problem(error)}); mend it.") from error
