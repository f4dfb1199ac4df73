"""App Home: the open conversations, worst first, and the settings."""

import calendar
import logging
import math
from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from slack_bolt import Ack

from chat_capsule.bot.events import UnavailableError
from chat_capsule.bot.policy import digests
from chat_capsule.bot.reports import entries, selections
from chat_capsule.bot.reports.periods import DEFAULT_DAYS, parse_period
from chat_capsule.bot.reports.totals import Totals
from chat_capsule.bot.reports.wording import SENSITIVITY_NAMES, counted, duration
from chat_capsule.bot.slack.api import RefusedError, SlackApi
from chat_capsule.bot.slack.blocks import DIVIDER, Block, actions, context, section, value_button
from chat_capsule.bot.slack.entry_blocks import entry_blocks, extent, page_buttons
from chat_capsule.bot.slack.objects import Payload
from chat_capsule.bot.slack.picker import Picker
from chat_capsule.bot.slack.readers import Reader, Readers
from chat_capsule.bot.slack.replies import attempt, quietly
from chat_capsule.bot.slack.report_blocks import rating_blocks
from chat_capsule.bot.slack.settings_forms import OPEN_SETTINGS, channel_menu
from chat_capsule.bot.store import homes
from chat_capsule.bot.store.activity import Activity
from chat_capsule.bot.store.database import Database

# The start of the id of each button that draws the tab again.
HOME_ACTION = "home_"
# Few enough to keep the settings within reach.
PAGE_SIZE = 10
_NO_SUCH_TAB = ("invalid_arguments", "not_enabled", "user_not_found")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Home:
    readers: Readers
    api: SlackApi
    background: Executor
    database: Database
    tenant: str
    picker: Picker

    def on_opened(self, event: Payload) -> None:
        if event.get("tab") == "home":
            quietly(self.background, partial(self._publish, event["user"]))

    def on_button(self, ack: Ack, body: Payload, action: Payload) -> None:
        ack()
        quietly(self.background, partial(self._publish, body["user"]["id"], int(action["value"])))

    def settings_changed(self, user: str) -> None:
        """The tab may be behind the form that they have just saved."""
        if user in self._visitors():
            self.redraw(user)

    def redraw(self, user: str) -> None:
        self.background.submit(attempt, partial(self._publish, user), str)

    def redraw_outdated(self) -> None:
        """Slack keeps showing a tab as it was published. One that fails stays out of date."""
        for user in [user for user, outdated in self._visitors().items() if outdated]:
            try:
                self._publish(user)
            except UnavailableError:
                return
            except RefusedError as error:
                log.warning("Slack would not redraw the Home tab of %s (%s).", user, error)
                if error.code in _NO_SUCH_TAB:
                    with self.database.write() as db:
                        homes.forget(db, self.tenant, user)

    def _visitors(self) -> dict[str, bool]:
        with self.database.read() as db:
            return homes.visitors(db, self.tenant)

    def _publish(self, user: str, start: int = 0) -> None:
        with self.database.write() as db:
            version = homes.visit(db, self.tenant, user)
        # A refusal is published too, in place of whatever a former supervisor last saw.
        blocks, admitted = attempt(
            lambda: (self._draw(user, start), True), lambda refusal: ([section(refusal)], False)
        )
        picking = attempt(partial(self.picker.home_blocks, user), lambda _: list[Block]())
        # While there is no channel, the way to pick one says all that the refusal would.
        is_set = self.picker.supervisors.main_channel
        blocks = blocks + picking if is_set else picking or blocks
        self.api.call("views.publish", user_id=user, view={"type": "home", "blocks": blocks})
        with self.database.write() as db:
            if admitted:
                homes.record_drawing(db, self.tenant, user, version)
            else:
                homes.forget(db, self.tenant, user)

    def _draw(self, user: str, start: int) -> list[Block]:
        counts: Counter[str] = Counter()

        def count(each: Activity) -> Activity:
            if each.flagged and not each.recovered:
                counts.update(angry=1, unanswered=each.unanswered)
            return each

        with self.readers.admit(user) as reader:
            scope, zone = reader.scope(0, math.inf), reader.calendar.zone
            found = map(count, selections.still_open(reader.db, scope, reader.now))
            page = entries.page(reader.db, found, scope, start, PAGE_SIZE)
            agreement = _agreement(reader)
        heading = f"*{counted(page.total, 'open conversation')}*"
        if angry := counts["angry"]:
            heading += f": {angry:,} still angry, {counts['unanswered']:,} of them with no reply"
        elif not page.total:
            heading = "*No conversation is open.*"
        refresh = value_button("Refresh", f"{HOME_ACTION}refresh", str(page.start))
        as_of = f"As of {datetime.fromtimestamp(reader.now, zone):%a %H:%M}"
        turning = page_buttons(page, HOME_ACTION, str) if page.entries else []
        order = ("worst first", extent(page)) if page.entries else ()
        return [
            section(heading) | {"accessory": refresh},
            context(as_of, *order, "totals only" if reader.sight.aggregate_only else ""),
            *entry_blocks(page.entries, zone, self.readers.presenter, with_status=False),
            *([actions(*turning)] if turning else []),
            *agreement,
            DIVIDER,
            *_settings(reader),
            context("For figures and trends, type `/emotion-report`."),
        ]


def _agreement(reader: Reader) -> list[Block]:
    """As in the report with no words after it."""
    since, until, _ = parse_period("", reader.now, reader.calendar.zone)
    totals = Totals()
    for each in selections.rated(reader.db, reader.scope(since, until), reader.now):
        totals.add(each)
    blocks = rating_blocks(totals, f"last {DEFAULT_DAYS} days")
    return [DIVIDER, *blocks] if blocks else []


def _settings(reader: Reader) -> list[Block]:
    one_channel = section("*Settings for one channel*") | {"accessory": channel_menu()}
    if reader.sight.only is not None:
        return [one_channel]
    chosen, working = reader.chosen, reader.calendar
    escalation = f"after {duration(chosen.escalate_after_minutes)}" if chosen.escalate_to else "off"
    weekday = f"{calendar.day_name[digests.first_weekday(working)]}s"
    days = "working days" if chosen.digest == "daily" else weekday
    digest = f"{days} at {digests.hour_of(chosen, working):02}:00"
    facts = {
        "Sensitivity": SENSITIVITY_NAMES[chosen.sensitivity],
        "Escalation": escalation,
        "Quiet hours": " to ".join(f"{each:%H:%M}" for each in chosen.quiet_hours or ()) or "none",
        "Digest": "off" if chosen.digest == "off" else digest,
        "Time zone": working.zone,
    }
    change = value_button("Change", OPEN_SETTINGS, "workspace")
    summary = context(*(f"{name}: *{value}*" for name, value in facts.items()))
    return [section("*Settings*") | {"accessory": change}, summary, one_channel]
