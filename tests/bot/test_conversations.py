"""Who is a customer, and which messages make one conversation."""

import pytest

from tests.bot.harness import ANGRY, ANSWER, CALM, DAY, HOUR, MINUTE
from tests.fake_slack import words


@pytest.mark.parametrize(
    ("settings", "channel", "user", "speaker"),
    [
        ({}, "CSUPPORT", "UADMIN", "staff"),
        ({}, "CSUPPORT", "UMEMBER", "customer"),
        ({}, "CPRIVATE", "UGUEST", "customer"),
        ({}, "CCONNECT", "UMEMBER", "staff"),
        ({}, "CCONNECT", "UEXTERNAL", "customer"),
        ({}, "CCONNECT", "UUNKNOWN", "customer"),
        ({"staff": "UAGENT, UGUEST"}, "CSUPPORT", "UGUEST", "staff"),
        ({"staff": "SSUPPORT"}, "CSUPPORT", "UAGENT", "staff"),
        ({"staff": "SSUPPORT"}, "CSUPPORT", "UMEMBER", "customer"),
        ({"shared_channels": "CSUPPORT"}, "CSUPPORT", "UMEMBER", "staff"),
        ({"shared_channels": "CSUPPORT"}, "CSUPPORT", "UGUEST", "customer"),
    ],
)
def test_only_customers_raise_alerts(start, settings, channel, user, speaker):
    bot = start(**settings)
    bot.say(ANGRY, user, channel)

    assert bot.turns() == [[(speaker, ANGRY)]]
    assert len(bot.alerts()) == (speaker == "customer")


def test_an_admin_of_the_customers_workspace_is_a_customer(bot, slack):
    slack.workspace.add_user("UTHEIRS", "Their Admin", "external", is_admin=True)
    bot.say(ANGRY, "UTHEIRS", "CCONNECT")

    assert len(bot.alerts()) == 1


@pytest.mark.parametrize(
    ("settings", "speaker"), [({}, "staff"), ({"staff": "UAGENT"}, "customer")]
)
def test_a_member_who_replies_is_a_customer_only_when_there_is_a_list(start, settings, speaker):
    bot = start(**settings)
    bot.reply(bot.say(CALM), ANGRY, "UMEMBER")

    assert bot.turns() == [[("customer", CALM), (speaker, ANGRY)]]


def test_a_thread_from_before_the_install_still_knows_who_started_it(bot, slack):
    root = slack.events.message("CSUPPORT", "UMEMBER", CALM)
    bot.send(slack.events.reply(root, "UAGENT", ANSWER, parent_user_id="UMEMBER"))
    bot.send(slack.events.reply(root, "UMEMBER", ANGRY, parent_user_id="UMEMBER"))

    assert bot.turns() == [[("staff", ANSWER), ("customer", ANGRY)]]


def test_deleting_the_first_message_does_not_turn_the_agent_into_the_customer(bot, slack):
    root = bot.say(CALM, "UMEMBER")
    bot.reply(root, ANGRY, "UAGENT")
    bot.send(slack.events.tombstone(root))

    assert bot.turns() == [[("staff", ANGRY)]]


def test_a_change_to_a_staff_group_takes_effect(start, slack):
    bot = start(staff="SSUPPORT")
    slack.workspace.groups["SSUPPORT"]["users"].append("UMEMBER")
    bot.wait(10 * MINUTE)
    bot.say(ANGRY, "UMEMBER")

    assert bot.turns() == [[("staff", ANGRY)]]


def test_what_is_not_watched_is_not_stored(bot, slack):
    slack.workspace.add_channel("DGUEST", "direct", ["UGUEST", "UBOT"], direct=True)
    bot.say(ANGRY, "UGUEST", "DGUEST")
    bot.say(ANGRY, "USUPERVISOR", "CALERTS")
    bot.say("<@UGUEST> has joined the channel", subtype="channel_join")
    bot.send({"type": "app_mention", "channel": "CSUPPORT", "user": "UGUEST", "text": ANGRY})

    assert bot.turns() == []


@pytest.mark.parametrize(("gap", "conversations"), [(14 * MINUTE, 1), (16 * MINUTE, 2)])
def test_a_community_customer_continues_their_own_exchange(bot, gap, conversations):
    bot.say(CALM)
    bot.say("And how do I add a user?", "UMEMBER")
    bot.wait(gap)
    bot.say("Anyone?")

    assert len(bot.turns()) == conversations + 1
    assert [("customer", "And how do I add a user?")] in bot.turns()


def test_staff_may_answer_at_top_level_but_their_own_thread_stands_alone(bot):
    bot.say(CALM)
    bot.say(ANSWER, "UADMIN")
    announcement = bot.say("Version 2 is out.", "UADMIN")
    bot.reply(announcement, "Does it need a new key?")

    assert [len(turns) for turns in bot.turns()] == [2, 2]


@pytest.mark.parametrize(
    ("start_after", "gap", "conversations"),
    [
        (0, 3.9 * HOUR, 1),
        (0, 4.1 * HOUR, 2),
        (4 * DAY + 6 * HOUR, 2 * DAY + 19 * HOUR, 1),  # From Friday 16:00 to Monday 11:00.
        (4 * DAY + 6 * HOUR, 2 * DAY + 21 * HOUR, 2),
    ],
)
def test_a_shared_channel_joins_within_four_working_hours(bot, start_after, gap, conversations):
    bot.wait(start_after)
    bot.say(CALM, "UEXTERNAL", "CCONNECT")
    bot.wait(gap)
    bot.say(ANSWER, "UAGENT", "CCONNECT")

    assert len(bot.turns()) == conversations


def test_an_announcement_is_not_counted_or_summarised(bot, slack):
    root = bot.say("Version 2 is out.", "UADMIN")
    bot.close(root)

    assert slack.posts() == []
    assert "No customer wrote" in words(bot.report())
