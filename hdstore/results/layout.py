"""The geometry of a map of words, shared by plots and web pages."""

from __future__ import annotations

import itertools

import numpy as np

_ANGLES = np.pi / 2 + np.arange(24) * 2 * np.pi / 24
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_BOX_DIRECTIONS = np.clip(_DIRECTIONS * 1.5, -1, 1)


def scale_to_plane(vectors: np.ndarray, iteration_count: int = 200) -> np.ndarray:
    """Multidimensional scaling by stress majorization (SMACOF), starting from the principal components."""
    distances = np.maximum(1 - vectors @ vectors.T, 0) ** 2  # squared, to draw similar words closer
    axes, singular_values, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    points = np.pad(axes * singular_values, [(0, 0), (0, 1)])[:, :2] @ [1, 1j]  # complex, so `sign` is a direction
    for _ in range(iteration_count):
        points = np.add.reduce(distances * np.sign(points[:, None] - points), axis=1) / len(points)
    return np.column_stack([points.real, points.imag])


def find_label_center(marker: np.ndarray, half_size: np.ndarray, boxes: np.ndarray, canvas: np.ndarray) -> np.ndarray:
    """Return the center of the nearest box that is on the canvas and overlaps none of `boxes`, in pixels."""
    left, top, right, bottom = boxes.T
    for gap in itertools.count(5, 6):
        centers = marker + _BOX_DIRECTIONS * half_size + _DIRECTIONS * gap
        low = centers - half_size
        high = centers + half_size
        overlaps = ((low[:, :1] < right) & (high[:, :1] > left) & (low[:, 1:] < bottom) & (high[:, 1:] > top)).any(
            axis=1
        )
        is_free = ~overlaps & (((low >= 0) & (high <= canvas)).all(axis=1) | (gap > canvas.sum()))
        if is_free.any():
            break
    return centers[is_free.argmax()]
