"""What a sensitivity would have cost, and which one supervisors' corrections point to."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from chat_capsule.bot.policy.alerts import is_fresh
from chat_capsule.bot.preferences import SENSITIVITIES, Sensitivity
from chat_capsule.bot.records import Key
from chat_capsule.model.runtime.bundle import Thresholds

MIN_CORRECTIONS = 3


class Suggestion(NamedTuple):
    sensitivity: Sensitivity
    # How many corrected conversations it would have got right.
    mended: int
    more_alerts: bool


def threshold_of(thresholds: Thresholds, sensitivity: Sensitivity) -> float:
    return float(getattr(thresholds, sensitivity))


def count_alerts(turns: Iterable[tuple[Key, float, float]], threshold: float) -> int:
    """How many cards these turns, oldest first, would have raised."""
    count = 0
    alerted_at: dict[Key, float] = {}
    for key, time, anger in turns:
        if anger >= threshold and is_fresh(time, alerted_at.get(key), ()):
            alerted_at[key] = time
            count += 1
    return count


def suggest(
    thresholds: Thresholds, current: Sensitivity, calm: Sequence[float], angry: Sequence[float]
) -> Suggestion | None:
    """From the scores of what people called calm and angry. It must mend twice what it breaks."""
    now = threshold_of(thresholds, current)
    options = []
    for sensitivity in SENSITIVITIES:
        then = threshold_of(thresholds, sensitivity)
        calm_moved, angry_moved = (
            sum((anger >= now) != (anger >= then) for anger in each) for each in (calm, angry)
        )
        mended, broken = (angry_moved, calm_moved) if then < now else (calm_moved, angry_moved)
        if mended >= max(MIN_CORRECTIONS, 2 * broken):
            rank = mended - broken, -abs(then - now)
            options.append((rank, Suggestion(sensitivity, mended, then < now)))
    return max(options)[1] if options else None
