"""Sequences of result rows, and the conversion of users' text for display.

`pandas.DataFrame(listing)` takes its column names from the rows, so a row type must be one of these:

- a `NamedTuple` whose fields include the listing's columns; this is the usual choice;
- a `dict`, if the columns are known only at run time; or, for output alone, a `list` of the values;
- a dataclass whose fields include the columns. If the columns are properties, add `@declare_columns(...)`.

A listing of plain strings converts to one unnamed column; its `records()` have the name.
"""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import make_dataclass
from typing import Any, Generic, NamedTuple, TypeVar, overload

from hdstore.cancellation import check_cancelled
from hdstore.errors import HdstoreError, StoreError
from hdstore.sentence import Sentence

Row = TypeVar("Row")
RowType = TypeVar("RowType", bound=type)

Total = int | Callable[[], int] | None  # a function is called when the total is first read

_NOTEBOOK_ROW_LIMIT = 200
# Controls, line separators, bidirectional overrides and lone surrogates: they move a cursor or reorder text.
UNSAFE_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_controls(text: str) -> str:
    """Replace each control character by its backslash escape."""
    if text.isprintable():
        return text
    return UNSAFE_CHARACTERS.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def escape_pattern(text: str) -> str:
    """Return the wildcard pattern that matches exactly `text`."""
    return re.sub(r"[*?\\]", r"\\\g<0>", text)


def format_cell(value: Any) -> str:
    """Format a value as one line of text without control characters."""
    if isinstance(value, str):
        return escape_controls(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, Sentence):
        return escape_controls(value.text)
    if isinstance(value, Mapping):
        return "; ".join(f"{format_cell(key)}={format_cell(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(format_cell, value))
    return "" if value is None else escape_controls(str(value))


def declare_columns(*columns: str) -> Callable[[RowType], RowType]:
    """Make `dataclasses.asdict`, and thus pandas, read the attributes `columns` instead of a dataclass's fields.

    Apply it above `@dataclass`. The class then supports neither `dataclasses.replace` nor dataclass subclasses.
    """

    def replace_fields(row_type: RowType) -> RowType:
        template: Any = make_dataclass(row_type.__name__, columns)
        row_type.__dataclass_fields__ = template.__dataclass_fields__  # type: ignore[attr-defined]
        return row_type

    return replace_fields


class RowRange(NamedTuple):
    """The arguments `limit` and `offset`, which every listing takes."""

    limit: int | None = None
    offset: int = 0

    @property
    def stop(self) -> int | None:
        """The number of leading rows that a query must rank; None for all."""
        return None if self.limit is None else self.offset + self.limit

    def select(self, rows: Any) -> Any:
        """Slice a sequence or an array that starts at the result's first row."""
        return rows[self.offset : self.stop]


class LexemeCount(NamedTuple):
    """A lemma with a part of speech. A query of `lemma`, with `tag` and `exact=True`, selects it."""

    lemma: str
    tag: str
    count: int  # type: ignore[assignment]


class WordChoice(NamedTuple):
    """The lexeme that a query took for a spelling, and the others that it could have taken."""

    spelling: str
    lemma: str
    tag: str | None  # None if the query covers every part of speech, or the tag set is unknown
    alternatives: list[LexemeCount]


class BaseListing(Sequence[Row]):
    """What `Listing` and `LazyListing` share: rows with named columns."""

    columns: tuple[str, ...]
    choices: Sequence[WordChoice] = ()  # one for each word of the query that was resolved to a lexeme
    sampled_from: int | None = None  # if the rows list or count a sample: the number of lines that it was drawn from
    _total: Total

    @property
    def total(self) -> int | None:
        """The row count without `limit` and `offset`. None if counting was deferred until after the store closed."""
        if callable(self._total):
            try:
                self._total = self._total()
            except StoreError:
                return None
        return self._total

    def values(self, row: Row) -> list[Any]:
        """Return the value of each column in `row`."""
        check_cancelled()
        if isinstance(row, dict):
            return [row.get(column) for column in self.columns]
        if type(row) is list:
            return list(row)  # type: ignore[call-overload]
        return [row] if isinstance(row, str) else [getattr(row, column) for column in self.columns]

    def iter_records(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, self.values(row), strict=True)) for row in self)

    def records(self) -> list[dict[str, Any]]:
        """Return a dictionary for each row, keyed by column."""
        return list(self.iter_records())

    def _repr_html_(self) -> str:
        def format_row(tag: str, values: Iterable[Any]) -> str:
            # A span for each dollar sign, or MathJax would typeset the text between two of them.
            texts = (html.escape(format_cell(value)).replace("$", "<span>$</span>") for value in values)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        rows = self[:_NOTEBOOK_ROW_LIMIT]
        body = "".join(format_row("td", self.values(row)) for row in rows)
        total = self._get_known_total() or len(self)
        footer = f"<p>{len(rows):,} of {total:,} rows</p>" if total > len(rows) else ""
        table = f"<thead>{format_row('th', self.columns)}</thead><tbody>{body}</tbody>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{table}</table>{footer}'

    def _get_known_total(self) -> int | None:
        """Like `total`, but a count that fails, as by its timeout, gives None."""
        with suppress(HdstoreError):
            return self.total
        return None


class Listing(list[Row], BaseListing[Row], Generic[Row]):
    """A listing whose rows are all in memory. By default, `total` is their number."""

    def __init__(self, rows: Iterable[Row] = (), columns: Sequence[str] = (), total: Total = None) -> None:
        super().__init__(rows)
        self.columns = tuple(columns)
        self._total = len(self) if total is None else total

    @classmethod
    def from_all_rows(cls, rows: Sequence[Row], columns: Sequence[str], row_range: RowRange) -> Listing[Row]:
        """Return one range of a result whose every row is at hand."""
        return cls(row_range.select(rows), columns, len(rows))

    def __getstate__(self) -> dict[str, Any]:
        """The function of a deferred total belongs to an open store."""
        return vars(self) | {"_total": self._get_known_total()}


class LazyListing(BaseListing[Row]):
    """A listing of `row_count` rows that holds one page of them at a time. It can be iterated repeatedly.

    `fetch_rows(part)` returns a slice of the rows, and must return the same rows on every call.
    """

    def __init__(
        self,
        fetch_rows: Callable[[slice], Sequence[Row]],
        row_count: int,
        columns: Sequence[str],
        total: Total = None,
        page_size: int = 1000,
    ) -> None:
        self.columns = tuple(columns)
        self._fetch_rows = fetch_rows
        self._row_count = row_count
        self._total = row_count if total is None else total
        self._page_size = page_size
        self._cached_page: tuple[int, Sequence[Row]] = (-1, ())

    def __len__(self) -> int:
        return self._row_count

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, self._row_count, self._page_size):
            yield from self._load_page(start)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        selected = range(len(self))[index]
        if isinstance(selected, range):
            return [self._get_row(row_index) for row_index in selected]
        return self._get_row(selected)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | LazyListing):
            return NotImplemented
        return len(self) == len(other) and all(left == right for left, right in zip(self, other, strict=True))

    def __add__(self, other: Iterable[Row]) -> list[Row]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Row]) -> list[Row]:
        return [*other, *self]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy as a `Listing`, because `fetch_rows` may belong to an open store."""
        state = {"_total": self._get_known_total(), "choices": self.choices, "sampled_from": self.sampled_from}
        return Listing, (list(self), self.columns), state

    def __repr__(self) -> str:
        return repr(list(self)) if len(self) <= _NOTEBOOK_ROW_LIMIT else f"<listing of {len(self):,} rows>"

    def _get_row(self, row_index: int) -> Row:
        page_offset = row_index % self._page_size
        return self._load_page(row_index - page_offset)[page_offset]

    def _load_page(self, start: int) -> Sequence[Row]:
        cached_start, page = self._cached_page
        if cached_start != start:
            page = self._fetch_rows(slice(start, min(start + self._page_size, self._row_count)))
            self._cached_page = start, page
        return page
