"""Sentence vectors: each lemma's dense vector is bound to its grammatical relation, and the results are bundled.

    sentence = sum over tokens of idf_weight(lemma) * filler(lemma) * role(relation)
    filler = thesaurus(lemma) + _SYMBOL_WEIGHT * e(lemma)
    role = 1 + strength * r(relation)

`e` is a symbol of unit length, and `r` the relation's symbol of -1 and +1.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from hdstore.algebra import unpack_signs
from hdstore.arrays import factorize_ids, round_capacity
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS, get_lexeme_table, rank_lexemes
from hdstore.corpus.lexicon import Lexicon
from hdstore.corpus.relations import names
from hdstore.corpus.tokens import TokenBatch
from hdstore.embeddings.encoder import Terms, bundle_terms
from hdstore.embeddings.hashing import hash_symbol_bits, make_symbols
from hdstore.embeddings.table import normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import compute_idf_weights

_SYMBOL_WEIGHT = 0.8
_LONE_SYMBOL_WEIGHT = 1.2  # for a lemma without a thesaurus vector, so that its filler is about as long as the others
_PREFIX_LENGTH = 4
_ARGUMENT_STRENGTH = 0.6
_OTHER_STRENGTH = 0.35
_ARGUMENTS = frozenset({names.SUBJECT, names.OBJECT, names.INDIRECT_OBJECT})
_PUNCTUATION_WEIGHT = 0.3


class SentenceEncoder:
    """Valid while the thesaurus's snapshot is open. Threads may share it."""

    def __init__(self, thesaurus: Thesaurus) -> None:
        corpus = thesaurus.corpus
        self._corpus = corpus
        self._thesaurus = thesaurus
        self._symbol_shape = (thesaurus.dimensions, corpus.settings.seed)
        lemma_count = round_capacity(corpus.lexicon.count_ids("lemma_key"))
        byte_count = thesaurus.dimensions // 8
        self._symbol_bits, self._is_hashed, self._roles = corpus.memoize(
            f"sentence_symbols.{thesaurus.dimensions}",
            lambda: (
                np.empty((lemma_count, byte_count), np.uint8),
                np.zeros(lemma_count, bool),
                dict[str, np.ndarray](),
            ),
            lemma_count,
        )

    def encode_stored(self, sentence_ids: np.ndarray) -> np.ndarray:
        """Return a float32 unit vector for each of the stored sentences."""
        corpus = self._corpus
        token_ids, lengths = corpus.expand_sentences(sentence_ids)
        records = corpus.tokens.take(token_ids)
        lemma_ids, lemma_indexes = factorize_ids(corpus.lexicon.get_type_column("lemma_key")[records["type"]])
        if len(missing := lemma_ids[~self._is_hashed[lemma_ids]]):
            texts = corpus.get_strings("lemma_key").get_texts(missing)
            self._symbol_bits[missing] = self._hash_lemmas(texts)
            self._is_hashed[missing] = True
        fillers = self._make_fillers(lemma_ids, self._symbol_bits[lemma_ids])
        return self._bundle_words(fillers, lemma_indexes, corpus.get_strings("relation"), records["relation"], lengths)

    def encode_tokens(self, batch: TokenBatch) -> np.ndarray:
        """Return the vector of one sentence that has a lexicon of its own."""
        records, lexicon = batch
        corpus = self._corpus
        texts = self._lemmatize_types(lexicon)
        texts = [texts[type_id] for type_id in records["type"].tolist()]
        lemma_ids = corpus.get_strings("lemma_key").find_ids(texts)
        fillers = self._make_fillers(lemma_ids, self._hash_lemmas(texts))
        relations = lexicon.get_strings("relation"), records["relation"]
        return self._bundle_words(fillers, np.arange(len(texts)), *relations, np.array([len(texts)]))[0]

    def _lemmatize_types(self, lexicon: Lexicon) -> list[str]:
        """Return the lemma that the store would give to each type of a query's `lexicon`.

        A written lemma is kept if the store has written lemmas. Otherwise it is that of the form's first lexeme
        in which the form has the same tag.
        """
        corpus = self._corpus

        def get_texts(attribute: str) -> list[str]:
            return lexicon.get_strings(attribute).get_texts(lexicon.get_type_column(attribute))

        if not self._thesaurus.has_lemmas:
            return get_texts("form_key")
        lemmas = get_texts("stored_lemma_key")
        indexes = np.flatnonzero((lexicon.get_type_column("lemma") == 0) | ~corpus.count_values("lemma")[1:].any())
        if len(indexes):
            form_ids = corpus.get_strings("form_key").find_ids(get_texts("form_key"))[indexes]
            tag_ids = corpus.get_strings("tag").find_ids(get_texts("tag"))[indexes]
            for index, lemma_id in zip(indexes, _find_lemmas(corpus, form_ids, tag_ids).tolist(), strict=True):
                if lemma_id >= 0:
                    lemmas[index] = corpus.get_strings("lemma_key")[lemma_id]
        return lemmas

    def _hash_lemmas(self, lemmas: list[str]) -> np.ndarray:
        """Return packed symbols. Three quarters of the bits are the prefix's, so "Syria" resembles "Syrian"."""
        prefixes = [lemma[:_PREFIX_LENGTH] for lemma in lemmas]
        bits, prefix_bits = np.split(hash_symbol_bits("word", lemmas + prefixes, *self._symbol_shape), 2)
        return np.where(np.arange(bits.shape[1]) % 4 == 0, bits, prefix_bits)

    def _make_fillers(self, lemma_ids: np.ndarray, symbol_bits: np.ndarray) -> np.ndarray:
        """Return each lemma's filler times its weight. An id of -1 is a lemma that the corpus lacks."""
        commit = self._corpus.snapshot.commit
        fillers = self._thesaurus.compute_lemma_vectors(lemma_ids)
        counts = np.where(lemma_ids >= 0, self._corpus.count_values("lemma_key")[lemma_ids], 0)
        weights = compute_idf_weights(counts, commit.added - commit.removed)
        has_vector = fillers.any(axis=1)
        scales = np.where(has_vector, _SYMBOL_WEIGHT, _LONE_SYMBOL_WEIGHT) * fillers.shape[1] ** -0.5
        fillers += unpack_signs(symbol_bits) * scales.astype(np.float32)[:, None]
        fillers *= weights.astype(np.float32)[:, None]
        return fillers

    def _bundle_words(
        self,
        fillers: np.ndarray,
        filler_indexes: np.ndarray,
        relations: Sequence[str],
        relation_ids: np.ndarray,
        lengths: np.ndarray,
    ) -> np.ndarray:
        distinct_ids, role_indexes = factorize_ids(relation_ids)
        roles = np.array([self._get_role(relations[id]) for id in distinct_ids.tolist()])
        rows = np.repeat(np.arange(len(lengths)), lengths)
        terms = Terms(rows, filler_indexes, role_indexes, np.ones(len(rows)))
        return normalize_rows(bundle_terms(terms, len(lengths), fillers, roles), min_length=0)

    def _get_role(self, relation: str) -> np.ndarray:
        if relation not in self._roles:
            strength = _ARGUMENT_STRENGTH if relation in _ARGUMENTS else _OTHER_STRENGTH
            role = 1 + np.float32(strength) * make_symbols("path", [relation], *self._symbol_shape)[0]
            self._roles[relation] = role * _PUNCTUATION_WEIGHT if relation == names.PUNCTUATION else role
        return self._roles[relation]


def _find_lemmas(corpus: Corpus, form_ids: np.ndarray, tag_ids: np.ndarray) -> np.ndarray:
    """Return the lemma id for each form and tag, or -1. Without stored tokens of both, the form alone decides."""
    type_ids = corpus.lexicon.find_types("form_key", form_ids[form_ids >= 0])
    type_ids = type_ids[corpus.count_values("type")[type_ids] > 0]
    has_form = corpus.lexicon.get_type_column("form_key")[type_ids] == form_ids[:, None]
    is_match = has_form & (corpus.lexicon.get_type_column("tag")[type_ids] == tag_ids[:, None])
    # A stored token that also lacks a written lemma must get the same vector as the query's.
    is_unlemmatized_match = is_match & (corpus.lexicon.get_type_column("lemma")[type_ids] == 0)
    is_match = np.where(is_unlemmatized_match.any(axis=1, keepdims=True), is_unlemmatized_match, is_match)
    type_lexemes = get_lexeme_table(corpus).ids[type_ids]
    keys, lexeme_ids = rank_lexemes(corpus, form_ids[form_ids >= 0], corpus.count_values("type"))
    lemma_ids = np.full(len(form_ids), -1)
    for index, form_id in enumerate(form_ids.tolist()):
        ranked = lexeme_ids[keys == form_id].tolist()
        tagged = type_lexemes[is_match[index]].tolist()
        if ranked:
            lemma_ids[index] = next((id for id in ranked if id in tagged), ranked[0]) >> TAG_BITS
    return lemma_ids
