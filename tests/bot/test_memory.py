"""What `serve` holds must not grow with the people it has met or with the database."""

import math
import tracemalloc
from datetime import UTC

import pytest

from chat_capsule.bot.reports import selections
from chat_capsule.bot.reports.table import as_csv
from chat_capsule.bot.slack import directory
from chat_capsule.bot.slack.presenter import SlackPresenter
from chat_capsule.bot.store import wiping
from chat_capsule.bot.store.activity import Scope
from chat_capsule.bot.store.database import Database
from tests.bot.harness import ANGRY, CALM
from tests.fake_slack import words

COPIES = 3000
EVERYTHING = Scope(0, math.inf)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def copy_conversations(bot):
    for table in ("conversations", "messages"):
        names = [row[1] for row in bot.rows(f"PRAGMA table_info({table})")]
        ids = ("conversation", "thread", "message")
        values = ", ".join(f"{name} || n" if name in ids else name for name in names)
        bot.execute(
            f"""WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers
            LIMIT {COPIES}) INSERT INTO {table} SELECT {values} FROM {table}, numbers"""
        )


def test_a_full_cache_forgets_only_whoever_was_heard_least_lately(monkeypatch):
    monkeypatch.setattr(directory, "MAX_CACHED", 3)
    people = directory.Cache(str.lower, 60, lambda: 0)
    for person in ("A", "B", "C", "A", "D"):
        people.get(person)

    assert [person for person in "ABCD" if people.peek(person)] == ["A", "C", "D"]


@pytest.mark.parametrize("view", ["open_home", "report"])
def test_a_view_does_not_hold_the_conversations_that_it_counts(bot, view):
    bot.crowd([ANGRY] * 12)
    show = getattr(bot, view)
    show()
    few = peak_bytes(show)
    bot.execute("DELETE FROM messages WHERE rowid > 1")
    bot.execute("DELETE FROM conversations WHERE conversation NOT IN (SELECT thread FROM messages)")
    copy_conversations(bot)

    assert f"{COPIES + 1:,}" in words(show())
    # A conversation's row takes about 700 bytes, and a report keeps when it turned angry.
    assert peak_bytes(show) - few < 200 * COPIES


def test_a_table_takes_little_more_memory_than_its_file(bot):
    bot.crowd([ANGRY])
    copy_conversations(bot)
    with bot.database.read() as db:
        found = selections.in_period(db, EVERYTHING, 0)
        tables, links = [], SlackPresenter(lambda key: None, "https://acme.slack.com/")
        peak = peak_bytes(lambda: tables.append(as_csv(db, found, EVERYTHING, UTC, links)))

    assert tables[0].count(b"\n") == COPIES + 2
    assert peak < 2 * len(tables[0])


def test_sorting_on_disk_gives_what_sorting_in_memory_does(bot):
    bot.crowd([ANGRY, CALM] * 3)
    copy_conversations(bot)
    with bot.database.read() as db:
        found = list(selections.in_period(db, EVERYTHING, 0))

    assert any(each.waits for each in found)
    assert list(selections.worst_first(found)) == sorted(
        found, key=selections.urgency, reverse=True
    )
    assert list(selections.worst_first([])) == []


def test_wiping_takes_no_memory_for_each_page(tmp_path):
    pages = 10_000
    with Database(tmp_path / "bot.db") as database:
        with database.write() as db:
            db.execute(f"CREATE TABLE filler AS SELECT zeroblob({pages * 4096})")
            wiping.note_removal(db)

        assert peak_bytes(lambda: wiping.wipe(database)) < 8 * pages
        with database.read() as db:
            assert db.execute("SELECT made, wiped FROM removals").fetchone() == (1, 1)
