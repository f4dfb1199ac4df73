"""Has the installer or an admin pick the supervisors' channel, unless the environment sets it."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from chat_capsule.bot.events import Directory, UnavailableError
from chat_capsule.bot.slack import picker_cards
from chat_capsule.bot.slack.api import RefusedError, SlackApi
from chat_capsule.bot.slack.blocks import Block
from chat_capsule.bot.slack.forms import FieldError, Modal
from chat_capsule.bot.slack.supervisors import Supervisors
from chat_capsule.bot.store import outbox, setups
from chat_capsule.bot.store.database import Database
from chat_capsule.model.runtime.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picker:
    database: Database
    tenant: str
    api: SlackApi
    supervisors: Supervisors
    directory: Directory
    # Whether CHAT_CAPSULE_ALERT_CHANNEL is set.
    is_fixed: bool
    admin: str | None
    wake: Callable[[], None]

    def invited_by(self, inviter: str) -> None:
        """A pasted token names no installer, so an admin who invites the bot stands in."""
        if not self.supervisors.main_channel and self._may_pick(inviter):
            with self.database.write() as db:
                setups.save_installer(db, self.tenant, inviter)
            self.wake()

    def ask(self) -> float | None:
        """Asks once. Returns when to try again, if Slack was down."""
        if self.supervisors.main_channel:
            return None
        setup = self._setup()
        if setup.asked or not (person := self.admin or setup.installer):
            return None
        try:
            self.api.call("chat.postMessage", channel=person, **picker_cards.request()._asdict())
        except UnavailableError as error:
            return error.retry_at
        except RefusedError as error:
            log.error("Could not ask %s to pick a supervisors' channel (%s).", person, error)
            return None
        with self.database.write() as db:
            setups.mark_asked(db, self.tenant)
        return None

    def home_blocks(self, user: str) -> list[Block]:
        if self.is_fixed or not self._may_pick(user):
            return []
        return [picker_cards.home_row(self.supervisors.main_channel)]

    def form(self, user: str, channel: str | None) -> Modal:
        self._admit(user)
        return picker_cards.form()

    def save(self, user: str, channel: str | None, entries: Mapping[str, Any]) -> None:
        """Raises `FieldError` unless no customer can read the channel."""
        self._admit(user)
        picked = entries[picker_cards.FIELD]
        verdict = self.supervisors.inspect(picked)
        if not verdict.members:
            fault = "The bot is not in this channel. Type /invite @chat-capsule there, then save."
            raise FieldError(picker_cards.FIELD, fault)
        if verdict.problem:
            raise FieldError(picker_cards.FIELD, f"This channel {verdict.problem}.")
        if user not in verdict.members:
            raise FieldError(picker_cards.FIELD, "You are not in this channel; join it first.")
        with self.database.write() as db:
            setups.save_channel(db, self.tenant, picked)
            outbox.release(db, self.tenant)
            # Under the write lock, so that of two picks the stored one is the one in use.
            self.supervisors.main_channel = picked
        self.wake()
        try:
            self.api.call("chat.postMessage", channel=user, **picker_cards.done(picked)._asdict())
        except (RefusedError, UnavailableError) as error:
            log.warning("The supervisors' channel is set, but %s was not told (%s).", user, error)

    def _admit(self, user: str) -> None:
        if not self._may_pick(user):
            raise UserError("Only the installer or a workspace admin can pick the channel.")
        if self.is_fixed:
            raise UserError("CHAT_CAPSULE_ALERT_CHANNEL sets the channel; change it there.")

    def _may_pick(self, user: str) -> bool:
        standing = self.directory.person(user).standing
        is_named = user in (self.admin, self._setup().installer)
        return standing == "admin" or (is_named and standing == "member")

    def _setup(self) -> setups.Setup:
        with self.database.read() as db:
            return setups.of(db, self.tenant)
