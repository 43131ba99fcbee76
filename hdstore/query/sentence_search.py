"""Sentence vectors, and the stored sentences nearest to one."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from hdstore.corpus.lexicon import Lexicon
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.sentence_encoder import SentenceEncoder
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import ArgumentError
from hdstore.query.composition import tokenize_sentence
from hdstore.query.lines import load_sentence_fields
from hdstore.query.word_vectors import check_dimensions, convert_vectors
from hdstore.results.concordance import StoredSentence
from hdstore.results.listing import Listing
from hdstore.results.similarity import SentenceMatch
from hdstore.sentence import Sentence


def is_vector(value: object) -> bool:
    """Return whether the argument `tree` is an array or a list of numbers, and so no sentence."""
    if isinstance(value, list | tuple):
        return bool(value) and isinstance(value[0], Real)
    return hasattr(value, "__array__")


def is_batch(value: Any) -> bool:
    """Return whether the argument `tree` has several queries. An NLTK tree is a subclass of `list`, but is one."""
    if type(value) in (list, tuple):
        return not is_vector(value)
    if not hasattr(value, "__array__"):
        return False
    array = np.asarray(value)
    return array.ndim == 2 or (array.ndim == 1 and array.dtype.kind in "OUT" and not is_vector(array.tolist()))


def encode_sentences(manager: ThesaurusManager, sentences: Sequence[Sentence]) -> np.ndarray:
    """Return float32 vectors in the shape (sentences, dimensions)."""
    with manager.open_thesaurus() as thesaurus:
        vectors = [_compute_vector(thesaurus, sentence) for sentence in sentences]
        return np.array(vectors, np.float32).reshape(len(sentences), thesaurus.dimensions)


def search_sentences(
    manager: ThesaurusManager, queries: Sequence[Sentence | np.ndarray], count: int, subcorpus: Subcorpus
) -> list[Listing[SentenceMatch]]:
    """Return the matches of each query, all from one commit."""
    queries = [_convert_vector(query) if isinstance(query, np.ndarray) else query for query in queries]
    listings = []
    with manager.open_thesaurus(subcorpus.compile) as thesaurus:
        within = subcorpus.compile(thesaurus.corpus)
        for query in queries:
            vector = query if isinstance(query, np.ndarray) else _compute_vector(thesaurus, query)
            check_dimensions(thesaurus, vector)
            ids, scores = manager.get_sentence_index().search(thesaurus, vector, int(count), within)
            fields = load_sentence_fields(thesaurus.corpus, ids, 0)
            sentences = (StoredSentence(**fields[id]) for id in ids.tolist())
            listings.append(Listing(map(SentenceMatch, sentences, scores.tolist()), SentenceMatch._fields))
    return listings


def _convert_vector(array: np.ndarray) -> np.ndarray:
    if (vector := convert_vectors(array)).ndim != 1:
        raise ArgumentError(f"expected one sentence vector, not an array of shape {vector.shape}")
    return vector


def _compute_vector(thesaurus: Thesaurus, sentence: Sentence) -> np.ndarray:
    batch = tokenize_sentence(sentence, Lexicon(), thesaurus.corpus.settings, thesaurus.corpus.resources)
    return SentenceEncoder(thesaurus).encode_tokens(batch)
