import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat_capsule.model.runtime.text import prepare, source_spans
from chat_capsule.model.runtime.tokenizer import MAX_TOKENS

MARKUP = ["<@U1>", "`", "```", "\n", "&gt;", ">", " ", ":", "rage", "😡", "WHY", "a", "*", "<", "|"]
messages = st.lists(st.sampled_from(MARKUP) | st.text(max_size=4), max_size=30).map("".join)


def words(text):
    return " ".join(prepare(text).split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<@U1> <!here> @acme help", "@ help"),
        ("mail me at sam@example.com", "mail me at sam@example.com"),
        ("see <https://example.com/a|the guide> in <#C1|help>", "see the guide in #channel"),
        ("<https://example.com|example.com> or https://example.com/?a=1", "link or link"),
        ("ran `rm -rf` and got ```\nFATAL\nkilled\n``` twice", "ran code and got code twice"),
        ("&gt; you are useless\nwho wrote this?", "who wrote this?"),
        ("they said\n>>> useless\nidiots", "they said"),
        ("*very* _slow_ ~fast~ f*** snake_case", "very slow fast f*** snake_case"),
        ("a &amp; b &lt; c", "a & b < c"),
        ("the API is NOT WORKING today", "the API is ▲ not working today"),
        ("noooooo!!!!!! 100000", "nooo!!! 100000"),
        ("at 12:30:45 in a::b::c", "at 12:30:45 in a::b::c"),
        ("an unclosed ``` fence is useless", "an unclosed ``` fence is useless"),
    ],
)
def test_markup_is_reduced(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "forms",
    [
        ["😠", ":angry:", ">:(", "&gt;:(", "😠😠😠"],
        ["🙂", ":slightly_smiling_face:", ":)", ":-)", ":)))"],
        ["👍", ":+1:", "👍🏽", ":thumbsup::skin-tone-3:"],
    ],
)
def test_emoji_codes_and_smileys_become_one_form(forms):
    (form,) = {words(each) for each in forms}
    assert form.startswith("(")


def test_rewritten_parts_lead_back_to_their_source():
    text = "<@U1> THIS IS bad &amp; slow :rage:"
    prepared = prepare(text)
    spans = [(at := prepared.index(w), at + len(w)) for w in ("this", "bad", "slow", "enraged")]
    found = [text[start:end] for start, end in source_spans(text, spans)]
    assert found == ["THIS IS", "bad", "slow", ":rage:"]


def test_tokens_lead_back_to_words_beyond_ascii(shipped):
    text = "<@U1> schön 😡 你们 terrible"
    found = [text[start:end].strip() for start, end in shipped.tokenizer.spans(text)]
    assert found[:3] == ["", "<@U1>", "schön"]
    assert found[-2:] == ["terrible", ""]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(messages)
def test_every_token_has_a_span_inside_the_message(shipped, text):
    spans = shipped.tokenizer.spans(text)
    assert len(spans) == len(shipped.tokenizer.encode(text).ids)
    assert all(0 <= start <= end <= len(text) for start, end in spans)


def test_a_long_message_keeps_both_ends(shipped):
    text = "Hello " + "and so on " * 5000 + "goodbye"
    spans = shipped.tokenizer.spans(text)
    assert len(spans) == MAX_TOKENS
    assert (spans[1][0], spans[-2][1]) == (0, len(text))
