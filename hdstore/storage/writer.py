"""The commit protocol, for the one caller that holds the writer lock."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from hdstore.errors import BusyError, DamageError
from hdstore.storage import disk
from hdstore.storage.connections import set_busy_timeout
from hdstore.storage.directory import SCRATCH_PREFIX, make_replaced_error
from hdstore.storage.mapped_file import FILE_NAME_PATTERN
from hdstore.storage.snapshot import HandleContext, Snapshot
from hdstore.storage.transaction import Transaction

_MARKER_NAME = "writing"  # this file outlives a transaction only if the transaction failed or was killed
_LAST_COMMIT_KEY = "last_commit"
_CHECKPOINT_THRESHOLD_BYTES = 8 << 20  # of log, or of freed space
_CHECKPOINT_TIMEOUT_SECONDS = 0.5


class Writer:
    """`check_store` raises if the store was replaced or has another format. It runs before each commit."""

    def __init__(
        self, connection: sqlite3.Connection, context: HandleContext, check_store: Callable[[], None], timeout: float
    ) -> None:
        self.connection = connection
        self.context = context
        self._check_store = check_store
        self._busy_seconds = timeout

    @contextmanager
    def begin_transaction(self) -> Iterator[Transaction]:
        """A transaction that changes nothing makes no commit."""
        with self.mark_in_progress(), self._begin_unmarked() as transaction:
            yield transaction
        with suppress(OSError, sqlite3.Error):  # the commit is durable whatever happens here
            if self._get_log_size() > _CHECKPOINT_THRESHOLD_BYTES:
                self._try_checkpoint()

    def check_history(self) -> None:
        """Raise `StoreError` if the catalog has lost the handle's last commit, as after restoring a copy over it.

        A repair starts a new history, but also a new generation.
        """
        if last := self.context.memo.get(_LAST_COMMIT_KEY):
            generation, commit = last
            snapshot = Snapshot(self.connection, self.context)
            with suppress(DamageError):  # the damaged history must not prevent its repair
                if snapshot.generation == generation and not snapshot.descends_from(commit):
                    raise make_replaced_error(self.context.directory)

    @contextmanager
    def mark_in_progress(self) -> Iterator[None]:
        """Wrap any change to the data files.

        A killed writer may have left a commit in the log without announcing it, and recovery would revive that commit
        after its data had been overwritten. If the marker shows such a writer, an empty commit replaces those frames.
        """
        marker = self.context.directory / _MARKER_NAME
        if marker.exists():
            self.connection.execute("BEGIN IMMEDIATE")
            self.connection.execute("PRAGMA user_version=0")  # rewrites the first page, in any format
            self.connection.commit()
        else:
            marker.touch()
        yield
        with suppress(OSError):
            marker.unlink()

    def replace_catalog(self, source: sqlite3.Connection) -> None:
        """Overwrite the whole catalog with a copy of `source`, in one commit."""

        def check_status(status: int, remaining_count: int, total_count: int) -> None:
            if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):  # the driver would retry indefinitely
                raise BusyError(f"another program holds a write lock on the catalog of {self.context.directory}")

        self._check_store()
        source.backup(self.connection, progress=check_status)

    def checkpoint(self, timeout: float) -> bool:
        """Empty the log, waiting up to `timeout` seconds for readers. True means that none sees an earlier commit."""
        set_busy_timeout(self.connection, timeout)
        try:
            return self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0] == 0
        finally:
            set_busy_timeout(self.connection, self._busy_seconds)

    def delete_unused_files(self) -> None:
        """Delete superseded data files and the scratch directories of killed processes, but no other file."""
        with self.mark_in_progress():
            current_names = Snapshot(self.connection, self.context).state.file_names.values()
            for path in self.context.directory.iterdir():
                if FILE_NAME_PATTERN.fullmatch(path.name) and path.name not in current_names:
                    with suppress(PermissionError):  # on Windows, while a reader has it mapped
                        path.unlink()
        self.delete_scratch_directories()

    def delete_scratch_directories(self) -> None:
        for path in self.context.directory.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(path, ignore_errors=True)

    def _try_checkpoint(self) -> bool:
        """After a long reader has blocked a checkpoint, wait for it again only when the log has grown further."""
        size = self._get_log_size()
        blocked_size = self.context.memo.get("blocked_log_size", 0)
        should_wait = not blocked_size or size >= blocked_size + _CHECKPOINT_THRESHOLD_BYTES
        succeeded = self.checkpoint(_CHECKPOINT_TIMEOUT_SECONDS if should_wait else 0)
        self.context.memo["blocked_log_size"] = 0 if succeeded else size if should_wait else blocked_size
        return succeeded

    def _get_log_size(self) -> int:
        return disk.get_file_size(self.context.directory / disk.LOG_NAME)

    @contextmanager
    def _begin_unmarked(self) -> Iterator[Transaction]:
        self._check_store()
        with closing(Transaction(self.connection, self.context)) as transaction:  # the lock keeps this state current
            state = transaction.state
            if state.pending_bytes > _CHECKPOINT_THRESHOLD_BYTES and self._try_checkpoint():
                state.reusable_commit = state.commit.number
                state.pending_bytes = 0
            self.connection.execute("BEGIN IMMEDIATE")
            try:
                yield transaction
                if not transaction.has_changes():
                    self.connection.rollback()
                    return
                transaction.prepare_commit()
                self._check_store()
            except BaseException:
                transaction.discard_appended_bytes()
                self.connection.rollback()
                raise
            self.connection.commit()
            self.context.memo[_LAST_COMMIT_KEY] = transaction.generation, transaction.commit
