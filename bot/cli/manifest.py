"""`chat-capsule manifest`."""

import json
import re
from urllib.parse import urlencode

import click

from chat_capsule.bot.slack.manifest import EVENTS_PATH, build_manifest


@click.command()
@click.option("--url", help="The bot's public https address. Without it, Socket Mode is used.")
@click.option("--oauth", is_flag=True, help="For Add to Slack in several workspaces. Needs --url.")
def manifest(url: str | None, oauth: bool) -> None:
    """Print the Slack app manifest as JSON."""
    if url is not None:
        if not re.fullmatch(r"https://[^\s/?#]+[^\s?#]*", url):
            raise click.BadParameter(
                "give one such as https://bot.example.com.", param_hint="--url"
            )
        url = url.rstrip("/").removesuffix(EVENTS_PATH)
    elif oauth:
        raise click.UsageError("--oauth needs --url, since Slack sends installers back there.")
    content = build_manifest(url, oauth)
    click.echo(json.dumps(content, indent=2))
    query = urlencode({"new_app": 1, "manifest_json": json.dumps(content, separators=(",", ":"))})
    click.echo(f"\nTo create the app, open:\nhttps://api.slack.com/apps?{query}", err=True)
