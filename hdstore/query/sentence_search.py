"""Sentence vectors, and the stored sentences nearest to one."""

from __future__ import annotations

from numbers import Real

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


def encode_sentence(manager: ThesaurusManager, sentence: Sentence) -> np.ndarray:
    with manager.open_thesaurus() as thesaurus:
        return _compute_vector(thesaurus, sentence)


def search_sentences(
    manager: ThesaurusManager, query: Sentence | np.ndarray, count: int, subcorpus: Subcorpus
) -> Listing[SentenceMatch]:
    if isinstance(query, np.ndarray) and (query := convert_vectors(query)).ndim != 1:
        raise ArgumentError(f"expected one sentence vector, not an array of shape {query.shape}")
    with manager.open_thesaurus(subcorpus.compile) as thesaurus:
        vector = query if isinstance(query, np.ndarray) else _compute_vector(thesaurus, query)
        check_dimensions(thesaurus, vector)
        index = manager.get_sentence_index()
        within = subcorpus.compile(thesaurus.corpus)
        ids, scores = index.search(thesaurus, vector, int(count), within)
        fields = load_sentence_fields(thesaurus.corpus, ids, 0)
    matches = [
        SentenceMatch(StoredSentence(**fields[id]), score)
        for id, score in zip(ids.tolist(), scores.tolist(), strict=True)
    ]
    return Listing(matches, SentenceMatch._fields)


def _compute_vector(thesaurus: Thesaurus, sentence: Sentence) -> np.ndarray:
    batch = tokenize_sentence(sentence, Lexicon(), thesaurus.corpus.settings, thesaurus.corpus.resources)
    return SentenceEncoder(thesaurus).encode_tokens(batch)
