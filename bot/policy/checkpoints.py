"""When a checkpoint's state can still be used."""

from collections.abc import Iterable

from chat_capsule.bot.records import Checkpoint, Message


def usable(saved: Checkpoint, turns: Iterable[Message], digest: str) -> Checkpoint:
    """A state cannot unlearn a deleted turn or serve another bundle, so then the verdict alone."""
    expired = sum(turn.expired for turn in turns)
    if not expired:
        return Checkpoint()
    if (saved.turns, saved.digest) == (expired, digest):
        return saved
    return saved._replace(turns=expired, digest=digest, state=None)
