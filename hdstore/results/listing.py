"""Sequences of result rows, and the conversion of users' text for display.

`pandas.DataFrame(listing)` takes its column names from the rows, so a row type must be one of these:

- a `NamedTuple` whose fields include the listing's columns; this is the usual choice;
- a `dict`, if the columns are known only at run time;
- a dataclass whose fields include the columns. If the columns are properties, add `@declare_columns(...)`.

A listing of plain strings converts to one unnamed column; its `records()` have the name.
"""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import make_dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar, overload

from hdstore.sentence import Sentence

Row = TypeVar("Row")
RowType = TypeVar("RowType", bound=type)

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


class BaseListing(Sequence[Row]):
    """Rows with named columns. `total` is the row count without `limit` and `offset`."""

    columns: tuple[str, ...]
    total: int

    def values(self, row: Row) -> list[Any]:
        """Return the value of each column in `row`."""
        if isinstance(row, dict):
            return [row.get(column) for column in self.columns]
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
        footer = f"<p>{len(rows):,} of {self.total:,} rows</p>" if self.total > len(rows) else ""
        table = f"<thead>{format_row('th', self.columns)}</thead><tbody>{body}</tbody>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{table}</table>{footer}'


class Listing(list[Row], BaseListing[Row], Generic[Row]):
    """A listing whose rows are all in memory."""

    def __init__(self, rows: Iterable[Row] = (), columns: Sequence[str] = (), total: int | None = None) -> None:
        super().__init__(rows)
        self.columns = tuple(columns)
        self.total = len(self) if total is None else total


class LazyListing(BaseListing[Row]):
    """A listing that holds one page of rows at a time. It can be iterated repeatedly.

    `fetch_rows(start, stop)` returns that slice of the whole result, which is short at the result's end, and must
    return the same rows on every call. `total` is the whole result's row count, or a function that is called when the
    count is first needed; iteration never needs it. `offset` and `limit` select the rows of this listing.
    """

    def __init__(
        self,
        fetch_rows: Callable[[int, int], Sequence[Row]],
        columns: Sequence[str],
        total: int | Callable[[], int],
        *,
        limit: int | None = None,
        offset: int = 0,
        page_size: int = 1000,
    ) -> None:
        self.columns = tuple(columns)
        self._fetch_rows = fetch_rows
        self._total = total
        self._limit = limit
        self._offset = offset
        self._page_size = page_size
        self._cached_page: tuple[int, Sequence[Row]] = (-1, ())

    @cached_property
    def total(self) -> int:  # type: ignore[override]
        return self._total() if callable(self._total) else self._total

    def __len__(self) -> int:
        if callable(self._total) and self._limit is not None and self._limit <= self._page_size:
            return len(self._load_page(0))
        return len(range(self._offset, self.total)[: self._limit])

    def __bool__(self) -> bool:
        return bool(self._load_page(0) if callable(self._total) else len(self))

    def __iter__(self) -> Iterator[Row]:
        page_index = 0
        while page := self._load_page(page_index):
            yield from page
            if len(page) < self._page_size:
                return
            page_index += 1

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
        """Pickle and copy as a `Listing`, because `fetch_rows` belongs to an open store."""
        return Listing, (list(self), self.columns, self.total)

    def __repr__(self) -> str:
        return repr(list(self)) if len(self) <= _NOTEBOOK_ROW_LIMIT else f"<listing of {len(self):,} rows>"

    def _get_row(self, row_index: int) -> Row:
        page_index, page_offset = divmod(row_index, self._page_size)
        return self._load_page(page_index)[page_offset]

    def _load_page(self, page_index: int) -> Sequence[Row]:
        cached_index, page = self._cached_page
        if cached_index != page_index:
            start = page_index * self._page_size
            stop = start + self._page_size if self._limit is None else min(start + self._page_size, self._limit)
            if not callable(self._total):
                stop = min(stop, self._total - self._offset)
            page = self._fetch_rows(self._offset + start, self._offset + stop) if start < stop else ()
            self._cached_page = page_index, page
        return page
