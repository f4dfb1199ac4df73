"""Bolt's OAuth flow, with an allow-list, our own pages and our own store."""

import logging
import secrets
import sqlite3
import time
from collections.abc import Callable
from http.client import HTTPException
from urllib.parse import urljoin

from slack_bolt import BoltRequest, BoltResponse
from slack_bolt.oauth import OAuthFlow
from slack_bolt.oauth.callback_options import CallbackOptions
from slack_bolt.oauth.oauth_settings import OAuthSettings
from slack_sdk.oauth.installation_store import Installation, InstallationStore
from slack_sdk.oauth.state_store.stateless import StatelessOAuthStateStore

from chat_capsule.bot.events import Clock, UnavailableError
from chat_capsule.bot.retries import log_failure
from chat_capsule.bot.settings import Settings
from chat_capsule.bot.slack.api import RefusedError, SlackApi, Workspace, bare_client
from chat_capsule.bot.slack.listeners import quiet_log
from chat_capsule.bot.slack.manifest import INSTALL_PATH, REDIRECT_PATH, SCOPES
from chat_capsule.bot.slack.oauth import pages
from chat_capsule.bot.slack.oauth.rotation import credentials
from chat_capsule.bot.slack.oauth.vault import Tokens
from chat_capsule.model.runtime.errors import UserError

STATE_SECONDS = 600

log = logging.getLogger(__name__)


class _NotAllowedError(Exception):
    pass


class InstallFlow(OAuthFlow):
    def __init__(
        self, settings: Settings, installed: Callable[[Workspace, Tokens, str], None], clock: Clock
    ) -> None:
        """`installed` is also told who installed the app."""
        self._ours = settings
        self._installed = installed
        self._clock = clock
        client, app = bare_client(settings), credentials(settings)
        states = StatelessOAuthStateStore(
            expiration_seconds=STATE_SECONDS, signing_secret=secrets.token_hex(), logger=quiet_log()
        )
        outcomes = CallbackOptions(
            success=lambda args: pages.added(args.installation),
            failure=lambda args: pages.failed(args.reason, args.suggested_status_code),
        )
        oauth = OAuthSettings(
            client_id=app["client_id"],
            client_secret=app["client_secret"],
            scopes=SCOPES,
            user_scopes=(),
            install_path=INSTALL_PATH,
            redirect_uri_path=REDIRECT_PATH,
            authorization_url=urljoin(client.base_url, "../oauth/v2/authorize"),
            callback_options=outcomes,
            # Never used, but without one Bolt would keep tokens in plain files.
            installation_store=InstallationStore(),
            state_store=states,
            state_expiration_seconds=STATE_SECONDS,
        )
        super().__init__(client=client, logger=quiet_log(), settings=oauth)

    def build_install_page_html(self, url: str, request: BoltRequest) -> str:
        return pages.invitation(url)

    def handle_callback(self, request: BoltRequest) -> BoltResponse:
        try:
            return super().handle_callback(request)
        except _NotAllowedError as error:
            return pages.not_allowed(str(error))
        except (OSError, HTTPException, UserError, sqlite3.Error) as error:
            log_failure(log, "Could not finish an install", error)
            return pages.failed("unavailable", 503)

    def store_installation(self, request: BoltRequest, installation: Installation) -> None:
        api = SlackApi(bare_client(self._ours, installation.bot_token), self._clock)
        # An install for a whole organisation has no team, and so is on no list.
        if installation.team_id not in self._ours.chat_capsule_workspaces:
            self._turn_away(api, installation.team_id or installation.enterprise_id)
        expires_at = installation.bot_token_expires_at
        tokens = Tokens(
            access=str(installation.bot_token),
            refresh=installation.bot_refresh_token,
            # Bolt dates it by the system's clock.
            expires_at=expires_at and expires_at - time.time() + self._clock(),
        )
        self._installed(api.identify(), tokens, installation.user_id)

    def _turn_away(self, api: SlackApi, who: str | None) -> None:
        log.warning("Refused an install by %s, which is not in CHAT_CAPSULE_WORKSPACES.", who)
        try:
            # Slack has added the app already, and would go on sending that workspace's messages.
            api.call("apps.uninstall", **credentials(self._ours))
        except (RefusedError, UnavailableError) as error:
            log.warning("Could not take the app out of %s again (%s).", who, error)
        raise _NotAllowedError(who)
