"""Typed catalog tables, in which every row has a checksum."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any, Generic, TypeVar

from xxhash import xxh3_64_intdigest

Row = TypeVar("Row", bound=tuple)
CHECKSUM_MASK = 2**63 - 1  # SQLite's integers are signed


def compute_checksum(data: Any, seed: int = 0) -> int:
    """Return 63 bits of XXH3."""
    return xxh3_64_intdigest(data, seed) >> 1


def compute_row_checksum(table_name: str, values: Iterable[Any]) -> int:
    """This function is part of the stored format."""
    hashed = [(xxh3_64_intdigest(value),) if type(value) is bytes else value for value in values]
    return compute_checksum(f"{table_name}{hashed!a}".encode())


class Table(Generic[Row]):
    """A table whose columns are the fields of the named tuple `row_type`, of which `key_count` form the primary key.

    A `cached` table is always read whole. The store's state holds the sum of its row checksums, which detects a lost
    row and keys the in-memory copy. For any other table, the reader must know which rows to expect.
    `repairable` is whether the table can be derived from the stored sentences.
    """

    def __init__(
        self, name: str, row_type: type[Row], key_count: int = 1, cached: bool = False, repairable: bool = True
    ) -> None:
        self.name = name
        self.row_type = row_type
        self.cached = cached
        self.repairable = repairable
        columns: Sequence[str] = row_type._fields  # type: ignore[attr-defined]
        self.key_count = key_count
        self.key_column = columns[0]
        self.get_key = itemgetter(*range(key_count))
        self.select_sql = f"SELECT {', '.join(columns)}, row_checksum FROM {name}"
        placeholders = ", ".join("?" * (len(columns) + 1))
        self.insert_sql = f"INSERT OR REPLACE INTO {name} ({', '.join(columns)}, row_checksum) VALUES ({placeholders})"
        self.delete_sql = f"DELETE FROM {name} WHERE {' AND '.join(f'{key} = ?' for key in columns[:key_count])}"
