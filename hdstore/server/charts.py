"""Lays out the site's charts: a map of a word's occurrences, and its frequency and drift over time.

Horizontal coordinates are percentages of the width, so a chart fits any screen and its text keeps its size.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hdstore.results.change import Period
from hdstore.results.senses import OccurrencePoint

_MAP_HEIGHT = 280
_MAP_MARGIN = np.array([5, 14])
_MAP_SIZE = np.array([100, _MAP_HEIGHT])
_MIN_LABEL_DISTANCE = np.array([8, 24])
_RATE_TOP = 28
_RATE_BASELINE = 186
_DRIFT_TOP = 220
_DRIFT_BASELINE = 270
_TREND_HEIGHT = 294
_MAX_TICK_INTERVALS = 4
_AXIS_CHARACTERS = 28  # of the periods' labels on a phone; a wide screen has room for three times as many


class Position(NamedTuple):
    x: float
    y: float


class SenseCluster(NamedTuple):
    sense: int
    label: Position
    markers: list[tuple[Position, OccurrencePoint]]


class OccurrenceMap(NamedTuple):
    height: int
    clusters: list[SenseCluster]


def lay_out_occurrences(points: Sequence[OccurrencePoint]) -> OccurrenceMap:
    """Each sense that has a point gets a label, at the median of its points unless an earlier label is there."""
    coordinates = np.array([(point.x, point.y) for point in points])
    low = coordinates.min(axis=0)
    high = coordinates.max(axis=0)
    scale = (_MAP_SIZE - 2 * _MAP_MARGIN) / np.maximum(high - low, 1e-6)
    positions = _MAP_SIZE / 2 + (coordinates - (low + high) / 2) * scale
    senses = np.array([point.sense for point in points])
    clusters: list[SenseCluster] = []
    for sense in np.unique(senses).tolist():
        indexes = np.flatnonzero(senses == sense)
        label = _find_free_position(np.median(positions[indexes], axis=0), [cluster.label for cluster in clusters])
        markers = [(_round_position(positions[index]), points[index]) for index in indexes.tolist()]
        clusters.append(SenseCluster(sense, label, markers))
    return OccurrenceMap(_MAP_HEIGHT, clusters)


def _find_free_position(target: np.ndarray, labels: Sequence[Position]) -> Position:
    """Return the position on the map nearest to `target` at which a label overlaps none of `labels`."""
    steps = np.array(sorted(itertools.product(range(-12, 13), repeat=2), key=lambda step: math.hypot(*step)))
    candidates = np.clip(target + steps * _MIN_LABEL_DISTANCE / 2, _MAP_MARGIN, _MAP_SIZE - _MAP_MARGIN)
    overlaps = (np.abs(candidates[:, None] - np.reshape(labels, (-1, 2))) < _MIN_LABEL_DISTANCE).all(axis=2)
    return _round_position(candidates[overlaps.sum(axis=1).argmin()])


def _round_position(coordinates: np.ndarray) -> Position:
    return Position(*np.round(coordinates, 1).tolist())


class RateMarker(NamedTuple):
    """The vertical coordinates of a rate and of the bounds of its interval."""

    y: float
    low: float
    high: float


class PeriodColumn(NamedTuple):
    period: Period
    x: float  # the center
    rate: RateMarker | None  # None if the period has no text
    drift_top: float | None
    is_labeled: bool
    is_labeled_on_phone: bool


class TrendChart(NamedTuple):
    column_width: float
    columns: list[PeriodColumn]
    ticks: list[tuple[float, float]]  # a rate, and its vertical coordinate
    height: int = _TREND_HEIGHT
    rate_top: int = _RATE_TOP
    rate_baseline: int = _RATE_BASELINE
    drift_top: int = _DRIFT_TOP
    drift_baseline: int = _DRIFT_BASELINE


def lay_out_trend(periods: Sequence[Period]) -> TrendChart:
    """The axis starts at 0. An interval that exceeds twice the highest rate is cut off at the top."""
    max_rate = min(max(row.high or 0 for row in periods), 2 * max(row.per_million or 0 for row in periods))
    step = _round_step(max_rate / _MAX_TICK_INTERVALS)
    rates = [step * index for index in range(math.ceil(max_rate / step) + 1)]
    max_drift = max(row.drift or 0 for row in periods)
    width = 100 / len(periods)
    label_length = max(len(row.period) for row in periods) + 1
    label_stride = math.ceil(len(periods) / max(3 * _AXIS_CHARACTERS // label_length, 1))
    phone_stride = label_stride * math.ceil(len(periods) / label_stride / max(_AXIS_CHARACTERS // label_length, 1))

    def scale_rate(rate: float | None) -> float:
        return round(_RATE_BASELINE - min((rate or 0) / rates[-1], 1) * (_RATE_BASELINE - _RATE_TOP), 1)

    def scale_drift(drift: float) -> float:
        share = drift / max_drift if drift > 0 else 0
        return round(_DRIFT_BASELINE - max(share * (_DRIFT_BASELINE - _DRIFT_TOP), 1), 1)

    columns = [
        PeriodColumn(
            period=row,
            x=round((index + 0.5) * width, 2),
            rate=RateMarker(*map(scale_rate, (row.per_million, row.low, row.high))) if row.tokens else None,
            drift_top=None if row.drift is None else scale_drift(row.drift),
            is_labeled=index % label_stride == label_stride // 2,
            is_labeled_on_phone=index % phone_stride
            == phone_stride // label_stride // 2 * label_stride + label_stride // 2,
        )
        for index, row in enumerate(periods)
    ]
    return TrendChart(width, columns, [(rate, scale_rate(rate)) for rate in rates])


def _round_step(min_step: float) -> float:
    """Return the least of 1, 2 or 5 times a power of ten that is at least `min_step`."""
    power: float = 10.0 ** math.floor(math.log10(min_step))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step)
