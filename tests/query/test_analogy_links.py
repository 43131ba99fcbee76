"""`Neighborhood` against a walk over each sentence's governors."""

import random
from collections import Counter

import numpy as np
import pytest

from hdstore.corpus.relations.names import describe_relation
from hdstore.query.analogy.link_codes import is_distance
from hdstore.query.analogy.neighborhood import Neighborhood
from hdstore.query.analogy.vocabulary import load_vocabulary
from tests.support.trees import format_tree, generate_trees

WORDS = [f"w{number}" for number in range(40)]


def walk_links(corpus):
    """Count (origin's token id, partner's token id, description) over every walk of one or two relations."""
    records = corpus.read_records(corpus.live_ranges)
    relations = corpus.get_strings("relation")
    edges = {token: [] for token in range(len(records))}
    for token, record in enumerate(records):
        if record["governor"] and (relation := relations[record["relation"]]) not in ("_", "punctuation"):
            edges[token].append((token + int(record["governor"]), describe_relation(relation, False)))
            edges[token + int(record["governor"])].append((token, describe_relation(relation, True)))
    for origin, steps in edges.items():
        for middle, first in steps:
            yield origin, middle, first
            for end, second in edges[middle]:
                if end != origin:
                    yield origin, end, first if first == second == "and/or" else f"{first} > {second}"


@pytest.mark.parametrize("scheme", ["dependency", "constituency"])
def test_links_are_the_walks_of_one_or_two_relations(store, scheme):
    store.add(map(format_tree, generate_trees(random.Random(5), 120, scheme, words=WORDS)))
    with store._read_corpus() as corpus:
        vocabulary = load_vocabulary(corpus, "word")
        codes = vocabulary.link_codes
        found = Counter()
        for lemma in np.flatnonzero(vocabulary.lemma_counts).tolist():
            neighborhood = Neighborhood(corpus, vocabulary, lemma)
            is_relation = ~is_distance(neighborhood.links)
            for link, partner in set(
                zip(neighborhood.links[is_relation], neighborhood.lemmas[is_relation], strict=True)
            ):
                names = codes.describe_link(link), codes.describe_link(codes.reverse_links(np.array([link]))[0])
                for origin, end in neighborhood.find_linked_pairs(link, partner).tolist():
                    found.update([(origin, end, names[0]), (end, origin, names[1])])
        assert found == Counter(2 * list(walk_links(corpus)))
        assert len(found) > 500
