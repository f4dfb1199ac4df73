"""Keeps a workspace's token fresh. Bolt would do so only while it handles a request."""

import logging
import sqlite3
import threading

from chat_capsule.bot.events import Clock, PausedError, UnavailableError
from chat_capsule.bot.retries import log_failure
from chat_capsule.bot.settings import Settings
from chat_capsule.bot.slack.api import RefusedError, SlackApi, bare_client
from chat_capsule.bot.slack.manifest import INSTALL_PATH
from chat_capsule.bot.slack.oauth.vault import Tokens, Vault
from chat_capsule.bot.store import installations
from chat_capsule.bot.store.database import Database
from chat_capsule.bot.store.installations import Installation
from chat_capsule.model.runtime.errors import UserError

# Tokens last 12 hours.
RENEW_AHEAD_SECONDS = 2 * 3600
RETRY_SECONDS = 60

log = logging.getLogger(__name__)


def credentials(settings: Settings) -> dict[str, str]:
    return {
        "client_id": settings.required("slack_client_id"),
        "client_secret": settings.required("slack_client_secret"),
    }


def api_for(settings: Settings, database: Database, tenant: str, clock: Clock) -> SlackApi:
    """For a command. It renews only a token that has expired, so that it never races `serve`."""
    keeper = TokenKeeper(settings, database, tenant, clock, ahead_seconds=0)
    return SlackApi(bare_client(settings), clock, keeper.token_or_advice)


class TokenKeeper:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        tenant: str,
        clock: Clock,
        ahead_seconds: float = RENEW_AHEAD_SECONDS,
    ) -> None:
        self._credentials = credentials(settings)
        self._vault = Vault(settings)
        self._api = SlackApi(bare_client(settings), clock)
        self._database = database
        self._tenant = tenant
        self._clock = clock
        self._ahead_seconds = ahead_seconds
        # A refresh token works once.
        self._lock = threading.Lock()
        self._tokens: Tokens | None = None
        # The stored row, while it lags behind `_tokens`.
        self._outdated: Installation | None = None
        self._retry_at = 0.0

    def token(self) -> str:
        """For the running bot, whose work waits while there is no token that works."""
        with self._lock:
            if self._retry_at <= self._clock():
                try:
                    self._bring_up_to_date()
                except UserError as error:
                    log.error("%s", error)
                    self._retry_at = self._clock() + RETRY_SECONDS
                except sqlite3.Error as error:
                    log_failure(log, f"Could not store the tokens of {self._tenant}", error)
                    self._retry_at = self._clock() + RETRY_SECONDS
            if self._tokens is None or self._expires_within(self._tokens, 0):
                raise PausedError("no token works", max(self._retry_at, self._clock() + 1))
            return self._tokens.access

    def token_or_advice(self) -> str:
        """Raises `UserError`, which says what to do."""
        with self._lock:
            return self._bring_up_to_date().access

    def _bring_up_to_date(self) -> Tokens:
        self._save()
        if self._tokens is None or self._expires_within(self._tokens, self._ahead_seconds):
            # Another process may have renewed them.
            stored = self._stored()
            self._tokens = self._vault.open(stored)
            if self._expires_within(self._tokens, self._ahead_seconds):
                self._tokens, self._outdated = self._renewed(self._tokens), stored
                self._save()
        return self._tokens

    def _save(self) -> None:
        if self._outdated and self._tokens:
            with self._database.write() as db:
                installations.replace_tokens(db, self._outdated, self._vault.seal(self._tokens))
            self._outdated = None

    def _stored(self) -> Installation:
        with self._database.read() as db:
            stored = installations.by_tenant(db).get(self._tenant)
        if stored is None or stored.sealed_tokens is None:
            raise UserError(f"{self._tenant} has no token; add the app at {INSTALL_PATH}.")
        return stored

    def _renewed(self, tokens: Tokens) -> Tokens:
        grant = {"grant_type": "refresh_token", "refresh_token": tokens.refresh}
        try:
            answer = self._api.call("oauth.v2.access", **grant, **self._credentials)
        except (RefusedError, UnavailableError) as error:
            raise UserError(
                f"Slack did not renew the token of {self._tenant} ({error}); if that lasts, check "
                f"SLACK_CLIENT_SECRET, or add the app again at {INSTALL_PATH}."
            ) from None
        return Tokens(
            access=answer["access_token"],
            refresh=answer["refresh_token"],
            expires_at=self._clock() + answer["expires_in"],
        )

    def _expires_within(self, tokens: Tokens, seconds: float) -> bool:
        return tokens.expires_at is not None and tokens.expires_at <= self._clock() + seconds
