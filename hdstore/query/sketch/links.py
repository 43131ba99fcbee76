"""Finds the tokens that grammatical relations link to the occurrences of a headword."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hdstore.arrays import expand_ranges, slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.sketch.headwords import Occurrences
from hdstore.query.sketch.lexemes import get_lexeme_table
from hdstore.query.sketch.roles import EXCLUDED, get_role_table

_TOKENS_PER_BATCH = 1 << 18
_TYPICAL_SENTENCE_LENGTH = 32
_SCANNED_TOKENS_PER_GATHER = 4  # the cost of reading one token by id, in tokens read sequentially


class Pairs(NamedTuple):
    """An element for each (occurrence, collocate token) pair."""

    occurrences: np.ndarray  # rows of `Occurrences.members`
    token_ids: np.ndarray
    type_ids: np.ndarray
    role_ids: np.ndarray

    def select(self, selection: np.ndarray) -> Pairs:
        """`selection` is a mask or an array of indexes."""
        indexes = np.flatnonzero(selection) if selection.dtype == bool else selection
        return Pairs(*(column.take(indexes) for column in self))


class _Links(NamedTuple):
    indexes: np.ndarray  # of the tokens whose links were requested
    token_ids: np.ndarray  # at the other end
    role_ids: np.ndarray


def find_pairs(corpus: Corpus, occurrences: Occurrences, role_ids: list[int] | None = None) -> Pairs:
    """Return the pairs in `role_ids`, or else in every role but those of function words.

    Punctuation and the words of the headword itself are not collocates.
    """
    roles = get_role_table(corpus)
    lexemes = get_lexeme_table(corpus)
    members = occurrences.members
    parts = [Pairs(*np.zeros((4, 0), np.int64))]
    for column in range(members.shape[1]):
        first_id = 0 if column == occurrences.head_column else (column + 1) * len(roles.roles)
        is_selected = roles.is_content if first_id else roles.is_shown
        if role_ids is not None:
            is_selected = np.isin(np.arange(len(roles.roles)) + first_id, role_ids)
        is_selected = np.append(is_selected, False)  # for `EXCLUDED`
        for rows, token_ids, ids in _iter_links(corpus, members[:, column]) if is_selected.any() else ():
            is_kept = is_selected[ids]
            if members.shape[1] > 1:
                is_kept &= (members[rows] != token_ids[:, None]).all(axis=1)
            type_ids = corpus.get_column("type", token_ids).astype(np.int64)
            parts.append(Pairs(rows, token_ids, type_ids, ids + first_id).select(is_kept & lexemes.is_word(type_ids)))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def find_case_markers(corpus: Corpus, token_ids: np.ndarray) -> np.ndarray:
    """Return the id of each token's first case marker, or its own id if no marker precedes it."""
    marker_ids = token_ids.copy()
    is_case_marker = get_role_table(corpus).is_case_marker
    for indexes, linked_ids, _ in _iter_links(corpus, token_ids):
        is_marker = is_case_marker[corpus.get_column("relation", linked_ids)]
        np.minimum.at(marker_ids, indexes[is_marker], linked_ids[is_marker])
    return marker_ids


def _iter_links(corpus: Corpus, token_ids: np.ndarray) -> Iterator[_Links]:
    """Yield the links of `token_ids` to their governors and dependents, in batches that are found on threads."""
    roles = get_role_table(corpus)
    live_ranges = corpus.live_ranges
    order = np.argsort(token_ids, kind="stable")

    def find_batch_links(indexes: np.ndarray) -> list[_Links]:
        ids = token_ids[indexes]
        records = corpus.tokens.take(ids)
        role_ids = np.where(records["governor"] != 0, roles.governor_roles.take(records["relation"]), EXCLUDED)
        upward = _Links(indexes, ids + records["governor"], role_ids)
        dependents, governors = _find_dependents(corpus, live_ranges, ids, records)
        starts = np.searchsorted(ids, governors)
        if not np.diff(ids).all():  # several occurrences share a token
            counts = np.searchsorted(ids, governors, "right") - starts
            starts = expand_ranges(starts, counts)
            dependents = np.repeat(dependents, counts)
        role_ids = roles.dependent_roles.take(corpus.get_column("relation", dependents))
        return [upward, _Links(indexes[starts], dependents, role_ids)]

    costs = np.minimum(np.diff(token_ids[order], prepend=0), _TYPICAL_SENTENCE_LENGTH)
    batches = [order[part] for part in slice_by_size(costs, _TOKENS_PER_BATCH)]
    return itertools.chain.from_iterable(corpus.resources.map(find_batch_links, batches))


def _find_dependents(
    corpus: Corpus, live_ranges: TokenRanges, token_ids: np.ndarray, records: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids of the tokens whose governor is one of the sorted `token_ids`, and the ids of those governors."""
    sentence_ids = token_ids - records["position"]
    firsts = np.flatnonzero(np.append(True, sentence_ids[1:] != sentence_ids[:-1]))
    starts = sentence_ids[firsts]
    lengths = records["length"][firsts].astype(np.int64)
    span = TokenRanges(starts[:1], starts[-1:] + lengths[-1])
    is_dense = span.token_count < _SCANNED_TOKENS_PER_GATHER * lengths.sum()
    if is_dense and live_ranges.clip(int(span.starts[0]), int(span.stops[0])).token_count == span.token_count:
        offsets = corpus.read_column("governor", span)
        indexes = token_ids - starts[0]
        ids = None
    else:
        ids = expand_ranges(starts, lengths)
        offsets = corpus.get_column("governor", ids)
        indexes = np.searchsorted(ids, token_ids)
    is_target = np.zeros(len(offsets), bool)
    is_target[indexes] = True
    governors = np.arange(len(offsets))
    governors += offsets
    matches = np.flatnonzero(is_target.take(governors))
    matches = matches[offsets[matches] != 0]
    dependents = matches + starts[0] if ids is None else ids[matches]
    return dependents, dependents + offsets[matches]
