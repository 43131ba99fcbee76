"""Ranks counted answers by how much they say about c, beyond being frequent. docs/analogies.md has the formula."""

from __future__ import annotations

import numpy as np

from hdstore.arrays import intersect_sorted
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term

# Fitted on the tuning part of benchmarks/data/relational-analogies.tsv.
_DECAY_PER_MOVE = 0.25
_FREQUENCY_RATIO = 10
_COOCCURRENCE_EXPONENT = 0.2
_RERANK_COUNT = 12
_MAX_EXTRA_MOVES = 100  # beyond this, a weight would underflow


def weigh_roles(counts: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Weigh the roles that link a to b. The shortest paths are the intended relation; long ones are chance."""
    weights = counts * _DECAY_PER_MOVE ** np.minimum(moves - moves.min(), _MAX_EXTRA_MOVES)
    return weights / weights.max()


def compute_salience(
    corpus: Corpus, weighted_counts: np.ndarray, word_ids: np.ndarray, words: list[str], a: Term, b: Term, c: Term
) -> np.ndarray:
    """Discount words that are far more frequent than b, and rare ones that a frequent c meets by chance.

    Then multiply the top `_RERANK_COUNT` scores by their sentence co-occurrence ratios with a and b.
    """
    frequencies = corpus.count_values("word")[word_ids].astype(float)
    attestation = frequencies / (frequencies + c.frequency**0.5)
    scores = weighted_counts * attestation / (1 + frequencies / (_FREQUENCY_RATIO * b.frequency))
    question_sentences = [corpus.find_sentences("word", [term.id]) for term in (a, b)]
    for *_, index in sorted(zip((-scores).tolist(), words, range(len(words)), strict=True))[:_RERANK_COUNT]:
        sentences = corpus.find_sentences("word", [word_ids[index]])
        for others in question_sentences:
            expected = len(sentences) * len(others) / corpus.catalog.sentence_count
            scores[index] *= (
                max((len(intersect_sorted(sentences, others)) + 0.5) / (expected + 0.5), 1) ** _COOCCURRENCE_EXPONENT
            )
    return scores
