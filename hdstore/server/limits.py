"""The bounds on one request. They are narrower than those that `Store` declares."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hdstore.errors import ArgumentError
from hdstore.limits import MAX_SENSES
from hdstore.metadata import Conditions
from hdstore.parameters import Paths, Strings

MAX_URL_BYTES = 60_000
MAX_BODY_BYTES = 1 << 20
MAX_RESPONSE_BYTES = 1 << 26
MAX_ROWS = 50_000  # in one JSON response
MAX_PAGE_ROWS = 500  # in one HTML page
MAX_LINKED_VALUE_LENGTH = 2_000  # of a metadata value in a link, which then fits in `MAX_URL_BYTES`
MAX_SENTENCE_TOKENS = 200  # in a sentence that a request supplies
MAX_DRAWN_TOKENS = 1_000  # in a tree that is drawn
QUERY_THREADS = 16

_MAX_RANKED_ROWS = 1_000
_MAX_ROLES = MAX_ROWS // _MAX_RANKED_ROWS
_ROW_COUNT_STEPS = (12, 25, 100, 300)
_MAX_K_BY_OPTION = {"why": 50, "examples": 20}  # each option adds sentences to every row


class Bound(NamedTuple):
    max: int  # of an integer's value, a string's length or a list's length
    default: int | None = None  # replaces the declared default


# The key is "ENDPOINT.PARAMETER", a parameter's name, or a type. The most specific one applies.
BOUNDS: dict[Any, Bound] = {
    "compare.k": Bound(_MAX_RANKED_ROWS // 3),  # for each side, and for the shared rows
    "changes.limit": Bound(200),  # each row has two searches for neighbors
    "changes.k": Bound(20),
    "trend.k": Bound(20),
    "limit": Bound(MAX_ROWS, default=100),
    "k": Bound(_MAX_RANKED_ROWS),
    "senses.k": Bound(MAX_SENSES),
    "points": Bound(_MAX_RANKED_ROWS),
    "context": Bound(10),
    "examples": Bound(5),
    "roles": Bound(_MAX_ROLES),
    "sketch.role": Bound(_MAX_ROLES),
    "compare.role": Bound(_MAX_ROLES),
    "request": Bound(MAX_URL_BYTES),
    "tree": Bound(50_000),
    str: Bound(10_000),
    Strings: Bound(1_000),
    Paths: Bound(100),
    Conditions: Bound(100),
}


def find_bound(endpoint: str, name: str, value_type: Any) -> Bound | None:
    return next((BOUNDS[key] for key in (f"{endpoint}.{name}", name, value_type) if key in BOUNDS), None)


def select_next_row_count(endpoint: str, row_count: int) -> int | None:
    """Return the `k` of the link that shows more rows, or None if `row_count` is the endpoint's maximum."""
    max_count = BOUNDS.get(f"{endpoint}.k", BOUNDS["k"]).max
    return next(
        (step for step in _ROW_COUNT_STEPS if 2 * row_count < step), max_count if row_count < max_count else None
    )


def check_combined_limits(arguments: Mapping[str, Any]) -> None:
    """Check the bounds that depend on two parameters."""
    k = arguments.get("k") or 0
    for option, max_k in _MAX_K_BY_OPTION.items():
        if arguments.get(option) and k > max_k:
            raise ArgumentError(f"with {option}, k must be at most {max_k}, not {k}")
    limit = arguments.get("limit", 0)
    context = arguments.get("context", 0)
    if limit * (1 + 2 * context) > MAX_ROWS:
        raise ArgumentError(f"limit={limit} with context={context} exceeds {MAX_ROWS:,} sentences")
