"""One app's OAuth grants, in any number of workspaces. Codes and refresh tokens work once."""

import base64
import math
import uuid

from tests.fake_slack.faults import RefusalError
from tests.fake_slack.workspace import APP, BOT_USER

CLIENT_ID = "100.200"
CLIENT_SECRET = "fake-client-secret"
TOKEN_SECONDS = 12 * 3600


class OAuth:
    def __init__(self, clock):
        self.rotates = True
        self._clock = clock
        self._codes = {}
        self._refresh_tokens = {}
        # Each access token's fake, and when it expires.
        self._grants = {}

    def approve(self, fake, user, scopes):
        """A person presses Allow. Returns the code that their browser takes back."""
        code = uuid.uuid4().hex
        self._codes[code] = fake, user, scopes
        return code

    def owner(self, token):
        return self._grants.get(token, (None,))[0]

    def has_expired(self, token):
        return self._grants[token][1] <= self._clock()

    def revoke(self, fake):
        self._grants = {k: grant for k, grant in self._grants.items() if grant[0] is not fake}
        self._refresh_tokens = {k: v for k, v in self._refresh_tokens.items() if v is not fake}

    def access(self, authorization, args):
        pair = base64.b64decode(authorization.removeprefix("Basic ")).decode()
        check_client(*pair.split(":"))
        if args.get("grant_type") == "refresh_token":
            if not (fake := self._refresh_tokens.pop(args.get("refresh_token"), None)):
                raise RefusalError("invalid_refresh_token")
            return self._issue(fake)
        if args.get("code") not in self._codes:
            raise RefusalError("invalid_code")
        fake, user, fake.scopes = self._codes.pop(args["code"])
        fake.workspace.installed = True
        return self._issue(fake) | {"authed_user": {"id": user}}

    def _issue(self, fake):
        token, refresh = f"xoxe.xoxb-{uuid.uuid4().hex}", f"xoxe-1-{uuid.uuid4().hex}"
        self._grants[token] = fake, self._clock() + (TOKEN_SECONDS if self.rotates else math.inf)
        self._refresh_tokens[refresh] = fake
        return {
            "access_token": token,
            "token_type": "bot",
            "scope": ",".join(sorted(fake.scopes)),
            "bot_user_id": BOT_USER,
            "app_id": APP,
            "team": {"id": fake.workspace.team, "name": fake.workspace.name},
            "enterprise": None,
            "is_enterprise_install": False,
            **({"refresh_token": refresh, "expires_in": TOKEN_SECONDS} if self.rotates else {}),
        }


def check_client(client_id, secret):
    if client_id != CLIENT_ID:
        raise RefusalError("invalid_client_id")
    if secret != CLIENT_SECRET:
        raise RefusalError("bad_client_secret")
