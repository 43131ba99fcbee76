"""A slow reference implementation of the model. It shares no code with the package."""

import unicodedata
from collections import Counter, defaultdict
from hashlib import shake_128

import numpy as np


def list_tokens(tree):
    """(form, lemma, tag, relation, the nodes from the root down to the token) for each token."""
    if isinstance(tree, list):

        def list_ancestors(number):
            return [*list_ancestors(tree[number - 1].head), number] if number else [0]

        return [
            (row.form, row.lemma, row.xpos if row.upos == "_" else row.upos, row.relation, list_ancestors(number))
            for number, row in enumerate(tree, 1)
        ]

    def collect_tokens(node, ancestors):
        label, content = node
        if isinstance(content, str):
            return [(content, "_", label, "_", ancestors)]
        return [token for number, child in enumerate(content) for token in collect_tokens(child, [*ancestors, number])]

    return collect_tokens(tree, [0])


def convolve(a, b):
    """Circular convolution in integers: the ordinary one, with its tail wrapped around."""
    return np.append(np.convolve(np.array(a, np.int64), np.array(b, np.int64)), 0).reshape(2, -1).sum(axis=0)


BINDINGS = {"multiplication": np.multiply, "convolution": convolve}


class ReferenceModel:
    def __init__(
        self, trees, dim=10_240, seed=0, keep_case=False, lemmas=False, max_path=None, stop_words=(), structure="tree"
    ):
        self.dim = dim
        self.seed = seed
        self.keep_case = keep_case
        self.frequencies = Counter()
        self.contexts = defaultdict(Counter)
        self.pairs = []
        normalized_stop_words = set(map(self.normalize_word, stop_words))
        for number, tree in enumerate(trees):
            tokens = list_tokens(tree)
            words = [self.normalize_word(lemma if lemmas and lemma != "_" else form) for form, lemma, *_ in tokens]
            self.frequencies.update(words)
            for i, (*_, own_relation, start) in enumerate(tokens):
                for j, (_, _, tag, relation, end) in enumerate(tokens):
                    shared = max(size for size in range(len(start) + 1) if start[:size] == end[:size])
                    path = "1" * (len(start) - shared) + "0" * (len(end) - shared)
                    move_count = len(path) if structure == "tree" else abs(j - i)
                    if i == j or words[j] in normalized_stop_words or (max_path and move_count > max_path):
                        continue
                    path_relation = {"1": own_relation, "0": relation}.get(path, "_")
                    path += "" if path_relation == "_" else f":{path_relation}"
                    path = path if structure == "tree" else f"{j - i:+d}"
                    self.contexts[words[i]][words[j], tag, path] += 1
                    self.pairs.append((number, i, j, words[i], words[j], tag, path))

    def normalize_word(self, word):
        return unicodedata.normalize("NFC", word if self.keep_case else word.replace("İ", "i").lower())

    def make_symbol(self, kind, text):
        number = int.from_bytes(shake_128(f"{self.seed}\0{kind}\0{text}".encode()).digest(self.dim // 8 + 1), "little")
        return np.where(np.array(list(f"{number % 2**self.dim:0{self.dim}b}"[::-1])) == "1", -1, 1)

    def make_role(self, tag, path, roles, binding):
        role = np.ones(self.dim, np.int64) if binding == "multiplication" else np.eye(1, self.dim, dtype=np.int64)[0]
        for kind, text in (("tag", tag), ("path", path)):
            if kind in roles:
                role = BINDINGS[binding](role, self.make_symbol(kind, text))
        return role

    def memory_vector(self, word, roles="tag+path", binding="multiplication"):
        total = np.zeros(self.dim, np.int64)
        for (other, tag, path), count in self.contexts[word].items():
            total += count * BINDINGS[binding](
                self.make_symbol("word", other), self.make_role(tag, path, roles, binding)
            )
        return total

    def count_links(self, a, b):
        return {(tag, path): count for (word, tag, path), count in self.contexts[a].items() if word == b}

    def analogy(self, a, b, c):
        scores = Counter()
        links = self.count_links(a, b)
        for (word, tag, path), count in self.contexts[c].items():
            if word not in (a, b, c):
                scores[word] += links.get((tag, path), 0) * count
        return sorted(((word, score) for word, score in scores.items() if score), key=lambda row: (-row[1], row[0]))


def assert_matches_model(store, model):
    assert dict(store.words(counts=True)) == model.frequencies
    assert len(store) == len(model.frequencies)
    for word in model.frequencies:
        assert store.memory_vector(word).tolist() == model.memory_vector(word).tolist(), word
        assert {row[:3]: row.count for row in store.contexts(word)} == model.contexts[word], word
    assert dict(store.paths()) == Counter(pair[-1] for pair in model.pairs)


def assert_contains_trees(store, trees):
    """Assert that a store with default settings contains exactly `trees`, and is consistent."""
    assert store.info().sentences == len(trees)
    assert_matches_model(store, ReferenceModel(trees, store.dim))
    assert store.verify(deep=True).ok
