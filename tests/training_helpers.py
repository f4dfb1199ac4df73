"""Small, real training runs."""

from tests.support import OWN_DATA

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


def first_lines(source, count, target):
    target.write_bytes(b"".join(source.read_bytes().splitlines(keepends=True)[:count]))
    return target
