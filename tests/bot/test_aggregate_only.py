"""With CHAT_CAPSULE_AGGREGATE_ONLY, nothing names or quotes a customer, or points at a message."""

import csv
import json
from pathlib import Path

import pytest

from tests.bot.harness import ANGRY, CALM, DAY, LEAVING, buttons, link_to
from tests.fake_slack import words


def details_in(shown):
    marks = ("Gus", "Eve", "Mia", "pathetic", "invoice", "renew", "/archives/", "list_")
    return [each for each in marks if each in str(shown)]


@pytest.fixture
def busy(start):
    bot = start(aggregate_only="true")
    bot.root = bot.say(ANGRY, "UEXTERNAL", "CCONNECT")
    bot.say(LEAVING)
    bot.close(bot.say(CALM, "UMEMBER"))
    return bot


def test_the_digest_is_the_only_post(busy, slack):
    busy.wait(7 * DAY)

    [digest] = slack.posts()
    assert "3 conversations, 1 angry" in digest["text"] and details_in(digest) == []
    assert busy.rows("SELECT kind FROM cards") == [("digest",)]


def test_the_report_home_and_the_table_give_totals(busy, slack):
    report, home = busy.report(), busy.open_home()
    busy.report("csv")
    table = slack.files.shared("DUSUPERVISOR")[-1].content.decode("utf-8-sig")

    assert details_in([report, home, table]) == []
    assert "#ext-customer" in words(report) and "Needs attention: " in words(report)
    assert "acknowledge" not in words(report)
    assert "*2 open conversations*: 1 still angry" in words(home)
    rows = csv.DictReader(table.splitlines())
    counts = [(r["account"], r["conversations"], r["flagged_conversations"]) for r in rows]
    assert counts == [("#ext-customer", "1", "1"), ("#support", "2", "0")]


def test_the_terminal_and_the_files_give_totals(busy, cli):
    text = cli("report", "--since", "all", "--html", "p.html", "--csv", "t.csv").stdout
    data = cli("report", "--since", "all", "--json").stdout
    page = Path("p.html").read_text()

    assert details_in([text, data, page, Path("t.csv").read_text()]) == []
    assert "3 conversations" in text and "3 conversations" in page and "href=" not in page
    assert json.loads(data)["flagged_messages"] == 1


def test_a_link_and_the_shortcut_are_refused(busy, slack):
    assert "aggregate-only" in words(busy.report(link_to(busy.root)))
    assert "aggregate-only" in busy.report_missed(busy.root)
    assert slack.posts() == []


def test_turning_it_on_stops_what_was_queued_and_what_old_buttons_lead_to(start, slack):
    bot = start()
    bot.say(ANGRY)
    report, [alert] = bot.report(), bot.alerts()
    bot.open_home()
    slack.faults.http_error("chat.postMessage")
    bot.say(ANGRY, "UMEMBER")
    bot = start(aggregate_only="true")
    bot.wait(60)

    assert "aggregate-only" in words(bot.follow(report, "Angry (1)"))
    assert "aggregate-only" in bot.press(alert, "I'm on it")
    [card] = slack.posts()
    assert "hidden" in words(card) and buttons(card) == []
    assert details_in([card, slack.home("USUPERVISOR")]) == []
