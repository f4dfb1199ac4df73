"""Listens for what people ask of the bot: the command, buttons and the missed-anger shortcut."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

from slack_bolt import Ack, Respond

from chat_capsule.bot.slack.blocks import Action
from chat_capsule.bot.slack.card_actions import CardActions, Press
from chat_capsule.bot.slack.home import Home
from chat_capsule.bot.slack.objects import Payload
from chat_capsule.bot.slack.replies import attempt, in_time, sentence, whisper
from chat_capsule.bot.slack.report_command import Answer, ReportCommand
from chat_capsule.bot.slack.report_lists import ReportLists
from chat_capsule.bot.slack.settings_listeners import SettingsListeners


@dataclass(frozen=True)
class Interactions:
    report: ReportCommand
    actions: CardActions
    settings: SettingsListeners
    picker: SettingsListeners
    lists: ReportLists
    home: Home
    # Runs whatever calls Slack, which must not delay an acknowledgement.
    background: Executor

    def on_command(self, ack: Ack, command: Payload, respond: Respond) -> None:
        user, text = command["user_id"], command.get("text", "")
        word, _, rest = text.strip().partition(" ")
        if word.lower() == "settings":
            ack()
            open_form = partial(self.settings.open, user, command["trigger_id"])
            self._act(respond, lambda: open_form(self.report.only_channel(rest)))
            return

        def follow_with_chart(answer: Answer) -> None:
            if answer.chart:
                self.report.send_chart(user, answer.chart, partial(whisper, respond))

        def late(answer: Answer) -> None:
            whisper(respond, answer.content)
            follow_with_chart(answer)

        work = partial(attempt, lambda: self.report.answer(user, text), _answer_in_words)
        answer = in_time(self.background, work, late) or _answer_in_words("Working on the report…")
        ack(*answer.content, response_type="ephemeral")
        self.background.submit(follow_with_chart, answer)

    def on_button(self, ack: Ack, body: Payload, action: Payload, respond: Respond) -> None:
        ack()
        self._act(respond, lambda: self._press(_press_of(body, action), body["trigger_id"]))

    def on_missed_anger(self, ack: Ack, shortcut: Payload, respond: Respond) -> None:
        ack()
        who, where = shortcut["user"]["id"], shortcut["channel"]["id"]
        message, time = shortcut["message"]["ts"], float(shortcut["action_ts"])
        self._act(respond, lambda: self.actions.report_missed(who, where, message, time))

    def _press(self, press: Press, trigger: str) -> None:
        if press.action == Action.SETTINGS:
            self.settings.open(press.user, trigger, self.actions.card_of(press).key.account)
        else:
            self.actions.press(press)

    def _act(self, respond: Respond, work: Callable[[], str | None]) -> None:
        """Waits while it can, so that what is acknowledged is nearly always on disk already."""

        def act_and_reply() -> None:
            if reply := attempt(work, str):
                whisper(respond, sentence(reply))

        in_time(self.background, act_and_reply, lambda _: None)


def _answer_in_words(text: str) -> Answer:
    return Answer(sentence(text))


def _press_of(body: Payload, action: Payload) -> Press:
    where = body["container"]["channel_id"]
    who, when = body["user"]["id"], float(action["action_ts"])
    return Press(Action(action["action_id"]), who, when, where, *map(int, action["value"].split()))
