"""Plays the example conversations as Slack would deliver them."""

import json
import time
from collections.abc import Iterator
from importlib.resources import as_file, files
from pathlib import Path
from string import ascii_uppercase
from tempfile import TemporaryDirectory
from typing import Any

import click
from slack_bolt import BoltRequest

from chat_capsule.bot.demo import drawing
from chat_capsule.bot.demo.workspace import AGENT, SUPERVISORS, SUPPORT, TEAM, DemoWorkspace
from chat_capsule.bot.settings import Settings
from chat_capsule.bot.slack.manifest import COMMAND
from chat_capsule.bot.store.database import Database
from chat_capsule.bot.wiring import Bot
from chat_capsule.model.runtime.conversations import Conversation, read_conversations
from chat_capsule.model.runtime.scorer import Scorer

SECONDS_BETWEEN_EVENTS = 60


def play(scorer: Scorer) -> Iterator[str]:
    """Yield what to print. The last conversation is left open, for the report to point at."""
    with as_file(files("chat_capsule.examples") / "conversations.jsonl") as path:
        examples = list(read_conversations(path))
    yield "Invented conversations in #support, and what the bot posts in #supervisors."
    with TemporaryDirectory() as folder, Database(Path(folder) / "demo.db") as database:
        stage = _Stage(database, scorer)
        for letter, example in zip(ascii_uppercase, examples, strict=False):
            yield click.style(f"\n{example.id.replace('-', ' ').capitalize()}", bold=True)
            yield from stage.converse(example, f"Customer {letter}", example is not examples[-1])
        yield click.style(f"\nA supervisor types {COMMAND}", bold=True)
        yield stage.report()
    yield "\nTo run it in your own workspace, start with: chat-capsule manifest"


class _Stage:
    def __init__(self, database: Database, scorer: Scorer) -> None:
        self._now = time.time() - 3600
        self._slack = DemoWorkspace()
        self._shown = 0
        # The defaults alone: the user's own channels and staff are not in this workspace.
        settings = Settings.model_construct(chat_capsule_alert_channel=SUPERVISORS)
        self._bot = Bot(settings, self._slack, database, scorer, lambda: self._now)

    def converse(self, example: Conversation, name: str, close: bool) -> Iterator[str]:
        customer = self._slack.add_customer(name)
        root = None
        for turn in example.turns:
            user, label = (customer, name) if turn.speaker == "customer" else (AGENT, "Agent")
            yield drawing.said(label, turn.text)
            message = {"channel": SUPPORT, "user": user, "text": turn.text, "thread_ts": root}
            root = root or self._ts()
            yield from self._happen(type="message", ts=self._ts(), **message)
        if close:
            yield drawing.said("Agent", "(reacts to the first message with ✅)")
            item = {"type": "message", "channel": SUPPORT, "ts": root}
            yield from self._happen(
                type="reaction_added", user=AGENT, reaction="white_check_mark", item=item
            )

    def report(self) -> str:
        reply = json.loads(self._dispatch(command=COMMAND, user_id=AGENT, text=""))
        blocks = reply.get("blocks") or [{"type": "section", "text": reply}]
        return drawing.card("Report, seen only by the supervisor", blocks, "blue")

    def _happen(self, **event: Any) -> Iterator[str]:
        self._dispatch(type="event_callback", event={**event, "event_ts": self._ts()})
        self._bot.drain()
        self._now += SECONDS_BETWEEN_EVENTS
        sent, self._shown = self._slack.sent[self._shown :], len(self._slack.sent)
        for post in sent:
            # Updates are silent in Slack too.
            if "ts" not in post:
                kind, colour = _kind_of(post, event["type"])
                place = "in a thread in" if post.get("thread_ts") else "in"
                yield drawing.card(f"{kind} {place} #supervisors", post["blocks"], colour)

    def _dispatch(self, **body: Any) -> str:
        request = BoltRequest(body={"team_id": TEAM, **body}, mode="socket_mode")
        return self._bot.app.dispatch(request).body

    def _ts(self) -> str:
        return f"{self._now:.6f}"


def _kind_of(post: dict[str, Any], cause: str) -> tuple[str, str]:
    if cause != "message":
        return "Summary" if len(post["blocks"]) > 1 else "Heading", "green"
    return ("Warning", "yellow") if post["text"].startswith("Early warning") else ("Alert", "red")
