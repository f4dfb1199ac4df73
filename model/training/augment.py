"""Varies training dialogs in ways that leave their labels true."""

import re
from collections import defaultdict
from collections.abc import Sequence
from random import Random

from chat_capsule.model.training.examples import Dialog, Example, with_curves_so_far

_LEADING_MENTIONS = re.compile(r"^(?:@\w+\s+)+")
_OUTRANK_CALM = ("anger", "dissatisfaction", "worry", "neutral")


class Augmenter:
    def __init__(self, dialogs: Sequence[Dialog]) -> None:
        by_emotion = defaultdict(list)
        for turn in (turn for dialog in dialogs for turn in dialog):
            if turn.speaker == "customer" and "emotion" in turn.labels:
                by_emotion[turn.labels["emotion"]].append(turn)
        self._by_emotion = dict(by_emotion)
        self._calm = by_emotion["neutral"]
        self._supported = [dialog for dialog in dialogs if "emotion" in dialog[0].labels]

    def vary(self, dialog: Dialog, random: Random) -> Dialog:
        if "curve" in dialog[-1].labels and random.random() < 0.1:
            dialog = self._recast(dialog, random)
        if "emotion" in dialog[0].labels and random.random() < 0.02:
            dialog = self._after_history(dialog, random)
        return [self._bury(_restyle(turn, random), random) for turn in dialog]

    def _recast(self, dialog: Dialog, random: Random) -> Dialog:
        """Swap in other customer turns, so that every shape of curve is seen often."""
        if not self._by_emotion:
            return dialog
        pools = random.choices(list(self._by_emotion.values()), k=3)
        recast = [
            random.choice(random.choice(pools)) if t.speaker == "customer" else t for t in dialog
        ]
        return with_curves_so_far([turn.with_turn_labels_only() for turn in recast])

    def _after_history(self, dialog: Dialog, random: Random) -> Dialog:
        """Put other talk first, so that a turn far into a thread reads like an early one."""
        earlier = random.choices(self._supported, k=round(2 ** random.uniform(0, 5)))
        history = [turn for each in earlier for turn in each if len(turn.text) < 160]
        if random.random() < 0.5:
            history = [turn for turn in history if turn.labels.get("emotion") == "neutral"]
        return [turn.with_turn_labels_only() for turn in history + dialog]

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
        return Example(turn.speaker, " ".join(parts), labels, runner_up=turn.runner_up)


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
