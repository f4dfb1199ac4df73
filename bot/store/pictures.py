"""The pictures that stand in for cards' refused charts."""

from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.records import Card


class Picture(NamedTuple):
    # Where it belongs. None once the card needs no picture.
    thread: str | None
    # What was uploaded, and a digest of what it shows.
    file: str | None
    fingerprint: str | None


def of(db: Connection, card: Card) -> Picture | None:
    query = "SELECT thread, file, fingerprint FROM pictures WHERE card = ?"
    row = db.execute(query, (card.id,)).fetchone()
    return Picture(*row) if row else None


def place(db: Connection, card: Card, thread: str | None) -> None:
    if thread:
        db.execute("INSERT OR IGNORE INTO pictures (card) VALUES (?)", (card.id,))
    db.execute("UPDATE pictures SET thread = ? WHERE card = ?", (thread, card.id))


def record_upload(db: Connection, card: Card, file: str | None, fingerprint: str) -> None:
    query = "UPDATE pictures SET file = ?, fingerprint = ? WHERE card = ?"
    db.execute(query, (file, fingerprint, card.id))
