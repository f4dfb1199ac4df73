"""Which top-level messages belong to one conversation."""

from chat_capsule.bot.policy.calendar import Calendar
from chat_capsule.bot.records import Message

SHARED_GAP_WORKING_HOURS = 4
COMMUNITY_GAP_SECONDS = 15 * 60


def follows_own_author(message: Message, shared: bool) -> bool:
    """In a community, customers talk past each other: each continues only their own exchange."""
    return not shared and message.side != "staff"


def stands_alone(message: Message, shared: bool, has_replies: bool) -> bool:
    """A bot's post continues nothing, nor does a thread that staff open in a community."""
    return message.side == "bot" or (not shared and message.side == "staff" and has_replies)


def continues(previous: Message, message: Message, shared: bool, calendar: Calendar) -> bool:
    if shared:
        return message.time <= calendar.after(previous.time, SHARED_GAP_WORKING_HOURS)
    return message.time - previous.time <= COMMUNITY_GAP_SECONDS
