import os

import pytest


@pytest.fixture(autouse=True)
def _no_real_settings(monkeypatch):
    """Keep every test away from the developer's own workspace, database and model."""
    for name in list(os.environ):
        if name.upper().startswith(("SLACK_", "CHAT_CAPSULE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SLACK_API_URL", "http://127.0.0.1:1/api/")
