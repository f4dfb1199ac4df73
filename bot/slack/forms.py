"""Builds modals and their inputs, and reads what was entered."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from chat_capsule.bot.slack.blocks import Block, plain_text

Modal = dict[str, Any]

# Each input's block is named after its field, and holds one element with this id.
_INPUT = "input"
_VALUE_KEYS = ("value", "selected_conversation", "selected_users")


class FieldError(Exception):
    """An entry that cannot be saved. Slack shows the reason under its field."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(reason)
        self.field = field


def modal(blocks: Sequence[Block], title: str) -> Modal:
    return {"type": "modal", "title": plain_text(title), "blocks": list(blocks)}


def form(callback: str, title: str, blocks: Sequence[Block], about: str = "") -> Modal:
    ends = {"submit": plain_text("Save"), "close": plain_text("Cancel")}
    return modal(blocks, title) | ends | {"callback_id": callback, "private_metadata": about}


def field(name: str, label: str, element: Block, hint: str = "", optional: bool = True) -> Block:
    # Slack refuses an initial value that is empty.
    given = {key: value for key, value in element.items() if value}
    return {
        "type": "input",
        "block_id": name,
        "label": plain_text(label),
        "element": given | {"action_id": _INPUT},
        "optional": optional,
    } | ({"hint": plain_text(hint)} if hint else {})


def option(value: str, label: str, description: str = "") -> Block:
    described = {"description": plain_text(description)} if description else {}
    return {"value": value, "text": plain_text(label), **described}


def one_of(kind: str, options: Sequence[Block], chosen: str) -> Block:
    initial = next((each for each in options if each["value"] == chosen), None)
    return {"type": kind, "options": options, "initial_option": initial}


def some_of(kind: str, options: Sequence[Block], chosen: Collection[str]) -> Block:
    initial = [each for each in options if each["value"] in chosen]
    return {"type": kind, "options": options, "initial_options": initial}


def text_box(text: str, example: str) -> Block:
    return {"type": "plain_text_input", "initial_value": text, "placeholder": plain_text(example)}


def entries(view: Mapping[str, Any]) -> dict[str, Any]:
    """Each field's entry: a string, a list of them, or None."""
    values = view["state"]["values"]
    return {name: _entry(block[_INPUT]) for name, block in values.items() if _INPUT in block}


def _entry(state: Mapping[str, Any]) -> Any:
    if chosen := state.get("selected_option"):
        return chosen["value"]
    if "selected_options" in state:
        return [each["value"] for each in state["selected_options"]]
    return next((state[key] for key in _VALUE_KEYS if key in state), None)
