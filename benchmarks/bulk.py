"""`score` and `import` as commands: their rate beside the scorer's own, and their memory."""

import json
import subprocess
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from tabulate import tabulate

from benchmarks import serving
from benchmarks.datasets import Data
from benchmarks.targets import verdict
from benchmarks.turns import Cost, medians, timed
from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.results import Utterance
from chat_capsule.model.runtime.scorer import Scorer

MIN_SHARE = 0.8
FEW_MESSAGES = 10_000
# What counts as flat.
MAX_GROWTH = 1.2
_RAW = "raw scoring, batched on all cores"
_COMMANDS = {"`score`": ("score", "--json"), "`import`": ("import",)}
_SHORT_CHAT = [Utterance("customer", "help"), Utterance("staff", "yes")] * 5


def _write(path: Path, chats: Iterable[Iterable[Utterance]]) -> Path:
    with path.open("w") as file:
        for number, turns in enumerate(chats):
            record = {"id": str(number), "turns": [turn._asdict() for turn in turns]}
            print(json.dumps(record), file=file)
    return path


def _run(bundle: Bundle, arguments: Iterable[str], file: Path) -> tuple[Cost, float]:
    """With its peak resident megabytes, on an empty database."""
    command, peak, cpu = [*serving.BOT, *arguments, str(file)], 0, 0
    with serving.fresh_install(bundle) as (_, environ):
        start = time.perf_counter()
        with psutil.Popen(command, env=environ, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                time.sleep(0.02)
                # The system's own peak would count this process, which it was forked from.
                with suppress(psutil.NoSuchProcess):
                    peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        if process.returncode:
            raise RuntimeError(f"{command} failed")
        return Cost(time.perf_counter() - start, cpu), peak / 1e6


def _rates(bundle: Bundle, data: Data, folder: Path) -> str:
    chats, scorer = data.evaluation("slack-dev-chats")[::2], Scorer(bundle)
    messages = sum(len(each.turns) for each in chats)
    file = _write(folder / "chats.jsonl", (each.utterances for each in chats))

    def command(name: str) -> Cost:
        return _run(bundle, _COMMANDS[name], file)[0]

    raw_scoring = {_RAW: lambda: timed(partial(deque, scorer.score_all(chats), 0))}
    costs = medians(raw_scoring | {name: partial(command, name) for name in _COMMANDS})
    raw, raw_cpu = costs.pop(_RAW)
    rows = [[_RAW, messages / raw, 1000 * raw_cpu / messages]]
    for name, (wall, cpu) in costs.items():
        target = verdict(f"{MIN_SHARE:.0%}", raw / wall >= MIN_SHARE)
        rows.append([name, messages / wall, 1000 * cpu / messages, f"{raw / wall:.0%}", target])
    headers = [f"{messages:,} Slack messages", "per second", "CPU ms each", "of raw", "target"]
    return tabulate(rows, headers, "github", floatfmt=("", ".0f", ".2f"))


def _memory(bundle: Bundle, folder: Path, many: int) -> str:
    sizes = (FEW_MESSAGES, many)
    files = [_write(folder / f"{n}.jsonl", [_SHORT_CHAT] * (n // len(_SHORT_CHAT))) for n in sizes]
    rows = []
    for name, arguments in _COMMANDS.items():
        small, large = (_run(bundle, arguments, file)[1] for file in files)
        target = verdict(f"{MAX_GROWTH}", large <= MAX_GROWTH * small)
        rows.append([name, small, large, large / small, target])
    headers = ["peak resident MB", *(f"{size:,} messages" for size in sizes), "ratio", "target"]
    return tabulate(rows, headers, "github", floatfmt=("", ".0f", ".0f", ".2f"))


def tables(bundle: Bundle, data: Data, many: int) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        yield _rates(bundle, data, Path(folder))
        yield _memory(bundle, Path(folder), many)
