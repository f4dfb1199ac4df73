import pytest

from chat_capsule.bot.policy.threats import threat_in
from chat_capsule.model.runtime.labels import INTENTS
from chat_capsule.model.runtime.results import Prediction, TurnScore
from tests.bot.harness import (
    ANGRY,
    ANSWER,
    CALM,
    DAY,
    HAPPY,
    HOUR,
    LEAVING,
    LET_DOWN,
    MINUTE,
    WORRIED,
    buttons,
    export_files,
    with_thresholds,
    zipped,
)
from tests.fake_slack import pings, words

MANAGER = "Thanks for trying. I would like to speak to your manager, please."
TECHNICAL_TALK = [
    "How do I cancel a running job?",
    "I will cancel the build and switch to another branch.",
    "Can I escalate privileges with sudo in the container?",
    "We will not renew the certificate until March.",
    "We are moving to another provider for DNS, where do I set the records?",
    "I need to talk to the package manager over a proxy.",
    "I'm leaving for the day, will test it tomorrow.",
]


@pytest.fixture
def bot(start, scorer):
    """A threat may fairly read as anger too. Here nothing does, so it can only be a warning."""
    return start(with_thresholds(scorer, default=1.1))


def intent_of(label, confidence, emotion="neutral"):
    intent = Prediction(label, dict.fromkeys(INTENTS, 0.0) | {label: confidence})
    calm = Prediction("neutral", {})
    return TurnScore(Prediction(emotion, {}), intent, calm, calm, False, ())


@pytest.mark.parametrize(("text", "reason"), [(LEAVING, "leave"), (MANAGER, "escalate")])
def test_a_threat_gets_one_quiet_card_that_says_which(bot, slack, text, reason):
    root = bot.say(text)
    bot.reply(root, text)
    bot.send(slack.events.message_changed(root, f"{text} Regards."))

    [card] = slack.posts()
    assert f"Early warning: Gus Guest in #support *threatens to {reason}*" in words(card)
    assert text in words(card) and not pings(card)


def test_calm_technical_talk_raises_no_warning(bot, slack):
    for text in TECHNICAL_TALK:
        bot.say(text)
        bot.wait(20 * MINUTE)

    assert len(bot.turns()) == len(TECHNICAL_TALK)
    assert slack.posts() == []


@pytest.mark.parametrize(
    ("text", "threat"),
    [
        ("If this is not sorted out this week, we will switch to another vendor.", "leave"),
        ("We're seriously considering cancelling our contract.", "leave"),
        ("We won’t be renewing.", "leave"),
        ("Otherwise we will have to take legal action.", "escalate"),
        ("We will not cancel our subscription.", None),
        ("I don't want to speak to a manager.", None),
        ("&gt; We will cancel our subscription\nA user of ours wrote that.", None),
        *((text, None) for text in TECHNICAL_TALK),
    ],
)
def test_only_a_plain_wording_counts_when_the_model_sees_no_threat(text, threat):
    assert threat_in(text, intent_of("inform", 0.9)) == threat


def test_the_models_intent_counts_only_when_it_is_sure():
    assert threat_in("Wir kündigen.", intent_of("leave", 0.9)) == "leave"
    assert threat_in("Wir kündigen.", intent_of("leave", 0.4)) is None


def test_a_calm_request_for_a_person_is_no_threat():
    assert threat_in("Human, please.", intent_of("escalate", 0.99)) is None
    assert threat_in("Human, please.", intent_of("escalate", 0.9, "dissatisfaction")) == "escalate"


def test_staff_and_imports_raise_no_warning(bot, slack, cli, clock):
    old = [{"user": "UGUEST", "text": LEAVING, "ts": f"{clock.now - HOUR:.6f}"}]
    assert cli("import", zipped(export_files(old))).exit_code == 0
    bot.say(LEAVING, "UADMIN")
    bot.wait(DAY)

    assert slack.posts() == []


def test_a_threat_that_is_edited_away_is_withdrawn(bot, slack):
    bot.send(slack.events.message_changed(bot.say(LEAVING), CALM))

    [card] = slack.posts()
    assert "withdrawn" in words(card) and "renew" not in words(card)


def test_a_threat_in_an_alerted_conversation_shows_on_its_alert(start, slack):
    bot = start()
    bot.reply(bot.say(ANGRY), LEAVING)

    [card] = slack.posts()
    assert "threatens to leave" in words(card)


def test_a_mood_that_keeps_falling_warns_and_one_dip_does_not(bot):
    root = bot.say(HAPPY)
    bot.reply(root, WORRIED)
    bot.reply(bot.say(CALM, "UMEMBER"), LET_DOWN, "UMEMBER")
    assert bot.warnings() == []

    bot.reply(root, LET_DOWN)
    bot.reply(root, LET_DOWN)
    [card] = bot.warnings()
    assert "Gus Guest in #support *keeps getting unhappier*" in words(card)
    assert "😊 happy → " in words(card)


def test_four_working_hours_with_no_answer_warn_once_across_restarts(start, slack):
    bot = start()
    bot.configure(digest="off")
    bot.wait(4 * DAY + 5 * HOUR)  # Friday, 15:00.
    root = bot.say(CALM)
    bot.send(slack.events.bot_message("CSUPPORT", "We got your message.", thread_ts=root["ts"]))
    bot.wait(2 * DAY + 19 * HOUR + 58 * MINUTE)
    assert slack.posts() == []

    bot = start()
    bot.wait(2 * MINUTE)
    bot.reply(root, "Is there any news?")
    bot.wait(DAY)
    [card] = slack.posts()
    assert "no answer for 4 working hours" in words(card) and CALM in words(card)

    bot.reply(root, ANSWER, "UADMIN")
    assert "Staff have replied" in words(slack.posts()[0])
    bot.reply(root, "And where is the one for April?")
    bot.wait(DAY)
    assert len(bot.warnings()) == 2


@pytest.mark.parametrize("ending", [None, HAPPY, "ok, will do"])
def test_nobody_waits_after_an_answer_or_a_close(bot, ending):
    answered, closed = bot.say(CALM), bot.say(CALM, "UMEMBER")
    bot.reply(answered, ANSWER, "UADMIN")
    bot.close(closed)
    if ending:
        bot.reply(answered, ending)
    bot.reply(closed, HAPPY, "UMEMBER")
    bot.wait(DAY)

    assert bot.warnings() == []


def test_an_unanswered_alert_needs_no_warning_and_anger_takes_over_from_one(start, slack):
    bot = start()
    bot.say(ANGRY, "UMEMBER")
    root = bot.say(CALM)
    bot.wait(5 * HOUR)
    bot.reply(root, ANGRY)

    [warning] = bot.warnings()
    assert "Followed by a newer card" in words(warning) and buttons(warning) == []
    assert len(bot.alerts()) == 2


def test_a_dismissed_warning_corrects_nothing_and_stays_away(bot, slack):
    root = bot.say(LEAVING)
    assert bot.press(bot.warnings()[0], "Dismiss") == ""
    bot.reply(root, LEAVING)
    bot.wait(DAY)

    [card] = slack.posts()
    assert "dismissed by Sam Supervisor" in words(card)
    assert bot.rows("SELECT * FROM messages WHERE correction NOT NULL") == []


def test_each_kind_can_be_turned_off(bot):
    bot.configure(warnings=["escalate"])
    bot.say(LEAVING)
    bot.say(MANAGER, "UMEMBER")
    bot.wait(DAY)

    [card] = bot.warnings()
    assert "threatens to escalate" in words(card)
