"""The label sets of the shipped model. docs/labels.md defines each label."""

from typing import Literal, get_args

Speaker = Literal["customer", "staff"]

SPEAKERS: tuple[Speaker, ...] = get_args(Speaker)
EMOTIONS = ("anger", "dissatisfaction", "worry", "neutral", "happiness", "comfort")
INTENTS = (
    *("greet", "report", "ask", "inform", "complain", "escalate"),
    *("leave", "answer", "defer", "refuse", "confirm", "thank"),
)
SATISFACTIONS = ("negative", "neutral", "positive")
CURVES = ("still", "up", "down", "concave", "convex")

TURN_HEADS = ("emotion", "intent")
DIALOG_HEADS = ("satisfaction", "curve")
LABELS = {"emotion": EMOTIONS, "intent": INTENTS, "satisfaction": SATISFACTIONS, "curve": CURVES}

# Reported in place of an emotion when the model cannot read the text.
NOT_SURE = "not sure"

# The height of each emotion on the curve.
MOOD = {"anger": -2, "dissatisfaction": -1, "worry": -1, "neutral": 0, "comfort": 0, "happiness": 1}
