"""Random requests on random trees, against a matcher that tries every assignment of nodes."""

import itertools
import operator
import random
import re
from collections import Counter
from typing import NamedTuple

import pytest

from hdstore.corpus import postings
from hdstore.query.pattern import matcher
from tests.support.trees import generate_dependency_tree

VALUES = {
    "form": ["owl", "Owl", "mice", "é", "ran"],
    "lemma": ["owl", "mouse", "run"],
    "upos": ["NOUN", "VERB", "DET"],
    "Number": ["Sing", "Plur"],
    "Gloss": ["owl", "x"],  # in MISC
}
LABELS = ["nsubj", "nsubj:pass", "obj", "obl:pass"]
GENRES = ["news", "fiction", None]
OPERATORS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, ">=": operator.ge}


class Graph(NamedTuple):
    """Node 0 is the anchor."""

    features: list
    heads: list
    labels: list
    genre: str | None

    def dominates(self, upper, lower):
        return lower is not None and (lower == upper or self.dominates(upper, self.heads[lower]))

    def is_projective(self):
        edges = [sorted(pair) for pair in enumerate(self.heads) if pair[1] is not None]
        return not any(a < c < b < d for (a, b), (c, d) in itertools.product(edges, edges))


class Clause(NamedTuple):
    text: str
    test: object  # takes a graph and an assignment


def generate_graph(rng):
    heads = [row.head for row in generate_dependency_tree(rng, rng.randint(1, 6))]
    is_bare = rng.random() < 0.2
    keys = [key for key in VALUES if not (is_bare and key[0].isupper())]
    features = [{key: rng.choice(VALUES[key]) for key in keys if key == "form" or rng.random() < 0.8} for _ in heads]
    labels = [rng.choice(LABELS) for _ in heads]
    return Graph([{"form": "__0__"}, *features], [None, *heads], [None, *labels], rng.choice(GENRES))


def format_graph(graph):
    lines = [f"# genre = {graph.genre}"] if graph.genre else []
    for index, features in list(enumerate(graph.features))[1:]:
        feats, misc = (f"{key}={features[key]}" if key in features else "_" for key in ("Number", "Gloss"))
        words = [features.get(key, "_") for key in ("form", "lemma", "upos")]
        lines.append(
            "\t".join(map(str, [index, *words, "X", feats, graph.heads[index], graph.labels[index], "_", misc]))
        )
    return "\n".join(lines) + "\n\n"


def generate_feature_test(rng):
    key = rng.choice(list(VALUES))
    values = rng.sample(VALUES[key], 2)
    expression = rng.choice(["[a-o].*", ".{3,4}", "ow?l", "_.*|N.*", r"[^o]\w+"])
    text, test = rng.choice(
        [
            (key, lambda value: value is not None),
            (f"!{key}", lambda value: value is None),
            (f'{key}="{values[0]}"', lambda value: value == values[0]),
            (f"{key}={'|'.join(values)}", lambda value: value in values),
            (f"{key}<>{values[0]}", lambda value: value not in (None, values[0])),
            (f"{key}=/{expression}/", lambda value: value and re.fullmatch(expression, value)),
        ]
    )
    return text, lambda features: test(features.get(key))


def generate_node_clause(rng, name):
    alternatives = [
        [generate_feature_test(rng) for _ in range(rng.choice([0, 1, 1, 2]))] for _ in range(rng.choice([1, 1, 2]))
    ]
    return Clause(
        f"{name} " + "|".join(f"[{', '.join(text for text, _ in tests)}]" for tests in alternatives),
        lambda graph, nodes: any(all(test(graph.features[nodes[name]]) for _, test in tests) for tests in alternatives),
    )


def generate_clause(rng, names):
    first, second = rng.sample(names, 2) if len(names) > 1 else names * 2
    label = rng.choice(LABELS)
    symbol = rng.choice(list(OPERATORS))
    number = rng.randint(-2, 2)
    keys = rng.choice([("upos", "upos"), ("lemma", "form"), ("Gloss", "lemma")])
    equality = rng.choice(["=", "<>"])
    arrow, accepts = rng.choice(
        [
            ("->", bool),
            (f"-[{label}]->", lambda text: text == label),
            (f"-[^{label}|obj]->", lambda text: text not in (None, label, "obj")),
            ("-[1=nsubj]->", lambda text: text and text.startswith("nsubj")),
            ("-[!2]->", lambda text: text and ":" not in text),
        ]
    )

    def compare_features(graph, x, y):
        values = graph.features[x].get(keys[0]), graph.features[y].get(keys[1])
        return None not in values and OPERATORS[equality](*values)

    def has_edge(graph, x, y):
        return graph.heads[y] == x and accepts(graph.labels[y])

    text, test = rng.choice(
        [
            *[(f"{first} {arrow} {second}", has_edge)] * 6,
            (f"{first} {arrow} *", lambda graph, x, _: any(has_edge(graph, x, y) for y in range(len(graph.heads)))),
            (f"* {arrow} {second}", lambda graph, _, y: accepts(graph.labels[y])),
            *[(f"{first} ->> {second}", Graph.dominates)] * 2,
            (f"{first} < {second}", lambda _, x, y: y == x + 1),
            (f"{first} > {second}", lambda _, x, y: y == x - 1),
            (f"{first} << {second}", lambda _, x, y: x < y),
            (f"delta({first},{second}) {symbol} {number}", lambda _, x, y: OPERATORS[symbol](y - x, number)),
            (f"length({first},{second}) {symbol} 2", lambda _, x, y: OPERATORS[symbol](abs(y - x), 2)),
            (f"{first}.{keys[0]} {equality} {second}.{keys[1]}", compare_features),
            (f"meta.genre {equality} news", lambda graph, *_: graph.genre and OPERATORS[equality](graph.genre, "news")),
            ("!meta.genre", lambda graph, *_: not graph.genre),
        ]
    )
    return Clause(text, lambda graph, nodes: test(graph, nodes[first], nodes[second]))


def generate_item(rng, new_names, outer_names):
    names = [*new_names, *outer_names]
    declared = [*new_names, *rng.sample(outer_names, min(len(outer_names), rng.randint(0, 1)))]
    clauses = [generate_node_clause(rng, name) for name in declared]
    return new_names, clauses + [generate_clause(rng, names) for _ in range(rng.randint(0, len(names)))]


def format_item(item):
    return "{ " + "; ".join(clause.text for clause in item[1]) + " }"


def iter_assignments(graph, item, outer):
    names, clauses = item
    for values in itertools.product(range(len(graph.heads)), repeat=len(names)):
        nodes = outer | dict(zip(names, values, strict=True))
        injective = [node for name, node in nodes.items() if not name.endswith("$")]
        if len(set(injective)) == len(injective) and all(clause.test(graph, nodes) for clause in clauses):
            yield nodes


def can_extend(graph, item, nodes):
    return next(iter_assignments(graph, item, nodes), None) is not None


@pytest.mark.parametrize("seed", range(4))
def test_random_requests_match_brute_force(seed, store, monkeypatch):
    if seed % 2:  # postings, many windows and many batches
        monkeypatch.setattr(postings, "MIN_RUN_TOKENS", 16)
        monkeypatch.setattr(postings, "_KEY_COST", 0)
        for name, value in {
            "_MAX_BATCH_ROWS": 30,
            "_MAX_WINDOW_TOKENS": 90,
            "_MIN_WINDOW_TOKENS": 2,
            "_SENTENCE_TOKENS": 3,
        }.items():
            monkeypatch.setattr(matcher, name, value)
    rng = random.Random(seed)
    graphs = [generate_graph(rng) for _ in range(40)]
    for start in range(0, len(graphs), 20):  # the removal leaves gaps in the token ids
        store.add("".join(map(format_graph, graphs[start : start + 20])), "kept")
        store.add(format_graph(generate_graph(rng)), "removed")
    store.remove("removed")
    indexes = {sentence.line: index for index, sentence in enumerate(store.sentences())}
    nonempty_count = 0
    for _ in range(40):
        names = rng.sample(["A", "B", "C$", "D"], rng.randint(0, 3))
        pattern = generate_item(rng, names, [])
        filters = [
            (rng.random() < 0.5, generate_item(rng, rng.sample(["X", "Y", "Z$"], rng.randint(0, 2)), names))
            for _ in range(rng.choice([0, 0, 1, 1, 2]))
        ]
        is_projective = rng.choice([None] * 8 + [True, False])
        items = [f"{'with' if expected else 'without'} {format_item(item)}" for expected, item in filters]
        items += [] if is_projective is None else [f"global {{ is_{'' if is_projective else 'not_'}projective }}"]
        items.insert(rng.randint(0, len(items)), f"pattern {format_item(pattern)}")
        request = "\n".join(items)
        expected = [
            (index, nodes)
            for index, graph in enumerate(graphs)
            if is_projective in (None, graph.is_projective())
            for nodes in iter_assignments(graph, pattern, {})
            if all(can_extend(graph, item, nodes) == expected for expected, item in filters)
        ]
        nonempty_count += bool(expected)
        offset = rng.randint(0, 9)
        limit = rng.randint(1, 9)
        for options, part in (({}, expected), ({"offset": offset, "limit": limit}, expected[offset:][:limit])):
            matches = store.find_matches(request, **options)
            found = [
                (indexes[match.line], {name: 0 if index is None else index + 1 for name, index in match.nodes.items()})
                for match in matches
            ]
            assert (found, matches.total) == (part, len(expected)), request
        assert store.count_matches(request) == len(expected), request
        if names:
            whether = generate_item(rng, ["X"], names)
            first = names[0]
            last = names[-1]
            keys = [f"{first}.upos", f"delta({first},{last})", "meta.genre", format_item(whether)]
            assert {row.values: row.count for row in store.group_matches(request, keys)} == Counter(
                (
                    graphs[index].features[nodes[first]].get("upos", "__undefined__"),
                    str(nodes[last] - nodes[first]),
                    graphs[index].genre or "__undefined__",
                    "Yes" if can_extend(graphs[index], whether, nodes) else "No",
                )
                for index, nodes in expected
            ), (request, keys)
    assert nonempty_count >= 12
