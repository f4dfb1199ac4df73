import re

import pytest

from tests.bot.harness import ANGRY, ANSWER, CALM, DAY, HAPPY, LEAVING, buttons
from tests.fake_slack import words


def numbers(view):
    return [f"U{number}" for number in re.findall(r"\*Customer (\d+)\*", words(view))]


def test_home_lists_the_open_conversations_worst_first(bot):
    forgotten, _ = bot.crowd([ANGRY, CALM])
    bot.wait(20 * DAY)
    answered, leaving, calm, closed = bot.crowd([ANGRY, LEAVING, CALM, ANGRY])
    bot.reply(answered, ANSWER, "UADMIN")
    bot.close(closed)
    bot.say(ANSWER, "UADMIN", "CPRIVATE")

    home = bot.open_home()
    assert numbers(home) == [root["user"] for root in (forgotten, answered, leaving, calm)]
    assert "*4 open conversations*: 2 still angry, 1 of them with no reply" in words(home)
    assert "Threatens to leave" in words(home)


def test_home_turns_pages_and_refreshes(bot, slack):
    empty = bot.open_home()
    assert "No conversation is open" in words(empty)
    bot.crowd([HAPPY] * 11)

    bot.follow(empty, "Refresh")
    first = slack.home("USUPERVISOR")
    bot.follow(first, "Next")
    second = slack.home("USUPERVISOR")
    assert len(set(numbers(first) + numbers(second))) == 11 and buttons(second) == ["Previous"]


def test_home_shows_the_settings_and_opens_their_forms(bot, slack):
    home = bot.open_home()
    assert "Sensitivity: *Normal*" in words(home) and "Digest: *Mondays at 09:00*" in words(home)

    bot.follow(home, "Change")
    assert bot.submit(sensitivity="high", digest="daily", digest_hour="7") == {}
    slack.wait_for(lambda: "working days at 07:00" in words(slack.home("USUPERVISOR")))
    bot.interact(slack.events.channel_picked("USUPERVISOR", "CSUPPORT", home))
    assert "For <#CSUPPORT> only" in words(slack.modals.top("USUPERVISOR"))


@pytest.mark.parametrize("user", ["UGUEST", "UEXTERNAL", "UAGENT"])
def test_anyone_else_sees_one_sentence(bot, user):
    bot.say(ANGRY)

    assert words(bot.open_home(user)) == "Only members of the supervisors' channel can see reports."


def test_a_former_supervisors_buttons_give_nothing_and_clear_the_tab(bot, slack):
    bot.say(ANGRY)
    home = bot.open_home()
    slack.workspace.channels["CALERTS"].members.remove("USUPERVISOR")
    bot.wait(60)

    assert "Only members" in words(bot.follow(home, "Change"))
    bot.follow(home, "Refresh")
    assert "Gus Guest" in words(home) and "Gus Guest" not in words(slack.home("USUPERVISOR"))


def test_home_is_refused_once_the_supervisors_channel_gains_a_guest(bot, slack):
    bot.say(ANGRY)
    bot.send(slack.events.member_joined_channel("CALERTS", "UGUEST"))

    for user in ("UGUEST", "USUPERVISOR"):
        [refusal] = bot.open_home(user)["blocks"]
        assert "has a guest" in words(refusal)


def test_the_messages_tab_publishes_nothing_and_an_outage_is_acknowledged(bot, slack):
    bot.send(slack.events.app_home_opened("USUPERVISOR", tab="messages"))
    assert slack.calls("views.publish") == []

    slack.faults.http_error("views.publish")
    bot.send(slack.events.app_home_opened("USUPERVISOR"))
    bot.wait(60)
    assert slack.home("USUPERVISOR") is None and bot.open_home()
