"""An open store directory. It gives snapshots to any number of readers, and the writer to one caller at a time."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hdstore.build_state import BuildState
from hdstore.errors import StoreError
from hdstore.resources import Resources
from hdstore.settings import Settings
from hdstore.storage import disk, formats, schema
from hdstore.storage.connections import ConnectionPool, check_sqlite_version
from hdstore.storage.directory import DirectoryIdentity, is_writable, make_replaced_error
from hdstore.storage.failures import translate_errors
from hdstore.storage.mapped_file import FILE_KINDS, MappedFiles, make_file_name
from hdstore.storage.snapshot import HandleContext, Snapshot
from hdstore.storage.state import PROPERTIES, Property, State
from hdstore.storage.tables import compute_row_checksum
from hdstore.storage.writer import Writer


class Database:
    def __init__(self, directory: Path, resources: Resources) -> None:
        """Open the store in `directory`. If `format` is not the current one, upgrade it before any other use."""
        check_sqlite_version()
        self.directory = directory
        self.resources = resources
        self.path = directory  # this and `read_only` differ for a temporary upgraded copy
        self.read_only = False
        self.build_state = BuildState()
        self.cleanup = ExitStack()  # unwound by `close`
        with translate_errors(directory, repairable=False), ExitStack() as stack:
            _check_is_store(directory)
            self._identity = DirectoryIdentity(directory)
            stack.callback(self._identity.close)
            files = MappedFiles(directory, resources.get_budget("mapped_file"))
            stack.callback(files.close)
            self._context = HandleContext(directory, Settings(), resources, files)
            stack.callback(self._context.memo.clear)
            self._pool = ConnectionPool(directory, resources.timeout)
            stack.callback(self._pool.close)
            with self.read_catalog() as connection:
                self.format = formats.read_format(connection, directory)
                if self.format == schema.FORMAT:
                    self._identity.watch_identity_file()
                    formats.check_schema(connection, directory)
                    settings = Snapshot(connection, self._context).read_property("settings")
                    self._context.settings = Settings(**json.loads(settings))
            self._handles = stack.pop_all()

    @classmethod
    def create(cls, directory: Path, settings: Settings, resources: Resources) -> Database:
        """Create an empty store in the scratch directory `directory`, and open it."""
        check_sqlite_version()
        state = State(file_names={kind: make_file_name(kind) for kind in FILE_KINDS})
        state.commit = state.commit.make_successor(0, 0)
        state.file_sizes = dict.fromkeys(FILE_KINDS, 0)
        for name in (disk.CATALOG_NAME, disk.IDENTITY_NAME, *state.file_names.values()):
            (directory / name).touch(exist_ok=False)
        pool = ConnectionPool(directory, resources.timeout)
        try:
            with pool.acquire_connection("write") as connection:
                connection.execute("BEGIN IMMEDIATE")
                formats.create_schema(connection)
                for row in (Property("settings", json.dumps(settings.as_dict())), Property("state", state.to_json())):
                    connection.execute(PROPERTIES.insert_sql, (*row, compute_row_checksum(PROPERTIES.name, row)))
                connection.commit()
        finally:
            pool.close()
        return cls(directory, resources)

    @property
    def settings(self) -> Settings:
        return self._context.settings

    def close(self) -> None:
        """Release every descriptor."""
        self._handles.close()
        self.cleanup.close()

    def check_current(self) -> None:
        """Raise `StoreError` if the handle is closed, or its store was moved or replaced."""
        self._pool.check_open()
        self._identity.check_unchanged()

    def is_writable(self) -> bool:
        return not self.read_only and is_writable(self.directory)

    def check_writable(self) -> None:
        self.check_current()
        if not self.is_writable():
            raise StoreError(f"{self.path} is read-only", "read_only", path=str(self.path))

    @contextmanager
    def read_catalog(self) -> Iterator[sqlite3.Connection]:
        """Yield a read-only connection, for copying the catalog whole."""
        self.check_current()
        with self._pool.begin_read() as connection:
            yield connection

    @contextmanager
    def read_snapshot(self) -> Iterator[Snapshot]:
        """Yield a view of the latest commit."""
        previous_names = None
        with translate_errors(self.directory):
            while True:
                with self.read_catalog() as connection:
                    snapshot = Snapshot(connection, self._context)
                    if snapshot.has_all_files() or snapshot.state.file_names == previous_names:
                        yield snapshot
                        return
                    previous_names = snapshot.state.file_names  # a compaction may just have deleted them

    @contextmanager
    def acquire_writer(self) -> Iterator[Writer]:
        def report_wait() -> None:
            self.resources.progress.notice(f"waiting for another writer of {self.path}")

        self.check_writable()
        lock_path = self.directory / disk.WRITER_LOCK_NAME
        catalog_path = self.directory / disk.CATALOG_NAME
        with (
            translate_errors(self.directory),
            disk.hold_lock(lock_path, catalog_path, self.resources.timeout, report_wait),
        ):
            self.check_current()
            with self._pool.acquire_connection("write") as connection:

                def check_store() -> None:
                    self.check_current()
                    if formats.read_format(connection, self.directory) < self.format:
                        raise make_replaced_error(self.directory)

                writer = Writer(connection, self._context, check_store, self._pool.busy_seconds)
                writer.check_history()
                yield writer

    def get_size(self) -> int:
        """Return the total bytes of the store's files."""
        return sum(disk.get_file_size(Path(parent, name)) for parent, _, names in os.walk(self.path) for name in names)


def _check_is_store(directory: Path) -> None:
    if not directory.exists():
        raise StoreError(f"there is no store at {directory}", "no_store", path=str(directory))
    if not (directory / disk.CATALOG_NAME).is_file():
        raise StoreError(f"{directory} is not an hdstore store: it has no {disk.CATALOG_NAME}", "not_a_store")
