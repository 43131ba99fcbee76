"""Random and extreme trees: a slow reference, validity of the result, and independence from the batch."""

import random
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.relations import build_tree_batch, derive_links
from hdstore.corpus.relations import TreeBatch, derive_dependencies, penn, schemes
from hdstore.sentence import Sentence

WORDS = ["is", "by", "By", "that", "has", "of", "in", "dog", "İz"]
UPOS = ["NOUN", "PROPN", "PRON", "VERB", "AUX", "ADJ", "ADP", "DET", "NUM", "PART", "PUNCT", "?"]
FEATS = ["_", "_", "Voice=Pass", "Case=Gen", "Case=Dat", "Case=Ins", "PronType=Rel", "VerbForm=Inf"]
PENN_TAGS = ["NN", "VBZ", "VBN", "MD", "TO", "IN", "CC", "CC", ",", "JJ", "DT", "EX", "POS", "WDT", "-LRB-", "?"]
PHRASES = [*penn._PHRASE_CATEGORIES, "", "FRAG", "NP-SBJ", "NP-TMP", "S-PRD", "ADJP-PRD", *["NP", "VP", "S", "PP"] * 4]
LABELS = [*schemes._ROLES, "", "unknown", *["prep", "pobj", "pcomp", "conj", "cc", "case", "fixed", "flat", "cd"] * 6]
LABELS += ["comp:obj", "comp:pred", "unk", "mod", "subj"] * 4


def build_sentence(scheme, rows):
    lines = (f"{word}\t_\t{tag}\t_\t{label}\t{number}" for word, tag, label, number in rows)
    return Sentence("\n".join(lines).encode(), scheme)


def generate_dependency_tree(rng, labels=LABELS, tags=UPOS, words=WORDS, feats=FEATS):
    size = rng.randint(1, 12)
    order = rng.sample(range(1, size + 1), size)
    heads = {}
    for index, token in enumerate(order):
        heads[token] = rng.choice(order[max(index - 3, 0) : index]) if index and rng.random() < 0.95 else 0
    rows = [(rng.choice(words), rng.choice(tags), rng.choice(labels), heads[token]) for token in sorted(heads)]
    annotations = "\n".join(f"{rng.choice(feats)}\t_\t_\t_" for _ in rows)
    return replace(build_sentence("dependency", rows), annotations=annotations.encode())


def generate_constituency_tree(rng):
    size = rng.randint(1, 14)
    rows = []
    depth = 0
    for token in range(size):
        opened = [f"({rng.choice(PHRASES)}" for _ in range(rng.choice([0, 0, 0, 1, 1, 2]) + (token == 0))]
        depth += len(opened)
        closed = depth if token == size - 1 else min(rng.choice([0, 0, 0, 1, 2]), depth - 1)
        depth -= closed
        rows.append((rng.choice(WORDS), rng.choice(PENN_TAGS), "".join(opened) or "_", closed))
    return build_sentence("constituency", rows)


def list_rows(links):
    return [(head, links.label_texts[label]) for head, label in zip(links.heads.tolist(), links.labels, strict=True)]


def count_roots(heads):
    """Return the root count, after checking that every token reaches a root."""
    children = {}
    for token, head in enumerate(heads, 1):
        children.setdefault(head, []).append(token)
    reached = [0]
    for token in reached:
        reached += children.get(token, [])
    assert len(reached) == len(heads) + 1
    return len(children[0])


def check_sentence(sentence):
    batch = build_tree_batch([sentence])
    dependencies = derive_dependencies(batch)
    links = derive_links(batch)
    expected_root_count = sentence.heads.count(0) if sentence.scheme == "dependency" else 1
    assert count_roots(dependencies.heads.tolist()) == count_roots(links.heads.tolist()) == expected_root_count
    assert links.heads.dtype == links.labels.dtype == np.int32
    rows = list_rows(links)
    assert all(name and (head == 0) == (name == "_") for head, name in rows)
    assert sorted(links.label_texts) == sorted({name for _, name in rows})
    return rows


@pytest.mark.parametrize("generate_tree", [generate_dependency_tree, generate_constituency_tree])
def test_random_trees_give_forests_that_do_not_depend_on_the_batch(generate_tree, jit_mode):
    rng = random.Random(0)
    sentences = [generate_tree(rng) for _ in range(1500)]
    expected = [row for sentence in sentences for row in check_sentence(sentence)]
    assert list_rows(derive_links(build_tree_batch(sentences))) == expected


def derive_reference_rows(sentence):
    """The documented rules for the labels of `test_ud_trees_match_the_reference`, one token at a time."""
    heads = [None, *sentence.heads]
    labels = [None, *sentence.relations]
    tags = [None, *sentence.tags]
    tokens = range(1, len(heads))

    def list_children(head, *child_labels):
        return [token for token in tokens if heads[token] == head and labels[token] in child_labels]

    def get_preposition(noun):
        markers = list_children(noun, "case")
        adjacent = [marker for offset, marker in enumerate(markers[:4]) if marker == markers[0] + offset]
        return " ".join(sentence.words[marker - 1] for marker in adjacent).lower()

    def get_first_conjunct(token):
        return get_first_conjunct(heads[token]) if labels[token] == "conj" and heads[token] else token

    def get_row(token):
        head = heads[token]
        label = labels[token]
        if head == 0:
            return 0, "_"
        if label == "conj":
            first = get_first_conjunct(token)
            earlier = [other for other in range(1, token) if other != first and get_first_conjunct(other) == first]
            return max(earlier, default=first), "conjunct"
        if label == "nsubj" and list_children(head, "nsubj:pass", "obl:agent"):
            return head, "object"
        if label == "nsubj" and tags[head] != "VERB" and not list_children(head, "obj"):
            return head, f"has_prep:{get_preposition(head)}" if get_preposition(head) else "has_predicate"
        if label == "nsubj:pass":
            return head, "indirect_object" if list_children(head, "obj") else "object"
        if label in ("obl", "nmod") and get_preposition(token):
            return head, f"prep:{get_preposition(token)}"
        names = {"nsubj": "subject", "obl:agent": "subject", "obj": "object", "case": "case_marker"}
        return head, (names | {"obl": "oblique", "nmod": "noun_modifier"}).get(label, label)

    return list(map(get_row, tokens))


def test_ud_trees_match_the_reference(jit_mode):
    rng = random.Random(1)
    labels = ["nsubj", "nsubj:pass", "obj", "obl", "obl:agent", "nmod", "case", "case", "conj", "conj", "unknown"]
    sentences = [
        generate_dependency_tree(rng, labels, ["NOUN", "VERB", "ADJ"], ["In", "of"], ["_"]) for _ in range(2000)
    ]
    expected = [row for sentence in sentences for row in derive_reference_rows(sentence)]
    assert list_rows(derive_links(build_tree_batch(sentences))) == expected


@pytest.mark.parametrize("label", ["conj", "pobj", "flat", "fixed", "case", "attr", "relcl"])
def test_long_dependency_trees(label, jit_mode):
    size = 10_000
    for heads in range(size), [*range(2, size + 1), 0], [0, *[1] * (size - 1)]:
        check_sentence(build_sentence("dependency", [("is", "PROPN", label, head) for head in heads]))


@pytest.mark.parametrize("phrase", ["(NP", "(VP", "(PP", "("])
def test_deep_and_wide_constituency_trees(phrase, jit_mode):
    depth = 6000
    tags = ["NN", ",", "NN", "CC", "VBZ", "CC"] * 1000
    unary = [("is", "VBZ", phrase * depth, depth)]
    nested = [("is", tag, phrase, depth * (token == depth - 1)) for token, tag in enumerate(tags)]
    flat = [("is", tag, "_" if token else phrase, int(token == depth - 1)) for token, tag in enumerate(tags)]
    for rows in unary, nested, flat:
        check_sentence(build_sentence("constituency", rows))


def test_token_outside_any_phrase_is_a_root(jit_mode):
    assert check_sentence(build_sentence("constituency", [("dog", "NN", "_", 0)])) == [(0, "_")]


@pytest.mark.parametrize("scheme", ["dependency", "constituency"])
def test_empty_batch(scheme, jit_mode):
    empty = np.zeros(0, np.int32)
    columns = empty, [], empty, [], empty, [], empty, empty, np.zeros(0, np.uint16)
    assert list_rows(derive_links(TreeBatch(scheme, np.zeros(1, np.int64), *columns))) == []


def test_head_outside_the_sentence_is_refused(jit_mode):
    with pytest.raises(ValueError, match="outside its sentence"):
        derive_links(build_tree_batch([build_sentence("dependency", [("dog", "NOUN", "obj", 2)])]))
