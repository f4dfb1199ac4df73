"""Guards the commands that need the `train` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from chat_capsule.model.runtime.errors import UserError


@contextmanager
def train_extra() -> Iterator[None]:
    """Wraps such a command's work, imports included."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"This command needs the train extra ({error.name} is missing); "
            'in a clone of Chat Capsule, run `pip install ".[train]"`.'
        ) from error
    except OSError as error:
        raise UserError(
            f"Cannot use {error.filename} ({error.strerror}); check the path."
        ) from error
