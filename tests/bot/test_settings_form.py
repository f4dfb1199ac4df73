import threading

import pytest

from chat_capsule.bot.slack import forms, replies
from chat_capsule.bot.slack.supervisors import Supervisors
from tests.bot.harness import ANGRY, CALM, HOUR, MINUTE
from tests.fake_slack import words

SAVED = "SELECT * FROM preferences"


def shown(bot, channel=None):
    bot.open_settings(channel)
    return forms.entries(bot.slack.events.view_submission("USUPERVISOR")["view"])


def test_settings_outlast_a_restart_and_can_be_cleared(start, slack):
    slack.workspace.add_group("SLEADS", "leads", ["UADMIN"])
    defaults = shown(start())
    chosen = {
        "sensitivity": "high",
        "warnings": [],
        "people": ["UADMIN"],
        "groups": ["SLEADS"],
        "delay": "60",
        "quiet_hours": "22:00-07:30",
        "digest": "daily",
        "digest_hour": "0",
        "timezone": "America/New_York",
    }
    start().configure(**chosen)
    bot = start()
    slack.faults.error("usergroups.list", "plan_upgrade_required")
    assert shown(bot) == chosen

    bot.configure(**defaults)
    assert shown(bot) == defaults


def test_a_card_and_the_workspace_form_both_lead_to_a_channels_form(bot, slack):
    bot.say(ANGRY)
    bot.press(bot.alerts()[0], "Settings")
    assert "<#CSUPPORT>" in words(slack.modals.top("USUPERVISOR"))
    assert bot.submit(sensitivity="low") == {}

    assert "With settings of their own: <#CSUPPORT>" in words(bot.open_settings())
    bot.interact(slack.events.channel_picked("USUPERVISOR", "CPRIVATE"))
    assert bot.submit(sensitivity="high") == {}
    assert slack.modals.top("USUPERVISOR")["title"]["text"] == "Settings"
    levels = [shown(bot, each)["sensitivity"] for each in ("CSUPPORT", "CPRIVATE", "CCONNECT")]
    assert levels == ["low", "high", "workspace"]


def test_the_time_zone_moves_working_hours(bot):
    # 10:00 in UTC is 05:00 there.
    bot.configure(timezone="America/New York")
    bot.say(CALM)
    bot.wait(8 * HOUR - MINUTE)
    assert bot.warnings() == []

    bot.wait(MINUTE)
    assert len(bot.warnings()) == 1


@pytest.mark.parametrize(
    ("channel", "field", "entry", "complaint"),
    [
        (None, "quiet_hours", "at night", "24-hour clock"),
        (None, "quiet_hours", "25-7", "24-hour clock"),
        (None, "quiet_hours", "0-24", "whole day"),
        (None, "timezone", "../Berlin", "Europe/Berlin"),
        (None, "people", ["UGUEST"], "Gus Guest is not in the supervisors' channel"),
        (None, "groups", ["SSUPPORT"], "nobody in the supervisors' channel"),
        ("CSUPPORT", "route", "CPRIVATE", "has a guest"),
        ("CSUPPORT", "route", "CSECRET", "invite the bot"),
        ("CSUPPORT", "route", "CRANDOM", "is public"),
        ("CHELP", "route", "CHELP", "customers would see"),
        ("CSUPPORT", "route", "CHELP", "Mia Member is in this channel, and is a customer"),
    ],
)
def test_a_bad_entry_is_named_and_nothing_is_saved(bot, slack, channel, field, entry, complaint):
    slack.workspace.add_channel("CHELP", "it-help", ["UMEMBER", "UBOT"], private=True)
    bot.say(CALM, "UMEMBER")
    bot.open_settings(channel)

    assert complaint in bot.submit(sensitivity="high", **{field: entry})[field]
    assert bot.rows(SAVED) == slack.posts() == []


@pytest.mark.parametrize("user", ["UGUEST", "UAGENT"])
@pytest.mark.parametrize("channel", [None, "CSUPPORT"])
def test_only_supervisors_see_the_settings(bot, user, channel):
    form = bot.open_settings(channel, user)

    assert "Only members of the supervisors' channel" in words(form)
    assert "submit" not in form and "alerts" not in words(form)


def test_someone_who_left_while_the_form_was_open_cannot_save(bot, slack):
    bot.open_settings()
    slack.workspace.channels["CALERTS"].members.remove("USUPERVISOR")
    bot.wait(MINUTE)
    bot.submit(sensitivity="low")

    assert "Not saved. Only members" in words(slack.modals.top("USUPERVISOR"))
    assert bot.rows(SAVED) == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("settings now", "with a #channel"), ("settings #nowhere", "seen nothing in #nowhere")],
)
def test_a_mistyped_command_opens_nothing(bot, slack, text, complaint):
    assert complaint in bot.interact(slack.events.slash_command("CALERTS", "USUPERVISOR", text))
    assert slack.calls("views.open") == []


def test_a_supervisors_channel_has_no_settings(bot):
    assert "choose a support channel" in words(bot.open_settings("CALERTS"))


def test_a_form_that_cannot_open_says_so(bot, slack):
    command = slack.events.slash_command("CALERTS", "USUPERVISOR", "settings")
    bot.wait(4)

    assert "expired_trigger_id" in bot.interact(command)


def test_a_slow_save_reports_in_the_form(bot, slack, monkeypatch):
    bot.open_settings()
    answered, admit = threading.Event(), Supervisors.admit
    monkeypatch.setattr(replies, "ANSWER_IN_ACK_SECONDS", 0)
    monkeypatch.setattr(Supervisors, "admit", lambda *args: answered.wait(10) and admit(*args))
    bot.submit(sensitivity="low")
    assert "Saving…" in words(slack.modals.top("USUPERVISOR"))

    answered.set()
    slack.wait_for(lambda: "Saved." in words(slack.modals.top("USUPERVISOR")))
    assert len(bot.rows(SAVED)) == 1
