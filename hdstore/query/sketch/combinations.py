"""Finds multiword headwords: tokens that grammatical relations connect, whether or not they are adjacent."""

from __future__ import annotations

import itertools

import numpy as np

from hdstore.arrays import is_in_sorted
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.corpus.links import get_role_table
from hdstore.corpus.ranges import TokenRanges

_UNMATCHED = -1
Edges = dict[tuple[int, int], np.ndarray]  # for (dependent's column, governor's column), rows of their token ids


def find_combinations(
    corpus: Corpus, type_sets: list[np.ndarray], within: TokenRanges | None, is_phrase: bool
) -> tuple[np.ndarray, int]:
    """Return token ids in shape (occurrences, words), and the column of the head word, whose ids are distinct.

    The head of a phrase is the word that governs the others, and its words must be in order unless that is a verb.
    Otherwise the head is the first word, and the order is free.
    """
    rarest = min(type_sets, key=lambda type_ids: corpus.count_values("type")[type_ids].sum())
    sentence_ids = corpus.find_sentences("type", rarest, within)
    sentences = TokenRanges(sentence_ids, sentence_ids + corpus.get_column("length", sentence_ids))
    candidates = [corpus.find_tokens("type", type_ids, sentences) for type_ids in type_sets]
    edges = _find_edges(corpus, candidates)
    if not is_phrase:
        return _connect_words(candidates, edges, 0, np.zeros(len(candidates[0]), bool)), 0
    table = get_lexeme_table(corpus)
    downward_results = []
    requires_order = [~table.has_tag({"VERB"}, corpus.get_column("type", token_ids)) for token_ids in candidates]
    for column, is_ordered in enumerate(requires_order):
        downward_results.append(len(_connect_words(candidates, edges, column, is_ordered, downward_only=True)))
    head_column = int(np.argmax(downward_results))
    return _connect_words(candidates, edges, head_column, requires_order[head_column]), head_column


def _find_edges(corpus: Corpus, candidates: list[np.ndarray]) -> Edges:
    """A preposition also depends on the word that its phrase modifies, as "at" does on "look"."""
    roles = get_role_table(corpus)
    edges = {}
    for column, token_ids in enumerate(candidates):
        governors = token_ids + corpus.get_column("governor", token_ids)
        is_preposition = roles.is_case_marker[corpus.get_column("relation", token_ids)]
        is_preposition &= roles.is_prepositional[corpus.get_column("relation", governors)]
        objects = governors[is_preposition]
        modified = np.column_stack([token_ids[is_preposition], objects + corpus.get_column("governor", objects)])
        pairs = np.concatenate([np.column_stack([token_ids, governors])[governors != token_ids], modified])
        for other, other_ids in enumerate(candidates):
            if other != column:
                edges[column, other] = pairs[is_in_sorted(pairs[:, 1], other_ids)]
    return edges


def _connect_words(
    candidates: list[np.ndarray], edges: Edges, head_column: int, is_ordered: np.ndarray, downward_only: bool = False
) -> np.ndarray:
    """Extend each candidate of `head_column` by the nearest linked token of each other word; drop incomplete rows."""
    word_count = len(candidates)
    members = np.full((len(candidates[head_column]), word_count), _UNMATCHED)
    members[:, head_column] = candidates[head_column]
    for _ in range(word_count - 1):
        for matched, column in itertools.permutations(range(word_count), 2):
            rows = np.flatnonzero((members[:, matched] != _UNMATCHED) & (members[:, column] == _UNMATCHED))
            pairs = edges[column, matched][:, ::-1]
            pairs = pairs if downward_only else np.concatenate([pairs, edges[matched, column]])
            if len(rows) and len(pairs):
                members[rows, column] = _find_nearest(members[rows], matched, column, pairs, is_ordered[rows])
    is_increasing = (np.diff(members, axis=1) > 0).all(axis=1)
    return members[(members != _UNMATCHED).all(axis=1) & (is_increasing | ~is_ordered)]


def _find_nearest(
    members: np.ndarray, matched: int, column: int, pairs: np.ndarray, is_ordered: np.ndarray
) -> np.ndarray:
    """For each row, return the nearest unused token that `pairs` links to its token in `matched`, or `_UNMATCHED`."""
    pairs = pairs[np.lexsort((pairs[:, 1], np.abs(pairs[:, 1] - pairs[:, 0]), pairs[:, 0]))]
    starts, stops = (np.searchsorted(pairs[:, 0], members[:, matched], side) for side in ("left", "right"))
    nearest = np.full(len(members), _UNMATCHED)
    rows = np.flatnonzero(starts < stops)
    while len(rows):
        token_ids = pairs[starts[rows], 1]
        is_valid = (members[rows] != token_ids[:, None]).all(axis=1)
        is_valid &= ~is_ordered[rows] | ((token_ids > members[rows, matched]) == (column > matched))
        nearest[rows[is_valid]] = token_ids[is_valid]
        starts[rows] += 1
        rows = rows[~is_valid & (starts[rows] < stops[rows])]
    return nearest
