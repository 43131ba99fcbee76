"""The limits on a request, and its deadline."""

from __future__ import annotations

import math
import time

from hdstore.corpus.corpus import Corpus
from hdstore.errors import HdstoreError

MAX_REQUEST_LENGTH = 20_000  # characters, also in a grouping key or a phrase
MAX_NODES = 32  # in a pattern together with any one of its filters; also the words of a phrase
MAX_CLAUSES = 256  # in a request
MAX_KEYS = 8  # grouping keys


class Deadline:
    def __init__(self, timeout: float | None) -> None:
        """`timeout` is in seconds from now; None is unlimited."""
        self.timeout = math.inf if timeout is None or timeout > 1e9 else float(timeout)
        self._end = time.monotonic() + self.timeout

    def check(self) -> float | None:
        """Return the seconds that remain, or None if they are unlimited. Raise an error if none remain."""
        if (remaining := self._end - time.monotonic()) <= 0:
            raise self.make_error()
        return None if remaining == math.inf else remaining

    def make_error(self, cause: str = "the query") -> HdstoreError:
        message = f"{cause} exceeded the timeout of {self.timeout:g} s"
        return HdstoreError(message, "query_timeout", timeout=self.timeout)


def check_row_count(corpus: Corpus, row_count: int, column_count: int) -> None:
    """Refuse a result whose rows of int64 ids cannot be held and sorted within the memory budget."""
    if row_count > (max_count := corpus.resources.get_budget("result_ids") // (8 * column_count + 8)):
        message = f"more than {max_count:,} matches exceed the memory budget"
        raise HdstoreError(message, "result_too_large", max_count=max_count)


def make_memory_error(subject: str) -> HdstoreError:
    message = f"{subject} exceed the memory budget"
    return HdstoreError(message, "result_too_large")
