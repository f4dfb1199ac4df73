"""When anger gets a new card."""

from collections.abc import Iterable, Sequence

from chat_capsule.bot.records import Mark, Message

NEW_CARD_AFTER_SECONDS = 4 * 3600


def turns_to_alert(
    newly_angry: Iterable[Message], last_alert_at: float | None, marks: Sequence[Mark]
) -> list[Message]:
    """The turns that each need a card of their own. The others only update the latest card."""
    chosen = []
    for turn in newly_angry:
        if turn.alarming and is_fresh(turn.written_at, last_alert_at, marks):
            chosen.append(turn)
            last_alert_at = turn.written_at
    return chosen


def is_fresh(written_at: float, last_alert_at: float | None, marks: Sequence[Mark]) -> bool:
    if last_alert_at is None or written_at - last_alert_at >= NEW_CARD_AFTER_SECONDS:
        return True
    return any(last_alert_at <= mark.closed_at < written_at for mark in marks)
