"""Draws summaries, and hands every other view to the module that draws it."""

from collections.abc import Iterable
from dataclasses import dataclass

from chat_capsule.bot.reports.alert_views import AlertView
from chat_capsule.bot.reports.charts import mood_chart
from chat_capsule.bot.reports.digest import DigestView
from chat_capsule.bot.reports.notice_views import EscalationView, FoldView, SuggestionView
from chat_capsule.bot.reports.quotes import Quote
from chat_capsule.bot.reports.views import DayView, SummaryView, View
from chat_capsule.bot.reports.wording import CURVES, EMOTIONS, counted
from chat_capsule.bot.slack import notice_cards
from chat_capsule.bot.slack.alert_cards import AlertCard
from chat_capsule.bot.slack.blocks import (
    EXCERPT_LENGTH,
    Content,
    chart_block,
    context,
    line,
    link,
    quoted,
    safe,
    section,
)
from chat_capsule.bot.slack.markup import permalink
from chat_capsule.bot.slack.report_blocks import draw_digest

MAX_NAMES = 3
_FACES = ("😠", "🙁", "😐", "😊")
_HEADINGS = {"open": "🔄 *Reopened:*", "resolved": "✅ *Resolved:*", "quiet": "💤 *Went quiet:*"}


@dataclass(frozen=True)
class Cards:
    workspace_url: str

    def draw(self, view: View, chart: bool) -> Content:
        """With `chart` off, a summary's curve is a strip of faces."""
        match view:
            case AlertView():
                return AlertCard(view, self.workspace_url).draw()
            case SummaryView():
                return self._summary(view, _HEADINGS[view.status], chart)
            case DigestView():
                return draw_digest(view, chart)
            case FoldView():
                return notice_cards.fold(view)
            case EscalationView():
                return notice_cards.escalation(view)
            case SuggestionView():
                return notice_cards.suggestion(view)
            case DayView(day):
                date = f"{day:%A} {day.day} {day:%B}"
                return line(f"Summaries for {date}: conversations that closed with no concern. 🧵")

    def conversation(self, view: SummaryView) -> Content:
        """A summary that someone asked for, perhaps of a conversation that has never closed."""
        state = "💬 *Open:*" if view.status == "open" else _HEADINGS[view.status]
        return self._summary(view, state, chart=False)

    def _summary(self, view: SummaryView, state: str, chart: bool) -> Content:
        where = safe(view.account)
        if view.opening is None:
            return line(f"Summary withdrawn in {where}: the customer's messages were deleted.")
        others = len(view.customers) - MAX_NAMES
        who = ", ".join(map(safe, view.customers[:MAX_NAMES])) + f" and {others} more" * (
            others > 0
        )
        heading = f"{state} {who} in {where}"
        verdict = f"Satisfaction: {view.satisfaction or 'not sure'}"
        if view.curve:
            verdict += f" · Mood {CURVES[view.curve]}"
        blocks = [
            section(f"{heading}\n>{quoted(view.opening.text, EXCERPT_LENGTH)}"),
            section(f"*{verdict}*"),
        ]
        if curve := mood_chart(view.points):
            blocks.append(chart_block(curve) if chart else section(strip(*curve.series.values())))
        if view.moves:
            blocks.append(section("\n".join(_move(turn, rose) for turn, rose in view.moves)))
        count = counted(view.customer_turns, "customer message")
        place = view.key.account, view.opening.message, view.opening.thread
        url = permalink(self.workspace_url, *place)
        blocks.append(context(count, link(url, "Open conversation")))
        return Content(f"{heading.replace('*', '')}. {verdict}", blocks)


def _move(turn: Quote, rose: bool) -> str:
    change = "↗ Rose" if rose else "↘ Fell"
    return f"{change} ({EMOTIONS[turn.emotion]}): “{quoted(turn.text, EXCERPT_LENGTH)}”"


def strip(heights: Iterable[float]) -> str:
    """A mood chart as faces."""
    return " → ".join(_FACES[round(height)] for height in heights)
