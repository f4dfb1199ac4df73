"""Slack's chart block, and the picture that stands in when it is refused."""

import pytest

from tests.bot.harness import ANGRY, ANSWER, CALM, DAY, HAPPY, charts, link_to, series
from tests.fake_slack import send_signed, words

PNG = b"\x89PNG"


@pytest.fixture
def two_weeks(bot):
    bot.crowd([ANGRY])
    bot.wait(7 * DAY)
    bot.crowd([ANGRY, ANGRY, CALM, CALM, CALM])
    bot.wait(DAY)
    return bot


def follow_up(bot, text=""):
    """The reply that comes after the report."""
    command = bot.slack.events.slash_command("CSUPPORT", "USUPERVISOR", text)
    report = send_signed(bot.url, command).json()
    assert report["blocks"] and not charts(report)
    [reply] = bot.slack.wait_for(lambda: bot.slack.responses(command), 30)
    assert reply["response_type"] == "ephemeral"
    return reply


def recovery(bot):
    root = bot.say(ANGRY)
    bot.reply(root, ANSWER, "UADMIN")
    return root, bot.reply(root, HAPPY)


def test_a_report_is_followed_by_its_trend_beside_the_period_before(two_weeks):
    [chart] = charts(follow_up(two_weeks))

    assert chart["axis_config"]["categories"][-2:] == ["Mon 9", "Tue 10"]
    assert series(chart) == {"This period": [0] * 6 + [2, 0], "Period before": [0] * 6 + [1, 0]}


@pytest.mark.parametrize("period", ["36h", "since yesterday", "30 days", "1 year", "all time"])
def test_any_period_fits_the_chart_and_loses_no_conversation(two_weeks, period):
    [chart] = charts(follow_up(two_weeks, period))

    assert sum(series(chart)["This period"]) == (2 if period[-1] in "hy" else 3)


def test_a_linked_conversation_is_followed_by_its_curve(bot):
    [chart] = charts(follow_up(bot, link_to(recovery(bot)[0])))

    angry, happy = series(chart)["Customer"]
    assert angry < 1 and happy > 2


def test_a_reports_refused_chart_goes_to_the_asker_as_a_picture(two_weeks, slack):
    slack.faults.refuse_charts = True

    assert "in your direct messages" in words(follow_up(two_weeks))
    [picture] = slack.files.shared()
    assert picture.channel == "DUSUPERVISOR" and picture.content.startswith(PNG)


def test_a_summarys_picture_is_in_its_thread_and_follows_the_conversation(bot, slack):
    slack.faults.refuse_charts = True
    root, thanks = recovery(bot)
    bot.close(root)
    [first] = slack.files.shared("CALERTS")
    assert first.thread_ts == bot.alerts()[0]["ts"] and first.content.startswith(PNG)

    bot.reply(root, ANSWER, "UADMIN")
    assert slack.files.shared() == [first]
    more = bot.reply(root, CALM)
    [second] = slack.files.shared()
    assert second.content != first.content and second.thread_ts == first.thread_ts

    for message in (more, thanks):
        bot.deliver(slack.events.message_deleted(message))
    bot.wait(1)
    assert slack.files.shared() == []


@pytest.mark.parametrize("step", ["files.getUploadURLExternal", "upload_url"])
def test_a_failed_upload_is_tried_again_and_doubles_no_summary(start, slack, step):
    bot = start()
    slack.faults.refuse_charts = True
    slack.faults.http_error(step)
    bot.close(recovery(bot)[0])
    assert len(bot.summaries()) == 1 and slack.files.shared() == []

    bot = start()
    bot.wait(60)
    assert len(bot.summaries()) == len(slack.files.shared()) == 1


def test_an_app_that_may_not_upload_still_posts_and_says_what_it_lacks(two_weeks, slack):
    slack.faults.refuse_charts = True
    slack.scopes -= {"files:write"}
    two_weeks.close(recovery(two_weeks)[0])

    assert "😠 → 😊" in words(two_weeks.summaries()[-1])
    assert two_weeks.rows("SELECT * FROM outbox") == []
    assert "reinstall" in words(follow_up(two_weeks))
    assert "reinstall" in words(two_weeks.report("csv"))
