"""Ranks the words whose use differs between two subcorpora."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hdstore.arrays import factorize_ids, rank_top, slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import LEXEME_TAGS, TAG_BITS, TAG_MASK, get_lexeme_table, match_tag
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.occurrences import OCCURRENCES_PER_JOB
from hdstore.embeddings.reduction import ReducedEncoder
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import ArgumentError, TooLittleTextError
from hdstore.query.change.contrast import SAMPLE_SIZE, Contrast, is_sampled, list_neighbors
from hdstore.query.change.permutation import Difference, find_certain
from hdstore.query.examples import rank_examples
from hdstore.query.keywords import compile_subcorpora
from hdstore.query.lines import load_lines
from hdstore.query.plain_text import check_tag_scheme
from hdstore.query.sketch.headwords import Occurrences
from hdstore.results.change import Change, Changes
from hdstore.results.concordance import ConcordanceLine
from hdstore.results.listing import RowRange

_BYTES_PER_OCCURRENCE = 64
_DEFAULT_DESCRIBED_COUNT = 20  # rows with neighbors and examples, which cost far more than a rank
_MAX_DESCRIBED_COUNT = 200  # when a limit is given
_EXAMPLE_SHARE = 0.15  # of a side's occurrences: those least like the other side, of which the most readable is shown


class ChangeQuery(NamedTuple):
    """The arguments of `Store.find_changes`."""

    focus: Subcorpus
    reference: Subcorpus
    tag: str | None
    min_count: int
    neighbor_count: int
    has_examples: bool
    row_range: RowRange


class _Vocabulary:
    """The lexemes that have `min_count` occurrences on both sides, numbered from 0; with a tag, the lemmas."""

    def __init__(self, corpus: Corpus, query: ChangeQuery) -> None:
        self.corpus = corpus
        self.subcorpora = compile_subcorpora(corpus, query.focus, query.reference)
        self.sides = _separate_subcorpora(*self.subcorpora)
        lexemes = get_lexeme_table(corpus)
        type_ids = np.flatnonzero(corpus.count_values("type"))
        if query.tag is not None:
            for ranges in self.subcorpora:
                check_tag_scheme(corpus, query.tag, ranges)
            type_ids = type_ids[match_tag(corpus, query.tag)[type_ids]]
        ids, indexes = factorize_ids(lexemes.ids[type_ids] | (0 if query.tag is None else TAG_MASK))

        def count_words(subcorpora: tuple[TokenRanges, TokenRanges]) -> np.ndarray:
            counts = (corpus.count_values("type", ranges)[type_ids] for ranges in subcorpora)
            return np.array([np.bincount(indexes, values, len(ids)) for values in counts], np.int64)

        side_counts = count_words(self.sides)
        is_kept = (side_counts.min(axis=0) >= query.min_count)[indexes] & ~lexemes.has_tag({"PUNCT"}, type_ids)
        is_kept[is_kept] = lexemes.is_word("lemma_key", type_ids[is_kept])
        if not is_kept.any():
            sizes = " and ".join(f"{ranges.token_count:,}" for ranges in self.sides)
            subject = "no word" if query.tag is None else f"no word with the tag {query.tag!r}"
            message = f"{subject} has {query.min_count:,} occurrences in each subcorpus; they have {sizes} tokens"
            raise TooLittleTextError(message, "no_shared_words")
        kept, words = factorize_ids(indexes[is_kept])
        self.words_by_type = np.full(corpus.lexicon.type_count, -1, np.int32)
        self.words_by_type[type_ids[is_kept]] = words
        self.counts = count_words(self.subcorpora)[:, kept]  # of the shape (2, words)
        self.side_counts = side_counts[:, kept]
        self.lemmas = corpus.get_strings("lemma_key").get_texts(ids[kept] >> TAG_BITS)
        self.tags = [query.tag or LEXEME_TAGS[index] for index in (ids[kept] & TAG_MASK).tolist()]

    def iter_samples(self, words: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the sampled token ids of some `words` at a time, and the ascending groups of `compare_words`."""
        sizes = np.minimum(self.side_counts[:, words], SAMPLE_SIZE).sum(axis=0)
        for batch in slice_by_size(sizes, self.corpus.resources.get_budget("change_samples") // _BYTES_PER_OCCURRENCE):
            token_ids, groups = self._sample_occurrences(words[batch])
            for job in slice_by_size(sizes[batch], OCCURRENCES_PER_JOB):
                part = slice(*np.searchsorted(groups, [2 * job.start, 2 * job.stop]))
                yield token_ids[part], groups[part] - 2 * job.start

    def _sample_occurrences(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        indexes = np.full(len(self.lemmas) + 1, -1, np.int64)  # the last element is for the word -1
        indexes[words] = np.arange(len(words))
        indexes_by_type = indexes[self.words_by_type]
        parts = []
        for side, ranges in enumerate(self.sides):
            counts = self.side_counts[side, words]
            for window in self.corpus.iter_windows(ranges, 1 << 18):
                indexes = indexes_by_type.take(self.corpus.read_records(window, "type"))
                token_ids = window.expand()[indexes >= 0]
                indexes = indexes[indexes >= 0]
                is_kept = is_sampled(token_ids, counts.take(indexes))
                parts.append((token_ids[is_kept], 2 * indexes[is_kept] + side))
        token_ids, groups = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(groups.astype(np.min_scalar_type(2 * len(words))), kind="stable")
        return token_ids[order], groups[order]


def find_changes(manager: ThesaurusManager, query: ChangeQuery) -> Changes:
    """Rank the certain rows by the lower bound of their distance, and then the others by their p-value."""
    with manager.open_thesaurus(lambda corpus: _Vocabulary(corpus, query)) as thesaurus, threadpool_limits(1, "blas"):
        corpus = thesaurus.corpus
        vocabulary = _Vocabulary(corpus, query)
        contrast = Contrast(corpus, vocabulary.sides)
        encoder = ReducedEncoder(thesaurus.context_space)
        distances, bounds, p_values = np.array(_compare_words(vocabulary, contrast, encoder)).T
        is_certain = find_certain(p_values)
        scores = bounds * is_certain
        ranked = rank_top(
            np.where(is_certain, scores, -p_values),
            query.row_range.stop,
            lambda words: [(vocabulary.lemmas[word], vocabulary.tags[word]) for word in words],
        )
        words = query.row_range.select(ranked)
        columns = [vocabulary.lemmas, vocabulary.tags, scores, ~is_certain, distances, p_values, *vocabulary.counts]
        values = zip(*(np.array(column, object)[words] for column in columns), strict=True)
        details = list(_describe_words(thesaurus, vocabulary, encoder, _select_described(corpus, words, query), query))
        details += [[[], [], None, None] for _ in words[len(details) :]]
        rows = (Change(*row, *row_details) for row, row_details in zip(values, details, strict=True))
        changes = Changes(rows, Change._fields, len(scores))
        changes.certain_count = int(is_certain.sum())
        changes.passage_tokens = contrast.passage_tokens
        _report_notices(corpus, vocabulary, changes)
        return changes


def _separate_subcorpora(focus: TokenRanges, reference: TokenRanges) -> tuple[TokenRanges, TokenRanges]:
    """Remove the text that both have from the larger one."""
    if not focus.intersect(reference).token_count:
        return focus, reference
    is_focus_larger = focus.token_count > reference.token_count
    sides = (focus.subtract(reference), reference) if is_focus_larger else (focus, reference.subtract(focus))
    if not all(ranges.token_count for ranges in sides):
        raise ArgumentError("the focus and the reference are the same text", "empty_subcorpus", subcorpus="reference")
    return sides


def _compare_words(vocabulary: _Vocabulary, contrast: Contrast, encoder: ReducedEncoder) -> list[Difference]:
    resources = encoder.resources
    samples = vocabulary.iter_samples(np.arange(len(vocabulary.lemmas)))
    differences = []
    with resources.progress.task("Comparing the uses of words", len(vocabulary.lemmas)) as advance:
        for part in resources.map(lambda job: contrast.compare_words(encoder, job[0][:, None], job[1]), samples):
            differences += part
            advance(len(part))
    return differences


def _select_described(corpus: Corpus, words: np.ndarray, query: ChangeQuery) -> np.ndarray:
    """Return the first of the listed `words`, which get neighbors and examples."""
    if not (query.neighbor_count or query.has_examples):
        return words[:0]
    count = _DEFAULT_DESCRIBED_COUNT if query.row_range.limit is None else _MAX_DESCRIBED_COUNT
    if len(words) > count:
        corpus.report_notice(
            f"only the first {count} rows have neighbors and examples; an offset gives those of others"
        )
    return words[:count]


def _describe_words(
    thesaurus: Thesaurus, vocabulary: _Vocabulary, encoder: ReducedEncoder, words: np.ndarray, query: ChangeQuery
) -> Iterator[list[Any]]:
    """Yield the neighbors of each side, and then the example of each side, for each of `words`."""

    def describe_word(item: tuple[int, list[np.ndarray]]) -> list[Any]:
        word, samples = item
        neighbors = [
            list_neighbors(
                thesaurus, Occurrences.from_tokens(vocabulary.lemmas[word], None, *side), query.neighbor_count
            )
            for side in zip(samples, vocabulary.subcorpora, strict=True)
        ]
        examples = _choose_examples(thesaurus.corpus, encoder, samples) if query.has_examples else (None, None)
        return [*neighbors, *examples]

    pairs = (
        [token_ids[groups == group] for group in (first_group, first_group + 1)]
        for token_ids, groups in vocabulary.iter_samples(words)
        for first_group in range(0, groups[-1] + 1, 2)
    )
    yield from encoder.resources.map(describe_word, zip(words, pairs, strict=True))


def _choose_examples(corpus: Corpus, encoder: ReducedEncoder, samples: list[np.ndarray]) -> list[ConcordanceLine]:
    """Return a line of each side that shows how it differs from the other."""
    vectors = [encoder.encode(token_ids[:, None]) for token_ids in samples]
    direction = vectors[0].mean(axis=0) - vectors[1].mean(axis=0)
    chosen = []
    for token_ids, side_vectors, sign in zip(samples, vectors, (1, -1), strict=True):
        order = np.argsort(-sign * side_vectors @ direction, kind="stable")
        candidates = token_ids[order[: 1 + int(_EXAMPLE_SHARE * len(order))]]
        chosen.append(candidates[rank_examples(corpus, candidates, 1)[0]])
    return load_lines(corpus, np.array(chosen))


def _report_notices(corpus: Corpus, vocabulary: _Vocabulary, changes: Changes) -> None:
    for name, ranges, side in zip(("focus", "reference"), vocabulary.subcorpora, vocabulary.sides, strict=True):
        if shared_count := ranges.token_count - side.token_count:
            corpus.report_notice(
                f"the {name} is compared without the {shared_count:,} tokens that both subcorpora have"
            )
    if changes.passage_tokens:
        corpus.report_notice(
            f"the documents are too few, so passages of {changes.passage_tokens:,} tokens are compared; "
            "a difference may be peculiar to one document"
        )
    if not changes.certain_count:
        corpus.report_notice(
            "chance could explain every difference, so every row is uncertain: the subcorpora are alike or too small"
        )
