"""Sentence vectors, and the stored sentences that best match a sentence or a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from hdstore.corpus.lexicon import Lexicon
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.sentence_encoder import EncodedSentences, SentenceEncoder
from hdstore.embeddings.sentence_index import split_sentences
from hdstore.embeddings.table import select_best
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import ArgumentError
from hdstore.query.composition import tokenize_sentence
from hdstore.query.lines import load_sentence_fields
from hdstore.query.query_tokens import match_store_tokens
from hdstore.query.sentence_query import SentenceQuery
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
        vectors = [encode_query(thesaurus, sentence).vectors[0] for sentence in sentences]
        return np.array(vectors, np.float32).reshape(len(sentences), thesaurus.dimensions)


def encode_query(thesaurus: Thesaurus, sentence: Sentence) -> EncodedSentences:
    corpus = thesaurus.corpus
    batch = tokenize_sentence(match_store_tokens(corpus, sentence), Lexicon(), corpus.settings, corpus.resources)
    return SentenceEncoder(thesaurus).encode_tokens(batch)


def search_sentences(
    manager: ThesaurusManager, queries: Sequence[Sentence | np.ndarray], count: int, subcorpus: Subcorpus
) -> list[Listing[SentenceMatch]]:
    """Return the matches of each query, all from one commit."""
    queries = [_convert_vector(query) if isinstance(query, np.ndarray) else query for query in queries]
    listings = []
    with manager.open_thesaurus(subcorpus.compile) as thesaurus:
        within = subcorpus.compile(thesaurus.corpus)
        for query in queries:
            ids, scores = _rank_sentences(manager, thesaurus, query, int(count), within)
            fields = load_sentence_fields(thesaurus.corpus, ids, 0)
            sentences = (StoredSentence(**fields[id]) for id in ids.tolist())
            listings.append(Listing(map(SentenceMatch, sentences, scores.tolist()), SentenceMatch._fields))
    return listings


def _rank_sentences(
    manager: ThesaurusManager,
    thesaurus: Thesaurus,
    query: Sentence | np.ndarray,
    count: int,
    within: TokenRanges | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids and the exact scores of the best `count` candidates, best first."""
    corpus = thesaurus.corpus
    index = manager.get_sentence_index()
    compute_scores: Callable[[EncodedSentences], np.ndarray]
    if isinstance(query, np.ndarray):
        check_dimensions(thesaurus, query)
        ids = index.find_candidates(thesaurus, query, count, count, within)
        compute_scores = partial(EncodedSentences.compute_cosines, unit_vector=query)
    else:
        sentence_query = SentenceQuery(encode_query(thesaurus, query))
        sentence_query.report_missing_lemmas(corpus)
        nearest_ids = index.find_candidates(thesaurus, sentence_query.vector, count, 1, within)
        ids = np.union1d(nearest_ids, sentence_query.find_candidates(corpus, count, within))
        compute_scores = sentence_query.compute_scores
    encoder = SentenceEncoder(thesaurus)
    parts = [np.zeros(0, np.float32)]
    parts += [compute_scores(encoder.encode_stored(job)) for job in split_sentences(corpus, ids)]
    (ids,), (scores,) = select_best(ids[None], np.concatenate(parts)[None], count)
    return ids, scores


def _convert_vector(array: np.ndarray) -> np.ndarray:
    if (vector := convert_vectors(array)).ndim != 1:
        raise ArgumentError(f"expected one sentence vector, not an array of shape {vector.shape}")
    return vector
