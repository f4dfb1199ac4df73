"""`serve` as its own process, with its workers and its production server."""

import json
import os
import socket
import time
from pathlib import Path
from urllib.request import urlopen

import pytest

from chat_capsule.bot.slack.manifest import SCOPES
from tests.bot.harness import ANGRY, ANSWER, HAPPY, free_port, serving
from tests.fake_slack import BOT_TOKEN, FakeSlack, emulate, send_signed, words
from tests.fake_slack.waiting import wait_for

LOG = Path("serve.log")


@pytest.fixture
def slack():
    with FakeSlack(scopes=SCOPES, clock=time.time) as fake:
        yield fake


def environment(settings, channel="CALERTS"):
    return os.environ | settings | {"CHAT_CAPSULE_ALERT_CHANNEL": channel}


def health(port):
    with urlopen(f"http://127.0.0.1:{port}/healthz") as response:
        return json.load(response)


def converse(slack, deliver):
    root = slack.events.message("CSUPPORT", "UGUEST", ANGRY)
    deliver(slack.events.envelope(root))
    [alert] = slack.wait_for(slack.posts)
    assert ANGRY in words(alert)
    deliver(slack.events.envelope(slack.events.reply(root, "UAGENT", ANSWER)))
    deliver(slack.events.envelope(slack.events.reply(root, "UGUEST", HAPPY)))
    deliver(slack.events.envelope(slack.events.reaction_added(root, "UAGENT")))
    [summary] = slack.wait_for(lambda: slack.posts()[1:])
    assert summary["thread_ts"] == alert["ts"]


def test_over_http(slack):
    port = free_port()
    url = f"http://127.0.0.1:{port}/slack/events"
    # Left to itself, Bolt would take these two as a reason to ignore the token.
    stray = {"SLACK_CLIENT_ID": "1.2", "SLACK_CLIENT_SECRET": "unused", "HOME": str(Path.cwd())}
    settings = slack.environ() | stray | {"CHAT_CAPSULE_STAFF": "SSUPPORT"}
    with serving(environment(settings), port, LOG):
        assert "abc" in send_signed(url, {"type": "url_verification", "challenge": "abc"}).text
        converse(slack, lambda payload: send_signed(url, payload))
        report = send_signed(url, slack.events.slash_command("CSUPPORT", "USUPERVISOR"))
        assert "1 conversation" in words(report.json())
        send_signed(url, slack.events.slash_command("CSUPPORT", "USUPERVISOR", "csv"))
        assert slack.wait_for(slack.files.shared)
        for channel in ("CRANDOM", "CSECRET"):
            send_signed(
                url, slack.events.envelope(slack.events.member_joined_channel(channel, "UBOT"))
            )
        slack.wait_for(lambda: {"channels:history", "groups:history"} <= slack.scopes_used)
        assert health(port)["ok"]
        with pytest.raises(OSError, match="404"):
            urlopen(url.replace("events", "install"))

    [started] = LOG.read_text().splitlines()
    assert BOT_TOKEN not in started
    # The rest bring events and commands, and are needed by no call.
    assert set(SCOPES) - slack.scopes_used == {"reactions:read", "commands"}


def test_over_socket_mode(slack):
    port = free_port()
    with serving(environment(slack.environ(socket_mode=True)), port, LOG):
        converse(slack, slack.socket.deliver)
        slack.socket.disconnect()
        ack = slack.socket.deliver(slack.events.slash_command("CSUPPORT", "USUPERVISOR"))
        assert "1 conversation" in words(ack["payload"])
        assert health(port)["socket"]
        unsigned = send_signed(f"http://127.0.0.1:{port}/slack/events", {"type": "event_callback"})
        assert unsigned.status == 404

    assert "pathetic" not in LOG.read_text()


def test_against_the_independent_emulator():
    port = free_port()
    with emulate(f"http://127.0.0.1:{port}/slack/events", SCOPES) as emulator:
        support, supervisors = emulator.channels["support"], emulator.channels["supervisors"]
        admin = emulator.client("admin")
        with serving(environment(emulator.environ(), supervisors), port, LOG):
            root = emulator.client("customer").chat_postMessage(channel=support, text=ANGRY)
            [alert] = wait_for(
                lambda: admin.conversations_history(channel=supervisors)["messages"],
                explain=LOG.read_text,
            )
            emulator.client("agent").reactions_add(
                channel=support, timestamp=root["ts"], name="white_check_mark"
            )
            [summary] = wait_for(
                lambda: admin.conversations_replies(channel=supervisors, ts=alert["ts"])[
                    "messages"
                ][1:],
                explain=LOG.read_text,
            )
            command = {"command": "/emotion-report", "text": "csv", "team_id": "T"}
            table = send_signed(
                f"http://127.0.0.1:{port}/slack/events",
                command | {"user_id": admin.auth_test()["user_id"]},
                secret=emulator.environ()["SLACK_SIGNING_SECRET"],
            )

    assert "The table of 1 conversation" in table.text
    assert ANGRY in words(alert)
    assert "Satisfaction:" in words(summary)


def test_health_fails_when_the_workers_are_not_running(start):
    with pytest.raises(OSError, match="503"):
        urlopen(start().url.replace("/slack/events", "/healthz"))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"SLACK_BOT_TOKEN": None}, "SLACK_BOT_TOKEN is not set"),
        ({"SLACK_SIGNING_SECRET": None}, "or set SLACK_APP_TOKEN"),
        ({"CHAT_CAPSULE_ALERT_CHANNEL": "#supervisors"}, "set it to the id (C…)"),
        ({"SLACK_BOT_TOKEN": "xoxb-secret"}, "SLACK_BOT_TOKEN was refused by Slack (invalid_auth)"),
        ({"SLACK_BOT_TOKEN": "xoxb-secret…"}, "SLACK_BOT_TOKEN is not valid"),
        ({"SLACK_APP_TOKEN": "xapp-secret"}, "SLACK_APP_TOKEN was refused by Slack"),
        ({"SLACK_API_URL": "http://127.0.0.1:{closed}/"}, "Cannot reach Slack"),
        ({"CHAT_CAPSULE_STAFF": "SMISSING"}, "names a group that Slack will not list"),
        ({"CHAT_CAPSULE_DB": "missing/bot.db"}, "Cannot open the database"),
        ({"CHAT_CAPSULE_MODEL": "missing"}, "The model bundle at missing"),
    ],
)
def test_a_bad_setting_gets_one_sentence(cli, slack, caplog, change, complaint):
    change = {name: value and value.format(closed=free_port()) for name, value in change.items()}
    result = cli("serve", "--port", free_port(), env=environment(slack.environ()) | change)

    assert result.exit_code == 1
    [sentence] = result.stderr.splitlines()
    assert complaint in sentence
    assert "-secret" not in sentence
    assert caplog.text == ""


def test_a_port_in_use_gets_one_sentence(cli, slack):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1], env=environment(slack.environ()))

    assert "choose another with --host or --port" in result.stderr
