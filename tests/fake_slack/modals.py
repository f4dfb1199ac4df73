"""Modals and Home: the `views.*` methods, each user's stack, and what a form sends back."""

import json
import uuid

from tests.fake_slack.block_kit import view_problems
from tests.fake_slack.faults import RefusalError

TRIGGER_SECONDS = 3
MAX_STACK = 3
# By element: where its initial value is, where its state is, and that state when it is empty.
STATES = {
    "checkboxes": ("initial_options", "selected_options", []),
    "conversations_select": ("initial_conversation", "selected_conversation", None),
    "multi_static_select": ("initial_options", "selected_options", []),
    "multi_users_select": ("initial_users", "selected_users", []),
    "plain_text_input": ("initial_value", "value", None),
    "radio_buttons": ("initial_option", "selected_option", None),
    "static_select": ("initial_option", "selected_option", None),
}


class Modals:
    def __init__(self, workspace):
        self._workspace = workspace

    def top(self, user):
        return next(reversed(self._workspace.modals.get(user, [])), None)

    def open(self, args):
        view = _checked(args.get("view"))
        self._workspace.modals[self._spend(args.get("trigger_id"))] = [view]
        return {"view": view}

    def publish(self, args):
        if args.get("user_id") not in self._workspace.users:
            raise RefusalError("invalid_arguments")
        view = self._workspace.homes[args["user_id"]] = _checked(args.get("view"), "home")
        return {"view": view}

    def push(self, args):
        view = _checked(args.get("view"))
        stack = self._workspace.modals.get(self._spend(args.get("trigger_id")))
        if not stack:
            raise RefusalError("not_found")
        if len(stack) == MAX_STACK:
            raise RefusalError("push_limit_reached")
        stack.append(view)
        return {"view": view}

    def update(self, args):
        for stack in self._workspace.modals.values():
            for number, old in enumerate(stack):
                if old["id"] == args.get("view_id"):
                    stack[number] = _checked(args.get("view")) | {"id": old["id"]}
                    return {"view": stack[number]}
        raise RefusalError("not_found")

    def answer(self, user, ack):
        """Act on the answer to a submission. Returns the errors that the user is shown."""
        action = ack.get("response_action")
        if action == "errors":
            assert ack["errors"].keys() <= _inputs(self.top(user)).keys()
        elif action == "update":
            self.update({"view_id": self.top(user)["id"], "view": ack["view"]})
        else:
            assert ack == {}
            self._workspace.modals[user].pop()
        return ack.get("errors", {})

    def _spend(self, trigger):
        if trigger not in self._workspace.triggers:
            raise RefusalError("invalid_trigger_id")
        issued, user = self._workspace.triggers.pop(trigger)
        if self._workspace.clock() - issued > TRIGGER_SECONDS:
            raise RefusalError("expired_trigger_id")
        return user


def state_of(view, entries):
    """Options are entered by their values. Only what Slack's client allows can be entered."""
    inputs, values = _inputs(view), {}
    assert entries.keys() <= inputs.keys()
    for name, block in inputs.items():
        element = block["element"]
        initial, key, empty = STATES[element["type"]]
        value = entries.get(name, element.get(initial)) or empty
        if value and name in entries and "options" in element:
            options = {option["value"]: option for option in element["options"]}
            value = [options[each] for each in value] if empty == [] else options[value]
        assert value or block.get("optional")
        values[name] = {element["action_id"]: {"type": element["type"], key: value}}
    return {"values": values}


def _inputs(view):
    return {block["block_id"]: block for block in view["blocks"] if block["type"] == "input"}


def _checked(view, kind="modal"):
    view = json.loads(view) if isinstance(view, str) else view
    if problems := view_problems(view, kind):
        details = {"errors": problems, "response_metadata": {"messages": problems}}
        raise RefusalError("invalid_arguments", **details)
    return {"private_metadata": "", "callback_id": "", **view, "id": f"V{uuid.uuid4().hex[:10]}"}
