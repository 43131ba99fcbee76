"""The table of path codes, with the number of pairs that have each."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from hdstore.sentence import TreePath
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table
from hdstore.storage.transaction import Transaction


class PathRow(NamedTuple):
    ups: int
    downs: int
    relation: str
    pair_count: int


PATHS = Table("paths", PathRow, key_count=3, cached=True)


def read_path_counts(snapshot: Snapshot) -> dict[TreePath, int]:
    return {TreePath(*key): row.pair_count for key, row in snapshot.read_table(PATHS).items()}


def add_path_counts(transaction: Transaction, counts: Mapping[TreePath, int], sign: int) -> None:
    stored = transaction.read_table(PATHS)
    rows = [
        PathRow(*path, (stored[path].pair_count if path in stored else 0) + sign * count)
        for path, count in counts.items()
    ]
    transaction.save_rows(PATHS, [row for row in rows if row.pair_count > 0])
    transaction.delete_rows(PATHS, [row for row in rows if row.pair_count <= 0])
