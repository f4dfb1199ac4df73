"""What a check found."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from chat_capsule.bot.events import UnavailableError
from chat_capsule.bot.slack.api import RefusedError, unreachable
from chat_capsule.model.runtime.errors import UserError


class Finding(NamedTuple):
    level: Literal["ok", "warn", "FAIL"]
    subject: str
    # Unless all is well, it says how to mend it.
    text: str


Findings = Iterator[Finding]


def guarded(subject: str, check: Findings) -> Findings:
    """A check that cannot go on fails, and leaves the others to run."""
    try:
        yield from check
    except UserError as error:
        yield Finding("FAIL", subject, str(error))
    except UnavailableError as error:
        yield Finding("FAIL", subject, str(unreachable(error)))
    except RefusedError as error:
        yield Finding("FAIL", subject, f"Slack refused ({error}); mend the token and scopes first.")
