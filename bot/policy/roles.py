"""Who is a customer and who is staff."""

from collections.abc import Sequence

from chat_capsule.bot.events import Standing
from chat_capsule.bot.records import Message, Side, Tally
from chat_capsule.model.runtime.labels import Speaker


def side_of(person: str, standing: Standing, shared: bool, staff: frozenset[str] | None) -> Side:
    if standing == "bot":
        return "bot"
    if standing == "admin" or person in (staff or ()):
        return "staff"
    if standing == "outsider":
        return "customer"
    if shared:
        return "staff"
    return "member" if staff is None else "customer"


def speaker_of(person: str, side: Side, starter: str) -> Speaker:
    is_customer = side == "customer" or (side == "member" and person == starter)
    return "customer" if is_customer else "staff"


def starter_of(tally: Tally, messages: Sequence[Message]) -> str:
    """Who started the conversation: its first person, even if that message is gone."""
    if tally.starter:
        return tally.starter
    opening_seen = tally.turns > 0
    for message in messages:
        if message.starter and not opening_seen:
            return message.starter
        if message.side != "bot":
            return message.author
        opening_seen = opening_seen or not message.deleted
    return ""
