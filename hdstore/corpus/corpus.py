"""`Corpus`: the token columns and postings of one commit. Every query reads the corpus through this class.

A token is identified by an int64 id, and a sentence by the id of its first token. Ids ascend in the order of import.
Removal leaves holes, so scan `live_ranges` or a subcorpus, never a bare interval.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from hdstore.arrays import drop_repeats, expand_ranges
from hdstore.corpus.extents import ExtentMap, load_extents
from hdstore.corpus.lexicon import TYPE_ATTRIBUTES, Lexicon
from hdstore.corpus.lexicon_log import load_lexicon
from hdstore.corpus.postings import INDEXED_COLUMNS, POSTINGS_DTYPE, estimate_search_cost, list_runs, search_run
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.sources import SourceCatalog
from hdstore.corpus.strings import StringTable
from hdstore.corpus.tokens import TOKEN_DTYPE
from hdstore.storage.checked_array import PAGE_SHIFT, CheckedArray
from hdstore.storage.snapshot import Snapshot

Value = TypeVar("Value")
WINDOW_TOKENS = 1 << 20


class Corpus:
    """A column is a field of `TOKEN_DTYPE` or one of `TYPE_ATTRIBUTES`."""

    def __init__(self, snapshot: Snapshot, lexicon: Lexicon | None = None) -> None:
        """A transaction passes its current `lexicon`, and makes a new `Corpus` after each write."""
        self.snapshot = snapshot
        self.settings = snapshot.settings
        self.resources = snapshot.resources
        self._written_lexicon = lexicon
        self._memoized: dict[str, Any] = {}
        self._notices: set[str] = set()
        self._subcorpus_counts: dict[tuple[str, TokenRanges | None], np.ndarray] = {}

    @cached_property
    def lexicon(self) -> Lexicon:
        return self._written_lexicon or load_lexicon(self.snapshot)

    @cached_property
    def catalog(self) -> SourceCatalog:
        return self.memoize("source_catalog", lambda: SourceCatalog(self.snapshot))

    @cached_property
    def extents(self) -> ExtentMap:
        return load_extents(self.snapshot)

    @property
    def live_ranges(self) -> TokenRanges:
        return self.extents.live_ranges

    @cached_property
    def tokens(self) -> CheckedArray:
        """The token records, by token id."""
        return self._open_array("tokens", TOKEN_DTYPE)

    @cached_property
    def postings(self) -> CheckedArray:
        return self._open_array("postings", POSTINGS_DTYPE)

    def memoize(self, name: str, compute: Callable[[], Value], version: int | None = None) -> Value:
        """Keep one value under `name` in the handle's memory. It must not hold the snapshot.

        It lasts until the next commit or, with `version`, until that or the generation changes. Within a generation,
        the lexicon's tables only grow, so a table's length is a version for what is derived from it.
        """
        if self._written_lexicon:
            return compute()
        if name not in self._memoized:
            snapshot = self.snapshot
            key = f"corpus.{name}"
            state = snapshot.commit if version is None else (snapshot.generation, version)
            with snapshot.context.get_lock(key):
                commit_number, memoized_state, value = snapshot.context.memo.get(key, (0, None, None))
                if memoized_state != state:
                    value = compute()
                    if commit_number <= snapshot.commit.number:  # a slow reader evicts nothing
                        snapshot.context.memo[key] = snapshot.commit.number, state, value
            self._memoized[name] = value
        return self._memoized[name]

    def report_notice(self, message: str) -> None:
        """Send a notice, once for this query."""
        if message not in self._notices:
            self._notices.add(message)
            self.resources.progress.notice(message)

    def get_strings(self, attribute: str) -> StringTable:
        return self.lexicon.get_strings(attribute)

    def get_column(self, column: str, token_ids: np.ndarray) -> np.ndarray:
        if column in TYPE_ATTRIBUTES:
            return self.lexicon.get_type_column(column).take(self.tokens.take(token_ids, "type"))
        return self.tokens.take(token_ids, column)

    def read_records(self, ranges: TokenRanges, field: str | None = None) -> np.ndarray:
        """Return the token records of `ranges`, or one field of them."""
        if len(ranges.starts) == 1:
            return self.tokens.read(int(ranges.starts[0]), int(ranges.stops[0]), field)
        return self.tokens.take(ranges.expand(), field)

    def read_column(self, column: str, ranges: TokenRanges) -> np.ndarray:
        """Equivalent to `get_column(column, ranges.expand())`."""
        if column in TYPE_ATTRIBUTES:
            return self.lexicon.get_type_column(column).take(self.read_records(ranges, "type"))
        return self.read_records(ranges, column)

    def get_sentence_ids(self, token_ids: np.ndarray) -> np.ndarray:
        """Return the sentence id of each token."""
        return token_ids - self.tokens.take(token_ids, "position")

    def find_sentences(self, column: str, ids: Any, within: TokenRanges | None = None) -> np.ndarray:
        """Return the sorted, distinct ids of the sentences that contain the tokens of `find_tokens`."""
        return drop_repeats(self.get_sentence_ids(self.find_tokens(column, ids, within)))

    def expand_sentences(self, sentence_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the token ids of the sentences, concatenated, and the sentences' lengths."""
        lengths = self.tokens.take(sentence_ids, "length").astype(np.int64)
        return expand_ranges(sentence_ids, lengths), lengths

    def iter_windows(self, within: TokenRanges | None = None, size: int = WINDOW_TOKENS) -> Iterator[TokenRanges]:
        """Split a subcorpus, or all live tokens, into parts of whole sentences with about `size` tokens each."""
        ranges = self.live_ranges if within is None else within
        ends = np.cumsum(ranges.stops - ranges.starts)
        start = 0
        total = int(ends[-1]) if len(ends) else 0
        for offset in range(size, total + size, size):
            stop = int(ranges.stops[-1])
            if offset < total:
                index = np.searchsorted(ends, [offset], side="right")
                stop = int(self.get_sentence_ids(ranges.stops[index] - (ends[index] - offset))[0])
            if stop > start and len((window := ranges.clip(start, stop)).starts):
                yield window
            start = stop

    def count_values(self, column: str, within: TokenRanges | None = None) -> np.ndarray:
        """Return the token count for each id of an attribute or of "type". Do not modify the result."""
        if within is None and column != "relation":
            return self.lexicon.get_counts(column)
        if column in TYPE_ATTRIBUTES:
            return self.lexicon.sum_by_attribute(column, self.count_values("type", within))
        if (column, within) not in self._subcorpus_counts:
            counts = np.zeros(self.lexicon.count_ids(column), np.int64)
            for window in self.iter_windows(within):
                counts += np.bincount(self.read_records(window, column), minlength=len(counts))
            self._subcorpus_counts[column, within] = counts
        return self._subcorpus_counts[column, within]

    def find_tokens(self, column: str, ids: Any, within: TokenRanges | None = None) -> np.ndarray:
        """Return the sorted ids of the live tokens whose `column` (an attribute or "type") is one of `ids`.

        The cost is that of reading the postings or of scanning `within`, whichever is less.
        """
        keys = drop_repeats(np.sort(np.asarray(ids, np.int64)))
        ranges = self.live_ranges if within is None else within
        if column in TYPE_ATTRIBUTES:
            keys = self.lexicon.find_types(column, keys)
            column = "type"
        parts = [np.zeros(0, np.int64)]
        if not len(keys) or not len(ranges.starts):
            return parts[0]
        runs = list_runs(self.snapshot) if column in INDEXED_COLUMNS else []
        frequency = self.lexicon.get_counts(column)[keys].sum() / max(len(self.tokens), 1) if runs else 0
        is_whole = len(ranges.starts) == 1 and ranges.token_count == len(self.tokens)
        for run in runs:
            size = run.stop - run.start
            part = ranges if is_whole else ranges.clip(run.start, run.stop)
            if not len(part.starts):
                continue
            start = max(int(part.starts[0]), run.start)
            stop = min(int(part.stops[-1]), run.stop)
            if estimate_search_cost(len(keys), frequency * size, (stop - start) / size) < min(part.token_count, size):
                token_ids = search_run(self.postings, run, column, keys, start, stop)
                parts.append(token_ids if len(part.starts) == 1 else token_ids[part.contains(token_ids)])
            else:
                parts += self._scan_tokens(column, keys, part.clip(run.start, run.stop))
        if (indexed_count := runs[-1].stop if runs else 0) < ranges.stops[-1]:
            parts += self._scan_tokens(column, keys, ranges.clip(indexed_count, len(self.tokens)))
        return np.concatenate(parts)

    def _scan_tokens(self, column: str, keys: np.ndarray, ranges: TokenRanges) -> Iterator[np.ndarray]:
        is_key = np.zeros(self.lexicon.count_ids(column), bool)
        is_key[keys] = True
        for window in self.iter_windows(ranges):
            indexes = np.flatnonzero(is_key.take(self.read_records(window, column)))
            yield indexes + window.starts[0] if len(window.starts) == 1 else window.expand()[indexes]

    def _open_array(self, kind: str, dtype: np.dtype) -> CheckedArray:
        page_count = -(-(self.snapshot.state.file_sizes[kind] // dtype.itemsize) >> PAGE_SHIFT)
        return CheckedArray(self.snapshot, kind, dtype, self.lexicon.get_page_checksums(kind, page_count))
