"""`chat-capsule demo`."""

import click

from chat_capsule.bot.cli.common import load_scorer


@click.command()
def demo() -> None:
    """Play example conversations through the bot, with no account."""
    from chat_capsule.bot.demo.play import play
    from chat_capsule.bot.settings import load_settings

    for line in play(load_scorer(load_settings(), "cpu")):
        click.echo(line)
