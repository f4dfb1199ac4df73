"""The sets that accuracy is measured on, each with the turns that count and their right answers."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from chat_capsule.model.corpora import Corpus, load_corpora
from chat_capsule.model.runtime.conversations import Conversation, Turn, read_conversations
from chat_capsule.model.training.extra_labels import read_extra_labels
from chat_capsule.model.training.recipe import FROM_SCRATCH, Recipe

OWN_DATA = Path(__file__).parent.parent / "data"
BRIGHTER = {"en": "eng", "de": "deu", "es": "esp", "pt": "ptbr", "zh": "chn"}


@dataclass
class Cases:
    conversations: list[Conversation]
    # For each conversation, the right answer by turn index.
    answers: list[dict[int, bool]]

    @property
    def texts(self) -> list[str]:
        pairs = zip(self.conversations, self.answers, strict=True)
        return [each.turns[index].text for each, answers in pairs for index in answers]

    @property
    def truth(self) -> list[bool]:
        return [answer for answers in self.answers for answer in answers.values()]


def _customer_turns(source: Iterable[Conversation], answer: Callable[[Turn], bool | None]) -> Cases:
    conversations = list(source)
    answers = [
        {
            index: right
            for index, turn in enumerate(each.turns)
            if turn.speaker == "customer" and (right := answer(turn)) is not None
        }
        for each in conversations
    ]
    return Cases(conversations, answers)


def _last_turns(conversations: list[Conversation], answers: Iterable[bool]) -> Cases:
    pairs = zip(conversations, answers, strict=True)
    return Cases(conversations, [{len(each.turns) - 1: answer} for each, answer in pairs])


def _is_angry(turn: Turn) -> bool | None:
    return None if turn.emotion is None else turn.emotion == "anger"


def _has_label(*labels: str) -> Callable[[Turn], bool]:
    return lambda turn: any(label in labels for label in turn.source_labels or ())


def _untranslated(conversation: Conversation) -> Conversation:
    turns = [t.model_copy(update={"text": t.text_original or t.text}) for t in conversation.turns]
    return conversation.model_copy(update={"turns": tuple(turns)})


def checks(name: str, language: str = "en") -> Cases:
    """Our own model-written cases, which are never trained on."""
    found = read_conversations(OWN_DATA / "checks" / f"{name}.jsonl")
    conversations = [each for each in found if each.language == language]
    return _last_turns(conversations, (c.turns[-1].emotion == "anger" for c in conversations))


@dataclass
class Data:
    """A folder with `train/`, `evaluate/` and `hard-cases.jsonl`."""

    folder: Path

    def evaluation(self, name: str) -> list[Conversation]:
        return list(read_conversations(self.folder / "evaluate" / f"{name}.jsonl.gz"))

    def twitter(self) -> Cases:
        return _customer_turns(self.evaluation("twitter-threads"), _is_angry)

    def maia(self, original: bool) -> Cases:
        found = self.evaluation("maia")
        conversations = map(_untranslated, found) if original else found
        return _customer_turns(conversations, _has_label("anger", "frustration"))

    def slack(self, every: int = 1) -> Cases:
        return _customer_turns(self.evaluation("slack-dev-chats")[::every], lambda _: False)

    def hard_cases(self) -> Cases:
        path = self.folder / "hard-cases.jsonl"
        answers = [json.loads(line)["flag_last_turn"] for line in path.read_bytes().splitlines()]
        return _last_turns(list(read_conversations(path)), answers)

    @cached_property
    def _corpora(self) -> list[Corpus]:
        files = [*(self.folder / "train").glob("*.jsonl*"), *(OWN_DATA / "train").glob("*.jsonl")]
        labels = read_extra_labels(OWN_DATA / "model-labels.csv")
        return load_corpora(files, Recipe.load(FROM_SCRATCH), labels)

    def training(self) -> Cases:
        return _customer_turns((c for corpus in self._corpora for c in corpus.training), _is_angry)

    def held_out(self) -> Cases:
        real = (each for corpus in self._corpora for each in corpus.for_calibration)
        return _customer_turns(real, _is_angry)

    def brighter(self, language: str) -> Cases:
        (corpus,) = (each for each in self._corpora if each.name == "brighter")
        rows = [each for each in corpus.held_out if each.language == BRIGHTER[language]]
        return _customer_turns(rows, _has_label("anger"))
