"""Whether a customer threatens to leave or to escalate."""

import re

from chat_capsule.bot.records import Threat
from chat_capsule.model.runtime.results import TurnScore
from chat_capsule.model.runtime.text import prepare

# Intent is the model's weakest head, so only a sure answer counts.
MIN_CONFIDENCE = 0.8

# The few English wordings that leave no doubt. No word of the subject negates what follows, and
# each verb needs its object: "cancel", "switch" and "escalate" are everyday technical words.
_WE = (
    r"\b(?:i|we)(?:['’](?:ll|re|m|ve|d))?"
    r"(?: (?:will|would|shall|may|might|must|am|are|be|have|to|going|decided|plan|planning|want"
    r"|like|need|forced|consider|considering|thinking|of|about|seriously|just|now|probably)){0,6}"
)
_DEAL = r"(?:subscription|contract|membership|account)\b"
_WORDINGS: dict[Threat, re.Pattern[str]] = {
    "leave": re.compile(
        rf"{_WE} (?:(?:cancel|terminat)\w* (?:our|my) {_DEAL}(?! (?:request|deletion|change))"
        rf"|(?:not|won['’]t)(?: to| be| going to)? renew(?:ing)?(?: (?:our|my|the) {_DEAL}|[.!]|$)"
        r"|(?:switch|mov|go|look)\w* (?:to|for|at) (?:a competitor|another (?:vendor|supplier))"
        r"|tak\w+ (?:our|my) business elsewhere)",
        re.IGNORECASE,
    ),
    "escalate": re.compile(
        rf"(?:{_WE}|\blet me) (?:(?:speak|talk) (?:to|with) (?:a|your) (?:manager|supervisor)\b"
        r"|(?:tak|pursu)\w+ legal action|(?:contact|involv)\w* (?:our|my) (?:lawyer|solicitor)"
        r"|(?:fil|rais|lodg)\w+ a (?:chargeback|formal complaint)"
        r"|escalat\w+ this to your)",
        re.IGNORECASE,
    ),
}


def threat_in(text: str, score: TurnScore) -> Threat | None:
    for threat, wording in _WORDINGS.items():
        if score.readable and score.intent.probabilities[threat] >= MIN_CONFIDENCE:
            return threat
        # The second search, which costs more, leaves out quotes and code.
        if wording.search(text) and wording.search(prepare(text)):
            return threat
    return None
