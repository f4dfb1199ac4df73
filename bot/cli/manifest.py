"""`chat-capsule manifest`."""

import json
from urllib.parse import urlencode

import click

from chat_capsule.bot.slack.manifest import EVENTS_PATH, build_manifest


@click.command()
@click.option("--url", help="The bot's public https address. Without it, Socket Mode is used.")
def manifest(url: str | None) -> None:
    """Print the Slack app manifest as JSON."""
    if url is not None:
        if not url.startswith("https://"):
            raise click.BadParameter("Slack sends only to https:// addresses.", param_hint="--url")
        url = url.rstrip("/").removesuffix(EVENTS_PATH) + EVENTS_PATH
    content = build_manifest(url)
    click.echo(json.dumps(content, indent=2))
    query = urlencode({"new_app": 1, "manifest_json": json.dumps(content, separators=(",", ":"))})
    click.echo(f"\nTo create the app, open:\nhttps://api.slack.com/apps?{query}", err=True)
