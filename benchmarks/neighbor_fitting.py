"""Fits the weights of the score of `similar`, and prints `SCORE_WEIGHTS` for hdstore/query/neighbors.py.

    python -m benchmarks.neighbor_fitting MIXED AMALGUM STORE...

The arguments are stores. The queries are lemmas of MIXED, except the test lemmas of MIXED and AMALGUM. They are run on
MIXED and each STORE. The committed weights are for these STOREs: `mixed` as plain text, `gum-ud`, `ewt`, and the first
300 sentences of `ewt`.
"""

import math
import random
import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import optimize, special

import hdstore
from benchmarks.embeddings_neighbors import Analyses, analyze_words, list_content_lemmas, sample_test_lemmas
from benchmarks.embeddings_wordnet import WordNet
from hdstore.corpus.lexemes import Lexeme
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import MIN_COUNT
from hdstore.query.neighbors import Ranking, rank_neighbors
from hdstore.query.similarity import SimilarityQuery, compute_query_vector, rank_words
from hdstore.query.usage import estimate_vectors

_FREQUENCY_BANDS = (MIN_COUNT, 50)  # the least frequencies of two samples of queries
_QUERIES_PER_BAND = 150
_NEIGHBOR_COUNT = 100
_RANKS = np.r_[:10, 10:_NEIGHBOR_COUNT:18]  # the top 10, and a sample of weaker neighbors


def main(paths: list[str]) -> None:
    wordnet = WordNet()
    with hdstore.open(paths[1]) as store:
        held_out = set(sample_test_lemmas(store, analyze_words(store), wordnet))
    with hdstore.open(paths[0]) as store:
        analyses = analyze_words(store)
        held_out.update(sample_test_lemmas(store, analyses, wordnet))
    rows: dict[str, list[np.ndarray]] = defaultdict(list)
    for path in paths[:1] + paths[2:]:
        with hdstore.open(path) as store:
            for min_count in _FREQUENCY_BANDS:
                classes = list_content_lemmas(store, analyses, wordnet, min_count)
                words = [word for word in classes if word not in held_out]
                words = random.Random(0).sample(words, min(len(words), _QUERIES_PER_BAND))
                related = {word: {word, *wordnet.find_related(word, classes[word])} for word in words}
                for kind, examples in iter_examples(store, related, analyses):
                    rows[kind].append(examples)
    print("SCORE_WEIGHTS = {")
    for kind, kind_rows in sorted(rows.items()):
        print(f'    "{kind}": {fit_weights(np.vstack(kind_rows)).round(3).tolist()},')
    print("}")


def iter_examples(
    store: hdstore.Store, related: dict[str, set[str]], analyses: Analyses
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield a key of `SCORE_WEIGHTS` and a matrix: the features of each neighbor, and then whether it is related."""
    rng = random.Random(0)
    with store._thesaurus.open_thesaurus() as thesaurus:
        for word, expected in related.items():
            rankings = {}
            for kind in ("form", "lexeme"):
                query = SimilarityQuery([word], [], _NEIGHBOR_COUNT, kind == "form")
                query_words, vector = compute_query_vector(thesaurus, query)
                rankings[kind] = rank_words(thesaurus, query, query_words, vector)
            if resolution := query_words[0].resolution:
                rankings["estimate"] = rank_estimate(thesaurus, resolution.lexeme, rng)
            for kind, ranking in rankings.items():
                lemmas = [row.word for row in ranking.answers]
                if kind == "form":
                    lemmas = [analyses.get(form, [form])[0] for form in lemmas]
                examples = np.column_stack([ranking.features, [lemma in expected for lemma in lemmas]])
                yield kind, examples[_RANKS[len(examples) > _RANKS]]


def rank_estimate(thesaurus: Thesaurus, lexeme: Lexeme, rng: random.Random) -> Ranking:
    """Rank the neighbors of a vector that is estimated from a run of the occurrences, whose length is log-uniform."""
    token_ids = thesaurus.corpus.find_tokens("type", lexeme.type_ids)
    count = min(round(math.exp(rng.uniform(math.log(MIN_COUNT), math.log(len(token_ids))))), len(token_ids))
    start = rng.randint(0, len(token_ids) - count)
    vector = estimate_vectors(thesaurus, [token_ids[start : start + count, None]])[0]
    return rank_neighbors(thesaurus, vector, _NEIGHBOR_COUNT, lexemes=[lexeme], frequency=count)


def fit_weights(examples: np.ndarray) -> np.ndarray:
    """Return the weights of a logistic regression of the last column on the others."""
    features = examples[:, :-1]
    labels = examples[:, -1]

    def compute_gradient(weights: np.ndarray) -> np.ndarray:
        return features.T @ (special.expit(features @ weights) - labels)

    def compute_hessian(weights: np.ndarray) -> np.ndarray:
        scores = special.expit(features @ weights)
        return features.T * (scores * (1 - scores)) @ features

    return optimize.root(compute_gradient, np.zeros(features.shape[1]), jac=compute_hessian, method="lm").x


if __name__ == "__main__":
    main(sys.argv[1:])
