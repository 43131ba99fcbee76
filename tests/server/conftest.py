import shutil
import threading

import pytest

import hdstore
from hdstore.server import backend
from tests.server.corpus import OWLS_TREE, create_store, run_site


@pytest.fixture(scope="session")
def store_path(tmp_path_factory):
    path = create_store(tmp_path_factory.mktemp("server") / "site.hd")
    with hdstore.open(path) as store:
        store.reindex()
        store.search_sentences(OWLS_TREE)
        store.find_senses("dog")
    return path


@pytest.fixture(scope="module")
def client(store_path):
    with run_site(store_path) as (_, client):
        yield client


@pytest.fixture
def store(store_path):
    """A second handle on the served store, which gives the expected results."""
    with hdstore.open(store_path) as store:
        yield store


@pytest.fixture
def copied_path(store_path, tmp_path):
    return shutil.copytree(store_path, tmp_path / "copy.hd")


@pytest.fixture
def paused_build(tmp_path, monkeypatch):
    """Yield a client, and an event. The site's first thesaurus build stops at 25% until that event is set."""
    from hdstore.embeddings import training

    resumed = threading.Event()
    train_thesaurus = training.train_thesaurus

    def train_after_pause(corpus):
        with corpus.resources.progress.task("Building the thesaurus", 4) as advance:
            advance(1)
            resumed.wait(120)
        return train_thesaurus(corpus)

    monkeypatch.setattr(training, "train_thesaurus", train_after_pause)
    monkeypatch.setattr(backend, "_MAX_BUILD_WAIT_SECONDS", 0)
    with run_site(create_store(tmp_path / "new.hd")) as (_, client):
        yield client, resumed
        resumed.set()
