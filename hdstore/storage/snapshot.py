"""A read-only view of one commit."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hdstore.cancellation import check_cancelled
from hdstore.errors import DamageError
from hdstore.resources import Resources
from hdstore.settings import Settings
from hdstore.storage.failures import make_damage_error
from hdstore.storage.mapped_file import MappedFile, MappedFiles
from hdstore.storage.state import COMMITS, PROPERTIES, Commit, State
from hdstore.storage.tables import CHECKSUM_MASK, Row, Table, compute_row_checksum

_KEYS_PER_STATEMENT = 900


@dataclass
class HandleContext:
    """What the snapshots of one handle share."""

    directory: Path
    settings: Settings
    resources: Resources
    files: MappedFiles
    memo: dict[str, Any] = field(default_factory=dict)  # in-memory caches, each of which validates its own entry

    def get_lock(self, name: str) -> threading.Lock:
        """Return the lock under which one thread fills a cache for the others. A forked child gets new locks."""
        return self.memo.setdefault(f"lock.{os.getpid()}.{name}", threading.Lock())


class Snapshot:
    def __init__(self, connection: sqlite3.Connection, context: HandleContext) -> None:
        self._connection = connection
        self.context = context
        self.directory = context.directory
        self.settings = context.settings
        self.resources = context.resources
        self.state = State.from_json(self.read_property("state"))
        self._tables: dict[str, dict[Any, Any]] = {}
        self._files = context.files.open_files(self.state.file_names)

    @property
    def commit(self) -> Commit:
        return self.state.commit

    @property
    def generation(self) -> str:
        """Token, word and other ids are stable within one generation. Compaction and repair start a new one."""
        return self.state.file_names["tokens"]

    def has_all_files(self) -> bool:
        return len(self._files) == len(self.state.file_names)

    def get_file(self, kind: str) -> MappedFile:
        """Return a data file, after checking that it has all of its committed bytes."""
        # The expected size is read first, since another thread of a transaction may append in between.
        file = self._files.get(kind)
        expected_size = self.state.file_sizes[kind]
        if file is None or file.get_size() < expected_size:
            raise self.make_damage_error(f"the file {self.state.file_names[kind]} is missing or truncated")
        return file

    def make_damage_error(self, cause: str, repairable: bool = True) -> DamageError:
        return make_damage_error(self.directory, cause, repairable)

    def descends_from(self, commit: Commit) -> bool:
        return commit == self.commit or self.select_rows(COMMITS, "WHERE number = ?", commit.number) == [commit]

    def read_property(self, name: str) -> str:
        rows = self.select_rows(PROPERTIES, "WHERE name = ?", name)
        if [row.name for row in rows] != [name]:
            raise self.make_damage_error(f"missing row: table properties, key {name!r}", repairable=False)
        return rows[0].value

    def select_rows(self, table: Table[Row], clause: str = "", *parameters: Any) -> list[Row]:
        """Return the rows that match an SQL clause, after verifying their checksums."""
        return [row for row, _ in self._iter_checked_rows(table, clause, parameters)]

    def select_by_keys(self, table: Table[Row], keys: Sequence[Any], column: str | None = None) -> Iterator[Row]:
        """Yield the rows whose `column`, by default the first, is in `keys`, in no particular order."""
        for start in range(0, len(keys), _KEYS_PER_STATEMENT):
            group = keys[start : start + _KEYS_PER_STATEMENT]
            yield from self.select_rows(
                table, f"WHERE {column or table.key_column} IN ({', '.join('?' * len(group))})", *group
            )

    def read_table(self, table: Table[Row]) -> Mapping[Any, Row]:
        """Return all rows of a cached table, by primary key."""
        if table.name not in self._tables:
            expected_digest = self.state.table_digests.get(table.name, 0)
            digest, rows = self.context.memo.get(table.name, (None, {}))
            if digest != expected_digest:
                digest = 0
                rows = {}
                for row, checksum in self._iter_checked_rows(table, "", ()):
                    digest = (digest + checksum) & CHECKSUM_MASK
                    rows[table.get_key(row)] = row
                if digest != expected_digest:
                    raise self.make_damage_error(f"the table {table.name} has lost or gained a row", table.repairable)
                self.context.memo[table.name] = digest, rows
            self._tables[table.name] = rows
        return self._tables[table.name]

    def check_integrity(self) -> None:
        (verdict,) = self._connection.execute("PRAGMA integrity_check(1)").fetchall()[0]
        if verdict != "ok":
            raise self.make_damage_error(f"the catalog is damaged ({verdict})")

    def _iter_checked_rows(
        self, table: Table[Row], clause: str, parameters: Sequence[Any]
    ) -> Iterator[tuple[Row, int]]:
        check_cancelled()
        for *values, checksum in self._connection.execute(f"{table.select_sql} {clause}", parameters).fetchall():
            if compute_row_checksum(table.name, values) != checksum:
                raise self.make_damage_error(f"a row of the table {table.name} fails its checksum", table.repairable)
            yield table.row_type(*values), checksum
