"""Tokens that last 12 hours, and the key that encrypts them."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

from chat_capsule.bot.store import installations
from tests.bot.harness import ANGRY, CALM, DAY, HOUR, MINUTE
from tests.bot.installing import KEY, OTHER_KEY, add_to_slack, set_up
from tests.fake_slack import words

ACCESS = "oauth.v2.access"


def renewals(slack):
    return [call.error for call in slack.calls(ACCESS) if "refresh_token" in call.args]


def test_a_digest_goes_out_days_after_the_last_request(home, slack):
    home.say(CALM)
    for _ in range(7):
        home.wait(DAY)

    assert len(home.digests()) == 1 and renewals(slack) == [None] * 7
    assert [call for call in slack.calls() if call.error] == []


def test_the_renewed_tokens_are_the_ones_that_a_restart_finds(home, slack, start):
    home.wait(11 * HOUR)
    bot = start(oauth=True)
    bot.wait(DAY)
    bot.say(ANGRY)

    assert len(bot.alerts()) == 1 and renewals(slack) == [None, None]


def test_requests_at_one_moment_renew_once(home, slack):
    home.say(CALM)
    home.clock.now += DAY
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(home.report, [""] * 4))

    assert all("1 conversation" in words(each) for each in reports) and renewals(slack) == [None]


def test_while_renewal_fails_the_old_token_serves_and_then_work_waits(home, slack):
    slack.faults.http_error(ACCESS, times=None)
    home.wait(11 * HOUR)
    home.say(ANGRY)
    home.wait(2 * HOUR)
    home.say(ANGRY, "UMEMBER")
    assert len(home.alerts()) == 1

    slack.faults.clear()
    home.wait(2 * MINUTE)
    assert len(home.alerts()) == 2


def test_tokens_that_could_not_be_stored_are_stored_later(home, slack, start, monkeypatch):
    def full_disk(*arguments):
        raise sqlite3.OperationalError

    with monkeypatch.context() as patch:
        patch.setattr(installations, "replace_tokens", full_disk)
        home.wait(11 * HOUR)
    home.wait(2 * MINUTE)
    start(oauth=True).wait(DAY)

    assert renewals(slack) == [None, None]


def test_an_app_without_rotation_keeps_its_token(start, slack):
    slack.oauth.rotates = False
    bot = set_up(start(oauth=True))
    bot.wait(2 * DAY)
    bot.say(ANGRY)

    assert len(bot.alerts()) == 1 and renewals(slack) == []


def test_the_key_can_be_changed(home, start):
    start(oauth=True, token_key=f"{OTHER_KEY},{KEY}")
    bot = start(oauth=True, token_key=OTHER_KEY)
    bot.say(ANGRY)

    assert len(bot.alerts()) == 1


def test_with_the_wrong_key_messages_wait_for_a_new_install(home, start, caplog, cli):
    bot = start(oauth=True, token_key=OTHER_KEY)
    bot.say(ANGRY)
    assert bot.alerts() == [] and "restore the old key" in caplog.text
    assert "restore the old key" in cli("doctor").stdout

    add_to_slack(bot)
    bot.wait(2 * MINUTE)
    assert len(bot.alerts()) == 1


def test_doctor_renews_an_expired_token_and_the_bot_takes_that_up(
    today, home, slack, cli, monkeypatch
):
    assert cli("doctor").exit_code == 0 and renewals(slack) == []

    home.clock.now += DAY
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", home.clock)
        result = cli("doctor")
    assert result.exit_code == 0 and "TOTHER has yet to add the app" in result.stdout

    home.say(ANGRY)
    assert len(home.alerts()) == 1 and renewals(slack) == [None]
