"""What a browser shows during an install. The pages load nothing and run no script."""

from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader
from slack_bolt import BoltResponse
from slack_sdk.oauth.installation_store import Installation

from chat_capsule.bot.slack.manifest import INSTALL_PATH

_TEMPLATES = Environment(loader=PackageLoader(__package__ or "", ""), autoescape=True)
_EXPIRED = "This link has expired, or was opened in another browser."
# A reason can come from the address, so it is never shown as it is.
_REASONS = {
    "access_denied": "The install was cancelled in Slack.",
    "invalid_browser": _EXPIRED,
    "invalid_state": _EXPIRED,
    "invalid_code": "Slack refused the code. If it happens again, ask whoever runs this bot to "
    "check SLACK_CLIENT_ID and SLACK_CLIENT_SECRET.",
    "unavailable": "The bot could not reach Slack or its database.",
}


def invitation(authorize_url: str) -> str:
    text = (
        "It tells your supervisors when a customer turns angry. It reads only the channels that "
        "you invite it to, and posts nothing that customers can see."
    )
    return _page("Chat Capsule", text, "Add to Slack", authorize_url)


def added(installation: Installation) -> BoltResponse:
    text = "Next, pick the supervisors' channel if you have not yet. The bot asks you in Slack."
    query = urlencode({"app": installation.app_id, "team": installation.team_id})
    title = f"Added to {installation.team_name or installation.team_id}"
    return _response(
        200, _page(title, text, "Open Slack", f"https://slack.com/app_redirect?{query}")
    )


def not_allowed(workspace: str) -> BoltResponse:
    text = (
        f"Nothing was stored. Ask whoever runs this bot to add your workspace's id, {workspace}, "
        "to CHAT_CAPSULE_WORKSPACES. It is added to one workspace at a time."
    )
    return _response(403, _page("This workspace is not allowed", text, "Try again", INSTALL_PATH))


def failed(reason: str, status: int) -> BoltResponse:
    text = _REASONS.get(reason, "Slack did not finish the install.")
    return _response(status, _page("Chat Capsule was not added", text, "Try again", INSTALL_PATH))


def _page(title: str, text: str, label: str, link: str) -> str:
    return _TEMPLATES.get_template("page.html").render(
        title=title, text=text, label=label, link=link
    )


def _response(status: int, page: str) -> BoltResponse:
    headers = {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"}
    return BoltResponse(status=status, body=page, headers={**headers})
