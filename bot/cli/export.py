"""`chat-capsule export`."""

from pathlib import Path
from typing import TextIO

import click

from chat_capsule.bot.cli.extra import train_extra

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("run", type=_PATH)
@click.option("--out", metavar="BUNDLE", required=True, type=_PATH, help="The bundle's folder.")
@click.option("--card", type=click.File(encoding="utf-8-sig"), help="A model card to include.")
def export(run: Path, out: Path, card: TextIO | None) -> None:
    """Turn a finished run into a checked model bundle. Needs the train extra."""
    with train_extra():
        from chat_capsule.export_onnx.export import export as write_bundle
        from chat_capsule.model.training.checkpoint import Checkpoint

        measured = write_bundle(Checkpoint.load(run), out, card.read() if card else None)
    for what, difference in measured.items():
        click.echo(f"Checked: {what} differ by {difference:.1e}.")
    click.echo(f"Exported. To use it, set CHAT_CAPSULE_MODEL={out}")
