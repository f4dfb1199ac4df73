"""A customer's turn, as a card or a report quotes it."""

import json
from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.records import Message
from chat_capsule.bot.store import names

EXPIRED = "(text expired)"


class Quote(NamedTuple):
    name: str
    # As written, with the source's markup.
    text: str
    emotion: str
    # The probability of anger, in per cent.
    anger: int
    thread: str
    message: str
    # The words that drove the score. None until a card has needed them.
    causes: tuple[str, ...] | None
    # The name of whoever reported it as missed anger.
    reporter: str | None


def quote(db: Connection, turn: Message) -> Quote:
    spans = [] if turn.expired else json.loads(turn.causes or "null")
    reporter = turn.corrected_by if turn.correction == "angry" else None
    return Quote(
        name=names.of_person(db, turn.tenant, turn.source, turn.author),
        text=EXPIRED if turn.expired else turn.text,
        emotion=turn.emotion or "",
        # The model is never certain.
        anger=min(round(turn.anger * 100), 99),
        thread=turn.thread,
        message=turn.message,
        causes=None if spans is None else tuple(turn.text[start:end] for start, end in spans),
        reporter=names.of_actor(db, turn.key, reporter),
    )
