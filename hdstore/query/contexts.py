"""Counts n(word, partner, role) in the sentences that contain the word, in time proportional to its frequency.

A role is one int64: a path's number (see vectors/pairs.py), a bit for the scheme, and the 16 bits of the partner's tag.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdstore.arrays import drop_repeats, is_in_sorted, slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.lookup import Term
from hdstore.sentence import Scheme, TreePath
from hdstore.vectors.pairs import decode_path, list_pairs
from hdstore.vectors.tree_table import TreeTable

_TOKENS_PER_BATCH = 1 << 18
_PAIRS_PER_BATCH = 1 << 20
_TAG_BITS = 16
_PATH_SHIFT = 17


class Role(NamedTuple):
    tag: str
    path: TreePath
    scheme: Scheme


def decode_role(corpus: Corpus, role: int) -> Role:
    labels = corpus.get_strings("tag")
    scheme = "constituency" if role >> _TAG_BITS & 1 else "dependency"
    return Role(labels[role & (1 << _TAG_BITS) - 1], decode_path(role >> _PATH_SHIFT, labels), scheme)  # type: ignore[arg-type]


@dataclass(frozen=True)
class PairScope:
    """Selects pairs of a word. Partners are counted by the same attribute as `word`."""

    word: Term
    tag_id: int | None = None  # of the word's own tokens
    partner: Term | None = None
    within: TokenRanges | None = None
    max_path_length: int | None = None
    max_token_count: int | None = None  # beyond this many, an evenly spaced sample


class PairBatch(NamedTuple):
    """The pairs of some of a word's tokens."""

    table: TreeTable
    words: np.ndarray  # for each row of `table`
    tags: np.ndarray  # likewise, with the scheme bit
    targets: np.ndarray  # rows of `table`
    ends: np.ndarray  # of each target's pairs
    partners: np.ndarray  # a row for each pair
    paths: np.ndarray

    def get_roles(self) -> np.ndarray:
        return self.paths.astype(np.int64) << _PATH_SHIFT | self.tags[self.partners]

    def get_partner_words(self) -> np.ndarray:
        return self.words[self.partners]

    def get_token_ids(self, pair_indexes: np.ndarray) -> np.ndarray:
        """Return a (token id, partner's token id) row for each pair."""
        targets = self.targets[np.searchsorted(self.ends, pair_indexes, side="right")]
        return self.table.token_ids[np.column_stack([targets, self.partners[pair_indexes]])]


class ContextCounts(NamedTuple):
    """Distinct (role, partner) pairs, sorted, with their counts."""

    roles: np.ndarray
    words: np.ndarray
    counts: np.ndarray

    def select(self, selection: np.ndarray) -> ContextCounts:
        return ContextCounts(self.roles[selection], self.words[selection], self.counts[selection])


def find_scope_tokens(corpus: Corpus, scope: PairScope) -> np.ndarray:
    """Return the sorted ids of the word's tokens, in the sentences that also contain any partner."""
    token_ids = corpus.find_tokens(scope.word.attribute, [scope.word.id], scope.within)
    if scope.partner and scope.partner.frequency < scope.word.frequency:
        sentence_ids = corpus.find_sentences(scope.partner.attribute, [scope.partner.id], scope.within)
        token_ids = token_ids[
            TokenRanges(sentence_ids, sentence_ids + corpus.get_column("length", sentence_ids)).contains(token_ids)
        ]
    elif scope.partner:
        partner_ids = corpus.find_tokens(scope.partner.attribute, [scope.partner.id])
        starts = corpus.get_sentence_ids(token_ids)
        stops = starts + corpus.get_column("length", token_ids)
        token_ids = token_ids[np.searchsorted(partner_ids, starts) < np.searchsorted(partner_ids, stops)]
    if scope.tag_id is not None:
        token_ids = token_ids[corpus.get_column("tag", token_ids) == scope.tag_id]
    if scope.max_token_count and len(token_ids) > scope.max_token_count:
        token_ids = token_ids[:: -(-len(token_ids) // scope.max_token_count)]
    return token_ids


def iter_pair_batches(corpus: Corpus, scope: PairScope) -> Iterator[PairBatch]:
    """Yield the pairs in the order of the word's tokens."""
    max_path_length = min(filter(None, [scope.max_path_length, corpus.settings.max_path]), default=None)
    all_token_ids = find_scope_tokens(corpus, scope)
    all_lengths = corpus.get_column("length", all_token_ids)
    for part in slice_by_size(all_lengths, _TOKENS_PER_BATCH):
        table = TreeTable.load_sentences(corpus, drop_repeats(corpus.get_sentence_ids(all_token_ids[part])))
        targets = table.find_rows(all_token_ids[part])
        context_rows = table.get_context_rows(corpus.settings)
        if scope.partner:
            context_rows[table.get_column(scope.partner.attribute) != scope.partner.id] = -1
        tags = table.get_column("tag") | table.is_constituency.astype(np.int32) << _TAG_BITS
        pairs = list_pairs(table, targets, context_rows, max_path_length)
        yield PairBatch(
            table, table.get_column(scope.word.attribute), tags, targets, pairs.ends, pairs.contexts, pairs.paths
        )


def count_contexts(corpus: Corpus, scope: PairScope, roles: np.ndarray | None = None) -> ContextCounts:
    """`roles` is a sorted array of the only roles to count."""
    total = merge_counts([])
    pending = []
    for batch in iter_pair_batches(corpus, scope):
        if roles is not None:
            indexes = np.flatnonzero(np.isin(batch.paths, roles >> _PATH_SHIFT))
            batch = batch._replace(partners=batch.partners[indexes], paths=batch.paths[indexes])
        pairs = ContextCounts(batch.get_roles(), batch.get_partner_words(), np.ones(len(batch.paths), np.int64))
        pending.append(pairs if roles is None else pairs.select(is_in_sorted(pairs.roles, roles)))
        if sum(len(item.counts) for item in pending) > max(len(total.counts), _PAIRS_PER_BATCH):
            total = merge_counts([total, *pending])
            pending = []
    return merge_counts([total, *pending]) if pending else total


def merge_counts(parts: Iterable[ContextCounts]) -> ContextCounts:
    roles, words, counts = map(np.concatenate, zip(ContextCounts(*np.zeros((3, 0), np.int64)), *parts, strict=True))
    distinct_roles, role_indexes = np.unique(roles, return_inverse=True)
    keys, indexes = np.unique(role_indexes << 32 | words, return_inverse=True)
    return ContextCounts(
        distinct_roles[keys >> 32], keys & 0xFFFFFFFF, np.bincount(indexes, counts, len(keys)).astype(np.int64)
    )
