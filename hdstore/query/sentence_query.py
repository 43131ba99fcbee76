"""The score of a stored sentence for a query sentence, and the candidates that the postings give.

    score = _COSINE_SHARE * cosine(sentence vectors) + (1 - _COSINE_SHARE) * coverage
    coverage = sum over the query's lemmas of share(lemma) * max over the sentence's tokens of cosine(fillers)

The cosine alone favors short sentences that share frequent words. Coverage does not fall with a sentence's other
words or rise with a repeated one. Both are 1 for the query itself.
"""

from __future__ import annotations

import numpy as np

from hdstore.arrays import select_top, slice_blocks, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.embeddings.sentence_encoder import EncodedSentences, count_lemmas
from hdstore.embeddings.table import normalize_rows

_COSINE_SHARE = 1 / 3
_WEIGHT_EXPONENT = 3  # so that one topic word outweighs several frequent words
_TOKENS_PER_POSTING = 512  # bounds the postings that a search reads, in proportion to the store
_MIN_POSTINGS_LIMIT = 1 << 12
_EXTRA_CANDIDATES = 10
_LEMMAS_PER_BLOCK = 256


class SentenceQuery:
    """One sentence's vector, and its distinct lemmas with shares that sum to 1."""

    def __init__(self, query: EncodedSentences) -> None:
        self.vector = query.vectors[0]
        weights = np.zeros(len(query.lemma_ids))
        np.maximum.at(weights, query.terms.filler_indexes, query.terms.weights**_WEIGHT_EXPONENT)
        self._shares = (weights / weights.sum()).astype(np.float32)
        self._lemma_ids = query.lemma_ids
        self._fillers = normalize_rows(query.fillers.copy())

    def compute_scores(self, sentences: EncodedSentences) -> np.ndarray:
        """Return a float32 value of at most 1 for each of `sentences`."""
        fillers = sentences.fillers
        lengths = np.sqrt(np.einsum("ld,ld->l", fillers, fillers))[:, None]
        starts = np.searchsorted(sentences.terms.rows, np.arange(len(sentences.vectors)))
        coverage = np.zeros(len(starts), np.float32)
        for block in slice_blocks(len(self._shares), _LEMMAS_PER_BLOCK):
            cosines = (fillers @ self._fillers[block].T / lengths)[sentences.terms.filler_indexes]
            coverage += np.einsum("sl,l->s", np.maximum.reduceat(cosines, starts), self._shares[block])
        return _COSINE_SHARE * sentences.compute_cosines(self.vector) + (1 - _COSINE_SHARE) * coverage

    def find_candidates(self, corpus: Corpus, count: int, within: TokenRanges | None) -> np.ndarray:
        """Return the ids of somewhat over `count` sentences that contain the greatest share of the rarer lemmas.

        Of equal shares, the shorter sentence is taken, since its cosine tends to be greater.
        """
        count += _EXTRA_CANDIDATES
        indexes = self._select_rare_lemmas(corpus)
        token_ids = corpus.find_tokens("lemma_key", self._lemma_ids[indexes], within)
        shares = sum_by_id(self._lemma_ids[indexes], self._shares[indexes])
        lemma_indexes = np.searchsorted(shares.ids, corpus.get_column("lemma_key", token_ids))
        pairs = sum_by_id(corpus.get_sentence_ids(token_ids) * len(indexes) + lemma_indexes).ids
        sentence_ids, lemma_indexes = np.divmod(pairs, max(len(indexes), 1))
        sentence_ids, totals = sum_by_id(sentence_ids, shares.values[lemma_indexes])
        best = select_top(totals, count)
        order = np.lexsort((corpus.get_column("length", sentence_ids[best]), -totals[best]))
        return sentence_ids[best[order[:count]]]

    def report_missing_lemmas(self, corpus: Corpus) -> None:
        """Send a notice if lemmas that the store lacks have most of the query's weight."""
        is_missing = count_lemmas(corpus, self._lemma_ids) == 0
        if self._shares[is_missing].sum() > 0.5:
            corpus.report_notice("the query's main words do not occur in the store, so the matches may be unrelated")

    def _select_rare_lemmas(self, corpus: Corpus) -> np.ndarray:
        """Return the indexes of the stored lemmas with the greatest shares: one, and more up to a postings limit."""
        counts = count_lemmas(corpus, self._lemma_ids)
        indexes = np.argsort(-self._shares, kind="stable")
        indexes = indexes[counts[indexes] > 0]
        limit = max(corpus.catalog.token_count // _TOKENS_PER_POSTING, _MIN_POSTINGS_LIMIT)
        return indexes[: max(np.count_nonzero(np.cumsum(counts[indexes]) <= limit), 1)]
