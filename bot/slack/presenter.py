"""Slack's words and links, for reports that also hold other sources' conversations."""

from dataclasses import dataclass

from chat_capsule.bot.records import Key
from chat_capsule.bot.slack import SOURCE, markup


@dataclass(frozen=True)
class SlackPresenter:
    workspace_url: str = markup.ANY_WORKSPACE

    def words(self, key: Key, text: str) -> str:
        return markup.plain(text) if key.source == SOURCE else text

    def link(self, key: Key, message: str, thread: str | None = None) -> str | None:
        if key.source != SOURCE:
            return None
        return markup.permalink(self.workspace_url, key.account, message, thread)
