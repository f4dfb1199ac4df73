import math
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from chat_capsule.bot.reports.periods import parse_period
from chat_capsule.model.runtime.errors import UserError

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


# A Wednesday.
NOW = at("2026-03-18 15:30")


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "2026-03-11 15:30"),
        ("Today", "2026-03-18 00:00"),
        ("this week", "2026-03-16 00:00"),
        ("this month", "2026-03-01 00:00"),
        ("this quarter", "2026-01-01 00:00"),
        ("week", "2026-03-11 15:30"),
        ("last hour", "2026-03-18 14:30"),
        ("the last 2 weeks", "2026-03-04 15:30"),
        ("in the past 3 days", "2026-03-15 15:30"),
        ("30d", "2026-02-16 15:30"),
        ("30", "2026-02-16 15:30"),
        ("24h", "2026-03-17 15:30"),
        ("since yesterday", "2026-03-17 00:00"),
        ("monday", "2026-03-16 00:00"),
        ("monday to today", "2026-03-16 00:00"),
        ("february", "2026-02-01 00:00"),
        ("2025", "2025-01-01 00:00"),
        ("2026-01-02", "2026-01-02 00:00"),
        ("2026/01/02", "2026-01-02 00:00"),
        ("2026-01-02T08:00:00Z", "2026-01-02 09:00"),
        ("31/01/2026", "2026-01-31 00:00"),
        ("Jan 2, 2026", "2026-01-02 00:00"),
        ("year to date", "2026-01-01 00:00"),
        ("1 Mar to 31 Mar", "2026-03-01 00:00"),
    ],
)
def test_periods_that_run_up_to_now(text, start):
    assert parse_period(text, NOW, BERLIN)[:2] == (at(start), math.inf)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("yesterday", "2026-03-17", "2026-03-18"),
        ("on monday", "2026-03-16", "2026-03-17"),
        ("in February", "2026-02-01", "2026-03-01"),
        ("in 2025", "2025-01-01", "2026-01-01"),
        ("previous week", "2026-03-09", "2026-03-16"),
        ("the previous quarter", "2025-10-01", "2026-01-01"),
        ("1 Feb to 14 Feb", "2026-02-01", "2026-02-15"),
        ("between january and february", "2026-01-01", "2026-03-01"),
        ("2026-01-01..2026-01-31", "2026-01-01", "2026-02-01"),
    ],
)
def test_periods_that_end_include_their_last_day(text, start, end):
    assert parse_period(text, NOW, BERLIN)[:2] == (at(start), at(end))


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("", "2026-03-04 15:30", "2026-03-11 15:30"),
        ("today", "2026-03-17", "2026-03-17 15:30"),
        ("this week", "2026-03-09", "2026-03-11 15:30"),
        ("this month", "2026-02-01", "2026-02-18 15:30"),
        ("in february", "2026-01-01", "2026-02-01"),
        ("1 Feb to 14 Feb", "2026-01-18", "2026-02-01"),
        ("6h", "2026-03-17 09:30", "2026-03-17 15:30"),
    ],
)
def test_a_period_is_compared_with_its_like(text, start, end):
    assert parse_period(text, NOW, BERLIN).before == (at(start), at(end))


@pytest.mark.parametrize(
    "text",
    [
        *("01/02/2026", "2026-02-30", "2030-01-01", "soon", "99999999 years", "9" * 5000),
        *("14 Feb to 1 Feb", "monday to soon", "in 3 days", "0001-01-01 to 0001-01-02"),
    ],
    ids=len,
)
def test_a_period_that_is_unclear_or_in_the_future_is_refused(text):
    with pytest.raises(UserError, match="try `today`"):
        parse_period(text, NOW, BERLIN)
