"""Sentence vectors and sentence search."""

import json

import numpy as np
import pandas as pd
import pytest

import hdstore
from hdstore.embeddings import sentence_index
from hdstore.storage.caches import CacheDirectory
from tests.embeddings.helpers import format_conllu
from tests.support.helpers import BEES_TREE, OWLS_TREE, flip_bits, read_files


def format_active(subject, object_):
    return format_conllu(
        f"{subject} {subject} NOUN 2 nsubj", "chased chase VERB 0 root", f"{object_} {object_} NOUN 2 obj"
    )


def list_segment_files(store):
    return sorted(store.path.glob("index/sentences-*"))


@pytest.mark.parametrize(
    "query",
    [
        format_active("cat", "judge"),
        format_conllu(
            *("judge judge NOUN 3 nsubj:pass", "was be AUX 3 aux:pass", "chased chase VERB 0 root"),
            *("by by ADP 5 case", "dog dog NOUN 3 obl:agent"),
        ),
        "(S (NP (NNS dogs)) (VP (VBD chased) (NP (NN judge))))",
    ],
)
def test_a_paraphrase_ranks_above_the_reversed_sentence(query, inflected_store):
    inflected_store.add([format_active("judge", "dog"), format_active("dog", "judge")], "pair")
    first, second = inflected_store.search_sentences(query, source="pair")
    assert first.sentence.text == "dog chased judge" and first.score > second.score + 0.05


def test_search_agrees_with_an_exact_scan(random_store):
    sentences = list(random_store.sentences())[:700]
    random_store.add(sentences, "copy", metadata={"part": "copy"})
    matrix = np.array(list(map(random_store.encode_sentence, sentences)))
    hits = []
    assert matrix.dtype == np.float32 and np.allclose(np.linalg.norm(matrix, axis=1), 1)
    for index in range(0, 690, 23):
        rows = random_store.search_sentences(sentences[index], where={"part": "copy"})
        by_vector = random_store.search_sentences(matrix[index], source="copy")
        assert [row.sentence for row in rows] == [row.sentence for row in by_vector]
        assert {row.sentence.source for row in rows} == {"copy"} and rows[0].score == pytest.approx(1)
        assert [row.score for row in rows] == pytest.approx(
            [random_store.encode_sentence(row.sentence) @ matrix[index] for row in rows], abs=1e-5
        )
        hits += [row.score >= np.sort(matrix @ matrix[index])[-10] - 1e-5 for row in rows]
    assert len(hits) == 300 and np.mean(hits) >= 0.95
    assert sum(path.stat().st_size for path in list_segment_files(random_store)) < 250 * 4700
    assert list(pd.DataFrame(rows).columns) == ["sentence", "score"]


def test_the_index_follows_adds_and_removals(random_store, monkeypatch):
    monkeypatch.setattr(sentence_index, "_MAX_TAIL_TOKENS", 5)
    assert not list_segment_files(random_store)
    random_store.search_sentences(OWLS_TREE)
    (base,) = list_segment_files(random_store)
    base_data = base.read_bytes()
    for number in range(20):
        random_store.add(tree := format_active(f"owl{number}", f"mouse{number}"), f"feed{number}")
        assert random_store.search_sentences(tree)[0].sentence.source == f"feed{number}"
    assert base.read_bytes() == base_data and 1 < len(list_segment_files(random_store)) < 7
    random_store.remove("feed3")
    everything = random_store.search_sentences(format_active("owl3", "mouse3"), 10**6)
    assert len(everything) == 4019 and "feed3" not in {row.sentence.source for row in everything}
    random_store.compact()
    assert not list_segment_files(random_store)
    assert random_store.search_sentences(tree)[0].sentence.source == "feed19"


def test_a_search_does_not_wait_while_the_index_is_rebuilt(built_store, monkeypatch):
    built_store.search_sentences(OWLS_TREE)
    built_store.add([OWLS_TREE, *built_store.sentences(limit=5)], "owls")
    monkeypatch.setattr(sentence_index.SentenceIndex, "update_segments", lambda *arguments, rebuild: None)
    built_store.reindex(full=True)
    files = read_files(built_store.path / "index")
    with CacheDirectory(built_store._database).lock_kind("sentences", 0, required=True):
        rows = built_store.search_sentences(built_store.sentences()[0], 3)
        assert (
            rows[0].score == pytest.approx(1) and built_store.search_sentences(OWLS_TREE)[0].sentence.source == "owls"
        )
    assert read_files(built_store.path / "index") == files
    assert [row.score for row in built_store.search_sentences(built_store.sentences()[0], 3)] == [
        row.score for row in rows
    ]
    assert read_files(built_store.path / "index") != files


def test_segments_may_end_inside_a_sentence(built_store, monkeypatch):
    monkeypatch.setattr(sentence_index, "_SEGMENT_TOKENS", 500)
    assert len({row.sentence.line for row in built_store.search_sentences(OWLS_TREE, 1000)}) == 400
    assert len(list_segment_files(built_store)) == 6


def test_a_damaged_segment_is_rebuilt(built_store):
    expected = built_store.search_sentences(OWLS_TREE)
    files = read_files(built_store.path / "index")
    flip_bits(list_segment_files(built_store)[0], 9000)
    with hdstore.open(built_store.path) as store:
        assert store.search_sentences(OWLS_TREE) == expected
    assert read_files(built_store.path / "index") == files


def test_sentences_are_found_without_any_thesaurus_word(store):
    store.add([BEES_TREE, OWLS_TREE])
    assert store.search_sentences("(S (NP (NNS owls)) (VP (VBP sleep)))")[0].sentence.words[0] == "Owls"


def test_invalid_queries(built_store):
    for query in (np.ones(5), np.ones((2, 5)), np.ones((2, 2, 608)), None, [OWLS_TREE, None], OWLS_TREE + BEES_TREE):
        with pytest.raises(hdstore.ArgumentError):
            built_store.search_sentences(query)
    with pytest.raises(hdstore.ArgumentError, match="genre"):
        built_store.search_sentences(OWLS_TREE, where={"genre": "news"})


def test_search_command(built_store, cli, pipeline):
    built_store.add(OWLS_TREE, "owls", metadata={"genre": "nature"})
    (row,) = json.loads(cli("search", built_store.path, BEES_TREE, "--where", "genre=nature", "--json").stdout)
    assert row["sentence"]["text"] == "Owls hunt mice"
    assert "--parse" in cli("search", built_store.path, "Owls hunt mice").stderr
    result = cli("search", built_store.path, "Owls hunt mice", "--parse", pipeline, "-k", "1")
    assert result.stdout.split("\t")[1:3] == ["Owls hunt mice", "owls"]
