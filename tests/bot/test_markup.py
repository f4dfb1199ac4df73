import pytest
from slack_sdk import WebClient

from chat_capsule.bot.slack.markup import from_blocks, permalink, plain
from tests.fake_slack import BOT_TOKEN


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("<@U1> <@U2|sam> <#C1|help> <!here>", "@someone @sam #help @here"),
        ("<https://a.example|the docs> <https://b.example>", "the docs https://b.example"),
        ("1 &lt; 2 &amp;&amp; &amp;lt;", "1 < 2 && &lt;"),
        ("see```a\nlong log```why?", "see [code] why?"),
        ("a <b> c ``` d", "a <b> c ``` d"),
    ],
)
def test_markup_is_reduced_to_what_a_reader_saw(markup, shown):
    assert plain(markup) == shown


def test_blocks_keep_code_and_quotes_marked():
    def part(kind, *elements):
        return {"type": f"rich_text_{kind}", "elements": list(elements)}

    def text(words, **style):
        return {"type": "text", "text": words, "style": style}

    parts = [
        part("quote", text("old\nanger")),
        part("section", {"type": "user", "user_id": "U1"}, text(" <3 "), text("rm", code=True)),
        part("list", part("section", {"type": "emoji", "name": "rage"})),
        part("preformatted", text("log")),
    ]
    blocks = [
        {"type": "rich_text", "elements": parts},
        {"type": "section", "fields": [{"type": "mrkdwn", "text": "*Urgent*"}]},
        {"type": "actions", "elements": [{"type": "button", "text": {"text": "Claim"}}]},
    ]

    assert from_blocks(blocks).splitlines() == [
        *("&gt; old", "&gt; anger", "<@U1> &lt;3 `rm`", ":rage:", "```log```", "*Urgent*")
    ]


def test_a_link_to_a_reply_opens_its_thread(slack):
    root = slack.events.message("CSUPPORT", "UGUEST", "Hello")
    reply = slack.events.reply(root, "UGUEST", "Anyone?")
    client = WebClient(BOT_TOKEN, base_url=slack.api_url)
    home = client.auth_test()["url"]

    for message in (root, reply):
        slacks = client.chat_getPermalink(channel="CSUPPORT", message_ts=message["ts"])
        assert permalink(home, "CSUPPORT", message["ts"], root["ts"]) == slacks["permalink"]
