"""A report as CSV. It quotes no message, since a file outlives a deletion."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from functools import cache, partial
from io import BytesIO, TextIOWrapper
from sqlite3 import Connection

from defusedcsv import csv

from chat_capsule.bot.records import Place
from chat_capsule.bot.reports.presenting import Presenter
from chat_capsule.bot.reports.ratings import verdict
from chat_capsule.bot.reports.selections import selections_of, worst_first
from chat_capsule.bot.reports.totals import Totals
from chat_capsule.bot.reports.wording import CURVES, STATUSES, printable
from chat_capsule.bot.store import names
from chat_capsule.bot.store.activity import Activity, Scope

COLUMNS = (
    *("account", "customer", "last_message", "status", "customer_messages", "flagged_messages"),
    *("recovered", "minutes_to_acknowledge", "satisfaction", "mood_curve", "needs_attention"),
    *("conversation", "link", "source", "rating", "satisfaction_before_rating", "agreed"),
)
# The aggregate-only table's columns that count conversations, each with its selection.
_COUNTED = {
    "conversations": "all",
    "flagged_conversations": "angry",
    "recovered_conversations": "recovered",
    "unhappy_conversations": "unhappy",
    "ratings": "rated",
    "ratings_agreed": "agreed",
    "ratings_disagreed": "disagreed",
    "bad_ratings_caught": "caught",
    "bad_ratings_missed": "missed",
}
_YES_NO = ("no", "yes")
_AGREED = {"agreed": "yes", "disagreed": "no"}


def as_csv(
    db: Connection, found: Iterable[Activity], scope: Scope, zone: tzinfo, presenter: Presenter
) -> bytes:
    by_account = scope.sight.aggregate_only
    rows = _accounts(db, found) if by_account else _conversations(db, found, zone, presenter)
    content = BytesIO()
    # Without the mark, Excel reads UTF-8 as the local code page.
    with TextIOWrapper(content, "utf-8-sig", newline="", write_through=True) as text:
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
        return content.getvalue()


def _accounts(db: Connection, found: Iterable[Activity]) -> Iterator[tuple[object, ...]]:
    totals: dict[Place, Totals] = defaultdict(Totals)
    for each in found:
        totals[each.key.place].add(each)
    yield "account", "customer_messages", "flagged_messages", *_COUNTED
    for place, total in sorted(totals.items()):
        name = _cell(names.of_account(db, place))
        counts = (total.counts[selection] for selection in _COUNTED.values())
        yield name, total.customer_messages, total.flagged_messages, *counts


def _conversations(
    db: Connection, found: Iterable[Activity], zone: tzinfo, presenter: Presenter
) -> Iterator[tuple[object, ...]]:
    account = cache(partial(names.of_account, db))
    yield COLUMNS
    for each in worst_first(found):
        key = each.key
        wait = next((wait for wait in each.waits if wait is not None), None)
        yield (
            (
                _cell(account(key.place)),
                _cell(names.of_person(db, key.tenant, key.source, each.customer)),
                f"{datetime.fromtimestamp(each.last_at, zone):%Y-%m-%d %H:%M}",
                STATUSES[each.status],
                each.messages,
                each.flagged,
                _YES_NO[each.recovered] if each.flagged else None,
                None if wait is None else round(wait / 60, 1),
                each.satisfaction,
                each.curve and CURVES[each.curve],
                _YES_NO["attention" in selections_of(each)],
                _cell(key.conversation),
                presenter.link(key, key.conversation),
                key.source,
                each.rating,
                each.predicted,
                _AGREED.get(verdict(each)),
            )
        )


def _cell(text: str) -> str:
    """A spreadsheet finds a formula behind white space too, where the writer does not look."""
    return printable(text).strip()
