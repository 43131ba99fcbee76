"""Turns rows of token ids into a listing: a list if that fits the memory budget, and otherwise a lazy sequence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hdstore.arrays import drop_repeats
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.subcorpus import list_all_documents
from hdstore.errors import StoreError
from hdstore.query.ordering import PageOptions
from hdstore.results.listing import LazyListing, Listing, Row
from hdstore.storage.database import Database

_MAX_PAGE_ROWS = 1000
_BYTES_PER_ROW = 600
_BYTES_PER_TOKEN = 100  # of a sentence that has been loaded
_BYTES_PER_DECODED_TOKEN = 1000  # and of one whose columns have been read


class PinnedCommit:
    """Lets a result read the store later, for as long as its rows would be the same as at this commit."""

    def __init__(self, database: Database, corpus: Corpus, with_documents: bool) -> None:
        """With `with_documents`, a change of a document's metadata or source name also invalidates it."""
        self._database = database
        self._commit = corpus.snapshot.commit
        self._generation = corpus.snapshot.generation
        self._documents = _describe_documents(corpus) if with_documents else {}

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
        return not self._documents or self._documents.items() <= _describe_documents(corpus).items()


def _describe_documents(corpus: Corpus) -> dict[tuple[int, int], tuple[str, dict[str, str]]]:
    get_name = corpus.catalog.get_name
    return {
        (row.source_id, row.token_offset): (get_name(row.source_id), data) for row, data in list_all_documents(corpus)
    }


def build_listing(
    database: Database,
    corpus: Corpus,
    token_ids: np.ndarray,
    load_rows: Callable[[Corpus, slice], list[Row]],
    columns: Sequence[str],
    total: int | Callable[[], int],
    options: PageOptions,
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
