"""Occurrence vectors, and the vectors of phrases, subcorpora and rare words."""

import math
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

import hdstore
from hdstore.corpus.lexemes import TAG_BITS
from hdstore.embeddings import slots
from hdstore.embeddings.hashing import make_symbols
from hdstore.embeddings.occurrences import Part
from hdstore.embeddings.vocabulary import compute_idf_weights
from tests.embeddings.helpers import ANIMALS, find_neighbors, forbid_builds, generate_sentences_with
from tests.support.helpers import TOPICS

VEHICLES = set(TOPICS[1][0])


class Reference:
    """The three parts of an occurrence vector, computed token by token from the documented formulas."""

    def __init__(self, thesaurus):
        from hdstore.corpus.links import find_links, get_role_table

        self.corpus = corpus = thesaurus.corpus
        self.table = thesaurus.lexemes.tables[0]
        self.space = thesaurus.context_space
        token_ids = corpus.live_ranges.expand()
        self.records = corpus.tokens.take(token_ids)
        self.rows = self.space.finder.get_rows(token_ids)
        self.lemmas = corpus.get_column("lemma_key", token_ids)
        self.weights = compute_idf_weights(self.table.counts, self.table.counts.sum()) + 1.5
        self.links = defaultdict(list)
        for links in find_links(corpus, token_ids):
            for origin, target, role_id in zip(*links, strict=True):
                self.links[origin].append((target, get_role_table(corpus).roles[role_id].name))

    def list_sentence(self, token):
        start = token - self.records["position"][token]
        return range(start, start + self.records["length"][token])

    def list_neighbors(self, token, radius):
        near = [other for other in self.list_sentence(token) if 0 < abs(other - token) <= radius]
        adjacent = [(other, f"{other - token:+}", abs(other - token)) for other in near]
        return [(other, role, 1) for other, role in self.links[token]] + adjacent

    def measure_distance(self, first, second):
        def list_ancestors(token):
            parent = token + self.records["governor"][token]
            return [token, parent, parent + self.records["governor"][parent]]

        pairs = [
            (a, b, i + j) for i, a in enumerate(list_ancestors(first)) for j, b in enumerate(list_ancestors(second))
        ]
        return min([abs(first - second)] + [steps for a, b, steps in pairs if a == b])

    def bundle(self, terms, length):
        norm = math.hypot(*(weight for weight, _ in terms))
        return sum((length * weight / norm * vector for weight, vector in terms), np.zeros(self.table.dimensions))

    def get_vector(self, row):
        return self.table.get_vectors(np.array([row]))[0]

    def compute_topic(self, members):
        terms = [
            (self.weights[self.rows[other]] / self.measure_distance(token, other), self.get_vector(self.rows[other]))
            for token in members
            for other in self.list_sentence(token)
            if other not in members and abs(other - token) <= 25
            if self.rows[other] >= 0 and self.lemmas[other] != self.lemmas[token]
        ]
        return self.bundle(terms, 1)

    def compute_neighbors(self, members):
        def bind(other, role):
            symbol = make_symbols("path", [role], self.table.dimensions, self.corpus.settings.seed)[0]
            return self.get_vector(self.rows[other]) * symbol

        terms = [
            (self.weights[self.rows[other]] / distance, bind(other, role))
            for token in members
            for other, role, distance in self.list_neighbors(token, 2)
            if other not in members and self.rows[other] >= 0
        ]
        return self.bundle(terms, 0.7)

    def count_slots(self):
        counts = defaultdict(Counter)
        for token in np.flatnonzero(self.rows >= 0):
            for other, role, _ in self.list_neighbors(token, 1):
                if self.rows[other] >= 0:
                    counts[self.rows[other], role][self.rows[token]] += 1
        frequencies = {row: count**0.75 for row, count in sum(counts.values(), Counter()).items()}
        total = sum(frequencies.values())
        return {
            slot: {
                row: math.log(ratio) * count**0.5
                for row, count in fillers.items()
                if (ratio := count / fillers.total() * total / frequencies[row]) > 1
            }
            for slot, fillers in counts.items()
        }

    def compute_substitutes(self, members, weights_by_slot):
        terms = []
        for token in members:
            for other, role, _ in self.list_neighbors(token, 1):
                fillers = {} if other in members else weights_by_slot.get((self.rows[other], role), {})
                fillers = {
                    row: value
                    for row, value in fillers.items()
                    if self.table.ids[row] >> TAG_BITS != self.lemmas[token]
                }
                scale = self.weights[self.rows[other]] / (math.hypot(*fillers.values()) or 1)
                terms += [(scale * value, self.get_vector(row)) for row, value in fillers.items()]
        return self.bundle(terms, 0.7)


@pytest.mark.parametrize("fixture", ["built_store", "random_store"])
def test_occurrence_vectors_equal_the_reference(fixture, request, monkeypatch):
    monkeypatch.setattr(slots, "_MAX_FILLER_COUNT", 10**6)
    with request.getfixturevalue(fixture)._thesaurus.open_thesaurus() as thesaurus:
        reference = Reference(thesaurus)
        weights_by_slot = reference.count_slots()
        firsts = random.Random(0).sample(np.flatnonzero(reference.records["position"] > 0).tolist(), 40)
        for members in (np.array(firsts)[:, None], np.array(firsts)[:, None] + [-1, 0]):
            parts = reference.space.encode(members).reshape(len(members), len(Part), -1)
            for row, (topic, substitutes, neighbors) in zip(members.tolist(), parts, strict=True):
                assert topic == pytest.approx(reference.compute_topic(row), abs=1e-5)
                assert substitutes == pytest.approx(reference.compute_substitutes(row, weights_by_slot), abs=1e-3)
                assert neighbors == pytest.approx(reference.compute_neighbors(row), abs=1e-5)
            assert parts.any(axis=2).mean() > 0.5
            groups = np.arange(len(members)) % 3
            sums = [parts[groups == group].sum(axis=0).ravel() for group in range(3)]
            assert reference.space.sum_groups(members, groups, 3) == pytest.approx(np.array(sums), abs=1e-5)


def test_a_slot_keeps_its_most_typical_fillers(monkeypatch):
    monkeypatch.setattr(slots, "_MAX_FILLER_COUNT", 2)
    keys = np.repeat([5, 5, 5, 9, -1, 5], [3, 9, 6, 40, 7, 2])
    rows = np.repeat([0, 1, 2, 3, 0, -1], [3, 9, 6, 40, 7, 2])
    indexes, filler_rows, weights = slots.SlotTable.from_observations([(keys, rows)]).find_fillers(
        np.array([7, 9, -1, 5])
    )
    assert (indexes.tolist(), filler_rows.tolist()) == ([1, 3, 3], [3, 1, 2]) and weights[1] > weights[2] > 0


def test_encode_occurrences_has_a_row_for_each_line_and_follows_commits(built_store, monkeypatch):
    forbid_builds(monkeypatch)
    lines, vectors = built_store.encode_occurrences("dog")
    assert list(lines) == list(built_store.sentences("dog")) and vectors.shape == (len(lines), 3 * 608)
    sample = built_store.encode_occurrences("dog", sample=5, seed=3)
    assert list(sample.lines) == list(built_store.sentences("dog", sample=5, seed=3))
    indexes = [[line.sentence_id for line in lines].index(line.sentence_id) for line in sample.lines]
    assert sample.vectors == pytest.approx(vectors[indexes], abs=1e-6) and sample.vectors.dtype == np.float32
    built_store.add(lines[0], metadata={"part": "copy"})
    assert len(built_store.encode_occurrences("dog").vectors) == len(lines) + 1
    assert built_store.encode_occurrences("dog", where={"part": "copy"}).vectors == pytest.approx(vectors[:1], abs=1e-6)


def test_a_matrix_beyond_the_memory_budget_is_refused(built_store, monkeypatch):
    monkeypatch.setitem(hdstore.budget.SHARES, "occurrence_vectors", 1e-5)
    with pytest.raises(hdstore.HdstoreError, match="without sample"):
        built_store.encode_occurrences("dog")
    assert len(built_store.encode_occurrences("dog", sample=3).lines) == 3


def test_a_word_in_a_subcorpus_has_the_vector_of_its_use_there(built_store):
    built_store.add(generate_sentences_with("jaguar", 8), "zoo", metadata={"topic": "zoo"})
    built_store.add(generate_sentences_with("jaguar", 8, replaced="car"), "road", metadata={"topic": "road"})
    for filters, expected in (({"where": {"topic": "zoo"}}, ANIMALS), ({"source": "road"}, VEHICLES)):
        vector = built_store.get_vector("jaguar", **filters)
        assert np.linalg.norm(vector) == pytest.approx(1)
        assert {row.word for row in built_store.search_words(vector, 3)} - {"jaguar"} <= expected
    assert find_neighbors(built_store, "jaguar", source=["zoo", "themes"]) <= ANIMALS
    assert find_neighbors(built_store, "jaguar", source=["road", "themes"]) <= VEHICLES
    assert not find_neighbors(built_store, "jaguar", 99, source="road") & (ANIMALS | VEHICLES)
    similarities = [built_store.similarity("jaguar", "horse", source=[name, "themes"]) for name in ("zoo", "road")]
    assert similarities[0] > similarities[1] + 0.3


def test_phrases_have_vectors(built_store, cli):
    for first, second, replaced in (("sea", "lion", "dog"), ("station", "bus", "car")):
        built_store.add(generate_sentences_with(f"{first}) (NN {second}", 8, replaced))
    assert find_neighbors(built_store, "sea lion") <= ANIMALS
    assert find_neighbors(built_store, "station bus") <= VEHICLES
    assert built_store.similarity("sea lion", "horse") > built_store.similarity("sea lion", "truck") + 0.3
    assert built_store["sea lion"] == pytest.approx(built_store.get_vectors(["dog", "Sea  Lion"])[1])
    assert built_store.similar("sea lion", 1, why=True)[0].why
    assert built_store.analogy("dog", "sea lion", "truck", 1, "offset")[0].word
    assert cli("similar", built_store.path, "sea lion", "-k", "1").stdout.split()[0] in ANIMALS


def test_tag_selects_the_lexeme(inflected_store):
    assert inflected_store.get_vector("dogs", tag="NOUN") == pytest.approx(
        inflected_store.get_vectors("dog", lemma=True)[0]
    )
    assert inflected_store.similarity("dog", "dogs", tag="NOUN") == pytest.approx(1)
    with pytest.raises(hdstore.TooLittleTextError, match="'dog' as VERB has frequency 0"):
        inflected_store.get_vector("dog", tag="VERB")


def test_guess_estimates_a_rare_word_from_its_occurrences(built_store):
    built_store.add(generate_sentences_with("okapi", 2))
    with pytest.raises(hdstore.TooLittleTextError, match="guess=True"):
        built_store.get_vector("okapi")
    assert built_store.search_words(built_store.get_vector("okapi", guess=True), 1)[0].word in ANIMALS
    answers = built_store.similar("okapi", 3, guess=True)
    assert answers.guessed and all(row.uncertain and row.word in ANIMALS for row in answers)
    assert built_store.search_words(built_store.get_vector("tractors", guess=True), 1)[0].word == "tractor"
    with pytest.raises(hdstore.UnknownWordError):
        built_store.get_vector("qqqq", guess=True)


def test_errors_name_the_cause_before_any_build(topic_store, monkeypatch):
    forbid_builds(monkeypatch)
    topic_store.add(generate_sentences_with("dog", 2), "few", metadata={"year": 1990})
    with pytest.raises(hdstore.TooLittleTextError, match="'dog' has frequency 2 in the subcorpus; a vector requires"):
        topic_store.similar("dog", source="few")
    with pytest.raises(hdstore.TooLittleTextError, match="in an empty subcorpus"):
        topic_store.get_vector("dog", where={"year": {"$gt": 2000}})
    with pytest.raises(hdstore.TooLittleTextError, match="'dog truck' has frequency 0"):
        topic_store.similarity("dog truck", "cat")
    with pytest.raises(hdstore.UnknownWordError, match="dgo"):
        topic_store.similar("furry dgo")
