"""Views of a listing that have other columns. They copy no rows, so a lazy listing still streams."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from hdstore.results.listing import BaseListing

_NODE_COLUMN_SUFFIXES = {
    "nodes": "position",
    "forms": "form",
    "lemmas": "lemma",
    "tags": "tag",
    "relations": "relation",
}
_REDUNDANT_METADATA_KEYS = ("text", "sent_id")


class ColumnView(BaseListing):
    """`get_values` returns a row's value for each of `columns`; by default, its attributes of those names."""

    def __init__(
        self, listing: BaseListing, columns: Sequence[str], get_values: Callable[[Any], list[Any]] | None = None
    ) -> None:
        self._listing = listing
        self._columns = tuple(columns)
        self._get_values = get_values

    @property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._columns

    @property
    def total(self) -> int:  # type: ignore[override]
        return self._listing.total

    def values(self, row: Any) -> list[Any]:
        return self._get_values(row) if self._get_values else [getattr(row, column) for column in self._columns]

    def __len__(self) -> int:
        return len(self._listing)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._listing)

    def __getitem__(self, index: Any) -> Any:
        return self._listing[index]


class FlatView(ColumnView):
    """Concordance lines or matches for CSV: each node's attributes, and each metadata key, have a column.

    The rows are read once more, to find the keys.
    """

    def __init__(self, listing: BaseListing) -> None:
        super().__init__(
            listing, [name for name in listing.columns if name not in (*_NODE_COLUMN_SUFFIXES, "metadata")]
        )

    @cached_property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        columns = [*self._columns]
        columns += [f"{name}_{suffix}" for name in self._node_names for suffix in _NODE_COLUMN_SUFFIXES.values()]
        for key in self._metadata_keys:
            while key in columns:
                key = f"meta_{key}"
            columns.append(key)
        return tuple(columns)

    def values(self, row: Any) -> list[Any]:
        mappings: list[Mapping] = [getattr(row, name) for name in _NODE_COLUMN_SUFFIXES] if self._node_names else []
        node_values = [mapping[name] for name in self._node_names for mapping in mappings]
        return [*super().values(row), *node_values, *map(row.metadata.get, self._metadata_keys)]

    @cached_property
    def _node_names(self) -> list[str]:
        return list(self._listing[0].nodes) if "nodes" in self._listing.columns and self._listing else []

    @cached_property
    def _metadata_keys(self) -> list[str]:
        keys: set[str] = set()
        for row in self._listing:
            keys.update(row.metadata)
        return sorted(keys.difference(_REDUNDANT_METADATA_KEYS))


def expand_groups(groups: BaseListing, keys: Sequence[str]) -> ColumnView:
    """Return the result of `group_matches` with a column for each grouping key."""
    return ColumnView(
        groups, [*keys, *groups.columns[1:]], lambda group: [*map(_parse_integer, group.values), *group[1:]]
    )


def _parse_integer(text: str) -> int | str:
    """A negative distance must be a number, or CSV would escape it as a formula."""
    return int(text) if re.fullmatch(r"-[1-9][0-9]{0,8}", text) else text
