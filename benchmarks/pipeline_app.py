"""The peer for the whole bot: a Bolt app that calls a transformers pipeline on each message.

It stores nothing, and posts nothing. Run as `python -m benchmarks.pipeline_app PORT MODEL`.
"""

import os
import sys
from threading import Lock
from typing import Any

from slack_bolt import App
from slack_bolt.adapter.wsgi import SlackRequestHandler
from slack_sdk import WebClient
from waitress import serve

from benchmarks.distilbert import distilbert_pipeline

client = WebClient(os.environ["SLACK_BOT_TOKEN"], base_url=os.environ["SLACK_API_URL"])
# Answering after the listener lets the sender see when a message has been scored.
app = App(client=client, process_before_response=True)
classify, one_at_a_time = distilbert_pipeline(sys.argv[2]), Lock()


@app.event("message")
def on_message(event: dict[str, Any]) -> None:
    with one_at_a_time:  # A pipeline is not thread-safe, and uses every core by itself.
        classify(event["text"])


serve(SlackRequestHandler(app), host="127.0.0.1", port=int(sys.argv[1]), threads=8)
