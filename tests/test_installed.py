"""The package as users get it: outside the checkout, without torch. See `.ci/run`."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.bot.harness import ANGRY, free_port, serving
from tests.fake_slack import FakeSlack, send_signed

INSTALLS = [Path(each) for each in os.environ.get("CHECK_INSTALLS", "").split(os.pathsep) if each]

pytestmark = pytest.mark.skipif(not INSTALLS, reason="CHECK_INSTALLS names no virtual environment")


@pytest.fixture(params=INSTALLS, ids=lambda path: path.name)
def program(request, tmp_path, monkeypatch):
    """The installed command, run from the folder of someone's own Bolt app."""
    for name in ("app", "bot", "model"):
        (tmp_path / f"{name}.py").write_text(f"raise SystemExit('imported their {name}.py')")
    monkeypatch.chdir(tmp_path)
    return request.param / "bin" / "chat-capsule"


def test_the_demo_runs_quietly(program):
    done = subprocess.run([program, "demo"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "is angry" in done.stdout
    assert "Satisfaction: positive" in done.stdout


def test_serve_alerts(program, tmp_path):
    with FakeSlack() as slack:
        environ = os.environ | slack.environ() | {"CHAT_CAPSULE_ALERT_CHANNEL": "CALERTS"}
        with serving(environ, port := free_port(), tmp_path / "log", [program]):
            event = slack.events.envelope(slack.events.message("CSUPPORT", "UGUEST", ANGRY))
            assert send_signed(f"http://127.0.0.1:{port}/slack/events", event).status == 200
            (alert,) = slack.wait_for(lambda: slack.posts("CALERTS"))
    assert "is angry" in alert["text"]


def test_training_says_which_extra_it_needs(program):
    done = subprocess.run([program, "export", "run", "--out", "b"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "needs the train extra" in done.stderr


def test_the_wheel_claims_one_name(program):
    (record,) = program.parent.parent.glob("lib/*/site-packages/chat_capsule-*.dist-info/RECORD")
    claimed = {line.partition("/")[0] for line in record.read_text().splitlines()}
    assert claimed == {"..", "chat_capsule", record.parent.name}
