"""Lays out words in the plane, so that similar words are close and no labels overlap."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hdstore.results.layout import find_label_center, scale_to_plane
from hdstore.results.listing import escape_controls
from hdstore.server.text import estimate_width, shorten_text

_CANVAS = np.array([380, 280])
_MARGIN = np.array([36, 26])
_SCALING_ITERATIONS = 40
_FONT_SIZE = 13
_MARKER_RADIUS = 3


class MapPoint(NamedTuple):
    word: str
    text: str  # `word`, shortened
    x: float
    y: float
    label_x: float  # the center of the label
    label_y: float


class MapFigure(NamedTuple):
    width: int
    height: int
    points: list[MapPoint]


def lay_out_map(words: list[str], vectors: np.ndarray) -> MapFigure:
    """`vectors` has one row of unit length for each word. Earlier words get the labels nearest to their markers."""
    coordinates = scale_to_plane(vectors.astype(np.float64), _SCALING_ITERATIONS)
    low = coordinates.min(axis=0)
    high = coordinates.max(axis=0)
    markers = _CANVAS / 2 + (coordinates - (low + high) / 2) / np.maximum(high - low, 1e-6) * (_CANVAS - 2 * _MARGIN)
    boxes = np.hstack([markers - _MARKER_RADIUS, markers + _MARKER_RADIUS])
    points = []
    for word, marker in zip(words, markers, strict=True):
        text = shorten_text(escape_controls(word), 18)
        half_size = np.array([estimate_width(text, _FONT_SIZE), _FONT_SIZE]) / 2
        center = find_label_center(marker, half_size, boxes, _CANVAS)
        boxes = np.vstack([boxes, [*center - half_size, *center + half_size]])
        points.append(MapPoint(word, text, *np.round([*marker, *center], 1).tolist()))
    return MapFigure(int(_CANVAS[0]), int(_CANVAS[1]), points)
