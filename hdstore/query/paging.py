"""From rows of token ids to a listing: samples, sorts and pages them, and only then reads their sentences."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from hdstore.arrays import drop_repeats, factorize_ids
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import get_metadata_revision
from hdstore.errors import ArgumentError, StoreError
from hdstore.query.pattern.limits import make_memory_error
from hdstore.results.listing import LazyListing, Listing, Row, RowRange
from hdstore.storage.database import Database

_MAX_PAGE_ROWS = 1000
_BYTES_PER_ROW = 600
_BYTES_PER_TOKEN = 100  # of a sentence that has been loaded
_BYTES_PER_DECODED_TOKEN = 1000  # and of one whose columns have been read
_SORTED_TOKEN_COUNT = 8  # of the context
_SORT_BYTES_PER_ROW = 120
_ACCENTS = re.compile("[\u0300-\u036f]")


class LineOptions(NamedTuple):
    """The arguments that `Store.sentences` and `Store.find_matches` share."""

    row_range: RowRange
    sort: str | None
    sample: int | None
    seed: int
    context: int
    lazy: bool
    best: bool
    sample_first: bool = False  # a group is selected from the sample, and not the sample from the group

    @property
    def needs_all_rows(self) -> bool:
        return bool(self.sort or self.sample or self.best)


class PinnedCommit:
    """Lets a result read the store later, for as long as its rows would be the same as at this commit."""

    def __init__(self, database: Database, corpus: Corpus, with_documents: bool) -> None:
        """With `with_documents`, a change of a document's metadata or source name also invalidates it."""
        self._database = database
        self._commit = corpus.snapshot.commit
        self._generation = corpus.snapshot.generation
        self._catalog = corpus.catalog if with_documents else None

    @contextmanager
    def read_corpus(self) -> Iterator[Corpus]:
        with self._database.read_snapshot() as snapshot:
            corpus = Corpus(snapshot)
            commit = snapshot.commit
            if snapshot.generation != self._generation or (commit != self._commit and not self._is_extended_by(corpus)):
                message = "the store has changed since the query; its remaining rows are no longer available"
                raise StoreError(message, "stale_result")
            self._commit = commit
            yield corpus

    def _is_extended_by(self, corpus: Corpus) -> bool:
        snapshot = corpus.snapshot
        if snapshot.commit.removed != self._commit.removed or not snapshot.descends_from(self._commit):
            return False
        if (catalog := self._catalog) is None:
            return True
        has_names = all(
            id in corpus.catalog.sources and corpus.catalog.get_name(id) == catalog.get_name(id)
            for id in catalog.sources
        )
        return has_names and get_metadata_revision(snapshot) <= self._commit.number


def draw_sample(rows: np.ndarray, size: int | None, seed: int) -> tuple[np.ndarray, int | None]:
    """Return `size` random rows in their order, and the number of all; or all rows and None, if they are no more."""
    if size is None or size >= len(rows):
        return rows, None
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), size, replace=False))], len(rows)


def select_page(corpus: Corpus, first_tokens: np.ndarray, last_tokens: np.ndarray, options: LineOptions) -> np.ndarray:
    """Return the indexes of the rows to show. A row's keyword runs from its first to its last token."""
    if options.sort and options.best:
        raise ArgumentError("sort and best are mutually exclusive")
    indexes = np.arange(len(first_tokens))
    if options.sort and len(indexes):
        indexes = indexes[_sort_by_text(corpus, first_tokens[indexes], last_tokens[indexes], options.sort)]
    elif options.best and len(indexes):
        from hdstore.query.examples import rank_examples

        indexes = indexes[rank_examples(corpus, first_tokens[indexes], options.row_range.stop)]
    return options.row_range.select(indexes)


def build_listing(
    database: Database,
    corpus: Corpus,
    token_ids: np.ndarray,
    load_rows: Callable[[Corpus, slice], list[Row]],
    columns: Sequence[str],
    total: int | Callable[[], int],
    options: LineOptions,
) -> Listing[Row] | LazyListing[Row]:
    """`token_ids` has a token of each row's sentence. `load_rows` loads a slice of the rows."""
    row_count = len(token_ids)
    sentence_factor = 2 * options.context + 1
    lengths = corpus.get_column("length", drop_repeats(np.sort(corpus.get_sentence_ids(token_ids), kind="stable")))
    page_bytes = int(lengths.max(initial=1)) * sentence_factor * _BYTES_PER_DECODED_TOKEN
    page_size = min(max(corpus.resources.get_budget("lazy_page") // page_bytes, 1), _MAX_PAGE_ROWS)
    byte_count = row_count * _BYTES_PER_ROW + int(lengths.sum()) * sentence_factor * _BYTES_PER_TOKEN
    fits_budget = byte_count <= corpus.resources.get_budget("eager_rows")
    if row_count <= page_size or (fits_budget and not options.lazy):
        rows = load_rows(corpus, slice(None))
        return Listing(rows, columns, total)
    commit = PinnedCommit(database, corpus, with_documents=True)

    def fetch_rows(part: slice) -> list[Row]:
        with commit.read_corpus() as later_corpus:
            return load_rows(later_corpus, part)

    return LazyListing(fetch_rows, row_count, columns, total, page_size)


def _sort_by_text(corpus: Corpus, first_tokens: np.ndarray, last_tokens: np.ndarray, sort: str) -> np.ndarray:
    """Compare forms outward from the keyword. The end of a sentence sorts first, and ties stay in text order."""
    if len(first_tokens) * _SORT_BYTES_PER_ROW > corpus.resources.get_budget("sort_keys"):
        raise make_memory_error(f"the sort keys of {len(first_tokens):,} lines")
    start, step = {"left": (first_tokens - 1, -1), "word": (first_tokens, 1), "right": (last_tokens + 1, 1)}[sort]
    sentence_ids = corpus.get_sentence_ids(first_tokens)
    stops = sentence_ids + corpus.get_column("length", first_tokens)
    keys = []
    for distance in range(_SORTED_TOKEN_COUNT):
        token_ids = start + step * distance
        is_inside = (token_ids >= sentence_ids) & (token_ids < stops)
        keys.append(np.zeros(len(token_ids), np.int32))
        keys[-1][is_inside] = _rank_forms(corpus, corpus.get_column("form_key", token_ids[is_inside]))
    return np.lexsort(keys[::-1])


def _rank_forms(corpus: Corpus, form_ids: np.ndarray) -> np.ndarray:
    """Return each form's alphabetical rank, from 1. Case and accents only break ties."""
    ids, indexes = factorize_ids(form_ids)
    texts = corpus.get_strings("form_key").get_texts(ids)
    keys = [(_ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold())), text) for text in texts]
    ranks = np.empty(len(ids), np.int32)
    ranks[sorted(range(len(ids)), key=keys.__getitem__)] = np.arange(1, len(ids) + 1)
    return ranks[indexes]
