"""Draws a chart as a picture."""

from io import BytesIO
from typing import Literal

from chat_capsule.bot.reports.charts import Chart

_COLOURS = ("#2b5c8a", "#c4c9cf")
_MAX_LEVEL_LABELS = 10


def plot(chart: Chart, kind: Literal["png", "svg"]) -> bytes:
    # Heavy, and a bot whose charts Slack accepts never needs it.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 2.8), dpi=150, layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(chart.series)
    for number, (name, values) in enumerate(chart.series.items()):
        if chart.kind == "line":
            axes.plot(values, marker="o", color=_COLOURS[number])
        else:
            places = [place + 0.4 - (number + 0.5) * width for place in range(len(values))]
            axes.bar(places, values, width, label=name, color=_COLOURS[number])
    slant = 45 if len(chart.labels) > _MAX_LEVEL_LABELS else 0
    axes.set_xticks(range(len(chart.labels)), chart.labels, rotation=slant)
    if chart.levels:
        axes.set_yticks(range(len(chart.levels)), chart.levels)
        axes.set_ylim(-0.2, len(chart.levels) - 0.8)
    else:
        axes.locator_params("y", integer=True, nbins=5)
    if len(chart.series) > 1:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0)
    axes.set_title(chart.title, loc="left", fontweight="bold")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.grid(axis="y", color="#e6e8ea")
    axes.set_axisbelow(True)
    picture = BytesIO()
    figure.savefig(picture, format=kind)
    return picture.getvalue()
