import pytest

from tests.support.helpers import write_treebank


@pytest.fixture
def corpus_trees(tmp_path):
    """The trees of old/a.mrg and old/b.mrg, by file name."""
    (tmp_path / "old").mkdir()
    return {name: write_treebank(tmp_path / "old" / name, seed) for seed, name in enumerate(["a.mrg", "b.mrg"])}
