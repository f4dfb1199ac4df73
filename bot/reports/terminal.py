"""A report as lines of text, or as JSON."""

from collections.abc import Callable
from datetime import datetime, tzinfo
from typing import Any

from chat_capsule.bot.records import Key
from chat_capsule.bot.reports import outline
from chat_capsule.bot.reports.figures import Concern, Report
from chat_capsule.bot.reports.quotes import Quote
from chat_capsule.bot.reports.wording import STATUSES, printable, shorten
from chat_capsule.model.runtime.labels import CURVES, SATISFACTIONS

QUOTE_LENGTH = 110

# Gives the plain words of a quote, and a link to it if its source has links.
Presenter = Callable[[Key, Quote], tuple[str, str | None]]


def as_text(report: Report, zone: tzinfo, present: Presenter) -> str:
    lines = [f"Emotion report, {outline.period(report.scope, zone)}", ""]
    if not report.conversations:
        return "\n".join([*lines, f"{outline.EMPTY} Use --since to look further back."])
    lines += [f"{name:<18}{value}" for name, value in outline.figures(report).items()]
    lines += ["", outline.attention_heading(report)]
    for each, account, quote in report.concerns:
        words, link = present(each.key, quote)
        lines += [
            "",
            f"  {quote.name} in {account}: {outline.reasons(each, zone)}",
            f"  > {shorten(words, QUOTE_LENGTH)}",
            f"  {link or each.key.conversation}",
        ]
    if report.suggested_staff:
        lines += ["", outline.STAFF_ADVICE, f"  {outline.staff_setting(report)}"]
        lines.append(f"  ({', '.join(name for _, name in report.suggested_staff)})")
    return "\n".join(map(printable, lines))


def as_json(report: Report, zone: tzinfo, present: Presenter) -> dict[str, Any]:
    return {
        "since": datetime.fromtimestamp(report.scope.since, zone).isoformat(timespec="seconds"),
        "conversations": report.conversations,
        "customer_messages": report.customer_messages,
        "unreadable_messages": report.unreadable_messages,
        "flagged_messages": report.flagged_messages,
        "flagged_share": report.flagged_share,
        "flagged_conversations": report.flagged_conversations,
        "status": {status: report.statuses[status] for status in STATUSES},
        "satisfaction": {label: report.satisfaction[label] for label in SATISFACTIONS},
        "curve": {label: report.curves[label] for label in CURVES},
        "needs_attention_count": report.concern_count,
        "needs_attention": [_concern_json(concern, present) for concern in report.concerns],
        "suggested_staff": [{"id": id_, "name": name} for id_, name in report.suggested_staff],
    }


def _concern_json(concern: Concern, present: Presenter) -> dict[str, Any]:
    each = concern.activity
    words, link = present(each.key, concern.quote)
    return {
        "conversation": each.key.conversation,
        "account": concern.account,
        "customer": concern.quote.name,
        "status": each.status,
        "flagged_messages": each.flagged,
        "satisfaction": each.satisfaction,
        "curve": each.curve,
        "quote": shorten(words, QUOTE_LENGTH),
        "link": link,
    }
