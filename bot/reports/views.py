"""What each card says, as data. Two equal views make the same card."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.policy.tally import awaits_answer
from chat_capsule.bot.records import Address, Card, Key, Message, Status
from chat_capsule.bot.reports import curve
from chat_capsule.bot.store import conversations, messages, names


class Quote(NamedTuple):
    name: str
    # As written, with the source's markup.
    text: str
    emotion: str
    # The probability of anger, in per cent.
    anger: int
    thread: str
    message: str


@dataclass(frozen=True)
class AlertView:
    key: Key
    account: str
    status: Status
    # The first angry turn that this card covers and, if there are more, the latest.
    quotes: tuple[Quote, ...]
    angry_turns: int
    answered: bool
    latest_emotion: str | None
    earlier: Address | None
    superseded: bool

    @property
    def withdrawn(self) -> bool:
        return not self.quotes


@dataclass(frozen=True)
class SummaryView:
    key: Key
    account: str
    status: Status
    customers: tuple[str, ...]
    opening: Quote | None
    customer_turns: int
    satisfaction: str | None
    curve: str | None
    points: tuple[tuple[str, float], ...]
    # Each turn that moved the curve, and whether it moved up.
    moves: tuple[tuple[Quote, bool], ...]

    @property
    def withdrawn(self) -> bool:
        return self.opening is None


@dataclass(frozen=True)
class DayView:
    """The message under which a day's ordinary summaries are posted."""

    day: date


View = AlertView | SummaryView | DayView


def view_of(db: Connection, key: Key, card: Card, cards: Sequence[Card]) -> AlertView | SummaryView:
    turns = [turn for turn in messages.turns(db, key) if turn.speaker == "customer"]
    if card.kind == "summary":
        return _summary(db, key, turns)
    return _alert(db, key, turns, card, [each for each in cards if each.kind == "alert"])


def quote(db: Connection, turn: Message) -> Quote:
    name = names.of_person(db, turn.tenant, turn.source, turn.author)
    # The model is never certain.
    anger = min(round(turn.anger * 100), 99)
    return Quote(name, turn.text, turn.emotion or "", anger, turn.thread, turn.message)


def _alert(
    db: Connection, key: Key, turns: Sequence[Message], card: Card, alerts: Sequence[Card]
) -> AlertView:
    conversation = conversations.get(db, key)
    earlier, later = alerts[: alerts.index(card)], alerts[alerts.index(card) + 1 :]
    start, end = card.time if earlier else 0, later[0].time if later else math.inf
    angry = [t for t in turns if t.flagged and t.live and start <= t.written_at < end]
    readable = [turn for turn in turns if turn.shows_mood]
    return AlertView(
        key=key,
        account=names.of_account(db, key),
        status=conversation.outcome.status,
        quotes=tuple(quote(db, turn) for turn in angry[:1] + angry[1:][-1:]),
        angry_turns=len(angry),
        answered=not awaits_answer(conversation.tally),
        latest_emotion=readable[-1].emotion if readable and not readable[-1].flagged else None,
        earlier=next((each.address for each in reversed(earlier) if each.address), None),
        superseded=bool(later),
    )


def _summary(db: Connection, key: Key, turns: Sequence[Message]) -> SummaryView:
    conversation = conversations.get(db, key)
    readable = [turn for turn in turns if turn.shows_mood]
    authors = dict.fromkeys(turn.author for turn in turns)
    return SummaryView(
        key=key,
        account=names.of_account(db, key),
        status=conversation.outcome.status,
        customers=tuple(names.of_person(db, key.tenant, key.source, each) for each in authors),
        opening=quote(db, turns[0]) if turns else None,
        customer_turns=len(turns),
        satisfaction=conversation.tally.satisfaction,
        curve=conversation.tally.curve,
        points=tuple(curve.points(readable)),
        moves=tuple((quote(db, turn), rose) for turn, rose in curve.moves(readable)),
    )
