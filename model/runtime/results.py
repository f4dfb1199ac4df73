"""What goes into one scoring step, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from chat_capsule.model.runtime.labels import MOOD, NOT_SURE, Speaker


class Utterance(NamedTuple):
    """One message, as its author wrote it. Slack markup is understood."""

    speaker: Speaker
    text: str


@dataclass(frozen=True, slots=True)
class Prediction:
    """The likeliest label of one head, and every label's probability."""

    label: str
    probabilities: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class TurnScore:
    """One turn's scores. `satisfaction` and `curve` cover the conversation up to this turn."""

    emotion: Prediction
    intent: Prediction
    satisfaction: Prediction
    curve: Prediction
    # An angry customer turn, at the default sensitivity.
    flagged: bool
    # One weight per token; `Tokenizer.spans` leads each back to the author's words.
    attention: tuple[float, ...]

    @property
    def readable(self) -> bool:
        """False when the emotion is "not sure": its probabilities then mean nothing."""
        return self.emotion.label != NOT_SURE

    @property
    def anger(self) -> float:
        return self.emotion.probabilities["anger"]

    @property
    def mood(self) -> float:
        """The expected height on the curve, from -2 (angry) to 1 (happy)."""
        return sum(MOOD[label] * p for label, p in self.emotion.probabilities.items())
