"""The limits on a request."""

from __future__ import annotations

from hdstore.corpus.corpus import Corpus
from hdstore.errors import HdstoreError

MAX_REQUEST_LENGTH = 20_000  # characters, also in a grouping key or a phrase
MAX_NODES = 32  # in a pattern together with any one of its filters; also the words of a phrase
MAX_CLAUSES = 256  # in a request
MAX_KEYS = 8  # grouping keys


def check_row_count(corpus: Corpus, row_count: int, column_count: int) -> None:
    """Refuse a result whose rows of int64 ids cannot be held and sorted within the memory budget."""
    if row_count > (max_count := corpus.resources.get_budget("result_ids") // (8 * column_count + 8)):
        message = f"more than {max_count:,} matches exceed the memory budget"
        raise HdstoreError(message, "result_too_large", max_count=max_count)


def make_memory_error(subject: str) -> HdstoreError:
    message = f"{subject} exceed the memory budget"
    return HdstoreError(message, "result_too_large")
