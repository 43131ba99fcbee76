"""The words that can answer an analogy, grouped by lemma, and the distributions of their annotations."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS
from hdstore.corpus.links import get_role_table
from hdstore.embeddings.vocabulary import find_word_lexemes, get_key_attribute
from hdstore.query.analogy.link_codes import LinkCodes


class Vocabulary(NamedTuple):
    """The values of `attribute`, "word" or "form_key". Each belongs to the lemma of its first lexeme."""

    attribute: str
    word_counts: np.ndarray
    lemma_counts: np.ndarray
    lemma_by_word: np.ndarray
    word_by_type: np.ndarray
    lemma_by_type: np.ndarray
    token_count: int
    link_codes: LinkCodes

    def find_forms(self, lemma_ids: np.ndarray) -> np.ndarray:
        """Return the sorted ids of the words of the lemmas."""
        is_selected = np.zeros(len(self.lemma_counts), bool)
        is_selected[lemma_ids] = True
        word_ids = np.flatnonzero(is_selected.take(self.lemma_by_word))
        return word_ids[self.word_counts[word_ids] > 0]


def load_vocabulary(corpus: Corpus, attribute: str) -> Vocabulary:
    def build_vocabulary() -> Vocabulary:
        words, lemmas = map(corpus.lexicon.get_type_column, (attribute, "lemma_key"))
        counts = corpus.count_values(attribute)
        is_live = corpus.count_values("type") > 0
        lemma_by_word = np.zeros(len(counts), np.int32)
        lemma_by_word[words[is_live]] = lemmas[is_live]
        # Only a spelling that is a form or the lemma of several lemmas needs its lexemes ranked.
        keys = corpus.lexicon.get_type_column(get_key_attribute(attribute))
        is_other_lemma = (keys != lemmas) & (corpus.count_values("lemma_key")[keys] > 0)
        ambiguous = np.unique(words[is_live & ((lemma_by_word[words] != lemmas) | is_other_lemma)])
        if len(ambiguous):
            lemma_by_word[ambiguous] = find_word_lexemes(corpus, attribute, ambiguous) >> TAG_BITS
        lemma_counts = np.bincount(lemma_by_word, counts, corpus.lexicon.count_ids("lemma_key")).astype(np.int64)
        lemma_by_type = lemma_by_word[words]
        codes = LinkCodes(get_role_table(corpus), corpus.get_strings("lemma_key"))
        return Vocabulary(attribute, counts, lemma_counts, lemma_by_word, words, lemma_by_type, counts.sum(), codes)

    return corpus.memoize(f"analogy_vocabulary.{attribute}", build_vocabulary)


class Annotations:
    """The annotations of the tokens of some words. Each result has a row for each of `word_ids`, which may repeat."""

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, word_ids: np.ndarray) -> None:
        self._corpus = corpus
        distinct, self._rows = np.unique(word_ids, return_inverse=True)
        self._types = corpus.lexicon.find_types(vocabulary.attribute, distinct)
        words = vocabulary.word_by_type[self._types]
        self._type_rows = np.searchsorted(distinct, words)
        self._word_count = len(distinct)
        self._shares = corpus.count_values("type")[self._types] / vocabulary.word_counts[words]

    def compute_overlaps(self, attributes: tuple[str, ...], count: int) -> np.ndarray:
        """Return the overlap, from 0 to 1, of each word's distribution with that of each of the first `count` words."""
        values = np.zeros(len(self._types), np.int64)
        for attribute in attributes:
            values = values * self._corpus.lexicon.count_ids(attribute) + self._get_column(attribute)
        is_reference = (self._type_rows == self._rows[:count, None]).any(axis=0)
        _, shares = self._compute_distributions(values, np.unique(values[is_reference]))
        return np.minimum(shares[:count, None], shares).sum(axis=2)

    def compute_feature_shares(self) -> np.ndarray:
        """Return a column for each `Name=Value` of FEATS, with the share of the word's tokens that have it."""
        ids, shares = self._compute_distributions(self._get_column("feats"))
        columns: dict[str, list[int]] = {}
        for index, text in enumerate(self._corpus.get_strings("feats").get_texts(ids)):
            for feature in text.split("|") if ids[index] else ():
                columns.setdefault(feature, []).append(index)
        membership = np.zeros((len(ids), len(columns)))
        for column, indexes in enumerate(columns.values()):
            membership[indexes, column] = 1
        return np.einsum("wi,if->wf", shares, membership)

    def compute_capital_shares(self) -> np.ndarray:
        """Return the share of each word's tokens that are not in lower case; 0 under the setting `keep_case`."""
        is_capitalized = self._get_column("form") != self._get_column("form_key")
        return np.bincount(self._type_rows, self._shares * is_capitalized, self._word_count)[self._rows]

    def _get_column(self, attribute: str) -> np.ndarray:
        return self._corpus.lexicon.get_type_column(attribute)[self._types]

    def _compute_distributions(self, values: np.ndarray, kept: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
        """`values` has an element for each type. Return the sorted `kept` values, by default all, and their shares."""
        kept = np.unique(values) if kept is None else kept
        columns = np.minimum(np.searchsorted(kept, values), len(kept) - 1)
        weights = self._shares * (kept[columns] == values)
        shares = np.bincount(self._type_rows * len(kept) + columns, weights, self._word_count * len(kept))
        return kept, shares.reshape(self._word_count, -1)[self._rows]
