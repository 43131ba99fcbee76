"""A scatter plot of word vectors, reduced to two dimensions, with labels that do not overlap."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from hdstore.corpus.outputs import open_output_file
from hdstore.results.layout import find_label_center, scale_to_plane
from hdstore.results.listing import escape_controls
from hdstore.storage.database import Database

_MAX_LABEL_LENGTH = 40
_COLORS = ["#0072b2", "#d55e00", "#007a5a", "#a64d86", "#8a6d00", "#444444", "#5b3cc4", "#b00020"]


def plot_vectors(database: Database, groups: dict[str, int], vectors: np.ndarray, path: Path | None) -> Any:
    """`groups` numbers each word's colour, and starts with one word of each number, which is emphasized."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = _draw_figure(groups, scale_to_plane(vectors.astype(np.float64)))
        if path:
            _save_figure(figure, database, path)
    return figure


def _draw_figure(groups: dict[str, int], points: np.ndarray) -> Any:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    scale = max(1.0, (sum(min(len(word), _MAX_LABEL_LENGTH) + 3 for word in groups) / 550) ** 0.5)
    figure = Figure(figsize=(9 * scale, 6 * scale), dpi=120)
    renderer = FigureCanvasAgg(figure).get_renderer()
    axes = figure.add_axes((0, 0, 1, 1))
    colors = [_COLORS[group % len(_COLORS)] for group in groups.values()]
    group_count = max(groups.values()) + 1
    axes.scatter(*points.T, c=colors, s=[40 if index < group_count else 12 for index in range(len(groups))])
    axes.margins(0.1)
    axes.set_axis_off()
    figure.draw_without_rendering()
    markers = axes.transData.transform(points)
    occupied_boxes = np.hstack([markers - 4, markers + 4])
    for index, (word, color) in enumerate(zip(groups, colors, strict=True)):
        text = escape_controls(word if len(word) <= _MAX_LABEL_LENGTH else word[: _MAX_LABEL_LENGTH - 1] + "…")
        style: Any = {"size": 13, "weight": "bold"} if index < group_count else {"size": 10}
        label = axes.text(0, 0, text, color=color, ha="center", va="center", parse_math=False, usetex=False, **style)
        half_size = label.get_window_extent(renderer).size / 2 + 2
        center = find_label_center(markers[index], half_size, occupied_boxes, figure.bbox.size)
        occupied_boxes = np.vstack([occupied_boxes, [*center - half_size, *center + half_size]])
        label.set_position(axes.transData.inverted().transform(center))
        edge = np.clip(markers[index], center - half_size, center + half_size)
        if np.linalg.norm(edge - markers[index]) > 10:
            line = axes.transData.inverted().transform([markers[index], edge])
            axes.plot(*line.T, color=color, linewidth=0.5, alpha=0.6, scalex=False, scaley=False)
    return figure


def _save_figure(figure: Any, database: Database, path: Path) -> None:
    import matplotlib
    from matplotlib.font_manager import FontProperties, findfont, get_font

    format = path.suffix[1:].lower()
    glyphs = get_font(findfont(FontProperties())).get_charmap()
    if format == "png" and any(ord(char) not in glyphs for label in figure.axes[0].texts for char in label.get_text()):
        database.resources.progress.notice("matplotlib's font lacks some of these letters; an SVG file will show them")
    with open_output_file(database, path) as file, matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format=format)
