"""`chat-capsule doctor`."""

import click

from chat_capsule.bot.reports.wording import counted, printable

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


@click.command()
def doctor() -> None:
    """Check the set-up, and say how to mend each fault.

    It covers tokens, scopes, channels, the database, the model and the GPU. It posts nothing, and
    can run beside serve.
    """
    from chat_capsule.bot.doctor.checkup import check_all
    from chat_capsule.bot.settings import load_settings

    failures = 0
    for level, subject, text in check_all(load_settings()):
        failures += level == "FAIL"
        click.echo(f"{click.style(f'{level:<5}', _COLOURS[level])}{subject:<13}{printable(text)}")
    if failures:
        raise click.ClickException(f"{counted(failures, 'check')} failed.")
