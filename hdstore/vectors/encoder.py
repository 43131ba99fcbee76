"""Sums the contexts of tokens: what they add to their words' memory vectors."""

from __future__ import annotations

import functools
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hdstore.algebra import Kind, hash_symbols
from hdstore.arrays import drop_repeats, expand_ranges, factorize_ids, is_in_sorted, slice_blocks, slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.postings import group_indexes
from hdstore.corpus.ranges import TokenRanges
from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import SIMD_BYTES
from hdstore.resources import Resources
from hdstore.sentence import TreePath
from hdstore.settings import Settings
from hdstore.vectors.bit_counting import Terms, allocate_symbol_table, count_planes, fill_symbol_table, sum_terms
from hdstore.vectors.bit_planes import PlaneVectors, count_plane_blocks
from hdstore.vectors.tree_table import DEPTH, Pairs, TreeTable, count_path_numbers, decode_path, list_pairs
from hdstore.vectors.variant import Variant

# A long job reuses the symbols that it has loaded into the CPU cache; these limits bound its buffers.
_TERMS_PER_JOB = 2_000_000
_BYTES_PER_JOB = 8 << 20
_BYTES_PER_FILL = 1 << 20
_BYTES_PER_TOKEN = 130  # at the peak of encoding a batch
_MIN_MERGED_TERMS = 10_000
_MIN_CONCURRENT_TARGETS = 100_000
_TAG_BITS = 17

TokenSelection = TokenRanges | np.ndarray  # whole sentences, or sorted token ids


class TermBatch(NamedTuple):
    """Terms of an encoder's sums, ordered by group."""

    groups: np.ndarray  # for each term, an index into the encoder's `group_ids`
    contexts: np.ndarray  # likewise, a context id
    paths: np.ndarray  # likewise, an index into `path_codes`
    path_codes: list[str]


def get_batch_token_count(resources: Resources) -> int:
    """Batches are as long as memory allows, since each one rewrites every vector that it changes."""
    return resources.get_budget("encoder_batch") // _BYTES_PER_TOKEN


class ContextEncoder:
    """Sums the contexts of the `targets` rows of a tree table, by group. Threads may run its jobs concurrently.

    `groups` has a non-negative id for each target, usually its word's. `group_ids` lists the distinct ones, and a job
    is an array of indexes into that list. With `negate`, every sum is negated. With `paths_only`, the caller only
    counts paths or lists terms, so the symbol table is not built in advance. A `variant` gives the dimension and the
    roles; its structure is that of `table`.
    """

    def __init__(
        self,
        table: TreeTable,
        targets: np.ndarray,
        groups: np.ndarray,
        settings: Settings,
        resources: Resources,
        negate: bool = False,
        paths_only: bool = False,
        variant: Variant | None = None,
    ) -> None:
        self._variant = variant or Variant(settings.dim)
        self._table = table
        self._settings = settings
        self._resources = resources
        self._negate = negate
        self._block_count = count_plane_blocks(self._variant.dim)
        self._job_term_count = min(_TERMS_PER_JOB, resources.get_budget("encoder_terms") // resources.workers // 16)
        self.target_count = len(targets)
        self._context_ids, self._context_keys = _number_contexts(table, settings, self._variant)
        self._path_counts: Counter[int] = Counter()
        self._path_bits: dict[int, np.ndarray] = {}
        self._lock = threading.Lock()
        steps: list[Callable[[], object]] = [lambda: self._group_targets(targets, groups)]
        if len(targets) >= _MIN_CONCURRENT_TARGETS and self.fits_budget and not paths_only:
            steps.append(lambda: self._symbols)  # hashing holds the GIL, and grouping does not
        resources.run_steps(steps, concurrent=True)

    def _group_targets(self, targets: np.ndarray, groups: np.ndarray) -> None:
        table = self._table
        self.group_ids, group_numbers = factorize_ids(groups)
        self._bounds, order = group_indexes(group_numbers, len(self.group_ids))
        self._targets = targets.take(order).astype(np.int32, copy=False)
        self._lengths = table.lengths.take(self._targets)
        self._term_counts = np.add.reduceat(self._lengths, self._bounds[:-1], dtype=np.int64)  # of each group
        self._path_slot_count = count_path_numbers(int(table.nodes[:, DEPTH].max())) + 4 * table.lexicon.count_ids(
            "deprel"
        )

    @property
    def fits_budget(self) -> bool:
        """Whether the table of context symbols is within its share of the memory budget."""
        symbol_bytes = len(self._context_keys) * self._block_count * SIMD_BYTES
        return symbol_bytes <= self._resources.get_budget("encoder_symbols")

    def get_path_counts(self) -> Counter[TreePath]:
        """Return the paths of the pairs that were summed or counted so far."""
        labels = self._table.lexicon.get_strings("deprel")
        return Counter({decode_path(number, labels): count for number, count in self._path_counts.items()})

    def plan_jobs(self, indexes: np.ndarray) -> list[np.ndarray]:
        """Split indexes into `group_ids` into jobs, and build the symbol table that they read."""
        if not len(indexes):
            return []
        self._symbols  # noqa: B018
        term_counts = self._term_counts[indexes]
        order = np.argsort(term_counts, kind="stable")  # small sums first: the disk writes them during the large ones
        sizes = count_planes(term_counts) * self._block_count * SIMD_BYTES
        loads = np.maximum(term_counts / self._job_term_count, sizes / min(_BYTES_PER_JOB, 4 * self._job_term_count))
        return [indexes[order[part]] for part in slice_by_size(loads[order], 1)]

    def sum_job(self, job: np.ndarray) -> PlaneVectors:
        return self._sum_in_parts(*self._list_positions(job))

    def sum_groups(self, id_lists: list[np.ndarray]) -> Iterator[PlaneVectors]:
        """Yield the sums for each array of group ids, computed on threads. An id without targets sums to zero."""

        def sum_ids(ids: np.ndarray) -> PlaneVectors:
            is_present = is_in_sorted(ids, self.group_ids)
            positions, ends = self._list_positions(np.searchsorted(self.group_ids, ids[is_present]))
            return self._sum_in_parts(positions, np.append(0, ends)[np.cumsum(is_present)])

        self._symbols  # noqa: B018
        return self._resources.map(sum_ids, id_lists)

    def _sum_in_parts(self, positions: np.ndarray, ends: np.ndarray) -> PlaneVectors:
        parts = (
            self._sum_positions(positions[part], np.clip(ends - part.start, 0, part.stop - part.start))
            for part in slice_by_size(self._lengths[positions], 2 * self._job_term_count) or [slice(0, 0)]
        )
        return functools.reduce(PlaneVectors.add, parts)

    def count_paths(self, indexes: np.ndarray) -> None:
        """Count the paths of groups that are not summed."""
        positions, _ = self._list_positions(indexes)
        for part in slice_by_size(self._lengths[positions], self._job_term_count):
            self._add_path_counts(self._list_numbered_pairs(positions[part])[1])

    def iter_terms(self, max_term_count: int) -> Iterator[TermBatch]:
        """Yield the terms of every group, for a caller that binds and sums them itself."""
        for part in slice_by_size(self._lengths, max_term_count):
            positions = np.arange(part.start, part.stop)
            pairs, paths = self._list_numbered_pairs(positions)
            groups = np.searchsorted(self._bounds, positions, side="right").astype(np.int32) - 1
            groups = np.repeat(groups, np.diff(pairs.ends, prepend=0))
            yield TermBatch(groups, pairs.contexts, pairs.paths, self._list_path_codes(paths))

    def get_context_texts(self, context_ids: np.ndarray) -> tuple[list[str], list[str]]:
        """Return the word and the tag of each context id."""
        keys = self._context_keys[context_ids]
        lexicon = self._table.lexicon
        words = lexicon.get_strings("word").get_texts(keys >> _TAG_BITS)
        return words, lexicon.get_strings("tag").get_texts(keys & (1 << _TAG_BITS) - 1)

    def _list_path_codes(self, paths: np.ndarray) -> list[str]:
        labels = self._table.lexicon.get_strings("deprel")
        return [decode_path(path, labels).code for path in paths[:, 0].tolist()]

    def _hash_paths(self, paths: np.ndarray) -> np.ndarray:
        """Return the packed symbols of (path, count) rows. Jobs share most paths, so the first ones are kept."""
        numbers = paths[:, 0].tolist()
        cached = {number: self._path_bits[number] for number in numbers if number in self._path_bits}
        missing = paths[[number not in cached for number in numbers]]
        hashed = dict(
            zip(missing[:, 0].tolist(), self._hash_symbols("path", self._list_path_codes(missing)), strict=True)
        )
        if len(self._path_bits) * self._block_count * SIMD_BYTES < _BYTES_PER_JOB:
            self._path_bits.update(hashed)
        rows = cached | hashed
        return np.array([rows[number] for number in numbers])

    def _hash_symbols(self, kind: Kind, texts: list[str]) -> np.ndarray:
        """A kind of symbol that the variant omits is all +1, which binds to nothing."""
        bits = hash_symbols(self._settings, kind, texts, self._variant.dim)
        return bits if kind == "word" or kind in self._variant.role_kinds else np.zeros_like(bits)

    def _list_positions(self, indexes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the groups' indexes into `_targets`, and where each group ends among them."""
        counts = self._bounds[indexes + 1] - self._bounds[indexes]
        return expand_ranges(self._bounds[indexes], counts), np.cumsum(counts)

    def _list_numbered_pairs(self, positions: np.ndarray) -> tuple[Pairs, np.ndarray]:
        """Return pairs whose `paths` index the returned (path, count) rows."""
        pairs = list_pairs(self._table, self._targets[positions], self._context_ids, self._settings.max_path)
        if "path" not in self._variant.role_kinds:
            pairs.paths.fill(0)
        paths = np.empty((min(self._path_slot_count, len(pairs.paths)) + 1, 2), np.int64)
        slots = np.zeros(self._path_slot_count, np.int32)
        return pairs, paths[: run_kernel(_number_paths, 3 * len(pairs.paths), pairs.paths, slots, paths)]

    def _add_path_counts(self, paths: np.ndarray) -> None:
        with self._lock:
            self._path_counts.update(dict(paths.tolist()))

    def _sum_positions(self, positions: np.ndarray, ends: np.ndarray) -> PlaneVectors:
        pairs, paths = self._list_numbered_pairs(positions)
        max_bytes = self._resources.get_budget("encoder_sums") // self._resources.workers
        if len(paths) * self._block_count * SIMD_BYTES > max_bytes and len(positions) > 1:
            del pairs, paths
            half = len(positions) // 2
            first = self._sum_positions(positions[:half], np.minimum(ends, half))
            return first.add(self._sum_positions(positions[half:], np.maximum(ends - half, 0)))
        self._add_path_counts(paths)
        path_table = allocate_symbol_table(len(paths), self._block_count)
        for part in self._split_symbol_rows(len(paths)):
            bits = self._hash_paths(paths[part])
            fill_symbol_table(path_table, part, ~bits if self._negate else bits)
        ends = np.append(0, pairs.ends)[ends]
        if len(pairs.paths) < _MIN_MERGED_TERMS:
            return sum_terms(self._symbols, path_table, Terms.from_pairs(pairs.contexts, pairs.paths, ends))
        terms = Terms.merge_repeats(pairs.contexts, pairs.paths, ends, len(self._context_keys), len(paths))
        return sum_terms(self._symbols, path_table, terms)

    @functools.cached_property
    def _symbols(self) -> np.ndarray:
        """e(word) * s(tag) for each context id."""
        lexicon = self._table.lexicon
        tag_ids, tag_indexes = factorize_ids(self._context_keys & (1 << _TAG_BITS) - 1)
        tag_bits = self._hash_symbols("tag", lexicon.get_strings("tag").get_texts(tag_ids))
        rows = np.argsort(self._context_keys)  # a word's contexts become adjacent, so that it is hashed once
        word_ids, word_indexes = factorize_ids(self._context_keys[rows] >> _TAG_BITS)
        words = lexicon.get_strings("word").get_texts(word_ids)
        table = allocate_symbol_table(len(rows), self._block_count)

        def fill_rows(part: slice) -> None:
            indexes = word_indexes[part]
            word_bits = self._hash_symbols("word", words[indexes[0] : indexes[-1] + 1])[indexes - indexes[0]]
            fill_symbol_table(table, rows[part], word_bits ^ tag_bits[tag_indexes[rows[part]]])

        self._resources.run_all(fill_rows, self._split_symbol_rows(len(rows)))
        return table

    def _split_symbol_rows(self, row_count: int) -> list[slice]:
        return slice_blocks(row_count, 8 * _BYTES_PER_FILL // self._variant.dim)


def iter_word_encoders(
    corpus: Corpus,
    tokens: TokenSelection,
    negate: bool = False,
    paths_only: bool = False,
    variant: Variant | None = None,
) -> Iterator[ContextEncoder]:
    """Yield encoders, grouped by word id, that together cover `tokens`. Each fits the memory budget."""
    if isinstance(tokens, TokenRanges):
        max_token_count = int(1.1 * get_batch_token_count(corpus.resources))
        pending: list[TokenRanges] = list(corpus.iter_windows(tokens, max_token_count))
    else:
        pending = _split_sentences(corpus, tokens)
    while pending:
        ranges = pending.pop(0)
        table = TreeTable.load_ranges(corpus, ranges, variant is not None and variant.structure == "linear")
        if isinstance(tokens, TokenRanges):
            targets = np.arange(len(table), dtype=np.int32)
        else:
            targets = table.find_rows(tokens[slice(*np.searchsorted(tokens, [ranges.starts[0], ranges.stops[-1]]))])
        groups = table.get_column("word")[targets]
        encoder = ContextEncoder(table, targets, groups, corpus.settings, corpus.resources, negate, paths_only, variant)
        is_too_large = not paths_only and not encoder.fits_budget
        if is_too_large and len(parts := list(corpus.iter_windows(ranges, (len(table) + 1) // 2))) > 1:
            pending[:0] = parts
        else:
            yield encoder
        del table, targets, groups, encoder  # before the next ones are allocated


def _split_sentences(corpus: Corpus, token_ids: np.ndarray) -> list[TokenRanges]:
    """Return the sentences of the sorted `token_ids`, in batches."""
    starts = drop_repeats(corpus.get_sentence_ids(token_ids))
    lengths = corpus.get_column("length", starts)
    parts = slice_by_size(lengths, 1.1 * get_batch_token_count(corpus.resources))
    return [TokenRanges(starts[part], starts[part] + lengths[part]) for part in parts]


def _number_contexts(table: TreeTable, settings: Settings, variant: Variant) -> tuple[np.ndarray, np.ndarray]:
    """Give each distinct (word, tag) an id, the most frequent first.

    Return each row's int32 id, or -1 for a stop word, and each id's word and tag as one int64.
    """
    type_ids, type_indexes = factorize_ids(table.records["type"])
    words = table.lexicon.get_type_column("word")[type_ids].astype(np.int64)
    tags = table.lexicon.get_type_column("tag")[type_ids].astype(np.int64)
    if "tag" not in variant.role_kinds:
        tags.fill(0)
    keys, key_indexes = np.unique(words << _TAG_BITS | tags, return_inverse=True)
    order = np.argsort(-np.bincount(key_indexes, np.bincount(type_indexes)), kind="stable")
    ids = np.empty(len(keys), np.int32)
    ids[order] = np.arange(len(keys))
    context_ids = ids[key_indexes].take(type_indexes)
    if settings.stop_words:
        context_ids[table.get_context_rows(settings) < 0] = -1
    return context_ids, keys[order]


@kernel
def _number_paths(paths: Any, slots: Any, distinct: Any) -> int:
    """Replace each path by its index among the (path, count) rows of `distinct`. Return the row count."""
    count = 0
    for index in range(len(paths)):
        path = paths[index]  # a negative path indexes `slots` from the end
        if not slots[path]:
            distinct[count, 0] = path
            distinct[count, 1] = 0
            count += 1
            slots[path] = count
        paths[index] = slots[path] - 1
        distinct[paths[index], 1] += 1
    return count
