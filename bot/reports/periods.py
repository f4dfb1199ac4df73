"""Periods as people type them."""

import math
import re
from datetime import date, datetime, time, timedelta, tzinfo

from chat_capsule.bot.reports.wording import shorten
from chat_capsule.model.runtime.errors import UserError

DEFAULT_DAYS = 7
MAX_LENGTH = 60
_EXAMPLES = "try `today`, `30 days` or a date such as `2026-01-31`"


def parse_period(text: str, now: float, zone: tzinfo) -> tuple[float, float]:
    """The start and the end, in Unix seconds. Only "yesterday" ends before now."""
    words = " ".join(text.lower().split())
    local = datetime.fromtimestamp(now, zone)
    today = datetime.combine(local, time(), zone)
    if words == "yesterday":
        return (today - timedelta(days=1)).timestamp(), today.timestamp()
    words = re.sub(r"^(since )?(the )?(last |past )?", "", words)
    named = {
        "": local - timedelta(days=DEFAULT_DAYS),
        "today": today,
        "yesterday": today - timedelta(days=1),
        "this week": today - timedelta(days=today.weekday()),
        "this month": today.replace(day=1),
        "this year": today.replace(month=1, day=1),
    }
    start = named.get(words) or _parse_start(words, local)
    if start is None:
        raise UserError(f'"{shorten(text, MAX_LENGTH)}" is not a clear period; {_EXAMPLES}.')
    if start > local:
        raise UserError(f'"{shorten(text, MAX_LENGTH)}" is in the future; {_EXAMPLES}.')
    return max(start.timestamp(), 0), math.inf


def _parse_start(words: str, now: datetime) -> datetime | None:
    if len(words) > MAX_LENGTH:
        return None
    if re.fullmatch(r"\d{4}-\d\d-\d\d", words):
        try:
            return datetime.combine(date.fromisoformat(words), time(), now.tzinfo)
        except ValueError:
            return None
    if words in ("hour", "day", "week", "month", "year"):
        words = f"1 {words}"
    elif re.fullmatch(r"\d{1,3}", words):
        words += " days"
    # 01/02/2024 reads two ways, and a guess would give a wrong report without a sign.
    orders = ("YMD",) if re.match(r"\d{4}", words) else ("DMY", "MDY")
    readings = {_read(words, now, order) for order in orders} - {None}
    return readings.pop() if len(readings) == 1 else None


def _read(words: str, now: datetime, order: str) -> datetime | None:
    # Slow to import, and the default period does without it.
    import dateparser

    start: datetime | None = dateparser.parse(
        words,
        languages=["en"],
        settings={
            "RELATIVE_BASE": now.replace(tzinfo=None),
            "DATE_ORDER": order,
            "PREFER_DATES_FROM": "past",
            "PREFER_DAY_OF_MONTH": "first",
            "PREFER_MONTH_OF_YEAR": "first",
        },
    )
    return start and start.replace(tzinfo=start.tzinfo or now.tzinfo)
