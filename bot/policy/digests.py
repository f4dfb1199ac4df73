"""When a digest is due, and which days it covers. Both go by local dates, never by elapsed time."""

from datetime import date, datetime, timedelta

from chat_capsule.bot.policy.calendar import Calendar
from chat_capsule.bot.preferences import Preferences


def hour_of(chosen: Preferences, calendar: Calendar) -> int:
    return calendar.opens if chosen.digest_hour is None else chosen.digest_hour


def first_weekday(calendar: Calendar) -> int:
    return min((day for day in calendar.days if (day - 1) % 7 not in calendar.days), default=0)


def latest_due(chosen: Preferences, calendar: Calendar, now: float) -> tuple[date, date]:
    """The day of the digest before the latest one, and the latest's. It covers the days between."""
    weekdays = calendar.days if chosen.digest == "daily" else {first_weekday(calendar)}
    local = datetime.fromtimestamp(now, calendar.zone)
    is_early = local.hour < hour_of(chosen, calendar)
    days = (local.date() - timedelta(days=back) for back in range(is_early, 15))
    latest, previous, *_ = (day for day in days if day.weekday() in weekdays)
    return previous, latest
