"""Customers never see a judgement of themselves."""

import pytest

from tests.bot.harness import ANGRY, MINUTE
from tests.fake_slack import words

HAZARDS = {
    "is public": lambda channel: setattr(channel, "private", False),
    "is shared": lambda channel: setattr(channel, "connect", True),
    "is archived": lambda channel: setattr(channel, "archived", True),
    "(UGUEST)": lambda channel: channel.members.append("UGUEST"),
    "(UEXTERNAL)": lambda channel: channel.members.append("UEXTERNAL"),
    "invite the bot": lambda channel: channel.members.remove("UBOT"),
}


@pytest.mark.parametrize("reason", HAZARDS)
def test_posts_wait_and_reports_are_refused_until_the_channel_is_safe(start, slack, caplog, reason):
    bot = start(admin="UADMIN")
    slack.workspace.page_size = 2
    HAZARDS[reason](slack.workspace.channels["CALERTS"])
    bot.say(ANGRY)
    bot.wait(MINUTE)

    [notice] = slack.posts()
    assert notice["channel"] == "DUADMIN"
    assert reason in words(notice) and reason in caplog.text
    refusal = words(bot.report())
    assert reason in refusal and "Volume" not in refusal

    slack.workspace.add_channel("CALERTS", "supervisors", ["UADMIN", "UBOT"], private=True)
    bot.wait(MINUTE)
    assert len(bot.alerts()) == 1


@pytest.mark.parametrize("change", ["joined", "shared"])
def test_a_change_is_noticed_at_once(bot, slack, change):
    bot.say(ANGRY)
    if change == "joined":
        bot.send(slack.events.member_joined_channel("CALERTS", "UGUEST"))
    else:
        bot.send(slack.events.channel_shared("CALERTS"))
    assert len(slack.posts("DUADMIN")) == 1

    bot.say(ANGRY, "UMEMBER")
    assert len(bot.alerts()) == 1


def test_a_member_who_became_a_guest_is_noticed_within_a_minute(bot, slack):
    bot.say(ANGRY)
    slack.workspace.users["USUPERVISOR"]["is_restricted"] = True
    bot.wait(MINUTE)
    bot.say(ANGRY, "UMEMBER")

    assert len(bot.alerts()) == 1


def test_nothing_is_posted_while_the_check_cannot_be_made(bot, slack):
    slack.faults.http_error("conversations.members", times=None)
    bot.say(ANGRY)
    assert slack.posts() == []
    assert "try again" in words(bot.report())

    slack.faults.clear()
    bot.wait(MINUTE)
    assert len(bot.alerts()) == 1


def test_a_channel_that_becomes_shared_changes_who_is_staff(bot, slack):
    bot.say("Hello")
    bot.send(slack.events.channel_shared("CSUPPORT"))
    bot.say(ANGRY, "UMEMBER")

    assert bot.turns() == [[("customer", "Hello"), ("staff", ANGRY)]]
