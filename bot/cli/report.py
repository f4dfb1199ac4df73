"""`chat-capsule report`."""

import json
import time
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from chat_capsule.bot.cli import privacy
from chat_capsule.bot.events import DESKS

if TYPE_CHECKING:
    from sqlite3 import Connection

    from chat_capsule.bot.reports.figures import Report
    from chat_capsule.bot.reports.presenting import Presenter
    from chat_capsule.bot.settings import Settings
    from chat_capsule.bot.store.activity import Scope

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option(
    "--since",
    default="",
    metavar="DATE",
    help="A date such as 2026-01-31, or a period such as '30 days'.  [default: 7 days]",
)
@click.option("--workspace", metavar="ID", help="Report on one workspace (T…), or on `local`.")
@click.option(
    "--source", metavar="NAME", help=f"Report on one of: slack, {', '.join(sorted(DESKS))}, files."
)
@click.option("--account", metavar="NAME", help="Report on one channel or account.")
@click.option("--all-channels", is_flag=True, help="Add private channels with own supervisors.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--html", type=_FILE, help="Also write a page with charts and each conversation.")
@click.option("--csv", type=_FILE, help="Also write a table with a row for each conversation.")
def report(
    since: str,
    workspace: str | None,
    source: str | None,
    account: str | None,
    all_channels: bool,
    as_json: bool,
    html: Path | None,
    csv: Path | None,
) -> None:
    """Show volume, anger, satisfaction and what needs attention."""
    from chat_capsule.bot.reports import terminal
    from chat_capsule.bot.reports.sources import source_called
    from chat_capsule.bot.settings import load_settings
    from chat_capsule.bot.slack.presenter import SlackPresenter
    from chat_capsule.bot.store import tickets
    from chat_capsule.bot.store.database import Database, empty_database

    source = None if source is None else source_called(source)
    settings = load_settings()
    path = settings.chat_capsule_db
    targets = [each.resolve() for each in (path, html, csv) if each]
    if len(set(targets)) < len(targets):
        raise click.UsageError("Give --html and --csv files of their own, apart from the database.")
    with ExitStack() as stack:
        if path.exists():
            db = stack.enter_context(stack.enter_context(Database(path)).read())
        else:
            db = stack.enter_context(empty_database())
        workspace = _chosen(db, workspace)
        figures = _build(db, settings, workspace, since, (source, account), all_channels)
        if not path.exists():
            advice = "run import or serve, or set CHAT_CAPSULE_DB"
            click.echo(f"There is no {path} yet; {advice}.", err=True)
        presenter = SlackPresenter(partial(tickets.link, db))
        if html or csv:
            _write_files(db, figures, presenter, html, csv)
        if as_json:
            text = json.dumps(terminal.as_json(figures, presenter), indent=2)
        else:
            text = terminal.as_text(figures, presenter)
    click.echo(text)


def _chosen(db: "Connection", workspace: str | None) -> str | None:
    """A report gets passed on, so one that mixes OAuth workspaces is never made."""
    from chat_capsule.bot.store import installations, tenants

    privacy.check_workspace(db, workspace)
    if workspace is None and installations.by_tenant(db) and len(stored := tenants.stored(db)) > 1:
        raise click.UsageError(f"Choose one with --workspace: {', '.join(stored)}.")
    return workspace


def _build(
    db: "Connection",
    settings: "Settings",
    workspace: str | None,
    since: str,
    about: tuple[str | None, str | None],
    all_channels: bool,
) -> "Report":
    from chat_capsule.bot.policy.sight import sight_of
    from chat_capsule.bot.reports.figures import build_report
    from chat_capsule.bot.reports.periods import parse_period
    from chat_capsule.bot.reports.wording import counted
    from chat_capsule.bot.store import names, preferences, setups
    from chat_capsule.bot.store.activity import Scope
    from chat_capsule.bot.store.tenants import stored

    only = (workspace,) if workspace else None
    tenants = only or stored(db)
    settings = settings.for_workspace(workspace) if workspace else settings
    zones = {preferences.of_workspace(db, tenant).timezone for tenant in tenants} - {None}
    # Workspaces that disagree have no one zone to report in.
    zone = (zones.pop() if len(zones) == 1 else None) or settings.chat_capsule_timezone
    now = time.time()
    period = parse_period(since, now, zone, open_ended=True)

    accounts = {place.account: facts for place, facts in names.accounts(db, only).items()}
    routes = {a: to for tenant in tenants for a, to in preferences.routes(db, tenant).items()}
    own = routes.values() if all_channels else ()
    sight = sight_of(routes, own, True, lambda each: each in accounts and accounts[each].private)
    if sight.hidden:
        left_out = counted(len(sight.hidden), "private channel")
        click.echo(f"Left out: {left_out} with own supervisors; see --all-channels.", err=True)
    sight = sight.without(a for each in tenants for a in setups.once_watched(db, each))
    sight = sight._replace(aggregate_only=settings.chat_capsule_aggregate_only)
    scope = _narrowed(db, Scope(period.since, period.until, only, sight=sight), *about)
    return build_report(db, scope, period.before, now, zone, not settings.chat_capsule_staff)


def _narrowed(db: "Connection", scope: "Scope", source: str | None, name: str | None) -> "Scope":
    from chat_capsule.bot.reports import sources
    from chat_capsule.bot.reports.naming import account_called, names_in
    from chat_capsule.model.runtime.errors import UserError

    scope = scope._replace(source=source)
    shown, where = names_in(db, scope), f" in {sources.NAMES[source]}" if source else ""
    account = name and account_called(name, shown)
    if name and not account:
        raise UserError(f'No channel or account{where} is called "{name}".')
    if source and not shown:
        click.echo(f"The bot has seen nothing{where} yet.", err=True)
    return scope._replace(account=account or None)


def _write_files(
    db: "Connection", figures: "Report", presenter: "Presenter", html: Path | None, csv: Path | None
) -> None:
    from chat_capsule.bot.reports import entries, page, selections, table

    scope = figures.scope
    found = partial(selections.in_period, db, scope, figures.made_at)
    if html:
        shown = () if scope.sight.aggregate_only else selections.worst_first(found())
        listed = (entries.entry(db, each, scope) for each in shown)
        _write(html, map(str.encode, page.as_html(figures, listed, presenter)))
    if csv:
        _write(csv, [table.as_csv(db, found(), scope, figures.zone, presenter)])


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    try:
        # As private as the database that it comes from.
        path.touch(mode=0o600)
        with path.open("wb") as file:
            file.writelines(pieces)
    except OSError as error:
        raise click.ClickException(f"Cannot write {path} ({error.strerror}).") from None
    click.echo(f"Wrote {path}.", err=True)
