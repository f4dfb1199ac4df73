import pytest

from chat_capsule.bot.policy.sensitivity import suggest
from chat_capsule.model.runtime.bundle import Thresholds
from tests.bot.harness import (
    ANGRY,
    ANGRY_AGAIN,
    CALM,
    DAY,
    HOUR,
    MINUTE,
    export_files,
    with_thresholds,
    zipped,
)
from tests.fake_slack import words


@pytest.fixture
def bot(start, scorer):
    """At low sensitivity nothing is angry."""
    return start(with_thresholds(scorer, low=1.1))


def costs(form):
    [levels] = [block for block in form["blocks"] if block.get("block_id") == "sensitivity"]
    options = [each for each in levels["element"]["options"] if "description" in each]
    return {each["text"]["text"]: each["description"]["text"] for each in options}


def dismiss_alerts(bot, count):
    for _ in range(count):
        bot.wait(20 * MINUTE)
        bot.say(ANGRY)
        bot.press(bot.alerts()[-1], "Not angry")


def test_a_channel_has_its_own_sensitivity_or_else_the_workspaces(bot):
    bot.configure(sensitivity="low")
    bot.configure("CPRIVATE", sensitivity="default")
    bot.say(ANGRY)
    bot.say(ANGRY, channel="CPRIVATE")

    [card] = bot.alerts()
    assert "#private-support" in words(card)


def test_a_change_neither_withdraws_alerts_nor_raises_old_ones(bot, slack):
    alerted = bot.say(ANGRY)
    bot.configure(sensitivity="low")
    passed = bot.say(ANGRY, "UMEMBER")
    bot.send(slack.events.message_changed(alerted, ANGRY_AGAIN))
    bot.configure(sensitivity="high")
    bot.send(slack.events.message_changed(passed, ANGRY_AGAIN))

    [card] = slack.posts()
    assert "Gus Guest is angry" in words(card) and ANGRY_AGAIN in words(card)


@pytest.mark.parametrize("age", [0, 90 * DAY])
def test_the_cost_is_known_straight_after_an_import(bot, slack, cli, clock, age):
    assert set(costs(bot.open_settings()).values()) == {"no messages yet to estimate from"}
    # Four angry conversations a day for 35 days, and a second angry message in each.
    starts = [clock.now - age - HOUR - n * 6 * HOUR for n in range(4 * 35)]
    history = [
        {"user": "UGUEST", "text": "You useless idiots!", "ts": f"{start + later:.6f}"}
        for start in starts
        for later in (0, MINUTE)
    ]
    assert cli("import", zipped(export_files(history))).exit_code == 0

    for form in (bot.open_settings(), bot.open_settings("CSUPPORT")):
        assert costs(form)["Normal"] == "about 4 alerts a day on your last 30 days"
        assert costs(form)["Low"] == "no alerts in your last 30 days"
    assert costs(bot.open_settings("CPRIVATE"))["High"] == "no alerts in your last 30 days"
    assert slack.posts() == []


def test_corrections_lead_to_one_suggestion_that_one_click_applies(bot):
    dismiss_alerts(bot, 2)
    assert bot.posts_saying("Try ") == []
    dismiss_alerts(bot, 2)
    [card] = bot.posts_saying("Try Low sensitivity in #support")
    assert "spared you 3 conversations" in words(card) and "about 3 alerts a day" in words(card)
    assert "Your corrections suggest Low" in words(bot.open_settings("CSUPPORT"))

    assert "Only members" in bot.press(card, "Use Low", "UGUEST")
    assert bot.press(card, "Use Low") == ""
    assert bot.posts_saying("Sam Supervisor set the sensitivity in #support to Low")
    assert "no longer applies" in bot.press(card, "Use Low")
    bot.say(ANGRY, "UMEMBER")
    bot.say(ANGRY, channel="CPRIVATE")
    assert len(bot.alerts()) == 1


def test_alerts_that_supervisors_took_weigh_against_a_suggestion(bot):
    for user in ("UMEMBER", "UAGENT"):
        bot.say(ANGRY, user)
        bot.press(bot.alerts()[-1], "I'm on it")
    dismiss_alerts(bot, 3)

    assert bot.posts_saying("Try ") == []


def test_missed_anger_suggests_a_higher_sensitivity(start, scorer):
    bot = start(with_thresholds(scorer, low=1.1, default=1.1))
    for user in ("UGUEST", "UMEMBER", "UAGENT"):
        bot.report_missed(bot.say(ANGRY, user))

    [card] = bot.posts_saying("Try High sensitivity")
    assert "caught 3 conversations" in words(card)


def test_corrections_that_no_setting_would_mend_suggest_none(bot):
    for user in ("UGUEST", "UMEMBER", "UAGENT"):
        bot.report_missed(bot.say(CALM, user))

    assert len(bot.alerts()) == 3 and bot.posts_saying("Try ") == []


def test_the_smallest_change_that_mends_as_much_is_suggested():
    thresholds = Thresholds(low=0.8, default=0.5, high=0.3)

    assert suggest(thresholds, "high", [0.4] * 3, []).sensitivity == "default"
    assert suggest(thresholds, "high", [0.4] * 3 + [0.6], []).sensitivity == "low"
