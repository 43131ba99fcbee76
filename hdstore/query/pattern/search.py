"""Lists, counts and groups the matches of a request."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from hdstore.cancellation import CancelScope
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.query.lines import load_sentence_fields
from hdstore.query.paging import LineOptions, PinnedCommit, build_listing, select_page
from hdstore.query.pattern import graph
from hdstore.query.pattern.compiler import compile_request
from hdstore.query.pattern.conditions import ConditionCompiler
from hdstore.query.pattern.grouping import count_groups, is_in_group
from hdstore.query.pattern.keys import compile_keys
from hdstore.query.pattern.matcher import Matcher, select_rows
from hdstore.query.pattern.parser import parse_request
from hdstore.results.concordance import CONTEXT_COLUMNS, StoredSentence
from hdstore.results.listing import LazyListing, Listing, RowRange
from hdstore.results.matches import MATCH_COLUMNS, Group, Match
from hdstore.storage.database import Database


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
            self._keys = compile_keys(self._matcher, scope, by)
        conditions.report_notices()

    def count_matches(self) -> int:
        with self._cancel_scope:
            return self._matcher.count_matches()

    def group_matches(self, row_range: RowRange) -> Listing[Group]:
        with self._cancel_scope:
            return count_groups(self._corpus, self._matcher.iter_batches(), self._keys, self._within, row_range)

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
            matches = self._matcher.list_matches(
                max_count, lambda rows: select_rows(rows, is_in_group(rows, self._keys, values))
            )
        keywords = _get_keyword_tokens(matches)
        indexes, total = select_page(corpus, keywords, keywords, options)
        is_complete = len(matches) != max_count
        matches = matches[indexes]
        commit = PinnedCommit(database, corpus, with_documents=False)

        def count_all() -> int:
            with commit.read_corpus() as later_corpus, CancelScope(timeout):
                return Matcher(later_corpus, pattern, within).count_matches()

        def load_rows(corpus: Corpus, part: slice) -> list[Match]:
            return _load_matches(corpus, pattern.names, matches[part], options.context)

        columns = MATCH_COLUMNS + (CONTEXT_COLUMNS if options.context else ())
        return build_listing(
            database, corpus, keywords[indexes], load_rows, columns, total if is_complete else count_all, options
        )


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
