"""Which pictures to draw, and where."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
Pictures = Iterator[tuple[str, dict[str, Any]]]


def wanted(name: str) -> bool:
    return name in sys.argv or len(sys.argv) == 1
