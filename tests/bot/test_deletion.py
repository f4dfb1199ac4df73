"""Within a minute, a deleted message leaves the files, the queues, our cards and App Home."""

import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from chat_capsule.bot.policy.revisions import tombstone
from chat_capsule.bot.records import Message
from chat_capsule.bot.store import messages, wiping
from chat_capsule.bot.store.database import Database
from tests.bot.harness import ANGRY, CALM, MINUTE, on_disk
from tests.fake_slack import words

SECRET = f"Zanzibar! {ANGRY}"


@pytest.mark.parametrize("text", [SECRET, SECRET + " Zanzibar" * 2000], ids=["short", "long"])
@pytest.mark.parametrize("how", ["deletion", "tombstone", "edit"])
def test_the_words_leave_the_files_the_cards_and_home(bot, slack, text, how):
    root = bot.say(text)
    bot.close(root)
    bot.reply(root, CALM)
    assert "Zanzibar" in on_disk() and "Zanzibar" in words(bot.open_home())
    assert sum("Zanzibar" in words(post) for post in slack.posts()) == 2

    events = slack.events
    remove = {"deletion": events.message_deleted, "tombstone": events.tombstone}.get(how)
    bot.deliver(remove(root) if remove else events.message_changed(root, CALM))
    bot.wait(MINUTE)
    assert "Zanzibar" not in on_disk() + str(slack.posts()) + str(slack.home("USUPERVISOR"))
    assert CALM in on_disk() and CALM in words(slack.home("USUPERVISOR"))


def test_a_deletion_clears_the_scores_and_a_late_copy_leaves_no_trace(bot, slack):
    root = bot.say(SECRET)
    bot.send(slack.events.message_deleted(root))
    bot.wait(MINUTE)
    bot.deliver(root)
    bot.wait(MINUTE)

    assert bot.rows("SELECT emotion, intent, anger, mood FROM messages") == [(None, None, 0, 0)]
    assert "Zanzibar" not in on_disk()


def test_home_is_redrawn_after_a_restart_and_an_outage(start, slack):
    bot = start()
    root = bot.say(SECRET)
    bot.open_home()
    bot.open_home("UMEMBER")
    bot = start()
    slack.faults.http_error("views.publish")
    bot.send(slack.events.message_deleted(root))
    assert "Zanzibar" in words(slack.home("USUPERVISOR"))

    bot.wait(MINUTE)
    assert "Zanzibar" not in words(slack.home("USUPERVISOR"))
    assert bot.rows("SELECT person FROM homes") == [("USUPERVISOR",)]


@pytest.mark.parametrize("filed_first", [True, False])
def test_it_leaves_the_files_while_slack_is_down(start, slack, filed_first):
    root = slack.events.message("CSUPPORT", "UGUEST", SECRET)
    if filed_first:
        start().send(root)
    bot = start()
    slack.faults.http_error("*", times=None)
    bot.send(root)
    bot.deliver(slack.events.message_deleted(root))
    bot.wait(MINUTE)
    assert bot.rows("SELECT id FROM inbox") and "Zanzibar" not in on_disk()

    slack.faults.clear()
    bot.wait(5 * MINUTE)
    assert bot.turns() == [] and "Zanzibar" not in str(slack.posts())


def test_a_card_in_an_unsafe_channel_is_hidden_until_it_can_be_drawn(bot, slack):
    root = bot.say(SECRET)
    bot.send(slack.events.member_joined_channel("CALERTS", "UGUEST"))
    bot.send(slack.events.message_deleted(root))
    [card] = slack.posts("CALERTS")
    assert "hidden" in words(card) and "Zanzibar" not in str(card) and "Gus" not in str(card)

    slack.workspace.channels["CALERTS"].members.remove("UGUEST")
    bot.wait(MINUTE)
    assert "withdrawn" in words(slack.posts("CALERTS")[0])


def test_a_removal_goes_before_new_cards(bot, slack):
    root = bot.say(SECRET)
    bot.deliver(slack.events.message("CSUPPORT", "UMEMBER", ANGRY))
    bot.send(slack.events.message_deleted(root))

    sent = [call.method for call in slack.calls() if call.method.startswith("chat.")]
    assert sent == ["chat.postMessage", "chat.update", "chat.postMessage"]


def test_a_reader_delays_the_wipe_and_no_longer(bot, slack):
    root = bot.say(SECRET)
    with bot.database.read() as db:
        db.execute("SELECT * FROM messages").fetchall()
        bot.deliver(slack.events.message_deleted(root))
        bot.wait(20)
        assert "Zanzibar" in on_disk()

    bot.wait(5)
    assert "Zanzibar" not in on_disk()


@pytest.mark.parametrize("auto_vacuum", ["NONE", "FULL"])
def test_no_copy_is_left_where_sqlite_has_moved_rows(auto_vacuum):
    """With `secure_delete` and a checkpoint alone, a few of these would stay."""
    chance, path = random.Random(1), Path("chat-capsule.db")
    Database(path).close()
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA auto_vacuum = {auto_vacuum}; VACUUM")
    kept = {
        n: Message(*"TSCcc", str(n), "U", "customer", "", *[1.5] * 4, True, False, text)
        for n in range(3000)
        for text in [f"[[{n}]] some words " * chance.randint(1, 20)]
    }
    with Database(path) as database:
        with database.write() as db:
            for message in kept.values():
                messages.save(db, message)
                messages.save_scores(db, [message._replace(emotion="neutral", anger=0.3)])
        for _ in range(4):
            with database.write() as db:
                for number in chance.sample(sorted(kept), 600):
                    messages.save(db, tombstone(kept.pop(number)))
                wiping.note_removal(db)
            assert wiping.wipe(database)
            assert set(map(int, re.findall(r"\[\[(\d+)\]\]", on_disk()))) <= kept.keys()
        with database.read() as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            texts = db.execute("SELECT text FROM messages WHERE NOT deleted").fetchall()
    assert sorted(texts) == sorted((message.text,) for message in kept.values())
