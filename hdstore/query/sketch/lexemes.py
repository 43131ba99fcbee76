"""Lexemes: the lemma and part of speech of each token type, and the lexemes that a spelling can stand for."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from hdstore.arrays import factorize_ids
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexicon import Lexicon
from hdstore.errors import UnknownWordError, check_type
from hdstore.query.lookup import find_tag, suggest_spellings
from hdstore.query.sketch.inflections import infer_lemma_ids

_OPEN_CLASS_TAGS = frozenset({"NOUN", "PROPN", "VERB", "ADJ", "ADV", "INTJ"})
UNIVERSAL_TAGS = _OPEN_CLASS_TAGS | {"ADP", "AUX", "CCONJ", "DET", "NUM", "PART", "PRON", "PUNCT", "SCONJ", "SYM", "X"}


class LexemeTable:
    def __init__(self, lexicon: Lexicon) -> None:
        self.spellings = lexicon.get_strings("lemma_key")
        self.lemma_ids = infer_lemma_ids(lexicon)  # for each type, an index into `spellings`
        label_ids, indexes = factorize_ids(lexicon.get_type_column("pos"))
        labels = lexicon.get_strings("pos").get_texts(label_ids)
        self.tags = sorted(labels)
        self.tag_indexes = np.argsort(sorted(range(len(labels)), key=labels.__getitem__))[indexes]  # for each type
        self._word_flags = np.full(len(self.lemma_ids), -1, np.int8)  # -1 until `is_word` has read the lemma

    def has_tag(self, tags: frozenset[str] | set[str], tag_indexes: np.ndarray) -> np.ndarray:
        return np.array([tag in tags for tag in self.tags], bool)[tag_indexes]

    def is_word(self, type_ids: np.ndarray) -> np.ndarray:
        """Return whether each type's lemma has a letter or a digit."""
        flags = self._word_flags.take(type_ids)
        if flags.min(initial=0) < 0:
            new_ids = factorize_ids(type_ids[flags < 0])[0]
            lemmas = self.spellings.get_texts(self.lemma_ids[new_ids])
            self._word_flags[new_ids] = [any(map(str.isalnum, lemma)) for lemma in lemmas]
            flags = self._word_flags.take(type_ids)
        return flags.astype(bool)

    def sum_by_lemma(self, type_counts: np.ndarray) -> np.ndarray:
        return np.bincount(self.lemma_ids, type_counts, len(self.spellings))


class Lexeme(NamedTuple):
    lemma: str
    tag: str
    type_ids: np.ndarray


def get_lexeme_table(corpus: Corpus) -> LexemeTable:
    return corpus.memoize("lexeme_table", lambda: LexemeTable(corpus.lexicon))


def find_spelled_types(corpus: Corpus, spelling: str) -> np.ndarray:
    """Return the ids of the occurring types whose form or lemma is `spelling`."""
    check_type("a word", spelling, str, "a string")
    table = get_lexeme_table(corpus)
    lexicon = corpus.lexicon
    key_id = table.spellings.find_id(corpus.settings.make_search_key(spelling))
    if key_id is None:
        return np.zeros(0, np.int64)
    type_ids = np.flatnonzero((table.lemma_ids == key_id) | (lexicon.get_type_column("form_key") == key_id))
    return type_ids[lexicon.get_counts("type")[type_ids] > 0]


def rank_lexemes(corpus: Corpus, spelling: str, type_counts: np.ndarray) -> list[Lexeme]:
    """Return the lexemes with the form or lemma `spelling`, by descending `type_counts` of those matching types."""
    table = get_lexeme_table(corpus)
    type_ids = find_spelled_types(corpus, spelling)
    if not len(type_ids):
        key = corpus.settings.make_search_key(spelling)
        raise UnknownWordError(spelling, suggest_spellings(corpus, "form_key", key))
    counts = Counter[tuple[int, int]]()
    store_counts = Counter[tuple[int, int]]()
    for type_id in type_ids.tolist():
        pair = int(table.lemma_ids[type_id]), int(table.tag_indexes[type_id])
        counts[pair] += type_counts[type_id]
        store_counts[pair] += corpus.count_values("type")[type_id]
    types_by_lemma = {lemma_id: np.flatnonzero(table.lemma_ids == lemma_id) for lemma_id in {id for id, _ in counts}}
    lexemes = []
    for lemma_id, tag_index in sorted(
        counts, key=lambda pair: (-counts[pair], -store_counts[pair], table.spellings[pair[0]], pair[1])
    ):
        ids = types_by_lemma[lemma_id]
        lexemes.append(
            Lexeme(table.spellings[lemma_id], table.tags[tag_index], ids[table.tag_indexes[ids] == tag_index])
        )
    return lexemes


def match_tag(corpus: Corpus, tag: str) -> np.ndarray:
    """Return whether each type has `tag`, as its universal part of speech or as written."""
    check_type("tag", tag, str, "a string")
    table = get_lexeme_table(corpus)
    if tag in table.tags:
        return table.has_tag({tag}, table.tag_indexes)
    return np.equal(corpus.lexicon.get_type_column("tag"), find_tag(corpus, tag))
