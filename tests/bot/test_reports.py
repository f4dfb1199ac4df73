import math
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from chat_capsule.bot.reports.periods import parse_period
from chat_capsule.model.runtime.errors import UserError
from tests.bot.harness import ANGRY, ANSWER, CALM, DAY, HAPPY, HOUR
from tests.fake_slack import send_signed, words

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2026, 3, 18, 15, 30, tzinfo=BERLIN).timestamp()


@pytest.fixture
def busy(bot):
    bot.close(bot.say(CALM))
    bot.wait(10 * DAY)
    root = bot.say(CALM, "UMEMBER")
    bot.reply(root, ANSWER, "UADMIN")
    bot.reply(root, HAPPY, "UMEMBER")
    bot.close(root)
    bot.say(ANGRY, "UEXTERNAL", "CCONNECT")
    return bot


def test_the_report_gives_the_last_weeks_figures_and_what_needs_attention(busy):
    report = words(busy.report())

    assert "2 conversations, 3 customer messages" in report
    assert "1 message (33.3%) in 1 conversation" in report
    assert "1 open · 1 resolved" in report
    assert "1 positive · 1 negative" in report
    assert "Needs attention (1)" in report
    assert "Eve External" in report and "no reply since" in report and "/CCONNECT/p" in report
    assert "Mia Member" not in report


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("30 days", "3 conversations"),
        ("<#CSUPPORT|support> last month", "2 conversations"),
        ("today <#CCONNECT>", "1 conversation,"),
        ("#Support", "1 conversation,"),
        ("yesterday", "No customer wrote"),
        ("help", "[period] [#channel]"),
        ("#nowhere", "seen nothing in #nowhere"),
        ("#support #ext-customer", "Name one channel"),
        ("lsat weke", "not a clear period"),
    ],
)
def test_the_report_takes_a_period_and_a_channel(busy, arguments, expected):
    assert expected in words(busy.report(arguments))


@pytest.mark.parametrize("user", ["UMEMBER", "UGUEST", "UAGENT"])
def test_only_members_of_the_supervisors_channel_get_a_report(busy, user):
    assert busy.report(user=user) == {
        "text": "Only members of the supervisors' channel can see reports.",
        "response_type": "ephemeral",
    }


def test_what_the_model_cannot_read_is_neither_calm_nor_angry(bot, slack):
    bot.say(ANGRY)
    bot.close(bot.send(slack.events.file_share("CSUPPORT", "UMEMBER")))

    report = words(bot.report())
    assert "2 customer messages (1 not readable)" in report
    assert "1 message (100.0%)" in report
    assert "Satisfaction: not sure" in words(bot.summaries()[0])


def test_with_no_staff_list_the_report_suggests_those_who_answer_most(start):
    bot = start()
    for _ in range(3):
        bot.wait(HOUR)
        root = bot.say(CALM)
        bot.reply(root, ANSWER, "UAGENT")
    bot.reply(root, "Same here.", "UMEMBER")
    assert "`CHAT_CAPSULE_STAFF=UAGENT` (Alex Agent)" in words(bot.report())

    assert "CHAT_CAPSULE_STAFF" not in words(start(staff="UAGENT").report())


def test_a_slow_report_follows_by_the_response_url(bot, slack):
    command = slack.events.slash_command("CSUPPORT", "USUPERVISOR")
    # Holding the fake's lock stalls the membership check past the acknowledgement.
    with slack.workspace.lock:
        assert "Working on the report" in send_signed(bot.url, command).text

    [answer] = slack.wait_for(lambda: slack.responses(command))
    assert answer["response_type"] == "ephemeral"
    assert "Emotion report" in words(answer)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "2026-03-11 15:30"),
        ("Today", "2026-03-18 00:00"),
        ("this week", "2026-03-16 00:00"),
        ("this month", "2026-03-01 00:00"),
        ("week", "2026-03-11 15:30"),
        ("the last 2 weeks", "2026-03-04 15:30"),
        ("30d", "2026-02-16 15:30"),
        ("30", "2026-02-16 15:30"),
        ("24h", "2026-03-17 15:30"),
        ("since yesterday", "2026-03-17 00:00"),
        ("monday", "2026-03-16 00:00"),
        ("february", "2026-02-01 00:00"),
        ("2025", "2025-01-01 00:00"),
        ("2026-01-02", "2026-01-02 00:00"),
        ("2026/01/02", "2026-01-02 00:00"),
        ("2026-01-02T08:00:00Z", "2026-01-02 09:00"),
        ("31/01/2026", "2026-01-31 00:00"),
        ("Jan 2, 2026", "2026-01-02 00:00"),
    ],
)
def test_periods_as_people_type_them(text, start):
    expected = datetime.fromisoformat(start).replace(tzinfo=BERLIN).timestamp()

    assert parse_period(text, NOW, BERLIN) == (expected, math.inf)


@pytest.mark.parametrize(
    "text",
    ["01/02/2026", "2026-02-30", "2030-01-01", "soon", "99999999 years", "9" * 5000],
    ids=len,
)
def test_a_period_that_is_unclear_or_in_the_future_is_refused(text):
    with pytest.raises(UserError, match="try `today`"):
        parse_period(text, NOW, BERLIN)
