"""`chat-capsule evaluate`."""

import json
from pathlib import Path

import click

from chat_capsule.bot.cli.common import load_scorer
from chat_capsule.bot.cli.extra import train_extra


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def evaluate(file: Path, as_json: bool) -> None:
    """Measure the model on a labelled conversations file. Needs the train extra."""
    from tqdm import tqdm

    from chat_capsule.bot.settings import load_settings
    from chat_capsule.model.runtime.errors import UserError

    with train_extra():
        from chat_capsule.model import evaluate as measure
        from chat_capsule.model.corpora import read_labelled

    scored = load_scorer(load_settings(), "auto").score_all(read_labelled(file))
    figures = measure.evaluate(tqdm(scored, unit=" conversations", disable=None, leave=False))
    if not figures:
        raise UserError(
            f"{file} has no labels; label its customer turns, or use `chat-capsule score`."
        )
    click.echo(json.dumps(figures) if as_json else measure.describe(figures))
