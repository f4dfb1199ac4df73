"""Keeps a picture beside each card whose chart was refused, and no stale one."""

from typing import Protocol

from chat_capsule.bot.records import Address, Card
from chat_capsule.bot.reports.charts import Chart
from chat_capsule.bot.reports.views import CardView, chart_of, fingerprint_of
from chat_capsule.bot.store import pictures
from chat_capsule.bot.store.database import Database


class Gallery(Protocol):
    """Either method may raise `UnavailableError`."""

    def add_picture(self, chart: Chart, under: Address) -> str | None:
        """Its id, or None if pictures are refused too."""

    def remove_picture(self, picture: str) -> None: ...


def illustrate(
    database: Database, gallery: Gallery, card: Card, view: CardView, channel: str
) -> None:
    with database.read() as db:
        picture = pictures.of(db, card)
    if picture is None:
        return
    chart, file = chart_of(view), None
    fingerprint = fingerprint_of((chart, channel, picture.thread))
    if fingerprint == picture.fingerprint:
        return
    if picture.file:
        gallery.remove_picture(picture.file)
    if chart and picture.thread:
        file = gallery.add_picture(chart, Address(channel, picture.thread))
    with database.write() as db:
        pictures.record_upload(db, card, file, fingerprint)
