"""Several users of one store."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import hdstore
from tests.support.helpers import BEES_TREE, OWLS_TREE, generate_topic_sentences
from tests.support.system import requires_root, run_as_user

pytestmark = requires_root

OWNER_ID = 61_001
COLLEAGUE_ID = 61_002
GROUP_ID = 61_000


def create_store(path):
    with hdstore.create(path, 64) as store:
        store.add(list(generate_topic_sentences(0, 200)))


def query_store(path):
    with hdstore.open(path) as store:
        assert store.sketch("dog") and store.similar("dog")
        assert store.cleanup(store.environment_vector("dog"))[0].word == "dog"


def compact_store(path):
    with hdstore.open(path) as store:
        store.add(BEES_TREE)
        store.compact()
        store.reindex()


def write_store(path):
    with hdstore.open(path, timeout=1) as store:
        store.add(OWLS_TREE, "owls")
        store.reindex(full=True)
        store.remove("owls")
        store.compact()
        assert store.verify(deep=True).ok


@pytest.fixture
def shared_path(tmp_path):
    """The path of a new store in a directory that a group may write."""
    for function in (create_store, query_store, compact_store, write_store):  # load every lazily imported module
        function(tmp_path / "warm-up")
    directory = Path(tempfile.mkdtemp())
    os.chown(directory, OWNER_ID, GROUP_ID)
    directory.chmod(0o2775)
    yield directory / "store"
    shutil.rmtree(directory)


def test_a_query_by_another_user_does_not_lock_the_owner_out(shared_path):
    run_as_user(OWNER_ID, GROUP_ID, lambda: create_store(shared_path))
    shared_path.chmod(0o2775)
    run_as_user(COLLEAGUE_ID, GROUP_ID, lambda: query_store(shared_path))
    run_as_user(OWNER_ID, GROUP_ID, lambda: write_store(shared_path))


@pytest.mark.parametrize("operation", [query_store, compact_store])
def test_root_does_not_lock_the_owner_out(operation, shared_path):
    run_as_user(OWNER_ID, GROUP_ID, lambda: create_store(shared_path))
    run_as_user(0, 0, lambda: operation(shared_path), umask=0o077)
    run_as_user(OWNER_ID, GROUP_ID, lambda: write_store(shared_path))


def test_users_with_different_umasks_can_both_write_a_group_writable_store(shared_path):
    run_as_user(OWNER_ID, GROUP_ID, lambda: create_store(shared_path), umask=0o002)
    for user_id in (COLLEAGUE_ID, OWNER_ID, COLLEAGUE_ID):
        run_as_user(user_id, GROUP_ID, lambda: write_store(shared_path))
