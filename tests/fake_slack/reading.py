"""What a posted message says, and whom it notifies."""

import re

MENTION = re.compile(
    r"<(?:@([UW]\w+)|!subteam\^(\w+)|!(channel|here|everyone))(?:\|[^>]*)?>", re.ASCII
)
BARE_MENTION = re.compile(r"(?<![\w/@])@([A-Za-z][\w-]*)")
BRACKETED = re.compile(r"<[^<>]*>")
SPAN_TARGETS = {"user": "user_id", "usergroup": "usergroup_id", "broadcast": "range"}
ATTACHMENT_TEXTS = ("text", "pretext", "fallback")
WORDY_KEYS = {*ATTACHMENT_TEXTS, "title", "alt_text", "url", "label", "name"}


def pings(message):
    """User ids, group ids, "channel", "here" and "everyone", from blocks and fallback text.

    A bare `@name` that Slack is free to link counts too, as "name".
    """
    links_names = message.get("link_names") in (True, "true", "1") or message.get("parse") == "full"
    found = _mentions(message.get("text") or "", bare=links_names)
    for attachment in message.get("attachments") or []:
        for key in ATTACHMENT_TEXTS:
            found |= _mentions(attachment.get(key, ""), bare=links_names)
    for part in _parts([message.get("blocks"), message.get("attachments")]):
        kind = part.get("type")
        if kind in ("mrkdwn", "markdown"):
            found |= _mentions(part["text"], bare=not part.get("verbatim"))
        elif kind in SPAN_TARGETS:
            found.add(part[SPAN_TARGETS[kind]])
    return found


def words(message):
    """Every text and link in a message, one a line, still escaped as it was sent."""
    return "\n".join(
        value
        for part in _parts(message)
        for key, value in part.items()
        if key in WORDY_KEYS and isinstance(value, str)
    )


def _mentions(text, *, bare):
    found = {"".join(groups) for groups in MENTION.findall(text)}
    if bare:
        found.update(BARE_MENTION.findall(BRACKETED.sub(" ", text)))
    return found


def _parts(value):
    if isinstance(value, dict):
        yield value
        yield from _parts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _parts(item)
