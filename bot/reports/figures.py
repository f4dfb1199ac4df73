"""The report on a period: totals, and the conversations that need attention."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.policy.tally import went_badly
from chat_capsule.bot.reports.quotes import Quote, quote
from chat_capsule.bot.store import activity, messages, names
from chat_capsule.bot.store.activity import Activity, Scope

MAX_CONCERNS = 10
MAX_SUGGESTED_STAFF = 10
MIN_ANSWERED_CONVERSATIONS = 3


class Concern(NamedTuple):
    activity: Activity
    account: str
    # The customer's angriest turn in the period or, with no anger, their lowest.
    quote: Quote


@dataclass
class Report:
    scope: Scope
    conversations: int = 0
    customer_messages: int = 0
    unreadable_messages: int = 0
    flagged_messages: int = 0
    flagged_conversations: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    satisfaction: Counter[str | None] = field(default_factory=Counter)
    curves: Counter[str | None] = field(default_factory=Counter)
    concern_count: int = 0
    concerns: list[Concern] = field(default_factory=list)
    # Ids and names, in order of name: the list must not rank anyone.
    suggested_staff: list[tuple[str, str]] = field(default_factory=list)

    @property
    def flagged_share(self) -> float | None:
        """Of the messages that the model could read: the others are neither calm nor angry."""
        readable = self.customer_messages - self.unreadable_messages
        return self.flagged_messages / readable if readable else None

    def count(self, each: Activity) -> bool:
        """Add a conversation to the totals, and say whether it needs attention."""
        self.conversations += 1
        self.customer_messages += each.messages
        self.unreadable_messages += each.unreadable
        self.flagged_messages += each.flagged
        self.flagged_conversations += each.flagged > 0
        self.statuses[each.status] += 1
        self.satisfaction[each.satisfaction] += 1
        self.curves[each.curve] += 1
        ended_well = each.status != "open" and each.satisfaction == "positive"
        concern = went_badly(each.satisfaction, each.curve) or (each.flagged > 0 and not ended_well)
        self.concern_count += concern
        return concern


def build_report(db: Connection, scope: Scope, now: float, suggest_staff: bool) -> Report:
    report = Report(scope)
    concerns = (each for each in activity.by_conversation(db, scope, now) if report.count(each))
    worst = heapq.nlargest(MAX_CONCERNS, concerns, key=_urgency)
    report.concerns = [_concern(db, each, scope) for each in worst]
    if suggest_staff:
        report.suggested_staff = activity.frequent_answerers(
            db, scope, MIN_ANSWERED_CONVERSATIONS, MAX_SUGGESTED_STAFF
        )
    return report


def _urgency(each: Activity) -> tuple[float, ...]:
    is_open = each.status == "open"
    unanswered = each.unanswered and each.status != "resolved"
    return is_open, unanswered, each.flagged, each.satisfaction == "negative", each.last_at


def _concern(db: Connection, each: Activity, scope: Scope) -> Concern:
    turns = [
        turn
        for turn in messages.turns(db, each.key)
        if turn.speaker == "customer" and scope.since <= turn.time < scope.until
    ]
    lowest = max(turns, key=lambda turn: (turn.flagged, turn.shows_mood, -turn.mood))
    return Concern(each, names.of_account(db, each.key.place), quote(db, lowest))
