"""The figure of a trend: the rate with its confidence interval, above the drift."""

from __future__ import annotations

from typing import Any

import numpy as np

from hdstore.parameters import PathLike
from hdstore.plotting import COLORS, draw_figure, format_label
from hdstore.results.change import Trend
from hdstore.storage.database import Database

_MAX_LABELLED_PERIODS = 12
_MAX_NEIGHBOR_COUNT = 4
_MIN_DRIFT_LIMIT = 0.1  # so that noise does not fill the axes


def plot_trend(database: Database, trend: Trend, path: PathLike) -> None:
    with draw_figure(database, path, (max(9, 1.1 * min(len(trend), _MAX_LABELLED_PERIODS)), 5.5)) as figure:
        figure.set_layout_engine("constrained")
        rate_axes, drift_axes = figure.subplots(2, sharex=True, height_ratios=(2, 1))
        _draw_rates(rate_axes, trend)
        _draw_drifts(drift_axes, trend)
        for axes in (rate_axes, drift_axes):
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_ylim(bottom=0)
        indexes = range(0, len(trend), -(-len(trend) // _MAX_LABELLED_PERIODS))
        labels = [[trend[index].period, *trend[index].neighbors[:_MAX_NEIGHBOR_COUNT]] for index in indexes]
        drift_axes.set_xticks(indexes, ["\n".join(map(format_label, lines)) for lines in labels], size=9)
        drift_axes.set_xlim(-0.5, len(trend) - 0.5)
        has_neighbors = any(len(lines) > 1 for lines in labels)
        drift_axes.set_xlabel(format_label(trend.by) + ", with the nearest words" * has_neighbors)


def _draw_rates(axes: Any, trend: Trend) -> None:
    """A period without text is NaN, which interrupts the line."""
    rates, lows, highs = np.array([(row.per_million, row.low, row.high) for row in trend], float).T
    axes.vlines(range(len(trend)), lows, highs, color=COLORS[0], alpha=0.25, linewidth=min(8, 300 / len(trend)))
    axes.plot(rates, color=COLORS[0], marker="o", markersize=4)
    axes.set_title(format_label(trend.word), loc="left", weight="bold")
    axes.set_ylabel("per million tokens,\nwith a 95% interval")
    axes.yaxis.set_major_formatter("{x:,g}")


def _draw_drifts(axes: Any, trend: Trend) -> None:
    for uncertain, label, color in ((False, "beyond chance", COLORS[1]), (True, "uncertain", "#c4c4c4")):
        bars = [(index, row.drift) for index, row in enumerate(trend) if row.drift and row.uncertain == uncertain]
        if bars:
            axes.bar(*zip(*bars, strict=True), width=0.6, color=color, label=label)
            axes.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.95), fontsize=9)
    axes.set_ylim(top=max(_MIN_DRIFT_LIMIT, *(1.05 * (row.drift or 0) for row in trend)))
    axes.set_ylabel("drift from\nearlier periods")
