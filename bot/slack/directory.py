"""Who is who in a live workspace. Answers are cached, and old ones outlast an outage."""

import threading
from collections.abc import Callable, Collection
from typing import Generic, TypeVar

from cachetools import LRUCache

from chat_capsule.bot.events import Account, Clock, Person, UnavailableError
from chat_capsule.bot.settings import Settings, setting_error
from chat_capsule.bot.slack.api import RefusedError, SlackApi, Workspace, unreachable
from chat_capsule.bot.slack.objects import Channel, User

PERSON_SECONDS = 3600
CHANNEL_SECONDS = 600
GROUP_SECONDS = 300
STALE_RETRY_SECONDS = 60
# Slack allows 100 look-ups of people a minute, so about this many can be fresh at once.
MAX_CACHED = 6000

Value = TypeVar("Value")


class Cache(Generic[Value]):
    def __init__(self, fetch: Callable[[str], Value], seconds: float, clock: Clock) -> None:
        self._fetch = fetch
        self._seconds = seconds
        self._clock = clock
        self._entries: LRUCache[str, tuple[Value, float]] = LRUCache(MAX_CACHED)
        self._lock = threading.Lock()

    def peek(self, key: str) -> tuple[Value, bool] | None:
        """What is known without a call, and whether it is fresh."""
        with self._lock:
            entry = self._entries.get(key)
        return (entry[0], entry[1] > self._clock()) if entry else None

    def get(self, key: str) -> Value:
        entry = self.peek(key)
        if entry and entry[1]:
            return entry[0]
        try:
            value, seconds = self._fetch(key), self._seconds
        except (UnavailableError, RefusedError):
            if entry is None:
                raise
            value, seconds = entry[0], STALE_RETRY_SECONDS
        with self._lock:
            self._entries[key] = value, self._clock() + seconds
        return value

    def forget(self, key: str) -> None:
        with self._lock:
            self._entries.pop(key, None)


def fetch_user(api: SlackApi, user: str) -> User:
    try:
        return User.model_validate(api.call("users.info", user=user)["user"])
    except RefusedError as error:
        if error.code not in ("user_not_found", "user_not_visible"):
            raise
        return User(id=user, is_stranger=True)


def people_in(connect: Callable[[], SlackApi], listed: Collection[str]) -> frozenset[str]:
    """The listed people, and the members of the listed groups. Connects only for a group."""
    members = set(listed)
    for group in listed:
        if group.startswith("S"):
            members.update(connect().call("usergroups.users.list", usergroup=group)["users"])
    return frozenset(members)


class StaffList:
    """`CHAT_CAPSULE_STAFF`, with each user group replaced by its members."""

    def __init__(
        self, listed: frozenset[str], connect: Callable[[], SlackApi], clock: Clock
    ) -> None:
        self._listed = listed
        self._connect = connect
        self.cache = Cache(self._expand, GROUP_SECONDS, clock)

    def members(self) -> frozenset[str] | None:
        return self.cache.get("staff")

    def members_at_start(self) -> frozenset[str] | None:
        try:
            return self.members()
        except RefusedError as error:
            fault = f"names a group that Slack will not list ({error})"
            raise setting_error("chat_capsule_staff", fault) from None
        except UnavailableError as error:
            raise unreachable(error) from None

    def _expand(self, _: str) -> frozenset[str] | None:
        return people_in(self._connect, self._listed) if self._listed else None


class SlackDirectory:
    def __init__(self, api: SlackApi, workspace: Workspace, settings: Settings) -> None:
        self._api = api
        self._workspace = workspace
        self._set_shared = settings.chat_capsule_shared_channels
        self.people = Cache(self._fetch_person, PERSON_SECONDS, api.clock)
        self.accounts = Cache(self._fetch_account, CHANNEL_SECONDS, api.clock)
        self.staff_list = StaffList(settings.chat_capsule_staff, lambda: api, api.clock)

    def person(self, person: str) -> Person:
        return self.people.get(person)

    def account(self, account: str) -> Account:
        return self.accounts.get(account)

    def staff(self) -> frozenset[str] | None:
        return self.staff_list.members()

    def forget_account(self, account: str) -> None:
        self.accounts.forget(account)

    def follow(self, old: str, new: str) -> None:
        """A channel's id has changed."""
        if old in self._set_shared:
            self._set_shared |= {new}
        self.forget_account(new)

    def _fetch_person(self, user: str) -> Person:
        return fetch_user(self._api, user).person(self._workspace.team, self._workspace.enterprise)

    def _fetch_account(self, channel: str) -> Account:
        try:
            info = self._api.call("conversations.info", channel=channel)["channel"]
        except RefusedError as error:
            # The bot has left the channel since. What it heard there still counts.
            if error.code != "channel_not_found":
                raise
            info = {"id": channel}
        return Channel.model_validate(info).account(self._set_shared)
