"""Draws Block Kit in a terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence

import click

from chat_capsule.bot.slack.blocks import Block
from chat_capsule.bot.slack.cards import strip
from chat_capsule.bot.slack.markup import plain

WIDTH = 88
_BOLD = re.compile(r"\*([^*\n]+)\*")


def said(name: str, text: str) -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=f"{name + ':':<12}", subsequent_indent=" " * 12
    )


def card(caption: str, blocks: Sequence[Block], colour: str) -> str:
    lines = [
        wrapped
        for block in blocks
        for line in _lines(block)
        for wrapped in textwrap.wrap(line, WIDTH - 6, subsequent_indent="  ") or [""]
    ]
    edge = click.style("    │ ", fg=colour)
    body = [edge + _BOLD.sub(lambda bold: click.style(bold[1], bold=True), line) for line in lines]
    frame = click.style(f"    ┌─ {caption}", fg=colour), click.style("    └─", fg=colour)
    return "\n".join([frame[0], *body, frame[1]])


def _lines(block: Block) -> Iterator[str]:
    if block["type"] == "divider":
        yield ""
    if block["type"] == "data_visualization":
        yield strip(point["value"] for point in block["chart"]["series"][0]["data"])
    if block["type"] == "actions":
        labels = (each.get("text") or each["placeholder"] for each in block["elements"])
        yield "  ".join(f"[ {label['text']} ]" for label in labels)
        return
    for text in filter(None, [block.get("text"), *block.get("elements", ())]):
        yield from plain(re.sub(r"(?m)^>", "> ", text["text"])).splitlines()
