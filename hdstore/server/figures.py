"""Lays out the site's figures: the tree of a sentence, and a map in which similar words are close."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hdstore.results.layout import find_label_center, scale_to_plane
from hdstore.results.listing import escape_controls
from hdstore.sentence import Sentence
from hdstore.server.text import estimate_width, get_direction, shorten_text

_WORD_FONT_SIZE = 16
_LABEL_FONT_SIZE = 11
_GAP = 14
_MARGIN = 16
_ARC_LEVEL_HEIGHT = 24
_PHRASE_LEVEL_HEIGHT = 34
_CORNER_RADIUS = 7
_TOKEN_HEIGHT = 70
_MAP_SIZE = np.array([380, 280])
_MAP_MARGIN = np.array([36, 26])
_SCALING_ITERATIONS = 40
_MAP_FONT_SIZE = 13
_MARKER_RADIUS = 3


class TokenBox(NamedTuple):
    x: float  # the center
    width: float
    text: str  # the form, shortened
    tag: str
    mark: str | None


class TreeEdge(NamedTuple):
    path: str  # SVG path data
    label: str
    x: float  # of the label
    y: float
    is_marked: bool


class TreeFigure(NamedTuple):
    width: float
    height: float
    baseline: float  # the top of the row of tokens
    direction: str
    tokens: list[TokenBox]
    edges: list[TreeEdge]


def lay_out_tree(sentence: Sentence, marks: Mapping[int, str]) -> TreeFigure:
    """`marks` maps token positions to their labels. The edges that connect marked tokens are marked too."""
    tree = sentence.tree
    is_dependency = sentence.scheme == "dependency"
    labels = [shorten_text(escape_controls(label)) for label in tree.labels]
    tokens = _lay_out_tokens(sentence, labels, marks)
    width = sum(token.width + _GAP for token in tokens) + 2 * _MARGIN
    direction = get_direction(sentence.text)
    if direction == "rtl":
        tokens = [token._replace(x=round(width - token.x, 1)) for token in tokens]
    routes = (tree.find_route(min(marks), position) for position in marks)
    marked_nodes = {node for up, down in routes for node in [*up[:-1], *down[1:]]}
    lay_out_edges = _lay_out_arcs if is_dependency else _lay_out_phrases
    baseline, edges = lay_out_edges(tree.parents, labels, [token.x for token in tokens], marked_nodes)
    return TreeFigure(round(width), baseline + _TOKEN_HEIGHT, baseline, direction, tokens, edges)


def _lay_out_tokens(sentence: Sentence, labels: list[str], marks: Mapping[int, str]) -> list[TokenBox]:
    """Each token is wide enough for its word and tag, and for any label that lies above it and one neighbor only."""
    parents = sentence.tree.parents
    token_count = len(sentence)
    label_widths = [estimate_width(label, _LABEL_FONT_SIZE) for label in labels]
    min_widths = [0.0] * token_count
    child_counts = np.bincount([parent for parent in parents if parent >= 0], minlength=len(parents))
    for position, parent in enumerate(parents[:token_count]):
        if sentence.scheme == "dependency" and abs(parent - position) == 1:
            for index in (position, parent):
                min_widths[index] = max(min_widths[index], label_widths[position])
        while parent >= token_count and child_counts[parent] == 1:
            min_widths[position] = max(min_widths[position], label_widths[parent])
            parent = parents[parent]
    tokens = []
    left = _MARGIN + _GAP / 2
    for position, (word, tag) in enumerate(zip(sentence.words, sentence.tags, strict=True)):
        text = shorten_text(escape_controls(word))
        tag = shorten_text(escape_controls(tag))
        width = max(estimate_width(text, _WORD_FONT_SIZE), estimate_width(tag, _LABEL_FONT_SIZE), min_widths[position])
        tokens.append(TokenBox(round(left + width / 2, 1), round(width, 1), text, tag, marks.get(position)))
        left += width + _GAP
    return tokens


def _lay_out_arcs(
    heads: list[int], labels: list[str], centers: list[float], marked_nodes: set[int]
) -> tuple[float, list[TreeEdge]]:
    """An arc is one level above the highest shorter arc that it overlaps. A root has a vertical line."""
    gap_levels = np.zeros(len(heads), int)
    levels = {}
    for token in sorted(range(len(heads)), key=lambda token: abs(heads[token] - token)):
        if heads[token] >= 0:
            gaps = slice(*sorted((token, heads[token])))
            levels[token] = int(gap_levels[gaps].max()) + 1
            gap_levels[gaps] = levels[token]
    root_level = max(levels.values(), default=0) + 1
    baseline = _MARGIN + root_level * _ARC_LEVEL_HEIGHT
    edges = []
    radius = _CORNER_RADIUS
    for token, head in enumerate(heads):
        end = centers[token]
        top = baseline - levels.get(token, root_level) * _ARC_LEVEL_HEIGHT
        if head < 0:
            path = f"M{end} {top + 8}"
            label_x = end
        else:
            sign = 1 if end > centers[head] else -1
            start = centers[head] + sign * 6
            path = f"M{start:.1f} {baseline}V{top + radius}q0 {-radius} {sign * radius} {-radius}"
            path = f"{path}H{end - sign * radius:.1f}Q{end} {top} {end} {top + radius}"
            label_x = (start + end) / 2
        arrow = "m-3 -5l3 5l3 -5"
        edges.append(
            TreeEdge(f"{path}V{baseline}{arrow}", labels[token], round(label_x, 1), top - 4, token in marked_nodes)
        )
    return baseline, edges


def _lay_out_phrases(
    parents: list[int], labels: list[str], centers: list[float], marked_nodes: set[int]
) -> tuple[float, list[TreeEdge]]:
    """A phrase is centered on its children, one level above the highest. Each edge goes from a node to its parent."""
    token_count = len(centers)
    children = [list[int]() for _ in parents]
    for node, parent in enumerate(parents):
        if parent >= 0:
            children[parent].append(node)
    levels = [0] * len(parents)
    centers = centers + [0.0] * (len(parents) - token_count)
    for phrase in reversed(range(token_count, len(parents))):  # a phrase precedes its descendants
        levels[phrase] = 1 + max(levels[child] for child in children[phrase])
        child_centers = [centers[child] for child in children[phrase]]
        centers[phrase] = round((min(child_centers) + max(child_centers)) / 2, 1)
    baseline = _MARGIN + max(levels) * _PHRASE_LEVEL_HEIGHT
    edges = []
    for node, parent in enumerate(parents):
        y = baseline - levels[node] * _PHRASE_LEVEL_HEIGHT
        path = ""
        if parent >= 0:
            fork_y = baseline - levels[parent] * _PHRASE_LEVEL_HEIGHT + 20
            path = f"M{centers[node]} {y - 2}V{fork_y}H{centers[parent]}v-6"
        edges.append(
            TreeEdge(path, labels[node] if node >= token_count else "", centers[node], y + 10, node in marked_nodes)
        )
    return baseline, edges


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
    markers = _MAP_SIZE / 2 + (coordinates - (low + high) / 2) / np.maximum(high - low, 1e-6) * (
        _MAP_SIZE - 2 * _MAP_MARGIN
    )
    boxes = np.hstack([markers - _MARKER_RADIUS, markers + _MARKER_RADIUS])
    points = []
    for word, marker in zip(words, markers, strict=True):
        text = shorten_text(escape_controls(word), 18)
        half_size = np.array([estimate_width(text, _MAP_FONT_SIZE), _MAP_FONT_SIZE]) / 2
        center = find_label_center(marker, half_size, boxes, _MAP_SIZE)
        boxes = np.vstack([boxes, [*center - half_size, *center + half_size]])
        points.append(MapPoint(word, text, *np.round([*marker, *center], 1).tolist()))
    return MapFigure(int(_MAP_SIZE[0]), int(_MAP_SIZE[1]), points)
