"""Draws alerts and summaries."""

from dataclasses import dataclass

from chat_capsule.bot.records import Key
from chat_capsule.bot.reports.views import AlertView, DayView, Quote, SummaryView, View
from chat_capsule.bot.reports.wording import CURVES, EMOTIONS, counted
from chat_capsule.bot.slack.blocks import (
    Block,
    Content,
    context,
    link,
    quoted,
    safe,
    section,
)
from chat_capsule.bot.slack.markup import permalink
from chat_capsule.model.runtime.labels import MOOD

EXCERPT_LENGTH = 150
MAX_NAMES = 3
_LOWEST_MOOD = min(MOOD.values())
_FACES = ("😠", "🙁", "😐", "😊")
_HEADINGS = {"open": "🔄 *Reopened:*", "resolved": "✅ *Resolved:*", "quiet": "💤 *Went quiet:*"}


@dataclass(frozen=True)
class Cards:
    workspace_url: str

    def draw(self, view: View, chart: bool) -> Content:
        """With `chart` off, a summary's curve is a strip of faces."""
        if isinstance(view, DayView):
            day = f"{view.day:%A} {view.day.day} {view.day:%B}"
            return _line(f"Summaries for {day}: conversations that closed with no concern. 🧵")
        if isinstance(view, AlertView):
            return self._alert(view)
        return self._summary(view, chart)

    def _alert(self, view: AlertView) -> Content:
        where = safe(view.account)
        if view.withdrawn:
            return _line(
                f"Alert withdrawn in {where}: after an edit or a deletion, nothing here reads "
                f"as angry. {self._open(view.key)}"
            )
        first, *later = view.quotes
        icon, verb = (
            ("🔴", "is") if view.status == "open" and not view.superseded else ("⚪", "was")
        )
        heading = f"{icon} *{safe(first.name)} {verb} angry* in {where}"
        blocks = [section(heading), section(f">{quoted(first.text)}")]
        for last in later:
            author = "" if last.name == first.name else f", from {safe(last.name)}"
            label = f"Latest of {view.angry_turns} angry messages{author}:"
            blocks.append(section(f"{label}\n>{quoted(last.text)}"))
        earlier = view.earlier and permalink(self.workspace_url, *view.earlier)
        blocks.append(
            context(
                f"{view.quotes[-1].anger}% sure",
                _alert_state(view),
                self._open(view.key, view.quotes[-1]),
                link(earlier, "Earlier alert") if earlier else "",
            )
        )
        text = f"{safe(first.name)} is angry in {where}: {quoted(first.text, EXCERPT_LENGTH)}"
        return Content(text, blocks)

    def _summary(self, view: SummaryView, chart: bool) -> Content:
        where = safe(view.account)
        if view.opening is None:
            return _line(f"Summary withdrawn in {where}: the customer's messages were deleted.")
        others = len(view.customers) - MAX_NAMES
        who = ", ".join(map(safe, view.customers[:MAX_NAMES])) + f" and {others} more" * (
            others > 0
        )
        heading = f"{_HEADINGS[view.status]} {who} in {where}"
        verdict = f"Satisfaction: {view.satisfaction or 'not sure'}"
        if view.curve:
            verdict += f" · Mood {CURVES[view.curve]}"
        blocks = [
            section(f"{heading}\n>{quoted(view.opening.text, EXCERPT_LENGTH)}"),
            section(f"*{verdict}*"),
        ]
        if view.points:
            blocks.append(_chart(view) if chart else section(_strip(view)))
        if view.moves:
            blocks.append(section("\n".join(_move(turn, rose) for turn, rose in view.moves)))
        count = counted(view.customer_turns, "customer message")
        blocks.append(context(count, self._open(view.key, view.opening)))
        return Content(f"{heading.replace('*', '')}. {verdict}", blocks)

    def _open(self, key: Key, turn: Quote | None = None) -> str:
        place = (turn.message, turn.thread) if turn else (key.conversation,)
        return link(permalink(self.workspace_url, key.account, *place), "Open conversation")


def _line(text: str) -> Content:
    return Content(text, [section(text)])


def _alert_state(view: AlertView) -> str:
    if view.superseded:
        return "Followed by a newer alert"
    state = {"resolved": "Resolved", "quiet": "Went quiet"}.get(view.status) or (
        "Staff have replied" if view.answered else "*No reply yet*"
    )
    if view.latest_emotion:
        state += f" · Latest message: {EMOTIONS[view.latest_emotion]}"
    return state


def _move(turn: Quote, rose: bool) -> str:
    change = "↗ Rose" if rose else "↘ Fell"
    return f"{change} ({EMOTIONS[turn.emotion]}): “{quoted(turn.text, EXCERPT_LENGTH)}”"


def _strip(view: SummaryView) -> str:
    return " → ".join(_FACES[round(mood - _LOWEST_MOOD)] for _, mood in view.points)


def _chart(view: SummaryView) -> Block:
    data = [{"label": label, "value": round(mood - _LOWEST_MOOD, 1)} for label, mood in view.points]
    return {
        "type": "data_visualization",
        "title": "Mood by message (0 angry, 2 calm, 3 happy)",
        "chart": {
            "type": "line",
            "series": [{"name": "Customer", "data": data}],
            "axis_config": {"categories": [label for label, _ in view.points]},
        },
    }
