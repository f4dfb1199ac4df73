"""What tests of every part share."""

from pathlib import Path

from click.testing import CliRunner

from chat_capsule.bot.cli import main

REPOSITORY = Path(__file__).parents[1]
OWN_DATA = REPOSITORY / "data"
OUTSIDE_DATA = REPOSITORY.parent / "shared" / "data"


def command(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
