"""What a chart shows, whatever draws it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from chat_capsule.bot.reports.curve import MAX_POINTS
from chat_capsule.bot.reports.figures import Report
from chat_capsule.model.runtime.labels import MOOD

MIN_CONVERSATIONS = 5
LOWEST_MOOD = min(MOOD.values())
MOOD_LEVELS = ("angry", "unhappy", "calm", "happy")
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
# A longer period, such as all time, is drawn from its first anger.
_LONG = 400 * _DAY


class Chart(NamedTuple):
    title: str
    kind: Literal["line", "bar"]
    labels: tuple[str, ...]
    series: dict[str, tuple[float, ...]]
    # Names for the heights 0, 1, 2 and so on, if the values are not counts.
    levels: tuple[str, ...] = ()


def mood_chart(points: Sequence[tuple[str, float]]) -> Chart | None:
    if not points:
        return None
    labels = tuple(label for label, _ in points)
    series = {"Customer": tuple(round(mood - LOWEST_MOOD, 1) for _, mood in points)}
    return Chart("Mood by message (0 angry, 2 calm, 3 happy)", "line", labels, series, MOOD_LEVELS)


def anger_chart(report: Report) -> Chart | None:
    """When conversations turned angry, beside the period before. None with too little to show."""
    shift = report.scope.since - report.period_before[0]
    moments = {
        "This period": report.totals.angry_at,
        "Period before": [moment + shift for moment in report.before.angry_at],
    }
    if report.totals.counts["all"] < MIN_CONVERSATIONS or not any(moments.values()):
        return None

    def local(moment: float) -> datetime:
        return datetime.fromtimestamp(moment, report.zone)

    start, end = local(report.scope.since), local(min(report.scope.until - 1, report.made_at))
    if end - start > _LONG:
        start = min(end, local(min(moment for each in moments.values() for moment in each)))
    start, step, unit, pattern = _steps(start, end)
    size = (end - start) // step + 1

    def counts(times: Iterable[float]) -> tuple[int, ...]:
        found = Counter(min(max((local(each) - start) // step, 0), size - 1) for each in times)
        return tuple(found[number] for number in range(size))

    if not report.before.counts["all"]:
        del moments["Period before"]
    return Chart(
        f"Angry conversations {unit}",
        "bar",
        tuple(pattern.format(start + number * step) for number in range(size)),
        {name: counts(times) for name, times in moments.items()},
    )


def _steps(start: datetime, end: datetime) -> tuple[datetime, timedelta, str, str]:
    """Where the first bar starts, how long each is, that in words, and how each is labelled."""
    start = start.replace(minute=0, second=0, microsecond=0)
    if end - start < 2 * _DAY:
        hours = (end - start) // _HOUR // MAX_POINTS + 1
        unit = f"every {hours} hours" if hours > 1 else "by hour"
        return start, hours * _HOUR, unit, "{0:%a %H:%M}" if end.day != start.day else "{0:%H:%M}"
    start = start.replace(hour=0)
    if (days := (end - start).days + 1) <= MAX_POINTS:
        return start, _DAY, "by day", "{0:%a} {0.day}"
    weeks = math.ceil(days / 7 / MAX_POINTS)
    unit = f"every {weeks} weeks" if weeks > 1 else "by week"
    return start, 7 * weeks * _DAY, unit, "{0.day} {0:%b}" + " {0:%Y}" * (days > 360)
