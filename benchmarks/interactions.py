"""How soon the command, App Home and each button answer, with a million messages stored."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from tabulate import tabulate

from chat_capsule.bot.slack.manifest import CLOSE_SHORTCUT, MISSED_SHORTCUT
from chat_capsule.bot.store.database import Database
from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.scorer import Scorer
from tests.bot.harness import ANGRY, CALM, DAY, buttons, free_port, link_to, serving
from tests.fake_slack import TEAM, FakeSlack, send_signed, words

MESSAGES = 1_000_000
DAYS = 180
ACCOUNTS = 200
ROUNDS = 3
_TURNS = 8
_USER = "USUPERVISOR"
_PATIENCE_SECONDS = 120

# Customers and staff take turns. One conversation in 19 starts angrily, and has an alert.
_FILL = f"""
CREATE TEMP TABLE threads AS
WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT :threads)
SELECT n, '{TEAM}' AS tenant, 'slack' AS source, 'C' || (n % {ACCOUNTS}) AS account,
    'U' || (n % 4999) AS customer, n % 19 = 0 AS angry, :start + n * :gap AS began,
    printf('%.6f', :start + n * :gap) AS ts, :start + n * :gap > :now - 3 * {DAY} AS is_open
FROM numbers;

INSERT INTO accounts SELECT DISTINCT tenant, source, account, '#ext-' || account, 1, 0 FROM threads;
INSERT INTO people SELECT DISTINCT tenant, source, customer, 'Customer ' || customer FROM threads;

WITH RECURSIVE turns(t) AS (SELECT 0 UNION ALL SELECT t + 1 FROM turns LIMIT {_TURNS})
INSERT INTO messages (tenant, source, account, conversation, thread, message, author, side, starter,
    time, revision, written_at, stored_at, live, deleted, text, speaker, emotion, intent, anger,
    mood, flagged)
SELECT tenant, source, account, ts, ts, printf('%.6f', at), iif(t % 2, 'UADMIN', customer),
    side, customer, at, at, at, at, 1, 0, iif(hot, :angry, :calm), side,
    iif(hot, 'anger', 'neutral'), 'ask', iif(hot, 0.99, iif(n % 7, 0.01, 0.2)), -2 * hot, hot
FROM (
    SELECT *, began + 300 * t AS at, angry AND t = 0 AS hot, iif(t % 2, 'staff', 'customer') AS side
    FROM threads, turns ORDER BY at
);

INSERT INTO conversations (tenant, source, account, conversation, turns, customer_turns,
    answered_at, angry_at, live, satisfaction, curve, status, digest, state)
SELECT tenant, source, account, ts, {_TURNS}, {_TURNS // 2}, began + 300 * {_TURNS - 1},
    angry * began, 1, iif(n % 11, 'neutral', 'negative'), iif(angry, 'up', 'still'),
    iif(is_open, 'open', 'resolved'), :digest, :state FROM threads;

INSERT INTO cards (tenant, source, account, conversation, thread, message, kind, time, channel,
    post, posted_at, taken_by, taken_at)
SELECT tenant, source, account, ts, ts, ts, value, began, 'CALERTS', ts, began + 1,
    iif(value = 'alert', customer, NULL), iif(value = 'alert', began + 400, NULL)
FROM threads, json_each('["alert", "summary"]') WHERE iif(value = 'alert', angry, NOT is_open)
"""


def _fill(path: Path, bundle: Bundle) -> None:
    Database(path).close()
    now, threads = time.time(), MESSAGES // _TURNS
    values = {
        **{"threads": threads, "start": now - DAYS * DAY - 3600, "gap": DAYS * DAY / threads},
        **{"now": now, "angry": ANGRY, "calm": CALM, "digest": bundle.digest},
        "state": Scorer(bundle, workers=1).initial_state,
    }
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000"
        )
        with db:
            for statement in _FILL.split(";"):
                db.execute(statement, values)
        assert db.execute("SELECT count(*) FROM messages").fetchone() == (MESSAGES,)


class _Supervisor:
    """Does each thing through a signed request, and times the acknowledgement and the result."""

    def __init__(self, slack: FakeSlack, url: str) -> None:
        self.slack, self.events, self.url = slack, slack.events, url
        self.seconds: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def timed(self, name: str, payload: Any, result: Callable[[Any], Any]) -> Any:
        start = time.perf_counter()
        reply = send_signed(self.url, payload)
        acknowledged = time.perf_counter()
        assert reply.status == 200
        shown = self.slack.wait_for(lambda: result(reply), _PATIENCE_SECONDS)
        self.seconds[name].append((acknowledged - start, time.perf_counter() - start))
        return shown

    def command(self, text: str, expected: str, name: str = "") -> Any:
        command = self.events.slash_command("CSUPPORT", _USER, text)

        def answer(reply: Any) -> Any:
            replies = [reply.json(), *self.slack.responses(command)]
            return next((each for each in replies if expected in words(each)), None)

        return self.timed(name or f"`/emotion-report {text}".strip() + "`", command, answer)

    def view(self, name: str, payload: Any, find: Callable[[str], Any], expected: str) -> Any:
        before = find(_USER)

        def drawn(_: Any) -> Any:
            return (view := find(_USER)) is not before and expected in words(view) and view

        return self.timed(name, payload, drawn)

    def modal(self, name: str, shown: Any, label: str, expected: str, beside: str = "") -> Any:
        press = self.events.button_press(shown, _USER, label, beside)
        return self.view(name, press, self.slack.modals.top, expected)

    def post_saying(self, text: str, after: str = "0") -> Any:
        posts = self.slack.posts("CALERTS")
        return next((p for p in posts if p["ts"] >= after and text in words(p)), None)

    def say(self, text: str, channel: str = "C1") -> Any:
        customer = self.slack.workspace.add_user(f"UNEW{time.time_ns()}", "Customer", "guest")
        thread = self.slack.workspace.next_ts()
        message = self.events.message(channel, customer, text, thread_ts=thread)
        assert send_signed(self.url, self.events.envelope(message)).status == 200
        return message

    def alert(self, channel: str = "C1") -> Any:
        message = self.say(ANGRY, channel)
        return message, self.slack.wait_for(lambda: self.post_saying("is angry", message["ts"]))

    def press(self, card: Any, label: str, expected: str, name: str = "") -> Any:
        press = self.events.button_press(card, _USER, label)
        return self.timed(
            name or f"**{label}**", press, lambda _: self.post_saying(expected, card["ts"])
        )


def _reports(user: _Supervisor) -> None:
    report = user.command("", "Recovered")
    for text in ("30 days", "ext-C1 30 days"):
        user.command(text, "Recovered")
    user.command("csv", "The table of")
    user.command(link_to(user.alert()[0]), "Satisfaction", "`/emotion-report` with a link")
    listed = user.modal("a figure's conversations", report, buttons(report)[1], "worst first")
    user.modal("their next page", listed, "Next", "21 to 40")
    account = next(block["text"]["text"] for block in report["blocks"] if "accessory" in block)
    user.modal("an account's conversations", report, "Show", "worst first", account)


def _home(user: _Supervisor) -> None:
    opened = user.events.envelope(user.events.app_home_opened(_USER))
    home = user.view("App Home", opened, user.slack.home, "worst first")
    turn = user.events.button_press(home, _USER, "Next")
    user.view("its next page, or **Refresh**", turn, user.slack.home, "11 to 20")
    user.modal("the workspace's settings", home, "Change", "a day")
    save = user.events.view_submission(_USER)
    user.view("**Save**, and Home drawn again", save, user.slack.home, "worst first")


def _cards(user: _Supervisor) -> None:
    card = user.alert()[1]
    user.modal("**Settings** on a card", card, "Settings", "Sensitivity")
    user.press(user.press(card, "I'm on it", "Taken by"), "Close", "Resolved")
    calm = user.say(CALM)
    message, card = user.alert()
    user.press(card, "Not angry", "Marked not angry")
    missed = user.events.message_shortcut(calm, _USER, MISSED_SHORTCUT)
    user.timed(
        "**Report missed anger**", missed, lambda _: user.post_saying("reported", calm["ts"])
    )
    close = user.events.message_shortcut(message, "UADMIN", CLOSE_SHORTCUT)
    user.timed("**Close conversation**", close, lambda _: user.slack.responses(close))


def _suggestion(user: _Supervisor, path: Path, bundle: Bundle, channel: str) -> None:
    """Anger reported on messages that only High sensitivity would flag leads to a suggestion."""
    levels = bundle.manifest.thresholds
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(
            """UPDATE messages SET correction = 'angry', corrected_at = ?, anger = ? WHERE rowid IN
            (SELECT rowid FROM messages WHERE tenant = ? AND source = 'slack' AND account = ?
            AND thread = message LIMIT 10)""",
            (time.time(), (levels.high + levels.default) / 2, TEAM, channel),
        )
    message, card = user.alert(channel)
    assert send_signed(user.url, user.events.button_press(card, _USER, "Not angry")).status == 200
    advice = user.slack.wait_for(lambda: user.post_saying("Try High", message["ts"]))
    user.press(advice, "Use High", "set the sensitivity", "a suggested sensitivity")


def table(bundle: Bundle) -> str:
    with FakeSlack() as slack, TemporaryDirectory() as folder:
        path, port = Path(folder) / "bot.db", free_port()
        _fill(path, bundle)
        for number in range(1 + ROUNDS):
            slack.workspace.add_channel(
                f"C{number + 1}", f"ext-C{number + 1}", ["UBOT"], connect=True
            )
        environ = {
            **os.environ,
            **slack.environ(),
            "CHAT_CAPSULE_ALERT_CHANNEL": "CALERTS",
            "CHAT_CAPSULE_DB": str(path),
            "CHAT_CAPSULE_MODEL": str(bundle.path.resolve()),
            "CHAT_CAPSULE_DEVICE": "cpu",
            "CHAT_CAPSULE_TEXT_DAYS": "forever",
        }
        with serving(environ, port, Path(folder) / "log"):
            user = _Supervisor(slack, f"http://127.0.0.1:{port}/slack/events")
            for number in range(ROUNDS):
                _reports(user)
                _home(user)
                _cards(user)
                _suggestion(user, path, bundle, f"C{number + 2}")
                user.command("all time", "Recovered")
    rows = [
        [name, max(acks), median(results), max(results)]
        for name, times in user.seconds.items()
        for acks, results in [zip(*times, strict=True)]
    ]
    heads = [
        f"seconds, with {MESSAGES:,} messages",
        "acknowledged, worst",
        "shown, median",
        "shown, worst",
    ]
    return tabulate(rows, heads, "github", floatfmt=".2f")
