"""Model-written requests, with the counts that Grew gives: 1.20.0 for requests.tsv, and 1.22.0 for the other file.

The rows with a note differ from it on purpose.
"""

import functools

import pytest

import hdstore
from tests.support.helpers import DATA_DIRECTORY

ROWS = [
    line.split("\t")[:3]
    for name in ("requests.tsv", "requests-1.22.tsv")
    for line in (DATA_DIRECTORY / "query-cases" / name).read_text("utf-8").splitlines()[1:]
]


@pytest.fixture(scope="module")
def get_store(tmp_path_factory):
    stores = []

    @functools.cache
    def import_file(path):
        stores.append(hdstore.create(tmp_path_factory.mktemp("cases") / "s", 64, max_path=1))
        stores[-1].import_files(path)
        return stores[-1]

    yield import_file
    for store in stores:
        store.close()


@pytest.mark.xdist_group("pattern_cases")
@pytest.mark.parametrize(("corpus", "text", "count"), ROWS)
def test_request_has_grews_count(request, get_store, corpus, text, count):
    directory, _, name = corpus.partition("/")
    store = get_store(request.getfixturevalue("corpora") / name if directory == "corpora" else DATA_DIRECTORY / corpus)
    assert store.count_matches(text) == int(count)
    matches = store.find_matches(text, limit=3)
    assert (len(matches), matches.total) == (min(3, int(count)), int(count))
