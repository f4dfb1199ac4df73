"""`/emotion-report [period] [#channel]`."""

import re
from dataclasses import dataclass
from sqlite3 import Connection

from chat_capsule.bot.events import LOCAL_TENANT, Clock, UnavailableError
from chat_capsule.bot.reports import outline
from chat_capsule.bot.reports.figures import Concern, Report, build_report
from chat_capsule.bot.reports.periods import parse_period
from chat_capsule.bot.settings import Settings
from chat_capsule.bot.slack import SOURCE
from chat_capsule.bot.slack.api import Workspace
from chat_capsule.bot.slack.blocks import Content, context, fields, link, quoted, safe, section
from chat_capsule.bot.slack.guard import Guard, explain
from chat_capsule.bot.slack.markup import permalink, plain
from chat_capsule.bot.store import names
from chat_capsule.bot.store.activity import Scope
from chat_capsule.bot.store.database import Database
from chat_capsule.model.runtime.errors import UserError

EXCERPT_LENGTH = 120
USAGE = (
    "`/emotion-report [period] [#channel]` reports on the last 7 days unless told. "
    "A period is like `today`, `yesterday`, `this month`, `30 days` or `2026-01-31`."
)
_CHANNEL = re.compile(r"<#(\w+)(?:\|[^<>]*)?>|#[^\s<>]+")


@dataclass(frozen=True)
class ReportCommand:
    database: Database
    guard: Guard
    workspace: Workspace
    settings: Settings
    clock: Clock

    def answer(self, user: str, text: str) -> Content:
        """The reply, which only the asker sees. May call Slack."""
        try:
            self._admit(user)
            if text.strip().lower() == "help":
                return Content(USAGE, [])
            suggest_staff = not self.settings.chat_capsule_staff
            with self.database.read() as db:
                scope = self._scope(db, text)
                return self._draw(build_report(db, scope, self.clock(), suggest_staff))
        except UserError as error:
            return Content(safe(str(error), 400), [])

    def _admit(self, user: str) -> None:
        try:
            verdict = self.guard.verdict()
        except UnavailableError:
            raise UserError("Slack did not say who may see reports; try again shortly.") from None
        # When the bot cannot read the channel, it knows of no members, and the cause is no secret.
        if verdict.problem and (user in verdict.members or not verdict.members):
            raise UserError(explain(self.guard.channel, verdict.problem))
        if user not in verdict.members:
            raise UserError("Only members of the supervisors' channel can see reports.")

    def _scope(self, db: Connection, text: str) -> Scope:
        channels = list(_CHANNEL.finditer(text))
        if len(channels) > 1:
            raise UserError("Name one channel, or none for all of them.")
        account = None
        for channel in channels:
            account = channel[1] or names.find_account(db, self.workspace.team, channel[0])
            if account is None:
                raise UserError(f"The bot has seen nothing in {channel[0]}; invite it there.")
        zone = self.settings.chat_capsule_timezone
        since, until = parse_period(plain(_CHANNEL.sub(" ", text)), self.clock(), zone)
        return Scope(since, until, (self.workspace.team, LOCAL_TENANT), account)

    def _draw(self, report: Report) -> Content:
        where = f" for <#{report.scope.account}>" if report.scope.account else ""
        period = outline.period(report.scope, self.settings.chat_capsule_timezone)
        title = f"*Emotion report*{where}, {period}"
        if not report.conversations:
            return Content(f"{title}: {outline.EMPTY}", [])
        figures = outline.figures(report)
        blocks = [
            section(title),
            fields(figures),
            {"type": "divider"},
            section(f"*{outline.attention_heading(report)}*"),
            *(section(self._concern(concern)) for concern in report.concerns),
        ]
        if report.suggested_staff:
            people = ", ".join(safe(name, 40) for _, name in report.suggested_staff)
            setting = safe(outline.staff_setting(report), 400)
            blocks.append(context(f"{outline.STAFF_ADVICE} `{setting}` ({people})"))
        return Content(f"{title}: {figures['Volume']}", blocks)

    def _concern(self, concern: Concern) -> str:
        each, account, quote = concern
        heading = f"*{safe(quote.name)}* in {safe(account)}"
        if each.key.source == SOURCE:
            url = permalink(self.workspace.url, each.key.account, quote.message, quote.thread)
            heading += f" · {link(url, 'Open conversation')}"
        else:
            heading += f" · {safe(each.key.conversation)}"
        reasons = outline.reasons(each, self.settings.chat_capsule_timezone)
        return f"{heading}\n{reasons}\n>{quoted(quote.text, EXCERPT_LENGTH)}"
