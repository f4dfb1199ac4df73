"""Slack's side of Socket Mode, on a real loopback WebSocket."""

import contextlib
import json
import threading
import uuid

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.fake_slack.waiting import TIMEOUT, wait_for
from tests.fake_slack.workspace import APP


class SocketMode:
    """Listens from the first `apps.connections.open`, so that other tests pay nothing for it."""

    def __init__(self):
        self.acks = {}
        self.connections_made = 0
        self._connections = []
        self._server = None

    def open(self):
        if self._server is None:
            # slack_sdk's client pings by itself, and never answers a close frame.
            self._server = serve(self._talk, "127.0.0.1", 0, ping_interval=None, close_timeout=0.1)
            threading.Thread(target=self._server.serve_forever, daemon=True).start()
        port = self._server.socket.getsockname()[1]
        return f"ws://127.0.0.1:{port}/link/?ticket={uuid.uuid4()}&app_id={APP}"

    def wait_until_connected(self, timeout=TIMEOUT):
        """Return the newest connection."""
        return wait_for(lambda: self._connections[-1:], timeout, lambda: "no client connected")[0]

    def send(self, payload, retry=0):
        """Send an event envelope, a command or an interaction; return the id to be acked."""
        kind = _envelope_type(payload)
        envelope = {
            "envelope_id": str(uuid.uuid4()),
            "type": kind,
            "payload": payload,
            "accepts_response_payload": kind != "events_api",
        }
        if kind == "events_api":
            envelope |= {"retry_attempt": retry, "retry_reason": "timeout" if retry else ""}
        self.wait_until_connected().send(json.dumps(envelope))
        return envelope["envelope_id"]

    def wait_for_ack(self, envelope_id, timeout=TIMEOUT):
        """Return the ack, with the app's answer under "payload" if it gave one."""
        return wait_for(lambda: self.acks.get(envelope_id), timeout, lambda: "no ack came")

    def deliver(self, payload, retry=0, timeout=TIMEOUT):
        return self.wait_for_ack(self.send(payload, retry), timeout)

    def disconnect(self, reason="refresh_requested"):
        """Hang up on every client, with Slack's notice first unless `reason` is None."""
        connections, self._connections = self._connections, []
        for connection in connections:
            with contextlib.suppress(ConnectionClosed):
                if reason:
                    connection.send(json.dumps({"type": "disconnect", "reason": reason}))
                connection.close()

    def stop(self):
        if self._server is not None:
            self.disconnect(reason=None)
            self._server.shutdown()

    def _talk(self, connection):
        hello = {
            "type": "hello",
            "num_connections": len(self._connections) + 1,
            "connection_info": {"app_id": APP},
        }
        with contextlib.suppress(ConnectionClosed):
            connection.send(json.dumps(hello))
            self.connections_made += 1
            self._connections.append(connection)
            for frame in connection:
                ack = json.loads(frame)
                self.acks[ack["envelope_id"]] = ack
        with contextlib.suppress(ValueError):
            self._connections.remove(connection)


def _envelope_type(payload):
    if "command" in payload:
        return "slash_commands"
    return "events_api" if payload["type"] == "event_callback" else "interactive"
