"""Concordances of a word, a phrase, or a word with a partner."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.errors import ArgumentError, check_type
from hdstore.query.contexts import PairScope
from hdstore.query.evidence import iter_path_pairs, load_lines
from hdstore.query.frequencies import select_tagged_types
from hdstore.query.lookup import Term, find_tag, find_term, match_term
from hdstore.query.ordering import PageOptions, select_page
from hdstore.query.paging import build_listing
from hdstore.query.pattern.limits import Deadline, check_row_count
from hdstore.query.pattern.phrases import iter_phrase_rows
from hdstore.results.concordance import CONTEXT_COLUMNS, DETAIL_COLUMNS, PARTNER_COLUMNS, TEXT_COLUMNS, ConcordanceLine
from hdstore.results.listing import LazyListing, Listing
from hdstore.results.matches import Group
from hdstore.storage.database import Database


class WordQuery(NamedTuple):
    word: str
    lemma: bool = False
    exact: bool = False
    tag: str | None = None
    partner: str | None = None
    role: str | None = None
    partner_tag: str | None = None
    form: str | None = None

    @property
    def is_pair(self) -> bool:
        return any(value is not None for value in (self.partner, self.role, self.partner_tag, self.form))


def build_concordance(
    database: Database,
    corpus: Corpus,
    query: WordQuery,
    within: TokenRanges | None,
    group: Mapping[str, str] | None,
    options: PageOptions,
    timeout: float | None,
) -> Listing[ConcordanceLine] | LazyListing[ConcordanceLine]:
    deadline = Deadline(timeout)
    batches = _iter_occurrences(corpus, query, within, deadline)
    if group is not None:
        from hdstore.query.pattern.grouping import select_token_group

        batches = select_token_group(corpus, batches, group, deadline)
    rows, skipped_count = _collect_rows(corpus, batches, None if options.needs_all_rows else options.stop)
    indexes, total = select_page(corpus, rows[:, 0], rows[:, 0 if query.is_pair else 1], options)
    token_ids, other_ids = rows[indexes].T

    def load_rows(corpus: Corpus, part: slice) -> list[ConcordanceLine]:
        if query.is_pair:
            return load_lines(corpus, token_ids[part], other_ids[part], None, options.context)
        return load_lines(corpus, token_ids[part], None, other_ids[part] - token_ids[part] + 1, options.context)

    columns: tuple[str, ...] = (*TEXT_COLUMNS, *PARTNER_COLUMNS) if query.is_pair else TEXT_COLUMNS
    columns += (*CONTEXT_COLUMNS, *DETAIL_COLUMNS) if options.context else DETAIL_COLUMNS
    return build_listing(database, corpus, token_ids, load_rows, columns, total + skipped_count, options)


def group_occurrences(
    corpus: Corpus, query: WordQuery, within: TokenRanges | None, by: str | Iterable[str], timeout: float | None
) -> Listing[Group]:
    from hdstore.query.pattern.grouping import group_tokens

    deadline = Deadline(timeout)
    batches = (rows[:, 0] for rows in _iter_occurrences(corpus, query, within, deadline))
    return group_tokens(corpus, batches, by, within or corpus.live_ranges, deadline)


def _collect_rows(corpus: Corpus, batches: Iterable[np.ndarray], max_count: int | None) -> tuple[np.ndarray, int]:
    """Return the first `max_count` rows, and the number of the others."""
    parts = [np.zeros((0, 2), np.int64)]
    row_count = 0
    skipped_count = 0
    for rows in batches:
        parts.append(rows if max_count is None else rows[: max_count - row_count].copy())
        row_count = row_count + len(parts[-1])
        skipped_count = skipped_count + len(rows) - len(parts[-1])
        check_row_count(corpus, row_count, 2)
    return np.concatenate(parts), skipped_count


def _iter_occurrences(
    corpus: Corpus, query: WordQuery, within: TokenRanges | None, deadline: Deadline
) -> Iterator[np.ndarray]:
    """Yield sorted rows of two token ids: a word and its partner, or the first and last token of a phrase."""
    check_type("a word", query.word, str, "a string")
    for name in ("tag", "partner", "role", "partner_tag", "form"):
        check_type(name, getattr(query, name), str | None, "a string")
    if query.role is not None or query.form is not None:
        from hdstore.query.sketch.evidence import HEADWORD_ROLE, find_relation_pairs

        role = HEADWORD_ROLE if query.role is None else query.role
        pairs = find_relation_pairs(
            corpus, query.word, role, query.partner, query.tag, query.partner_tag, query.form, within
        )
        if pairs is not None:
            yield pairs
            return
        if query.form is not None:
            raise ArgumentError(f"form needs the role of a sketch, not {role!r}")
    is_tagged = None if query.tag is None else select_tagged_types(corpus, query.tag)
    if query.is_pair:
        if query.partner_tag is not None:
            find_tag(corpus, query.partner_tag)
        partner = None if query.partner is None else _find_pair_term(corpus, query.partner, query.lemma)
        scope = PairScope(_find_pair_term(corpus, query.word, query.lemma), None, partner, within)
        batches = iter_path_pairs(corpus, scope, query.role, query.partner_tag)
    else:
        batches = iter_phrase_rows(corpus, query.word, query.lemma, query.exact, within, deadline)
    for rows in batches:
        deadline.check()
        yield rows if is_tagged is None else rows[is_tagged[corpus.get_column("type", rows[:, 0])]]


def _find_pair_term(corpus: Corpus, spelling: str, lemma: bool) -> Term:
    """In a store of lemmas, a lemma comes first, so that a row of `contexts` leads to the pairs that it counts."""
    if corpus.settings.lemmas and not lemma:
        term = match_term(corpus, "lemma_key", spelling)
        lemma = not term or term.text == corpus.settings.make_search_key(spelling)
    return find_term(corpus, "lemma_key" if lemma else "form_key", spelling)
