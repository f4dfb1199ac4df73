"""Opens the settings forms, and takes them back."""

import logging
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

from slack_bolt import Ack

from chat_capsule.bot.events import UnavailableError
from chat_capsule.bot.slack import forms
from chat_capsule.bot.slack.api import RefusedError, SlackApi
from chat_capsule.bot.slack.blocks import safe
from chat_capsule.bot.slack.forms import FieldError, Modal
from chat_capsule.bot.slack.objects import Payload
from chat_capsule.bot.slack.replies import ERROR_LENGTH, attempt, in_time
from chat_capsule.bot.slack.settings_editor import SettingsEditor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SettingsListeners:
    editor: SettingsEditor
    api: SlackApi
    background: Executor

    def open(self, user: str, trigger: str, channel: str | None, how: str = "views.open") -> None:
        """A trigger lasts 3 seconds, so the modal opens first and is filled in afterwards."""
        opened = self.api.call(how, trigger_id=trigger, view=forms.notice("Loading…"))
        form = attempt(lambda: self.editor.form(user, channel), forms.notice)
        self._show(opened["view"]["id"], form)

    def on_pick_channel(self, ack: Ack, body: Payload, action: Payload) -> None:
        ack()
        if channel := action.get("selected_conversation"):
            self._quietly(
                lambda: self.open(body["user"]["id"], body["trigger_id"], channel, "views.push")
            )

    def on_submit(self, ack: Ack, body: Payload, view: Payload) -> None:
        def save() -> Payload:
            try:
                channel = view["private_metadata"] or None
                self.editor.save(body["user"]["id"], channel, forms.entries(view))
            except FieldError as error:
                return {"response_action": "errors", "errors": {error.field: str(error)}}
            return {}

        def late(answer: Payload) -> None:
            faults = [f"Not saved. {fault}" for fault in answer.get("errors", {}).values()]
            note = forms.notice(safe(next(iter(faults), "Saved."), ERROR_LENGTH))
            self._show(view["id"], answer.get("view") or note)

        answer = in_time(self.background, lambda: attempt(save, _not_saved), late)
        ack(**(_replaced_by("Saving…") if answer is None else answer))

    def _quietly(self, work: Callable[[], None]) -> None:
        """A modal's own controls have no response URL, so a failure can only be logged."""
        in_time(self.background, lambda: attempt(work, log.warning), lambda _: None)

    def _show(self, view: str, modal: Modal) -> None:
        try:
            self.api.call("views.update", view_id=view, view=modal)
        except (RefusedError, UnavailableError) as error:
            # Most often, the person has closed it.
            log.warning("Could not update the settings form (%s).", error)


def _not_saved(reason: str) -> Payload:
    return _replaced_by(f"Not saved. {reason}")


def _replaced_by(text: str) -> Payload:
    return {"response_action": "update", "view": forms.notice(text)}
