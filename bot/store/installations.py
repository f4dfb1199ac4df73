"""The workspaces that added the app by OAuth, with their encrypted tokens."""

from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.store import wiping


class Installation(NamedTuple):
    tenant: str
    enterprise: str | None
    url: str
    bot_user: str
    bot: str | None
    installed_at: float
    # None once Slack has revoked them.
    sealed_tokens: bytes | None


def by_tenant(db: Connection) -> dict[str, Installation]:
    rows = db.execute(f"SELECT {', '.join(Installation._fields)} FROM installations")
    return {row[0]: Installation(*row) for row in rows}


def save(db: Connection, installation: Installation) -> None:
    db.execute("INSERT OR REPLACE INTO installations VALUES (?, ?, ?, ?, ?, ?, ?)", installation)
    wiping.note_removal(db)


def replace_tokens(db: Connection, old: Installation, sealed: bytes | None) -> None:
    """Does nothing if those tokens have since been revoked, or replaced by a new install."""
    query = "UPDATE installations SET sealed_tokens = ? WHERE tenant = ? AND sealed_tokens IS ?"
    db.execute(query, (sealed, old.tenant, old.sealed_tokens))
    wiping.note_removal(db)
