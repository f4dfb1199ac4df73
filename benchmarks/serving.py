"""Runs the bot and its peers as processes, and sends them signed requests."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPResponse
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil
from slack_sdk.signature import SignatureVerifier

from benchmarks.turns import Cost
from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.conversations import Conversation
from tests.bot.harness import free_port
from tests.fake_slack import SIGNING_SECRET, FakeSlack
from tests.fake_slack.waiting import wait_for

_ROOT = Path(__file__).parent.parent
BOT = [sys.executable, str(_ROOT / "app.py")]
_SENDERS = 8
PATIENCE_SECONDS = 120
_POSTS_DUE = "SELECT count(*) FROM outbox WHERE desk = '' AND due_at <= ?"


class Served(NamedTuple):
    slack: FakeSlack
    process: psutil.Popen
    port: int
    environ: dict[str, str]

    @property
    def database(self) -> str:
        return self.environ["CHAT_CAPSULE_DB"]

    @property
    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))

    def value(self, query: str, *values: object) -> int:
        with closing(sqlite3.connect(self.database)) as db:
            return db.execute(query, values).fetchone()[0] or 0

    def last_row(self) -> int:
        return self.value("SELECT max(rowid) FROM messages")

    def wait_until_posted(self) -> None:
        wait_for(lambda: not self.value(_POSTS_DUE, time.time()), PATIENCE_SECONDS)

    def cost(self, requests: Sequence[bytes], messages: int) -> Cost:
        """Seconds per message: on the clock until all are stored, and of the bot's CPU."""
        last, start, cpu = self.last_row(), time.perf_counter(), self.cpu_seconds
        send(self.port, requests)
        wait_until_scored(self.database, messages, last)
        wall = time.perf_counter() - start
        # Or else these alerts would be posted on the next run's time.
        self.wait_until_posted()
        return Cost(wall / messages, (self.cpu_seconds - cpu) / messages)


@contextmanager
def running(command: list[str], environ: dict[str, str], port: int) -> Iterator[psutil.Popen]:
    with psutil.Popen(command, env=environ, cwd=_ROOT, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command} did not start")
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def slack_requests(
    slack: FakeSlack, conversations: Sequence[Conversation], apart: bool = False, group: str = ""
) -> list[bytes]:
    """The threads interleaved, signed in advance so that the sender takes little of the CPU.

    Unless `apart`, each at first continues its customer's last one, and so seldom alerts again.
    Each `group` has customers of its own.
    """
    threads = []
    for number, conversation in enumerate(conversations):
        customer = f"UCUSTOMER{group}N{number}"
        slack.workspace.add_user(customer, f"Customer {number}", "guest")
        events: list[Any] = []
        thread = slack.workspace.next_ts() if apart else None
        for turn in conversation.turns:
            user = customer if turn.speaker == "customer" else "UADMIN"
            post = (
                partial(slack.events.reply, events[0])
                if events and not apart
                else partial(slack.events.message, "CSUPPORT", thread_ts=thread)
            )
            events.append(post(user, turn.text))
        threads.append(events)
    waves = zip_longest(*threads)
    return [signed(slack, e) for wave in waves for e in wave if e]


def signed(slack: FakeSlack, event: dict[str, Any]) -> bytes:
    body, now = json.dumps(slack.events.envelope(event)), str(int(time.time()))
    signature = SignatureVerifier(SIGNING_SECRET).generate_signature(timestamp=now, body=body)
    headers = {"X-Slack-Request-Timestamp": now, "X-Slack-Signature": str(signature)}
    return raw_post("/slack/events", headers, body.encode())


def raw_post(path: str, headers: Mapping[str, str], body: bytes) -> bytes:
    fields = {"Host": "localhost", "Content-Type": "application/json", **headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"POST {path} HTTP/1.1\r\n{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def exchange(connection: socket.socket, request: bytes) -> None:
    connection.sendall(request)
    answer = HTTPResponse(connection)
    answer.begin()
    body = answer.read()
    if answer.status != 200:
        raise RuntimeError(f"An event was refused with {answer.status}: {body!r}")


def connect(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)


def send_at(port: int, request: bytes, moment: float) -> float:
    """On a connection of its own. Returns when it was answered, on `perf_counter`'s clock."""
    time.sleep(max(moment - time.perf_counter(), 0))
    with connect(port) as connection:
        exchange(connection, request)
    return time.perf_counter()


def send(port: int, requests: Sequence[bytes]) -> None:
    """Each connection takes the next request, so they arrive nearly in order, as Slack's do."""
    remaining = iter(requests)

    def send_some(_: int) -> None:
        with connect(port) as connection:
            for request in remaining:
                exchange(connection, request)

    with ThreadPoolExecutor(_SENDERS) as pool:
        list(pool.map(send_some, range(_SENDERS)))


def wait_until_scored(database: str, count: int, after_row: int = 0) -> None:
    query = "SELECT count(emotion) FROM messages WHERE rowid > ?"
    deadline = time.monotonic() + PATIENCE_SECONDS
    with closing(sqlite3.connect(database)) as db:
        while db.execute(query, (after_row,)).fetchone()[0] < count:
            if time.monotonic() > deadline:
                raise RuntimeError("Some events were never scored")
            time.sleep(0.02)


@contextmanager
def fresh_install(bundle: Bundle) -> Iterator[tuple[FakeSlack, dict[str, str]]]:
    """A fake Slack, and the environment of a bot with an empty database."""
    with FakeSlack() as slack, TemporaryDirectory() as folder:
        environ = {
            **os.environ,
            **slack.environ(),
            "CHAT_CAPSULE_ALERT_CHANNEL": "CALERTS",
            "CHAT_CAPSULE_DB": str(Path(folder) / "bot.db"),
            "CHAT_CAPSULE_MODEL": str(bundle.path.resolve()),
            "CHAT_CAPSULE_DEVICE": "cpu",
        }
        yield slack, environ


@contextmanager
def serve(bundle: Bundle, **settings: str) -> Iterator[Served]:
    """The bot as its own process, on an empty database."""
    port = free_port()
    with (
        fresh_install(bundle) as (slack, environ),
        running([*BOT, "serve", "--port", str(port)], environ | settings, port) as process,
    ):
        yield Served(slack, process, port, environ)


@contextmanager
def peer_app(module: str, bot: Served, *arguments: str) -> Iterator[tuple[psutil.Popen, int]]:
    """One of the Bolt apps in this folder, on the same fake Slack, and its port."""
    port = free_port()
    command = [sys.executable, "-m", f"benchmarks.{module}", str(port), *arguments]
    with running(command, bot.environ, port) as process:
        yield process, port
