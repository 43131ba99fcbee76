"""Frequency lists: words, tags, path codes, and the contexts of a word."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from hdstore.arrays import slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.strings import StringTable
from hdstore.errors import check_type
from hdstore.query.contexts import PairScope, count_contexts, decode_role, merge_counts
from hdstore.query.lookup import find_tag
from hdstore.query.wildcards import compile_wildcards, find_matching_ids
from hdstore.results.catalog import Context, PathCount, TagCount
from hdstore.results.frequencies import WORD_COLUMNS, WordFrequency
from hdstore.results.listing import Listing
from hdstore.sentence import TreePath
from hdstore.vectors.pairs import decode_path, list_pairs
from hdstore.vectors.path_counts import read_path_counts
from hdstore.vectors.tree_table import TreeTable

_PAIRS_PER_BATCH = 1 << 21


def select_tagged_types(corpus: Corpus, tag: str) -> np.ndarray:
    """Return whether each type has `tag`, either as written or as its universal part of speech."""
    check_type("tag", tag, str, "a string")
    lexicon = corpus.lexicon
    tag_ids = corpus.get_strings("tag").find_ids([tag])
    is_tagged = (lexicon.get_type_column("tag") == tag_ids) | (lexicon.get_type_column("pos") == tag_ids)
    if not lexicon.get_counts("type")[is_tagged].any():
        find_tag(corpus, tag)  # raises the error
    return is_tagged


def count_words(corpus: Corpus, attribute: str, tag: str | None, within: TokenRanges | None) -> np.ndarray:
    """Return the number of tokens with `tag` for each id of `attribute`."""
    if tag is None:
        return corpus.count_values(attribute, within)
    type_counts = corpus.count_values("type", within) * select_tagged_types(corpus, tag)
    return corpus.lexicon.sum_by_attribute(attribute, type_counts)


def list_words(
    corpus: Corpus,
    attribute: str,
    pattern: str | None,
    tag: str | None,
    within: TokenRanges | None,
    min_count: int,
    limit: int | None,
    offset: int,
) -> Listing[WordFrequency]:
    counts = count_words(corpus, attribute, tag, within)
    stop = limit and offset + limit
    rows = _list_counted_strings(corpus.get_strings(attribute), counts, WordFrequency, pattern, min_count, stop)
    token_count = int(corpus.count_values("word").sum()) if within is None else within.token_count
    for row in rows:
        row.per_million = row.count * 1e6 / token_count
    return Listing(rows[offset:], WORD_COLUMNS, rows.total)


def list_tags(
    corpus: Corpus, pattern: str | None, within: TokenRanges | None, min_count: int, limit: int | None
) -> Listing[TagCount]:
    counts = corpus.count_values("tag", within)
    return _list_counted_strings(corpus.get_strings("tag"), counts, TagCount, pattern, min_count, limit)


def list_paths(
    corpus: Corpus, pattern: str | None, within: TokenRanges | None, min_count: int, limit: int | None
) -> Listing[PathCount]:
    matches = compile_wildcards(pattern)
    counts = read_path_counts(corpus.snapshot) if within is None else _count_paths(corpus, within)
    rows = [(path.code, count) for path, count in counts.items() if count >= min_count and matches(path.code)]
    return _sort_rows(PathCount, rows, limit, len(rows))


def list_contexts(
    corpus: Corpus, scope: PairScope, patterns: tuple[str | None, ...], min_count: int, limit: int | None
) -> Listing[Context]:
    """`patterns` apply to the partner, its tag and the path code. As in the memory vector, the schemes are summed."""
    word_matches, tag_matches, path_matches = map(compile_wildcards, patterns)
    contexts = count_contexts(corpus, scope)
    decoded = {role: decode_role(corpus, role) for role in np.unique(contexts.roles).tolist()}
    roles = {
        role: (tag, path.code)
        for role, (tag, path, _) in decoded.items()
        if tag_matches(tag) and path_matches(path.code)
    }
    word_ids = np.unique(contexts.words)
    texts = corpus.get_strings(scope.word.attribute).get_texts(word_ids)
    words = {id: text for id, text in zip(word_ids.tolist(), texts, strict=True) if word_matches(text)}
    contexts = contexts.select(np.isin(contexts.roles, list(roles)) & np.isin(contexts.words, list(words)))
    indexes = {key: index for index, key in enumerate(dict.fromkeys(roles.values()))}  # equal in either scheme
    role_indexes = np.array([indexes[key] for key in roles.values()], np.int64)
    contexts = merge_counts([contexts._replace(roles=role_indexes[np.searchsorted(list(roles), contexts.roles)])])
    contexts = contexts.select(contexts.counts >= min_count)
    keys = list(indexes)
    total = len(contexts.counts)
    if limit and limit < total:
        contexts = contexts.select(contexts.counts >= np.partition(contexts.counts, -limit)[-limit])
    columns = (column.tolist() for column in contexts)
    rows = [(words[word], *keys[role], count) for role, word, count in zip(*columns, strict=True)]
    return _sort_rows(Context, rows, limit, total)


def _count_paths(corpus: Corpus, within: TokenRanges) -> dict[TreePath, int]:
    counts: Counter[int] = Counter()
    for window in corpus.iter_windows(within):
        table = TreeTable.load_ranges(corpus, window)
        targets = np.arange(len(table), dtype=np.int32)
        context_rows = table.get_context_rows(corpus.settings)
        for part in slice_by_size(table.records["length"], _PAIRS_PER_BATCH):
            paths = list_pairs(table, targets[part], context_rows, corpus.settings.max_path).paths
            numbers, pair_counts = np.unique(paths, return_counts=True)
            counts.update(dict(zip(numbers.tolist(), pair_counts.tolist(), strict=True)))
    return {decode_path(number, corpus.get_strings("deprel")): count for number, count in counts.items()}


def _list_counted_strings(
    strings: StringTable, counts: np.ndarray, row_type: Any, pattern: str | None, min_count: int, limit: int | None
) -> Listing:
    ids = find_matching_ids(strings, counts, pattern, max(min_count, 1))
    total = len(ids)
    ids = ids[select_greatest(counts[ids], limit)]
    return _sort_rows(row_type, zip(strings.get_texts(ids), counts[ids].tolist(), strict=True), limit, total)


def select_greatest(counts: np.ndarray, limit: int | None) -> np.ndarray | slice:
    """Select at least the `limit` greatest counts, with any ties."""
    return counts >= np.partition(counts, -limit)[-limit] if limit and limit < len(counts) else slice(None)


def _sort_rows(row_type: Any, rows: Iterable[tuple], limit: int | None, total: int) -> Listing:
    """Sort by the last column, descending, and then in code-point order."""
    ordered = sorted(rows)
    ordered.sort(key=lambda row: row[-1], reverse=True)
    return Listing(map(row_type._make, ordered[:limit]), row_type._fields, total)
