"""Picking the supervisors' channel in Slack."""

import json

import pytest

from tests.bot.harness import ANGRY, CALM, MINUTE, on_disk
from tests.fake_slack import BOT_USER, words

PICK = "Pick a channel"


@pytest.fixture
def bot(start):
    bot = start(alert_channel="", admin="USUPERVISOR")
    bot.wait(1)
    return bot


def pick(bot, channel, user="USUPERVISOR"):
    bot.follow(bot.slack.posts("DUSUPERVISOR")[0], PICK, user)
    return bot.submit(user, channel=channel)


def test_the_installer_is_asked_once_and_alerts_wait_for_the_answer(bot, slack, start):
    bot.say(ANGRY)
    bot = start(alert_channel="", admin="USUPERVISOR")
    bot.wait(MINUTE)
    [request] = slack.posts()
    assert "Where should alerts go?" in words(request)
    assert "channel is not set" in bot.report()["text"]

    assert pick(bot, "CALERTS") == {}
    assert len(bot.alerts()) == 1 and "<#CALERTS>" in slack.posts("DUSUPERVISOR")[1]["text"]
    assert "1 conversation" in words(start(alert_channel="").report())


@pytest.mark.parametrize(
    ("channel", "complaint"),
    [
        ("CSUPPORT", "is public"),
        ("CPRIVATE", "has a guest"),
        ("CSECRET", "/invite"),
        ("COTHERS", "You are not in"),
    ],
)
def test_an_unsafe_channel_is_refused(bot, slack, channel, complaint):
    slack.workspace.add_channel("COTHERS", "others", ["UMEMBER", BOT_USER], private=True)
    bot.say(ANGRY)

    assert complaint in pick(bot, channel)["channel"]
    assert slack.posts(channel) == []


@pytest.mark.parametrize("user", ["UMEMBER", "UGUEST", "UEXTERNAL"])
def test_nobody_else_can_pick(bot, slack, user):
    assert PICK not in json.dumps(bot.open_home(user))
    assert "Only the installer" in words(bot.follow(slack.posts()[0], PICK, user))

    slack.workspace.modals[user] = [bot.follow(slack.posts()[0], PICK)]
    bot.submit(user, channel="CALERTS")
    assert "Not saved" in words(slack.modals.top(user))
    assert bot.rows("SELECT channel FROM setups") == [(None,)]


def test_with_no_installer_known_an_admin_who_invites_the_bot_is_asked(start, slack, cli):
    bot = start(alert_channel="")
    bot.send(slack.events.member_joined_channel("CRANDOM", BOT_USER, inviter="UMEMBER"))
    assert slack.posts() == []

    bot.send(slack.events.member_joined_channel("CSECRET", BOT_USER, inviter="UADMIN"))
    assert [post["channel"] for post in slack.posts()] == ["DUADMIN"]
    assert json.loads(cli("export-user", "--user", "UADMIN").stdout)["workspaces"][0]["installer"]
    cli("erase", "--user", "UADMIN", "--yes")
    assert "UADMIN" not in on_disk()


def test_the_question_outlasts_an_outage(start, slack):
    slack.faults.http_error("chat.postMessage")
    bot = start(alert_channel="", admin="USUPERVISOR")
    bot.wait(0)
    assert slack.posts() == []

    bot.wait(MINUTE)
    assert len(slack.posts()) == 1


def test_an_admin_can_move_the_alerts_from_home(bot, slack):
    pick(bot, "CALERTS")
    slack.events.member_joined_channel("CSECRET", BOT_USER)
    bot.follow(bot.open_home("UADMIN"), "Move", "UADMIN")
    assert bot.submit("UADMIN", channel="CSECRET") == {}
    bot.say(ANGRY)

    assert bot.alerts() == [] and len(bot.alerts("CSECRET")) == 1
    assert "Only members" in bot.report()["text"]


def test_what_supervisors_write_in_their_channel_is_in_no_report_or_alert(bot, slack, cli):
    slack.events.message("CALERTS", "USUPERVISOR", "Is the new rota ready?")
    bot.send(slack.events.member_joined_channel("CALERTS", BOT_USER))
    bot.say(ANGRY, "USUPERVISOR", "CALERTS")
    pick(bot, "CALERTS")
    bot.say(ANGRY, "USUPERVISOR", "CALERTS")
    bot.say(CALM)

    assert bot.alerts() == [] and "1 conversation" in words(bot.report())
    assert json.loads(cli("report", "--json", "--since", "2026-01-01").stdout)["conversations"] == 1


def test_the_environments_channel_cannot_be_changed_in_slack(bot, slack, start):
    bot = start(admin="USUPERVISOR")

    assert "CHAT_CAPSULE_ALERT_CHANNEL" in words(bot.follow(slack.posts()[0], PICK))
