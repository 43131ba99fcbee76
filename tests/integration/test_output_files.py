"""Exports overwrite no corpus, keep file modes, and have the format that their name implies."""

import numpy as np
import pytest

import hdstore
from tests.support.helpers import OWLS_TREE, run_command
from tests.support.system import get_mode


@pytest.mark.parametrize("is_linked", [False, True])
def test_export_refuses_a_corpus_file_imported_under_another_name(is_linked, topic_store, tmp_path):
    path = tmp_path / "owls.txt"
    output_path = path
    path.write_text(OWLS_TREE)
    topic_store.import_files(path, name="owls")
    if is_linked:
        (output_path := tmp_path / "link.txt").symlink_to(path)
    with pytest.raises(hdstore.FileError):
        topic_store.export(output_path)
    assert path.read_text() == OWLS_TREE


def test_export_keeps_the_mode_of_the_file_that_it_replaces(topic_store, tmp_path):
    topic_store.export(path := tmp_path / "vectors.txt")
    path.chmod(0o600)
    assert run_command("export", topic_store.path, path, umask=0o022).returncode == 0
    assert get_mode(path) == 0o600


@pytest.mark.parametrize("name", ["vectors.bin.gz", "vectors.txt.gz"])
def test_gensim_loads_a_compressed_export(name, topic_store, tmp_path):
    keyed_vectors = pytest.importorskip("gensim.models").KeyedVectors
    topic_store.export(tmp_path / name)
    loaded = keyed_vectors.load_word2vec_format(tmp_path / name, binary=".bin" in name)
    expected = topic_store.to_gensim()
    assert loaded.index_to_key == expected.index_to_key
    assert np.allclose(loaded.vectors, expected.vectors, atol=1e-5)
