"""The words linked to a lemma in a bounded sample of its tokens, and the transfer of links to another lemma."""

from __future__ import annotations

import numpy as np

from hdstore.arrays import SparseValues, is_in_sorted, sample_evenly, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.analogy.link_codes import has_two_steps, is_distance
from hdstore.query.analogy.phrases import Phrase
from hdstore.query.analogy.vocabulary import Vocabulary
from hdstore.query.analogy.windows import TokenWindows

MIN_LARGE_CORPUS_TOKENS = 50_000  # a smaller corpus is answered without the thesaurus and without passages
MAX_SAMPLE_SIZE = 1_500
_PASSAGE_RADIUS = 100
_MAX_PASSAGE_COUNT = 200
_MAX_CACHE_BYTES = 192 << 20
_MIN_ENTRY_BYTES = 100_000  # it bounds the number of cached neighborhoods
_MAX_POSTINGS = 30_000
_SAMPLED_RANGE_COUNT = 256
_TWO_STEP_DISCOUNT = 0.4


def compute_strength(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return an association score that needs both a high count and a high ratio to the count by chance."""
    return np.log1p(counts) * np.log1p(counts / (expected + 0.5))


class Neighborhood:
    """`links`, and the partner's `types` and `lemmas`, have an element for each link from a sampled token.

    With `phrase`, those tokens are its heads, and `lemma` is theirs.
    """

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, lemma: int, phrase: Phrase | None = None) -> None:
        self.lemma = lemma
        self.phrase = phrase
        self._vocabulary = vocabulary
        if phrase:
            self.frequency = len(phrase.occurrences.heads)
            members = sample_evenly(phrase.occurrences.members, MAX_SAMPLE_SIZE)
            self.own_lemmas = np.unique(vocabulary.lemma_by_type[corpus.get_column("type", members.ravel())])
            token_ids = members[:, phrase.occurrences.head_column]
        else:
            self.frequency = int(vocabulary.lemma_counts[lemma])
            self.own_lemmas = np.array([lemma])
            token_ids = _sample_tokens(corpus, vocabulary, lemma)
        self._windows = TokenWindows(corpus, vocabulary, token_ids)
        self.links = self._windows.link_codes
        self.types = self._windows.link_types
        self.lemmas = self._windows.lemmas[self._windows.link_rows]
        is_direct = ~(is_distance(self.links) | has_two_steps(self.links))
        self._sentence_counts = sum_by_id(self._windows.lemmas)
        self.associations = {  # the strength of each other lemma, by scope
            "direct": self._compute_associations(sum_by_id(self.lemmas[is_direct])),
            "conjunct": self._compute_associations(
                sum_by_id(self.lemmas[self.links == vocabulary.link_codes.conjunct_link])
            ),
            "sentence": self._compute_associations(self._sentence_counts),
            "passage": self._compute_associations(_count_passages(corpus, vocabulary, token_ids)),
        }
        arrays = [self.lemmas, *vars(self._windows).values()]
        arrays += [array for values in (self._sentence_counts, *self.associations.values()) for array in values]
        self.byte_count = max(sum(array.nbytes for array in arrays), _MIN_ENTRY_BYTES)

    def compute_pmi(self, lemma_ids: np.ndarray) -> np.ndarray:
        """Return the smoothed pointwise mutual information within sentences; 0 for the lemma itself."""
        expected = self.compute_expected(len(self._windows.lemmas), lemma_ids)
        return np.log((self._sentence_counts.get_values(lemma_ids) + 0.5) / (expected + 0.5)) * ~is_in_sorted(
            lemma_ids, self.own_lemmas
        )

    def compute_expected(self, total: int | np.ndarray, lemma_ids: np.ndarray) -> np.ndarray:
        """Return how many of `total` tokens would have each lemma by chance."""
        return total * self._vocabulary.lemma_counts[lemma_ids] / self._vocabulary.token_count

    def match_partner(self, lemma: int, phrase: Phrase | None = None) -> np.ndarray:
        """Return whether each link ends at `lemma`; with `phrase`, only where that is its head."""
        is_match = np.asarray(self.lemmas == lemma)
        if phrase:
            partner_ids = self._windows.get_pairs(self._windows.link_rows[is_match])[:, 1]
            is_match[is_match.nonzero()] = is_in_sorted(partner_ids, phrase.occurrences.heads)
        return is_match

    def find_linked_pairs(self, link: int, lemma: int, phrase: Phrase | None = None) -> np.ndarray:
        """Return a (token id, partner's token id) row for each such link that `match_partner` selects."""
        is_match = (self.links == link) & self.match_partner(lemma, phrase)
        return self._windows.get_pairs(self._windows.link_rows[is_match])

    def find_sentence_pairs(self, lemma: int) -> np.ndarray:
        """Like `find_linked_pairs`, for the tokens of `lemma` in the same sentences."""
        pairs = self._windows.get_pairs(np.flatnonzero(self._windows.lemmas == lemma))
        return pairs[pairs[:, 0] != pairs[:, 1]]

    def _compute_associations(self, counts: SparseValues) -> SparseValues:
        strengths = compute_strength(counts.values, self.compute_expected(counts.values.sum(), counts.ids))
        return SparseValues(counts.ids, strengths * ~is_in_sorted(counts.ids, self.own_lemmas))


def load_neighborhood(corpus: Corpus, vocabulary: Vocabulary, lemma: int) -> Neighborhood:
    """Return the neighborhood of `lemma`. Recent ones are cached until the next commit: questions share words."""
    cache: dict[int, Neighborhood] = corpus.memoize(f"analogy_neighborhoods.{vocabulary.attribute}", dict)
    cached = cache.pop(lemma, None)
    neighborhood = cached or Neighborhood(corpus, vocabulary, lemma)
    cache[lemma] = neighborhood
    entries = list(cache.copy().values())  # least recently used first; other threads may change the dictionary
    excess = sum(entry.byte_count for entry in entries) - min(
        _MAX_CACHE_BYTES, corpus.resources.get_budget("analogy_cache")
    )
    for entry in entries:
        if excess <= 0:
            break
        cache.pop(entry.lemma, None)
        excess -= entry.byte_count
    return neighborhood


def _find_sample_ranges(corpus: Corpus, frequency: int) -> TokenRanges | None:
    """Return evenly spaced ranges with about `_MAX_POSTINGS` of a word's `frequency` tokens; None for all ranges."""
    if frequency <= 2 * _MAX_POSTINGS:
        return None
    bounds = np.linspace(0, len(corpus.tokens), _SAMPLED_RANGE_COUNT + 1).astype(np.int64)
    lengths = np.ceil(np.diff(bounds) * _MAX_POSTINGS / frequency).astype(np.int64)
    return TokenRanges(bounds[:-1], bounds[:-1] + lengths).intersect(corpus.live_ranges)


def _sample_tokens(corpus: Corpus, vocabulary: Vocabulary, lemma: int) -> np.ndarray:
    types = np.flatnonzero(vocabulary.lemma_by_type == lemma)
    token_ids = corpus.find_tokens("type", types, _find_sample_ranges(corpus, vocabulary.lemma_counts[lemma]))
    return sample_evenly(token_ids, MAX_SAMPLE_SIZE)


def _count_passages(corpus: Corpus, vocabulary: Vocabulary, token_ids: np.ndarray) -> SparseValues:
    """Count, for each lemma, the passages that contain it. A passage extends `_PASSAGE_RADIUS` around a token."""
    token_ids = sample_evenly(token_ids, _MAX_PASSAGE_COUNT if vocabulary.token_count >= MIN_LARGE_CORPUS_TOKENS else 0)
    starts = np.maximum(token_ids - _PASSAGE_RADIUS, np.append(0, token_ids[:-1] + _PASSAGE_RADIUS))
    ranges = TokenRanges(starts, token_ids + _PASSAGE_RADIUS).intersect(corpus.live_ranges)
    lemmas = vocabulary.lemma_by_type.take(corpus.read_records(ranges, "type"))
    padding = np.full(-len(lemmas) % (2 * _PASSAGE_RADIUS), lemmas[-1:].sum(), lemmas.dtype)  # repeats the last lemma
    passages = np.sort(np.append(lemmas, padding).reshape(-1, 2 * _PASSAGE_RADIUS))
    is_first = np.ones(passages.shape, bool)
    is_first[:, 1:] = passages[:, 1:] != passages[:, :-1]
    return sum_by_id(passages[is_first])


class LinkTransfer:
    """The links from a to b, and the words to which they lead from c: relations, or with `by_distance` distances.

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
        links = origin.links[origin.match_partner(partner.lemma, partner.phrase)]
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
            link = self._codes.reverse_links(np.array([link]))[0]
            return self._b.find_linked_pairs(link, self._a.lemma, self._a.phrase)[:, ::-1]
        return self._a.find_linked_pairs(link, self._b.lemma, self._b.phrase)
