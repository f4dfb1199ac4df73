"""Draws the cards that quote nobody: folds, escalations and suggested settings."""

from chat_capsule.bot.policy.folding import WINDOW_SECONDS
from chat_capsule.bot.reports.notice_views import EscalationView, FoldView, SuggestionView
from chat_capsule.bot.reports.wording import SENSITIVITY_NAMES, counted, duration
from chat_capsule.bot.slack.blocks import (
    Action,
    Content,
    actions,
    button,
    context,
    line,
    safe,
    section,
)

MAX_ACCOUNTS = 5


def fold(view: FoldView) -> Content:
    icon, noun = ("🚨", "alert") if view.holds == "alert" else ("🟡", "early warning")
    count = counted(sum(number for _, number in view.accounts), f"more {noun}")
    places = [f"{safe(name)}: {number}" for name, number in view.accounts[:MAX_ACCOUNTS]]
    if others := view.accounts[MAX_ACCOUNTS:]:
        places.append(f"{counted(len(others), 'other channel')}: {sum(n for _, n in others)}")
    blocks = [
        section(f"{icon} *{count}*, each in this card's thread 🧵\n{' · '.join(places)}"),
        context(
            f"🙋 *Taken by {safe(view.taken_by)}*" if view.taken_by else "",
            f"Past {view.limit} in {duration(WINDOW_SECONDS // 60)}, {noun}s are gathered here.",
        ),
    ]
    if not view.taken_by:
        take = button("I'm on all of them", Action.TAKE, view.card, primary=view.holds == "alert")
        blocks.append(actions(take))
    return Content(f"Many {noun}s at once: {count}, in this card's thread", blocks)


def escalation(view: EscalationView) -> Content:
    mentions = " ".join(
        f"<!subteam^{each}>" if each.startswith("S") else f"<@{each}>" for each in view.recipients
    )
    what = f"{len(view.accounts)} of these alerts"
    if len(view.accounts) == 1:
        what = f"an alert in {safe(view.accounts[0])}"
    text = f"⏰ {mentions or '<!channel>'}: nobody has taken {what} after {duration(view.minutes)}."
    content = line(text)
    if not mentions:
        content.blocks.append(context("Nobody who is chosen for escalation is in this channel."))
    return content


def suggestion(view: SuggestionView) -> Content:
    where, level = safe(view.account), SENSITIVITY_NAMES[view.sensitivity]
    if view.applied_by:
        return line(f"✅ {safe(view.applied_by)} set the sensitivity in {where} to {level}.")
    if view.suggestion is None:
        return line(f"The suggestion of {level} sensitivity in {where} no longer applies.")
    effect = (
        "caught {} in which anger was reported as missed"
        if view.suggestion.more_alerts
        else "spared you {} marked not angry"
    ).format(counted(view.suggestion.mended, "conversation"))
    heading = f"Try {level} sensitivity in {where}"
    blocks = [
        section(f"💡 *{heading}*\nIt would have {effect}."),
        section(f"*Now:* {view.cost_now}\n*With {level}:* {view.cost_then}"),
        actions(
            button(f"Use {level}", Action.APPLY, view.card, primary=True),
            button("Settings", Action.SETTINGS, view.card),
        ),
    ]
    return Content(heading, blocks)
