"""A report in words, the same in Slack and in the terminal."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import Any

from chat_capsule.bot.reports.figures import Report
from chat_capsule.bot.reports.wording import CURVES, STATUSES, counted
from chat_capsule.bot.store.activity import Activity, Scope
from chat_capsule.model.runtime.labels import SATISFACTIONS

EMPTY = "No customer wrote in this period."
STAFF_ADVICE = "These people often answer others. If they are staff, set"


def period(scope: Scope, zone: tzinfo) -> str:
    start = _day(scope.since, zone)
    if scope.until == float("inf"):
        return f"since {start}"
    return f"{start} to {_day(scope.until - 1, zone)}"


def figures(report: Report) -> dict[str, str]:
    volume = (
        f"{counted(report.conversations, 'conversation')}, "
        f"{counted(report.customer_messages, 'customer message')}"
    )
    if report.unreadable_messages:
        volume += f" ({report.unreadable_messages:,} not readable)"
    anger = counted(report.flagged_messages, "message")
    if report.flagged_messages:
        anger += (
            f" ({report.flagged_share:.1%}) in "
            f"{counted(report.flagged_conversations, 'conversation')}"
        )
    return {
        "Volume": volume,
        "Flagged as angry": anger,
        "Status": _mix(report.statuses, STATUSES),
        "Satisfaction": _mix(report.satisfaction, {label: label for label in SATISFACTIONS[::-1]}),
        "Mood curve": _mix(report.curves, CURVES),
    }


def attention_heading(report: Report) -> str:
    if not report.concerns:
        return "No conversation needs attention"
    cut = f"the first {len(report.concerns)} of " * (report.concern_count > len(report.concerns))
    return f"Needs attention ({cut}{report.concern_count:,})"


def reasons(each: Activity, zone: tzinfo) -> str:
    parts = [
        counted(each.flagged, "angry message") if each.flagged else "",
        "no reply since" if each.flagged and each.unanswered else "",
        "satisfaction negative" if each.satisfaction == "negative" else "",
        f"mood {CURVES[each.curve]}" if each.curve and each.curve != "still" else "",
    ]
    why = "; ".join(part for part in parts if part)
    return f"{STATUSES[each.status].capitalize()} · {why} · {_day(each.last_at, zone)}"


def staff_setting(report: Report) -> str:
    return "CHAT_CAPSULE_STAFF=" + ",".join(person for person, _ in report.suggested_staff)


def _mix(counts: Counter[Any], words: Mapping[Any, str]) -> str:
    parts = [f"{counts[label]:,} {word}" for label, word in words.items() if counts[label]]
    if counts[None]:
        parts.append(f"{counts[None]:,} too short to tell")
    return " · ".join(parts)


def _day(moment: float, zone: tzinfo) -> str:
    day = datetime.fromtimestamp(moment, zone)
    return f"{day.day} {day:%b %Y}"
