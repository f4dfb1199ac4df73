"""All that runs on the clock."""

from sqlite3 import Connection

from chat_capsule.bot.store import cards, conversations, outbox
from chat_capsule.bot.store.database import Database

INTERVAL_SECONDS = 60


def run_jobs(database: Database, now: float) -> float:
    """Queue the work that time alone brings. Returns when to run again."""
    with database.write() as db:
        conversations.queue_silent(db, now)
        _queue_escalations(db, now)
    return now + INTERVAL_SECONDS


def _queue_escalations(db: Connection, now: float) -> None:
    """Whether an alert still needs it is decided on sending, which may be hours later."""
    for alert in cards.due_to_escalate(db, now):
        cards.escalate_at(db, alert, None)
        # The alerts in a fold share one escalation.
        parent = cards.get(db, alert.parent) if alert.parent else alert
        escalations = cards.under(db, parent.id, "escalation")
        if not escalations:
            cards.add(db, parent.key, "escalation", now, thread=parent.thread, parent=parent.id)
        elif escalations[0].address is None:
            outbox.refresh(db, escalations[0])
