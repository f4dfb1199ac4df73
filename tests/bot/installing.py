"""A browser's part in Add to Slack, and the settings that turn it on."""

import html
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.fake_slack.oauth import CLIENT_ID, CLIENT_SECRET
from tests.fake_slack.signed import FORM, loopback
from tests.fake_slack.waiting import TIMEOUT

KEY = "+/" * 21 + "A="
OTHER_KEY = "B" * 42 + "A="
OAUTH = {
    "SLACK_BOT_TOKEN": "",
    "SLACK_CLIENT_ID": CLIENT_ID,
    "SLACK_CLIENT_SECRET": CLIENT_SECRET,
    "CHAT_CAPSULE_ALERT_CHANNEL": "",
    "CHAT_CAPSULE_TOKEN_KEY": KEY,
    "CHAT_CAPSULE_WORKSPACES": "THOME,TOTHER",
}


def visit(url, cookie="", form=None):
    """Follows no redirect. The page's text is in `.text`."""
    parts = loopback(url)
    with closing(HTTPConnection(parts.hostname, parts.port, timeout=TIMEOUT)) as connection:
        headers = {"Cookie": cookie, "Content-Type": FORM}
        path = f"{parts.path}?{parts.query}"
        connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
        response = connection.getresponse()
        response.text = response.read().decode()
    return response


def begin(events_url):
    """Open the install page. Returns the button's link, its query and the cookie."""
    page = visit(events_url.replace("events", "install"))
    [link] = map(html.unescape, re.findall(r'href="([^"]+)">Add to Slack', page.text))
    return link, dict(parse_qsl(urlsplit(link).query)), page.headers["Set-Cookie"].split(";")[0]


def come_back(events_url, cookie, **query):
    return visit(f"{events_url.replace('events', 'oauth_redirect')}?{urlencode(query)}", cookie)


def add_to_slack(bot, user="USUPERVISOR"):
    """Returns the last page."""
    _, query, cookie = begin(bot.url)
    code = bot.slack.oauth.approve(bot.slack, user, query["scope"].split(","))
    return come_back(bot.url, cookie, code=code, state=query["state"])


def set_up(bot):
    """Add the app, and pick #supervisors."""
    assert add_to_slack(bot).status == 200
    bot.wait(1)
    bot.follow(bot.slack.posts("DUSUPERVISOR")[-1], "Pick a channel")
    before = bot.slack.home("USUPERVISOR")
    assert bot.submit(channel="CALERTS") == {}
    # Home is drawn after the answer, and a test must not move the clock under it.
    bot.slack.wait_for(lambda: bot.slack.home("USUPERVISOR") is not before)
    return bot
