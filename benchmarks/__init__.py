"""Accuracy and speed, beside the peers. Run `python -m benchmarks --help`."""

import os

# The peers' tokenizers would otherwise start threads in runs that are meant for one core.
os.environ["TOKENIZERS_PARALLELISM"] = "false"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
