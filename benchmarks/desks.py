"""Each desk's path beside Slack's, and what a 1 MB e-mail does to other people's messages."""

import hmac
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from html import escape
from itertools import count, zip_longest
from statistics import median, quantiles
from typing import Any

from tabulate import tabulate

from benchmarks import serving
from benchmarks.datasets import Data
from benchmarks.turns import Cost, medians
from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.conversations import Conversation, Turn
from tests.bot.harness import CALM
from tests.fake_desks import DESKS, FakeChatwoot, FakeIntercom
from tests.fake_desks.wire import Webhook

_CONVERSATIONS = 120
_PROBE_SECONDS = 4
_PROBE_GAP_SECONDS = 0.02
_MAIL_GAP_SECONDS = 0.5
_MEGABYTE = 1_000_000
_SIGNATURE = '<div class="gmail_signature">Ann Lee<br>Head of Operations<br>+1 555 0100</div>'
_WROTE = "<div>On Mon, Mar 2, 2026 at 9:01 AM Acme &lt;help@example.com&gt; wrote:</div>"
_LINE = f"<p>{CALM}</p>"
_LINES = _LINE * (_MEGABYTE // len(_LINE))
_BIG_MAILS = {
    "an inline picture": f'{_LINE}<img src="data:image/png;base64,{"A" * _MEGABYTE}">',
    "quoted history": f"{_LINE}{_WROTE}<blockquote>{_LINES}</blockquote>",
    "the sender's own text": _LINES,
}


class _AnyDesk:
    """Sends to the generic webhook, with as much of a fake desk's surface as is used here."""

    name = "webhook"
    secret = "webhook-secret"
    clock = staticmethod(time.time)

    def __init__(self) -> None:
        self._ids = count()

    def sign(self, body: bytes, secret: bytes, at: float) -> dict[str, str]:
        digest = hmac.digest(secret, b"%d.%b" % (at, body), "sha256").hex()
        return {
            "X-Chat-Capsule-Timestamp": str(int(at)),
            "X-Chat-Capsule-Signature": f"sha256={digest}",
        }

    def new_ticket(self, channel: str) -> dict[str, Any]:
        number = next(self._ids)
        return {"conversation": number, "channel": channel, "url": f"https://example.com/{number}"}

    def customer_says(
        self, ticket: dict[str, Any], text: str, is_html: bool, role: str = "customer"
    ) -> list[Webhook]:
        payload = ticket | {"type": "message", "id": next(self._ids), "time": self.clock()}
        payload |= {"text": text, "format": "html" if is_html else "text"}
        return [Webhook(self, "message", payload | {"author": {"id": role, "role": role}})]

    def agent_says(self, ticket: dict[str, Any], text: str, is_html: bool) -> list[Webhook]:
        return self.customer_says(ticket, text, is_html, "staff")


def _raw(webhook: Webhook) -> bytes:
    return serving.raw_post(f"/desks/{webhook.desk.name}", webhook.headers(), webhook.body)


def _desk_requests(desk: Any, channel: str, conversations: Sequence[Conversation]) -> list[bytes]:
    """Each e-mail is HTML, with a signature and the whole thread so far quoted below it."""
    is_mail, threads = channel == "email", []
    if isinstance(desk, FakeIntercom):
        desk.html_webhooks = True
    for conversation in conversations:
        ticket, history, webhooks = desk.new_ticket(channel=channel), "", []
        for turn in conversation.turns:
            mail = f'<div dir="ltr">{escape(turn.text)}</div>{_SIGNATURE}{history}'
            history = f'{_WROTE}<blockquote class="gmail_quote">{mail}</blockquote>'
            says = desk.customer_says if turn.speaker == "customer" else desk.agent_says
            # What an agent types in Chatwoot is never HTML.
            is_html = is_mail and (turn.speaker == "customer" or not isinstance(desk, FakeChatwoot))
            webhooks.append(says(ticket, mail if is_html else turn.text, is_html=is_html))
        threads.append(webhooks)
    return [_raw(each) for wave in zip_longest(*threads) for sent in wave for each in sent or ()]


class _Bench:
    def __init__(self, bot: serving.Served) -> None:
        self._bot = bot

    def rates(self, desks: Sequence[Any], conversations: Sequence[Conversation]) -> str:
        paths: dict[str, Callable[[Sequence[Conversation]], list[bytes]]] = {
            # Apart, as tickets are, so that every path raises the same alerts.
            "Slack": partial(serving.slack_requests, self._bot.slack, apart=True)
        }
        for desk in desks:
            for channel, label in (("chat", "chat"), ("email", "e-mail")):
                paths[f"{desk.name.capitalize()}, {label}"] = partial(_desk_requests, desk, channel)
        for make in paths.values():
            self._cost(make, conversations[:10])
        costs = medians({name: partial(self._cost, paths[name], conversations) for name in paths})
        rows = [
            [name, f"{1 / wall:.0f}", f"{costs['Slack'].wall / wall:.0%}", f"{cpu * 1000:.2f}"]
            for name, (wall, cpu) in costs.items()
        ]
        headers = ["path", "messages per second", "of Slack's", "CPU ms per message"]
        return tabulate(rows, headers, "github", disable_numparse=True)

    def delays(self, desk: Any) -> str:
        # The first pass looks up its senders in Slack.
        self._probe()
        rows = [["none", *self._probe()]]
        for name, mail in _BIG_MAILS.items():
            amount = int(_PROBE_SECONDS / _MAIL_GAP_SECONDS)
            tickets = [desk.new_ticket(channel="email") for _ in range(amount)]
            mails = [_raw(desk.customer_says(each, mail, is_html=True)[-1]) for each in tickets]
            with ThreadPoolExecutor(1) as pool:
                sent = pool.submit(self._send_slowly, mails)
                rows.append([f"1 MB of {name}", *self._probe(), f"{median(sent.result()):.0f}"])
        headers = [
            "ms, with e-mails of",
            *("acknowledged, median", "99th percentile", "scored, median", "99th percentile"),
            "the e-mail's own acknowledgement",
        ]
        return tabulate(rows, headers, "github", disable_numparse=True)

    def _cost(
        self, make: Callable[[Sequence[Conversation]], list[bytes]], chats: Sequence[Conversation]
    ) -> Cost:
        return self._bot.cost(make(chats), sum(len(each.turns) for each in chats))

    def _send_slowly(self, requests: Sequence[bytes]) -> list[float]:
        times = []
        with serving.connect(self._bot.port) as connection:
            for request in requests:
                start = time.perf_counter()
                serving.exchange(connection, request)
                times.append(spent := time.perf_counter() - start)
                time.sleep(max(_MAIL_GAP_SECONDS - spent, 0))
        return [each * 1000 for each in times]

    def _probe(self) -> list[str]:
        """Slack messages on a fixed schedule, so that a stall counts against all that it delays."""
        amount = int(_PROBE_SECONDS / _PROBE_GAP_SECONDS)
        texts = [f"{CALM} {time.time_ns()}-{number}" for number in range(amount)]
        chats = [Conversation(id=t, turns=(Turn(speaker="customer", text=t),)) for t in texts]
        requests = serving.slack_requests(self._bot.slack, chats, apart=True)
        last, start = self._bot.last_row(), time.perf_counter()
        moments = [start + number * _PROBE_GAP_SECONDS for number in range(amount)]
        with closing(sqlite3.connect(self._bot.database)) as db, ThreadPoolExecutor(16) as pool:
            acknowledged = pool.map(partial(serving.send_at, self._bot.port), requests, moments)
            scored = _when_scored(db, texts, last)
        figures = []
        for times in (acknowledged, scored):
            late = [(at - start - n * _PROBE_GAP_SECONDS) * 1000 for n, at in enumerate(times)]
            figures += [f"{median(late):.0f}", f"{quantiles(late, n=100)[-1]:.0f}"]
        return figures


def _when_scored(db: sqlite3.Connection, texts: Sequence[str], after_row: int) -> list[float]:
    query = "SELECT text FROM messages WHERE rowid > ? AND source = 'slack' AND emotion NOT NULL"
    seen: dict[str, float] = {}
    deadline = time.perf_counter() + serving.PATIENCE_SECONDS
    while len(seen) < len(texts):
        if (now := time.perf_counter()) > deadline:
            raise RuntimeError("Some events were never scored")
        seen = {text: now for (text,) in db.execute(query, (after_row,))} | seen
        time.sleep(0.002)
    return [seen[text] for text in texts]


def tables(bundle: Bundle, data: Data) -> Iterator[str]:
    """The desks have their secrets alone, so no ticket is read from an API."""
    desks = [*(fake() for fake in DESKS), _AnyDesk()]
    secrets = {f"CHAT_CAPSULE_{desk.name.upper()}_SECRET": desk.secret for desk in desks}
    with serving.serve(bundle, **secrets) as bot:
        bench = _Bench(bot)
        yield bench.rates(desks, data.evaluation("twitter-threads")[:_CONVERSATIONS])
        yield bench.delays(desks[-1])
