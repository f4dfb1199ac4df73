import random
from statistics import mean

import pytest

from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.explanation import explain, without, words
from chat_capsule.model.runtime.results import Utterance
from chat_capsule.model.runtime.scorer import Scorer

ANGRY = [
    "I sent the export logs on Monday and again on Tuesday. Your support is useless.",
    "We opened the ticket about the March invoice last week and this is fucking ridiculous.",
    "The dashboard has shown the same error since the morning, you idiots.",
    "I followed the steps in the guide for the new login page. What a pathetic joke.",
    "The sync stopped again after the update on Friday and I am absolutely furious.",
    "We were charged twice for the team plan in April. This is outrageous and unacceptable.",
    "I asked about the delivery date for order 4411 on Monday. Stop lying to me.",
    "The report for the second quarter is still missing from the portal, you incompetent clowns.",
]


@pytest.fixture(scope="module")
def shipped():
    return Scorer(Bundle.load(), workers=1)


def anger(scorer, text):
    return scorer.step(scorer.initial_state, Utterance("customer", text))[1].anger


def causes(scorer, text):
    return explain(scorer, scorer.initial_state, Utterance("customer", text))


def all_words(scorer, text):
    tokens = scorer.tokenizer.spans(text)
    return list(words(text, tokens, [0.0] * len(tokens)))


def test_removing_the_named_words_lowers_the_score_far_more_than_removing_others(shipped):
    rng, by_named, by_others = random.Random(0), [], []
    for text in ANGRY:
        spans, before = causes(shipped, text), anger(shipped, text)
        others = [w for w in all_words(shipped, text) if not any(a <= w[0] < b for a, b in spans)]
        count = len(all_words(shipped, text)) - len(others)
        assert 1 <= count <= 9
        by_named.append(before - anger(shipped, without(text, spans)))
        by_others += [
            before - anger(shipped, without(text, rng.sample(others, min(count, len(others)))))
            for _ in range(5)
        ]

    assert mean(by_named) > 0.5
    assert mean(by_named) > 5 * mean(map(abs, by_others))


def test_the_words_are_the_authors_own_behind_markup_and_quotes(shipped):
    text = "&gt; you morons\n<@U1> see <https://example.com|the log> &amp; fix it, you IDIOTS"
    named = " ".join(text[start:end] for start, end in causes(shipped, text))

    assert "IDIOTS" in named and "morons" not in named


def test_anger_at_the_end_of_a_long_message_is_found(shipped):
    text = "The export ran at nine and wrote the file to the shared folder. " * 5 + ANGRY[2]

    assert "idiots" in " ".join(text[start:end] for start, end in causes(shipped, text))


def test_words_are_whole_and_punctuation_is_no_word(shipped):
    text = "It's unbelievably slow!!"

    assert [text[a:b] for a, b in all_words(shipped, text)] == ["It's", "unbelievably", "slow"]


@pytest.mark.parametrize("text", ["", "?!", "&gt; quoted only"])
def test_a_message_with_no_words_has_no_causes(shipped, text):
    assert causes(shipped, text) == []
