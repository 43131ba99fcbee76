"""Frequency lists: words, tags and path codes."""

from __future__ import annotations

from collections import Counter

import numpy as np

from hdstore.arrays import rank_top, slice_by_size, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_list_attribute, match_tag
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.spellings import restore_case
from hdstore.corpus.strings import StringTable
from hdstore.query.plain_text import check_path_scheme, check_tag_scheme
from hdstore.query.wildcards import compile_wildcards, find_matching_ids
from hdstore.results.catalog import WORD_COLUMNS, PathCount, TagCount, WordFrequency
from hdstore.results.listing import Listing, RowRange, escape_pattern
from hdstore.sentence import TreePath
from hdstore.vectors.path_counts import read_path_counts
from hdstore.vectors.tree_table import TreeTable, decode_path, list_pairs

_PAIRS_PER_BATCH = 1 << 21


def count_words(corpus: Corpus, attribute: str, tag: str | None, within: TokenRanges | None) -> np.ndarray:
    """Return the number of tokens with `tag` for each id of `attribute`."""
    if tag is None:
        return corpus.count_values(attribute, within)
    check_tag_scheme(corpus, tag, within)
    return corpus.lexicon.sum_by_attribute(attribute, corpus.count_values("type", within) * match_tag(corpus, tag))


def list_words(
    corpus: Corpus,
    pattern: str | None,
    lemma: bool,
    tag: str | None,
    within: TokenRanges | None,
    min_count: int,
    row_range: RowRange,
) -> Listing[WordFrequency]:
    attribute = get_list_attribute(corpus, lemma)
    counts = count_words(corpus, attribute, tag, within)
    pattern = pattern and corpus.settings.make_search_key(pattern)
    pairs, total = _rank_strings(corpus.get_strings(attribute), counts, pattern, min_count, row_range)
    token_count = int(corpus.count_values("type").sum()) if within is None else within.token_count
    rows = (WordFrequency(word, count, count * 1e6 / token_count) for word, count in pairs)
    return Listing(rows, WORD_COLUMNS, total)


def complete_word(
    corpus: Corpus, prefix: str, within: TokenRanges | None, row_range: RowRange
) -> Listing[WordFrequency]:
    """Return the words that start with `prefix`, taken literally, in their usual case."""
    rows = list_words(corpus, escape_pattern(prefix) + "*", False, None, within, 1, row_range)
    words = restore_case(corpus, [row.word for row in rows])
    completions = (WordFrequency(word, row.count, row.per_million) for word, row in zip(words, rows, strict=True))
    return Listing(completions, WORD_COLUMNS, rows.total)


def list_memory_words(corpus: Corpus) -> list[str]:
    """Return the words of the memory vectors, most frequent first."""
    pairs, _ = _rank_strings(corpus.get_strings("word"), corpus.count_values("word"), None, 1, RowRange())
    return [word for word, _ in pairs]


def list_tags(
    corpus: Corpus, pattern: str | None, within: TokenRanges | None, min_count: int, row_range: RowRange
) -> Listing[TagCount]:
    check_tag_scheme(corpus, pattern and pattern.rstrip("*"), within)
    counts = corpus.count_values("tag", within)
    pairs, total = _rank_strings(corpus.get_strings("tag"), counts, pattern, min_count, row_range)
    return Listing(map(TagCount._make, pairs), TagCount._fields, total)


def list_paths(
    corpus: Corpus, pattern: str | None, within: TokenRanges | None, min_count: int, row_range: RowRange
) -> Listing[PathCount]:
    check_path_scheme(corpus, pattern, within)
    matches = compile_wildcards(pattern)
    counts = read_path_counts(corpus.snapshot) if within is None else _count_paths(corpus, within)
    rows = [PathCount(path.code, count) for path, count in counts.items() if count >= min_count and matches(path.code)]
    rows.sort(key=lambda row: (-row.count, row.path))
    return Listing.from_all_rows(rows, PathCount._fields, row_range)


def _rank_strings(
    strings: StringTable, counts: np.ndarray, pattern: str | None, min_count: int, row_range: RowRange
) -> tuple[list[tuple[str, int]], int]:
    """Return one range of the (text, count) pairs, by descending count and then by code point; and their total."""
    ids = find_matching_ids(strings, counts, pattern, max(min_count, 1))
    ranked = ids[row_range.select(rank_top(counts[ids], row_range.stop, lambda rows: strings.get_texts(ids[rows])))]
    return list(zip(strings.get_texts(ranked), counts[ranked].tolist(), strict=True)), len(ids)


def _count_paths(corpus: Corpus, within: TokenRanges) -> dict[TreePath, int]:
    counts: Counter[int] = Counter()
    for window in corpus.iter_windows(within):
        table = TreeTable.load_ranges(corpus, window)
        targets = np.arange(len(table), dtype=np.int32)
        context_rows = table.get_context_rows(corpus.settings)
        for part in slice_by_size(table.records["length"], _PAIRS_PER_BATCH):
            paths = list_pairs(table, targets[part], context_rows, corpus.settings.max_path).paths
            numbers, pair_counts = sum_by_id(paths)
            counts.update(dict(zip(numbers.tolist(), pair_counts.tolist(), strict=True)))
    return {decode_path(number, corpus.get_strings("deprel")): count for number, count in counts.items()}
