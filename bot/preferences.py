"""The settings that supervisors change in Slack, for a workspace or for one of its channels."""

from datetime import time
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict

# Each names one of the bundle's thresholds. Higher sensitivity raises more alerts.
Sensitivity = Literal["low", "default", "high"]
WarningReason = Literal["leave", "escalate", "falling", "unanswered"]
Cadence = Literal["weekly", "daily", "off"]

SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)
WARNING_REASONS: tuple[WarningReason, ...] = get_args(WarningReason)


class Preferences(BaseModel):
    """What is in force for a workspace, or for a channel once its overrides are applied."""

    model_config = ConfigDict(frozen=True)

    sensitivity: Sensitivity = "default"
    warnings: tuple[WarningReason, ...] = WARNING_REASONS
    # Ids of people and groups. With none, nothing escalates.
    escalate_to: tuple[str, ...] = ()
    escalate_after_minutes: int = 30
    quiet_hours: tuple[time, time] | None = None
    digest: Cadence = "weekly"
    # With None, these three come from the environment.
    digest_hour: int | None = None
    timezone: ZoneInfo | None = None
    alert_channel: str | None = None


class Overrides(BaseModel):
    """What one channel sets for itself. None follows the workspace."""

    model_config = ConfigDict(frozen=True)

    sensitivity: Sensitivity | None = None
    escalate_to: tuple[str, ...] | None = None
    alert_channel: str | None = None
