"""Whether a customer threatens to leave or to escalate."""

import re

from chat_capsule.bot.records import Threat
from chat_capsule.model.runtime.results import TurnScore
from chat_capsule.model.runtime.text import prepare

# Likelier than all other intents together, which the model seldom says of these rare ones.
MIN_CONFIDENCE = 0.5

# The few English wordings that leave no doubt. No word of the subject negates what follows, and
# each verb needs its object: "cancel", "switch" and "escalate" are everyday technical words.
_WE = (
    r"\b(?:i|we)(?:['’](?:ll|re|m|ve|d))?"
    r"(?: (?:will|would|shall|may|might|must|am|are|be|have|to|going|decided|plan|planning|want"
    r"|like|need|forced|consider|considering|thinking|of|about|seriously|just|now|probably)){0,6}"
)
_ASKING = rf"(?:{_WE}|\bplease|\b(?:can|could|may|how do) (?:i|we))"
_DEAL = r"(?:subscription|contract|membership|account)\b"
_WORDINGS: dict[Threat, re.Pattern[str]] = {
    "leave": re.compile(
        rf"(?:{_WE}|\bplease) (?:cancel(?:l?ing)?|terminat(?:e|ing)) (?:our|my) {_DEAL}"
        r"(?! (?:request|deletion|change))"
        rf"|{_WE} (?:"
        rf"(?:not|won['’]t)(?: to| be| going to)? renew(?:ing)?(?: (?:our|my|the) {_DEAL}|[.!]|$)"
        r"|(?:(?:switch|mov|go|look)\w* (?:to|for|at)|find)"
        r" (?:a competitor|another (?:vendor|supplier|company))"
        r"|tak\w+ (?:our|my) business elsewhere)",
        re.IGNORECASE,
    ),
    "escalate": re.compile(
        rf"{_ASKING} (?:(?:speak|talk) (?:to|with) (?:a|your) (?:manager|supervisor)\b"
        r"|(?:tak|pursu)\w+ legal action|(?:contact|involv)\w* (?:our|my) (?:lawyer|solicitor)"
        r"|(?:fil|rais|lodg)\w+ a (?:chargeback|formal complaint)"
        r"|escalat\w+ this to your)",
        re.IGNORECASE,
    ),
}


def threat_in(text: str, score: TurnScore) -> Threat | None:
    for threat, wording in _WORDINGS.items():
        # The second search, which costs more, leaves out quotes and code.
        if _is_sure(threat, score) or (wording.search(text) and wording.search(prepare(text))):
            return threat
    return None


def _is_sure(threat: Threat, score: TurnScore) -> bool:
    # The "escalate" label also covers a calm request for a person in place of a bot.
    means_it = threat == "leave" or score.emotion.label in ("anger", "dissatisfaction")
    return score.readable and means_it and score.intent.probabilities[threat] >= MIN_CONFIDENCE
