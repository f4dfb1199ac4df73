"""Makes sure that no customer can read a supervisors' channel."""

import logging
import threading
from typing import NamedTuple

from chat_capsule.bot.events import UnavailableError
from chat_capsule.bot.slack.api import RefusedError, SlackApi, Workspace
from chat_capsule.bot.slack.directory import fetch_user
from chat_capsule.bot.slack.objects import Channel, User

# Leaves time for the post itself within the promised minute.
SAFE_FOR_SECONDS = 45
RECHECK_UNSAFE_SECONDS = 15
_NOT_SET = "is not set; the installer or a workspace admin can pick one on the bot's Home tab"

log = logging.getLogger(__name__)


class Verdict(NamedTuple):
    # Completes "The supervisors' channel …". None when it is safe.
    problem: str | None
    members: frozenset[str] = frozenset()
    # Whom to tell when no admin is set: the channel's creator, or else an admin in it.
    keeper: str | None = None
    expires_at: float = 0.0


class Guard:
    def __init__(
        self, api: SlackApi, workspace: Workspace, channel: str, admin: str | None
    ) -> None:
        self.channel = channel
        self._api = api
        self._workspace = workspace
        self._admin = admin
        self._lock = threading.Lock()
        self._verdict = Verdict(None)
        self._doubted = False
        self._told: str | None = None
        # Members looked up by a check that a rate limit cut short, so that the next can finish.
        self._seen: dict[str, User] = {}
        self._resume_at = 0.0

    @property
    def needs_check(self) -> bool:
        return self._doubted

    def doubt(self) -> None:
        """Someone joined or left, or the channel was shared."""
        self._doubted = True

    def verdict(self) -> Verdict:
        """A recent verdict. Raises `UnavailableError` if Slack cannot give one."""
        with self._lock:
            while self._doubted or self._verdict.expires_at <= self._api.clock():
                self._doubted = False
                self._verdict = self._verdict._replace(expires_at=0.0)
                self._adopt(self._inspect_when_possible())
            return self._verdict

    def require_safe(self) -> None:
        verdict = self.verdict()
        if verdict.problem:
            self._tell_admin(verdict)
            raise UnavailableError(verdict.problem, verdict.expires_at)

    def _adopt(self, verdict: Verdict) -> None:
        if verdict.problem and verdict.problem != self._verdict.problem:
            log.error("%s", explain(self.channel, verdict.problem))
        elif self._verdict.problem and not verdict.problem:
            log.info("%s is safe again; posts that waited will now go out.", self.channel)
            self._told = None
        seconds = RECHECK_UNSAFE_SECONDS if verdict.problem else SAFE_FOR_SECONDS
        self._verdict = verdict._replace(expires_at=self._api.clock() + seconds)

    def _inspect_when_possible(self) -> Verdict:
        overdue = self._api.clock() - self._resume_at
        if overdue < 0:
            raise UnavailableError("the last check was cut short", self._resume_at)
        if overdue > RECHECK_UNSAFE_SECONDS:
            self._seen.clear()
        try:
            return self.inspect()
        except UnavailableError as error:
            self._resume_at = error.retry_at
            raise

    def inspect(self) -> Verdict:
        """Ask Slack now. The verdict is neither kept nor reported."""
        if not self.channel:
            return Verdict(_NOT_SET)
        try:
            info = self._api.call("conversations.info", channel=self.channel)["channel"]
            channel = Channel.model_validate(info)
            members = list(
                self._api.pages("conversations.members", "members", channel=self.channel)
            )
            # A public channel may have thousands of members, and is unsafe whoever they are.
            users = self._look_up(members) if channel.is_private else []
        except RefusedError as error:
            return Verdict(f"cannot be read by the bot ({error}); check its id and invite the bot")
        home = self._workspace.team, self._workspace.enterprise
        outsiders = [user.id for user in users if user.is_outsider(*home)]
        keepers = [channel.creator, *(user.id for user in users if user.is_admin)]
        keeper = next((each for each in keepers if each and each not in outsiders), None)
        return Verdict(_problem(channel, outsiders), frozenset(members), keeper)

    def _look_up(self, members: list[str]) -> list[User]:
        people = [member for member in members if member != self._workspace.bot_user]
        for member in people:
            if member not in self._seen:
                self._seen[member] = fetch_user(self._api, member)
        seen, self._seen = self._seen, {}
        return [seen[member] for member in people]

    def _tell_admin(self, verdict: Verdict) -> None:
        admin = self._admin or verdict.keeper
        # With no channel set, the picker does the asking.
        if admin and self.channel and verdict.problem and verdict.problem != self._told:
            try:
                text = explain(f"<#{self.channel}>", verdict.problem)
                self._api.call("chat.postMessage", channel=admin, text=text)
            except RefusedError as error:
                log.error("Could not tell %s (%s); check CHAT_CAPSULE_ADMIN.", admin, error)
            self._told = verdict.problem


def explain(channel: str, problem: str) -> str:
    subject = f"The supervisors' channel {channel}".rstrip()
    return f"{subject} {problem}. Until then, alerts and summaries wait, and reports are refused."


def _problem(channel: Channel, outsiders: list[str]) -> str | None:
    if channel.is_archived:
        return "is archived; unarchive it"
    if not channel.is_private:
        return "is public; make it private"
    if channel.is_ext_shared or channel.is_pending_ext_shared:
        return "is shared with another organisation; disconnect it"
    if outsiders:
        return f"has a guest or an outsider in it ({', '.join(outsiders[:10])}); remove them"
    return None
