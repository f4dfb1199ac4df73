"""The table, the page, and the `report` command that writes them."""

import csv
import json
import shutil
from io import StringIO
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.bot.harness import ANGRY, ANSWER, CALM, DAY, HAPPY, MINUTE, link_to
from tests.fake_slack import words

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


def rows(content):
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(StringIO(content.decode("utf-8-sig"))))


def test_csv_sends_the_asker_a_row_for_each_conversation(bot, slack):
    root = bot.say(ANGRY)
    bot.wait(6 * MINUTE)
    bot.press(bot.alerts()[0], "I'm on it")
    bot.reply(root, HAPPY)
    bot.say(CALM, "UEXTERNAL", "CCONNECT")

    assert "2 conversations is in your direct messages" in words(bot.report("CSV today"))
    [file] = slack.files.shared()
    assert (file.channel, file.name) == ("DUSUPERVISOR", "emotion-report-2026-03-02.csv")
    angry, calm = rows(file.content)
    assert (
        angry.items()
        >= {
            "account": "#support",
            "customer": "Gus Guest",
            "last_message": "2026-03-02 10:06",
            "customer_messages": "2",
            "flagged_messages": "1",
            "recovered": "yes",
            "minutes_to_acknowledge": "6.0",
            "link": link_to(root),
        }.items()
    )
    assert calm["recovered"] == "" and b"pathetic" not in file.content

    bot.report("csv <#CCONNECT>")
    assert rows(slack.files.shared()[-1].content) == [calm]


def test_no_cell_is_a_formula(cli):
    ids = ["=1+1", "+SUM(A1)", "-2+A1", "@SUM(A1)", "\t=1+1", "\r\n =1+1", 'Zoë, "x";=1']
    turns = [{"speaker": "customer", "text": CALM}]
    Path("=a.jsonl").write_text("\n".join(json.dumps({"id": each, "turns": turns}) for each in ids))
    cli("import", "=a.jsonl")

    assert cli("report", "--csv", "table.csv").exit_code == 0
    table = rows(Path("table.csv").read_bytes())
    assert len(table) == len(ids) and ids[-1] in [row["conversation"] for row in table]
    cells = [cell.lstrip() for row in table for cell in row.values()]
    assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))] == []


def test_the_command_line_follows_the_time_zone_set_in_slack(bot, cli):
    bot.configure(timezone="Asia/Tokyo")

    report = json.loads(cli("report", "--json", "--since", "2026-03-02").stdout)
    assert report["since"] == "2026-03-02T00:00:00+09:00"


def test_the_command_line_takes_a_range_and_an_account(bot, cli):
    for text in (ANGRY, CALM):
        bot.say(text, "UEXTERNAL", "CCONNECT")
        bot.say(CALM)
        bot.wait(DAY)

    report = json.loads(cli("report", "--json", "--since", "on 2026-03-03").stdout)
    assert (report["conversations"], report["before"]["flagged_conversations"]) == (2, 1)
    assert [(a["name"], a["unhappy_before"]) for a in report["accounts"]] == [("#ext-customer", 1)]
    text = cli("report", "--since", "all", "--account", "customer").stdout
    assert "for #ext-customer" in text and "2 conversations" in text
    assert 'called "nobody"' in cli("report", "--account", "nobody").stderr


@pytest.mark.parametrize("option", ["--html", "--csv"])
def test_a_file_that_cannot_be_written_is_named_and_the_database_is_spared(bot, cli, option):
    assert "Cannot write missing/report" in cli("report", option, "missing/report").stderr
    assert "apart from the database" in cli("report", option, "./chat-capsule.db").stderr
    assert cli("report", option, "empty").exit_code == 0 and Path("empty").stat().st_size


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or pytest.skip("needs Debian's chromium package")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser.new_page(offline=True, viewport={"width": 400, "height": 800})
        browser.close()


def test_the_page_stands_alone_and_each_figure_leads_to_its_conversations(bot, slack, cli, page):
    slack.workspace.users["UEXTERNAL"]["real_name"] = MARKUP
    slack.workspace.channels["CCONNECT"].name = "</style>" + MARKUP
    bot.say(f"{ANGRY} {MARKUP.replace('<', '&lt;')}", "UEXTERNAL", "CCONNECT")
    recovered, *_ = bot.crowd([ANGRY, CALM, CALM, CALM])
    bot.reply(recovered, ANSWER, "UADMIN")
    bot.reply(recovered, HAPPY, recovered["user"])
    assert cli("report", "--since", "in 2026", "--html", "report.html").exit_code == 0

    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address := Path("report.html").resolve().as_uri())
    shown = page.locator(".conversation:visible")

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == [] and page.title().startswith("Emotion report")
    assert page.locator("script").count() == 0
    assert page.locator("img").evaluate("chart => chart.naturalWidth") > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert shown.count() == 5 and shown.first.inner_text().count(MARKUP) == 3

    page.get_by_text("Flagged as angry").first.click()
    assert shown.count() == 2
    page.get_by_text("Recovered", exact=True).click()
    curve = shown.locator("polyline")
    assert curve.bounding_box()["height"] > 18
    first, last = curve.evaluate("line => [...line.points].map(point => point.y)")
    assert last < first
    assert shown.get_by_role("link").get_attribute("href").endswith(link_to(recovered)[-17:])
    page.locator("td a").click()
    assert "pathetic" in shown.inner_text()
    page.get_by_role("link", name="show all").click()
    assert shown.count() == 5
