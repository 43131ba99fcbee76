"""Ranks sentences by their fitness as dictionary examples, in the manner of GDEX."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from hdstore.arrays import factorize_ids, slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import LEXEME_TAGS, get_lexeme_table
from hdstore.corpus.relations import names

_MIN_LENGTH = 9  # in tokens, without a penalty
_MAX_LENGTH = 22
_COMMON_PER_MILLION = 20
_SENTENCE_END = re.compile(r"[.!?。！？।؟۔։።]")
_TAG_PENALTIES = {"PRON": 0.4, "PROPN": 0.5, "NUM": 0.5, "SYM": 1.0, "X": 1.0, "INTJ": 0.5, "PUNCT": 0.2}
_CLAUSE_RELATIONS = {
    *(names.SUBJECT_CLAUSE, names.COMPLEMENT_CLAUSE, names.ADVERBIAL_CLAUSE, names.MODIFIER_CLAUSE),
    *(names.HAS_SUBJECT, names.HAS_OBJECT, names.DISCOURSE, names.DEPENDENT),
}
_MAX_ANCESTOR_COUNT = 8
_TOKENS_PER_BATCH = 1 << 18
_DUPLICATE_OVERLAP = 0.6  # the Jaccard index of two sets of lemmas
_MAX_COMPARED_COUNT = 300  # later sentences are tested only for exact duplicates


def rank_examples(corpus: Corpus, token_ids: np.ndarray, limit: int | None = None) -> np.ndarray:
    """Return indexes into `token_ids`, best first and duplicates last. `limit` selects a prefix of that order."""
    distinct, duplicates = order_examples(corpus, token_ids, *score_examples(corpus, token_ids), limit)
    return np.concatenate([distinct, duplicates])[:limit]


def score_examples(corpus: Corpus, token_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a penalty for each token as an example, and a hash of the lemmas of its sentence."""
    sentence_ids, indexes = np.unique(corpus.get_sentence_ids(token_ids), return_inverse=True)
    penalties = np.zeros(len(sentence_ids))
    hashes = np.zeros(len(sentence_ids), np.uint64)
    lemma_ids = corpus.lexicon.get_type_column("lemma_key")
    type_penalties = corpus.memoize("type_penalties", lambda: _score_types(corpus))
    for part in slice_by_size(corpus.get_column("length", sentence_ids), _TOKENS_PER_BATCH):
        ids, lengths = corpus.expand_sentences(sentence_ids[part])
        records = corpus.tokens.take(ids)
        starts = np.cumsum(lengths) - lengths
        penalties[part] = np.add.reduceat(type_penalties[records["type"]], starts)
        penalties[part] += _score_structure(corpus, records, starts, lengths)
        hashes[part] = hash_sequences(lemma_ids[records["type"]], starts, records["position"])
    own_penalties = type_penalties[corpus.get_column("type", token_ids)]
    return (penalties[indexes] - own_penalties + _score_embedding(corpus, token_ids)).round(6), hashes[indexes]


def order_examples(
    corpus: Corpus, token_ids: np.ndarray, penalties: np.ndarray, hashes: np.ndarray, limit: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return indexes by ascending penalty: those of distinct sentences, and those of duplicates.

    The search for near duplicates stops after `limit` distinct sentences.
    """
    order = np.argsort(penalties, kind="stable")
    is_distinct = np.zeros(len(order), bool)
    is_distinct[np.unique(hashes[order], return_index=True)[1]] = True
    ranks = np.flatnonzero(is_distinct)[:_MAX_COMPARED_COUNT]
    ids, lengths = corpus.expand_sentences(corpus.get_sentence_ids(token_ids[order[ranks]]))
    lemma_ids = corpus.get_column("lemma_key", ids)
    accepted: list[set[int]] = []
    for rank, stop, length in zip(ranks, np.cumsum(lengths), lengths, strict=True):
        if len(accepted) == limit:
            break
        lemmas = set(lemma_ids[stop - length : stop].tolist())
        if any(len(lemmas & other) >= _DUPLICATE_OVERLAP * len(lemmas | other) for other in accepted):
            is_distinct[rank] = False
        else:
            accepted.append(lemmas)
    return order[is_distinct], order[~is_distinct]


def hash_sequences(values: np.ndarray, starts: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return a uint64 for each sequence of `values` from one of `starts`; `positions` count from 0 in each."""
    mixed = (values.astype(np.uint64) << np.uint64(16) | positions.astype(np.uint64)) + np.uint64(1)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return np.add.reduceat(mixed, starts)


def _score_types(corpus: Corpus) -> np.ndarray:
    """Return each type's penalty: for its part of speech, and up to 1 for a rare lemma."""
    lexemes = get_lexeme_table(corpus)
    type_counts = corpus.count_values("type")
    common_count = max(_COMMON_PER_MILLION * type_counts.sum() / 1e6, 5)
    frequencies = np.clip(
        corpus.count_values("lemma_key")[corpus.lexicon.get_type_column("lemma_key")], 1, common_count
    )
    tag_penalties = np.array([_TAG_PENALTIES.get(tag, 0) for tag in LEXEME_TAGS])
    penalties: np.ndarray = tag_penalties[lexemes.tag_indexes] + 1 - np.log(frequencies) / np.log(common_count)
    return penalties


def _score_structure(corpus: Corpus, records: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Penalize a sentence that is short, long or incomplete, or that continues the previous one."""
    lexemes = get_lexeme_table(corpus)
    types = records["type"]
    forms = corpus.lexicon.get_type_column("form")

    def match_forms(indexes: np.ndarray, predicate: Callable[[str], object]) -> np.ndarray:
        ids, inverse = factorize_ids(forms[types[indexes]])
        return np.array([bool(predicate(text)) for text in corpus.get_strings("form").get_texts(ids)])[inverse]

    is_capitalized = match_forms(starts, lambda text: text[:1].isalpha() and not text[0].islower())
    is_terminated = match_forms(starts + lengths - 1, _SENTENCE_END.fullmatch)
    is_continuation = lexemes.has_tag({"CCONJ", "PRON"}, types[starts])
    subjects = {
        names.SUBJECT,
        names.HAS_PREDICATE,
        names.SUBJECT_CLAUSE,
        names.EXPLETIVE,
        names.AUXILIARY,
        names.COPULA,
    }
    is_subject = _match_relations(corpus, subjects)[records["relation"]]
    is_root = records["governor"] == 0
    has_main_clause = np.logical_or.reduceat(
        is_subject & is_root[np.arange(len(records)) + records["governor"]], starts
    )
    penalties: np.ndarray = 0.6 * np.maximum(_MIN_LENGTH - lengths, 0) + 0.2 * np.maximum(lengths - _MAX_LENGTH, 0)
    return penalties + 3 * ~is_capitalized + 3 * ~is_terminated + 2 * ~has_main_clause + 0.5 * is_continuation


def _score_embedding(corpus: Corpus, token_ids: np.ndarray) -> np.ndarray:
    """Penalize each link between a token and the root, and more so the boundary of a subordinate clause."""
    link_penalties = 0.1 + _match_relations(corpus, _CLAUSE_RELATIONS)
    penalties = np.zeros(len(token_ids))
    indexes = np.arange(len(token_ids))
    for _ in range(_MAX_ANCESTOR_COUNT):
        records = corpus.tokens.take(token_ids)
        has_governor = records["governor"] != 0
        indexes = indexes[has_governor]
        token_ids = (token_ids + records["governor"])[has_governor]
        penalties[indexes] += link_penalties[records["relation"][has_governor]]
    return penalties


def _match_relations(corpus: Corpus, relations: set[str]) -> np.ndarray:
    return np.array([relation in relations for relation in corpus.get_strings("relation")])
