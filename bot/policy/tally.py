"""Adds scored turns to a conversation's running totals."""

from chat_capsule.bot.records import Message, Tally
from chat_capsule.model.runtime.results import TurnScore


def with_score(message: Message, score: TurnScore) -> Message:
    return message._replace(
        emotion=score.emotion.label,
        intent=score.intent.label,
        anger=score.anger,
        mood=score.mood,
        flagged=score.flagged,
    )


def add_turn(tally: Tally, turn: Message, score: TurnScore) -> Tally:
    mood_turns = tally.mood_turns + turn.shows_mood
    by_person = turn.side != "bot"
    # Silence runs from when we heard, so that a delayed message is not closed on arrival.
    heard_at = turn.stored_at if turn.live else turn.time
    return tally._replace(
        turns=tally.turns + 1,
        customer_turns=tally.customer_turns + (turn.speaker == "customer"),
        mood_turns=mood_turns,
        written_at=turn.time if by_person else tally.written_at,
        heard_at=max(heard_at, tally.heard_at) if by_person else tally.heard_at,
        answered_at=turn.time if by_person and turn.speaker == "staff" else tally.answered_at,
        angry_at=turn.time if turn.flagged else tally.angry_at,
        live=tally.live or (turn.live and by_person),
        satisfaction=score.satisfaction.label if mood_turns else None,
        # One point makes no curve.
        curve=score.curve.label if mood_turns > 1 else None,
    )


def awaits_answer(tally: Tally) -> bool:
    """Whether no member of staff has written since the last angry turn."""
    return tally.angry_at > tally.answered_at


def went_badly(satisfaction: str | None, curve: str | None) -> bool:
    return satisfaction == "negative" or curve in ("down", "convex")
