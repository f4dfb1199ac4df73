"""The report on a period: its totals beside the period before, its accounts and its concerns."""

from dataclasses import dataclass
from datetime import tzinfo
from sqlite3 import Connection

from chat_capsule.bot.reports import entries, selections, sources
from chat_capsule.bot.reports.accounts import Standing, standings
from chat_capsule.bot.reports.entries import Entry
from chat_capsule.bot.reports.naming import names_in
from chat_capsule.bot.reports.totals import Totals
from chat_capsule.bot.reports.tuning import DAY_SECONDS
from chat_capsule.bot.store import activity, names
from chat_capsule.bot.store.activity import Scope

MAX_CONCERNS = 10
MAX_SUGGESTED_STAFF = 10
MIN_ANSWERED_CONVERSATIONS = 3


@dataclass(frozen=True)
class Report:
    scope: Scope
    # The start and the end of the period that it is compared with.
    period_before: tuple[float, float]
    # When what is stored starts, if that is part of the way through the period before.
    history_since: float | None
    made_at: float
    zone: tzinfo
    totals: Totals
    before: Totals
    # The name of the one account or source that it is about, if any.
    about: str
    accounts: list[Standing]
    concerns: list[Entry]
    # Ids and names, in order of name: the list must not rank anyone.
    suggested_staff: list[tuple[str, str]]


def build_report(
    db: Connection,
    scope: Scope,
    period_before: tuple[float, float],
    now: float,
    zone: tzinfo,
    suggest_staff: bool = False,
) -> Report:
    totals, before = Totals(), Totals()
    found = selections.in_period(db, scope, now)
    troubled = (each for each in found if "attention" in totals.add(each))
    concerns = entries.page(db, troubled, scope, 0, MAX_CONCERNS).entries
    earlier = scope._replace(since=period_before[0], until=period_before[1])
    for each in selections.in_period(db, earlier, now):
        before.add(each)
    accounts = names.accounts(db, scope.tenants)
    about = names_in(db, scope).get(scope.account or "") or sources.NAMES.get(
        scope.source or "", ""
    )
    expected_by = period_before[0] + DAY_SECONDS
    suggest_staff = suggest_staff and not scope.sight.aggregate_only
    limits = MIN_ANSWERED_CONVERSATIONS, MAX_SUGGESTED_STAFF
    return Report(
        scope=scope,
        period_before=period_before,
        history_since=activity.late_start(db, scope, expected_by) if before.counts else None,
        made_at=now,
        zone=zone,
        totals=totals,
        before=before,
        about=about,
        accounts=[] if scope.account else standings(accounts, totals, before),
        concerns=concerns,
        suggested_staff=activity.frequent_answerers(db, scope, *limits) if suggest_staff else [],
    )
