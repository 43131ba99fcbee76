"""The ranking and the score of similar words."""

import csv
import itertools
import json
import random
import string
from collections import Counter

import numpy as np
import pytest
from scipy import sparse

import hdstore
from hdstore.corpus.lexemes import TAG_MASK, resolve_spelling
from hdstore.embeddings.derivations import blend_derivations
from hdstore.embeddings.pair_evidence import ContextWeights, PairEvidence
from hdstore.embeddings.table import normalize_rows
from hdstore.query.neighbors import rank_neighbors
from hdstore.resources import Resources
from tests.embeddings.helpers import ANIMALS, find_neighbors, format_conllu
from tests.support.helpers import generate_topic_sentences


def generate_words(rng, count):
    return ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(count)]


def test_the_ranking_of_a_vector_matches_a_direct_computation(inflected_store):
    counts = {row.word: row.count for row in inflected_store.words(counts=True, lemma=True)}
    with inflected_store._thesaurus.open_thesaurus() as thesaurus:
        vector = thesaurus.lexemes.get_vectors([resolve_spelling(thesaurus.corpus, "dog").lexeme.id])[0]
        ranking = rank_neighbors(thesaurus, vector, 99, tag="NOUN")
    words = [row.word for row in ranking.answers]
    vectors = inflected_store.get_vectors(words, lemma=True)
    cosines = vectors @ vectors.T
    hubness = np.array([np.sort(np.delete(row, index).clip(0))[-10:].sum() / 10 for index, row in enumerate(cosines)])
    margins = vectors @ vector + 0.028 * np.log([counts[word] / 3000 for word in words]) - 0.6 * hubness
    assert words[0] == "dog" and list(margins) == sorted(margins, reverse=True)
    assert ranking.features[:, 0] == pytest.approx(margins, abs=1e-4)


@pytest.fixture(scope="module")
def coordinated_store(tmp_path_factory):
    """Plain text in which only "und" joins nouns that share contexts. The first 100 lexemes are function words."""
    rng = random.Random(0)
    function_words = [f"f{word}" for word in generate_words(rng, 99)]
    topics = [(generate_words(rng, 8), rng.sample(function_words, 5)) for _ in range(20)]
    nouns = [noun for topic_nouns, _ in topics for noun in topic_nouns]
    sentences = []
    for _ in range(1200):
        topic_nouns, markers = rng.choice(topics)
        sentences.append(f"{rng.choice(markers)} {' und '.join(rng.sample(topic_nouns, 2))} {rng.choice(markers)}")
    sentences += [f"{rng.choice(nouns)} {word} {rng.choice(nouns)}" for word in function_words * 5]
    sentences += function_words * 60
    with hdstore.create(tmp_path_factory.mktemp("coordinated") / "store", 64) as store:
        store.add(sentences, format="text")
        yield store, sentences, nouns


def test_coordination_is_counted_without_a_word_list(coordinated_store):
    store, sentences, nouns = coordinated_store
    pairs = Counter(frozenset(sentence.split()[1:4:2]) for sentence in sentences if " und " in sentence)
    with store._thesaurus.open_thesaurus() as thesaurus:
        table = thesaurus.lexemes.tables[0]
        rows = table.find_rows(np.array([resolve_spelling(thesaurus.corpus, noun).lexeme.id for noun in nouns]))
        counts = [PairEvidence.from_table(table).count_coordinations(row, rows) for row in rows]
    expected = [[pairs[frozenset([first, second])] for second in nouns] for first in nouns]
    excess = np.array(counts) - expected
    assert excess.min() == 0 and excess.sum() <= 2 * 3 * 5  # three more words count as coordinators


def test_a_longer_list_extends_a_shorter_one_past_the_shortlist(coordinated_store):
    store, _, nouns = coordinated_store
    answers = store.similar(nouns[0], 200)
    scores = [row.score for row in answers]
    assert len(scores) == 200 and scores == sorted(scores, reverse=True)
    assert {row.word for row in answers[:7]} == set(nouns[1:8])
    assert all(store.similar(nouns[0], count) == answers[:count] for count in (1, 10, 50, 51, 120))


def test_context_cosines_match_a_dense_computation():
    ppmi = sparse.random_array((40, 30), density=0.1, format="csr", dtype=np.float32, random_state=0)
    vectors = normalize_rows(ppmi.toarray().T / np.log(np.diff(ppmi.indptr) + 2))
    evidence = PairEvidence(*ContextWeights.from_ppmi(ppmi), None, None, None)
    rows = np.arange(30)[::-1]
    cosines = [evidence.compute_context_cosines(row, rows) for row in range(30)]
    assert np.array(cosines) == pytest.approx(vectors @ vectors[rows].T, abs=1e-4)


def test_role_distances_compare_the_distributions_over_relations(store):
    relations = {"owl": ["nsubj"] * 8, "cat": ["nsubj"] * 6, "hen": ["nsubj", "obj"] * 4, "egg": ["obj"] * 8}
    store.add(
        format_conllu("see see VERB 0 root", f"{noun} {noun} NOUN 1 {relation}")
        for noun in relations
        for relation in relations[noun]
    )
    with store._thesaurus.open_thesaurus() as thesaurus:
        table = thesaurus.lexemes.tables[0]
        rows = table.find_rows(np.array([resolve_spelling(thesaurus.corpus, noun).lexeme.id for noun in relations]))
        distances = PairEvidence.from_table(table).compute_role_distances(rows[0], rows)
    assert distances == pytest.approx([0, 0, 1 - 0.5**0.5, 1], abs=0.01)


def test_a_folded_in_word_is_not_outranked_for_lack_of_evidence(built_store):
    sentences = [tree.replace("goat", "okapi") for tree in generate_topic_sentences(3, 400) if "goat" in tree]
    built_store.add(sentences[:20])
    assert find_neighbors(built_store, "dog", 4) == {*ANIMALS, "okapi"} - {"dog"}
    with built_store._thesaurus.open_thesaurus() as thesaurus:
        assert len(thesaurus.lexemes.tables) == 2


@pytest.mark.parametrize("forms", [False, True])
def test_neighbors_in_random_text_are_uncertain(forms, random_store):
    marks = [row.uncertain for number in range(1, 30) for row in random_store.similar(f"w{number}", forms=forms)]
    assert len(marks) > 100 and sum(marks) >= 0.95 * len(marks)


@pytest.mark.parametrize("forms", [False, True])
def test_scores_are_probabilities_and_weak_answers_are_marked(forms, inflected_store):
    answers = inflected_store.similar("dog", 99, forms=forms)
    assert all(0 < row.score < 1 and row.uncertain == (row.score < 0.2) for row in answers)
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
        assert [row[:2] for row in rank_neighbors(thesaurus, vector, 5, lexemes=[lexeme]).answers] == expected
        answers = rank_neighbors(thesaurus, vector, 3, tag="NOUN", excluded_lemma_ids=[lexeme.lemma_id]).answers
        assert {row.word for row in answers} == ANIMALS - {"dog"}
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
            table.columns["lemma_key"][table.statistics["name_shares"] > 0]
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
        for tag in ("NOUN", "NN"):
            assert find_neighbors(store, "dog", 99, tag=tag) == find_neighbors(store, "dog", 99)
