"""Conversations as a report lists them, worst first."""

import heapq
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.records import Message
from chat_capsule.bot.reports.quotes import Quote, quote
from chat_capsule.bot.reports.selections import Counting, urgency
from chat_capsule.bot.store import cards, messages, names
from chat_capsule.bot.store.activity import Activity, Scope


class Entry(NamedTuple):
    activity: Activity
    account: str
    # The customer's angriest turn in the period or, with no anger, their lowest.
    quote: Quote
    # Who took its latest alert or warning.
    taken_by: str | None
    turns: Sequence[Message]


class Page(NamedTuple):
    entries: list[Entry]
    # How many come before it, are on all pages, and fit on one.
    start: int
    total: int
    size: int


def entry(db: Connection, each: Activity, scope: Scope) -> Entry:
    turns = messages.customer_turns(db, each.key)
    lowest = max(
        (turn for turn in turns if scope.since <= turn.time < scope.until),
        key=lambda turn: (turn.flagged, bool(turn.threat), turn.shows_mood, -turn.mood),
    )
    raised = [card for card in cards.of(db, each.key) if card.kind in ("alert", "warning")]
    taken_by = names.of_actor(db, each.key, raised[-1].taken_by) if raised else None
    return Entry(each, names.of_account(db, each.key.place), quote(db, lowest), taken_by, turns)


def page(db: Connection, found: Iterable[Activity], scope: Scope, start: int, size: int) -> Page:
    """Past the end of a list that has shrunk, this is its last page. Aggregate-only has none."""
    counted = Counting(found)
    worst = heapq.nlargest(start + size, counted, key=urgency)
    total = counted.count
    if scope.sight.aggregate_only:
        return Page([], 0, total, size)
    start = min(start, max(total - 1, 0) // size * size)
    return Page([entry(db, each, scope) for each in worst[start:]], start, total, size)
