"""Scoring speed, text in to scores out, beside DistilBERT in the same run."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from tabulate import tabulate

from benchmarks.datasets import Data
from benchmarks.distilbert import OnnxDistilBert, distilbert_pipeline
from benchmarks.turns import Work, seconds
from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.conversations import Conversation, Turn
from chat_capsule.model.runtime.results import Utterance
from chat_capsule.model.runtime.scorer import Scorer

_MESSAGES = 600
_GPU_MESSAGES = 8000


def _first_messages(conversations: Sequence[Conversation], count: int) -> list[Conversation]:
    taken: list[Conversation] = []
    for conversation in conversations:
        if count > 0:
            taken.append(conversation)
            count -= len(conversation.turns)
    return taken


def _workloads(data: Data) -> dict[str, list[Conversation]]:
    tweets = data.evaluation("twitter-threads")
    words = " ".join(turn.text for each in tweets for turn in each.turns).split()
    letters = [" ".join(words[start : start + 150]) for start in range(0, 9000, 150)]
    return {
        "tweets": _first_messages(tweets, _MESSAGES),
        "Slack": _first_messages(data.evaluation("slack-dev-chats"), _MESSAGES),
        "150 words": [
            Conversation(id="0", turns=(Turn(speaker="customer", text=t),)) for t in letters
        ],
    }


def singly(scorer: Scorer, conversations: Sequence[Conversation]) -> None:
    for conversation in conversations:
        state = scorer.initial_state
        for utterance in conversation.utterances:
            state, _ = scorer.step(state, utterance)


def _one_by_one(score: Callable[[list[str]], object], texts: Sequence[str]) -> None:
    for text in texts:
        score([text])


def _race(
    scorer: Scorer,
    peer: OnnxDistilBert,
    conversations: Sequence[Conversation],
    sizes: Sequence[int],
) -> list[float]:
    """Milliseconds per message: ours and the peer's singly, then batched at its best size."""
    texts = [turn.text for each in conversations for turn in each.turns]
    times = seconds(
        {
            "ours": partial(singly, scorer, conversations),
            "peer": partial(_one_by_one, partial(peer.score, batch_size=1), texts),
            "ours batched": lambda: list(scorer.score_all(conversations)),
            **{f"peer {size}": partial(peer.score, texts, size) for size in sizes},
        }
    )
    best = min(times[f"peer {size}"] for size in sizes)
    return [1000 * each / len(texts) for each in (*list(times.values())[:3], best)]


def _versus(ours: float, theirs: float) -> str:
    return f"{theirs:.2f} ({theirs / ours:.1f}x)"


def cpu_tables(bundle: Bundle, data: Data, peer_name: str) -> Iterator[str]:
    torch.set_num_threads(1)
    scorer, peer = Scorer(bundle, workers=1), OnnxDistilBert(peer_name)
    pipeline, rows = distilbert_pipeline(peer_name), []
    for name, conversations in _workloads(data).items():
        ours, theirs, ours_batched, theirs_batched = _race(scorer, peer, conversations, (4, 16))
        texts = [turn.text for each in conversations for turn in each.turns]
        piped = seconds({name: partial(_one_by_one, pipeline, texts)}, 1)[name] * 1000 / len(texts)
        singly = [ours, _versus(ours, theirs), _versus(ours, piped)]
        rows.append([name, *singly, ours_batched, _versus(ours_batched, theirs_batched)])
    headers = ["ms per message, one core", "ours", "int8 DistilBERT", "pipeline"]
    yield tabulate(rows, [*headers, "ours, batched", "int8, batched"], "github", floatfmt=".2f")
    yield _late_turn(scorer)


def _late_turn(scorer: Scorer) -> str:
    message = Utterance("customer", "The export finished, but two of the columns are empty.")
    states = {
        turn: scorer.advance([(scorer.initial_state, [message] * (turn - 1))])[0][0]
        for turn in (5, 5000)
    }
    times = seconds({str(t): partial(scorer.step, s, message) for t, s in states.items()}, 300)
    return f"Turn 5,000 takes {times['5000'] / times['5']:.2f}x the time of turn 5."


def gpu_table(bundle: Bundle, data: Data, peer_name: str) -> str:
    scorer = Scorer(bundle, "auto")
    if scorer.device != "cuda":
        return "GPU: skipped, since ONNX Runtime's CUDA provider does not work on this machine."
    conversations, rows = data.evaluation("slack-dev-chats"), []
    for name, int8, count in [("fp32", False, _GPU_MESSAGES), ("int8", True, _MESSAGES // 2)]:
        peer = OnnxDistilBert(peer_name, int8=int8, cuda=True)
        few, many = (_first_messages(conversations, each) for each in (_MESSAGES // 2, count))
        ours, theirs, *_ = _race(scorer, peer, few, (64,))
        texts = [turn.text for each in many for turn in each.turns]
        work: dict[str, Work] = {f"{size}": partial(peer.score, texts, size) for size in (64, 256)}
        times = seconds({"ours": lambda: list(scorer.score_all(many)), **work}, 3)  # noqa: B023
        batched, *others = (1000 * each / len(texts) for each in times.values())
        rows.append([name, ours, _versus(ours, theirs), batched, _versus(batched, min(others))])
    headers = ["ms per message, CUDA", "ours", "DistilBERT", "ours, batched", "DistilBERT, batched"]
    return tabulate(rows, headers, "github", floatfmt=".3f")
