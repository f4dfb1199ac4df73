"""Brings changed conversations up to date: scores, state, status and the cards to send."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.policy import closing
from chat_capsule.bot.policy.alerts import turns_to_alert
from chat_capsule.bot.policy.calendar import Calendar
from chat_capsule.bot.policy.roles import speaker_of, starter_of
from chat_capsule.bot.policy.tally import add_turn, with_score
from chat_capsule.bot.records import Conversation, Message, Tally
from chat_capsule.bot.store import conversations, messages, outbox
from chat_capsule.model.runtime.results import Utterance
from chat_capsule.model.runtime.scorer import Scorer


class Work(NamedTuple):
    """A conversation and the turns that follow its tally."""

    conversation: Conversation
    turns: list[Message]
    replay: bool
    # Turns written up to then were judged by an earlier bundle, and raise no alert now.
    judged_until: float
    newly_angry: Sequence[Message] = ()


def load(db: Connection, conversation: Conversation, digest: str) -> Work:
    # A state means nothing to another bundle's graph.
    new_bundle = conversation.digest != digest
    replay = conversation.state is None or new_bundle
    judged_until = conversation.tally.last_time if new_bundle else -1
    tally = Tally() if replay else conversation.tally
    pending = messages.after(db, conversation.key, tally)
    starter = starter_of(tally, pending)
    if pending:
        last = pending[-1]
        tally = tally._replace(starter=starter, last_time=last.time, last_message=last.message)
    turns = [
        message._replace(speaker=speaker_of(message.author, message.side, starter))
        for message in pending
        if not message.deleted
    ]
    return Work(conversation._replace(tally=tally, digest=digest), turns, replay, judged_until)


def score(scorer: Scorer, batch: Sequence[Work]) -> list[Work]:
    """Run the model over the whole batch at once. Touches no database."""
    jobs = [
        (
            (None if work.replay else work.conversation.state) or scorer.initial_state,
            [Utterance(turn.speaker or "staff", turn.text) for turn in work.turns],
        )
        for work in batch
    ]
    scored = []
    for work, (state, scores) in zip(batch, scorer.advance(jobs), strict=True):
        tally, turns, newly_angry = work.conversation.tally, [], []
        for before, result in zip(work.turns, scores, strict=True):
            turn = with_score(before, result)
            tally = add_turn(tally, turn, result)
            turns.append(turn)
            judged = before.emotion is not None and before.written_at <= work.judged_until
            if turn.flagged and not before.flagged and not judged:
                newly_angry.append(turn)
        conversation = work.conversation._replace(state=state, tally=tally)
        scored.append(
            work._replace(conversation=conversation, turns=turns, newly_angry=newly_angry)
        )
    return scored


def commit(db: Connection, work: Work, calendar: Calendar, now: float) -> None:
    """Save the scores and the state, and queue the posts that follow from them."""
    key, tally = work.conversation.key, work.conversation.tally
    cards = outbox.cards(db, key)
    alerts = [card for card in cards if card.kind == "alert"]
    marks = closing.by_staff(conversations.marks(db, key), tally)
    to_alert = turns_to_alert(work.newly_angry, alerts[-1].time if alerts else None, marks)
    outcome = closing.outcome_of(tally, marks, bool(alerts or to_alert), calendar, now)
    if not conversations.save(db, work.conversation._replace(outcome=outcome)):
        return
    messages.save_scores(db, work.turns)
    # An edit or a deletion may be quoted on any card; a new turn shows on the latest alone.
    for card in cards:
        if work.replay or card.kind == "summary" or card == alerts[-1]:
            outbox.refresh(db, key.tenant, card)
    for turn in to_alert:
        outbox.add_card(db, key, turn.thread, "alert", turn.written_at)
    if len(alerts) == len(cards) and closing.needs_summary(tally, marks, outcome):
        outbox.add_card(db, key, key.conversation, "summary", now)
