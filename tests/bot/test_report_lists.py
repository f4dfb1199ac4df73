"""Every figure leads to its conversations."""

import re

from tests.bot.harness import ANGRY, ANSWER, CALM, DAY, HAPPY, buttons
from tests.fake_slack import pings, words


def customers(view):
    return re.findall(r"\*(Customer \d+)\*", words(view))


def test_each_figure_lists_as_many_conversations_as_it_counted(bot, slack):
    angry, recovered, *_ = bot.crowd([ANGRY, ANGRY, CALM, HAPPY])
    bot.press(bot.alerts()[0], "I'm on it")
    bot.reply(recovered, ANSWER, "UADMIN")
    bot.reply(recovered, HAPPY, recovered["user"])
    bot.close(recovered)
    report = bot.report()
    bot.wait(60)
    bot.crowd([ANGRY])

    [menu] = [b["elements"][-1] for b in report["blocks"] if b["type"] == "actions"]
    labels = [option["text"]["text"] for option in menu["options"]]
    assert {"All conversations (4)", "Alert taken (1)", "Resolved (1)"} <= set(labels)
    for label in labels:
        if not label.startswith("Needs attention"):
            listed = bot.follow(report, label)
            assert label in words(listed) and f"({len(customers(listed))})" in label
    worst = words(bot.follow(report, "Angry (2)")["blocks"][3])
    assert angry["ts"].replace(".", "") in worst and "🙋 *Sam Supervisor*" in worst


def test_a_long_list_turns_pages_and_leads_to_the_period_before(bot):
    bot.crowd([ANGRY])
    bot.wait(8 * DAY)
    bot.crowd([CALM] * 22)

    first = bot.follow(bot.report(), "All conversations (22)")
    second = bot.follow(first, "Next")
    assert "21 to 22 of 22" in words(second) and buttons(second) == ["Previous"]
    assert len(set(customers(first) + customers(second))) == 22
    before = bot.follow(second, "Period before")
    assert "All conversations (1)" in words(before) and "pathetic" in words(before)
    assert customers(bot.follow(before, "Period after")) == customers(first)


def test_an_old_report_lists_what_is_stored_now(bot, slack):
    message = bot.say(ANGRY)
    report = bot.report()
    bot.send(slack.events.message_deleted(message))

    listed = words(bot.follow(report, "Angry (1)"))
    assert "Flagged as angry (0)" in listed and "pathetic" not in listed


def test_a_list_is_refused_to_all_but_supervisors_of_a_safe_channel(bot, slack):
    bot.say(ANGRY)
    report = bot.report()
    for user in ("UGUEST", "UAGENT"):
        [refusal] = bot.follow(report, "Angry (1)", user)["blocks"]
        assert "Only members of the supervisors' channel" in words(refusal)

    bot.send(slack.events.member_joined_channel("CALERTS", "UGUEST"))
    for user in ("UGUEST", "USUPERVISOR"):
        [refusal] = bot.follow(report, "Angry (1)", user)["blocks"]
        assert "has a guest" in words(refusal)


def test_customers_words_notify_nobody_from_a_list_or_from_home(bot, slack):
    slack.workspace.users["UGUEST"]["real_name"] = "<!channel> @here"
    bot.say(f"<!here> <@UADMIN> {ANGRY}")

    for view in (bot.follow(bot.report(), "Angry (1)"), bot.open_home()):
        assert "&lt;!channel&gt;" in words(view) and pings(view) == set()
