"""Sorts a period's conversations on disk, so that a long period takes no more memory."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain

from chat_capsule.bot.records import Key
from chat_capsule.bot.store.activity import Activity


def highest_first(
    found: Iterable[Activity], rank: Callable[[Activity], tuple[float, ...]]
) -> Iterator[Activity]:
    """Ties keep their order."""
    rows = ((json.dumps(each), *rank(each)) for each in found)
    if (first := next(rows, None)) is None:
        return
    ranks = [f"rank{number}" for number in range(1, len(first))]
    # SQLite's temporary database has no name on disk, and is gone once it is closed.
    with closing(sqlite3.connect("")) as db:
        # Rows are written once and read once, so a large cache would only take memory.
        db.execute("PRAGMA cache_size = 32")
        db.execute(f"CREATE TABLE found (activity, {', '.join(ranks)})")
        db.executemany(f"INSERT INTO found VALUES (?{', ?' * len(ranks)})", chain([first], rows))
        order = ", ".join(f"{name} DESC" for name in ranks)
        for (activity,) in db.execute(f"SELECT activity FROM found ORDER BY {order}, rowid"):
            key, *fields = json.loads(activity)
            each = Activity(Key(*key), *fields)
            yield each._replace(waits=tuple(each.waits))
