"""Answers people inside Slack's 3 seconds, however long the work takes."""

import logging
from collections.abc import Callable
from concurrent.futures import Executor, wait
from typing import TypeVar

from slack_bolt import Respond

from chat_capsule.bot.events import UnavailableError
from chat_capsule.bot.retries import log_failure
from chat_capsule.bot.slack.api import RefusedError
from chat_capsule.bot.slack.blocks import Content, safe
from chat_capsule.model.runtime.errors import UserError

ANSWER_IN_ACK_SECONDS = 2
ERROR_LENGTH = 400

log = logging.getLogger(__name__)
Answer = TypeVar("Answer")


def attempt(work: Callable[[], Answer], failed: Callable[[str], Answer]) -> Answer:
    """`failed` is given a sentence that is safe to show, for a refusal or a fault."""
    try:
        return work()
    except UserError as error:
        return failed(safe(str(error), ERROR_LENGTH))
    except UnavailableError:
        return failed("Slack did not answer the bot; try again shortly.")
    except RefusedError as error:
        if error.code == "missing_scope":
            return failed("The app lacks a permission; update its manifest and reinstall it.")
        return failed(f"Slack refused the bot ({safe(error.code)}); try again.")
    except Exception as error:
        log_failure(log, "Could not do what a person asked", error)
        return failed("That failed; the bot's log says why.")


def in_time(
    background: Executor, work: Callable[[], Answer], late: Callable[[Answer], None]
) -> Answer | None:
    """The work's result, if there is one in time. Otherwise None, and `late` gets it."""
    future = background.submit(work)
    if wait([future], ANSWER_IN_ACK_SECONDS).done:
        return future.result()
    future.add_done_callback(lambda done: late(done.result()))
    return None


def quietly(background: Executor, work: Callable[[], None]) -> None:
    """For a request with no response URL, whose failure can only be logged."""
    in_time(background, lambda: attempt(work, log.warning), lambda _: None)


def sentence(text: str) -> Content:
    return Content(text, [])


def whisper(respond: Respond, content: Content) -> bool:
    """Reply so that only the person who acted sees it. Says whether Slack took it."""
    try:
        status = respond(
            content.text, content.blocks, response_type="ephemeral", replace_original=False
        ).status_code
    except (OSError, ValueError) as error:
        log_failure(log, "Could not send a reply", error)
        return False
    if status != 200:
        log.warning("Slack refused a reply (HTTP %d).", status)
    return status == 200
