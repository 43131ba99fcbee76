"""A write transaction on the catalog and the data files."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from hdstore.storage import disk
from hdstore.storage.snapshot import HandleContext, Snapshot
from hdstore.storage.state import COMMITS, PROPERTIES, Property
from hdstore.storage.tables import CHECKSUM_MASK, Row, Table, compute_row_checksum

_MIN_WRITEBACK_BYTES = 1 << 20


class Transaction(Snapshot):
    """A snapshot that can write, and that reads its own writes. Only `write_file` may be called from other threads."""

    def __init__(self, connection: sqlite3.Connection, context: HandleContext) -> None:
        super().__init__(connection, context)
        self.added_token_count = 0
        self.removed_token_count = 0
        self._initial_change_count = connection.total_changes
        self._committed_sizes = dict(self.state.file_sizes)
        self._descriptors: dict[str, int] = {}
        self._modified_tables: set[str] = set()
        self._file_lock = threading.Lock()
        self._writeback_pool: ThreadPoolExecutor | None = None  # starting a writeback blocks while the disk is busy

    def save_rows(self, table: Table[Row], rows: Iterable[Row]) -> None:
        """Insert rows, replacing any with the same primary key."""
        rows = list(rows)
        checksums = [compute_row_checksum(table.name, row) for row in rows]
        if table.cached:
            self._update_cached_table(table, rows, checksums)
        self._connection.executemany(
            table.insert_sql, [(*row, value) for row, value in zip(rows, checksums, strict=True)]
        )

    def delete_rows(self, table: Table[Row], rows: Sequence[Row]) -> None:
        if table.cached:
            self._update_cached_table(table, rows, [None] * len(rows))
        self._connection.executemany(table.delete_sql, [row[: table.key_count] for row in rows])

    def delete_by_keys(self, table: Table, keys: Iterable[Any]) -> None:
        """Delete the rows of an uncached table whose first column is in `keys`, without reading them."""
        self._connection.executemany(f"DELETE FROM {table.name} WHERE {table.key_column} = ?", [(key,) for key in keys])

    def write_file(self, kind: str, data: Any, offset: int | None = None) -> int:
        """Write bytes to a data file at `offset`, or at its end. Return the offset used."""
        with self._file_lock:
            if kind not in self._descriptors:
                path = self.directory / self.get_file(kind).name
                self._descriptors[kind] = os.open(path, os.O_WRONLY | disk.BINARY_FLAG)
            descriptor = self._descriptors[kind]
            size = self.state.file_sizes[kind]
            offset = size if offset is None else offset
            disk.write_at(descriptor, data, offset)
            self.state.file_sizes[kind] = max(size, offset + len(data))
            if len(data) > _MIN_WRITEBACK_BYTES:
                self._writeback_pool = self._writeback_pool or ThreadPoolExecutor(1)
                self._writeback_pool.submit(disk.start_writeback, descriptor, offset, len(data))
        return offset

    def has_changes(self) -> bool:
        return self._connection.total_changes != self._initial_change_count or bool(self._descriptors)

    def prepare_commit(self) -> None:
        """Do all but the commit itself. The data files reach the disk before any reference to them can."""
        self.sync_files()
        self.state.commit = self.commit.make_successor(self.added_token_count, self.removed_token_count)
        self.save_rows(COMMITS, [self.commit])
        self.save_rows(PROPERTIES, [Property("state", self.state.to_json())])
        for name in self._modified_tables:  # keyed by digest, so harmless if the commit fails
            self.context.memo[name] = self.state.table_digests[name], self._tables[name]

    def sync_files(self) -> None:
        for descriptor in self._descriptors.values():
            disk.sync_file(descriptor)

    def discard_appended_bytes(self) -> None:
        """Free the space of a transaction that certainly did not commit. No reader accesses those bytes."""
        for kind, descriptor in self._descriptors.items():
            with suppress(OSError):
                os.ftruncate(descriptor, self._committed_sizes[kind])

    def close(self) -> None:
        if self._writeback_pool:
            self._writeback_pool.shutdown(cancel_futures=True)
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])

    def _update_cached_table(self, table: Table[Row], rows: Sequence[Row], checksums: Sequence[int | None]) -> None:
        """A checksum of None deletes its row."""
        if table.name not in self._modified_tables:
            self._tables[table.name] = dict(self.read_table(table))  # other snapshots share the original
            self._modified_tables.add(table.name)
        cached_rows = self._tables[table.name]
        digest = self.state.table_digests.get(table.name, 0)
        for row, checksum in zip(rows, checksums, strict=True):
            key = table.get_key(row)
            if key in cached_rows:
                digest -= compute_row_checksum(table.name, cached_rows.pop(key))
            if checksum is not None:
                digest = digest + checksum
                cached_rows[key] = row
        self.state.table_digests[table.name] = digest & CHECKSUM_MASK
