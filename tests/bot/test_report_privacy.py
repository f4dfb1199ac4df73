"""A report shows nothing from a private channel whose alerts go to other supervisors."""

import json
from pathlib import Path

import pytest

from tests.bot.harness import ANGRY, CALM, DAY, MINUTE, link_to
from tests.fake_slack import words

SECRET = f"Payroll! {ANGRY}"


@pytest.fixture
def routed(bot, slack):
    """UAGENT supervises the private channel alone, USUPERVISOR the rest, and UADMIN both."""
    slack.workspace.add_channel("CHR", "hr-leads", ["UAGENT", "UADMIN", "UBOT"], private=True)
    slack.workspace.channels["CPRIVATE"].connect = True
    bot.configure("CPRIVATE", route="CHR")
    bot.secret = bot.say(SECRET, channel="CPRIVATE")
    bot.say(CALM, "UMEMBER")
    return bot


def everything_shown_to(bot, user):
    report = bot.report(user=user)
    [menu] = [b["elements"][-1] for b in report["blocks"] if b["type"] == "actions"]
    listed = bot.follow(report, menu["options"][0]["text"]["text"], user)
    bot.report("csv", user)
    table = bot.slack.files.shared(f"D{user}")[-1].content.decode()
    return [words(report), words(listed), words(bot.open_home(user)), table]


def test_each_supervisor_sees_their_own_channels_everywhere(routed):
    for shown in everything_shown_to(routed, "USUPERVISOR"):
        assert not any(each in shown for each in ("private-support", "Gus", "Payroll", "2 conv"))
    for shown in everything_shown_to(routed, "UAGENT"):
        assert "#private-support" in shown and "Mia Member" not in shown
    report, *lists = everything_shown_to(routed, "UADMIN")
    assert "2 conversations" in report
    assert all("Gus Guest" in shown and "Mia Member" in shown for shown in lists)


def test_asking_for_it_gets_the_answer_for_a_channel_that_does_not_exist(routed):
    hidden = ("<#CPRIVATE>", "#private-support csv", "private", link_to(routed.secret))
    for text in hidden:
        unknown = text.replace("PRIVATE", "NOWHERE").replace("private", "nowhere")
        refusal = words(routed.report(unknown)).replace("nowhere", "private")
        assert words(routed.report(text)) == refusal
    assert "Payroll" in words(routed.report(link_to(routed.secret), "UAGENT"))
    assert "seen nothing" in words(routed.report("<#CSUPPORT>", "UAGENT"))


def test_a_button_from_someone_elses_report_shows_no_more(routed):
    theirs = routed.report(user="UAGENT")

    assert "Flagged as angry (0)" in words(routed.follow(theirs, "Angry (1)"))
    assert "seen nothing" in words(routed.follow(theirs, "Show"))


def test_each_supervisors_channel_gets_a_digest_of_its_own(routed):
    routed.wait(7 * DAY)

    [main], [own] = routed.digests(), routed.digests("CHR")
    assert "1 conversation, 0 angry" in main["text"] and "private-support" not in words(main)
    assert "1 conversation, 1 angry" in own["text"] and "#private-support" in words(own)
    assert "Gus" not in words(routed.follow(main, "All conversations (1)", "UADMIN"))
    assert "Only members" in words(routed.follow(own, "Angry (1)"))


def test_a_routed_channel_shows_while_it_is_known_to_be_public(routed, slack):
    routed.configure("CSUPPORT", route="CHR")
    assert "1 conversation" in words(routed.report())

    slack.workspace.channels["CSUPPORT"].private = True
    routed.wait(11 * MINUTE)
    assert "No customer wrote" in words(routed.report())


def test_a_route_that_gains_a_guest_gives_no_reports(routed, slack):
    routed.send(slack.events.member_joined_channel("CHR", "UGUEST"))

    for user in ("UGUEST", "UAGENT"):
        assert "has a guest" in words(routed.report(user=user))
    assert "1 conversation, 0 angry" in words(routed.report(user="UADMIN"))


def test_the_command_line_leaves_it_out_unless_asked(routed, cli):
    result = cli("report", "--since", "all", "--json", "--csv", "t.csv", "--html", "p.html")

    assert json.loads(result.stdout)["conversations"] == 1
    assert "Left out: 1 private channel" in result.stderr
    assert "Gus" not in Path("t.csv").read_text() + Path("p.html").read_text()
    assert "Payroll" in cli("report", "--since", "all", "--all-channels").stdout


def test_main_supervisors_can_neither_see_nor_change_its_settings(routed):
    for refused in (routed.open_settings("CPRIVATE"), routed.open_settings("CPRIVATE", "UGUEST")):
        assert "own supervisors" in words(refused) and "submit" not in refused
    assert "CPRIVATE" not in words(form := routed.open_settings())
    assert "1 alert" not in json.dumps(form)
    assert "1 alert" in json.dumps(routed.open_settings(user="UADMIN"))


def test_a_form_opened_before_the_route_cannot_remove_it(bot, slack):
    slack.workspace.add_channel("CHR", "hr-leads", ["UAGENT", "UBOT"], private=True)
    bot.open_settings("CPRIVATE")
    bot.configure("CPRIVATE", "UADMIN", route="CHR")
    bot.submit(route=None)

    assert "Not saved. Only that channel's own" in words(slack.modals.top("USUPERVISOR"))
    assert "CHR" in str(bot.rows("SELECT value FROM preferences"))


@pytest.mark.parametrize("members", [["UAGENT", "UGUEST", "UBOT"], ["UAGENT"], ["UBOT"]])
def test_an_admin_may_mend_the_route_only_while_it_is_broken(routed, slack, members):
    slack.workspace.channels["CHR"].members.remove("UADMIN")
    routed.wait(MINUTE)
    assert "own supervisors" in words(routed.open_settings("CPRIVATE", "UADMIN"))

    slack.workspace.channels["CHR"].members = members
    routed.wait(MINUTE)
    assert "own supervisors" in words(routed.open_settings("CPRIVATE"))
    routed.configure("CPRIVATE", "UADMIN", route=None)
    assert "2 conversations" in words(routed.report())
