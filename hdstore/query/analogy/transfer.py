"""`LinkTransfer`: the links from a to b, and the words to which the same links lead from c."""

from __future__ import annotations

import numpy as np

from hdstore.arrays import is_in_sorted, sum_by_id
from hdstore.query.analogy.link_codes import has_two_steps, is_distance
from hdstore.query.analogy.neighborhood import Neighborhood, compute_strength
from hdstore.query.analogy.vocabulary import Vocabulary

_TWO_STEP_DISCOUNT = 0.4


class LinkTransfer:
    """It covers either the grammatical links or, with `by_distance`, the distances in words.

    `links` is sorted; `counts` and `weights` are those of each link from a to b. `strength` is that of the best link.
    """

    def __init__(
        self, vocabulary: Vocabulary, a: Neighborhood, b: Neighborhood, c: Neighborhood, by_distance: bool
    ) -> None:
        self._codes = vocabulary.link_codes
        self._a = a
        self._b = b
        self._is_reversed = b.frequency < a.frequency
        origin, partner = (b, a) if self._is_reversed else (a, b)  # the rarer word's sample is the more complete
        links = origin.links[origin.lemmas == partner.lemma]
        links, counts = np.unique(links[is_distance(links) == by_distance], return_counts=True)
        totals = sum_by_id(origin.links[is_in_sorted(origin.links, links)]).values
        strengths = compute_strength(counts, origin.compute_expected(totals, np.array(partner.lemma)))
        strengths *= np.where(has_two_steps(links), _TWO_STEP_DISCOUNT, 1)
        links = self._codes.reverse_links(links) if self._is_reversed else links
        order = np.argsort(links)
        self.strength = float(strengths.max(initial=0))
        self.links = links[order]
        self.counts = counts[order]
        self.weights = (strengths[order] / self.strength) ** 2

        rows = np.flatnonzero(is_in_sorted(c.links, self.links))
        indexes = np.searchsorted(self.links, c.links[rows])
        keys, self._filler_counts = np.unique(indexes << 32 | c.lemmas[rows], return_counts=True)
        self._filler_indexes = keys >> 32
        self._filler_lemmas = keys & 0xFFFFFFFF
        expected = c.compute_expected(np.bincount(indexes)[self._filler_indexes], self._filler_lemmas)
        self._filler_scores = self.weights[self._filler_indexes] * compute_strength(self._filler_counts, expected)
        self.lemma_scores = sum_by_id(self._filler_lemmas, self._filler_scores)
        self.word_counts = sum_by_id(vocabulary.word_by_type[c.types[rows]], self.weights[indexes])

    def count_products(self, lemma_ids: np.ndarray) -> np.ndarray:
        """Return the sum over links of n(a, b, link) * n(c, x, link) for each lemma x."""
        products = self.counts[self._filler_indexes] * self._filler_counts
        return sum_by_id(self._filler_lemmas, products).get_values(lemma_ids).astype(np.int64)

    def rank_links(self, lemma: int) -> list[int]:
        """Return the shared links that lead from c to `lemma`, best first."""
        rows = np.flatnonzero(self._filler_lemmas == lemma)
        return self.links[self._filler_indexes[rows[np.argsort(-self._filler_scores[rows], kind="stable")]]].tolist()

    def find_example_pairs(self, link: int) -> np.ndarray:
        """Return the (token id of a, token id of b) rows of one of `links`."""
        if self._is_reversed:
            return self._b.find_linked_pairs(self._codes.reverse_links(np.array([link]))[0], self._a.lemma)[:, ::-1]
        return self._a.find_linked_pairs(link, self._b.lemma)
