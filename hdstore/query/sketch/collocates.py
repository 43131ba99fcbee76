"""Counts and scores the collocates of a headword."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.query.sketch.headwords import Occurrences
from hdstore.query.sketch.lexemes import LexemeTable, get_lexeme_table
from hdstore.query.sketch.links import Pairs

MAX_LOG_DICE = 14


class CollocateCounts(NamedTuple):
    """An element for each distinct (role, lemma), sorted by those ids."""

    role_ids: np.ndarray
    lemma_ids: np.ndarray
    tag_indexes: np.ndarray  # the most frequent part of speech
    counts: np.ndarray

    def locate_pairs(self, lexemes: LexemeTable, pairs: Pairs, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the indexes of the pairs that `rows` count, and for each an index into `rows`."""
        is_lemma = np.zeros(len(lexemes.spellings), bool)
        lemma_count = len(lexemes.spellings)
        is_lemma[self.lemma_ids[rows]] = True
        lemma_ids = lexemes.lemma_ids[pairs.type_ids]
        indexes = np.flatnonzero(is_lemma[lemma_ids])
        row_keys = self.role_ids[rows] * lemma_count + self.lemma_ids[rows]
        keys = pairs.role_ids[indexes] * lemma_count + lemma_ids[indexes]
        order = np.argsort(row_keys)
        groups = order[np.minimum(np.searchsorted(row_keys[order], keys), len(rows) - 1)]
        is_match = row_keys[groups] == keys
        return indexes[is_match], groups[is_match]


def compute_log_dice(counts: np.ndarray, frequency: int, collocate_frequencies: np.ndarray) -> np.ndarray:
    """One token can be in several pairs, as in "very very big", so the Dice coefficient is capped at 1."""
    scores: np.ndarray = MAX_LOG_DICE + np.log2(np.minimum(2 * counts / (frequency + collocate_frequencies), 1))
    return scores


def count_collocates(lexemes: LexemeTable, pairs: Pairs) -> CollocateCounts:
    lemma_count = len(lexemes.spellings)
    tag_count = len(lexemes.tags)
    keys = pairs.role_ids * lemma_count + lexemes.lemma_ids[pairs.type_ids]
    triples, counts = np.unique(keys * tag_count + lexemes.tag_indexes[pairs.type_ids], return_counts=True)
    keys, tag_indexes = np.divmod(triples, tag_count)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    # The maximum of these has the greatest count and, among equal counts, the least tag index.
    best = np.maximum.reduceat(counts * tag_count + (tag_count - 1 - tag_indexes), starts)
    role_ids, lemma_ids = np.divmod(keys[starts], lemma_count)
    return CollocateCounts(role_ids, lemma_ids, tag_count - 1 - best % tag_count, np.add.reduceat(counts, starts))


def score_collocates(corpus: Corpus, occurrences: Occurrences, collocates: CollocateCounts) -> np.ndarray:
    """Return each collocate's logDice, from the frequencies of the headword and of its lemma in the subcorpus."""
    frequencies = get_lexeme_table(corpus).sum_by_lemma(occurrences.scope.type_counts)[collocates.lemma_ids]
    return compute_log_dice(collocates.counts, len(occurrences.members), frequencies)
