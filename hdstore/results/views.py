"""Views of a listing that have other columns. They copy no rows, so a lazy listing still streams."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from hdstore.results.listing import BaseListing, LazyListing
from hdstore.results.matches import Groups

_NODE_COLUMN_SUFFIXES = {
    "nodes": "position",
    "forms": "form",
    "lemmas": "lemma",
    "tags": "tag",
    "relations": "relation",
}
_PAGE_SIZE = 16  # a row may hold a very long sentence
_REDUNDANT_METADATA_KEYS = ("text", "sent_id")


def map_rows(
    listing: BaseListing, columns: Sequence[str], get_values: Callable[[Any], list[Any]] | None = None
) -> LazyListing[list[Any]]:
    """`get_values` returns a row's value for each of `columns`; by default, its attributes of those names."""

    def fetch_rows(part: slice) -> list[list[Any]]:
        rows = (listing[index] for index in range(part.start, part.stop))
        return [get_values(row) if get_values else [getattr(row, column) for column in columns] for row in rows]

    return LazyListing(fetch_rows, len(listing), columns, lambda: listing.total or len(listing), _PAGE_SIZE)


def flatten_lines(lines: BaseListing) -> LazyListing[list[Any]]:
    """Return concordance lines or matches for CSV: each node's attributes, and each metadata key, have a column.

    The rows are read once more, to find the keys.
    """
    fixed_columns = [name for name in lines.columns if name not in (*_NODE_COLUMN_SUFFIXES, "metadata")]
    node_names = list(lines[0].nodes) if "nodes" in lines.columns and lines else []
    keys = sorted({key for line in lines for key in line.metadata}.difference(_REDUNDANT_METADATA_KEYS))
    columns = [
        *fixed_columns,
        *(f"{name}_{suffix}" for name in node_names for suffix in _NODE_COLUMN_SUFFIXES.values()),
    ]
    for column in keys:
        while column in columns:
            column = f"meta_{column}"
        columns.append(column)

    def get_values(line: Any) -> list[Any]:
        mappings = [getattr(line, name) for name in _NODE_COLUMN_SUFFIXES] if node_names else []
        node_values = [mapping[name] for name in node_names for mapping in mappings]
        return [*(getattr(line, column) for column in fixed_columns), *node_values, *map(line.metadata.get, keys)]

    return map_rows(lines, columns, get_values)


def expand_groups(groups: Groups) -> LazyListing[list[Any]]:
    """Return the groups with a column for each grouping key."""
    return map_rows(groups, [*groups.keys, *groups.columns[1:]], lambda group: [*group.values, *group[1:]])
