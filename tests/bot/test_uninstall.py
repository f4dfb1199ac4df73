import pytest

from chat_capsule.model.runtime.errors import UserError
from tests.bot.harness import ANGRY, CALM, DAY, HAPPY, MINUTE, export_files, on_disk, zipped

TRACES = ("THOME", "pathetic", "Gus Guest", "USUPERVISOR", "CALERTS")


@pytest.fixture
def used(bot, slack):
    """A workspace with a row in nearly every table."""
    slack.faults.refuse_charts = True
    bot.configure(people=["USUPERVISOR"])
    root = bot.say(ANGRY)
    bot.reply(root, HAPPY)
    bot.close(root)
    bot.wait(31 * DAY)
    bot.say(ANGRY)
    bot.open_home()
    assert bot.rows("SELECT * FROM digests")
    assert bot.rows("SELECT * FROM pictures") and all(each in on_disk() for each in TRACES)
    return bot


def traces():
    return [each for each in TRACES if each in on_disk()]


def test_an_uninstall_purges_that_workspace_alone(used, slack, cli):
    other = export_files([{"type": "message", "user": "UMEMBER", "text": CALM, "ts": "9"}])
    cli("import", zipped({name: text.replace("THOME", "TOTHER") for name, text in other.items()}))
    late = used.deliver(slack.events.message("CSUPPORT", "UGUEST", ANGRY))
    used.deliver(slack.events.app_uninstalled())
    used.deliver(late)
    used.wait(MINUTE)
    assert traces() == [] and used.rows("SELECT * FROM pictures") == []

    used.wait(8 * DAY)
    assert traces() == [] and used.turns() == [[("customer", CALM)]]


def test_a_purge_that_a_stop_cut_short_is_finished_at_the_next_start(used, slack, start):
    used.deliver(slack.events.app_uninstalled())
    with pytest.raises(UserError, match="account_inactive"):
        start()

    assert traces() == []


def test_another_workspaces_uninstall_and_one_before_a_reinstall_purge_nothing(bot, slack):
    bot.say(CALM)
    event = slack.events.app_uninstalled()
    slack.workspace.installed = True
    bot.send(event, team_id="TCUSTOMER")
    bot.send(event, event_time=int(bot.clock.now) - 5 * MINUTE)
    bot.say(ANGRY, "UMEMBER")

    assert len(bot.turns()) == 2 and len(bot.alerts()) == 1


def test_a_revoked_token_is_logged_and_purges_nothing(bot, slack, caplog):
    bot.say(CALM)
    bot.send(slack.events.tokens_revoked())

    assert "revoked SLACK_BOT_TOKEN" in caplog.text and len(bot.turns()) == 1


def test_the_command_purges_after_asking(used, cli):
    assert "only: THOME" in cli("purge", "--workspace", "THOM", "--yes").stderr
    assert cli("purge", "--workspace", "THOME", input="n\n").exit_code == 1 and traces()

    assert cli("purge", "--workspace", "THOME", "--yes").exit_code == 0
    assert traces() == []
