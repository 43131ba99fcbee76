"""The ranking and the score of similar words."""

import csv
import itertools
import json
import random
import string

import numpy as np
import pytest

import hdstore
from hdstore.corpus.lexemes import TAG_MASK, resolve_spelling
from hdstore.embeddings.derivations import blend_derivations
from hdstore.embeddings.table import normalize_rows
from hdstore.query.neighbors import MIN_CERTAIN_SCORE, rank_neighbors
from hdstore.resources import Resources
from tests.embeddings.helpers import ANIMALS, find_neighbors, format_conllu
from tests.support.helpers import generate_topic_sentences


def generate_words(rng, count):
    return ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(count)]


def test_the_ranking_matches_a_direct_computation(inflected_store):
    counts = {row.word: row.count for row in inflected_store.words(counts=True, lemma=True)}
    answers = inflected_store.similar("dog", 99)
    words = ["dog", *(row.word for row in answers)]
    vectors = inflected_store.get_vectors(words, lemma=True)
    cosines = vectors @ vectors.T
    hubness = np.array([np.sort(np.delete(row, index).clip(0))[-10:].sum() / 10 for index, row in enumerate(cosines)])
    margins = cosines[0] + 0.035 * np.log([counts[word] for word in words]) - 0.45 * hubness
    scores = np.array([row.score for row in answers])
    assert list(scores) == sorted(scores, reverse=True)
    assert np.corrcoef(margins[1:], np.log(scores / (1 - scores)))[0, 1] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("forms", [False, True])
def test_scores_are_probabilities_and_weak_answers_are_marked(forms, inflected_store):
    answers = inflected_store.similar("dog", 99, forms=forms)
    assert all(0 < row.score < 1 and row.uncertain == (row.score < MIN_CERTAIN_SCORE) for row in answers)
    assert not answers[0].uncertain and answers[-1].uncertain
    expected = [inflected_store.similarity("dog", row.word) for row in answers]
    assert [row.similarity for row in answers] == pytest.approx(expected, abs=1e-5)
    assert inflected_store.similar("dog", 2, forms=forms) == answers[:2]


def test_every_output_format_has_the_mark(inflected_store, cli):
    expected = [row.uncertain for row in inflected_store.similar("dog", 99)]
    arguments = "similar", inflected_store.path, "dog", "-k", "99"
    assert [row["uncertain"] for row in json.loads(cli(*arguments, "--json").stdout)["answers"]] == expected
    rows = list(csv.DictReader(cli(*arguments, "--csv").stdout.removeprefix("\ufeff").splitlines()))
    assert list(rows[0]) == ["word", "score", "similarity", "uncertain"]
    assert cli(*arguments, "--why").stdout.count("(uncertain)") == sum(expected)


def test_any_vector_is_ranked_like_a_word(inflected_store):
    expected = [(row.word, pytest.approx(row.score, abs=1e-5)) for row in inflected_store.similar("dog", 5)]
    with inflected_store._thesaurus.open_thesaurus() as thesaurus:
        lexeme = resolve_spelling(thesaurus.corpus, "dog").lexeme
        vector = thesaurus.lexemes.get_vectors([lexeme.id])[0]
        options = {"tag": "NOUN", "frequency": lexeme.frequency, "excluded_lemma_ids": [lexeme.lemma_id]}
        for arguments in ({"lexemes": [lexeme]}, options):
            assert [row[:2] for row in rank_neighbors(thesaurus, vector, 5, **arguments).answers] == expected
        ranking = rank_neighbors(thesaurus, vector, 99)
        assert ranking.answers[0].word == "dog" and len(set(ranking.ids & TAG_MASK)) > 1


def test_shared_letters_do_not_make_lexemes_similar(store):
    """The nouns are used alike. Those of a pair share a random ending, which must not bring them nearer."""
    rng = random.Random(0)
    pairs = [[start[:3] + ending for start in generate_words(rng, 2)] for ending in generate_words(rng, 60)]
    nouns = list(itertools.chain(*pairs))
    adjectives = generate_words(rng, 60)
    phrases = [(rng.choice(adjectives), noun) for noun in nouns * 12]
    store.add([format_conllu(f"{word} {word} ADJ 2 amod", f"{noun} {noun} NOUN 0 root") for word, noun in phrases])
    hit_count = sum(second in find_neighbors(store, first, 5) for first, second in pairs)
    assert hit_count <= 8  # chance gives 2.5


def test_only_a_productive_affix_relates_lemmas():
    stems = generate_words(random.Random(0), 20)
    lemmas = [*stems, *(stem + "ful" for stem in stems), "bank", "bundesbank", "corn", "corner", "ear", "earful"]
    vectors = np.eye(len(lemmas), dtype=np.float32)
    pairs = [*((row, row + 20) for row in range(20)), (40, 41), (42, 43)]
    for first, second in pairs:
        vectors[second, first] = 0.3
    before = normalize_rows(vectors).copy()
    blend_derivations(vectors, np.ones(len(lemmas)), np.arange(len(lemmas)), lemmas, Resources())
    assert all(vectors[first] @ vectors[second] > 0.6 for first, second in pairs[:20])
    assert np.array_equal(vectors[40:], before[40:])


@pytest.mark.parametrize("is_parsed", [True, False])
def test_a_part_of_a_name_ranks_below_whole_names(is_parsed, store):
    names = [["Lima"], ["Oslo"], ["Quito"], ["Cairo"], ["Las", "Palmas"], ["Tel", "Aviv"]]
    clauses = list(itertools.product(["visit", "leave", "love"] * 4, names))
    if is_parsed:
        store.add(
            format_conllu(f"{verb} {verb} VERB 0 root", *(f"{word} {word} PROPN 1 obj" for word in name))
            for verb, name in clauses
        )
    else:
        store.add([" ".join([verb, *name]) for verb, name in clauses], format="text")
    with store._thesaurus.open_thesaurus() as thesaurus:
        table = thesaurus.lexemes.tables[0]
        lemmas = thesaurus.corpus.get_strings("lemma_key").get_texts(
            table.columns["lemma_key"][table.statistics[1] > 0]
        )
    assert sorted(lemmas) == ["aviv", "las", "palmas", "tel"]
    answers = store.similar("lima", 99)
    assert {row.word for row in answers[:3]} == {"oslo", "quito", "cairo"}
    assert all(row.score < answers[2].score / 3 for row in answers if row.word in lemmas)


def test_neighbors_cross_between_trees_and_plain_text(tmp_path):
    with hdstore.create(tmp_path / "trees", 64) as trees, hdstore.create(tmp_path / "both", 64) as store:
        trees.add(list(generate_topic_sentences(2, 400)))
        store.add([sentence.text.replace("goat", "okapi") for sentence in trees.sentences()], format="text")
        store.add(list(generate_topic_sentences(1, 600)), "trees", mix=True)
        assert find_neighbors(store, "okapi", 3) <= ANIMALS
        assert "goat" in find_neighbors(store, "okapi", 99)
        assert "okapi" in find_neighbors(store, "dog", 99)
        assert "the" not in find_neighbors(store, "dog", 99)
