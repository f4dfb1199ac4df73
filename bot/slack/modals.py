"""Opens modals whose content takes time to work out."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from chat_capsule.bot.events import UnavailableError
from chat_capsule.bot.slack import forms
from chat_capsule.bot.slack.api import RefusedError, SlackApi
from chat_capsule.bot.slack.blocks import section
from chat_capsule.bot.slack.forms import Modal
from chat_capsule.bot.slack.replies import attempt

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Modals:
    api: SlackApi
    # Of the notices that stand in for a modal's content.
    title: str

    def open(self, trigger: str, draw: Callable[[], Modal], how: str = "views.open") -> None:
        """A trigger lasts 3 seconds, so the modal opens first and is filled in afterwards."""
        opened = self.api.call(how, trigger_id=trigger, view=self.notice("Loading…"))
        self.fill(opened["view"]["id"], draw)

    def fill(self, view: str, draw: Callable[[], Modal]) -> None:
        """A refusal to draw it is shown in its place."""
        try:
            self.api.call("views.update", view_id=view, view=attempt(draw, self.notice))
        except (RefusedError, UnavailableError) as error:
            # Most often, the person has closed it.
            log.warning("Could not update a modal (%s).", error)

    def notice(self, text: str) -> Modal:
        return forms.modal([section(text)], self.title)
