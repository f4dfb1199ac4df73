"""Takes what has been removed out of the files' bytes.

`secure_delete` zeroes a row where it is, and a truncating checkpoint drops the log's copies. But a
page that SQLite has rebalanced can keep old copies of rows in its unallocated region, which SQLite
never reads (sqlite.org/fileformat2.html, "B-tree Pages"). VACUUM would clear those, but holds up
every writer while it rewrites the file, so they are zeroed in place.
"""

import os
import struct
import time
from collections.abc import Iterator
from sqlite3 import Connection
from typing import BinaryIO

from chat_capsule.bot.store.database import YIELD_SECONDS, BusyError, Database

PAGES_PER_LOCK = 50
# By a b-tree page's first byte.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
# Other pages start with a page number, whose first byte is 0 or 1 in a file of fewer pages.
_MAX_PAGES = 2**25
# The page there holds SQLite's locks and no data.
_LOCK_OFFSET = 2**30


def note_removal(db: Connection) -> None:
    """Call it in the transaction that removes text or a person's id."""
    db.execute("UPDATE removals SET made = made + 1")


def wipe(database: Database) -> bool:
    """False if the database was busy. The removals then stay noted, for the next try."""
    with database.read() as db:
        made, wiped = db.execute("SELECT made, wiped FROM removals").fetchone()
    try:
        if made > wiped:
            _wipe_pages(database)
            with database.write() as db:
                db.execute("UPDATE removals SET wiped = ?", (made,))
    except BusyError:
        return False
    return True


def _wipe_pages(database: Database) -> None:
    with database.at_rest() as db:
        size, count, auto_vacuum = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_size", "page_count", "auto_vacuum")
        )
        if auto_vacuum or count >= _MAX_PAGES:
            # In such a file, a page's first byte does not tell its kind.
            db.commit()
            db.execute("VACUUM")
            count = 0
    file = database.file
    # The search holds no lock; each page that it finds is read again under one.
    starts = (start for start in range(size, count * size, size) if start != _LOCK_OFFSET)
    found = [start for start in starts if any(_leftovers(file, start, size))]
    for first in range(0, max(len(found), 1), PAGES_PER_LOCK):
        with database.at_rest() as db:
            for start in found[first : first + PAGES_PER_LOCK]:
                for offset, length in _leftovers(file, start, size):
                    file.seek(offset)
                    file.write(bytes(length))
            os.fsync(file.fileno())
            # A write makes every other connection drop its cached pages, leftovers and all.
            db.execute("UPDATE removals SET writes = writes + 1")
        time.sleep(YIELD_SECONDS)


def _leftovers(file: BinaryIO, start: int, size: int) -> Iterator[tuple[int, int]]:
    """The offset and length of a page's unallocated region, unless it is all zeros."""
    file.seek(start)
    page = file.read(size)
    if len(page) == size and page[0] in _HEADER_BYTES:
        cells, content_at = struct.unpack_from(">HH", page, 3)
        unallocated_at = _HEADER_BYTES[page[0]] + 2 * cells
        region = page[unallocated_at : content_at or size]
        if region != bytes(len(region)):
            yield start + unallocated_at, len(region)
