"""The days whose digest has been queued."""

from datetime import date
from sqlite3 import Connection


def claim(db: Connection, tenant: str, day: date) -> bool:
    """True once for each day after a tenant's first, which fell due before the bot was running."""
    (first,) = db.execute("SELECT min(day) FROM digests WHERE tenant = ?", (tenant,)).fetchone()
    if first and day.isoformat() <= first:
        return False
    added = db.execute("INSERT OR IGNORE INTO digests VALUES (?, ?)", (tenant, day.isoformat()))
    return bool(first and added.rowcount)
