"""What several commands share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chat_capsule.bot.settings import Settings
    from chat_capsule.model.runtime.scorer import Device, Scorer


def load_scorer(settings: "Settings", default_device: "Device") -> "Scorer":
    from chat_capsule.model.runtime.bundle import Bundle
    from chat_capsule.model.runtime.scorer import Scorer

    bundle = Bundle.load(settings.chat_capsule_model)
    return Scorer(bundle, settings.chat_capsule_device or default_device)
