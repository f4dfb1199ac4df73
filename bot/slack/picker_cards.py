"""What the bot shows to whoever picks the supervisors' channel."""

from chat_capsule.bot.slack import forms
from chat_capsule.bot.slack.blocks import Block, Content, actions, line, section, value_button
from chat_capsule.bot.slack.settings_forms import channel_select

OPEN_PICKER = "open_picker"
PICKER_FORM = "supervisors_channel"
FIELD = "channel"

_PICK = value_button("Pick a channel", OPEN_PICKER, "main") | {"style": "primary"}
_STEPS = """1. Make a *private* channel for supervisors, with no customers or guests.
2. Type `/invite @chat-capsule` there.
3. Pick it here. Until then, alerts wait."""


def request() -> Content:
    question = "Where should alerts go?"
    return Content(question, [section(f"*{question}*\n{_STEPS}"), actions(_PICK)])


def form() -> forms.Modal:
    hint = "Everyone in it sees alerts and reports. Type /invite @chat-capsule there first."
    menu = forms.field(FIELD, "Private channel", channel_select(["private"]), hint, optional=False)
    return forms.form(PICKER_FORM, "Supervisors' channel", [menu])


def done(channel: str) -> Content:
    return line(
        f"Alerts now go to <#{channel}>. Type `/invite @chat-capsule` in each support channel: "
        "the bot reads its last 30 days, and posts nothing there."
    )


def home_row(channel: str) -> Block:
    if not channel:
        return section(f"*Where should alerts go?*\n{_STEPS}") | {"accessory": _PICK}
    move = value_button("Move", OPEN_PICKER, "main")
    return section(f"*Alerts go to* <#{channel}>") | {"accessory": move}
