"""Reads a conversations file as events."""

from collections.abc import Iterator
from pathlib import Path

from chat_capsule.bot.events import LOCAL_TENANT, Account, Event, FixedDirectory, Person
from chat_capsule.model.runtime.conversations import read_numbered
from chat_capsule.model.runtime.errors import UserError

SOURCE = "file"
_PEOPLE = {"customer": Person("Customer", "outsider"), "staff": Person("Staff", "admin")}


class ConversationsFile:
    """The file's name is the account, so that two files can use the same ids."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._account = "stdin" if str(path) == "-" else path.name.removesuffix(".gz")
        self.directory = FixedDirectory(_PEOPLE, {self._account: Account(self._account, False)})

    def conversations(self, now: float) -> Iterator[list[Event]]:
        """A file has no times, so every turn is dated `now` and ordered by its number."""
        seen: set[str] = set()
        for line, conversation in read_numbered(self._path):
            if conversation.id in seen:
                raise UserError(
                    f"{self._path}, line {line} repeats an earlier id; "
                    "give each conversation its own."
                )
            seen.add(conversation.id)
            place = LOCAL_TENANT, SOURCE, self._account, conversation.id
            yield [
                Event(*place, f"{conversation.id}\x1f{n:08}", "message", now, now, False, *turn)
                for n, turn in enumerate(conversation.utterances)
            ]
