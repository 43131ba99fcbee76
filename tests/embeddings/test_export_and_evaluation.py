"""Export and evaluation, checked against gensim."""

import io
import lzma
import random

import numpy as np
import pytest
from gensim.models import KeyedVectors

import hdstore
from tests.support.helpers import OWLS_TREE, TOPICS

WHITESPACE_WORDS = ["new york", "new_york", "new\u00a0york", "new_york~2", "100%"]


@pytest.fixture
def whitespace_word_store(built_store):
    built_store.add(
        [f"1\t{word}\t_\tNN\t_\t_\t0\t_\t_\t_\n2\tcity\t_\tNN\t_\t_\t1\t_\t_\t_\n" for word in WHITESPACE_WORDS] * 5,
        "s",
        mix=True,
    )
    return built_store


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin"])
def test_word2vec_files_keep_every_word_apart(name, whitespace_word_store, tmp_path):
    done = whitespace_word_store.export(tmp_path / name)
    expected = whitespace_word_store.to_gensim()
    loaded = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name.endswith("bin"))
    assert expected.index_to_key == whitespace_word_store.words(min_count=5)
    assert done.renamed.keys() == {"new york", "new\u00a0york"}
    assert loaded.index_to_key == [done.renamed.get(word, word) for word in expected.index_to_key]
    assert np.allclose(loaded.vectors, expected.vectors, atol=1e-6)


def test_npz_and_tsv_keep_words_as_they_are(whitespace_word_store, tmp_path):
    expected = whitespace_word_store.to_gensim()
    with np.load(whitespace_word_store.export(tmp_path / "v.npz").files[0]) as arrays:
        assert arrays["words"].tolist() == expected.index_to_key and np.array_equal(arrays["vectors"], expected.vectors)
    vectors, metadata = whitespace_word_store.export(tmp_path / "v.tsv").files
    assert np.allclose(np.loadtxt(vectors, delimiter="\t"), expected.vectors, atol=1e-6)
    assert [line.split("\t")[0] for line in metadata.read_text("utf-8").splitlines()[1:]] == expected.index_to_key


@pytest.mark.parametrize("name", ["m.txt", "m.npz"])
def test_memory_vectors_are_exact(name, built_store, tmp_path):
    built_store.export(tmp_path / name, vectors="memory")
    found = (
        np.load(tmp_path / name)["vectors"]
        if name == "m.npz"
        else KeyedVectors.load_word2vec_format(tmp_path / name).vectors
    )
    assert np.array_equal(found, list(map(built_store.memory_vector, built_store)))


def test_compressed_files(built_store, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    expected = built_store.to_gensim().vectors
    files = [path for name in ("~/v.bin.gz", "~/v.npz.xz", "~/v.tsv.bz2") for path in built_store.export(name).files]
    assert files == [tmp_path / name for name in ("v.bin.gz", "v.npz.xz", "v.tsv.bz2", "v.metadata.tsv.bz2")]
    assert np.array_equal(KeyedVectors.load_word2vec_format(str(files[0]), binary=True).vectors, expected)
    assert np.array_equal(np.load(io.BytesIO(lzma.decompress(files[1].read_bytes())))["vectors"], expected)
    assert np.allclose(np.loadtxt(files[2]), expected, atol=1e-6)


def test_a_plot_labels_words_and_their_neighbors(built_store, tmp_path):
    figure = built_store.plot("Dog", "car", output=tmp_path / "map.svg", k=3)
    assert {label.get_text() for label in figure.axes[0].texts} == {*TOPICS[0][0], *TOPICS[1][0]}
    assert "tractor" in (tmp_path / "map.svg").read_text()


def test_export_spares_corpora_and_stores(built_store, tmp_path):
    (tmp_path / "owls.mrg").write_text(OWLS_TREE)
    built_store.import_files(tmp_path / "owls.mrg")
    for path in (tmp_path / "owls.mrg", built_store.path / "catalog.sqlite", tmp_path / "missing" / "v.txt", tmp_path):
        with pytest.raises(hdstore.FileError):
            built_store.export(path)
    assert (tmp_path / "owls.mrg").read_text() == OWLS_TREE


def test_scores_agree_with_gensim(built_store, tmp_path):
    rng = random.Random(0)
    vectors = built_store.to_gensim()
    words = [*vectors.index_to_key, "unseen"]
    pairs = tmp_path / "pairs.tsv"
    questions = tmp_path / "questions.txt"
    pairs.write_text(
        "# a\tb\trating\n" + "".join("{}\t{}\t{}\n".format(*rng.sample(words, 2), n % 9).title() for n in range(99))
    )
    rows = [rng.sample(words[:-1], 3) for _ in range(200)]
    rows = [[a, b, c, rng.choice([vectors.most_similar([b, c], [a])[0][0], *words[-2:]])] for a, b, c in rows]
    questions.write_text(
        "".join(
            f": {name}\n" + "".join(" ".join(row) + "\n" for row in rows[at::2])
            for at, name in enumerate(["family", "gram1"])
        )
    )
    correlation, *parts = built_store.evaluate(pairs, questions, method="offset")
    _, spearman, unknown = vectors.evaluate_word_pairs(pairs)
    assert (correlation.score, correlation.coverage) == pytest.approx((spearman.statistic, 1 - unknown / 100), abs=1e-4)
    accuracy, sections = vectors.evaluate_word_analogies(questions)
    assert [part.section for part in parts] == ["family", "gram1", "semantic", "syntactic", "all"]
    assert parts[-1].score == pytest.approx(accuracy) and 0 < accuracy < 1
    assert parts[0].covered == len(sections[0]["correct"] + sections[0]["incorrect"])


@pytest.mark.parametrize(
    "layout",
    [
        "word1\tword2\tPOS\tSimLex999\tconc\n|{a}\t{b}\tN\t{score}\t4.2\n",
        "\ufeffWord 1,Word 2,Human (mean)\r\n|{a},{b},{score}\r\n",
        'A title\n\n|"{a}";"{b}";{comma}\n;;\n',
        "|{a}-n {b}-n {score}\n",
        ",word1,word2,similarity\n|7,{a},{b},{score}\n",
        "Word 1,Word 2,Human (mean),1,2\n|{a},{b},{score},5,5\n",
        "Ratings of 2014\nfirst,second,rating\n|{a},{b},{score}\n",
    ],
)
def test_word_pairs_as_they_are_published(layout, built_store, tmp_path):
    head, row = layout.split("|")
    rated = [("dog", "cat", 9.5), ("dog", "judge", 1.25), ("dog", "unseen", 3.0)]
    rows = (row.format(a=a, b=b, score=score, comma=str(score).replace(".", ",")) for a, b, score in rated)
    (tmp_path / "pairs").write_bytes((head + "".join(rows)).encode())
    assert built_store.evaluate(tmp_path / "pairs")[0][3:6] == (pytest.approx(1), 2, 3)


@pytest.mark.parametrize(
    "content",
    [
        "dog cat 9\ndog judge x\ncat goat 3\n",
        ": a\ndog cat judge\n",
        "a,b,rating\ndog,cat,n/a\ndog,judge,1\ncat,goat,3\n",
        "a,b,rating\ndog,cat,\ndog,judge,1\ncat,goat,3\n",
        "a,b,rating,spread\ndog,cat,,2\ndog,judge,1,2\ncat,goat,3,2\n",
        "a,b,rating,spread\ndog,cat,NaN,2\ndog,judge,1,2\ncat,goat,3,2\n",
    ],
)
def test_a_bad_row_is_named(content, built_store, tmp_path):
    (tmp_path / "set").write_text(content)
    with pytest.raises(hdstore.ParseError, match="line 2"):
        built_store.evaluate(tmp_path / "set")
