"""The buttons on cards, and the shortcut that reports missed anger. Refusals raise `UserError`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from chat_capsule.bot import placement
from chat_capsule.bot.events import Directory
from chat_capsule.bot.handling import Handling
from chat_capsule.bot.policy.roles import side_of, speaker_of
from chat_capsule.bot.records import Card, Place
from chat_capsule.bot.reports.wording import TOTALS_ONLY
from chat_capsule.bot.slack import SOURCE
from chat_capsule.bot.slack.blocks import Action
from chat_capsule.bot.slack.supervisors import Supervisors
from chat_capsule.bot.store import cards, conversations, messages, names, outbox, preferences
from chat_capsule.bot.store.database import Database
from chat_capsule.model.runtime.bundle import Thresholds
from chat_capsule.model.runtime.errors import UserError

# The same whatever the model made of the message, so that it gives no score away.
REPORTED = "Thank you. The supervisors will see this message as angry."
_NOT_STAFF = "Only staff can report a message, and not their own."


class Press(NamedTuple):
    action: Action
    user: str
    time: float
    # Where the pressed button was.
    channel: str
    card: int
    turns_seen: int = 0


@dataclass(frozen=True)
class CardActions:
    database: Database
    tenant: str
    supervisors: Supervisors
    directory: Directory
    thresholds: Thresholds
    wake: Callable[[], None]
    aggregate_only: bool

    def card_of(self, press: Press) -> Card:
        with self.database.read() as db:
            card = cards.find(db, press.card)
            if card and card.key.tenant == self.tenant:
                # Slack shows a post before we have recorded where it went.
                main = self.supervisors.main_channel
                if press.channel == (card.channel or placement.channel_of(db, card, main)):
                    return card
        raise UserError("This card is no longer in use.")

    def press(self, press: Press) -> None:
        card = self.card_of(press)
        self.supervisors.admit(press.user, "use these buttons", press.channel)
        try:
            with self._handling(press.user, press.time) as handling:
                # Read again under the write lock, so that of two presses only one wins.
                card = cards.get(handling.db, card.id)
                match press.action:
                    case Action.TAKE:
                        handling.take(card)
                    case Action.DISMISS:
                        handling.dismiss(card, press.turns_seen)
                    case Action.CLOSE:
                        handling.close(card)
                    case Action.APPLY:
                        handling.apply_suggestion(card)
        except UserError:
            with self.database.write() as db:
                outbox.refresh(db, card)
            self.wake()
            raise

    def report_missed(self, user: str, channel: str, message: str, time: float) -> str:
        place = Place(self.tenant, SOURCE, channel)
        with self.database.read() as db:
            turn = messages.find(db, place, message)
            if turn is None or turn.speaker is None:
                raise UserError("The bot has not read this message, so it cannot be reported.")
            starter = conversations.get(db, turn.key).tally.starter
            routed_to = preferences.of_account(db, place).alert_channel
        if user == turn.author:
            raise UserError(_NOT_STAFF)
        if not self._is_staff(user, channel, starter):
            try:
                self.supervisors.admit_for_account(user, "report a message", routed_to)
            except UserError:
                # Whoever this is may be a customer, who must learn nothing of that channel.
                raise UserError(_NOT_STAFF) from None
        if turn.speaker != "customer":
            raise UserError("Only a customer's message can be reported; staff are not scored.")
        with self._handling(user, time) as handling:
            handling.report_missed(turn)
        return REPORTED

    def _is_staff(self, user: str, channel: str, starter: str) -> bool:
        standing, account = self.directory.person(user).standing, self.directory.account(channel)
        side = side_of(user, standing, account.shared, self.directory.staff())
        return speaker_of(user, side, starter) == "staff"

    @contextmanager
    def _handling(self, user: str, time: float) -> Iterator[Handling]:
        if self.aggregate_only:
            raise UserError(TOTALS_ONLY)
        name = self.directory.person(user).name
        with self.database.write() as db:
            names.save_person(db, self.tenant, SOURCE, user, name)
            yield Handling(db, self.thresholds, user, time)
        self.wake()
