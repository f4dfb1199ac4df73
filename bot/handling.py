"""What supervisors do with a card. Whoever calls these has checked who is acting."""

from dataclasses import dataclass
from sqlite3 import Connection

from chat_capsule.bot.events import Event
from chat_capsule.bot.records import Card, Key, Message, Place
from chat_capsule.bot.reports import tuning
from chat_capsule.bot.reports.alert_views import AlertView, alert_view, covered_turns
from chat_capsule.bot.reports.notice_views import suggestion_view
from chat_capsule.bot.store import cards, conversations, messages, names, preferences
from chat_capsule.model.runtime.bundle import Thresholds
from chat_capsule.model.runtime.errors import UserError

_MEANS = "button"


@dataclass(frozen=True)
class Handling:
    """One person's action, in one transaction. Raises `UserError` if the card has moved on."""

    db: Connection
    thresholds: Thresholds
    person: str
    now: float

    def take(self, card: Card) -> None:
        if card.kind != "fold":
            self._active(card)
        if card.taken_by and card.taken_by != self.person:
            raise UserError(f"{names.of_actor(self.db, card.key, card.taken_by)} is already on it.")
        folded = cards.under(self.db, card.id, card.reason) if card.kind == "fold" else []
        for each in (card, *folded):
            cards.take(self.db, each, self.person, self.now)

    def dismiss(self, card: Card, turns_seen: int) -> None:
        """For an alert, this says that none of its turns is angry."""
        if self._active(card).turns > turns_seen:
            raise UserError("Another angry message has come in since; read it first.")
        if card.kind == "alert":
            turns = messages.customer_turns(self.db, card.key)
            for turn in covered_turns(card, cards.of(self.db, card.key), turns):
                messages.correct(self.db, turn, "calm", self.person, self.now)
                conversations.touch(self.db, turn.key, turn.position)
            self._suggest(card.key.place)
        cards.dismiss(self.db, card, self.person, self.now)

    def close(self, card: Card) -> None:
        self._active(card)
        cards.take(self.db, card, self.person, self.now)
        place, now = card.key.place, self.now
        event = Event(*place, card.thread, _MEANS, "close", now, now, True, self.person)
        # A supervisor need not be on the staff list.
        conversations.add_mark(self.db, card.key, event, "staff")

    def report_missed(self, turn: Message) -> None:
        if not turn.alarming:
            messages.correct(self.db, turn, "angry", self.person, self.now)
            conversations.touch(self.db, turn.key, turn.position)
            self._suggest(turn.key.place)

    def apply_suggestion(self, card: Card) -> None:
        suggestion = suggestion_view(self.db, card, self.thresholds, self.now).suggestion
        if suggestion is None:
            raise UserError("This suggestion no longer applies.")
        chosen = preferences.overrides(self.db, card.key.place)
        chosen = chosen.model_copy(update={"sensitivity": suggestion.sensitivity})
        preferences.save_overrides(self.db, card.key.place, chosen)
        cards.take(self.db, card, self.person, self.now)

    def _active(self, card: Card) -> AlertView:
        view = alert_view(self.db, card)
        if view.dismissed_by:
            raise UserError(f"{view.dismissed_by} has already dismissed this.")
        if view.withdrawn:
            raise UserError("This was withdrawn after an edit or a deletion.")
        if view.superseded:
            raise UserError("A newer card follows this conversation; use that one.")
        if not view.active:
            raise UserError("This conversation is already closed.")
        return view

    def _suggest(self, place: Place) -> None:
        suggestion = tuning.suggestion(self.db, place, self.thresholds, self.now)
        key = Key(*place, "")
        # Supervisors who let a suggestion pass are not asked again with every correction.
        if suggestion and not any(
            card.reason == suggestion.sensitivity and card.time > self.now - tuning.WINDOW_SECONDS
            for card in cards.of(self.db, key)
        ):
            cards.add(self.db, key, "suggestion", self.now, reason=suggestion.sensitivity)
