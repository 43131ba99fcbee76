"""The contexts of the memory vectors: n(word, partner, path role), in time proportional to the word's frequency.

A role is one int64: a path's number (see vectors/tree_table.py), a bit for the scheme, and the partner's 16-bit tag.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdstore.arrays import drop_repeats, is_in_sorted, rank_top, sample_evenly, slice_by_size, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term, find_term, find_word, get_term, match_tag, resolve_spelling
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.lines import load_lines
from hdstore.query.plain_text import check_path_scheme, check_tag_scheme
from hdstore.query.wildcards import compile_wildcards, find_matching_ids
from hdstore.results.catalog import Context
from hdstore.results.concordance import ConcordanceLine
from hdstore.results.listing import Listing, RowRange, WordChoice
from hdstore.sentence import ABSENT, DISTANCE, INFLECTED_TAG, Scheme, TreePath
from hdstore.vectors.tree_table import TreeTable, decode_path, list_pairs
from hdstore.vectors.variant import Variant

_TOKENS_PER_BATCH = 1 << 18
_PAIRS_PER_BATCH = 1 << 20
_TAG_BITS = 16
_PATH_SHIFT = 17


class PathRole(NamedTuple):
    tag: str
    path: TreePath
    scheme: Scheme


def decode_path_role(corpus: Corpus, role: int) -> PathRole:
    labels = corpus.get_strings("tag")
    path = decode_path(role >> _PATH_SHIFT, labels)
    scheme: Scheme = (
        "constituency" if role >> _TAG_BITS & 1 else "linear" if path.relation == DISTANCE else "dependency"
    )
    return PathRole(labels[role & (1 << _TAG_BITS) - 1], path, scheme)


def split_path_roles(roles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the tag id and the path number of each role."""
    return roles & (1 << _TAG_BITS) - 1, roles >> _PATH_SHIFT


@dataclass(frozen=True)
class PairScope:
    """Selects pairs of a word. Partners are counted by the same attribute as `word`."""

    word: Term
    tag: str | None = None  # of the word's own tokens
    partner: Term | None = None
    within: TokenRanges | None = None
    max_path_length: int | None = None
    max_token_count: int | None = None  # beyond this many, an evenly spaced sample
    variant: Variant | None = None  # roles are then as its vectors have them: without the scheme, and 0 where omitted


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


class ContextFilter(NamedTuple):
    """Wildcard patterns for the partner, its tag and the path code, and the least count of a row."""

    word: str | None
    tag: str | None
    path: str | None
    min_count: int


def find_pair_term(
    corpus: Corpus, spelling: str, lemma: bool, exact: bool, tag: str | None = None, within: TokenRanges | None = None
) -> tuple[Term, list[WordChoice]]:
    """Return the form, or with `lemma` the lemma, that `spelling` stands for, and the choice of that lemma."""
    if not lemma:
        return find_term(corpus, "form_key", spelling), []
    resolution = resolve_spelling(corpus, spelling, tag, exact, within)
    return get_term(corpus, "lemma_key", resolution.lexeme.lemma_id), [resolution.describe(covers_lemma=tag is None)]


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
    if scope.tag is not None:
        token_ids = token_ids[match_tag(corpus, scope.tag)[corpus.get_column("type", token_ids)]]
    return sample_evenly(token_ids, scope.max_token_count) if scope.max_token_count else token_ids


def iter_pair_batches(corpus: Corpus, scope: PairScope) -> Iterator[PairBatch]:
    """Yield the pairs in the order of the word's tokens."""
    max_path_length = min(filter(None, [scope.max_path_length, corpus.settings.max_path]), default=None)
    variant = scope.variant
    all_token_ids = find_scope_tokens(corpus, scope)
    all_lengths = corpus.get_column("length", all_token_ids)
    for part in slice_by_size(all_lengths, _TOKENS_PER_BATCH):
        sentence_ids = drop_repeats(corpus.get_sentence_ids(all_token_ids[part]))
        table = TreeTable.load_sentences(corpus, sentence_ids, variant is not None and variant.structure == "linear")
        targets = table.find_rows(all_token_ids[part])
        context_rows = table.get_context_rows(corpus.settings)
        if scope.partner:
            context_rows[table.get_column(scope.partner.attribute) != scope.partner.id] = -1
        tags = table.get_column("tag")
        pairs = list_pairs(table, targets, context_rows, max_path_length)
        if variant is None:
            tags = tags | table.has_scheme("constituency").astype(np.int32) << _TAG_BITS
        else:
            tags *= "tag" in variant.role_kinds
            pairs.paths[:] *= "path" in variant.role_kinds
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
    keys, sums = sum_by_id(role_indexes << 32 | words, counts)
    return ContextCounts(distinct_roles[keys >> 32], keys & 0xFFFFFFFF, sums)


def list_contexts(
    corpus: Corpus,
    word: str,
    lemma: bool,
    exact: bool,
    within: TokenRanges | None,
    context_filter: ContextFilter,
    row_range: RowRange,
) -> Listing[Context]:
    """As in the memory vector, equal contexts of the two schemes are summed."""
    check_tag_scheme(corpus, context_filter.tag, within)
    check_path_scheme(corpus, context_filter.path, within)
    term, choices = find_pair_term(corpus, word, True, exact, None, within) if lemma else (find_word(corpus, word), [])
    contexts = count_contexts(corpus, PairScope(term, within=within))
    matches_tag = compile_wildcards(context_filter.tag)
    matches_path = compile_wildcards(context_filter.path)
    role_ids, role_indexes = np.unique(contexts.roles, return_inverse=True)
    roles = [decode_path_role(corpus, id) for id in role_ids.tolist()]
    labels = sorted({(tag, path.code) for tag, path, _ in roles if matches_tag(tag) and matches_path(path.code)})
    index_by_label = {label: index for index, label in enumerate(labels)}
    label_indexes = np.array([index_by_label.get((tag, path.code), -1) for tag, path, _ in roles], np.int64)
    contexts = contexts._replace(roles=label_indexes[role_indexes])

    words = corpus.get_strings(term.attribute)
    pattern = context_filter.word and corpus.settings.normalize(context_filter.word)
    word_ids = find_matching_ids(words, np.bincount(contexts.words, minlength=len(words)), pattern)
    contexts = merge_counts([contexts.select((contexts.roles >= 0) & is_in_sorted(contexts.words, word_ids))])
    contexts = contexts.select(contexts.counts >= context_filter.min_count)

    def get_keys(indexes: np.ndarray) -> list[tuple[str, int]]:
        return list(zip(words.get_texts(contexts.words[indexes]), contexts.roles[indexes].tolist(), strict=True))

    indexes = row_range.select(rank_top(contexts.counts, row_range.stop, get_keys))
    rows = zip(get_keys(indexes), contexts.counts[indexes].tolist(), strict=True)
    listing = Listing(
        (Context(text, *labels[label_index], count) for (text, label_index), count in rows),
        Context._fields,
        len(contexts.counts),
    )
    listing.choices = choices
    return listing


def iter_path_pairs(
    corpus: Corpus, scope: PairScope, role: str | None, partner_tag: str | None
) -> Iterator[np.ndarray]:
    """Yield sorted batches of (token id, partner's token id) rows. `role` is a path code or a dependency label.

    In plain text, the tag `_` of a path role is as written, so it excludes inflected words.
    """
    has_tag = None if partner_tag is None else match_tag(corpus, partner_tag)
    if has_tag is not None and partner_tag == ABSENT:
        has_tag &= corpus.lexicon.get_type_column("tag") != corpus.get_strings("tag").find_ids([INFLECTED_TAG])
    labels = corpus.get_strings("deprel")
    for batch in iter_pair_batches(corpus, scope):
        paths = {number: decode_path(number, labels) for number in np.unique(batch.paths).tolist()}
        numbers = [number for number, path in paths.items() if role in (None, path.code, path.relation)]
        indexes = np.flatnonzero(np.isin(batch.paths, numbers))
        if has_tag is not None:
            indexes = indexes[has_tag[batch.table.records["type"][batch.partners[indexes]]]]
        pairs = batch.get_token_ids(indexes)
        yield pairs[np.lexsort(pairs.T[::-1])]


def find_path_examples(
    corpus: Corpus, scope: PairScope, requests: Sequence[tuple[int, int | None]], count: int
) -> list[list[ConcordanceLine]]:
    """Return up to `count` lines for each (role, partner's id) request; a partner of None is any."""
    examples: list[list[list[int]]] = [[] for _ in requests]
    for batch in iter_pair_batches(corpus, scope):
        roles = batch.get_roles()
        words = batch.get_partner_words()
        for (role, word), pairs in zip(requests, examples, strict=True):
            if len(pairs) < count:
                indexes = np.flatnonzero(roles == role)
                indexes = indexes if word is None else indexes[words[indexes] == word]
                pairs += batch.get_token_ids(indexes[: count - len(pairs)]).tolist()
        if all(len(pairs) == count for pairs in examples):
            break
    lines = iter(
        load_lines(corpus, *np.array([pair for pairs in examples for pair in pairs], np.int64).reshape(-1, 2).T)
    )
    return [[next(lines) for _ in pairs] for pairs in examples]
