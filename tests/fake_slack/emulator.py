"""Starts the npm package `emulate`: a Slack written by others, as a check on our own fake."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest
from slack_sdk import WebClient

from tests.fake_slack.signed import loopback

FOLDER = Path(__file__).parents[1] / "emulate"
SEED = json.loads((FOLDER / "seed.json").read_text())["slack"]
START_SECONDS = 60


@dataclass(frozen=True)
class Emulator:
    """`users` and `channels` map the seed's names to ids, which differ at every start.

    Users: admin, customer, agent. Channels: support and the private supervisors, with the bot in
    both. Events are delivered inside the call that causes them, and never retried.
    """

    api_url: str
    users: dict[str, str]
    channels: dict[str, str]
    bot_token: str = "xoxb-emulated"
    signing_secret: str = SEED["signing_secret"]

    def client(self, user):
        """A client that acts as one of the seed's people."""
        return WebClient(f"xoxp-{user}", base_url=self.api_url)

    def environ(self):
        """The settings that point a bot at this emulator."""
        return {
            "SLACK_API_URL": self.api_url,
            "SLACK_BOT_TOKEN": self.bot_token,
            "SLACK_SIGNING_SECRET": self.signing_secret,
        }


@contextlib.contextmanager
def emulate(events_url, scopes=()):
    """Yield an `Emulator` that sends signed events to `events_url`, which need not be up yet.

    `scopes`, if given, replace the bot's scopes in the seed.
    """
    loopback(events_url)
    command = [_node(), str(FOLDER / "launch.mjs"), events_url, *scopes]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(START_SECONDS, process.kill)
        watchdog.start()
        try:
            ready = process.stdout.readline()
            watchdog.cancel()
            if not ready:
                pytest.fail("emulate did not start; its error is in the captured stderr.")
            yield Emulator(**json.loads(ready))
        finally:
            watchdog.cancel()
            process.kill()


def _node():
    node = shutil.which("node")
    if node and (FOLDER / "node_modules" / "emulate").is_dir():
        return node
    # In CI a skip would hide that the independent check no longer runs.
    stop = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
    return stop("Needs Node 20 or newer, and `npm install --prefix tests/emulate`.")
