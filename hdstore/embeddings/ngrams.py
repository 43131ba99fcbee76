"""Character n-grams, and the estimate of an unseen word's vector from them."""

from __future__ import annotations

import numpy as np

from hdstore.embeddings.table import normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus

_NGRAM_LENGTHS = range(4, 7)
_MAX_WORD_LENGTH = 40
_MIN_KNOWN_FRACTION = 0.25  # of a word's n-grams


def _add_boundaries(word: str) -> str:
    return f"\t{word[:_MAX_WORD_LENGTH]}\n"  # no word contains either character


def list_ngrams(word: str) -> list[str]:
    text = _add_boundaries(word)
    ngrams = [text[start : start + size] for size in _NGRAM_LENGTHS for start in range(len(text) - size + 1)]
    return list(dict.fromkeys(ngrams))


def estimate_from_spelling(thesaurus: Thesaurus, word: str) -> np.ndarray | None:
    """Return the mean, over the word's n-grams, of the mean of the words that have each; None if too few are known."""
    table = thesaurus.words.tables[0]
    ngrams = list_ngrams(word)
    live_rows = np.flatnonzero(thesaurus.words.find_live_rows(table))
    texts = list(map(_add_boundaries, thesaurus.corpus.get_strings("word").get_texts(table.ids[live_rows])))
    matches = ([index for index, text in enumerate(texts) if ngram in text] for ngram in ngrams)
    means = [table.get_vectors(live_rows[indexes]).mean(axis=0) for indexes in matches if indexes]
    if not means or len(means) < _MIN_KNOWN_FRACTION * len(ngrams):
        return None
    vector = normalize_rows(np.mean(means, axis=0))
    return vector if vector.any() else None
