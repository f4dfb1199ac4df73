"""Redraws the README's pictures from what the real bot posts to the fake Slack.

From the repository's root, once render.mjs is set up: python -m docs.pictures.draw
"""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.conversations import read_conversations
from chat_capsule.model.runtime.scorer import Scorer
from tests.bot.harness import REPOSITORY, Clock, Harness
from tests.fake_slack import FakeSlack

HERE = Path(__file__).parent
USERS = {"customer": "UCUSTOMER", "staff": "UADMIN"}


def play(bot: Harness) -> dict[str, Any]:
    examples = read_conversations(REPOSITORY / "examples" / "conversations.jsonl")
    first, *replies = next(each for each in examples if each.id == "anger-then-recovery").turns
    root, pictures = bot.say(first.text, USERS[first.speaker]), {}
    for turn in replies:
        bot.reply(root, turn.text, USERS[turn.speaker])
        for alert in bot.alerts():
            pictures.setdefault("alert", alert["blocks"])
    bot.close(root)
    return pictures | {"summary": bot.summaries()[0]["blocks"]}


clock = Clock()
with FakeSlack(clock=clock) as slack, TemporaryDirectory() as folder:
    slack.workspace.add_user("UCUSTOMER", "Customer B", "guest")
    os.environ.update(
        slack.environ(), CHAT_CAPSULE_ALERT_CHANNEL="CALERTS", CHAT_CAPSULE_DB=f"{folder}/bot.db"
    )
    with Harness(slack, Scorer(Bundle.load()), clock) as harness:
        for name, blocks in play(harness).items():
            (source := Path(folder) / "blocks.json").write_text(json.dumps(blocks))
            subprocess.run(["node", HERE / "render.mjs", source, HERE / f"{name}.png"], check=True)
