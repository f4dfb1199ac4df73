"""Posts cards to the supervisors' channels."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from chat_capsule.bot.events import UnavailableError
from chat_capsule.bot.records import Address
from chat_capsule.bot.reports.notice_views import EscalationView
from chat_capsule.bot.reports.views import View
from chat_capsule.bot.slack.api import RefusedError, SlackApi
from chat_capsule.bot.slack.cards import Cards
from chat_capsule.bot.slack.directory import people_in
from chat_capsule.bot.slack.supervisors import Supervisors

_PARENT_IS_GONE = ("cannot_reply_to_message", "invalid_thread_ts", "thread_not_found")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SlackOutlet:
    api: SlackApi
    supervisors: Supervisors
    cards: Cards

    @property
    def default_channel(self) -> str:
        return self.supervisors.main_channel

    def review(self) -> None:
        self.supervisors.review()

    def check(self, channel: str) -> None:
        self.supervisors.guard(channel).require_safe()

    def post(self, view: View, channel: str, under: Address | None) -> Address:
        if isinstance(view, EscalationView) and not self._reaches(view.recipients, channel):
            view = replace(view, recipients=())
        thread = under.message if under and under.channel == channel else None
        options = {"thread_ts": thread, "unfurl_links": False, "unfurl_media": False}
        try:
            posted = self._send("chat.postMessage", view, channel, options)
        except RefusedError as error:
            if thread and error.code in _PARENT_IS_GONE:
                return self.post(view, channel, None)
            raise
        return Address(channel, posted["ts"])

    def update(self, view: View, channel: str, address: Address) -> Address:
        if address.channel != channel:
            # The setting has changed, and nothing checks who reads the old channel now.
            with suppress(RefusedError):
                self.api.call("chat.delete", channel=address.channel, ts=address.message)
            return self.post(view, channel, None)
        try:
            self._send("chat.update", view, channel, {"ts": address.message})
        except RefusedError as error:
            # A supervisor who deleted a card does not want it back.
            if error.code != "message_not_found":
                raise
        return address

    def _reaches(self, recipients: tuple[str, ...], channel: str) -> bool:
        """Whether a mention would notify anyone. People leave, and routes change."""
        readers = self.supervisors.guard(channel).verdict().members
        try:
            return bool(readers & people_in(lambda: self.api, recipients))
        except RefusedError:
            return not readers.isdisjoint(recipients)
        except UnavailableError:
            return True

    def _send(
        self, method: str, view: View, channel: str, options: dict[str, Any], chart: bool = True
    ) -> dict[str, Any]:
        content = self.cards.draw(view, chart)
        try:
            return self.api.call(
                method, channel=channel, parse="none", **content._asdict(), **options
            )
        except RefusedError as error:
            if error.code == "invalid_blocks" and content != self.cards.draw(view, chart=False):
                return self._send(method, view, channel, options, chart=False)
            log.warning("Slack refused %s in %s (%s).", method, channel, error)
            raise
