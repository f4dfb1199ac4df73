"""The JSON files of a Slack export, zipped or not. Nothing is ever extracted."""

import io
import json
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from chat_capsule.model.runtime.errors import UserError

MAX_FILES = 500_000
MAX_FILE_BYTES = 64 * 2**20
CHANNEL_LISTS = ("channels.json", "groups.json")
_AGAIN = "export the workspace again, and import that zip as it is"
_UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)

Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Archive:
    path: Path
    # By name, relative to the folder that lists the channels.
    files: dict[str, Opener]

    def records(self, name: str) -> list[dict[str, Any]]:
        """The objects in one file, or none if the export lacks it."""
        if name not in self.files:
            return []
        try:
            with self.files[name]() as file:
                content = file.read(MAX_FILE_BYTES + 1)
            if len(content) > MAX_FILE_BYTES:
                raise self.error(name, f"is over the limit of {MAX_FILE_BYTES >> 20} MB")
            records = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise self.error(name, f"is not JSON ({error})") from None
        except _UNREADABLE as error:
            raise self.error(name, f"cannot be read ({error})") from None
        if not (isinstance(records, list) and all(isinstance(each, dict) for each in records)):
            raise self.error(name, "is not a list of objects")
        return records

    def error(self, name: str, fault: str) -> UserError:
        return UserError(f"{name} in {self.path} {fault}; {_AGAIN}.")


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    if path.is_dir():
        found = islice(path.rglob("*.json"), MAX_FILES + 1)
        yield _rooted(path, {f.relative_to(path).as_posix(): partial(io.FileIO, f) for f in found})
        return
    try:
        # Slack writes UTF-8 names without the flag that says so.
        zipped = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except (*_UNREADABLE, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"Cannot read {path} ({cause}); check the path, or {_AGAIN}.") from None
    with zipped:
        yield _rooted(path, {e.filename: partial(zipped.open, e) for e in zipped.infolist()})


def normalised(name: str) -> str:
    """macOS splits accents from their letters, and some Windows tools zip with backslashes."""
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _rooted(path: Path, files: dict[str, Opener]) -> Archive:
    if len(files) > MAX_FILES:
        raise UserError(f"{path} has over {MAX_FILES:,} files; export a shorter period at a time.")
    files = {normalised(name): opener for name, opener in files.items()}
    folders = {name.removesuffix(leaf) for name in files if (leaf := _leaf(name)) in CHANNEL_LISTS}
    if len(folders) != 1:
        fault = "holds several exports" if folders else "has no channels.json"
        raise UserError(f"{path} {fault}; name one Slack export, as a zip or a folder.")
    top = folders.pop()
    return Archive(path, {n.removeprefix(top): o for n, o in files.items() if n.startswith(top)})


def _leaf(name: str) -> str:
    return name.rpartition("/")[2]
