"""The supervisors whose Home tab may quote a message, and whether it must be drawn again."""

from sqlite3 import Connection

from chat_capsule.bot.events import LOCAL_TENANT


def visit(db: Connection, tenant: str, person: str) -> int:
    """Call it before drawing, so that no deletion slips between. Returns the version to draw."""
    db.execute("INSERT OR IGNORE INTO homes (tenant, person) VALUES (?, ?)", (tenant, person))
    query = "SELECT version FROM homes WHERE tenant = ? AND person = ?"
    return int(db.execute(query, (tenant, person)).fetchone()[0])


def record_drawing(db: Connection, tenant: str, person: str, version: int) -> None:
    query = "UPDATE homes SET drawn = ? WHERE tenant = ? AND person = ?"
    db.execute(query, (version, tenant, person))


def forget(db: Connection, tenant: str, person: str) -> None:
    db.execute("DELETE FROM homes WHERE tenant = ? AND person = ?", (tenant, person))


def outdate(db: Connection, tenant: str) -> None:
    """A workspace's Home may also show the data that belongs to none."""
    query = "UPDATE homes SET version = version + 1 WHERE tenant = ? OR ?"
    db.execute(query, (tenant, tenant == LOCAL_TENANT))


def visitors(db: Connection, tenant: str) -> dict[str, bool]:
    """Each, and whether their tab is out of date."""
    return dict(
        db.execute("SELECT person, drawn != version FROM homes WHERE tenant = ?", (tenant,))
    )
