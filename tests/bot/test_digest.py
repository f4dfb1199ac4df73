from datetime import datetime

import pytest

from tests.bot.harness import ANGRY, CALM, DAY, HOUR, MINUTE, charts, series
from tests.fake_slack import words


def until(bot, moment):
    bot.wait(datetime.fromisoformat(moment).timestamp() - bot.clock.now)


def test_the_weekly_digest_comes_when_the_week_starts_and_names_nobody(bot):
    bot.crowd([ANGRY, CALM, CALM, CALM, CALM])
    until(bot, "2026-03-09 08:59Z")
    bot.say(CALM)
    assert bot.digests() == []

    bot.wait(MINUTE)
    [digest] = bot.digests()
    assert "*Weekly digest*, 2 Mar 2026 to 8 Mar 2026: 5 conversations, 1 angry" in digest["text"]
    assert series(charts(digest)[0]) == {"This period": [1, 0, 0, 0, 0, 0, 0]}
    assert "Customer" not in words(digest) and "pathetic" not in words(digest)
    assert "pathetic" in words(bot.follow(digest, "Angry (1)"))
    assert "Only members" in words(bot.follow(digest, "Angry (1)", "UAGENT"))


def test_a_first_start_posts_none_and_restarts_double_none(start, clock):
    bot = start()
    clock.now -= 3 * DAY
    bot.deliver(bot.slack.events.message("CSUPPORT", "UGUEST", CALM))
    bot.wait(3 * DAY)
    bot.say(CALM, "UMEMBER")
    assert bot.digests() == []

    clock.now += 8 * DAY
    for _ in range(2):
        bot = start()
        bot.wait(MINUTE)
        assert len(bot.digests()) == 1


def test_a_clock_that_is_set_back_or_a_new_time_zone_doubles_none(bot):
    bot.say(CALM)
    until(bot, "2026-03-09 09:00Z")
    bot.wait(-DAY)
    bot.wait(DAY)
    bot.configure(timezone="America/Los_Angeles")
    bot.wait(DAY)

    assert len(bot.digests()) == 1


@pytest.mark.parametrize(
    ("eve", "first_due"),
    [("2026-03-28", "2026-03-29 01:00Z"), ("2026-10-24", "2026-10-25 00:00Z")],
    ids=["the hour is skipped", "the hour comes twice"],
)
def test_a_daily_digest_comes_once_when_the_clocks_change(start, eve, first_due):
    bot = start(timezone="Europe/Berlin", working_days="mon-sun")
    bot.configure(digest="daily", digest_hour="2")
    until(bot, f"{eve} 12:00Z")
    bot.say(CALM)
    bot.wait(datetime.fromisoformat(first_due).timestamp() - bot.clock.now - MINUTE)
    assert bot.digests() == []

    for step in (MINUTE, HOUR, HOUR):
        bot.wait(step)
        assert len(bot.digests()) == 1


def test_mondays_daily_digest_covers_the_weekend_in_the_teams_zone(bot):
    bot.configure(digest="daily", timezone="Asia/Tokyo")
    for moment in ("2026-03-05 16:00Z", "2026-03-07 12:00Z", "2026-03-08 15:30Z"):
        until(bot, moment)
        bot.crowd([CALM])
    assert bot.digests() == []

    until(bot, "2026-03-09 00:00Z")
    [digest] = bot.digests()
    assert "*Daily digest*, 6 Mar 2026 to 8 Mar 2026: 2 conversations" in digest["text"]


def test_no_digest_when_it_is_off_or_nobody_wrote(bot):
    bot.wait(7 * DAY)
    bot.configure(digest="off")
    bot.say(CALM)
    bot.wait(7 * DAY)

    assert bot.digests() == []


def test_a_digest_waits_for_a_safe_channel_and_outlasts_a_refused_chart(bot, slack):
    bot.crowd([ANGRY] * 5)
    bot.send(slack.events.member_joined_channel("CALERTS", "UGUEST"))
    bot.wait(7 * DAY)
    assert bot.digests() == []

    slack.faults.refuse_charts = True
    slack.workspace.channels["CALERTS"].members.remove("UGUEST")
    bot.wait(MINUTE)
    [digest], [picture] = bot.digests(), slack.files.shared("CALERTS")
    assert picture.thread_ts == digest["ts"]
