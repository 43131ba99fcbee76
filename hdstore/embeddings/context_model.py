"""`ContextModel`: what occurrence vectors need besides a build. It is fitted when a query first needs it.

Its projection maps a mean of occurrence vectors into the thesaurus. That is a ridge regression from the frequent
lexemes' own occurrences to their vectors, as in the à la carte method of Khodak et al. (2018).
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_limits

from hdstore.arrays import sample_evenly, sample_groups
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.corpus.ranges import TokenRanges
from hdstore.embeddings.occurrences import NeighborFinder, OccurrenceEncoder, Part
from hdstore.embeddings.slots import SlotTable
from hdstore.embeddings.table import EmbeddingTable, normalize_rows

FORMAT_VERSION = 2  # a file of another version is ignored

_PROJECTED_PARTS = (Part.TOPIC, Part.SUBSTITUTES)  # one matrix cannot unbind the roles of the third part
_MAX_SAMPLED_TOKENS = 5_000_000
_BYTES_PER_SAMPLED_TOKEN = 170
_WINDOW_TOKENS = 1 << 16
_MAX_TRAINING_ROWS = 8_000
_OCCURRENCES_PER_ROW = 8
_RIDGE = 0.03
_WHITENING_PRIOR = 1.0  # added to each direction's variance, where all of them sum to the number of lexemes


class Projection(NamedTuple):
    center: np.ndarray
    matrix: np.ndarray  # of the shape (projected parts * dimensions, dimensions)

    @classmethod
    def fit(cls, means: np.ndarray, targets: np.ndarray) -> Projection:
        """With few rows, the result stays near the prior: a word is like its substitutes."""
        row_count, dimensions = targets.shape
        center = means.sum(axis=0) / max(row_count, 1)
        inputs = means - center
        prior = np.vstack(
            [np.eye(dimensions, dtype=np.float32) * (part == Part.SUBSTITUTES) for part in _PROJECTED_PARTS]
        )
        gram = inputs.T @ inputs
        residuals = inputs.T @ targets - gram @ prior
        matrix = prior + linalg.solve(gram + _RIDGE * np.eye(len(gram), dtype=np.float32), residuals, assume_a="pos")
        # A regression shrinks the directions that it predicts poorly, but those tell a word from its neighbors.
        variances, axes = np.linalg.eigh(matrix.T @ gram @ matrix)
        variances = variances * row_count / max(variances.sum(), 1e-9) + _WHITENING_PRIOR
        return cls(center, matrix @ ((axes / np.sqrt(variances)) @ axes.T))

    def map_means(self, means: np.ndarray) -> np.ndarray:
        """Return a unit vector for each occurrence vector or mean of some, and zero for a zero vector."""
        inputs = means[:, : len(self.center)]
        return normalize_rows((inputs - self.center) @ self.matrix * inputs.any(axis=1, keepdims=True))


class ContextModel(NamedTuple):
    slots: SlotTable
    projection: Projection

    @classmethod
    def fit(cls, corpus: Corpus, table: EmbeddingTable) -> ContextModel:
        """`table` has the lexemes of a build. A large corpus is sampled evenly."""
        resources = corpus.resources
        finder = NeighborFinder(corpus, table)
        max_token_count = min(_MAX_SAMPLED_TOKENS, resources.get_budget("context_slots") // _BYTES_PER_SAMPLED_TOKEN)
        windows = list(corpus.iter_windows(size=_WINDOW_TOKENS))
        windows = [
            windows[index] for index in sample_evenly(np.arange(len(windows)), max_token_count // _WINDOW_TOKENS)
        ]
        with threadpool_limits(1, "blas"), resources.progress.task("Learning the contexts of words", 3) as advance:
            slots = SlotTable.from_observations(
                resources.map(lambda window: finder.observe_slots(window.expand()), windows)
            )
            advance(1)
            token_ids, rows = _sample_occurrences(finder, windows)
            rows, groups = np.unique(rows, return_inverse=True)
            means = _average_groups(OccurrenceEncoder(corpus, table, slots), token_ids[:, None], groups, len(rows))
            advance(1)
            return cls(slots, Projection.fit(means, table.get_vectors(rows)))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> ContextModel:
        slots = SlotTable(*(arrays[name] for name in SlotTable._fields))
        return cls(slots, Projection(*(arrays[name] for name in Projection._fields)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.slots._asdict() | self.projection._asdict()


class ContextSpace(OccurrenceEncoder):
    """An encoder of occurrences that can also map them into the thesaurus."""

    def __init__(self, corpus: Corpus, table: EmbeddingTable, model: ContextModel) -> None:
        super().__init__(corpus, table, model.slots)
        self.projection = model.projection

    def estimate_vectors(self, members: np.ndarray, groups: np.ndarray, group_count: int) -> np.ndarray:
        """Return a unit vector of the thesaurus for each group, or zero if no word around its occurrences has one."""
        return self.projection.map_means(_average_groups(self, members, groups, group_count))


def _average_groups(encoder: OccurrenceEncoder, members: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    means = encoder.sum_groups(members, groups, count, _PROJECTED_PARTS)
    means /= np.maximum(np.bincount(groups, minlength=count), 1)[:, None]
    return means


def _sample_occurrences(finder: NeighborFinder, windows: list[TokenRanges]) -> tuple[np.ndarray, np.ndarray]:
    """Return some token ids of each of the most frequent lexemes that are words, and their rows, ascending by row."""
    corpus = finder.corpus
    token_ids = np.concatenate([window.expand() for window in windows])
    types = corpus.get_column("type", token_ids)
    rows = finder.rows_by_type.take(types)
    is_kept = (rows >= 0) & (rows < _MAX_TRAINING_ROWS) & get_lexeme_table(corpus).is_word("lemma_key", types)
    rows = rows[is_kept].astype(np.int16)
    indexes = sample_groups(rows, _OCCURRENCES_PER_ROW)
    return token_ids[is_kept][indexes], rows[indexes]
