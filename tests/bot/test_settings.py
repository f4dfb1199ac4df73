from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from chat_capsule.bot.settings import load_settings
from tests.support import REPOSITORY


def test_a_dot_env_saved_on_windows_is_read_and_the_environment_wins(monkeypatch):
    lines = ["\ufeffCHAT_CAPSULE_STAFF=U1, S2", "", 'SLACK_BOT_TOKEN="xoxb-1"', "OTHER_APP=1"]
    Path(".env").write_text("\r\n".join([*lines, "CHAT_CAPSULE_DB=a.db"]), encoding="utf-8")
    monkeypatch.setenv("CHAT_CAPSULE_DB", "b.db")
    settings = load_settings()

    assert settings.chat_capsule_staff == {"U1", "S2"}
    assert settings.required("slack_bot_token") == "xoxb-1"
    assert settings.chat_capsule_db == Path("b.db")
    assert "xoxb-1" not in repr(settings)


def test_the_example_file_holds_the_defaults():
    defaults = load_settings()
    example = (REPOSITORY / ".env.example").read_text()
    Path(".env").write_text(example.replace("\n#CHAT", "\nCHAT").replace("\n#SLACK", "\nSLACK"))

    assert load_settings().model_dump() == defaults.model_dump()


def test_working_time_follows_the_teams_week_and_its_clock_changes(monkeypatch):
    monkeypatch.setenv("CHAT_CAPSULE_TIMEZONE", "Europe/Berlin")
    monkeypatch.setenv("CHAT_CAPSULE_WORKING_DAYS", "Sun-Thu")
    monkeypatch.setenv("CHAT_CAPSULE_WORKING_HOURS", "08:00-16:00")
    berlin = ZoneInfo("Europe/Berlin")
    thursday = datetime(2026, 3, 26, 15, tzinfo=berlin)
    first_sunday_of_summer = datetime(2026, 3, 29, 11, tzinfo=berlin)

    calendar = load_settings().calendar
    assert calendar.after(thursday.timestamp(), 4) == first_sunday_of_summer.timestamp()
