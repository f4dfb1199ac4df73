"""Posts cards to the supervisors' channel."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from chat_capsule.bot.records import Address
from chat_capsule.bot.reports.views import View
from chat_capsule.bot.slack.api import RefusedError, SlackApi
from chat_capsule.bot.slack.cards import Cards
from chat_capsule.bot.slack.guard import Guard

_PARENT_IS_GONE = ("cannot_reply_to_message", "invalid_thread_ts", "thread_not_found")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SlackOutlet:
    api: SlackApi
    guard: Guard
    cards: Cards

    @property
    def channel(self) -> str:
        return self.guard.channel

    @property
    def needs_check(self) -> bool:
        return self.guard.needs_check

    def check(self) -> None:
        self.guard.require_safe()

    def post(self, view: View, under: Address | None) -> Address:
        thread = under.message if under and under.channel == self.channel else None
        try:
            posted = self._send(
                "chat.postMessage", view, thread_ts=thread, unfurl_links=False, unfurl_media=False
            )
        except RefusedError as error:
            if thread and error.code in _PARENT_IS_GONE:
                return self.post(view, None)
            raise
        return Address(self.channel, posted["ts"])

    def update(self, view: View, address: Address) -> Address:
        if address.channel != self.channel:
            # The setting has changed, and nothing checks who reads the old channel now.
            with suppress(RefusedError):
                self.api.call("chat.delete", channel=address.channel, ts=address.message)
            return self.post(view, None)
        try:
            self._send("chat.update", view, ts=address.message)
        except RefusedError as error:
            # A supervisor who deleted a card does not want it back.
            if error.code != "message_not_found":
                raise
        return address

    def _send(self, method: str, view: View, chart: bool = True, **place: Any) -> dict[str, Any]:
        content = self.cards.draw(view, chart)
        try:
            return self.api.call(
                method, channel=self.channel, parse="none", **content._asdict(), **place
            )
        except RefusedError as error:
            if error.code == "invalid_blocks" and content != self.cards.draw(view, chart=False):
                return self._send(method, view, chart=False, **place)
            log.warning("Slack refused %s in %s (%s).", method, self.channel, error)
            raise
