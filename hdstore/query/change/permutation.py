"""A permutation test of whether two groups of vectors have the same mean, without drawing any permutation.

The statistic is the sum of the inner products within one group, after U-centering (Székely and Rizzo 2014). Its first
three moments over all permutations have closed forms, and a gamma distribution with those moments gives the p-value.
"""

from __future__ import annotations

import math
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

MAX_P_VALUE = 0.001
_MAX_FALSE_DISCOVERY_RATE = 0.05
_CRITICAL_Z = NormalDist().inv_cdf(1 - MAX_P_VALUE)
_POOL_COUNT = 80  # more rows are summed into at least so many pools, which bounds the time and loses little power
_MIN_POOL_COUNT = 16  # in each group
_MIN_SKEWNESS = 0.01
_MIN_SQUARE_SUM = 1e-8  # less is rounding error: the vectors are all equal, or all equally far apart


class Difference(NamedTuple):
    distance: float = 0.0  # an estimate of the squared distance between the two means
    lower_bound: float = 0.0  # of `distance`; it is positive if `p_value` is below `MAX_P_VALUE`
    p_value: float = 1.0


def compare_means(vectors: np.ndarray, weights: np.ndarray, first_count: int) -> Difference:
    """Compare the weighted mean of the first `first_count` rows of `vectors` with that of the others."""
    smaller_count = min(first_count, len(vectors) - first_count)
    if smaller_count < 2:
        return Difference()
    # The test assumes that the rows are exchangeable, so the weights are scaled to make both groups equally noisy.
    centered = _center_rows(vectors, weights)
    square_norms = np.einsum("rd,rd->r", centered, centered)
    ratio = (square_norms[first_count:].mean() + _MIN_SQUARE_SUM) / (
        square_norms[:first_count].mean() + _MIN_SQUARE_SUM
    )
    weights = np.concatenate([weights[:first_count] * math.sqrt(ratio), weights[first_count:]])
    centered = _center_rows(vectors, weights)
    if (pool_size := min(len(vectors) // _POOL_COUNT, smaller_count // _MIN_POOL_COUNT)) > 1:
        centered, weights = (_pool_rows(values, first_count, pool_size) for values in (centered, weights))
        first_count = -(-first_count // pool_size)
    count = len(centered)
    gram = center_gram(centered @ centered.T)
    squares = gram * gram
    square_sum = float(squares.sum())
    if square_sum < _MIN_SQUARE_SUM:
        return Difference()
    statistic = float(gram[:first_count, :first_count].sum())
    deviation = math.sqrt(compute_variance(square_sum, count, first_count))
    # The statistic that a distance of 1 would give.
    offsets = weights * ((np.arange(count) < first_count) - weights[:first_count].sum() / weights.sum())
    scale = max(_sum_centered_products(offsets.astype(np.float64), first_count), 1e-9)
    distance = max(statistic / scale, 0.0)
    z = statistic / deviation
    if z <= 1:  # skewness hardly matters here, and it takes most of the time
        return Difference(distance, 0.0, math.erfc(z / math.sqrt(2)) / 2)
    moment = compute_third_moment(
        float(np.vdot(squares, gram)), float(np.vdot(gram @ gram.T, gram)), count, first_count
    )
    # Wilson and Hilferty: the cube root of a gamma variable is nearly normal.
    spread = max(moment / deviation**3, _MIN_SKEWNESS) / 6
    normal_z = (math.cbrt(1 + 3 * spread * z) - 1) / spread + spread
    critical_value = ((1 + spread * (_CRITICAL_Z - spread)) ** 3 - 1) / (3 * spread) * deviation
    min_p_value = (1 + (2 * first_count == count)) / math.comb(count, first_count)
    p_value = max(math.erfc(normal_z / math.sqrt(2)) / 2, min_p_value)
    return Difference(distance, max((statistic - critical_value) / scale, 0.0), p_value)


def find_certain(p_values: np.ndarray) -> np.ndarray:
    """Return whether each test passes `MAX_P_VALUE`, and the procedure of Benjamini and Hochberg over all of them."""
    ordered = np.sort(p_values)
    passed = ordered[ordered * len(ordered) <= _MAX_FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1)]
    return (p_values <= passed.max(initial=-1)) & (p_values < MAX_P_VALUE)


def center_gram(gram: np.ndarray) -> np.ndarray:
    """U-center a symmetric matrix in place, so that its diagonal and the sum of each row are zero."""
    count = len(gram)
    gram.flat[:: count + 1] = 0
    sums = gram.sum(axis=1)
    offsets = (sums - sums.sum() / (2 * count - 2)) / (count - 2)
    gram -= offsets
    gram -= offsets[:, None]
    gram.flat[:: count + 1] = 0
    return gram


def compute_variance(square_sum: float, count: int, first_count: int) -> float:
    """Return the variance of the sum of a U-centered matrix over `first_count` random rows and the same columns."""
    two, three, four = _list_inclusion_probabilities(count, first_count)[:3]
    return 2 * square_sum * (two - 2 * three + four)


def compute_third_moment(cube_sum: float, cube_trace: float, count: int, first_count: int) -> float:
    """Like `compute_variance`. `cube_sum` is the sum of the cubed elements, and `cube_trace` the trace of the cube."""
    two, three, four, five, six = _list_inclusion_probabilities(count, first_count)
    sum_weight = 4 * two - 24 * three + 52 * four - 48 * five + 16 * six
    return sum_weight * cube_sum + 8 * (three - 3 * four + 3 * five - six) * cube_trace


def _center_rows(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted deviations from the weighted mean."""
    return (vectors - weights @ vectors / weights.sum()) * weights[:, None]


def _pool_rows(values: np.ndarray, first_count: int, pool_size: int) -> np.ndarray:
    """Sum each group's rows into pools of `pool_size`, chosen at random, because documents are often stored by kind."""
    parts = []
    for group in (values[:first_count], values[first_count:]):
        pool_count = -(-len(group) // pool_size)
        padded = np.zeros((pool_size * pool_count, *group.shape[1:]), group.dtype)
        padded[_get_random_order(len(group))] = group
        parts.append(padded.reshape(pool_size, pool_count, *group.shape[1:]).sum(axis=0))
    return np.concatenate(parts)


@cache
def _get_random_order(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)


def _list_inclusion_probabilities(count: int, first_count: int) -> list[float]:
    """Return the probability that 2, 3, 4, 5 and 6 given rows are all in the smaller group, which has the same sum."""
    size = min(first_count, count - first_count)
    return [math.perm(size, row_count) / max(math.perm(count, row_count), 1) for row_count in range(2, 7)]


def _sum_centered_products(values: np.ndarray, first_count: int) -> float:
    """Return `center_gram(outer(values, values))[:first_count, :first_count].sum()`, for values that sum to zero."""
    count = len(values)
    first = values[:first_count]
    first_squares = first @ first
    offset_sum = (first_count * (values @ values) / (2 * count - 2) - first_squares) / (count - 2)
    return float(first.sum() ** 2 - first_squares - 2 * (first_count - 1) * offset_sum)
