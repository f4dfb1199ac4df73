"""Signed events in to scored and stored, as fast as they are taken, and what `serve` costs."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from tabulate import tabulate

from benchmarks import serving
from benchmarks.datasets import Data
from benchmarks.scoring import singly
from benchmarks.targets import verdict
from benchmarks.turns import Cost, medians, seconds, timed
from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.scorer import Scorer

_PEER_EVENTS = 150
_OURS = ("from known customers", "from new customers")
_PEER = "Bolt and a pipeline"
_SINGLY, _BATCHED = "raw scoring, one at a time", "raw scoring, batched on all cores"
# How many times each one's rate the bot should reach.
_TARGETS = {_PEER: 10, _SINGLY: 0.5, _BATCHED: 0.5}


def tables(bundle: Bundle, data: Data, peer: str) -> Iterator[str]:
    chats, scorer = data.evaluation("twitter-threads"), Scorer(bundle)
    messages = sum(len(each.turns) for each in chats)
    began = time.perf_counter()
    with serving.serve(bundle) as bot:
        ready = time.perf_counter()
        with serving.peer_app("pipeline_app", bot, peer) as (other, peer_port):
            starts = (ready - began, time.perf_counter() - ready)

            def ours(group: str) -> Cost:
                return bot.cost(serving.slack_requests(bot.slack, chats, group=group), messages)

            def theirs() -> Cost:
                sample = serving.slack_requests(bot.slack, chats)[:: messages // _PEER_EVENTS]
                return timed(partial(serving.send, peer_port, sample), len(sample))

            contestants: dict[str, Callable[[], Cost]] = {
                _OURS[0]: partial(ours, ""),
                _OURS[1]: lambda: ours(str(time.time_ns())),
                _PEER: theirs,
                _SINGLY: partial(timed, partial(singly, scorer, chats), messages),
                _BATCHED: partial(timed, lambda: list(scorer.score_all(chats)), messages),
            }
            costs = medians(contestants, warm_ups=1)
            memory = [each.memory_info().rss / 1e6 for each in (bot.process, other)]
    yield _rates(costs)
    load = seconds({"load": lambda: Scorer(Bundle.load(bundle.path))})["load"]
    size = sum(each.stat().st_size for each in bundle.path.iterdir())
    rows = [
        ["resident memory after that, MB", *(f"{each:.0f}" for each in memory)],
        ["start to listening, seconds", *(f"{each:.1f}" for each in starts)],
        [f"check and load the bundle ({size / 1e6:.1f} MB), seconds", f"{load:.2f}"],
    ]
    yield tabulate(rows, ["", "ours", _PEER], "github", disable_numparse=True)


def _rates(costs: dict[str, Cost]) -> str:
    rates = {name: 1 / cost.wall for name, cost in costs.items()}
    cpu = [1000 * costs[name].cpu for name in _OURS]
    rows = [
        ["signed events per second", *(f"{rates[name]:.0f}" for name in _OURS)],
        ["the bot's CPU ms per event, posts included", *(f"{each:.1f}" for each in cpu)],
    ]
    for other, target in _TARGETS.items():
        ratios = [rates[name] / rates[other] for name in _OURS]
        cells = [f"{each:.2f}x ({verdict(f'{target}x', each >= target)})" for each in ratios]
        rows.append([f"against {other}, at {rates[other]:.0f}", *cells])
    return tabulate(rows, ["sustained", *_OURS], "github", disable_numparse=True)
