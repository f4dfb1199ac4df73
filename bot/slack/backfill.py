"""Reads a channel's last 30 days when the bot is invited, a page at a time."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from chat_capsule.bot.events import Event, PausedError, UnavailableError
from chat_capsule.bot.retries import backoff
from chat_capsule.bot.slack.api import RefusedError, SlackApi, next_cursor
from chat_capsule.bot.slack.objects import Payload
from chat_capsule.bot.slack.translate import Translator
from chat_capsule.bot.store import backfills, inbox, names, setups
from chat_capsule.bot.store.backfills import Reading
from chat_capsule.bot.store.database import Database
from chat_capsule.model.runtime.errors import first_problem

HISTORY_SECONDS = 30 * 86400
# Slack may still be retrying the events of messages this recent, which must stay live.
RETRIED_SECONDS = 600
PAGE_SIZE = 100
_GONE = ("channel_not_found", "not_in_channel", "thread_not_found")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Backfill:
    """A page's events and the next page's cursor commit together, so a restart resumes."""

    database: Database
    api: SlackApi
    # Its events are not live, so they raise no card.
    translator: Translator

    def begin(self, channel: str, invited_at: float) -> None:
        with self.database.write() as db:
            backfills.add(db, Reading(self.translator.tenant, channel, "", invited_at))

    def begin_unseen(self) -> None:
        """At start-up, for invitations that came while the bot was not running."""
        until = self.api.clock() - RETRIED_SECONDS
        with self.database.read() as db:
            seen = {place.account for place in names.accounts(db, (self.translator.tenant,))}
        # The next start asks again.
        with suppress(RefusedError, UnavailableError):
            for channel in {each["id"] for each in self.api.joined_channels()} - seen:
                self.begin(channel, until)

    def step(self) -> float | None:
        """Read one page. Returns when there is more to do, if ever."""
        tenant = self.translator.tenant
        with self.database.read() as db:
            reading = backfills.first_due(db, tenant, self.api.clock())
            unwatched = {self.translator.unwatched, *setups.supervisors_channels(db, tenant)}
        if reading and reading.account in unwatched:
            with self.database.write() as db:
                backfills.finish(db, reading)
        elif reading:
            self._attempt(reading)
        with self.database.read() as db:
            return backfills.next_due(db, tenant)

    def _attempt(self, reading: Reading) -> None:
        try:
            self._keep(reading, self._fetch(reading))
        except UnavailableError as error:
            wait = (
                backfills.postpone_alike if isinstance(error, PausedError) else backfills.postpone
            )
            with self.database.write() as db:
                wait(db, reading, error.retry_at)
        except RefusedError as error:
            log.warning("Slack would not give the history of %s (%s).", reading.account, error)
            with self.database.write() as db:
                if error.code in _GONE:
                    backfills.finish(db, reading)
                elif error.code == "invalid_cursor" and reading.cursor:
                    # Cursors expire. Reading a page again stores nothing twice.
                    backfills.advance(db, reading, "")
                else:
                    backfills.postpone(db, reading, self.api.clock() + backoff(reading.attempts))

    def _fetch(self, reading: Reading) -> Payload:
        page = {
            "channel": reading.account,
            "oldest": f"{reading.until - HISTORY_SECONDS:.6f}",
            "latest": f"{reading.until:.6f}",
            "cursor": reading.cursor or None,
            "limit": PAGE_SIZE,
        }
        if reading.thread:
            return self.api.call("conversations.replies", ts=reading.thread, **page)
        return self.api.call("conversations.history", **page)

    def _keep(self, reading: Reading, page: Payload) -> None:
        messages, cursor = page.get("messages") or [], next_cursor(page)
        events = [event for message in messages for event in self._events(reading, message)]
        roots = [] if reading.thread else [m["ts"] for m in messages if m.get("reply_count")]
        with self.database.write() as db:
            if not backfills.advance(db, reading, cursor):
                return
            inbox.add_behind_live(db, events, self.api.clock())
            for root in roots:
                backfills.add(db, reading._replace(thread=root))
            if not cursor:
                backfills.finish(db, reading)

    def _events(self, reading: Reading, message: Payload) -> list[Event]:
        try:
            events = self.translator.message(reading.account, message)
        except ValidationError as error:
            log.warning("Skipped a malformed message in history (%s).", first_problem(error))
            return []
        # A newer message must be stored by its own event, or it would raise no alert.
        return [each for each in events if 0 < reading.until - each.time <= HISTORY_SECONDS]
