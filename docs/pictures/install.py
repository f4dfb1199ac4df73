"""The pictures of an install."""

import shutil

from playwright.sync_api import sync_playwright

from docs.pictures.output import HERE, Pictures, wanted
from tests.bot.harness import Harness
from tests.bot.installing import add_to_slack, visit
from tests.fake_slack import FakeSlack


def installing(bot: Harness) -> Pictures:
    with FakeSlack(clock=bot.clock, team="T0123456789", oauth=bot.slack.oauth) as stranger:
        _draw("install-refused", add_to_slack(bot.seen_from(stranger)).text)
    _draw("install-page", visit(bot.url.replace("events", "install")).text)
    add_to_slack(bot)
    bot.wait(1)
    [request] = bot.slack.posts()
    yield "picker", request
    yield "picker-form", bot.follow(request, "Pick a channel")


def _draw(name: str, page: str) -> None:
    if wanted(name):
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            size = {"width": 540, "height": 240}
            tab = browser.new_page(offline=True, viewport=size, device_scale_factor=2)
            tab.set_content(page)
            tab.screenshot(path=HERE / f"{name}.png")
