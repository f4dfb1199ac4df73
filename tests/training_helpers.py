"""Small, real training runs."""

from pathlib import Path

from click.testing import CliRunner

from chat_capsule.bot.cli import main

OWN_DATA = Path(__file__).parents[1] / "data"
CONTRAST = OWN_DATA / "train" / "written-contrast.jsonl"

STATIC_RECIPE = """
vocabulary_size = 600
[student]
start = "static"
width = 24
epochs = 1
batch_tokens = 512
word_rate = 1e-2
capsule_rate = 5e-3
capsule = { word_size = 16, condition_size = 8, utterance_size = 16, dialog_size = 16 }
"""


def command(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def first_lines(source, count, target):
    target.write_bytes(b"".join(source.read_bytes().splitlines(keepends=True)[:count]))
    return target
