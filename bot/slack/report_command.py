"""`/emotion-report [period] [#channel]`."""

import re
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from chat_capsule.bot.events import LOCAL_TENANT, Clock
from chat_capsule.bot.reports import outline
from chat_capsule.bot.reports.figures import Concern, Report, build_report
from chat_capsule.bot.reports.periods import parse_period
from chat_capsule.bot.settings import Settings
from chat_capsule.bot.slack import SOURCE
from chat_capsule.bot.slack.api import Workspace
from chat_capsule.bot.slack.blocks import Content, context, fields, link, quoted, safe, section
from chat_capsule.bot.slack.markup import permalink, plain
from chat_capsule.bot.slack.supervisors import Supervisors
from chat_capsule.bot.store import names, preferences
from chat_capsule.bot.store.activity import Scope
from chat_capsule.bot.store.database import Database
from chat_capsule.model.runtime.errors import UserError

EXCERPT_LENGTH = 120
USAGE = (
    "`/emotion-report [period] [#channel]` reports on the last 7 days unless told. "
    "A period is like `today`, `yesterday`, `this month`, `30 days` or `2026-01-31`.\n"
    "`/emotion-report settings [#channel]` opens the settings."
)
_CHANNEL = re.compile(r"<#(\w+)(?:\|[^<>]*)?>|#[^\s<>]+")


@dataclass(frozen=True)
class ReportCommand:
    database: Database
    supervisors: Supervisors
    workspace: Workspace
    settings: Settings
    clock: Clock

    def answer(self, user: str, text: str) -> Content:
        """The reply, which only the asker sees. May call Slack, and raise `UserError`."""
        self.supervisors.admit(user, "see reports")
        if text.strip().lower() == "help":
            return Content(USAGE, [])
        team, account, now = self.workspace.team, self._channel_in(text), self.clock()
        with self.database.read() as db:
            zone = (
                preferences.of_workspace(db, team).timezone or self.settings.chat_capsule_timezone
            )
            since, until = parse_period(plain(_CHANNEL.sub(" ", text)), now, zone)
            scope = Scope(since, until, (team, LOCAL_TENANT), account)
            report = build_report(db, scope, now, not self.settings.chat_capsule_staff)
        return self._draw(report, zone)

    def only_channel(self, text: str) -> str | None:
        """The channel that the text names, if it says nothing else."""
        if _CHANNEL.sub("", text).strip():
            raise UserError("Follow `settings` with a #channel, or with nothing.")
        return self._channel_in(text)

    def _channel_in(self, text: str) -> str | None:
        channels = list(_CHANNEL.finditer(text))
        if len(channels) > 1:
            raise UserError("Name one channel, or none for all of them.")
        for channel in channels:
            with self.database.read() as db:
                account = channel[1] or names.find_account(db, self.workspace.team, channel[0])
            if account is None:
                raise UserError(f"The bot has seen nothing in {channel[0]}; invite it there.")
            return account
        return None

    def _draw(self, report: Report, zone: ZoneInfo) -> Content:
        where = f" for <#{report.scope.account}>" if report.scope.account else ""
        period = outline.period(report.scope, zone)
        title = f"*Emotion report*{where}, {period}"
        if not report.conversations:
            return Content(f"{title}: {outline.EMPTY}", [])
        figures = outline.figures(report)
        blocks = [
            section(title),
            fields(figures),
            {"type": "divider"},
            section(f"*{outline.attention_heading(report)}*"),
            *(section(self._concern(concern, zone)) for concern in report.concerns),
        ]
        if report.suggested_staff:
            people = ", ".join(safe(name, 40) for _, name in report.suggested_staff)
            setting = safe(outline.staff_setting(report), 400)
            blocks.append(context(f"{outline.STAFF_ADVICE} `{setting}` ({people})"))
        return Content(f"{title}: {figures['Volume']}", blocks)

    def _concern(self, concern: Concern, zone: ZoneInfo) -> str:
        each, account, quote = concern
        heading = f"*{safe(quote.name)}* in {safe(account)}"
        if each.key.source == SOURCE:
            url = permalink(self.workspace.url, each.key.account, quote.message, quote.thread)
            heading += f" · {link(url, 'Open conversation')}"
        else:
            heading += f" · {safe(each.key.conversation)}"
        reasons = outline.reasons(each, zone)
        return f"{heading}\n{reasons}\n>{quoted(quote.text, EXCERPT_LENGTH)}"
