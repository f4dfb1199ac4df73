"""Whether one workspace's bot is in a channel of which another workspace was told."""

from chat_capsule.bot.events import UnavailableError
from chat_capsule.bot.slack.api import RefusedError, SlackApi, Workspace
from chat_capsule.bot.slack.objects import Payload
from chat_capsule.bot.store import names
from chat_capsule.bot.store.database import Database

# Joining and leaving bring events. These bound the harm if one is missed.
INSIDE_SECONDS = 30
OUTSIDE_SECONDS = 600


class Membership:
    def __init__(self, api: SlackApi, workspace: Workspace, database: Database) -> None:
        self._api = api
        self._workspace = workspace
        self._database = database
        self._known: dict[str, tuple[bool, float]] = {}

    def hears(self, channel: str, event: Payload) -> bool:
        """Raises `UnavailableError` if the event may be this workspace's, so that Slack retries."""
        is_inside, expires_at = self._known.get(channel, (False, 0.0))
        is_own_move = event.get("user") == self._workspace.bot_user
        if is_own_move or expires_at <= self._api.clock():
            try:
                is_inside = self._ask(channel)
            except UnavailableError:
                if is_own_move or is_inside or self._has_read(channel):
                    raise
                # One workspace's broken token must not fail the others' events.
                return False
            seconds = INSIDE_SECONDS if is_inside else OUTSIDE_SECONDS
            self._known[channel] = is_inside, self._api.clock() + seconds
        return is_inside

    def _ask(self, channel: str) -> bool:
        try:
            info = self._api.call("conversations.info", channel=channel)["channel"]
        except RefusedError:
            return False
        return bool(info.get("is_member"))

    def _has_read(self, channel: str) -> bool:
        with self._database.read() as db:
            read = names.accounts(db, (self._workspace.team,))
        return any(place.account == channel for place in read)
