"""Sentence vectors and sentence search."""

import functools
import itertools
import json
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import hdstore
from hdstore.embeddings import sentence_index
from hdstore.embeddings.hashing import make_symbols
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
    assert first.sentence.text == "dog chased judge" and first.score > second.score + 0.015


def test_search_by_vector_agrees_with_an_exact_scan(random_store):
    sentences = list(random_store.sentences())[:700]
    random_store.add(sentences, "copy", metadata={"part": "copy"})
    matrix = np.array(list(map(random_store.encode_sentence, sentences)))
    hits = []
    assert matrix.dtype == np.float32 and np.allclose(np.linalg.norm(matrix, axis=1), 1)
    for index in range(0, 690, 23):
        rows = random_store.search_sentences(matrix[index], where={"part": "copy"})
        assert rows == random_store.search_sentences(matrix[index], source="copy")
        assert {row.sentence.source for row in rows} == {"copy"} and rows[0].score == pytest.approx(1)
        assert [row.score for row in rows] == pytest.approx(
            [random_store.encode_sentence(row.sentence) @ matrix[index] for row in rows], abs=1e-5
        )
        hits += [row.score >= np.sort(matrix @ matrix[index])[-10] - 1e-5 for row in rows]
    assert len(hits) == 300 and np.mean(hits) >= 0.95
    assert sum(path.stat().st_size for path in list_segment_files(random_store)) < 250 * 4700
    assert list(pd.DataFrame(rows).columns) == ["sentence", "score"]


def compute_reference_scores(store, query, sentences):
    """Return the documented score by the sentence's text. A one-word sentence's vector is its filler times a role."""
    counts = Counter(word.lower() for sentence in store.sentences() for word in sentence.words)
    role = 1 + 0.35 * make_symbols("path", ["_"], store.info().thesaurus.dimensions, store.settings.seed)[0]

    @functools.cache
    def compute_filler(word):
        filler = store.encode_sentence(format_conllu(f"{word} _ X 0 root")) / role
        return filler / np.linalg.norm(filler)

    weights = {word: np.log1p(counts.total() / (40 * (counts[word] + 30))) ** 3 for word in query.words}
    scores = {}
    for sentence in sentences:
        coverage = sum(
            weight * max(compute_filler(word) @ compute_filler(other) for other in sentence.words)
            for word, weight in weights.items()
        )
        cosine = store.encode_sentence(query) @ store.encode_sentence(sentence)
        scores[sentence.text] = (2 * coverage / sum(weights.values()) + cosine) / 3
    return scores


def test_search_by_sentence_has_the_documented_score(built_store):
    sentences = list(built_store.sentences(limit=60))
    built_store.add(sentences, "copy")
    hits = []
    for query in sentences[:3]:
        expected = compute_reference_scores(built_store, query, sentences)
        rows = built_store.search_sentences(query, 5, source="copy")
        assert rows[0].sentence.text == query.text and rows[0].score == pytest.approx(1)
        assert [row.score for row in rows] == pytest.approx([expected[row.sentence.text] for row in rows], abs=1e-4)
        hits += [row.score >= sorted(expected.values())[-5] - 1e-4 for row in rows]
    assert len(hits) == 15 and np.mean(hits) >= 0.8


@pytest.mark.parametrize("is_parsed", [True, False])
def test_a_topic_word_outweighs_the_frequent_words_of_a_question(is_parsed, store):
    rng = random.Random(0)
    frequent = ["what", "should", "we", "do", "about", "it", "this", "can", "they", "now"]
    others = [f"{first}{second}{third}" for first, second, third in itertools.product("bdgklmp", "aeiou", "nrstx")]
    texts = [rng.sample(frequent, 5) for _ in range(600)] + [rng.sample(others, 12) for _ in range(600)]
    texts += [[*rng.sample(others, 25), "unemployment"] for _ in range(30)]
    if is_parsed:
        store.add(["(S " + " ".join(f"(NN {word})" for word in words) + ")" for words in texts])
    else:
        store.add(list(map(" ".join, texts)), format="text")
    rows = store.search_sentences("What should we do about unemployment?")
    assert ["unemployment" in row.sentence.words for row in rows] == [True] * 10


def test_a_filter_gives_k_rows_although_none_has_a_word_of_the_query(built_store):
    built_store.add([OWLS_TREE] * 30, "owls")
    built_store.add([BEES_TREE] * 12, "bees")
    assert [row.sentence.source for row in built_store.search_sentences("owls", source="bees")] == ["bees"] * 10


@pytest.mark.parametrize("language", [None, "en"])
@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("Mice", ["mice"]),
        ("telescopes", ["telescope"]),
        ("don't", ["do", "n't"]),
        ("Japan’s", ["Japan", "'s"]),
        ("l'eau", ["l'", "eau"]),
        ("zum", ["zu", "dem"]),
    ],
)
def test_a_store_of_trees_reads_a_plain_query_with_its_own_tokens_and_lemmas(query, words, language, tmp_path):
    lemmas = {"mice": "rodent", "n't": "nicht", "l'": "le", "dem": "der"}
    rows = [f"{word} {lemmas.get(word, word)} X 0 root" for word in words]
    tree = format_conllu(rows[0], *(row.replace("0 root", "1 dep") for row in rows[1:]))
    with hdstore.create(tmp_path / "trees.hd", 64, language=language) as store:
        store.add([format_conllu(row) for row in rows])
        store.add("1-2\tzum\t_\t_\t_\t_\t_\t_\t_\t_\n" + format_conllu("zu zu X 2 case", "dem der X 0 root"))
        assert store.encode_sentence(query) @ store.encode_sentence(tree) > 0.9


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
    for options in ([], ["--parse", pipeline]):
        result = cli("search", built_store.path, "Owls hunt mice", *options, "-k", "1")
        assert result.stdout.split("\t")[1:3] == ["Owls hunt mice", "owls"] and "do not occur" not in result.stderr
    assert "main words do not occur in the store" in cli("search", built_store.path, "the quokka").stderr
