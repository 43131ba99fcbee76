"""Old SQLite versions, file systems without F_FULLFSYNC, and lock timeouts."""

import errno
import fcntl
import os
import re
import sqlite3
import sys
from contextlib import closing

import pytest
from filelock import FileLock

import hdstore
from tests.support.helpers import BEES_TREE, OWLS_TREE, run_command

SYNTAX_AFTER_3_32 = re.compile(
    r"\b(sqlite_schema|RETURNING|STRICT|MATERIALIZED|DROP COLUMN|(RIGHT|FULL) JOIN|DISTINCT FROM)\b|^UPDATE[^(]* FROM ",
    re.IGNORECASE,
)
HANG_TIMEOUT_SECONDS = 25  # below every default lock timeout


def configure_connections(monkeypatch, configure):
    """Call `configure` with each new SQLite connection."""

    def connect(*arguments, original=sqlite3.connect, **options):
        connection = original(*arguments, **options)
        configure(connection)
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect)


def test_no_statement_needs_a_version_after_3_32(tmp_path, monkeypatch):
    statements = set()
    configure_connections(monkeypatch, lambda connection: connection.set_trace_callback(statements.add))
    hdstore.create(tmp_path / "store", 64).close()
    with hdstore.open(tmp_path / "store") as store:
        store.add([OWLS_TREE, BEES_TREE] * 10, "feed")
        store.analogy("owls", "hunt", "bees", why=True)
        store.remove("feed")
        store.compact()
        store.verify(deep=True)
    assert len(statements) > 20
    assert [statement for statement in statements if SYNTAX_AFTER_3_32.search(statement)] == []


def test_an_older_sqlite_is_refused_by_version(store, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    for operation in (lambda: hdstore.open(store.path), lambda: hdstore.create(tmp_path / "new")):
        with pytest.raises(hdstore.StoreError, match=r"3\.31\.1") as caught:
            operation()
        assert "3.32" in str(caught.value) and not isinstance(caught.value, hdstore.DamageError)
    assert not (tmp_path / "new").exists()


def test_an_sqlite_error_that_is_not_corruption_is_not_damage(store, monkeypatch):
    store.close()
    configure_connections(monkeypatch, lambda connection: connection.set_progress_handler(lambda: 1, 1))
    with pytest.raises(hdstore.StoreError, match="interrupted") as caught:
        hdstore.open(store.path)
    assert not isinstance(caught.value, hdstore.DamageError)


def test_a_commit_falls_back_to_fsync_without_fullfsync(store, monkeypatch):
    def reject_command(descriptor, command):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    synced_descriptors = []
    store.add([OWLS_TREE] * 20)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
        patch.setattr(fcntl, "fcntl", reject_command)
        patch.setattr(os, "fsync", synced_descriptors.append)
        store.add([BEES_TREE] * 20)
    assert synced_descriptors and "bees" in store


def test_timeout_applies_to_the_lock_of_a_new_store(tmp_path):
    with FileLock(tmp_path / "writer.lock"):
        result = run_command("init", tmp_path, "--timeout", 0.1, timeout=HANG_TIMEOUT_SECONDS)
    assert result.returncode == 1 and "0.1 s" in result.stderr


@pytest.mark.parametrize("command", ["import - --name pipe", "compact"])
def test_timeout_applies_to_the_sqlite_lock(command, store):
    name, *rest = command.split()
    arguments = [name, store.path, *rest, "--timeout", 0.1]
    with closing(sqlite3.connect(store.path / "catalog.sqlite", isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        result = run_command(*arguments, input=OWLS_TREE, timeout=HANG_TIMEOUT_SECONDS)
    assert result.returncode == 1 and "Traceback" not in result.stderr and len(store) == 0


@pytest.mark.parametrize(
    ("arguments", "shell_input"),
    [("demo --timeout 0.1", ""), ("shell --timeout 0.1", "compact\n"), ("shell", "compact --timeout 0.1\n")],
)
def test_demo_and_shell_use_the_resource_flags(arguments, shell_input, store):
    with FileLock(store.path / "writer.lock"):
        result = run_command(*arguments.split(), store.path, input=shell_input, timeout=HANG_TIMEOUT_SECONDS)
    assert "0.1 s" in result.stderr
