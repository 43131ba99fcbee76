"""Sketches of random trees, against a reference that loops over the tokens."""

import math
import random
from collections import Counter, defaultdict
from typing import NamedTuple

import pytest

import hdstore
from hdstore.budget import SHARES
from hdstore.corpus import links
from hdstore.corpus.relations import get_universal_tag, names
from tests.support.model import ReferenceModel
from tests.support.trees import Row, format_tree, generate_trees

LEMMAS = ["owl", "hunt", "mouse", "by", "at", "be", "up", "far", ","]
TAGS = ["NOUN", "NOUN", "VERB", "VERB", "ADJ", "ADP", "PRON", "AUX"]
PENN_TAGS = ["NN", "NNP", "VB", "VB", "JJ", "IN", "PRP", "RB", "RP", "CC"]
LABELS = {
    "ud": "nsubj nsubj:pass obj obl nmod case case amod advmod conj cop acl:relcl compound:prt det punct",
    "spacy": "nsubj nsubjpass dobj prep prep pobj pobj agent amod conj attr relcl prt det punct",
    "unknown": "R1 R2 R3 _",
}
ALL_ROWS = {"k": None, "roles": None, "min_count": 1}


class Token(NamedTuple):
    lemma: str
    tag: str
    governor: int  # an index into the sentence; its own for a root
    relation: str


def generate_dependencies(rng, labels):
    size = rng.randint(1, 10)
    order = rng.sample(range(1, size + 1), size)
    heads = {token: rng.choice(order[:index]) if index else 0 for index, token in enumerate(order)}
    lemmas = rng.choices(LEMMAS, k=size)
    return [
        Row(lemma + rng.choice(["", "s"]), lemma, rng.choice(TAGS), "_", heads[token], rng.choice(labels.split()))
        for token, lemma in enumerate(lemmas, 1)
    ]


def generate_phrase(rng, depth=0):
    if depth > 2 or (depth and rng.random() < 0.4):
        return rng.choice(PENN_TAGS), rng.choice(LEMMAS)
    label = rng.choice(["NP", "NP-SBJ", "VP", "VP", "PP", "ADJP", "PRT"]) if depth else "S"
    return label, [generate_phrase(rng, depth + 1) for _ in range(rng.randint(1, 3))]


def read_tokens(store, source):
    """Return each sentence's tokens by (source, text). The derivation of relations has its own tests."""
    sentences = {}
    offset = 0
    with store._read_corpus() as corpus:
        records = corpus.read_records(corpus.live_ranges)
        relations = corpus.get_strings("relation")
    for sentence in store.sentences():
        rows = zip(sentence.words, sentence.lemmas, sentence.tags, records[offset:], strict=False)
        if source in (None, sentence.source):
            sentences[sentence.source, sentence.line] = [
                Token(lemma or form, get_universal_tag(tag), index + record["governor"], relations[record["relation"]])
                for index, (form, lemma, tag, record) in enumerate(rows)
            ]
        offset += len(sentence)
    return sentences


def iter_links(tokens, index):
    """Yield (role, index of the collocate)."""
    for other, token in enumerate(tokens):
        if token.lemma != "," and other != index:
            if tokens[index].governor == other and tokens[index].relation != names.NO_RELATION:
                yield names.describe_relation(tokens[index].relation, False), other
            if token.governor == index and names.is_content_relation(token.relation):
                yield names.describe_relation(token.relation, True), other


def list_pairs(sentences, lemma, tag):
    pairs = defaultdict(list)
    for key, tokens in sentences.items():
        for index, token in enumerate(tokens):
            for role, other in iter_links(tokens, index) if token[:2] == (lemma, tag) else ():
                pairs[role, tokens[other].lemma].append((*key, index, other))
    return pairs


def locate_lines(lines):
    return [(line.source, line.line, line.position, line.partner_position) for line in lines]


@pytest.fixture(scope="module", params=[*LABELS, "brackets"])
def random_store(request, tmp_path_factory):
    """The store has a removed source between the two others."""
    rng = random.Random(1)
    directory = tmp_path_factory.mktemp("sketch")
    with hdstore.create(directory / "words.hd", dim=512) as store:
        for name in ("first", "removed", "second"):
            is_bracketed = request.param == "brackets"
            trees = [
                generate_phrase(rng) if is_bracketed else generate_dependencies(rng, LABELS[request.param])
                for _ in range(120)
            ]
            (directory / name).write_text("".join(map(format_tree, trees)))
            store.import_files(directory / name, name=name, metadata={"genre": name})
        store.remove("removed")
        yield store


@pytest.mark.parametrize("source", [None, "second"])
@pytest.mark.parametrize("word", ["owl", "at"])
def test_counts_scores_and_concordances_equal_the_reference(random_store, source, word):
    sentences = read_tokens(random_store, source)
    where = source and {"genre": source}
    tokens = [token for tokens in sentences.values() for token in tokens]
    sketch = random_store.sketch(word, where=where, **ALL_ROWS)
    tag_counts = Counter(token.tag for token in tokens if token.lemma == word)
    assert sketch.headword.frequency == tag_counts[sketch.headword.tag] == max(tag_counts.values())
    assert sketch.headword.per_million == pytest.approx(sketch.headword.frequency * 1e6 / len(tokens))
    assert {item.tag: item.count for item in sketch.headword.alternatives}.items() < tag_counts.items()
    pairs = list_pairs(sentences, word, sketch.headword.tag)
    frequencies = Counter(token.lemma for token in tokens)
    assert len(pairs) > 10
    assert {(row.role, row.word): row.count for row in sketch} == {key: len(items) for key, items in pairs.items()}
    for row in sketch:
        dice = 2 * row.count / (sketch.headword.frequency + frequencies[row.word])
        assert row.log_dice == pytest.approx(14 + math.log2(dice))
        lines = random_store.sentences(word, role=row.role, partner=row.word, where=where)
        assert locate_lines(lines) == pairs[row.role, row.word]
        assert (
            len(random_store.sentences(word, role=row.role, partner=row.word, partner_tag=row.tag, where=where))
            == row.count
        )
    for table in sketch.tables:
        assert table.total == sum(row.count for row in table.rows)
        assert table.total == len(random_store.sentences(word, role=table.title, where=where))


@pytest.mark.parametrize("gather_cost", [0, 1000])
def test_results_do_not_depend_on_batches_or_the_access_method(random_store, monkeypatch, gather_cost):
    expected = random_store.sketch("owl", **ALL_ROWS)
    monkeypatch.setattr(links, "_TOKENS_PER_BATCH", 20)
    monkeypatch.setattr(links, "_SCANNED_TOKENS_PER_GATHER", gather_cost)
    monkeypatch.setitem(SHARES, "sketch_pairs", gather_cost * 1e-3)
    assert random_store.sketch("owl", **ALL_ROWS) == expected


def test_a_combination_has_the_occurrences_that_are_linked_to_the_partner(random_store):
    sketch = random_store.sketch("owl", partner="hunt", **ALL_ROWS)
    expected = []
    for key, tokens in read_tokens(random_store, None).items():
        edges = [{index, token.governor} for index, token in enumerate(tokens)]
        edges += [
            {index, tokens[token.governor].governor}
            for index, token in enumerate(tokens)
            if token.relation == names.CASE_MARKER and tokens[token.governor].relation.startswith("prep:")
        ]
        expected += [
            (*key, index)
            for index, token in enumerate(tokens)
            if token[:2] == ("owl", sketch.headword.tag)
            and any({index, other} in edges for other, item in enumerate(tokens) if item.lemma == "hunt")
        ]
    lines = random_store.sentences("owl + hunt", role="headword")
    assert expected and [item[:3] for item in locate_lines(lines)] == expected
    assert sketch.headword.frequency == len(expected)


@pytest.mark.parametrize("word", ["owl + hunt", "hunt up", "owl owl", "hunt at + mouse"])
def test_each_row_of_a_multiword_sketch_has_its_concordance(random_store, word):
    sketch = random_store.sketch(word, **ALL_ROWS)
    assert sketch
    for row in sketch:
        assert len(random_store.sentences(word, role=row.role, partner=row.word)) == row.count


def test_a_comparison_has_the_figures_of_both_sketches(random_store):
    comparison = random_store.compare("owl", "hunt", tag="NOUN", source_b="second", **ALL_ROWS)
    first = random_store.sketch("owl", tag="NOUN", **ALL_ROWS)
    second = random_store.sketch("hunt", tag="NOUN", source="second", **ALL_ROWS)
    assert (comparison.a, comparison.b) == (first.headword, second.headword)
    for sketch, columns in ((first, slice(4, None, 2)), (second, slice(5, None, 2))):
        figures = {(row.role, row.word): row[columns] for row in comparison if row[columns] != (0, None)}
        assert figures == {(row.role, row.word): (row.count, row.log_dice) for row in sketch}
    for row in comparison:
        difference = (row.log_dice_a or -99) - (row.log_dice_b or -99)
        assert row.side == ("both" if abs(difference) < 2 else "a" if difference > 0 else "b")


@pytest.mark.parametrize("scheme", ["dependency", "constituency"])
def test_path_sketches_count_the_contexts_of_the_memory_vectors(store, scheme):
    trees = generate_trees(random.Random(2), 120, scheme)
    store.add(list(map(format_tree, trees[:60])), "first")
    store.add(list(map(format_tree, trees[60:])), "second")
    for source, model in ((None, ReferenceModel(trees)), ("second", ReferenceModel(trees[60:]))):
        expected = {key: count for key, count in model.contexts["owl"].items() if key[0] != ","}
        rows = store.sketch("owl", None, roles=None, moves=99, source=source)
        assert {(row.word, row.tag, row.role): row.count for row in rows} == expected
        for row in rows:
            dice = 2 * row.count / (model.frequencies["owl"] + model.frequencies[row.word])
            assert row.log_dice == pytest.approx(14 + math.log2(dice))
        contrasts = store.compare("mice", "owl", None, roles=None, moves=99, source=source)
        assert {(row.word, row.tag, row.role): row.count_b for row in contrasts if row.count_b} == expected
    sketch = store.sketch("mice", paths=True)
    assert len(sketch.tables) == 12
    for row in sketch:
        assert len(store.sentences("mice", partner=row.word, role=row.role, partner_tag=row.tag)) == row.count
