"""Failures that other bots' users have reported."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.bot.harness import ANGRY, CALM, export_files, zipped
from tests.fake_slack import TEAM, pings, words

LINKED = f"{ANGRY} <https://example.com>"
PREVIEW = [{"from_url": "https://example.com", "text": "Example Domain"}]


@pytest.mark.parametrize("order", ["in order", "reversed", "at once"])
def test_a_link_preview_is_not_a_new_turn(bot, slack, order):
    original = slack.events.message("CSUPPORT", "UGUEST", LINKED)
    events = [original, slack.events.message_changed(original, attachments=PREVIEW)]
    if order == "at once":
        with bot.bot.running(), ThreadPoolExecutor() as pool:
            list(pool.map(bot.deliver, events * 4))
        bot.wait(1)
    else:
        for event in events if order == "in order" else events[::-1]:
            bot.send(event)

    assert bot.turns() == [[("customer", LINKED)]]
    assert len(slack.posts()) == 1
    assert slack.calls("chat.update") == []


def test_a_reply_also_sent_to_the_channel_counts(bot, slack):
    root = bot.say(CALM, ts="1.0")
    bot.send(slack.events.broadcast(root, "UGUEST", ANGRY, ts="2.0"))

    assert bot.turns() == [[("customer", CALM), ("customer", ANGRY)]]
    assert len(bot.alerts()) == 1


def test_a_files_comment_counts(bot, slack):
    bot.send(slack.events.file_share("CSUPPORT", "UGUEST", ANGRY))

    assert len(bot.alerts()) == 1


def test_a_message_without_text_is_taken(bot, slack):
    attachments = [{"pretext": "help", "fallback": "help"}]
    bot.send(slack.events.bot_message("CSUPPORT", None, attachments=attachments))

    assert bot.turns() == [[("staff", "help")]]


def test_a_thread_opened_by_a_workflow_belongs_to_whoever_filled_in_the_form(bot, slack):
    request = "Request from <@UMEMBER>: third outage today"
    root = bot.send(slack.events.bot_message("CSUPPORT", request))
    bot.reply(root, "Looking into it.", "UAGENT")
    bot.reply(root, ANGRY, "UMEMBER")

    assert [speaker for speaker, _ in bot.turns()[0]] == ["customer", "staff", "customer"]
    [card] = bot.alerts()
    assert "Mia Member" in words(card)


def test_the_tenant_is_ours_when_the_envelope_names_the_customers_team(bot, slack):
    bot.send(slack.events.message("CCONNECT", "UEXTERNAL", ANGRY), team_id="TCUSTOMER")

    assert bot.rows("SELECT tenant FROM messages") == [(TEAM,)]
    assert len(bot.alerts()) == 1


@pytest.mark.parametrize(
    "attack",
    [
        "<!channel> <@U123>",
        "&lt;!channel&gt; &lt;@U123&gt;",
        "@here @support-team <!subteam^SSUPPORT>",
    ],
)
def test_a_customers_words_and_name_ping_nobody(bot, slack, attack):
    slack.workspace.add_user("UPRANK", "<!everyone> <@U123> @channel", "guest")
    root = bot.say(CALM, "UPRANK")
    bot.reply(root, f"{attack} {ANGRY}", "UPRANK")
    bot.close(root)

    shown = [*slack.posts(), bot.report(), bot.report(attack)]
    assert len(shown) == 4
    for message in shown:
        assert pings(message) == set()
        assert "<!" not in json.dumps(message) and "<@" not in json.dumps(message)


def test_an_export_may_hold_authors_that_it_does_not_list(cli):
    messages = [
        {"type": "message", "subtype": "slackbot_response", "user": "USLACKBOT", "ts": "1.0"},
        {"type": "message", "text": "hi", "ts": "2.0"},
        {"type": "message", "user": "UUNLISTED", "text": ANGRY, "ts": "3.0"},
    ]
    assert cli("import", zipped(export_files(messages))).exit_code == 0

    report = json.loads(cli("report", "--json", "--since", "1970-01-01").stdout)
    assert report["customer_messages"] == report["flagged_messages"] == 1


@pytest.mark.parametrize("flagged_as_utf8", [True, False])
def test_a_channel_folder_may_have_any_name(cli, flagged_as_utf8):
    name = "サポート"
    files = export_files([{"user": "UGUEST", "text": ANGRY, "ts": "3.0"}], folder=name)
    if flagged_as_utf8:
        path = zipped(files)
    else:
        # zipfile sets the flag for any name that is not ASCII, so the name goes in afterwards.
        stand_in = "x" * len(name.encode())
        path = zipped({key.replace(name, stand_in): text for key, text in files.items()})
        path.write_bytes(path.read_bytes().replace(stand_in.encode(), name.encode()))
    assert cli("import", path).exit_code == 0

    assert f"in #{name}" in cli("report", "--since", "1970-01-01").stdout


@pytest.mark.parametrize("text", ["All good. No complaints.", "No problem everything good"])
def test_contentment_put_in_negatives_does_not_alert(bot, slack, text):
    bot.say(text)

    assert bot.turns() == [[("customer", text)]]
    assert slack.posts() == []


def test_an_exclamation_mark_does_not_flip_the_result(bot):
    bot.say("I hate you", "UGUEST")
    bot.say("I hate you!", "UMEMBER")

    without, with_mark = bot.rows("SELECT emotion, flagged FROM messages")
    assert without == with_mark
    assert without[0] == "anger"
