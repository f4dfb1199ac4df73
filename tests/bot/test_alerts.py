import re

import pytest

from tests.bot.harness import ANGRY, ANGRY_AGAIN, ANSWER, CALM, HAPPY, HOUR
from tests.fake_slack import pings, words


def test_an_angry_customer_gets_one_card_that_says_who_where_what_and_how_sure(bot, slack):
    root = bot.say(ANGRY)

    [card] = slack.posts()
    assert card["channel"] == "CALERTS"
    for expected in ("Gus Guest", "#support", ANGRY, "No reply yet"):
        assert expected in words(card)
    assert re.search(r"\d+% sure", words(card))
    assert f"/archives/CSUPPORT/p{root['ts'].replace('.', '')}" in words(card)


def test_a_calm_conversation_posts_nothing(bot, slack):
    root = bot.say(CALM)
    bot.reply(root, ANSWER, "UADMIN")
    bot.reply(root, HAPPY)

    assert bot.turns() == [[("customer", CALM), ("staff", ANSWER), ("customer", HAPPY)]]
    assert slack.posts() == []


def test_later_turns_update_the_card(bot, slack):
    root = bot.say(ANGRY)
    bot.reply(root, ANGRY_AGAIN)
    [card] = slack.posts()
    assert ANGRY in words(card) and ANGRY_AGAIN in words(card)
    assert "is still angry" in words(card)

    bot.reply(root, ANSWER, "UADMIN")
    bot.reply(root, HAPPY)
    [card] = slack.posts()
    for expected in ("has calmed down", "Staff have replied", "😠 angry → 😠 angry → 😊 happy"):
        assert expected in words(card)


def test_a_turn_that_changes_nothing_on_the_card_makes_no_call(bot, slack):
    root = bot.say(ANGRY)
    bot.reply(root, ANSWER, "UADMIN")
    bot.reply(root, "Let me know how that goes.", "UADMIN")

    assert len(slack.calls("chat.update")) == 1


@pytest.mark.parametrize("pause", ["four hours", "a close"])
def test_fresh_anger_gets_a_new_card_that_links_to_the_old(bot, pause):
    root = bot.say(ANGRY)
    bot.wait(4 * HOUR) if pause == "four hours" else bot.close(root)
    bot.reply(root, ANGRY_AGAIN)

    old, new = bot.alerts()
    assert "thread_ts" not in new
    assert f"/archives/CALERTS/p{old['ts'].replace('.', '')}" in words(new)
    assert ANGRY not in words(new) and ANGRY_AGAIN not in words(old)


def test_a_close_counts_even_when_it_is_handled_together_with_the_next_anger(bot, slack):
    root = bot.say(ANGRY)
    bot.deliver(slack.events.reaction_added(root, "UADMIN"))
    bot.reply(root, ANGRY_AGAIN)

    assert len(bot.alerts()) == 2


def test_mending_a_typo_hours_later_is_not_fresh_anger(bot, slack):
    root = bot.say(ANGRY)
    bot.wait(5 * HOUR)
    bot.send(slack.events.message_changed(root, ANGRY + " Really."))

    [card] = slack.posts()
    assert "Really." in words(card)


def test_an_edit_into_anger_alerts(bot, slack):
    root = bot.say(CALM)
    bot.send(slack.events.message_changed(root, ANGRY))

    assert len(bot.alerts()) == 1


@pytest.mark.parametrize("change", ["message_deleted", "tombstone", "edit"])
def test_text_that_is_taken_back_leaves_every_card(bot, slack, change):
    root = bot.say(ANGRY)
    bot.reply(root, HAPPY)
    bot.close(root)
    assert all("pathetic" in words(post) for post in slack.posts())

    if change == "edit":
        bot.send(slack.events.message_changed(root, CALM))
    else:
        bot.send(getattr(slack.events, change)(root))

    alert, summary = slack.posts()
    assert "withdrawn" in words(alert)
    assert "pathetic" not in words(alert) + words(summary)
    assert bot.rows("SELECT * FROM messages WHERE text LIKE '%pathetic%' OR flagged") == []


def test_anger_deleted_before_its_card_went_out_posts_nothing(bot, slack):
    slack.faults.rate_limit("chat.postMessage", retry_after=30)
    root = bot.say(ANGRY)
    bot.send(slack.events.message_deleted(root))
    bot.wait(60)

    assert slack.posts() == []
    assert bot.rows("SELECT * FROM outbox") == []


def test_a_card_follows_its_message_when_an_earlier_one_arrives_late(bot, slack):
    late = slack.events.message("CSUPPORT", "UGUEST", CALM)
    angry = bot.say(ANGRY)
    bot.send(late)
    bot.reply(angry, ANGRY_AGAIN)

    assert len(bot.turns()) == 1
    [card] = slack.posts()
    assert ANGRY_AGAIN in words(card)


def test_quoted_anger_and_forwards_are_not_the_authors_words(bot, slack):
    bot.say(f"&gt; {ANGRY}\n{CALM}")
    bot.say("", "UMEMBER", attachments=[{"is_share": True, "text": ANGRY}])

    assert len(bot.turns()) == 2
    assert slack.posts() == []


def test_words_that_are_only_in_blocks_are_read(bot):
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": ANGRY}]}
    bot.say("", blocks=[{"type": "rich_text", "elements": [section]}])

    assert len(bot.alerts()) == 1


def test_the_longest_message_and_name_fit_a_card(bot, slack):
    slack.workspace.add_user("ULONG", "<&>" * 200, "guest")
    root = bot.say(f"{ANGRY} {ANGRY_AGAIN} " * 2 + "&amp;" * 8000, "ULONG")
    bot.close(root)

    assert len(bot.alerts()) == len(bot.summaries()) == 1
    assert not any(map(pings, slack.posts()))


def test_a_card_that_a_supervisor_deleted_stays_deleted(bot, slack):
    root = bot.say(ANGRY)
    slack.events.message_deleted(slack.posts()[0])
    bot.reply(root, ANSWER, "UADMIN")

    assert slack.posts() == []
    assert bot.rows("SELECT * FROM outbox") == []


def test_a_card_moves_when_the_supervisors_channel_is_changed(start, slack):
    root = start().say(ANGRY)
    slack.workspace.add_channel("CLEADS", "leads", ["UADMIN", "UBOT"], private=True)
    start(alert_channel="CLEADS").reply(root, ANGRY_AGAIN)

    assert [post["channel"] for post in slack.posts()] == ["CLEADS"]
