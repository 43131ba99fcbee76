"""Counts contexts in three families: roles one step away, roles two steps away, and bare lemmas.

A context's column is a hash of its text, so no list of contexts is kept. The counts are integers, so they do not
depend on the order of the sentences. They are weighted by positive pointwise mutual information (PPMI).
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hdstore.arrays import slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexicon import SCHEMES
from hdstore.embeddings.hashing import hash_ids, hash_texts, mix_bits
from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import to_unsigned
from hdstore.progress import Advance
from hdstore.resources import Resources
from hdstore.sentence import Scheme
from hdstore.vectors.tree_table import Pairs, TreeTable, count_path_numbers, decode_path, list_pairs

FAMILY_COUNT = 3
_MOVES_PER_STEP = {"dependency": 1, "constituency": 2}
_MAX_STEPS = 5
_TREE_WEIGHT = 60  # a bare lemma counts this much divided by its steps in the tree
_WINDOW_RADIUS = 10
_WINDOW_WEIGHTS = np.rint(30 / np.sqrt(np.arange(_WINDOW_RADIUS) + 1)).astype(np.int32)  # added by distance in the text
_BARE_FAMILY = 2
_SLOT_COUNT = 1 << 17
_ROW, _PAIR_STOP, _IS_LAST, _WINDOW_START, _WINDOW_CENTER, _WINDOW_STOP, _ROLE_BEFORE = range(7)  # of a target
_PAIRS_PER_JOB = 1_000_000
_BYTES_PER_TOKEN = 160
_FAMILY_WEIGHTS = (1.0, 0.6, 1.0)
_LINEAR_FAMILY_WEIGHTS = (1.0, 0.5, 1.3)
_MAX_CONTENT_DISTANCE = 4  # to the nearest content word of a linear sentence
_FUNCTION_WORD_SHARE = 0.001  # of the tokens; a rarer lemma is a content word
_MIN_FUNCTION_WORD_COUNT = 50
_SMOOTHING_POWER = 0.75  # of context frequencies; without it the rarest contexts would weigh most
_MIN_LEMMA_COUNT = 2  # a context of a single lemma makes no two lemmas similar
_ENTRIES_PER_BLOCK = 1 << 18


class RowCounts(NamedTuple):
    """Some rows of a sparse count matrix."""

    rows: np.ndarray  # ascending
    lengths: np.ndarray
    columns: np.ndarray
    counts: np.ndarray


def get_window_token_count(resources: Resources) -> int:
    return resources.get_budget("thesaurus_batch") // _BYTES_PER_TOKEN


def get_family_weights(corpus: Corpus) -> tuple[float, ...]:
    return _LINEAR_FAMILY_WEIGHTS if corpus.catalog.is_linear else _FAMILY_WEIGHTS


def count_context_families(
    corpus: Corpus,
    tables: Iterable[TreeTable],
    rows_by_type: np.ndarray,
    rates: np.ndarray,
    column_count: int,
    advance: Advance,
) -> list[sparse.csr_array]:
    """Return a matrix for each family, with a row for each of the sampling `rates`.

    `rows_by_type` has the row in which the tokens of each type are counted, or -1.
    """
    resources = corpus.resources
    shape = len(rates), column_count
    families = [sparse.csr_array(shape, dtype=np.float32) for _ in range(FAMILY_COUNT)]
    for table in tables:
        counter = _ContextCounter(corpus, table, rows_by_type, column_count)
        targets = counter.sample_targets(rates)
        for scheme in SCHEMES:
            selected = targets[table.has_scheme(scheme)[targets]]
            loads = table.lengths.take(selected).astype(np.int64) + _WINDOW_RADIUS
            max_load = min(_PAIRS_PER_JOB, resources.get_budget("thesaurus_jobs") // resources.workers)
            jobs = [selected[part] for part in slice_by_size(loads, max_load)]
            parts = []
            for job, part in zip(jobs, resources.map(partial(counter.count_job, scheme), jobs), strict=True):
                parts.append(part)
                advance(len(table) * len(job) / len(targets))
            for family in range(FAMILY_COUNT) if parts else ():
                families[family] = families[family] + _stack_rows([part.pop(0) for part in parts], shape)
    return families


def make_pooling_matrix(rows: np.ndarray, row_count: int) -> sparse.csr_array:
    """Return the matrix whose product with another adds that one's row i into `rows[i]`, unless that is -1."""
    columns = np.flatnonzero(rows >= 0)
    values = np.ones(len(columns), np.float32)
    return sparse.csr_array((values, np.array([rows[columns], columns], np.int32)), (row_count, len(rows)))


def _stack_rows(parts: list[RowCounts], shape: tuple[int, int]) -> sparse.csr_array:
    """Concatenate consecutive jobs' rows. They may have duplicate columns, which addition merges."""
    lengths = np.zeros(shape[0] + 1, np.int64)
    for part in parts:
        lengths[part.rows + 1] += part.lengths
    counts = np.concatenate([part.counts for part in parts])
    columns = np.concatenate([part.columns for part in parts])
    matrix = sparse.csr_array((counts, columns, np.cumsum(lengths).astype(np.int32)), shape)
    if matrix.nnz < shape[1] // 16:  # adding unsorted rows allocates and clears arrays as long as a whole row
        matrix.sum_duplicates()
    return matrix


class _ContextCounter:
    def __init__(self, corpus: Corpus, table: TreeTable, rows_by_type: np.ndarray, column_count: int) -> None:
        self._table = table
        self._lemma_counts = corpus.count_values("lemma_key")
        self._column_count = column_count
        self._labels = corpus.get_strings("tag")
        self._matrix_rows = rows_by_type.take(table.records["type"])
        self._tags = table.get_column("tag")
        self._lemma_hashes = hash_ids(corpus.get_strings("lemma_key"), table.get_column("lemma_key"), 0)
        self._context_rows = table.get_context_rows(corpus.settings)
        columns = self._reduce_hashes(self._lemma_hashes)
        tagged_columns = columns ^ self._reduce_hashes(hash_ids(self._labels, self._tags, 1))
        self._token_columns = np.column_stack([columns, tagged_columns])
        offsets = table.records["position"] - table.records["rank"]
        self._linear_indexes = np.arange(len(table), dtype=np.int32) + offsets  # in the order of the text
        self._linear_columns = np.empty_like(columns)
        self._linear_columns[self._linear_indexes] = np.where(self._context_rows >= 0, columns, -1)

    def sample_targets(self, rates: np.ndarray) -> np.ndarray:
        """Return table rows, grouped by matrix row. A hash of a token's sentence and position decides, not its id."""
        records = self._table.records
        starts = np.flatnonzero(records["rank"] == 0)
        hashes = mix_bits(self._lemma_hashes + records["position"].astype(np.uint32))
        sentence_hashes = np.repeat(np.add.reduceat(hashes, starts, dtype=np.uint32), records["length"][starts])
        targets = np.flatnonzero(mix_bits(hashes ^ sentence_hashes) < np.append(rates * 2.0**32, 0)[self._matrix_rows])
        return np.sort(self._matrix_rows[targets].astype(np.int64) << 32 | targets).astype(np.int32)

    def count_job(self, scheme: Scheme, targets: np.ndarray) -> list[RowCounts]:
        """Return the counts of `targets` in each family."""
        records = self._table.records.take(targets)
        pairs, path_table = (
            self._list_linear_pairs(targets) if scheme == "linear" else self._list_tree_pairs(scheme, targets)
        )
        matrix_rows = self._matrix_rows[targets]
        centers = self._linear_indexes[targets]
        is_last = np.diff(matrix_rows, append=-1) != 0
        window_starts = centers - np.minimum(records["position"], _WINDOW_RADIUS)
        window_stops = centers + np.minimum(records["length"] - records["position"], _WINDOW_RADIUS + 1)
        role_columns = self._hash_phrase_roles(targets) if scheme == "constituency" else np.zeros((2, len(targets)))
        fields = [targets, pairs.ends, is_last, window_starts, centers, window_stops, *role_columns]
        target_table = np.stack(fields, axis=1, dtype=np.int32, casting="unsafe")

        capacity = len(pairs.paths) + 2 * _WINDOW_RADIUS * len(targets)
        entries = np.empty((FAMILY_COUNT, capacity, 2), np.int32)
        cursors = np.zeros((FAMILY_COUNT, 2), np.int64)
        bounds = np.zeros((is_last.sum() + 1, FAMILY_COUNT), np.int64)
        slots = np.zeros(_SLOT_COUNT, np.int32)
        inputs = pairs.contexts, pairs.paths, path_table, self._token_columns, self._linear_columns, _WINDOW_WEIGHTS
        run_kernel(_count_targets, 15 * capacity, target_table, *inputs, slots, cursors, entries, bounds)
        return [
            RowCounts(matrix_rows[is_last], np.diff(ends), rows[: ends[-1], 0].copy(), rows[: ends[-1], 1].astype("f4"))
            for rows, ends in zip(entries, bounds.T, strict=True)
        ]

    def _list_tree_pairs(self, scheme: Scheme, targets: np.ndarray) -> tuple[Pairs, np.ndarray]:
        """Return the pairs, and the `path_table` of `_count_targets`."""
        moves_per_step = _MOVES_PER_STEP[scheme]
        max_moves = (_MAX_STEPS + 1) * moves_per_step - 1
        pairs = list_pairs(self._table, targets, self._context_rows, max_moves)
        numbers = [
            *range(count_path_numbers(max_moves)),
            *range(min(pairs.paths.min(initial=0), 0), 0),
        ]  # as NumPy indexes
        paths = [decode_path(number, self._labels) for number in numbers]
        steps = np.array([max(path.moves // moves_per_step, 1) for path in paths], np.int32)
        path_columns = self._reduce_hashes(hash_texts((scheme + path.code for path in paths), 2))
        return pairs, np.column_stack([steps, _TREE_WEIGHT // steps, path_columns])

    def _list_linear_pairs(self, targets: np.ndarray) -> tuple[Pairs, np.ndarray]:
        """Likewise without a tree. Each side has three pairs, which stand in for grammatical links.

        They are the adjacent word; the nearest content word, if function words precede it; and that word again, with
        the first of those function words as its role, as in "eat [the] grass" and "cats [and] dogs".
        """
        records = self._table.records.take(targets)
        starts = (targets - records["position"])[:, None]
        adjacent = targets[:, None] + np.array([-1, 1], np.int32)
        content = self._nearest_content_rows[targets]
        contexts = np.hstack([adjacent, content, content])
        is_valid = (contexts >= starts) & (contexts < starts + records["length"][:, None])
        distances = np.abs(contexts[:, 2:] - targets[:, None])
        is_valid[:, 2:] &= (distances > 1) & (distances <= _MAX_CONTENT_DISTANCE)
        is_valid &= self._context_rows.take(contexts, mode="clip") >= 0
        roles = np.empty(contexts.shape, np.uint32)
        roles[:, :4] = np.arange(1, 5)
        roles[:, 4:] = self._lemma_hashes.take(np.minimum(content, targets[:, None]) + 1, mode="clip")
        has_marker = np.nonzero(is_valid)[1] >= 4
        columns = [1 + has_marker, _TREE_WEIGHT * ~has_marker, self._reduce_hashes(mix_bits(roles[is_valid]))]
        pairs = Pairs(contexts[is_valid], np.arange(len(has_marker), dtype=np.int32), np.cumsum(is_valid.sum(axis=1)))
        return pairs, np.stack(columns, axis=1, dtype=np.int32)

    @cached_property
    def _nearest_content_rows(self) -> np.ndarray:
        """For each row, the nearest row before it and after it that has a content word; outside the table if none."""
        min_count = max(_FUNCTION_WORD_SHARE * self._lemma_counts.sum(), _MIN_FUNCTION_WORD_COUNT)
        is_content = self._lemma_counts[self._table.get_column("lemma_key")] < min_count
        rows = np.concatenate([[-1], np.flatnonzero(is_content), [len(is_content)]]).astype(np.int32)
        counts = np.cumsum(is_content, dtype=np.int32)
        return np.column_stack([rows[counts - is_content], rows[counts + 1]])

    def _hash_phrase_roles(self, targets: np.ndarray) -> np.ndarray:
        """Siblings have the same path to every other token, so a path cannot tell a phrase's head from its modifiers.
        Hash the initial of each target's tag and whether a sibling follows it, for a context before it and after it."""
        depths = self._table.records["depth"]
        lca_depths = self._table.records["lca_depth"]
        initials = hash_texts((label[:1] for label in self._labels), 3)[self._tags[targets]]
        following = np.minimum(targets + 1, len(depths) - 1)
        has_sibling = (depths[following] == depths[targets]) & (lca_depths[following] == depths[targets] - 1)
        variants = 2 * (has_sibling & (following > targets)) + np.arange(2)[:, None]
        return self._reduce_hashes(mix_bits(initials + variants.astype(np.uint32)))

    def _reduce_hashes(self, hashes: np.ndarray) -> np.ndarray:
        return (hashes & np.uint32(self._column_count - 1)).view(np.int32)


@kernel
def _count_targets(
    targets: Any,
    contexts: Any,
    paths: Any,
    path_table: Any,
    token_columns: Any,
    linear_columns: Any,
    window_weights: Any,
    slots: Any,
    cursors: Any,
    entries: Any,
    bounds: Any,
) -> None:
    """Write (column, count) `entries` for each family, and the `bounds` of each word's entries.

    `path_table` has the steps, weight and column hash of each path; `token_columns`, each token's bare and tagged one.
    """
    first_pair = 0
    word_count = 0
    for index in range(len(targets)):
        for pair in range(first_pair, targets[index, _PAIR_STOP]):
            context = to_unsigned(contexts[pair])
            path = paths[pair]
            _add_count(_BARE_FAMILY, token_columns[context, 0], path_table[path, 1], slots, cursors, entries)
            if path_table[path, 0] <= 2:
                role = path_table[path, 2] ^ targets[index, _ROLE_BEFORE + (contexts[pair] > targets[index, _ROW])]
                _add_count(path_table[path, 0] - 1, token_columns[context, 1] ^ role, 1, slots, cursors, entries)
        first_pair = targets[index, _PAIR_STOP]
        center = targets[index, _WINDOW_CENTER]
        for token in range(targets[index, _WINDOW_START], targets[index, _WINDOW_STOP]):
            if token != center and linear_columns[token] >= 0:
                weight = window_weights[abs(token - center) - 1]
                _add_count(_BARE_FAMILY, linear_columns[token], weight, slots, cursors, entries)
        if targets[index, _IS_LAST]:
            word_count += 1
            for family in range(FAMILY_COUNT):
                bounds[word_count, family] = cursors[family, 1]
                cursors[family, 0] = cursors[family, 1]


@kernel
def _add_count(family: int, column: int, count: int, slots: Any, cursors: Any, entries: Any) -> None:
    """`cursors` bound the current word's entries. `slots` is a direct-mapped cache of where a column was written."""
    slot = to_unsigned(column & _SLOT_COUNT - 1)
    entry = slots[slot]
    stop = cursors[family, 1]
    if cursors[family, 0] <= entry < stop and entries[family, to_unsigned(entry), 0] == column:
        entries[family, to_unsigned(entry), 1] += count
    else:
        entries[family, stop, 0] = column
        entries[family, stop, 1] = count
        slots[slot] = stop
        cursors[family, 1] = stop + 1


class ContextDistribution(NamedTuple):
    """The retained contexts of one family."""

    columns: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def from_counts(cls, counts: sparse.csr_array) -> ContextDistribution:
        frequencies = (np.ones(counts.shape[0]) @ counts) ** _SMOOTHING_POWER
        lemma_counts = np.zeros(counts.shape[1], np.int64)
        block_size = 64 * _ENTRIES_PER_BLOCK
        for start in range(0, counts.nnz, block_size):
            lemma_counts += np.bincount(counts.indices[start : start + block_size], minlength=len(lemma_counts))
        columns = np.flatnonzero(lemma_counts >= _MIN_LEMMA_COUNT)
        return cls(columns, (frequencies[columns] / max(frequencies.sum(), 1)).astype(np.float32))

    def compute_ppmi(self, counts: sparse.csr_array, weight: float, count_prior: float = 0) -> sparse.csr_array:
        """Return `weight` times PPMI, with a row for each context. This overwrites `counts`, which may be huge.

        PPMI overrates a pair that occurred once, so it is multiplied by count / (count + `count_prior`).
        """
        indexes = np.zeros(counts.shape[1], np.int32)
        probabilities = np.full(counts.shape[1], 1e9, np.float32)
        indexes[self.columns] = np.arange(len(self.columns))
        probabilities[self.columns] = self.probabilities
        totals = (counts @ np.ones(counts.shape[1])).astype(np.float32)
        lengths = np.diff(counts.indptr)
        for rows in slice_by_size(lengths, _ENTRIES_PER_BLOCK):
            entries = slice(counts.indptr[rows.start], counts.indptr[rows.stop])
            values = counts.data[entries]
            columns = counts.indices[entries]
            factors = weight * values / (values + np.float32(count_prior)) if count_prior else weight
            values /= np.repeat(totals[rows], lengths[rows]) * probabilities[columns]
            values[:] = factors * np.log(np.maximum(values, 1))
            columns[:] = indexes[columns]
        counts.eliminate_zeros()
        shape = len(totals), len(self.columns)
        return sparse.csr_array((counts.data, counts.indices, counts.indptr), shape).T.tocsr()
