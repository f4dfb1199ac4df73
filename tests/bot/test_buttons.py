import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from chat_capsule.bot import explaining
from chat_capsule.bot.slack import replies
from chat_capsule.bot.slack.outlet import SlackOutlet
from chat_capsule.bot.slack.supervisors import Supervisors
from tests.bot.harness import ANGRY, ANGRY_AGAIN, ANSWER, CALM, DAY, HAPPY, HOUR, buttons
from tests.fake_slack import pings, send_signed, words

LABELS = ["I'm on it", "Not angry", "Close"]


def causes(card):
    return re.findall("“(.+?)”", re.search(r"\*Why:\* .*", words(card))[0])


def test_a_card_names_the_customers_own_words_and_stores_no_copy_of_them(bot):
    bot.reply(bot.say(CALM), ANGRY)

    named = causes(bot.alerts()[0])
    assert named and all(phrase in ANGRY for phrase in named)
    assert len(" ".join(named)) < len(ANGRY) * 2 / 3
    calm, angry = bot.rows("SELECT causes FROM messages ORDER BY time")
    assert calm == (None,) and not re.search("[a-z]", angry[0])


def test_a_press_counts_before_the_post_is_on_record(bot, slack, monkeypatch):
    post = SlackOutlet.post

    def post_then_press(*arguments):
        sent = post(*arguments)
        press = slack.events.button_press(slack.posts()[0], "USUPERVISOR", "I'm on it")
        assert send_signed(bot.url, press).status == 200
        return sent

    monkeypatch.setattr(SlackOutlet, "post", post_then_press)
    bot.say(ANGRY)

    [card] = slack.posts()
    assert "Taken by" in words(card)


def test_an_edit_is_explained_afresh(bot, slack):
    bot.send(slack.events.message_changed(bot.say(ANGRY), ANGRY_AGAIN))

    named = causes(bot.alerts()[0])
    assert named and all(re.search(rf"\b{re.escape(each)}\b", ANGRY_AGAIN) for each in named)


def test_a_card_goes_out_when_it_cannot_be_explained(bot, monkeypatch, caplog):
    monkeypatch.setattr(explaining, "explain", None)
    bot.say(ANGRY)

    assert "% sure" in words(bot.alerts()[0])
    assert "Could not explain" in caplog.text


def test_a_level_message_with_no_reply_is_not_calming_down(bot):
    root = bot.say(ANGRY)
    bot.reply(root, "The order number is 4411.")

    assert "is angry" in bot.alerts()[0]["blocks"][0]["text"]["text"]


def test_taking_an_alert_shows_who_and_records_when(bot, clock):
    root = bot.say(ANGRY)
    assert buttons(bot.alerts()[0]) == [*LABELS, "Settings"]
    bot.wait(299)
    assert bot.press(bot.alerts()[0], "I'm on it") == ""
    bot.reply(root, ANSWER, "UADMIN")

    [card] = bot.alerts()
    assert "Taken by Sam Supervisor" in words(card) and not pings(card)
    assert "I'm on it" not in buttons(card)
    [(who, seconds)] = bot.rows("SELECT taken_by, taken_at - posted_at FROM cards")
    assert (who, round(seconds)) == ("USUPERVISOR", 299)


def test_of_two_who_take_it_at_once_one_is_told_of_the_other(bot, slack):
    bot.say(ANGRY)
    users = ("UADMIN", "USUPERVISOR")
    presses = [slack.events.button_press(bot.alerts()[0], user, "I'm on it") for user in users]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda press: send_signed(bot.url, press), presses))
    bot.wait(1)

    [told] = [reply["text"] for press in presses for reply in slack.responses(press)]
    assert f"Taken by {told.removesuffix(' is already on it.')}" in words(bot.alerts()[0])


def test_close_works_for_a_supervisor_who_is_not_on_the_staff_list(start):
    bot = start(staff="UAGENT")
    root = bot.say(ANGRY)
    assert bot.press(bot.alerts()[0], "Close") == ""

    [card], [summary] = bot.alerts(), bot.summaries()
    assert "Resolved" in words(card) and "Taken by Sam" in words(card) and buttons(card) == []
    assert summary["thread_ts"] == card["ts"]
    bot.reply(root, CALM)
    assert bot.statuses() == ["open"]


def test_not_angry_corrects_the_figures_and_outlasts_a_replay(bot, slack):
    root = bot.say(ANGRY)
    reply = bot.reply(root, ANGRY_AGAIN)
    assert bot.press(bot.alerts()[0], "Not angry") == ""
    bot.send(slack.events.message_changed(reply, f"{ANGRY_AGAIN} Really."))

    [card] = slack.posts()
    assert "Marked not angry by Sam Supervisor: Gus Guest in #support" in words(card)
    corrections = bot.rows("SELECT flagged, correction, corrected_by FROM messages")
    assert corrections == [(0, "calm", "USUPERVISOR")] * 2
    bot.wait(7 * DAY)
    assert bot.statuses() == ["quiet"]


def test_anger_after_not_angry_gets_a_new_card(bot):
    root = bot.say(ANGRY)
    bot.press(bot.alerts()[0], "Not angry")
    bot.reply(root, ANGRY_AGAIN)

    [card] = bot.alerts()
    assert ANGRY_AGAIN in words(card) and ANGRY not in words(card)
    assert "Earlier card" in words(card) and "thread_ts" not in card


def test_not_angry_never_dismisses_a_message_that_the_supervisor_has_not_seen(bot):
    root = bot.say(ANGRY)
    [seen] = bot.alerts()
    bot.reply(root, ANGRY_AGAIN)

    assert "read it first" in bot.press(seen, "Not angry")
    assert bot.rows("SELECT sum(flagged) FROM messages") == [(2,)]


@pytest.mark.parametrize("user", ["UGUEST", "UEXTERNAL", "UAGENT"])
def test_only_supervisors_can_press(bot, slack, user):
    bot.say(ANGRY)
    before = bot.rows("SELECT * FROM cards"), slack.posts()

    for label in LABELS:
        told = bot.press(bot.alerts()[0], label, user)
        assert told == "Only members of the supervisors' channel can use these buttons."
    assert (bot.rows("SELECT * FROM cards"), slack.posts()) == before


def test_nobody_can_press_once_the_channel_has_gained_a_guest(bot, slack):
    bot.say(ANGRY)
    bot.send(slack.events.member_joined_channel("CALERTS", "UGUEST"))

    for user in ("UGUEST", "USUPERVISOR"):
        assert "has a guest" in bot.press(bot.alerts()[0], "Not angry", user)
    assert bot.rows("SELECT dismissed_by FROM cards") == [(None,)]


@pytest.mark.parametrize(
    "told", ["already closed", "already dismissed", "withdrawn", "newer card", "no longer in use"]
)
def test_a_stale_button_says_why_and_changes_nothing(start, slack, told):
    bot = start()
    root = bot.say(ANGRY)
    [old] = bot.alerts()
    match told:
        case "already closed":
            bot.close(root)
        case "already dismissed":
            bot.press(old, "Not angry", "UADMIN")
        case "withdrawn":
            bot.send(slack.events.message_deleted(root))
        case "newer card":
            bot.wait(4 * HOUR)
            bot.reply(root, ANGRY_AGAIN)
        case "no longer in use":
            bot = start(db="another.db")
    before = bot.rows("SELECT * FROM cards"), bot.rows("SELECT * FROM marks")

    assert all(told in bot.press(old, label) for label in LABELS)
    assert (bot.rows("SELECT * FROM cards"), bot.rows("SELECT * FROM marks")) == before


def test_a_press_is_acknowledged_while_slack_is_slow_and_still_counts(bot, slack, monkeypatch):
    bot.say(ANGRY)
    answered, admit = threading.Event(), Supervisors.admit
    monkeypatch.setattr(replies, "ANSWER_IN_ACK_SECONDS", 0)
    monkeypatch.setattr(Supervisors, "admit", lambda *args: answered.wait(10) and admit(*args))
    bot.press(bot.alerts()[0], "I'm on it")
    assert bot.rows("SELECT taken_by FROM cards") == [(None,)]

    answered.set()
    slack.wait_for(lambda: bot.rows("SELECT * FROM cards WHERE taken_by = 'USUPERVISOR'"))


def test_missed_anger_raises_one_card_that_says_who_reported_it(bot):
    message = bot.say(CALM)
    for _ in range(2):
        assert "Thank you" in bot.report_missed(message, "UAGENT")

    [card] = bot.alerts()
    assert CALM in words(card) and "reported by Alex Agent" in words(card)
    assert "% sure" not in words(card)
    assert bot.rows("SELECT flagged, correction FROM messages") == [(1, "angry")]


def test_reporting_gives_no_score_away_and_doubles_no_card(bot):
    angry, calm = bot.say(ANGRY), bot.say(CALM, "UMEMBER")

    assert bot.report_missed(angry) == bot.report_missed(calm)
    assert len(bot.alerts()) == 2


def test_reporting_undoes_not_angry(start):
    bot = start(staff="UAGENT")
    message = bot.say(ANGRY)
    bot.press(bot.alerts()[0], "Not angry")
    bot.report_missed(message, "USUPERVISOR")

    assert "I'm on it" in buttons(bot.alerts()[0])


def test_what_cannot_be_reported(start, slack):
    bot = start(staff="UAGENT")
    root = bot.say(CALM, "UMEMBER")
    answer = bot.reply(root, ANSWER, "UAGENT")
    unread = slack.events.reply(root, "UMEMBER", HAPPY)

    assert "Only staff" in bot.report_missed(root, "UMEMBER")
    assert "Only staff" in bot.report_missed(root, "UGUEST")
    assert "customer's message" in bot.report_missed(answer)
    assert "has not read" in bot.report_missed(unread)
    assert slack.posts() == bot.rows("SELECT * FROM messages WHERE correction NOT NULL") == []
