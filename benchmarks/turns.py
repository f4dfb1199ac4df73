"""Measures contestants in turns, so that a noisy spell or a drift in speed falls on all of them."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from statistics import median
from typing import NamedTuple

ROUNDS = 3

Work = Callable[[], object]


class Cost(NamedTuple):
    """Seconds on the clock, and of CPU."""

    wall: float
    cpu: float


def timed(work: Work, count: int = 1, cpu_clock: Callable[[], float] = time.process_time) -> Cost:
    """The cost of each of the `count` things that `work` does."""
    cpu, wall = cpu_clock(), time.perf_counter()
    work()
    return Cost((time.perf_counter() - wall) / count, (cpu_clock() - cpu) / count)


def medians(
    contestants: Mapping[str, Callable[[], Cost]], rounds: int = ROUNDS, warm_ups: int = 0
) -> dict[str, Cost]:
    costs: dict[str, list[Cost]] = {name: [] for name in contestants}
    for _ in range(warm_ups + rounds):
        for name, measure in contestants.items():
            costs[name].append(measure())
    return {
        name: Cost(*map(median, zip(*each[warm_ups:], strict=True))) for name, each in costs.items()
    }


def seconds(contestants: Mapping[str, Work], rounds: int = ROUNDS) -> dict[str, float]:
    """Median times after a warm-up."""
    costs = medians({name: partial(timed, work) for name, work in contestants.items()}, rounds, 1)
    return {name: cost.wall for name, cost in costs.items()}
