"""Sentence vectors: each lemma's dense vector is bound to its grammatical relation, and the results are bundled.

    sentence = sum over tokens of idf_weight(lemma) * filler(lemma) * role(relation)
    filler = thesaurus(lemma) + _SYMBOL_WEIGHT * e(lemma)
    role = 1 + strength * r(relation)

`e` is a symbol of unit length, and `r` the relation's symbol of -1 and +1.
"""

from __future__ import annotations

from typing import NamedTuple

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


class EncodedSentences(NamedTuple):
    """The vectors of some sentences, and the terms of which they are the sums."""

    vectors: np.ndarray  # float32 unit vectors, a row for each sentence
    terms: Terms  # one for each token, in order
    lemma_ids: np.ndarray  # of each filler; -1 for a lemma that the corpus lacks
    fillers: np.ndarray

    def compute_cosines(self, unit_vector: np.ndarray) -> np.ndarray:
        return np.einsum("sd,d->s", self.vectors, unit_vector)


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

    def encode_stored(self, sentence_ids: np.ndarray) -> EncodedSentences:
        corpus = self._corpus
        token_ids, lengths = corpus.expand_sentences(sentence_ids)
        records = corpus.tokens.take(token_ids)
        lemma_ids, filler_indexes = factorize_ids(corpus.lexicon.get_type_column("lemma_key")[records["type"]])
        if len(missing := lemma_ids[~self._is_hashed[lemma_ids]]):
            texts = corpus.get_strings("lemma_key").get_texts(missing)
            self._symbol_bits[missing] = self._hash_lemmas(texts)
            self._is_hashed[missing] = True
        batch = TokenBatch(records, corpus.lexicon)
        return self._bundle_tokens(batch, lengths, filler_indexes, lemma_ids, self._symbol_bits[lemma_ids])

    def encode_tokens(self, batch: TokenBatch) -> EncodedSentences:
        """Encode one sentence that has a lexicon of its own."""
        records, lexicon = batch
        texts, type_indexes = np.unique(np.array(self._lemmatize_types(lexicon), object), return_inverse=True)
        lemma_ids = self._corpus.get_strings("lemma_key").find_ids(texts.tolist())
        symbol_bits = self._hash_lemmas(texts.tolist())
        lengths = np.array([len(records)])
        return self._bundle_tokens(batch, lengths, type_indexes[records["type"]], lemma_ids, symbol_bits)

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
        fillers = self._thesaurus.compute_lemma_vectors(lemma_ids)
        scales = np.where(fillers.any(axis=1), _SYMBOL_WEIGHT, _LONE_SYMBOL_WEIGHT) * fillers.shape[1] ** -0.5
        fillers += unpack_signs(symbol_bits) * scales.astype(np.float32)[:, None]
        return fillers

    def _bundle_tokens(
        self,
        batch: TokenBatch,
        lengths: np.ndarray,
        filler_indexes: np.ndarray,
        lemma_ids: np.ndarray,
        symbol_bits: np.ndarray,
    ) -> EncodedSentences:
        """`filler_indexes` has each token's index into `lemma_ids` and `symbol_bits`."""
        records, lexicon = batch
        commit = self._corpus.snapshot.commit
        weights = compute_idf_weights(count_lemmas(self._corpus, lemma_ids), commit.added - commit.removed)
        weights = weights[filler_indexes] * np.where(_is_punctuation(batch), _PUNCTUATION_WEIGHT, 1)
        relation_ids, role_indexes = factorize_ids(records["relation"])
        roles = np.array([self._get_role(name) for name in lexicon.get_strings("relation").get_texts(relation_ids)])
        terms = Terms(np.repeat(np.arange(len(lengths)), lengths), filler_indexes, role_indexes, weights)
        fillers = self._make_fillers(lemma_ids, symbol_bits)
        vectors = normalize_rows(bundle_terms(terms, len(lengths), fillers, roles), min_length=0)
        return EncodedSentences(vectors, terms, lemma_ids, fillers)

    def _get_role(self, relation: str) -> np.ndarray:
        if relation not in self._roles:
            strength = _ARGUMENT_STRENGTH if relation in _ARGUMENTS else _OTHER_STRENGTH
            self._roles[relation] = 1 + np.float32(strength) * make_symbols("path", [relation], *self._symbol_shape)[0]
        return self._roles[relation]


def count_lemmas(corpus: Corpus, lemma_ids: np.ndarray) -> np.ndarray:
    """Return the frequency of each lemma, which is 0 for the id -1."""
    return np.where(lemma_ids >= 0, corpus.count_values("lemma_key")[lemma_ids], 0)


def _is_punctuation(batch: TokenBatch) -> np.ndarray:
    """Return whether each token is punctuation by its relation or by its tag. Plain text has only the tag."""
    records, lexicon = batch
    has_relation = records["relation"] == lexicon.get_strings("relation").find_ids([names.PUNCTUATION])
    has_tag = lexicon.get_type_column("pos")[records["type"]] == lexicon.get_strings("pos").find_ids(["PUNCT"])
    return has_relation | has_tag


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
