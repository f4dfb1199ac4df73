"""Drains the outbox. Each card is drawn from the conversation as it is when it is sent."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Protocol

from chat_capsule.bot.events import Clock, PausedError, UnavailableError
from chat_capsule.bot.policy.calendar import Calendar
from chat_capsule.bot.policy.tally import went_badly
from chat_capsule.bot.records import Address, Card
from chat_capsule.bot.reports.views import AlertView, DayView, SummaryView, View, view_of
from chat_capsule.bot.retries import backoff, log_failure
from chat_capsule.bot.store import outbox
from chat_capsule.bot.store.database import Database

log = logging.getLogger(__name__)


class Outlet(Protocol):
    """Where supervisors read cards. Any method may raise `UnavailableError`."""

    @property
    def channel(self) -> str: ...

    @property
    def needs_check(self) -> bool:
        """Whether its readers may have changed since the last check."""

    def check(self) -> None:
        """Return only if no customer can read what is posted."""

    def post(self, view: View, under: Address | None) -> Address: ...

    def update(self, view: View, address: Address) -> Address: ...


@dataclass(frozen=True)
class Delivery:
    database: Database
    tenant: str
    outlet: Outlet
    calendar: Calendar
    clock: Clock

    def step(self) -> float | None:
        """Send the most urgent card. Returns when there is more to do, if ever."""
        with self.database.read() as db:
            entry = outbox.first_due(db, self.tenant, self.clock())
        if entry or self.outlet.needs_check:
            try:
                self.outlet.check()
            except UnavailableError as error:
                return error.retry_at
        if entry:
            self._attempt(entry)
        with self.database.read() as db:
            return outbox.next_due(db, self.tenant)

    def _attempt(self, entry: outbox.Entry) -> None:
        try:
            self._send(entry)
            return
        except PausedError as error:
            with self.database.write() as db:
                outbox.postpone_alike(db, entry, error.retry_at)
            return
        except UnavailableError as error:
            retry_at = error.retry_at
        except Exception as error:
            log_failure(log, f"Could not send card {entry.card}; it is kept for a retry", error)
            retry_at = self.clock() + backoff(entry.attempts)
        with self.database.write() as db:
            outbox.postpone(db, entry, retry_at)

    def _send(self, entry: outbox.Entry) -> None:
        with self.database.read() as db:
            cards = outbox.cards(db, entry.key)
            card = next(card for card in cards if card.id == entry.card)
            view = view_of(db, entry.key, card, cards)
            alert = self._latest_alert(db, cards) if card.kind == "summary" else None
        fingerprint = hashlib.sha256(repr(view).encode()).hexdigest()
        if card.address is None:
            address = self._post(view, alert)
        elif fingerprint != card.fingerprint:
            address = self.outlet.update(view, card.address)
        else:
            address = None
        with self.database.write() as db:
            if address:
                outbox.record_post(db, card.id, address, fingerprint)
            outbox.finish(db, entry)

    def _latest_alert(self, db: Connection, cards: Sequence[Card]) -> Address | None:
        for card in reversed(cards):
            if card.kind == "alert" and card.address:
                return card.address
            if card.kind == "alert" and (due_at := outbox.due_at(db, card)) is not None:
                raise UnavailableError("Its alert must be posted first.", due_at)
        return None

    def _post(self, view: AlertView | SummaryView, alert: Address | None) -> Address | None:
        if view.withdrawn:
            return None
        if isinstance(view, AlertView):
            return self.outlet.post(view, None)
        if alert or went_badly(view.satisfaction, view.curve):
            return self.outlet.post(view, alert)
        return self.outlet.post(view, self._day_thread())

    def _day_thread(self) -> Address:
        day = self.calendar.day(self.clock())
        with self.database.read() as db:
            address = outbox.day_thread(db, self.tenant, self.outlet.channel, day.isoformat())
        if address is None:
            address = self.outlet.post(DayView(day), None)
            with self.database.write() as db:
                outbox.save_day_thread(db, self.tenant, day.isoformat(), address)
        return address
