"""`--help` and `report` as whole processes, beside a Python that only imports sqlite-utils."""

import os
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

from benchmarks.filled import MESSAGES, fill
from benchmarks.turns import medians, timed
from chat_capsule.model.runtime.bundle import Bundle
from tests.support import REPOSITORY

ROUNDS = 9
TARGET = 5
STORED = MESSAGES // 10
_BARE = '`python -c "import sqlite_utils"`'
_ARGUMENTS = {
    _BARE: ("-c", "import sqlite_utils"),
    "`--help`": (str(REPOSITORY / "app.py"), "--help"),
    f"`report`, {STORED:,} messages stored": (str(REPOSITORY / "app.py"), "report"),
}
_MODEL = re.compile(r"\| +(onnxruntime|sentencepiece|torch)$", re.MULTILINE)


def table(bundle: Bundle) -> str:
    with TemporaryDirectory() as folder:
        fill(path := Path(folder) / "bot.db", bundle, time.time(), STORED)
        # As in an install, every module's bytecode is cached, here by the first run.
        cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        environ = {**os.environ, **cached, "CHAT_CAPSULE_DB": str(path)}

        def run(*arguments: str) -> str:
            command = [sys.executable, *arguments]
            return subprocess.run(
                command, env=environ, cwd=folder, capture_output=True, text=True, check=True
            ).stderr

        imports = {name: run("-X", "importtime", *each) for name, each in _ARGUMENTS.items()}
        runs = {name: partial(run, *arguments) for name, arguments in _ARGUMENTS.items()}
        middle = medians({n: partial(timed, runs[n], 1, _children_cpu) for n in runs}, ROUNDS)
    bare_wall, bare_cpu = middle[_BARE]
    rows = [
        [name, wall, wall / bare_wall, cpu, cpu / bare_cpu, _model_parts(imports[name])]
        for name, (wall, cpu) in middle.items()
    ]
    heads = ["whole process", "seconds", f"ratio (target: {TARGET})", "CPU seconds", "ratio"]
    return tabulate(rows, [*heads, "model libraries loaded"], "github", floatfmt=".2f")


def _children_cpu() -> float:
    return sum(os.times()[2:4])


def _model_parts(imports: str) -> str:
    return ", ".join(_MODEL.findall(imports)) or "none"
