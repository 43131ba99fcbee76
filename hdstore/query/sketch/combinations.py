"""Finds multiword headwords: tokens that grammatical relations connect, whether or not they are adjacent.

In plain text, the words of a phrase are adjacent, and the phrases of a combination are within the default window.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import numpy as np

from hdstore.arrays import is_in_sorted
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.corpus.links import get_role_table
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.plain_text import DEFAULT_WINDOW, has_plain_text, is_plain_text

_UNMATCHED = -1
Edges = dict[tuple[int, int], np.ndarray]  # for (dependent's column, governor's column), rows of their token ids


def find_combinations(
    corpus: Corpus, type_sets: list[np.ndarray], within: TokenRanges | None, phrase_lengths: list[int]
) -> tuple[np.ndarray, int]:
    """Return token ids in shape (occurrences, words), and the column of the head word, whose ids are distinct.

    `phrase_lengths` has the number of words in each part of a combination, or in the only part of a phrase.
    The head of a phrase is the word that governs the others, and its words must be in order unless that is a verb.
    Otherwise the head is the first word, and the order is free.
    """
    rarest = min(type_sets, key=lambda type_ids: corpus.count_values("type")[type_ids].sum())
    sentence_ids = corpus.find_sentences("type", rarest, within)
    sentences = TokenRanges(sentence_ids, sentence_ids + corpus.get_column("length", sentence_ids))
    candidates = [corpus.find_tokens("type", type_ids, sentences) for type_ids in type_sets]
    edges = _find_edges(corpus, candidates)
    if has_plain_text(corpus):
        for columns, pairs in _find_linear_edges(corpus, candidates, phrase_lengths).items():
            edges[columns] = np.concatenate([edges[columns], pairs])
    if len(phrase_lengths) > 1:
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


def _find_linear_edges(corpus: Corpus, candidates: list[np.ndarray], phrase_lengths: list[int]) -> Edges:
    """A word depends on the previous one of its phrase, also across a hyphen; a first word on those of near phrases."""
    candidates = [ids[is_plain_text(corpus, corpus.get_column("type", ids))] for ids in candidates]

    def find_pairs(column: int, other: int, offsets: Iterable[int]) -> np.ndarray:
        token_ids = candidates[column]
        pairs = np.concatenate([np.column_stack([token_ids, token_ids + offset]) for offset in offsets])
        pairs = pairs[is_in_sorted(pairs[:, 1], candidates[other])]
        return pairs[corpus.get_sentence_ids(pairs[:, 0]) == corpus.get_sentence_ids(pairs[:, 1])]

    starts = itertools.accumulate(phrase_lengths, initial=0)
    lengths_by_start = {start: length for start, length in zip(starts, phrase_lengths, strict=False) if length}
    hyphen_ids = corpus.get_strings("form_key").find_ids(["-"])
    edges = {}
    for column in set(range(len(candidates))) - lengths_by_start.keys():
        pairs = find_pairs(column, column - 1, (-1, -2))
        follows_hyphen = corpus.get_column("form_key", pairs[:, 0] - 1) == hyphen_ids
        edges[column, column - 1] = pairs[(pairs[:, 0] - pairs[:, 1] == 1) | follows_hyphen]
    for (start, length), (other_start, other_length) in itertools.combinations(lengths_by_start.items(), 2):
        offsets = [offset for gap in range(DEFAULT_WINDOW) for offset in (length + gap, -other_length - gap)]
        edges[start, other_start] = find_pairs(start, other_start, offsets)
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
