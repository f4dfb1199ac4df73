"""Sensitivity in supervisors' terms: alerts a day, and what their corrections suggest."""

import math
from collections.abc import Collection, Mapping
from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.policy.sensitivity import Suggestion, count_alerts, suggest, threshold_of
from chat_capsule.bot.preferences import SENSITIVITIES, Sensitivity
from chat_capsule.bot.records import Place
from chat_capsule.bot.reports.wording import counted
from chat_capsule.bot.store import preferences, tuning
from chat_capsule.model.runtime.bundle import Thresholds

DAY_SECONDS = 86400
WINDOW_SECONDS = 30 * DAY_SECONDS


class Costs(NamedTuple):
    # With no history, 0.
    days: int
    alerts: Mapping[Sensitivity, int]

    def in_words(self, sensitivity: Sensitivity) -> str:
        if not self.days:
            return "no messages yet to estimate from"
        alerts = self.alerts[sensitivity]
        period = f"your last {self.days} days" if self.days > 1 else "your last day"
        if alerts < self.days:
            return f"{counted(alerts, 'alert') if alerts else 'no alerts'} in {period}"
        return f"about {counted(round(alerts / self.days), 'alert')} a day on {period}"


def costs(
    db: Connection,
    tenant: str,
    account: str | None,
    thresholds: Thresholds,
    now: float,
    hidden: Collection[str] = (),
) -> Costs:
    """For one account or, with None, for all that follow the workspace's sensitivity."""
    period = tuning.history(db, tenant, now, WINDOW_SECONDS)
    if period is None:
        return Costs(0, {})
    levels = {each: threshold_of(thresholds, each) for each in SENSITIVITIES}
    turns = tuning.heated_turns(db, tenant, account, period, min(levels.values()))
    if account is None:
        own = {
            p for p, chosen in preferences.all_overrides(db, tenant).items() if chosen.sensitivity
        }
        turns = [turn for turn in turns if turn[0][:3] not in own and turn[0].account not in hidden]
    days = max(1, math.ceil(round(period[1] - period[0]) / DAY_SECONDS))
    return Costs(days, {each: count_alerts(turns, level) for each, level in levels.items()})


def suggestion(
    db: Connection, place: Place, thresholds: Thresholds, now: float
) -> Suggestion | None:
    since = now - WINDOW_SECONDS
    calm = tuning.corrected(db, place, "calm", since)
    angry = tuning.corrected(db, place, "angry", since) + tuning.confirmed(db, place, since)
    return suggest(thresholds, preferences.of_account(db, place).sensitivity, calm, angry)
