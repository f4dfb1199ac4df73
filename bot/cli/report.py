"""`chat-capsule report`."""

import json
import math
import time
from typing import TYPE_CHECKING

import click

from chat_capsule.bot.records import Key
from chat_capsule.bot.slack import SOURCE, markup

if TYPE_CHECKING:
    from chat_capsule.bot.reports.quotes import Quote


@click.command()
@click.option(
    "--since",
    default="",
    metavar="DATE",
    help="A date such as 2026-01-31, or a period such as '30 days'.  [default: 7 days]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def report(since: str, as_json: bool) -> None:
    """Show volume, anger, satisfaction and what needs attention."""
    from chat_capsule.bot.reports import terminal
    from chat_capsule.bot.reports.figures import Report, build_report
    from chat_capsule.bot.reports.periods import parse_period
    from chat_capsule.bot.settings import load_settings
    from chat_capsule.bot.store.activity import Scope
    from chat_capsule.bot.store.database import Database

    settings = load_settings()
    now, zone, path = time.time(), settings.chat_capsule_timezone, settings.chat_capsule_db
    scope = Scope(parse_period(since, now, zone)[0], math.inf)
    if path.exists():
        with Database(path) as database, database.read() as db:
            figures = build_report(db, scope, now, suggest_staff=not settings.chat_capsule_staff)
    else:
        click.echo(
            f"There is no {path} yet; run import or serve, or set CHAT_CAPSULE_DB.", err=True
        )
        figures = Report(scope)
    if as_json:
        click.echo(json.dumps(terminal.as_json(figures, zone, _present), indent=2))
    else:
        click.echo(terminal.as_text(figures, zone, _present))


def _present(key: Key, quote: "Quote") -> tuple[str, str | None]:
    if key.source != SOURCE:
        return quote.text, None
    link = markup.permalink(markup.ANY_WORKSPACE, key.account, quote.message, quote.thread)
    return markup.plain(quote.text), link
