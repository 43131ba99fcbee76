"""Lists, counts and groups the matches of a request."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.cancellation import CancelScope
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.query.lines import load_sentence_fields
from hdstore.query.paging import LineOptions, PinnedCommit, build_listing, draw_sample, select_page
from hdstore.query.pattern import graph
from hdstore.query.pattern.compiler import compile_request
from hdstore.query.pattern.conditions import ConditionCompiler
from hdstore.query.pattern.constraints import Rows
from hdstore.query.pattern.grouping import count_groups, is_in_group
from hdstore.query.pattern.keys import compile_keys, list_key_texts
from hdstore.query.pattern.matcher import Matcher, select_rows
from hdstore.query.pattern.parser import parse_request
from hdstore.results.concordance import CONTEXT_COLUMNS, StoredSentence
from hdstore.results.listing import LazyListing, Listing, RowRange
from hdstore.results.matches import MATCH_COLUMNS, Groups, Match
from hdstore.storage.database import Database

_SAMPLE_BATCH_ROWS = 1 << 14


class Search:
    """A request, compiled for one commit. What the store lacks is reported through `Progress.notice`."""

    def __init__(
        self, corpus: Corpus, request: str, subcorpus: Subcorpus, timeout: float | None, by: str | Iterable[str] = ()
    ) -> None:
        self._corpus = corpus
        self._cancel_scope = CancelScope(timeout)
        self._within = subcorpus.compile(corpus) or corpus.live_ranges
        with self._cancel_scope:
            conditions = ConditionCompiler(corpus, self._within)
            self._pattern, scope = compile_request(parse_request(request), conditions)
            self._matcher = Matcher(corpus, self._pattern, self._within)
            self._key_texts = list_key_texts(by, conditions)
            self._keys = compile_keys(self._matcher, scope, self._key_texts)
        conditions.report_notices()

    def count_matches(self) -> int:
        with self._cancel_scope:
            return self._matcher.count_matches()

    def group_matches(self, row_range: RowRange, sample: int | None, seed: int, sorts_by_key: bool) -> Groups:
        with self._cancel_scope:
            batches: Iterable[Rows] = self._matcher.iter_batches()
            sampled_from = None
            if sample is not None:
                matches, sampled_from = self._sample_matches(sample, seed)
                batches = self._split_matches(matches)
            return count_groups(
                self._corpus, batches, self._keys, self._key_texts, self._within, row_range, sampled_from, sorts_by_key
            )

    def find_matches(
        self, database: Database, options: LineOptions, values: Sequence[str] = ()
    ) -> Listing[Match] | LazyListing[Match]:
        """`values` selects one group: it has the required value of each key."""
        corpus = self._corpus
        pattern = self._pattern
        within = self._within
        timeout = self._cancel_scope.timeout
        max_count = None if options.needs_all_rows or values else options.row_range.stop
        with self._cancel_scope:
            if options.sample_first and options.sample is not None:
                matches, sampled_from = self._sample_matches(options.sample, options.seed)
                masks = [is_in_group(rows, self._keys, values) for rows in self._split_matches(matches)]
                matches = matches[np.concatenate([np.zeros(0, bool), *masks])]
            else:
                matches = self._matcher.list_matches(
                    max_count, lambda rows: select_rows(rows, is_in_group(rows, self._keys, values))
                )
                matches, sampled_from = draw_sample(matches, options.sample, options.seed)
        keywords = _get_keyword_tokens(matches)
        indexes = select_page(corpus, keywords, keywords, options)
        total = len(matches)
        is_complete = total != max_count
        matches = matches[indexes]
        commit = PinnedCommit(database, corpus, with_documents=False)

        def count_all() -> int:
            with commit.read_corpus() as later_corpus, CancelScope(timeout):
                return Matcher(later_corpus, pattern, within).count_matches()

        def load_rows(corpus: Corpus, part: slice) -> list[Match]:
            return _load_matches(corpus, pattern.names, matches[part], options.context)

        columns = MATCH_COLUMNS + (CONTEXT_COLUMNS if options.context else ())
        listing = build_listing(
            database, corpus, keywords[indexes], load_rows, columns, total if is_complete else count_all, options
        )
        listing.sampled_from = sampled_from
        return listing

    def _sample_matches(self, size: int, seed: int) -> tuple[np.ndarray, int | None]:
        """Another matcher lists them, so that the one that the keys use keeps the whole subcorpus as its window."""
        return draw_sample(Matcher(self._corpus, self._pattern, self._within).list_matches(), size, seed)

    def _split_matches(self, matches: np.ndarray) -> list[Rows]:
        parts = slice_blocks(len(matches), _SAMPLE_BATCH_ROWS)
        return [dict(zip(self._matcher.names, matches[part].T, strict=True)) for part in parts]


def _get_keyword_tokens(matches: np.ndarray) -> np.ndarray:
    """Return the id of each match's first token; if it has only anchors, that of its sentence."""
    return matches[np.arange(len(matches)), graph.is_token(matches).argmax(axis=1)] >> 1


def _load_matches(corpus: Corpus, names: Sequence[str], matches: np.ndarray, context: int) -> list[Match]:
    sentence_ids = corpus.get_sentence_ids(matches[:, 0] >> 1)
    fields = load_sentence_fields(corpus, sentence_ids, context)
    sentences = {id: StoredSentence(**fields[id]) for id in set(sentence_ids.tolist())}
    positions = ((matches + 1 >> 1) - sentence_ids[:, None] - 1).tolist()
    return [
        Match(sentences[id], {name: index if index >= 0 else None for name, index in zip(names, indexes, strict=False)})
        for id, indexes in zip(sentence_ids.tolist(), positions, strict=True)
    ]
