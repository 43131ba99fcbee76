"""Concordances, listings and composition, against the slow model."""

import random
from collections import Counter

import pytest

import hdstore
from hdstore.query import contexts
from tests.support.helpers import OWLS_CONLLU, OWLS_TREE, write_treebank
from tests.support.model import ReferenceModel, list_tokens
from tests.support.trees import format_tree


@pytest.fixture(params=["constituency", "dependency"])
def corpus_fixture(request, tmp_path, monkeypatch):
    monkeypatch.setattr(contexts, "_TOKENS_PER_BATCH", 16)
    monkeypatch.setattr(contexts, "_PAIRS_PER_BATCH", 40)
    trees = write_treebank(tmp_path / "a", 0, 80, request.param) + write_treebank(tmp_path / "b", 1, 40, request.param)
    with hdstore.create(tmp_path / "s", 64, stop_words=["far"]) as store:
        store.import_files([tmp_path / "a", tmp_path / "b"])
        yield store, trees, ReferenceModel(trees, 64, stop_words=["far"])


def test_every_context_leads_to_its_sentences(corpus_fixture):
    store, _, model = corpus_fixture
    sentences = list(store.sentences())
    for row in store.contexts("mice"):
        lines = store.sentences("mice", partner=row.word, role=row.path, partner_tag=row.tag)
        pairs = [pair[:3] for pair in model.pairs if pair[3:] == ("mice", row.word, row.tag, row.path)]
        assert len(lines) == row.count
        assert [(line.source, line.line, line.position, line.partner_position) for line in lines] == [
            (sentences[number].source, sentences[number].line, start, end) for number, start, end in pairs
        ]


def test_a_concordance_has_each_occurrence_in_order(corpus_fixture):
    store, _, model = corpus_fixture
    expected = [
        (sentence.text, index)
        for sentence in store.sentences()
        for index, word in enumerate(sentence.words)
        if word.lower() == "the"
    ]
    assert [(line.text, line.position) for line in store.sentences("The")] == expected
    first = store.sentences("the", limit=3)
    assert (first, first.total) == (store.sentences("the")[:3], model.frequencies["the"])


def test_paths_and_tags_of_a_subcorpus(corpus_fixture, tmp_path):
    store, trees, _ = corpus_fixture
    model = ReferenceModel(trees[80:], stop_words=["far"])
    assert dict(store.paths(source=tmp_path / "b")) == Counter(pair[-1] for pair in model.pairs)
    assert dict(store.tags(source=tmp_path / "b")) == Counter(
        token[2] for tree in trees[80:] for token in list_tokens(tree)
    )


def test_role_is_a_name_a_relation_or_a_path_code(store):
    store.add(OWLS_CONLLU)
    for role in ("subject", "nsubj", "0:nsubj"):
        assert [line.partner for line in store.sentences("hunt", role=role)] == ["Owls"]
    with pytest.raises(hdstore.ArgumentError, match="no role"):
        store.sentences("hunt", role="subjekt")


def test_patterns_know_only_star_and_question_mark(store):
    words = ["%", "_", "a%", "ab", "a*", "[ab]", "a.", "a" * 60]
    store.add("(S " + "".join(f"(X {word})" for word in words) + "(X ab))")
    expected = {
        "%": ["%"],
        "_": ["_"],
        "A?": ["ab", "a%", "a*", "a."],
        "a\\*": ["a*"],
        "[ab]": ["[ab]"],
        "*a" * 30 + "*b": [],
    }
    assert {pattern: store.words(pattern) for pattern in expected} == expected
    assert store.words(min_count=2, counts=True) == [("ab", 2)]
    assert store.contexts("%", "a?", limit=1) == [("ab", "X", "10", 2)]
    assert (store.tags("X"), store.paths("1*")) == ([("X", 9)], [("10", 72)])


def test_encode_gives_each_tokens_share_and_stores_nothing(corpus_fixture):
    store, trees, _ = corpus_fixture
    before = store.info()
    for tree in random.Random(0).sample(trees, 5):
        model = ReferenceModel([tree], 64, stop_words=["far"])
        for token, vector in enumerate(store.encode(format_tree(tree))):
            terms = (
                model.make_symbol("word", word) * model.make_symbol("tag", tag) * model.make_symbol("path", path)
                for _, index, _, _, word, tag, path in model.pairs
                if index == token
            )
            assert (vector == sum(terms)).all()
    assert store.info() == before


def test_probe_and_fill(topic_store):
    topic_store.add([OWLS_TREE] * 3)
    (found, *_) = topic_store.probe("owls", "VBP", "1100")
    assert (found.word, found.uncertain) == ("hunt", False) and abs(found.score - 3) < 4 * found.noise
    gap = "(S (NP (DT the) (JJ rusty) (NN ___)) (VP (VBD stalled)))"
    assert {row.word for row in topic_store.fill(gap, 4)} == {"car", "truck", "wagon", "tractor"}
    assert topic_store.fill(gap.replace("___", "dog"), gap=2) == topic_store.fill(gap)
    for bad in (OWLS_TREE, gap + gap):
        with pytest.raises(hdstore.ArgumentError):
            topic_store.fill(bad)
