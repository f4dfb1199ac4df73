"""Two workspaces in one deployment, whose people and channels have the same ids."""

import json

import pytest

from tests.bot.harness import (
    ANGRY,
    ANGRY_AGAIN,
    CALM,
    DAY,
    MINUTE,
    export_files,
    link_to,
    zipped,
)
from tests.fake_slack import BOT_USER, send_signed, words

FILE = json.dumps({"id": "t", "turns": [{"speaker": "customer", "text": ANGRY}]})


def stored(bot):
    return bot.rows("SELECT tenant, text FROM messages ORDER BY tenant, time")


def test_nothing_shows_another_workspaces_data_or_a_files(today, home, other, cli):
    cli("import", "-", input=FILE)
    secret = home.say(ANGRY)
    home.say(CALM, "UMEMBER")
    other.say(ANGRY_AGAIN)
    report = other.report()
    seen = [report, other.open_home(), other.open_settings(), other.report("csv")]
    other.wait(7 * DAY)
    seen += [*other.slack.posts(), other.slack.files.shared()]

    assert "1 conversation" in words(report) and "1 open conversation" in words(seen[1])
    assert "1 conversation" in words(other.digests()[0]) and "Olga Other" in str(seen)
    assert not any(
        each in str(seen) for each in ("pathetic", "Gus Guest", "#support", "home.slack")
    )
    assert "no such message" in other.report(link_to(secret))["text"]
    assert "2 conversations" in words(home.report("30 days"))


def test_a_card_and_the_settings_belong_to_one_workspace(home, other):
    home.say(ANGRY)
    other.configure(sensitivity="low")

    assert "no longer in use" in other.press(home.alerts()[0], "Not angry")
    assert home.rows("SELECT tenant FROM preferences") == [("TOTHER",)]
    assert home.rows("SELECT dismissed_by FROM cards") == [(None,)]


def test_each_workspace_has_its_own_staff(home, other, start, elsewhere, cli):
    home = start(oauth=True, staff="THOME:SSUPPORT")
    other = home.seen_from(elsewhere)
    home.say(ANGRY, "UAGENT")
    other.say(ANGRY, "UAGENT")

    assert home.alerts() == [] and len(other.alerts()) == 1


def test_an_import_lists_a_staff_group_with_the_workspaces_token(today, home, cli):
    export = zipped(export_files([{"type": "message", "user": "UAGENT", "text": CALM, "ts": "9"}]))
    cli("import", export, env={"CHAT_CAPSULE_STAFF": "THOME:SSUPPORT"})

    assert home.turns() == [[("staff", CALM)]]


def test_an_envelope_that_names_the_customers_workspace_stays_with_the_host(home, other, slack):
    other.slack.workspace.channels["CCONNECT"].members.remove(BOT_USER)
    home.send(slack.events.message("CCONNECT", "UEXTERNAL", ANGRY), team_id="TOTHER")

    assert stored(home) == [("THOME", ANGRY)] and other.alerts() == []


def test_a_channel_in_which_both_have_the_bot_reaches_both_while_it_is_there(home, other, slack):
    home.say(CALM, "UEXTERNAL", "CCONNECT")
    other.slack.workspace.channels["CCONNECT"].members.remove(BOT_USER)
    home.wait(MINUTE)
    home.say(ANGRY, "UEXTERNAL", "CCONNECT")

    assert stored(home) == [("THOME", CALM), ("THOME", ANGRY), ("TOTHER", CALM)]


@pytest.mark.parametrize(("has_read_it", "status"), [(True, 503), (False, 200)])
def test_slack_retries_only_if_the_other_side_may_miss_a_message(
    home, other, slack, has_read_it, status
):
    if has_read_it:
        other.say(CALM, "UEXTERNAL", "CCONNECT")
    other.slack.faults.http_error("conversations.info")
    envelope = slack.events.envelope(slack.events.message("CCONNECT", "UEXTERNAL", ANGRY))

    assert send_signed(home.url, envelope).status == status
    home.wait(1)
    assert len(home.alerts()) == 1


def test_one_workspaces_dead_token_holds_up_no_other(home, other, slack):
    slack.oauth.revoke(other.slack)
    home.wait(DAY)
    other.say(ANGRY)
    home.say(ANGRY)

    assert len(home.alerts()) == 1 and other.alerts() == []


def test_the_report_command_needs_a_workspace(today, home, other, cli):
    home.say(ANGRY)
    other.say(CALM)

    def flagged(workspace):
        figures = json.loads(cli("report", "--json", "--workspace", workspace).stdout)
        return figures["conversations"], figures["flagged_messages"]

    assert "--workspace: THOME, TOTHER" in cli("report").stderr
    assert (flagged("THOME"), flagged("TOTHER")) == ((1, 1), (1, 0))
    assert "No workspace" in cli("report", "--workspace", "TNONE").stderr
