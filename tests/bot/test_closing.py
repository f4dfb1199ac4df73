import pytest

from chat_capsule.bot.slack.manifest import CLOSE_SHORTCUT
from tests.bot.harness import ANGRY, ANSWER, CALM, DAY, HAPPY, HOUR, UNHAPPY, charts
from tests.fake_slack import send_signed, words


def helped(bot, opening=CALM, ending=HAPPY, user="UGUEST"):
    root = bot.say(opening, user)
    bot.reply(root, ANSWER, "UADMIN")
    bot.reply(root, ending, user)
    return root


def test_an_alerted_conversations_summary_goes_in_the_alerts_thread(bot):
    root = helped(bot, ANGRY)
    bot.close(root)

    [alert], [summary] = bot.alerts(), bot.summaries()
    assert summary["thread_ts"] == alert["ts"]
    assert "Resolved" in words(alert)
    assert "Satisfaction: positive · Mood improved" in words(summary)
    assert f"Rose (happy): “{HAPPY}”" in words(summary)
    assert root["ts"].replace(".", "") in words(summary)
    first, last = (point["value"] for point in charts(summary)[0]["series"][0]["data"])
    assert first < 1 < 2 < last


def test_an_unhappy_ending_is_summarised_at_top_level(bot, slack):
    bot.close(helped(bot, ending=UNHAPPY))

    # Whether or not the model also calls it anger, it must not be tucked away.
    [summary] = bot.summaries()
    assert "Satisfaction: negative" in words(summary)
    assert summary.get("thread_ts") == next((alert["ts"] for alert in bot.alerts()), None)


def test_ordinary_summaries_share_one_thread_a_day_across_restarts(start, slack):
    for pause in (0, HOUR, DAY):
        bot = start()
        bot.wait(pause)
        bot.close(helped(bot))

    monday, tuesday = (post["ts"] for post in slack.posts() if "thread_ts" not in post)
    assert [summary["thread_ts"] for summary in bot.summaries()] == [monday, monday, tuesday]


def test_one_customer_turn_shows_no_curve(bot):
    bot.close(bot.say(CALM))

    [summary] = bot.summaries()
    assert charts(summary) == []
    assert "Mood" not in words(summary)


def test_a_refused_chart_becomes_a_strip(bot, slack):
    slack.faults.refuse_charts = True
    bot.close(helped(bot, ANGRY))

    [summary] = bot.summaries()
    assert "😠 → 😊" in words(summary)


def test_a_long_conversation_fits_the_chart(bot, slack):
    root = bot.say(CALM)
    for number in range(44):
        bot.deliver(slack.events.reply(root, "UGUEST", ANGRY if number == 20 else CALM))
    bot.close(root)

    values = [point["value"] for point in charts(bot.summaries()[0])[0]["series"][0]["data"]]
    assert len(values) == 20
    assert values.index(min(values)) == 9


def test_only_staff_close_and_only_by_the_emoji_on_a_top_level_message(bot):
    root = bot.say(CALM, "UMEMBER")
    answer = bot.reply(root, ANSWER, "UAGENT")
    bot.close(root, "UMEMBER")
    bot.close(root, "UGUEST")
    bot.close(root, "UAGENT", reaction="eyes")
    bot.close(answer, "UAGENT")
    assert bot.statuses() == ["open"]

    bot.close(root, "UAGENT")
    assert bot.statuses() == ["resolved"]


def test_the_emoji_is_a_setting(start):
    bot = start(close_emoji=":+1:")
    root = bot.say(CALM)
    bot.close(root)
    assert bot.statuses() == ["open"]

    bot.close(root, reaction="+1::skin-tone-3")
    assert bot.statuses() == ["resolved"]


@pytest.mark.parametrize("in_order", [True, False])
def test_taking_the_emoji_off_reopens(bot, slack, in_order):
    root = bot.say(CALM)
    events = [slack.events.reaction_added(root, "UADMIN")]
    events.append(slack.events.reaction_removed(root, "UADMIN"))
    for event in events if in_order else events[::-1]:
        bot.send(event)

    assert bot.statuses() == ["open"]


def test_a_person_reopens_and_the_next_close_updates_the_same_summary(bot, slack):
    root = bot.say(CALM)
    bot.close(root)
    [first] = bot.summaries()
    bot.send(slack.events.bot_message("CSUPPORT", "Rate us!", thread_ts=root["ts"]))
    assert bot.statuses() == ["resolved"]

    bot.reply(root, HAPPY)
    assert bot.statuses() == ["open"]
    bot.close(root, "UAGENT")

    [second] = bot.summaries()
    assert second["ts"] == first["ts"]
    assert "Resolved" in words(second) and "2 customer messages" in words(second)


@pytest.mark.parametrize(("user", "status"), [("UADMIN", "resolved"), ("UGUEST", "open")])
def test_the_shortcut_closes_from_any_message_for_staff_alone(bot, slack, user, status):
    reply = bot.reply(bot.say(CALM), ANSWER, "UADMIN")
    shortcut = slack.events.message_shortcut(reply, user, CLOSE_SHORTCUT)
    assert send_signed(bot.url, shortcut).status == 200
    bot.wait(1)

    assert bot.statuses() == [status]
    [receipt] = slack.wait_for(lambda: slack.responses(shortcut))
    assert receipt["response_type"] == "ephemeral"


def test_three_working_days_of_silence_close_it_as_gone_quiet(bot):
    bot.wait(3 * DAY)
    bot.say(CALM)
    bot.wait(5 * DAY - HOUR)  # From Thursday, over the weekend.
    assert bot.statuses() == ["open"]

    bot.wait(HOUR)
    assert bot.statuses() == ["quiet"]
    assert "Went quiet" in words(bot.summaries()[0])
    assert "1 went quiet" in words(bot.report())


def test_an_alert_times_out_only_once_it_was_answered(bot, slack):
    root = bot.say(ANGRY)
    bot.send(slack.events.bot_message("CSUPPORT", "We got your message.", thread_ts=root["ts"]))
    bot.wait(30 * DAY)
    assert bot.statuses() == ["open"]

    bot.reply(root, ANSWER, "UADMIN")
    bot.wait(7 * DAY)
    assert bot.statuses() == ["quiet"]
