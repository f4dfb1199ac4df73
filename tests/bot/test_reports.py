import json

import pytest

from tests.bot.harness import ANGRY, ANSWER, CALM, DAY, HAPPY, HOUR, MINUTE, link_to
from tests.fake_slack import send_signed, words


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

    assert "Volume: *2 conversations* · before: 1\n" in report
    assert "Flagged as angry: *1 conversation* · before: 0\n" in report
    assert "3 customer messages · 1 angry message ·" in report
    assert "26 Feb 2026 to 5 Mar 2026, but what is stored starts on 2 Mar 2026" in report
    assert "%" not in report and "▲" not in report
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
        ("customer", "for #ext-customer, since"),
        ("account Ext-Customer 30 days", "for #ext-customer, since 10 Feb"),
        ("previous week for support", "for #support, 2 Mar 2026 to 8 Mar 2026: 1 conv"),
        ("1 Mar to 3 Mar", "1 conversation,"),
        ("all time", "all time: 3 conversations"),
        ("customer lsat weke", '"lsat weke" is not a clear period'),
        ("<#CRANDOM>", "seen nothing in that channel"),
        ("<https://example.com/page>", "not a link to a message"),
        ("<https://home.slack.example/archives/CSUPPORT/p1000000000000001>", "no such message"),
        ("<https://home.slack.example/archives/CSUPPORT/p1000000000000001> csv", "by itself"),
        ("yesterday csv", "No customer wrote"),
        ("help", "[period] [#channel]"),
        ("#nowhere", "seen nothing in #nowhere"),
        ("#support #ext-customer", "Name one channel"),
        ("lsat weke", "not a clear period"),
    ],
)
def test_the_report_takes_a_period_and_a_channel(busy, arguments, expected):
    assert expected in words(busy.report(arguments))


@pytest.mark.parametrize("user", ["UMEMBER", "UGUEST", "UAGENT"])
@pytest.mark.parametrize("text", ["", "csv", "#nowhere"])
def test_only_members_of_the_supervisors_channel_get_a_report(bot, user, text):
    assert bot.report(text, user) == {
        "text": "Only members of the supervisors' channel can see reports.",
        "response_type": "ephemeral",
    }


def test_what_the_model_cannot_read_is_neither_calm_nor_angry(bot, slack, cli):
    bot.say(ANGRY)
    bot.close(bot.send(slack.events.file_share("CSUPPORT", "UMEMBER")))

    report = words(bot.report())
    assert "2 customer messages (1 not readable)" in report
    assert json.loads(cli("report", "--json", "--since", "all").stdout)["flagged_share"] == 1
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


def test_a_name_that_fits_two_accounts_is_refused_unless_it_is_one_in_full(bot, slack):
    slack.workspace.add_channel("COTHER", "ext-other", ["UBOT"], connect=True)
    for channel in ("COTHER", "CCONNECT", "CSUPPORT", "CPRIVATE"):
        bot.say(CALM, channel=channel)

    assert "fits several accounts (#ext-customer, #ext-other)" in words(bot.report("ext"))
    assert "for #support," in words(bot.report("support"))


def test_a_link_gives_its_one_conversation(bot):
    root = bot.say(ANGRY)
    answer = bot.reply(root, ANSWER, "UADMIN")
    bot.reply(root, HAPPY)
    bot.say(CALM, "UMEMBER")
    notice = bot.say(ANSWER, "UADMIN", "CPRIVATE")

    for link in (link_to(root), f"<{link_to(answer)}?thread_ts={root['ts']}&amp;cid=CSUPPORT>"):
        report = words(bot.report(link))
        assert "Open:* Gus Guest in #support" in report and "2 customer messages" in report
    assert "staff are not scored" in words(bot.report(link_to(notice)))


def test_only_a_customer_who_came_back_calmer_has_recovered(bot):
    thanked, soothed, added_detail, silent, relapsed = bot.crowd([ANGRY] * 5)
    bot.reply(added_detail, CALM, added_detail["user"])
    for root in (thanked, soothed, added_detail, silent, relapsed):
        bot.reply(root, ANSWER, "UADMIN")
    for root, text in ((thanked, HAPPY), (soothed, CALM), (relapsed, HAPPY), (relapsed, ANGRY)):
        bot.reply(root, text, root["user"])

    report = bot.report()
    assert "Recovered: *2 of 5*\n" in words(report)
    listed = words(bot.follow(report, "Angry, then recovered (2)"))
    assert all(f"Customer {root['user'][1:]}*" in listed for root in (thanked, soothed))


def test_time_to_acknowledge_is_the_median_wait_of_the_alerts_that_were_taken(bot):
    bot.crowd([ANGRY] * 5)
    *taken, wrong, _ = bot.alerts()
    for alert, minutes in zip(taken, (2, 8, 90), strict=True):
        bot.wait(minutes * MINUTE)
        bot.press(alert, "I'm on it")
    bot.press(wrong, "Not angry")

    assert "Time to acknowledge: *10 min*" in (report := words(bot.report()))
    assert "3 of 4 alerts taken" in report
    bot.wait(7 * DAY)
    bot.say(CALM)
    assert "*no alerts* · before: 10 min" in words(bot.report())


def test_large_counts_get_shares_and_trends_and_worsening_accounts_come_first(bot, slack):
    weeks = {
        "always-bad": ([ANGRY] * 8 + [HAPPY] * 2, [ANGRY] * 8 + [HAPPY] * 2),
        "mending": ([ANGRY] * 6 + [HAPPY] * 4, [ANGRY] + [HAPPY] * 9),
        "small": ([HAPPY], [ANGRY] * 2),
        "souring": ([HAPPY] * 10, [ANGRY] * 5 + [HAPPY] * 5),
    }
    for week in (0, 1):
        bot.wait(week * 8 * DAY)
        for number, (name, texts) in enumerate(weeks.items()):
            slack.workspace.add_channel(f"C{number}", name, ["UBOT"], connect=True)
            bot.crowd(texts[week], f"C{number}")
    bot.crowd([ANGRY] * 5)

    report = bot.report()
    assert "*21 conversations* · ▲ 50% from 14" in words(report)
    assert "21 angry messages (56.8%)" in words(report)
    assert "0 of 21 (0%)" in words(report)
    assert [block["text"]["text"] for block in report["blocks"] if "accessory" in block] == [
        "🔴 *#souring* ▲ getting worse\n5 of 10 conversations unhappy (before: 0 of 10)",
        "⚪ *#small*\n2 of 2 conversations unhappy (before: 0 of 1)",
        "⚪ *#always-bad*\n8 of 10 conversations unhappy (before: 8 of 10)",
        "🟢 *#mending* ▼ getting better\n1 of 10 conversations unhappy (before: 6 of 10)",
    ]
    listed = words(bot.follow(report, "Show", beside="#small"))
    assert "All conversations in #small (2)" in listed and "#souring" not in listed
