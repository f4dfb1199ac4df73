"""All that runs on the clock."""

from chat_capsule.bot.store import conversations
from chat_capsule.bot.store.database import Database

INTERVAL_SECONDS = 60


def run_jobs(database: Database, now: float) -> float:
    """Hand conversations that have gone quiet to the pipeline. Returns when to run again."""
    with database.write() as db:
        conversations.queue_quiet(db, now)
    return now + INTERVAL_SECONDS
