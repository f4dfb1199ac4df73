"""Prepares text for the model, the same way in training and in serving."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, lru_cache

import emoji

_SMILEYS = {
    **dict.fromkeys([":)", ":-)", "=)", ":]"], "🙂"),
    **dict.fromkeys([":D", ":-D", "=D"], "😄"),
    **dict.fromkeys([";)", ";-)"], "😉"),
    **dict.fromkeys([":(", ":-(", "=("], "😞"),
    **dict.fromkeys([":/", ":-/", ":\\"], "😕"),
    **dict.fromkeys([":P", ":p", ":-P", ":-p"], "😛"),
    **dict.fromkeys([">:(", ">:-(", "&gt;:(", "&gt;:-("], "😠"),
    **dict.fromkeys(["<3", "&lt;3"], "❤"),
    ":'(": "😢",
    ":|": "😐",
}
_SMILEY = "|".join(map(re.escape, sorted(_SMILEYS, key=len, reverse=True)))
_CAPITAL = "[A-ZÀ-ÖØ-ÞА-Я]"
_SHOUTED_WORD = rf"{_CAPITAL}++(?:['’]{_CAPITAL}++)?\b"
_MENTION = r"<[@!][^<>\s|]{1,60}+(?:\|[^<>\n]{0,100}+)?>|(?<!\w)@\w++"
_PICTOGRAPH = "[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff\u200d\ufe0f]"
_STRETCHED = re.compile(r"(\D)\1{3,}")
# Capitals shatter into single letters, so shouting is lower-cased and marked with one token.
SHOUT_MARK = "▲"


@cache
def _emoji_by_code() -> dict[str, str]:
    return {
        code: symbol
        for symbol, names in emoji.EMOJI_DATA.items()
        for code in (names["en"], *names.get("alias", ()))
    }


def _spell(name: str) -> str:
    return "" if "skin" in name else f" ({name.strip(':').replace('_', ' ')}) "


@lru_cache(maxsize=1024)
def _emoji_name(symbol: str) -> str:
    return _spell(emoji.demojize(symbol))


def _name_emoji(run: str) -> str:
    """Names carry their meaning to a model that has seen few emoji. Repeats count once."""
    symbols = dict.fromkeys(re.sub("[\u200d\ufe0f♀♂]", "", run))
    return "".join(_emoji_name(s) if emoji.is_emoji(s) else s for s in symbols)


def _name_smiley(smiley: str) -> str:
    return _name_emoji(_SMILEYS.get(smiley) or _SMILEYS.get(smiley.rstrip(")") + ")", ""))


def _name_code(code: str) -> str:
    symbol = _emoji_by_code().get(code)
    return _name_emoji(symbol) if symbol else _spell(code)


def _link_label(link: str) -> str:
    target, _, label = link[1:-1].partition("|")
    return prepare(label) if label and label not in target else "link"


def _mark_shouting(run: str) -> str:
    if len(run) < 4:
        return run
    return f"{SHOUT_MARK} " + _STRETCHED.sub(r"\1\1\1", run.lower())


# Tried in this order at each position. Every repeat is possessive or bounded, to stay linear.
_RULES: dict[str, tuple[str, Callable[[str], str]]] = {
    "code": (r"```(?s:.*?)```|`[^`\n]++`", lambda _: " code "),
    "smiley": (rf"(?<![^\s.!?])(?:{_SMILEY})\)*+(?![^\s.,!?])", _name_smiley),
    "quote": (r"^(?:>>>|(?:&gt;){3})(?s:.*)|^ {0,3}(?:>|&gt;)(?![_.<]).*", lambda _: ""),
    "mention": (rf"(?:{_MENTION})(?: ++(?:{_MENTION}))*+", lambda _: "@"),
    "channel": (r"<#\w++(?:\|[^<>\n]{0,100}+)?>", lambda _: "#channel"),
    "link": (r"<(?:https?|mailto|tel):[^<>\n]++>", _link_label),
    "url": (r"(?:https?://|www\.)[^\s<>]++", lambda _: "link"),
    "entity": (r"&(?:[a-z]{2,6}|#\d{1,5});", html.unescape),
    "emoji_code": (r":(?:[a-z][a-z0-9_+-]{0,60}+|[+-]1|100):(?!\w|:\w++(?![:-]))", _name_code),
    "emoji": (f"{_PICTOGRAPH}++", _name_emoji),
    "shouting": (rf"\b(?={_CAPITAL}{{2}}){_SHOUTED_WORD}(?:,? {_SHOUTED_WORD})*+", _mark_shouting),
    "stretched": (r"(?P<letter>[^\d\s])(?P=letter){3,}+", lambda run: run[:3]),
    "emphasis": (r"(?<!\S)[*_~](?=[^\W_])|(?<=[^\s*_~])[*_~](?![^\s.,!?])", lambda _: ""),
    "unencodable": ("[\ud800-\udfff]", lambda _: ""),
}
_PATTERN = re.compile("|".join(f"(?P<{k}>{rule[0]})" for k, rule in _RULES.items()), re.MULTILINE)


def _rewrite(match: re.Match[str]) -> str:
    return _RULES[match.lastgroup or ""][1](match[0])


def prepare(text: str) -> str:
    """The author's own words: no code, quotes or markup, and emoji in one form."""
    return _PATTERN.sub(_rewrite, text)


def source_spans(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Map character spans of `prepare(text)` back to `text`. A rewritten part maps as a whole."""
    starts, edits, shift = [0], [(0, 0, 0)], 0
    for match in _PATTERN.finditer(text):
        written = len(_rewrite(match))
        starts.append(match.start() + shift)
        edits.append((starts[-1] + written, *match.span()))
        shift += written - len(match[0])

    def origin(position: int) -> tuple[int, int]:
        prepared_end, start, end = edits[bisect_right(starts, position) - 1]
        if position < prepared_end:
            return start, end
        return end + position - prepared_end, end + position - prepared_end + 1

    return [
        (origin(start)[0], origin(end - 1)[1] if end > start else origin(start)[0])
        for start, end in spans
    ]
