"""What a digest says. It quotes and names nobody, so no later deletion has to reach it."""

from dataclasses import dataclass, replace
from datetime import date, tzinfo
from sqlite3 import Connection

from chat_capsule.bot.records import Card, Sight
from chat_capsule.bot.reports.figures import Report, build_report
from chat_capsule.bot.reports.periods import whole_days
from chat_capsule.bot.store.activity import Scope


@dataclass(frozen=True)
class DigestView:
    # "daily" or "weekly".
    cadence: str
    # The supervisors' channel that it is for.
    channel: str
    report: Report

    @property
    def worth_posting(self) -> bool:
        return self.report.totals.counts["all"] > 0


def digest_view(
    db: Connection, card: Card, channel: str, sight: Sight, zone: tzinfo, now: float
) -> DigestView:
    first, after_last = map(date.fromisoformat, card.message.split("/"))
    since, until, before = whole_days(first, after_last, zone)
    scope = Scope(since, until, sight.tenants(card.key.tenant), sight=sight)
    report = build_report(db, scope, before, now, zone)
    return DigestView(card.reason, channel, replace(report, concerns=[]))
