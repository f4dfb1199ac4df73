"""Our cards, and the queue of those that must be posted or brought up to date."""

from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.records import Address, Card, CardKind, Key
from chat_capsule.bot.store.database import IS_KEY

# A new alert goes before anything else, and so before the summary that will sit in its thread.
_PRIORITY: dict[CardKind | None, int] = {"alert": 0, "summary": 1, None: 2}


class Entry(NamedTuple):
    card: int
    version: int
    attempts: int
    key: Key


def cards(db: Connection, key: Key) -> list[Card]:
    """A conversation's cards, oldest first."""
    rows = db.execute(
        f"""SELECT id, kind, time, channel, post, fingerprint FROM cards WHERE {IS_KEY}
        ORDER BY time, id""",
        key,
    )
    return [
        Card(card, kind, time, Address(channel, post) if post else None, fingerprint)
        for card, kind, time, channel, post, fingerprint in rows
    ]


def add_card(db: Connection, key: Key, thread: str, kind: CardKind, time: float) -> None:
    (card,) = db.execute(
        """INSERT INTO cards (tenant, source, account, conversation, thread, kind, time)
        VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id""",
        (*key, thread, kind, time),
    ).fetchone()
    _enqueue(db, key.tenant, card, _PRIORITY[kind])


def refresh(db: Connection, tenant: str, card: Card) -> None:
    _enqueue(db, tenant, card.id, _PRIORITY[None if card.address else card.kind])


def _enqueue(db: Connection, tenant: str, card: int, priority: int) -> None:
    db.execute(
        """INSERT INTO outbox (card, tenant, priority) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET version = version + 1""",
        (card, tenant, priority),
    )


def first_due(db: Connection, tenant: str, now: float) -> Entry | None:
    row = db.execute(
        """SELECT card, version, attempts, cards.tenant, source, account, conversation
        FROM outbox JOIN cards ON cards.id = card WHERE outbox.tenant = ? AND due_at <= ?
        ORDER BY priority, card LIMIT 1""",
        (tenant, now),
    ).fetchone()
    return Entry(row[0], row[1], row[2], Key(*row[3:])) if row else None


def next_due(db: Connection, tenant: str) -> float | None:
    query = "SELECT min(due_at) FROM outbox WHERE tenant = ?"
    moment: float | None = db.execute(query, (tenant,)).fetchone()[0]
    return moment


def due_at(db: Connection, card: Card) -> float | None:
    row = db.execute("SELECT due_at FROM outbox WHERE card = ?", (card.id,)).fetchone()
    return float(row[0]) if row else None


def record_post(db: Connection, card: int, address: Address, fingerprint: str) -> None:
    query = "UPDATE cards SET channel = ?, post = ?, fingerprint = ? WHERE id = ?"
    db.execute(query, (*address, fingerprint, card))
    db.execute("UPDATE outbox SET priority = ? WHERE card = ?", (_PRIORITY[None], card))


def finish(db: Connection, entry: Entry) -> None:
    """Leave the queue, unless the card changed again while it was being sent."""
    db.execute("DELETE FROM outbox WHERE card = ? AND version = ?", (entry.card, entry.version))


def postpone(db: Connection, entry: Entry, until: float) -> None:
    query = "UPDATE outbox SET attempts = attempts + 1, due_at = ? WHERE card = ?"
    db.execute(query, (until, entry.card))


def postpone_alike(db: Connection, entry: Entry, until: float) -> None:
    """Postpone the entry and all others of its priority, which would fail in the same way."""
    db.execute(
        """UPDATE outbox SET due_at = :until WHERE due_at < :until
        AND (tenant, priority) = (SELECT tenant, priority FROM outbox WHERE card = :card)""",
        {"until": until, "card": entry.card},
    )


def day_thread(db: Connection, tenant: str, channel: str, day: str) -> Address | None:
    query = "SELECT post FROM day_threads WHERE tenant = ? AND channel = ? AND day = ?"
    row = db.execute(query, (tenant, channel, day)).fetchone()
    return Address(channel, row[0]) if row else None


def save_day_thread(db: Connection, tenant: str, day: str, address: Address) -> None:
    query = "INSERT INTO day_threads (tenant, day, channel, post) VALUES (?, ?, ?, ?)"
    db.execute(query, (tenant, day, *address))
