"""`chat-capsule train`."""

from pathlib import Path

import click

from chat_capsule.bot.cli.extra import train_extra

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_PATH)
@click.option("--out", metavar="RUN", required=True, type=_PATH, help="The run's folder.")
@click.option("--from-scratch", is_flag=True, help="Retrain the way the shipped model was made.")
@click.option("--recipe", type=_PATH, help="A TOML file that sets the network and its training.")
@click.option("--labels", type=_PATH, help="More emotion labels, as CSV: corpus,id,turn,emotion.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="Seeds all that is random.")
def train(
    files: tuple[Path, ...],
    out: Path,
    from_scratch: bool,
    recipe: Path | None,
    labels: Path | None,
    seed: int,
) -> None:
    """Train a model on conversations files. Needs the train extra.

    It starts from the shipped model unless told. Run it again to resume.
    """
    if from_scratch and recipe:
        raise click.UsageError("Give --from-scratch or --recipe, not both.")
    with train_extra():
        from chat_capsule.model.corpora import load_corpora
        from chat_capsule.model.train import Run
        from chat_capsule.model.training.extra_labels import read_extra_labels
        from chat_capsule.model.training.recipe import FINE_TUNE, FROM_SCRATCH, Recipe

        plan = Recipe.load(recipe or (FROM_SCRATCH if from_scratch else FINE_TUNE))
        corpora = load_corpora(files, plan, read_extra_labels(labels) if labels else {})
        Run(corpora, plan, out, seed).train()
    click.echo(f"Trained. Next: chat-capsule export {out} --out BUNDLE")
