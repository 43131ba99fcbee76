"""A scatter plot of word vectors, reduced to two dimensions, with labels that do not overlap."""

from __future__ import annotations

from typing import Any

import numpy as np

from hdstore.plotting import COLORS, draw_figure, format_label
from hdstore.results.layout import find_label_center, scale_to_plane
from hdstore.storage.database import Database


def plot_vectors(database: Database, groups: dict[str, int], vectors: np.ndarray, path: str | None) -> Any:
    """`groups` numbers each word's colour, and starts with one word of each number, which is emphasized."""
    scale = max(1.0, (sum(len(format_label(word)) + 3 for word in groups) / 550) ** 0.5)
    with draw_figure(database, path, (9 * scale, 6 * scale)) as figure:
        _draw_points(figure, groups, scale_to_plane(vectors.astype(np.float64)))
    return figure


def _draw_points(figure: Any, groups: dict[str, int], points: np.ndarray) -> None:
    renderer = figure.canvas.get_renderer()
    axes = figure.add_axes((0, 0, 1, 1))
    colors = [COLORS[group % len(COLORS)] for group in groups.values()]
    group_count = max(groups.values()) + 1
    axes.scatter(*points.T, c=colors, s=[40 if index < group_count else 12 for index in range(len(groups))])
    axes.margins(0.1)
    axes.set_axis_off()
    figure.draw_without_rendering()
    markers = axes.transData.transform(points)
    occupied_boxes = np.hstack([markers - 4, markers + 4])
    for index, (word, color) in enumerate(zip(groups, colors, strict=True)):
        style: Any = {"size": 13, "weight": "bold"} if index < group_count else {"size": 10}
        label = axes.text(0, 0, format_label(word), color=color, ha="center", va="center", **style)
        half_size = label.get_window_extent(renderer).size / 2 + 2
        center = find_label_center(markers[index], half_size, occupied_boxes, figure.bbox.size)
        occupied_boxes = np.vstack([occupied_boxes, [*center - half_size, *center + half_size]])
        label.set_position(axes.transData.inverted().transform(center))
        edge = np.clip(markers[index], center - half_size, center + half_size)
        if np.linalg.norm(edge - markers[index]) > 10:
            line = axes.transData.inverted().transform([markers[index], edge])
            axes.plot(*line.T, color=color, linewidth=0.5, alpha=0.6, scalex=False, scaley=False)
