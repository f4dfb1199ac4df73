"""Opens the settings forms, and takes them back."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from slack_bolt import Ack

from chat_capsule.bot.slack import forms
from chat_capsule.bot.slack.blocks import safe
from chat_capsule.bot.slack.forms import FieldError
from chat_capsule.bot.slack.modals import Modals
from chat_capsule.bot.slack.objects import Payload
from chat_capsule.bot.slack.replies import ERROR_LENGTH, attempt, in_time, quietly


class Editor(Protocol):
    """`channel` is the support channel that the form is about, if any."""

    def form(self, user: str, channel: str | None) -> forms.Modal: ...

    def save(self, user: str, channel: str | None, entries: Mapping[str, Any]) -> None: ...


@dataclass(frozen=True)
class SettingsListeners:
    editor: Editor
    modals: Modals
    background: Executor
    # Told who has saved a form.
    saved: Callable[[str], None]

    def open(self, user: str, trigger: str, channel: str | None, how: str = "views.open") -> None:
        self.modals.open(trigger, partial(self.editor.form, user, channel), how)

    def on_open(self, ack: Ack, body: Payload) -> None:
        ack()
        quietly(self.background, partial(self.open, body["user"]["id"], body["trigger_id"], None))

    def on_pick_channel(self, ack: Ack, body: Payload, action: Payload) -> None:
        ack()
        how = "views.open" if body["view"]["type"] == "home" else "views.push"
        if channel := action.get("selected_conversation"):
            user, trigger = body["user"]["id"], body["trigger_id"]
            quietly(self.background, partial(self.open, user, trigger, channel, how))

    def on_submit(self, ack: Ack, body: Payload, view: Payload) -> None:
        def save() -> Payload:
            user, channel = body["user"]["id"], view["private_metadata"] or None
            try:
                self.editor.save(user, channel, forms.entries(view))
            except FieldError as error:
                return {"response_action": "errors", "errors": {error.field: str(error)}}
            self.saved(user)
            return {}

        def late(answer: Payload) -> None:
            faults = [f"Not saved. {fault}" for fault in answer.get("errors", {}).values()]
            note = self.modals.notice(safe(next(iter(faults), "Saved."), ERROR_LENGTH))
            self.modals.fill(view["id"], lambda: answer.get("view") or note)

        answer = in_time(self.background, lambda: attempt(save, self._not_saved), late)
        ack(**(self._replaced_by("Saving…") if answer is None else answer))

    def _not_saved(self, reason: str) -> Payload:
        return self._replaced_by(f"Not saved. {reason}")

    def _replaced_by(self, text: str) -> Payload:
        return {"response_action": "update", "view": self.modals.notice(text)}
