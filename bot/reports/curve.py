"""A conversation's mood curve: its points, and the turns that moved it."""

from collections.abc import Sequence
from itertools import pairwise

from chat_capsule.bot.records import Message

MAX_POINTS = 20
MAX_MOVES = 3
# Half the distance between two neighbouring emotions.
MIN_MOVE = 0.5


def points(turns: Sequence[Message]) -> list[tuple[str, float]]:
    """Label and mood of each point. In a long conversation, a point is a run's strongest turn."""
    if len(turns) < 2:
        return []
    size = min(len(turns), MAX_POINTS)
    edges = [len(turns) * number // size for number in range(size + 1)]
    return [
        (
            str(end) if end - start == 1 else f"{start + 1}-{end}",
            round(max(turns[start:end], key=lambda turn: abs(turn.mood)).mood, 1),
        )
        for start, end in pairwise(edges)
    ]


def moves(turns: Sequence[Message]) -> list[tuple[Message, bool]]:
    """The turns at which the mood changed most, in order, each with whether it rose."""
    steps = [
        (turn, turn.mood - before.mood)
        for before, turn in pairwise(turns)
        if abs(turn.mood - before.mood) >= MIN_MOVE
    ]
    largest = sorted(steps, key=lambda step: -abs(step[1]))[:MAX_MOVES]
    return [(turn, change > 0) for turn, change in sorted(largest, key=lambda s: s[0].position)]
