"""Real treebanks. They belong to others and are not in the repository, so these skip without them."""

import pytest

import hdstore
from benchmarks.analogy_poster import measure_agreement

COUNTS = {
    "bnc1000": (999, 28_267, 7_298),
    "gum": (4_636, 98_363, 11_889),
    "craft": (30_830, 793_651, 24_298),
    "ewt": (2_001, 25_147, 4_813),
    "mixed": (186_845, 4_405_004, 87_555),
}
TABLE_1 = [
    "shoes socks mosses ferns",
    "canoes fleet elephants herd",
    "resonant frequency magnetic field",
    "basked glow luxuriating feel",
]


@pytest.mark.parametrize("name", COUNTS)
def test_counts(name, corpora, tmp_path):
    with hdstore.create(tmp_path / "s", 64) as store:
        store.import_files(corpora / name, skip_bad=name == "bnc1000")
        assert store.info()[3:6] == COUNTS[name]


def test_the_posters_corpus(corpora, tmp_path, cli):
    refused = cli("import", tmp_path / "s", corpora / "bnc1000")
    assert refused.returncode == 1 and "line 1110" in refused.stderr
    assert cli("import", tmp_path / "s", corpora / "bnc1000", "--skip-bad").returncode == 0
    with hdstore.open(tmp_path / "s") as store:
        for *question, answer in map(str.split, TABLE_1):
            assert store.analogy(*question)[0].word == store.analogy(*question, rank="count")[0].word == answer
        assert measure_agreement(store, "vector", by_token=False) >= 0.9
