"""Accounts side by side with the period before, those that are getting worse first."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from chat_capsule.bot.events import Account
from chat_capsule.bot.records import Place
from chat_capsule.bot.reports.totals import MIN_FOR_TREND, Totals

# A trend takes this many conversations, and this share of the account's.
MIN_CHANGE = 2
MIN_CHANGE_SHARE = 0.05


class Standing(NamedTuple):
    place: Place
    name: str
    conversations: int
    # Flagged as angry, or with negative satisfaction.
    unhappy: int
    conversations_before: int
    unhappy_before: int

    @property
    def excess(self) -> float:
        """Unhappy conversations beyond those that the earlier rate would have given."""
        rate = self.unhappy_before / self.conversations_before if self.conversations_before else 0
        return self.unhappy - rate * self.conversations

    @property
    def trend(self) -> Literal["worse", "better"] | None:
        is_small = min(self.conversations, self.conversations_before) < MIN_FOR_TREND
        if is_small or abs(self.excess) < max(MIN_CHANGE, MIN_CHANGE_SHARE * self.conversations):
            return None
        return "worse" if self.excess > 0 else "better"


def standings(accounts: Mapping[Place, Account], now: Totals, before: Totals) -> list[Standing]:
    """A community channel has many customers, so it is no account."""
    found = [
        Standing(
            place,
            accounts[place].name,
            conversations,
            now.unhappy_by_account[place],
            before.by_account[place],
            before.unhappy_by_account[place],
        )
        for place, conversations in now.by_account.items()
        if accounts[place].shared
    ]
    return sorted(found, key=lambda s: (s.trend != "worse", -s.excess, -s.unhappy, s.name))
