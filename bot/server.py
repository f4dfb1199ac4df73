"""Connects a bot to Slack, over HTTP or Socket Mode, and answers health checks."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from wsgiref.types import StartResponse, WSGIEnvironment

from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.adapter.wsgi import SlackRequestHandler
from waitress.server import create_server

from chat_capsule.bot.fleet import Fleet
from chat_capsule.bot.settings import Settings
from chat_capsule.bot.slack.api import socket_url
from chat_capsule.bot.slack.manifest import EVENTS_PATH, INSTALL_PATH, REDIRECT_PATH
from chat_capsule.bot.wiring import Bot
from chat_capsule.model.runtime.errors import UserError

MAX_REQUEST_BYTES = 4 * 2**20
# Requests that wait for the disk together share one commit.
HTTP_THREADS = 16

log = logging.getLogger(__name__)


class WebApp:
    """The WSGI application."""

    def __init__(self, bot: Bot | Fleet, takes_events: bool) -> None:
        self._slack = SlackRequestHandler(bot.app, EVENTS_PATH) if takes_events else None
        self.checks = dict(bot.checks)
        # Bolt would offer an install of its own wherever SLACK_CLIENT_ID is set.
        self._paths = {
            EVENTS_PATH,
            *((INSTALL_PATH, REDIRECT_PATH) if isinstance(bot, Fleet) else ()),
        }

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] == "/healthz":
            results = {name: check() for name, check in self.checks.items()}
            ok = all(results.values())
            return _reply(start, "200 OK" if ok else "503 Service Unavailable", ok=ok, **results)
        if self._slack is None or environ["PATH_INFO"] not in self._paths:
            return _reply(start, "404 Not Found", error="not found")
        try:
            return self._slack(environ, start)
        except (ValueError, AttributeError, TypeError, LookupError, RecursionError):
            # Bolt parses a body before it checks the signature, and trusts its shape.
            return _reply(start, "400 Bad Request", error="malformed request")


def _reply(start: StartResponse, status: str, **body: object) -> list[bytes]:
    start(status, [("Content-Type", "application/json")])
    return [json.dumps(body).encode()]


def run_server(bot: Bot | Fleet, settings: Settings, host: str, port: int) -> None:
    """Serve until interrupted."""
    web = WebApp(bot, takes_events=settings.slack_signing_secret is not None)
    try:
        server = create_server(
            web, host=host, port=port, threads=HTTP_THREADS, max_request_body_size=MAX_REQUEST_BYTES
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(
            f"Cannot listen on {host}:{port} ({cause}); choose another with --host or --port."
        ) from None
    with ExitStack() as stack:
        stack.callback(server.close)
        socket_mode = settings.slack_app_token is not None
        if socket_mode:
            token = settings.required("slack_app_token")
            web.checks["socket"] = stack.enter_context(_socket_mode(bot, token))
        stack.enter_context(bot.running())
        mode = "Socket Mode" if socket_mode else f"HTTP, at {EVENTS_PATH}"
        log.info("Serving %s by %s. Listening on http://%s:%s", bot.name, mode, host, port)
        server.run()


@contextmanager
def _socket_mode(bot: Bot | Fleet, token: str) -> Iterator[Callable[[], bool]]:
    # Asked for here, since the client would log a failure before raising it.
    url = socket_url(bot.app.client, token)
    client = SocketModeHandler(bot.app, token).client
    try:
        client.wss_uri = url
        client.connect()
        yield client.is_connected
    finally:
        client.close()
