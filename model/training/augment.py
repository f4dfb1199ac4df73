"""Varies training dialogs: with their labels kept, or freely for a teacher to label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from random import Random

from chat_capsule.model.runtime.labels import TURN_HEADS
from chat_capsule.model.training.examples import Dialog, Example, with_curves_so_far

_LEADING_MENTIONS = re.compile(r"^(?:@\w+\s+)+")
_OUTRANK_CALM = ("anger", "dissatisfaction", "worry", "neutral")


class Augmenter:
    def __init__(self, dialogs: Sequence[Dialog]) -> None:
        self._dialogs = dialogs
        self._turns = [turn for dialog in dialogs for turn in dialog]
        by_emotion = defaultdict(list)
        for turn in self._turns:
            if turn.speaker == "customer" and "emotion" in turn.labels:
                by_emotion[turn.labels["emotion"]].append(turn)
        self._by_emotion = dict(by_emotion)
        self._calm = by_emotion["neutral"]
        self._supported = [dialog for dialog in dialogs if "emotion" in dialog[0].labels]

    def vary(self, dialog: Dialog, random: Random) -> Dialog:
        """Changes that leave each turn's labels true."""
        if "curve" in dialog[-1].labels and random.random() < 0.1:
            dialog = self._recast(dialog, random)
        if "emotion" in dialog[0].labels and random.random() < 0.02:
            dialog = self._after_history(dialog, random)
        return [self._bury(_restyle(turn, random), random) for turn in dialog]

    def scramble(self, dialog: Dialog, random: Random) -> Dialog:
        """New, unlabelled text near the real thing."""
        return [
            Example(
                "customer" if random.random() < 0.15 else turn.speaker,
                self._rewrite(turn.text, random),
                labels={},
                blurred=random.random() < 0.6,
            )
            for turn in self.vary(dialog, random)
        ]

    def _recast(self, dialog: Dialog, random: Random) -> Dialog:
        """Swap in other customer turns, so that every shape of curve is seen often."""
        if not self._by_emotion:
            return dialog
        pools = random.choices(list(self._by_emotion.values()), k=3)
        recast = [
            random.choice(random.choice(pools)) if t.speaker == "customer" else t for t in dialog
        ]
        return with_curves_so_far([_turn_labels_only(turn) for turn in recast])

    def _after_history(self, dialog: Dialog, random: Random) -> Dialog:
        """Put other talk first, so that a turn far into a thread reads like an early one."""
        earlier = random.choices(self._supported, k=round(2 ** random.uniform(0, 5)))
        history = [turn for each in earlier for turn in each if len(turn.text) < 160]
        if random.random() < 0.5:
            history = [turn for turn in history if turn.labels.get("emotion") == "neutral"]
        return [_turn_labels_only(turn) for turn in history + dialog]

    def _bury(self, turn: Example, random: Random) -> Example:
        """Surround a turn with calm sentences: anger counts wherever in a message it stands."""
        fits = turn.speaker == "customer" and turn.labels.get("emotion") in _OUTRANK_CALM
        if not (fits and self._calm and random.random() < 0.04):
            return turn
        parts = [
            _LEADING_MENTIONS.sub("", t.text)
            for t in random.choices(self._calm, k=random.randint(1, 8))
        ]
        parts.insert(random.choice([len(parts), random.randrange(len(parts))]), turn.text)
        labels = {head: label for head, label in turn.labels.items() if head != "intent"}
        return Example(turn.speaker, " ".join(parts), labels)

    def _rewrite(self, text: str, random: Random) -> str:
        words, other = text.split(" "), random.choice(self._turns).text.split(" ")[:40]
        match random.randrange(6):
            case 0:
                words = [word for word in words if random.random() > 0.2]
            case 1:
                words = _some_of(words, random)
            case 2:
                cut = random.randint(0, len(words))
                words = words[:cut] + _some_of(other, random) + words[cut:]
            case 3:
                words = (
                    words[: random.randint(1, len(words))] + other[random.randrange(len(other)) :]
                )
        return " ".join(words) or text


def _some_of(words: list[str], random: Random) -> list[str]:
    count = random.randint(1, len(words))
    start = random.randint(0, len(words) - count)
    return words[start : start + count]


def _turn_labels_only(turn: Example) -> Example:
    return turn._replace(labels={h: label for h, label in turn.labels.items() if h in TURN_HEADS})


def _restyle(turn: Example, random: Random) -> Example:
    """Vary habits of typing that say nothing of mood."""
    text = turn.text
    if random.random() < 0.3:
        text = _LEADING_MENTIONS.sub("", text)
    elif random.random() < 0.08:
        text = f"@user {text}"
    if random.random() < 0.15:
        text = text[:1].swapcase() + text[1:]
    if random.random() < 0.15:
        text = text[:-1] if text.endswith(".") else text + "." * text[-1:].isalnum()
    return turn._replace(text=text)
