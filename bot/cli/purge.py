"""`chat-capsule purge`."""

import click

from chat_capsule.bot.cli import privacy


@click.command()
@click.option("--workspace", required=True, metavar="ID", help="The workspace's id (T…).")
@privacy.yes_option
def purge(workspace: str, yes: bool) -> None:
    """Remove all that is stored for one workspace.

    An uninstall does this by itself, unless the bot is down at the time.
    """
    from chat_capsule.bot.forgetting import finish_purges
    from chat_capsule.bot.settings import load_settings
    from chat_capsule.bot.store import homes, tenants

    with privacy.open_existing(load_settings()) as database:
        with database.read() as db:
            privacy.check_workspace(db, workspace)
        if not yes:
            question = f"Remove every message, score and setting of {workspace}, for good?"
            click.confirm(question, abort=True, err=True)
        with database.write() as db:
            tenants.queue_purge(db, workspace)
        finish_purges(database)
        with database.write() as db:
            homes.outdate(db, workspace)
        privacy.wipe(database)
    click.echo(f"Removed all that was stored for {workspace}.")
