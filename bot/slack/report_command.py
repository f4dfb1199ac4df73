"""`/emotion-report`: a period's figures, their table, or one conversation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from chat_capsule.bot.records import Key, Place
from chat_capsule.bot.reports import outline, selections, sources
from chat_capsule.bot.reports.charts import Chart, anger_chart, mood_chart
from chat_capsule.bot.reports.figures import build_report
from chat_capsule.bot.reports.periods import parse_period
from chat_capsule.bot.reports.table import as_csv
from chat_capsule.bot.reports.views import summary_view
from chat_capsule.bot.reports.wording import counted
from chat_capsule.bot.slack import SOURCE, report_request
from chat_capsule.bot.slack.blocks import Content, chart_block, line
from chat_capsule.bot.slack.cards import Cards
from chat_capsule.bot.slack.readers import Reader, Readers
from chat_capsule.bot.slack.replies import attempt, sentence
from chat_capsule.bot.slack.report_blocks import draw_report
from chat_capsule.bot.slack.uploads import Uploads
from chat_capsule.bot.store import messages, names, tickets
from chat_capsule.bot.store.activity import Scope
from chat_capsule.model.runtime.errors import UserError

USAGE = f"""*`/emotion-report [period] [#channel] [source]`* covers Slack and every desk \
for the last 7 days, unless told.
• *A period:* `today`, `30 days`, `this month`, `previous week`, `in february`, `1 Feb to 14 Feb`
• *One source:* {sources.CHOICES}
• *A channel or an account:* `#support`, or part of a name, as in `acme 30 days`
• *One conversation:* paste a link to any of its messages, or to a ticket
• *A spreadsheet:* add `csv`
• *Settings:* `settings`, or `settings #channel`
Open conversations are on the bot's Home tab."""
_IN_DIRECT = "in your direct messages with the bot"


class Answer(NamedTuple):
    content: Content
    # Follows in a message of its own: Slack tells nobody if it refuses an acknowledgement's blocks.
    chart: Chart | None = None


@dataclass(frozen=True)
class ReportCommand:
    readers: Readers
    uploads: Uploads
    suggest_staff: bool

    def answer(self, user: str, text: str) -> Answer:
        """The reply, which only the asker sees. May call Slack, and raise `UserError`."""
        with self.readers.admit(user) as reader:
            if text.strip().lower() in ("help", "?"):
                return Answer(line(USAGE))
            if ticket := tickets.linked(reader.db, reader.tenant, report_request.url_in(text)):
                return self._conversation(reader, ticket)
            if linked := report_request.linked_message(text):
                turn = messages.find(reader.db, Place(reader.tenant, SOURCE, linked[0]), linked[1])
                return self._conversation(reader, turn.key if turn else None)
            now, zone = reader.now, reader.calendar.zone
            parse = partial(parse_period, now=now, zone=zone)
            period, account, source, csv = report_request.read_request(text, reader.accounts, parse)
            scope = reader.scope(period.since, period.until, account, source)
            if csv:
                return Answer(sentence(self._send_table(user, reader, scope)))
            report = build_report(reader.db, scope, period.before, now, zone, self.suggest_staff)
        return Answer(draw_report(report, self.readers.presenter), anger_chart(report))

    def send_chart(self, user: str, chart: Chart, whisper: Callable[[Content], bool]) -> None:
        """`whisper` says whether Slack took the reply. Such a reply cannot hold a file."""

        def send_picture() -> str:
            self.uploads.share_chart(self.uploads.direct_channel(user), chart)
            return f"The chart is {_IN_DIRECT}."

        if not whisper(Content(chart.title, [chart_block(chart)])):
            whisper(sentence(attempt(send_picture, "The chart could not be sent. {}".format)))

    def only_channel(self, text: str) -> str | None:
        audience = self.readers.audience
        with audience.database.read() as db:
            known = names.accounts(db, (audience.tenant,))
        return report_request.only_channel(text, {p.account: a.name for p, a in known.items()})

    def _conversation(self, reader: Reader, key: Key | None) -> Answer:
        reader.require_detail()
        if key is None or not reader.sight.shows(key.account):
            raise UserError("The bot has read no such message in a channel that you supervise.")
        view = summary_view(reader.db, key)
        if view.opening is None:
            raise UserError("No customer has written in that conversation; staff are not scored.")
        content = Cards(self.readers.presenter).conversation(view)
        return Answer(content, mood_chart(view.points))

    def _send_table(self, user: str, reader: Reader, scope: Scope) -> str:
        zone = reader.calendar.zone
        found = selections.Counting(selections.in_period(reader.db, scope, reader.now))
        table = as_csv(reader.db, found, scope, zone, self.readers.presenter)
        if not found.count:
            return outline.EMPTY
        name = f"emotion-report-{reader.calendar.day(reader.now)}.csv"
        title = f"Emotion report, {outline.period(scope.since, scope.until, zone)}"
        self.uploads.share(self.uploads.direct_channel(user), name, table, title=title)
        return f"The table of {counted(found.count, 'conversation')} is {_IN_DIRECT}."
