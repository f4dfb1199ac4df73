"""The rows, apart from messages and cards, that name one person; and who has been erased."""

from sqlite3 import Connection
from typing import Any

# Stands for every tenant, including those that are installed or imported later.
EVERYWHERE = ""
_REFERENCES = {
    "marks": ("author",),
    "conversations": ("starter",),
    "cards": ("taken_by", "dismissed_by"),
}


def names_of(db: Connection, tenant: str, person: str) -> dict[str, str]:
    """By source."""
    query = "SELECT source, name FROM people WHERE tenant = ? AND person = ?"
    return dict(db.execute(query, (tenant, person)))


def marks_by(db: Connection, tenant: str, person: str) -> list[dict[str, Any]]:
    columns = ("source", "account", "thread", "means", "closed_at", "reopened_at")
    query = f"SELECT {', '.join(columns)} FROM marks WHERE tenant = ? AND author = ?"
    return [dict(zip(columns, row, strict=True)) for row in db.execute(query, (tenant, person))]


def replace_id(db: Connection, tenant: str, person: str, stand_in: str) -> None:
    """What they did stays done, but by nobody in particular."""
    for table, columns in _REFERENCES.items():
        for column in columns:
            query = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE tenant = ? AND {column} = ?"
            db.execute(query, (stand_in, tenant, person))
    db.execute("DELETE FROM people WHERE tenant = ? AND person = ?", (tenant, person))


def record_erasure(db: Connection, tenant: str, person_hash: str, now: float) -> None:
    db.execute("INSERT OR REPLACE INTO erasures VALUES (?, ?, ?)", (tenant, person_hash, now))


def erasures(db: Connection, tenant: str) -> dict[str, float]:
    query = "SELECT person_hash, max(time) FROM erasures WHERE tenant IN (?, ?) GROUP BY 1"
    return dict(db.execute(query, (tenant, EVERYWHERE)))
