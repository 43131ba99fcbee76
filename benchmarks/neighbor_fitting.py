"""Fits the weights of the score of `similar`, and prints them for hdstore/query/neighbors.py.

    python -m benchmarks.neighbor_fitting MIXED AMALGUM STORE...

The arguments are stores. The queries are lemmas of MIXED, except the test lemmas of MIXED and AMALGUM, and are run on
MIXED and each STORE. The committed weights are for the stores of `mixed` as plain text, `gum-ud`, `ewt`,
and the first 300 sentences of `ewt`.
"""

import random
import sys
from collections.abc import Iterator

import numpy as np
from scipy import optimize, special

import hdstore
from benchmarks.embeddings_neighbors import Analyses, analyze_words, list_content_lemmas, sample_test_lemmas
from benchmarks.embeddings_wordnet import WordNet
from hdstore.embeddings.vocabulary import MIN_COUNT
from hdstore.query.similarity import SimilarityQuery, compute_query_vector, rank_words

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
    rows: dict[bool, list[np.ndarray]] = {False: [], True: []}
    for path in paths[:1] + paths[2:]:
        with hdstore.open(path) as store:
            for min_count in _FREQUENCY_BANDS:
                classes = list_content_lemmas(store, analyses, wordnet, min_count)
                words = [word for word in classes if word not in held_out]
                words = random.Random(0).sample(words, min(len(words), _QUERIES_PER_BAND))
                related = {word: {word, *wordnet.find_related(word, classes[word])} for word in words}
                for forms, form_rows in rows.items():
                    form_rows += iter_examples(store, related, analyses, forms)
    for forms, form_rows in rows.items():
        print("_FORM_WEIGHTS" if forms else "_LEXEME_WEIGHTS", fit_weights(np.vstack(form_rows)).round(3).tolist())


def iter_examples(
    store: hdstore.Store, related: dict[str, set[str]], analyses: Analyses, forms: bool
) -> Iterator[np.ndarray]:
    """Yield a matrix for each query: the features of each neighbor, and then whether its lemma is related."""
    with store._thesaurus.open_thesaurus() as thesaurus:
        for word, expected in related.items():
            query = SimilarityQuery([word], [], _NEIGHBOR_COUNT, forms)
            ranking = rank_words(thesaurus, query, *compute_query_vector(thesaurus, query))
            lemmas = [analyses.get(row.word, [row.word])[0] if forms else row.word for row in ranking.answers]
            examples = np.column_stack([ranking.features, [lemma in expected for lemma in lemmas]])
            yield examples[_RANKS[len(examples) > _RANKS]]


def fit_weights(examples: np.ndarray) -> np.ndarray:
    """Return the weights of a logistic regression of the last column on the others."""
    features = examples[:, :-1]
    labels = examples[:, -1]

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        return (np.logaddexp(0, logits) - labels * logits).sum(), features.T @ (special.expit(logits) - labels)

    return optimize.minimize(compute_loss, np.zeros(features.shape[1]), jac=True).x


if __name__ == "__main__":
    main(sys.argv[1:])
