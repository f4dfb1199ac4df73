"""Reads conversations files: JSON Lines, plain or gzipped, labels optional."""

import gzip
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from chat_capsule.model.runtime.errors import UserError, first_problem
from chat_capsule.model.runtime.labels import Speaker
from chat_capsule.model.runtime.results import Utterance

MAX_LINE_BYTES = 32 * 2**20


def _as_label(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


_Label = Annotated[str | None, BeforeValidator(_as_label)]


class Turn(BaseModel):
    model_config = ConfigDict(frozen=True)

    speaker: Annotated[Speaker, BeforeValidator(_as_label)]
    text: str
    emotion: _Label = None
    # A second emotion that the labeller found nearly as fitting.
    runner_up: _Label = None
    intent: _Label = None
    # An outside corpus's own labels.
    source_labels: tuple[str, ...] | None = None
    # What the author wrote, where `text` is a translation.
    text_original: str | None = None


class Conversation(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    turns: tuple[Turn, ...] = Field(min_length=1)
    satisfaction: _Label = None
    curve: _Label = None
    language: str | None = None

    @property
    def utterances(self) -> list[Utterance]:
        return [Utterance(turn.speaker, turn.text) for turn in self.turns]


def read_conversations(path: Path) -> Iterator[Conversation]:
    """Stream a file, or standard input for `-`. A bad line raises `UserError`."""
    return (conversation for _, conversation in read_numbered(path))


def read_numbered(path: Path) -> Iterator[tuple[int, Conversation]]:
    """As `read_conversations`, with each conversation's line number."""
    try:
        with _open(path) as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), b""), 1):
                if conversation := _parse(line, f"{path}, line {number}"):
                    yield number, conversation
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"Cannot read {path} ({cause}); check the path and the file.") from error


def _open(path: Path) -> AbstractContextManager[BinaryIO]:
    if str(path) == "-":
        return nullcontext(sys.stdin.buffer)
    return cast(BinaryIO, gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def _parse(line: bytes, place: str) -> Conversation | None:
    if len(line) > MAX_LINE_BYTES:
        raise UserError(f"{place} is over {MAX_LINE_BYTES >> 20} MB; split that conversation.")
    try:
        text = line.decode("utf-8-sig").strip()
        return Conversation.model_validate_json(text) if text else None
    except UnicodeDecodeError as error:
        raise UserError(f"{place} is not UTF-8; save the file as UTF-8.") from error
    except ValidationError as error:
        raise UserError(
            f"{place} is not a conversation ({first_problem(error)}); each line must be like "
            '{"id": "t1", "turns": [{"speaker": "customer", "text": "..."}]}.'
        ) from error
