"""Each workspace's installer, and the supervisors' channel that was picked in Slack."""

from sqlite3 import Connection
from typing import NamedTuple

from chat_capsule.bot.store import names, preferences


class Setup(NamedTuple):
    channel: str | None = None
    # Whom to ask for a channel: the installer, where Slack names one.
    installer: str | None = None
    asked: bool = False


def of(db: Connection, tenant: str) -> Setup:
    query = "SELECT channel, installer, asked FROM setups WHERE tenant = ?"
    return Setup(*db.execute(query, (tenant,)).fetchone() or ())


def save_channel(db: Connection, tenant: str, channel: str) -> None:
    db.execute(
        """INSERT INTO setups (tenant, channel) VALUES (?, ?)
        ON CONFLICT DO UPDATE SET channel = excluded.channel""",
        (tenant, channel),
    )


def save_installer(db: Connection, tenant: str, person: str) -> None:
    """Any member may be able to install again, which must not let them move the alerts."""
    db.execute(
        """INSERT INTO setups (tenant, installer) VALUES (?, ?) ON CONFLICT DO UPDATE
        SET installer = excluded.installer, asked = 0
        WHERE installer IS NULL AND channel IS NULL""",
        (tenant, person),
    )


def forget_installer(db: Connection, tenant: str, person: str) -> None:
    query = "UPDATE setups SET installer = NULL WHERE tenant = ? AND installer = ?"
    db.execute(query, (tenant, person))


def mark_asked(db: Connection, tenant: str) -> None:
    db.execute(
        "INSERT INTO setups (tenant, asked) VALUES (?, 1) ON CONFLICT DO UPDATE SET asked = 1",
        (tenant,),
    )


def supervisors_channels(db: Connection, tenant: str) -> set[str]:
    """Those chosen in Slack: the main one, and each that alerts are routed to."""
    picked = of(db, tenant).channel
    return {*preferences.routes(db, tenant).values(), *([picked] if picked else [])}


def once_watched(db: Connection, tenant: str) -> list[str]:
    """Supervisors' channels that were read between the bot's invitation and their being chosen."""
    if not (channels := supervisors_channels(db, tenant)):
        return []
    return sorted(channels & {place.account for place in names.accounts(db, (tenant,))})
