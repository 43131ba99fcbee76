"""Draws an experiment: measured accuracy as points, and the prediction as a dashed curve."""

from __future__ import annotations

import itertools
import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from hdstore.arrays import sample_evenly
from hdstore.parameters import PathLike
from hdstore.plotting import COLORS, draw_figure, format_label
from hdstore.results.experiment import SETTING_COLUMNS, Measurement, format_settings
from hdstore.storage.database import Database

_PANEL_INCHES = (5.6, 4.0)
_LEGEND_ROW_INCHES = 0.18
_MAX_SHORT_LABEL_LENGTH = 24
_MARKERS = "os^Dv"  # their number is coprime to that of the colors
_AXIS_LABELS = {"dim": "dimensions", "corruption": "share of components with a flipped sign"}

_Curves = dict[str, list[Measurement]]  # by label


def plot_measurements(database: Database, rows: Sequence[Measurement], path: PathLike) -> None:
    """Recovery has a panel for each setting and a curve for each frequency; analogies have a curve for each setting.

    The horizontal axis is `dim`, or `corruption` if that has more values.
    """
    value_counts = {column: len({getattr(row, column) for row in rows}) for column in SETTING_COLUMNS}
    x_column = max(_AXIS_LABELS, key=value_counts.__getitem__)
    varied = [column for column in SETTING_COLUMNS if value_counts[column] > 1 and column != x_column]
    panels = defaultdict[tuple[str, str], _Curves](lambda: defaultdict(list))
    for row in rows:
        settings = format_settings(row, varied)
        if row.measure == "recovery":
            panels[row.measure, settings][f"frequency {row.group}"].append(row)
        else:
            panels[row.measure, row.group][settings or "measured"].append(row)
    column_count = min(len(panels), 2 if len(panels) == 4 else 3)
    row_count = -(-len(panels) // column_count)
    height = _PANEL_INCHES[1] + _LEGEND_ROW_INCHES * max(
        len(curves) // _count_legend_columns(curves) for curves in panels.values()
    )
    with draw_figure(database, path, (_PANEL_INCHES[0] * column_count, height * row_count)) as figure:
        figure.set_layout_engine("constrained")
        fixed = [column for column in SETTING_COLUMNS if value_counts[column] == 1 and column != x_column]
        figure.suptitle(format_settings(rows[0], fixed), size=9, color="#555555")
        for number, ((measure, name), curves) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(row_count, column_count, number)
            is_recovery = measure == "recovery"
            axes.set_title(
                name if is_recovery else format_label(os.path.basename(name.rstrip("/"))), size=10, wrap=True
            )
            axes.set_ylabel("contexts recovered" if is_recovery else "analogies right")
            _draw_curves(axes, curves, x_column, shows_limit=not is_recovery)
            axes.set_ylim(*((-0.03, 1.03) if is_recovery else (0, max(axes.get_ylim()[1], 0.05))))


def _count_legend_columns(curves: _Curves) -> int:
    return 3 if max(map(len, curves)) <= _MAX_SHORT_LABEL_LENGTH else 1


def _draw_curves(axes: Any, curves: _Curves, x_column: str, shows_limit: bool) -> None:
    from matplotlib.ticker import PercentFormatter

    styles = zip(itertools.cycle(COLORS), itertools.cycle(_MARKERS))
    for (label, rows), (color, marker) in zip(curves.items(), styles, strict=False):
        rows = sorted(rows, key=lambda row: getattr(row, x_column))
        x = [getattr(row, x_column) for row in rows]
        axes.plot(x, [row.accuracy for row in rows], marker, color=color, label=label, markersize=5, clip_on=False)
        axes.plot(
            x, [row.predicted for row in rows], "--" if len(rows) > 1 else "_", color=color, linewidth=1, markersize=16
        )
        if shows_limit:
            axes.plot(x, [row.limit for row in rows], ":", color=color)
    axes.plot([], [], "--", color="#555555", linewidth=1, label="predicted")
    if shows_limit and len(x) > 1:
        axes.plot([], [], ":", color="#555555", label="without noise")
    if x_column == "dim":
        axes.set_xscale("log")
        axes.set_xticks(sample_evenly(np.array(x), 8))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
    else:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(_AXIS_LABELS[x_column])
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    column_count = _count_legend_columns(curves)
    axes.legend(fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=column_count, frameon=False)
