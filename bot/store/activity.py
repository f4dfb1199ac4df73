"""The queries behind reports. Each reads only the period's messages, through the time index."""

import json
from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.records import Key, Status
from chat_capsule.model.runtime.labels import NOT_SURE

_IN_SCOPE = """time >= :since AND time < :until
    AND (:tenants IS NULL OR tenant IN (SELECT value FROM json_each(:tenants)))
    AND (:account IS NULL OR account = :account)"""


class Scope(NamedTuple):
    since: float
    until: float
    # None stands for all.
    tenants: tuple[str, ...] | None = None
    account: str | None = None


class Activity(NamedTuple):
    """One conversation: its customers' messages in the period, and how it stands now."""

    key: Key
    messages: int
    flagged: int
    unreadable: int
    last_at: float
    status: Status
    unanswered: bool
    satisfaction: str | None
    curve: str | None


def _parameters(scope: Scope) -> dict[str, object]:
    return {**scope._asdict(), "tenants": scope.tenants and json.dumps(scope.tenants)}


def by_conversation(db: Connection, scope: Scope, now: float) -> Iterator[Activity]:
    rows = db.execute(
        f"""SELECT tenant, source, account, conversation, total, flagged, unreadable, last_at,
            iif(quiet_at <= :now, 'quiet', status), angry_at > answered_at, satisfaction, curve
        FROM (
            SELECT tenant, source, account, conversation, count(*) AS total,
                sum(flagged) AS flagged, sum(emotion = :not_sure) AS unreadable,
                max(time) AS last_at
            FROM messages INDEXED BY messages_by_time WHERE speaker = 'customer' AND {_IN_SCOPE}
            GROUP BY tenant, source, account, conversation
        ) CROSS JOIN conversations USING (tenant, source, account, conversation)""",
        {**_parameters(scope), "now": now, "not_sure": NOT_SURE},
    )
    return (Activity(Key(*row[:4]), *row[4:]) for row in rows)


def frequent_answerers(
    db: Connection, scope: Scope, at_least: int, limit: int
) -> list[tuple[str, str]]:
    """The id and name of members who answered in the most conversations of others."""
    rows = db.execute(
        f"""SELECT author, name FROM (
            SELECT tenant, source, author, count(DISTINCT account || conversation) AS answered
            FROM messages INDEXED BY messages_by_time
            WHERE speaker = 'staff' AND side = 'member' AND {_IN_SCOPE} AND (
                SELECT customer_turns FROM conversations AS c
                WHERE (c.tenant, c.source, c.account, c.conversation) = (messages.tenant,
                    messages.source, messages.account, messages.conversation))
            GROUP BY tenant, source, author HAVING answered >= :at_least
            ORDER BY answered DESC, author LIMIT :limit
        ) CROSS JOIN people USING (tenant, source) WHERE person = author ORDER BY name""",
        {**_parameters(scope), "at_least": at_least, "limit": limit},
    )
    return rows.fetchall()
