"""What the cards that quote nobody say: folds, escalations and suggested settings."""

from collections import Counter
from dataclasses import dataclass
from sqlite3 import Connection

from chat_capsule.bot.policy.folding import LIMITS
from chat_capsule.bot.policy.sensitivity import Suggestion
from chat_capsule.bot.records import Card
from chat_capsule.bot.reports import tuning
from chat_capsule.bot.reports.alert_views import alert_view
from chat_capsule.bot.store import cards, names, preferences
from chat_capsule.model.runtime.bundle import Thresholds


@dataclass(frozen=True)
class FoldView:
    card: int
    # "alert" or "warning", and how many of them a channel gets before they fold.
    holds: str
    limit: int
    # Each account's name and count, largest first.
    accounts: tuple[tuple[str, int], ...]
    taken_by: str | None

    @property
    def worth_posting(self) -> bool:
        return bool(self.accounts)


@dataclass(frozen=True)
class EscalationView:
    # Ids of people and groups. Empty if none of them can read the channel.
    recipients: tuple[str, ...]
    minutes: int
    # The account of each alert that nobody has taken.
    accounts: tuple[str, ...]

    @property
    def worth_posting(self) -> bool:
        return bool(self.accounts)


@dataclass(frozen=True)
class SuggestionView:
    card: int
    account: str
    sensitivity: str
    applied_by: str | None
    # None once it is applied, or when the corrections no longer point to it.
    suggestion: Suggestion | None = None
    cost_now: str = ""
    cost_then: str = ""

    @property
    def worth_posting(self) -> bool:
        return self.suggestion is not None


def fold_view(db: Connection, card: Card) -> FoldView:
    places = Counter(member.key.place for member in cards.under(db, card.id, card.reason))
    accounts = tuple((names.of_account(db, place), count) for place, count in places.most_common())
    taken_by = names.of_actor(db, card.key, card.taken_by)
    return FoldView(card.id, card.reason, LIMITS[card.reason], accounts, taken_by)


def escalation_view(db: Connection, card: Card) -> EscalationView:
    parent = cards.get(db, card.parent or 0)
    alerts = cards.under(db, parent.id, "alert") if parent.kind == "fold" else [parent]
    recipients: dict[str, None] = {}
    accounts = []
    for alert in () if parent.taken_by else alerts:
        chosen = preferences.of_account(db, alert.key.place).escalate_to
        if chosen and (view := alert_view(db, alert)).unattended:
            recipients |= dict.fromkeys(chosen)
            accounts.append(view.account)
    minutes = preferences.of_workspace(db, card.key.tenant).escalate_after_minutes
    return EscalationView(tuple(recipients), minutes, tuple(accounts))


def suggestion_view(
    db: Connection, card: Card, thresholds: Thresholds, now: float
) -> SuggestionView:
    place = card.key.place
    head = card.id, names.of_account(db, place), card.reason
    suggestion = tuning.suggestion(db, place, thresholds, now)
    if card.taken_by or suggestion is None or suggestion.sensitivity != card.reason:
        return SuggestionView(*head, names.of_actor(db, card.key, card.taken_by))
    costs = tuning.costs(db, place.tenant, place.account, thresholds, now)
    cost_now = costs.in_words(preferences.of_account(db, place).sensitivity)
    return SuggestionView(*head, None, suggestion, cost_now, costs.in_words(suggestion.sensitivity))
