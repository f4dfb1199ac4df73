"""What files and the terminal need from a source, whose markup and addresses they do not know."""

from typing import Protocol

from chat_capsule.bot.records import Key


class Presenter(Protocol):
    def words(self, key: Key, text: str) -> str:
        """A message without its markup."""

    def link(self, key: Key, message: str, thread: str | None = None) -> str | None:
        """None if the source has no links."""
