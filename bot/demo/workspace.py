"""An imaginary workspace that answers the bot's calls without a network."""

from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

TEAM = "TEXAMPLE"
SUPPORT = "CSUPPORT"
SUPERVISORS = "CSUPERVISORS"
AGENT = "UAGENT"
_CHANNELS = {SUPPORT: "support", SUPERVISORS: "supervisors"}


class DemoWorkspace(WebClient):
    def __init__(self) -> None:
        super().__init__("xoxb-demo")
        self.users = {AGENT: {"id": AGENT, "real_name": "Agent", "is_admin": True}}
        # Each card that was posted or updated, as the call's arguments.
        self.sent: list[dict[str, Any]] = []

    def add_customer(self, name: str) -> str:
        user = f"UCUSTOMER{len(self.users)}"
        self.users[user] = {"id": user, "real_name": name, "is_restricted": True}
        return user

    def api_call(self, api_method: str, **request: Any) -> SlackResponse:
        arguments = request.get("json") or request.get("params") or {}
        response = SlackResponse(
            client=self,
            http_verb="POST",
            api_url=api_method,
            req_args={},
            data=self._answer(api_method, arguments),
            headers={},
            status_code=200,
        )
        if response.get("error"):
            raise SlackApiError(api_method, response)  # type: ignore[no-untyped-call]
        return response

    def _answer(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if method == "auth.test":
            return {"team_id": TEAM, "user_id": "UBOT", "url": "https://example.invalid/"}
        if method == "users.info":
            return {"user": self.users[arguments["user"]]}
        if method == "conversations.info":
            channel = arguments["channel"]
            return {"channel": {"id": channel, "name": _CHANNELS[channel], "is_private": True}}
        if method == "conversations.members":
            return {"members": [AGENT]}
        self.sent.append(arguments)
        return {"ts": f"{len(self.sent)}.000000"}
