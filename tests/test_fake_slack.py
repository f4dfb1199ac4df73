"""The fake refuses what Slack refuses, as seen by the real clients."""

import contextlib
import threading
import time
from wsgiref.simple_server import make_server

import pytest
from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.adapter.wsgi import SlackRequestHandler
from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError

from tests.fake_slack import (
    APP_TOKEN,
    BOT_TOKEN,
    SIGNING_SECRET,
    FakeSlack,
    emulate,
    emulator,
    pings,
    send_signed,
    words,
)


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


@pytest.fixture
def client(slack):
    return WebClient(BOT_TOKEN, base_url=slack.api_url)


def refusal(call, **args):
    with pytest.raises(SlackApiError) as caught:
        call(**args)
    return caught.value.response


def section(text, kind="mrkdwn", **options):
    return {"type": "section", "text": {"type": kind, "text": text, **options}}


def rich(*spans):
    return {"type": "rich_text", "elements": [{"type": "rich_text_quote", "elements": list(spans)}]}


def chart(labels="abc", categories=None):
    series = {"name": "Mood", "data": [{"label": label, "value": 0.5} for label in labels]}
    axes = {"categories": list(categories or labels)}
    plot = {"type": "line", "series": [series], "axis_config": axes}
    return {"type": "data_visualization", "title": "Mood", "chart": plot}


def listening_app(client, heard, secret=SIGNING_SECRET):
    app = App(client=client, signing_secret=secret, process_before_response=True)
    app.event("message")(lambda event, context: heard.append((context.team_id, event)))
    app.event("reaction_added")(lambda event, context: heard.append((context.team_id, event)))
    app.command("/emotion-report")(lambda ack, command: ack(f"Report for {command['text']}"))
    app.shortcut("close")(lambda ack, respond: (ack(), respond("Closed")))
    return app


@contextlib.contextmanager
def web_server():
    with make_server("127.0.0.1", 0, None) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server, f"http://127.0.0.1:{server.server_port}/slack/events"
        finally:
            server.shutdown()


BUTTON = {"type": "button", "action_id": "close", "text": {"type": "plain_text", "text": "Close"}}
CELL = {"type": "raw_text", "text": "1"}
BAD_BLOCKS = {
    "unknown type": [{"type": "banner"}],
    "unknown key": [section("hi", "plain_text", verbatim=True)],
    "null": [section("hi") | {"accessory": None}],
    "empty text": [section("")],
    "empty section": [{"type": "section"}],
    "empty span": [rich({"type": "text", "text": ""})],
    "empty context": [{"type": "context", "elements": []}],
    "long section": [section("x" * 3001)],
    "long header": [section("x" * 151, "plain_text") | {"type": "header"}],
    "mrkdwn header": [section("hi") | {"type": "header"}],
    "51 blocks": [{"type": "divider"}] * 51,
    "repeated block id": [{"type": "divider", "block_id": "a"}] * 2,
    "repeated action id": [{"type": "actions", "elements": [BUTTON, BUTTON]}],
    "inline image": [{"type": "image", "alt_text": "a", "image_url": "data:image/png;base64,AA"}],
    "wide table": [{"type": "table", "rows": [[CELL] * 21]}],
    "21 points": [chart([str(n) for n in range(21)])],
    "repeated label": [chart("aab")],
    "missing point": [chart("ab", categories="abc")],
    "three charts": [chart()] * 3,
}


@pytest.mark.parametrize("blocks", BAD_BLOCKS.values(), ids=BAD_BLOCKS)
def test_bad_blocks_are_refused(slack, client, blocks):
    answer = refusal(client.chat_postMessage, channel="CALERTS", text="hi", blocks=blocks)
    assert answer["error"] == "invalid_blocks"
    assert slack.posts() == []


def test_a_message_at_the_limits_is_posted_updated_and_deleted(slack, client):
    blocks = [
        section("x" * 150, "plain_text") | {"type": "header"},
        section("x" * 3000),
        rich({"type": "text", "text": "quoted"}),
        {"type": "actions", "elements": [BUTTON]},
        {"type": "table", "rows": [[CELL] * 20] * 100},
        chart([str(n) for n in range(20)]),
    ]
    ts = client.chat_postMessage(channel="#supervisors", text="hi", blocks=blocks)["ts"]
    assert "quoted" in words(slack.posts("CALERTS")[0])
    client.chat_update(channel="CALERTS", ts=ts, text="edited")
    assert [words(post) for post in slack.posts()] == ["edited"]
    client.chat_delete(channel="CALERTS", ts=ts)
    gone = refusal(client.chat_getPermalink, channel="CALERTS", message_ts=ts)
    assert gone["error"] == "message_not_found"


@pytest.mark.parametrize(
    ("channel", "error"),
    [
        ("CNOWHERE", "channel_not_found"),
        ("CSECRET", "channel_not_found"),
        ("CRANDOM", "not_in_channel"),
        ("CSUPPORT", "is_archived"),
    ],
)
def test_posting_needs_an_open_channel_that_the_bot_is_in(slack, client, channel, error):
    slack.workspace.channels["CSUPPORT"].archived = True
    assert refusal(client.chat_postMessage, channel=channel, text="hi")["error"] == error


def test_tokens_scopes_and_method_names_are_checked(slack, client):
    slack.scopes = ["channels:read"]
    assert refusal(client.auth_test, token="xoxb-wrong")["error"] == "invalid_auth"
    assert refusal(client.api_call, api_method="chat.shout")["error"] == "unknown_method"
    assert refusal(client.conversations_info, channel="CALERTS")["needed"] == "groups:read"
    assert client.conversations_info(channel="CCONNECT")["channel"]["is_ext_shared"]
    assert slack.scopes_used == {"channels:read"}


def test_lists_come_in_pages_and_hide_what_slack_hides(slack, client):
    slack.workspace.page_size = 2
    users = {user["id"] for page in client.users_list() for user in page["members"]}
    assert users == slack.workspace.users.keys() - {"UEXTERNAL"}
    assert len(slack.calls("users.list")) == 3
    pages = client.conversations_list(types="private_channel")
    assert [channel["id"] for page in pages for channel in page["channels"]] == [
        "CPRIVATE",
        "CALERTS",
    ]


def test_events_change_what_the_api_answers(slack, client):
    slack.events.member_joined_channel("CALERTS", "UGUEST")
    slack.events.channel_shared("CALERTS")
    root = slack.events.message("CSUPPORT", "UGUEST", "help")
    reply = slack.events.reply(root, "UAGENT", "looking")
    assert "UGUEST" in client.conversations_members(channel="CALERTS")["members"]
    assert client.conversations_info(channel="CALERTS")["channel"]["is_ext_shared"]
    link = client.chat_getPermalink(channel="CSUPPORT", message_ts=reply["ts"])["permalink"]
    assert f"thread_ts={root['ts']}" in link
    theirs = refusal(client.chat_update, channel="CSUPPORT", ts=root["ts"], text="mine")
    assert theirs["error"] == "cant_update_message"


def test_people_groups_and_private_notes(slack, client):
    assert client.users_info(user="UEXTERNAL")["user"]["team_id"] == "TCUSTOMER"
    assert refusal(client.users_info, user="UNOBODY")["error"] == "user_not_found"
    assert "users" not in client.usergroups_list()["usergroups"][0]
    assert client.usergroups_list(include_users=True)["usergroups"][0]["users"] == ["UAGENT"]
    assert client.usergroups_users_list(usergroup="SSUPPORT")["users"] == ["UAGENT"]
    direct = client.conversations_open(users=["UADMIN"])["channel"]["id"]
    client.chat_postMessage(channel=direct, text="hi")
    assert slack.events.echo(slack.posts(direct)[0])["channel_type"] == "im"
    client.chat_postEphemeral(channel="CALERTS", user="UADMIN", text="hi")
    outsider = refusal(client.chat_postEphemeral, channel="CALERTS", user="UGUEST", text="hi")
    assert outsider["error"] == "user_not_in_channel"
    assert [note["user"] for note in slack.ephemerals] == ["UADMIN"]


def test_ordered_failures_come_in_turn_and_then_stop(slack, client):
    slack.faults.rate_limit("chat.postMessage", retry_after=30)
    slack.faults.http_error("*", status=502)
    slack.faults.refuse_charts = True
    post = {"channel": "CALERTS", "text": "hi"}
    limited = refusal(client.chat_postMessage, **post)
    assert (limited.status_code, limited.headers["Retry-After"]) == (429, "30")
    assert refusal(client.chat_postMessage, **post).status_code == 502
    assert refusal(client.chat_postMessage, **post, blocks=[chart()])["error"] == "invalid_blocks"
    assert client.chat_postMessage(**post)["ok"]


def test_a_response_url_works_five_times(slack):
    command = slack.events.slash_command("CALERTS", "USUPERVISOR")
    hook = WebhookClient(command["response_url"])
    assert hook.send(text="hi", blocks=[section("")]).status_code == 400
    assert [hook.send(text="hi").status_code for _ in range(6)] == [200] * 5 + [404]
    assert len(slack.responses(command)) == 5


@pytest.mark.parametrize(
    ("message", "notified"),
    [
        ({"text": "<!channel> <@U123> <!subteam^S1|@team>"}, {"channel", "U123", "S1"}),
        ({"text": "&lt;!channel&gt; @here"}, set()),
        ({"text": "@here", "link_names": True}, {"here"}),
        ({"blocks": [section("@here, write to a@b.example")]}, {"here"}),
        ({"blocks": [section("@here <@U1>", verbatim=True)]}, {"U1"}),
        ({"blocks": [section("<!here>", "plain_text")]}, set()),
        ({"blocks": [rich({"type": "text", "text": "<!here>"})]}, set()),
        ({"blocks": [rich({"type": "broadcast", "range": "here"})]}, {"here"}),
    ],
)
def test_pings(message, notified):
    assert pings(message) == notified


def test_bolt_accepts_signed_requests_and_no_others(slack, client):
    heard, events = [], slack.events
    root = events.message("CCONNECT", "UEXTERNAL", "still broken")
    story = [
        root,
        reply := events.reply(root, "UAGENT", "looking"),
        events.broadcast(root, "UEXTERNAL", "unacceptable"),
        events.file_share("CCONNECT", "UEXTERNAL", "see this"),
        events.bot_message("CCONNECT", None, attachments=[{"fallback": "help"}]),
        events.message_changed(root, "still very broken"),
        events.reaction_added(root, "UAGENT"),
        events.message_deleted(reply),
        events.tombstone(root),
    ]
    with web_server() as (server, url):
        server.set_app(SlackRequestHandler(listening_app(client, heard)))
        assert send_signed(url, events.envelope(root), secret="wrong").status == 401
        assert send_signed(url, events.envelope(root), timestamp=time.time() - 600).status == 401
        for event in story:
            assert send_signed(url, events.envelope(event, team_id="TCUSTOMER")).status == 200
        report = send_signed(url, events.slash_command("CALERTS", "UADMIN", "today"))
        shortcut = events.message_shortcut(root, "UAGENT", "close")
        assert send_signed(url, shortcut).status == 200
    assert heard == [("THOME", event) for event in story]
    assert report.text == "Report for today"
    assert [response["text"] for response in slack.responses(shortcut)] == ["Closed"]


def test_socket_mode_delivers_before_and_after_a_disconnect(slack, client):
    heard = []
    handler = SocketModeHandler(listening_app(client, heard), APP_TOKEN, ping_interval=1)
    with contextlib.closing(handler):
        handler.connect()
        event = slack.events.message("CSUPPORT", "UGUEST", "très long " * 500)
        slack.socket.deliver(slack.events.envelope(event))
        slack.socket.disconnect()
        ack = slack.socket.deliver(slack.events.slash_command("CALERTS", "UADMIN", "today"))
    assert heard == [("THOME", event)]
    assert ack["payload"] == {"text": "Report for today"}
    assert slack.socket.connections_made >= 2


def test_emulate_delivers_signed_events():
    heard = []
    with web_server() as (server, url), emulate(url) as slack:
        bot = WebClient(slack.bot_token, base_url=slack.api_url)
        server.set_app(SlackRequestHandler(listening_app(bot, heard, slack.signing_secret)))
        slack.client("customer").chat_postMessage(channel=slack.channels["support"], text="help")
        members = bot.conversations_members(channel=slack.channels["supervisors"])["members"]
    assert [(e["user"], e["text"]) for _, e in heard] == [(slack.users["customer"], "help")]
    assert set(members) == {slack.users["admin"], slack.users["agent"], "UBOT"}


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip), ("true", pytest.fail)])
def test_a_missing_emulate_skips_except_in_ci(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setattr(emulator, "FOLDER", tmp_path)
    monkeypatch.setenv("CI", ci)
    outcomes = (pytest.skip.Exception, pytest.fail.Exception)
    with web_server() as (_, url), pytest.raises(outcomes) as caught, emulate(url):
        pass
    assert caught.type is outcome.Exception
