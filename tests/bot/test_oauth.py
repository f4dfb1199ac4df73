"""Add to Slack: the flow, its refusals and the uninstall."""

import os
from pathlib import Path

import pytest

from chat_capsule.bot.slack.manifest import SCOPES
from tests.bot.harness import ANGRY, CALM, MINUTE, free_port, on_disk, serving
from tests.bot.installing import OAUTH, add_to_slack, begin, come_back, set_up, visit
from tests.fake_slack import emulate, send_signed, words
from tests.fake_slack.waiting import wait_for

LOG = Path("serve.log")


def test_an_install_leads_to_an_alert_and_outlasts_a_restart(start, slack, caplog):
    caplog.set_level("DEBUG", "chat_capsule.bot")
    bot = start(oauth=True)
    link, query, _ = begin(bot.url)
    assert link.startswith(slack.api_url.replace("api/", "oauth/v2/authorize?"))
    assert query["scope"].split(",") == list(SCOPES) and not query.get("user_scope")
    set_up(bot)

    bot = start(oauth=True)
    bot.say(ANGRY)
    assert bot.press(bot.alerts()[0], "I'm on it") == "" and "Sam" in words(bot.alerts()[0])
    assert "xox" not in caplog.text and "xoxe-" not in on_disk() and "xoxb-" not in on_disk()


def test_a_workspace_off_the_list_is_turned_away(start, slack):
    slack.workspace.name = "<b>Home</b>"
    bot = start(oauth=True, workspaces="TOTHER")
    page = add_to_slack(bot)
    assert page.status == 403 and "THOME" in page.text and not slack.workspace.installed

    bot.say(ANGRY)
    assert "not set up" in bot.interact(slack.events.slash_command("CSUPPORT", "UADMIN"))
    assert "THOME" not in on_disk()
    assert "Added to &lt;b&gt;Home" in add_to_slack(start(oauth=True)).text


def test_a_workspace_taken_off_the_list_is_not_served_but_its_uninstall_purges(home, start, slack):
    home.say(CALM)
    bot = start(oauth=True, workspaces="TOTHER")
    bot.say(ANGRY)
    assert bot.turns() == [[("customer", CALM)]]

    bot.send(slack.events.app_uninstalled())
    assert bot.turns() == []


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"cookie": ""}, "another browser"),
        ({"state": "forged", "cookie": "slack-app-oauth-state=forged"}, "expired"),
        ({"code": "forged"}, "Slack refused the code"),
        ({"error": "access_denied"}, "cancelled"),
        ({"error": "<script>call 555</script>"}, "did not finish"),
    ],
)
def test_a_bad_return_installs_nothing(start, slack, change, text):
    bot = start(oauth=True)
    _, query, cookie = begin(bot.url)
    code = slack.oauth.approve(slack, "UADMIN", SCOPES)
    page = come_back(bot.url, **{"cookie": cookie, "code": code, "state": query["state"]} | change)

    assert text in page.text and "call 555" not in page.text
    assert bot.rows("SELECT * FROM installations") == []


def test_only_a_signed_request_reaches_a_workspace(home, slack):
    for event in (slack.events.message("CSUPPORT", "UGUEST", ANGRY), {"type": "app_uninstalled"}):
        assert send_signed(home.url, slack.events.envelope(event), secret="wrong").status == 401
    home.wait(1)

    assert home.turns() == [] and home.rows("SELECT * FROM installations")
    assert "abc" in send_signed(home.url, {"type": "url_verification", "challenge": "abc"}).text


def test_installing_again_keeps_all_and_gives_no_say_over_the_channel(home, slack):
    home.say(ANGRY)
    add_to_slack(home, "UMEMBER")
    home.say(ANGRY, "UAGENT")

    assert len(home.alerts()) == 2 and slack.posts("DUMEMBER") == []
    request = slack.posts("DUSUPERVISOR")[0]
    assert "Only the installer" in words(home.follow(request, "Pick a channel", "UMEMBER"))


def test_the_installer_is_told_of_an_unsafe_channel(home, slack):
    home.send(slack.events.member_joined_channel("CALERTS", "UGUEST"))

    assert "has a guest" in slack.posts("DUSUPERVISOR")[-1]["text"]


@pytest.mark.parametrize("order", [1, -1])
def test_an_uninstall_purges_one_workspace_and_its_tokens(home, other, slack, order):
    home.say(ANGRY)
    [(sealed,)] = home.rows("SELECT sealed_tokens FROM installations WHERE tenant = 'THOME'")
    for event in [slack.events.tokens_revoked(), slack.events.app_uninstalled()][::order]:
        home.send(event)
    home.say(ANGRY)
    other.say(CALM)
    home.wait(MINUTE)

    assert not any(trace in on_disk() for trace in ("THOME", "pathetic", sealed.decode()))
    assert other.turns() == [[("customer", CALM)]]


def test_an_install_straight_after_an_uninstall_starts_clean_and_survives_its_retry(home, slack):
    home.say(CALM)
    uninstall = slack.events.envelope(slack.events.app_uninstalled())
    send_signed(home.url, uninstall)
    home.clock.now += 5
    set_up(home)
    send_signed(home.url, uninstall, retry=1)
    home.say(ANGRY)

    assert home.turns() == [[("customer", ANGRY)]] and len(home.alerts()) == 1


def test_revoked_tokens_are_dropped_and_the_data_waits_for_a_new_install(home, slack):
    home.send(slack.events.tokens_revoked(bots=(), people=["UADMIN"]))
    home.say(CALM)
    slack.oauth.revoke(slack)
    home.send(slack.events.tokens_revoked())
    assert home.rows("SELECT sealed_tokens FROM installations") == [(None,)]

    add_to_slack(home)
    assert "1 conversation" in words(home.report())


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"CHAT_CAPSULE_WORKSPACES": ""}, "CHAT_CAPSULE_WORKSPACES is not set"),
        ({"CHAT_CAPSULE_WORKSPACES": "*"}, "CHAT_CAPSULE_WORKSPACES is not valid"),
        ({"CHAT_CAPSULE_TOKEN_KEY": ""}, "openssl rand"),
        ({"CHAT_CAPSULE_TOKEN_KEY": "short-secret"}, "CHAT_CAPSULE_TOKEN_KEY is not valid"),
        ({"SLACK_CLIENT_SECRET": ""}, "SLACK_CLIENT_SECRET is not set"),
        ({"SLACK_BOT_TOKEN": "xoxb-secret"}, "is for one workspace"),
        ({"CHAT_CAPSULE_ALERT_CHANNEL": "CALERTS"}, "is for one workspace"),
        ({"CHAT_CAPSULE_STAFF": "UAGENT"}, "T123:U456"),
    ],
)
def test_a_bad_setting_gets_one_sentence(cli, slack, change, complaint):
    result = cli("serve", "--port", free_port(), env=slack.environ() | OAUTH | change)

    [sentence] = result.stderr.splitlines()
    assert result.exit_code == 1 and complaint in sentence and "-secret" not in sentence


def test_against_the_independent_emulator():
    port = free_port()
    url = f"http://127.0.0.1:{port}/slack/events"
    with emulate(url) as emulator:
        admin, channels = emulator.client("admin"), emulator.channels
        me = admin.auth_test()
        settings = emulator.environ() | OAUTH | {"CHAT_CAPSULE_WORKSPACES": me["team_id"]}
        settings["SLACK_CLIENT_SECRET"] = "emulated-client-secret"

        def messages(channel):
            return admin.conversations_history(channel=channel)["messages"]

        with serving(os.environ | settings, port, LOG):
            link, query, cookie = begin(url)
            assert "Chat Capsule" in visit(link).text
            query |= {
                "user_id": me["user_id"],
                "redirect_uri": url.replace("events", "oauth_redirect"),
            }
            allowed = visit(link.partition("?")[0] + "/callback", form=query)
            assert "Added to" in visit(allowed.headers["Location"], cookie).text

            direct = admin.conversations_open(users="UBOT")["channel"]["id"]
            [request] = wait_for(lambda: messages(direct), explain=LOG.read_text)
            # The emulator has no interactivity, so the form comes back as Slack would send it.
            choice = {"channel": {"input": {"selected_conversation": channels["supervisors"]}}}
            view = {
                "id": "V1",
                "type": "modal",
                "callback_id": "supervisors_channel",
                "private_metadata": "",
            }
            submission = {
                "type": "view_submission",
                "team": {"id": me["team_id"]},
                "user": {"id": me["user_id"]},
                "view": view | {"state": {"values": choice}},
            }
            send_signed(url, submission, secret=emulator.signing_secret)
            emulator.client("customer").chat_postMessage(channel=channels["support"], text=ANGRY)
            [alert] = wait_for(lambda: messages(channels["supervisors"]), explain=LOG.read_text)
            assert visit(url.replace("slack/events", "healthz")).status == 200

    assert request["text"] == "Where should alerts go?" and ANGRY in words(alert)
    assert "xoxb-" not in LOG.read_text() + on_disk()
