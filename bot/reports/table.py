"""A report's conversations as CSV. It quotes no message, since a file outlives a deletion."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from functools import cache, partial
from io import StringIO
from sqlite3 import Connection

from defusedcsv import csv

from chat_capsule.bot.reports.presenting import Presenter
from chat_capsule.bot.reports.selections import selections_of, urgency
from chat_capsule.bot.reports.wording import CURVES, STATUSES, printable
from chat_capsule.bot.store import names
from chat_capsule.bot.store.activity import Activity

COLUMNS = (
    *("account", "customer", "last_message", "status", "customer_messages", "flagged_messages"),
    *("recovered", "minutes_to_acknowledge", "satisfaction", "mood_curve", "needs_attention"),
    *("conversation", "link"),
)
_YES_NO = ("no", "yes")


def as_csv(db: Connection, found: Iterable[Activity], zone: tzinfo, presenter: Presenter) -> bytes:
    account, person = cache(partial(names.of_account, db)), cache(partial(names.of_person, db))
    text = StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    for each in sorted(found, key=urgency, reverse=True):
        key = each.key
        wait = next((wait for wait in each.waits if wait is not None), None)
        writer.writerow(
            (
                _cell(account(key.place)),
                _cell(person(key.tenant, key.source, each.customer)),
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
            )
        )
    # Without the mark, Excel reads UTF-8 as the local code page.
    return text.getvalue().encode("utf-8-sig")


def _cell(text: str) -> str:
    """A spreadsheet finds a formula behind white space too, where the writer does not look."""
    return printable(text).strip()
