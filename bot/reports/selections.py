"""The sets of conversations that figures count. A figure and its list both come from here."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection

from chat_capsule.bot.policy.tally import has_calmed, went_badly
from chat_capsule.bot.reports import ratings, sources
from chat_capsule.bot.reports.wording import CURVES, STATUSES
from chat_capsule.bot.store import activity, sorting
from chat_capsule.bot.store.activity import Activity, Scope
from chat_capsule.model.runtime.labels import SATISFACTIONS

# Statuses, satisfactions, curves and sources go by their own labels.
TITLES: dict[str, str] = {
    "all": "All conversations",
    "attention": "Needs attention",
    "angry": "Flagged as angry",
    "recovered": "Angry, then recovered",
    "unrecovered": "Angry, not recovered",
    "taken": "Alert taken",
    "untaken": "Alert not taken",
    "unhappy": "Angry or negative",
    **{status: words.capitalize() for status, words in STATUSES.items()},
    **{label: f"Satisfaction {label}" for label in SATISFACTIONS},
    "unsure": "Satisfaction not sure",
    **{label: f"Mood {words}" for label, words in CURVES.items()},
    "short": "Too short for a curve",
    "unreadable": "With an unreadable message",
    **ratings.TITLES,
    **{source: f"From {name}" for source, name in sources.NAMES.items()},
}


class Counting:
    """Counts conversations as they pass, so that they need not be kept."""

    def __init__(self, found: Iterable[Activity]) -> None:
        self.count = 0
        self._found = found

    def __iter__(self) -> Iterator[Activity]:
        for each in self._found:
            self.count += 1
            yield each


def in_period(db: Connection, scope: Scope, now: float) -> Iterator[Activity]:
    return _with_outcomes(db, activity.by_conversation(db, scope, now), scope)


def rated(db: Connection, scope: Scope, now: float) -> Iterator[Activity]:
    return (_with_prediction(db, each) for each in activity.rated(db, scope, now))


def still_open(db: Connection, scope: Scope, now: float) -> Iterator[Activity]:
    return _with_outcomes(db, activity.still_open(db, scope, now), None)


def selections_of(each: Activity) -> list[str]:
    """The keys of `TITLES` that a conversation is under."""
    names = ["all", each.status, each.satisfaction or "unsure", each.curve or "short"]
    names.append(each.key.source)
    if each.flagged:
        names += ["angry", "recovered" if each.recovered else "unrecovered"]
        names += {"untaken" if wait is None else "taken" for wait in each.waits}
    if each.flagged or each.satisfaction == "negative":
        names.append("unhappy")
    ended_well = each.status != "open" and each.satisfaction == "positive"
    if went_badly(each.satisfaction, each.curve) or (each.flagged and not ended_well):
        names.append("attention")
    if each.unreadable:
        names.append("unreadable")
    if each.rating:
        names += ratings.selections_of(each)
    return names


def urgency(each: Activity) -> tuple[float, ...]:
    """Higher is worse."""
    return (
        each.status == "open",
        each.flagged > 0 and not each.recovered,
        each.unanswered and each.status != "resolved",
        each.threat is not None and not each.recovered,
        went_badly(each.satisfaction, each.curve),
        each.flagged,
        each.last_at,
    )


def worst_first(found: Iterable[Activity]) -> Iterator[Activity]:
    return sorting.highest_first(found, urgency)


def _with_prediction(db: Connection, each: Activity) -> Activity:
    if not (each.rating and each.rated_at):
        return each
    return each._replace(predicted=ratings.predicted_before(db, each.key, each.rated_at))


def _with_outcomes(
    db: Connection, found: Iterable[Activity], alerts_in: Scope | None
) -> Iterator[Activity]:
    waits = activity.alert_waits(db, alerts_in) if alerts_in else {}
    for each in (_with_prediction(db, each) for each in found):
        if not each.flagged:
            yield each
            continue
        mood = activity.latest_mood(db, each.key)
        recovered = mood is not None and has_calmed(*mood)
        yield each._replace(recovered=recovered, waits=tuple(waits.get(each.key, ())))
