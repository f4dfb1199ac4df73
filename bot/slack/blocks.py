"""Small Block Kit builders. `safe` is the only way that users' text enters a message."""

from enum import StrEnum
from typing import Any, NamedTuple

from chat_capsule.bot.reports.wording import shorten
from chat_capsule.bot.slack import markup

Block = dict[str, Any]

# Escaping can make text five times as long, and a section holds 3,000 characters.
QUOTE_LENGTH = 500
EXCERPT_LENGTH = 150
NAME_LENGTH = 80


class Action(StrEnum):
    """What a card's button does."""

    TAKE = "take"
    DISMISS = "dismiss"
    CLOSE = "close"
    APPLY = "apply"
    SETTINGS = "settings"


class Content(NamedTuple):
    # What a notification and a screen reader show.
    text: str
    blocks: list[Block]


def safe(text: str, limit: int = NAME_LENGTH) -> str:
    return markup.escape(shorten(text, limit))


def quoted(text: str, limit: int = QUOTE_LENGTH) -> str:
    return safe(markup.plain(text), limit) or "(no text)"


def link(url: str, label: str) -> str:
    return f"<{markup.escape(url)}|{label}>"


def mrkdwn(text: str) -> Block:
    # Without `verbatim`, Slack would turn a customer's bare "@name" or "#name" into a link.
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def section(text: str) -> Block:
    return {"type": "section", "text": mrkdwn(text)}


def fields(values: dict[str, str]) -> Block:
    return {
        "type": "section",
        "fields": [mrkdwn(f"*{name}*\n{value}") for name, value in values.items()],
    }


def context(*parts: str) -> Block:
    return {"type": "context", "elements": [mrkdwn(" · ".join(filter(None, parts)))]}


def line(text: str) -> Content:
    return Content(text, [section(text)])


def plain_text(text: str) -> Block:
    return {"type": "plain_text", "text": text}


def button(label: str, action: Action, *numbers: int, primary: bool = False) -> Block:
    value = " ".join(map(str, numbers))
    block = {"type": "button", "text": plain_text(label), "action_id": action.value, "value": value}
    return block | ({"style": "primary"} if primary else {})


def actions(*buttons: Block) -> Block:
    return {"type": "actions", "elements": list(buttons)}
