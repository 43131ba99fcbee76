"""Concordances of a word, a phrase, or a word with a partner."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term, match_tag, match_term, resolve_spelling
from hdstore.corpus.links import get_role_table
from hdstore.corpus.ranges import TokenRanges
from hdstore.errors import ArgumentError
from hdstore.query.analogy.link_codes import is_link_name
from hdstore.query.analogy.searches import iter_link_pairs
from hdstore.query.contexts import PairScope, find_pair_term, iter_path_pairs
from hdstore.query.lines import load_lines
from hdstore.query.paging import LineOptions, build_listing, select_page
from hdstore.query.pattern.limits import Deadline, check_row_count
from hdstore.query.pattern.phrases import PhraseSearch
from hdstore.query.plain_text import (
    NO_LEMMAS_NOTICE,
    check_path_scheme,
    check_role_scheme,
    check_tag_scheme,
    has_plain_text,
)
from hdstore.results.concordance import CONTEXT_COLUMNS, DETAIL_COLUMNS, PARTNER_COLUMNS, TEXT_COLUMNS, ConcordanceLine
from hdstore.results.listing import LazyListing, Listing, RowRange, WordChoice
from hdstore.results.matches import Group
from hdstore.sentence import is_path_code
from hdstore.storage.database import Database


class WordQuery(NamedTuple):
    """The arguments that `Store.sentences` and `Store.group_occurrences` share."""

    word: str
    lemma: bool
    exact: bool
    tag: str | None
    partner: str | None
    role: str | None
    partner_tag: str | None
    form: str | None

    @property
    def is_pair(self) -> bool:
        return any(value is not None for value in (self.partner, self.role, self.partner_tag, self.form))


def build_concordance(
    database: Database,
    corpus: Corpus,
    query: WordQuery,
    within: TokenRanges | None,
    group: Mapping[str, str] | None,
    options: LineOptions,
    timeout: float | None,
) -> Listing[ConcordanceLine] | LazyListing[ConcordanceLine]:
    deadline = Deadline(timeout)
    batches, choices = _find_rows(corpus, query, within, deadline)
    if group is not None:
        from hdstore.query.pattern.grouping import select_token_group

        batches = select_token_group(corpus, batches, group, deadline)
    rows, skipped_count = _collect_rows(corpus, batches, None if options.needs_all_rows else options.row_range.stop)
    indexes, total = select_page(corpus, rows[:, 0], rows[:, 0 if query.is_pair else 1], options)
    token_ids, other_ids = rows[indexes].T

    def load_rows(corpus: Corpus, part: slice) -> list[ConcordanceLine]:
        if query.is_pair:
            return load_lines(corpus, token_ids[part], other_ids[part], None, options.context)
        return load_lines(corpus, token_ids[part], None, other_ids[part] - token_ids[part] + 1, options.context)

    columns: tuple[str, ...] = (*TEXT_COLUMNS, *PARTNER_COLUMNS) if query.is_pair else TEXT_COLUMNS
    columns += (*CONTEXT_COLUMNS, *DETAIL_COLUMNS) if options.context else DETAIL_COLUMNS
    listing = build_listing(database, corpus, token_ids, load_rows, columns, total + skipped_count, options)
    listing.choices = choices
    return listing


def group_occurrences(
    corpus: Corpus,
    query: WordQuery,
    within: TokenRanges | None,
    by: str | Iterable[str],
    row_range: RowRange,
    timeout: float | None,
) -> Listing[Group]:
    from hdstore.query.pattern.grouping import group_tokens

    deadline = Deadline(timeout)
    batches, choices = _find_rows(corpus, query, within, deadline)
    token_ids = (rows[:, 0] for rows in batches)
    listing = group_tokens(corpus, token_ids, by, within or corpus.live_ranges, row_range, deadline)
    listing.choices = choices
    return listing


def find_pairs(corpus: Corpus, query: WordQuery, within: TokenRanges | None) -> np.ndarray:
    """Return a (token id, partner's token id) row for each line of a `query` with a partner or a role."""
    return _collect_rows(corpus, _find_rows(corpus, query, within, Deadline(None))[0], None)[0]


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


def _find_rows(
    corpus: Corpus, query: WordQuery, within: TokenRanges | None, deadline: Deadline
) -> tuple[Iterable[np.ndarray], list[WordChoice]]:
    """Return batches of sorted rows of two token ids: a word and its partner, or the ends of a phrase."""
    for tag in (query.tag, query.partner_tag):
        check_tag_scheme(corpus, tag, within)
    if query.lemma and not query.exact and has_plain_text(corpus) and corpus.settings.language is None:
        corpus.report_notice(NO_LEMMAS_NOTICE)
    if query.role is not None or query.form is not None:
        from hdstore.query.sketch.evidence import find_sketch_pairs

        if sketch_pairs := find_sketch_pairs(corpus, query, within):
            rows, choices = sketch_pairs
            return [rows], choices
        if query.form is not None:
            raise ArgumentError(f"form needs the role of a sketch, not {query.role!r}")
    if query.is_pair:
        return _find_path_rows(corpus, query, within, deadline)
    has_tag = None if query.tag is None else match_tag(corpus, query.tag)
    search = PhraseSearch(corpus, query.word, within, deadline, query.lemma, query.exact, query.tag)
    if has_tag is None:
        return search.iter_rows(), search.choices
    return (rows[has_tag[corpus.get_column("type", rows[:, 0])]] for rows in search.iter_rows()), search.choices


def _find_path_rows(
    corpus: Corpus, query: WordQuery, within: TokenRanges | None, deadline: Deadline
) -> tuple[Iterator[np.ndarray], list[WordChoice]]:
    role = query.role
    is_link = role is not None and is_link_name(get_role_table(corpus), role)
    if role is not None and not is_link:
        _check_path_role(corpus, role, within)
    word, choices = _find_pair_word(corpus, query, query.word, query.tag, within)
    partners: list[Term | None] = [None]
    if query.partner is not None:
        partner, partner_choices = _find_pair_word(corpus, query, query.partner, query.partner_tag, within)
        partners = [partner]
        row_word = match_term(corpus, "lemma_key", corpus.settings.make_search_key(query.partner))
        if role is not None and word.attribute == "lemma_key" and row_word not in (None, partner):
            partners.insert(0, row_word)  # as in a sketch by relations, the word of a row comes first
        else:
            choices += partner_choices

    def iter_rows() -> Iterator[np.ndarray]:
        for partner in partners:
            row_count = 0
            scope = PairScope(word, query.tag, partner, within)
            for rows in (
                iter_link_pairs(corpus, scope, role, query.partner_tag)
                if role and is_link
                else iter_path_pairs(corpus, scope, role, query.partner_tag)
            ):
                deadline.check()
                row_count += len(rows)
                yield rows
            if row_count:
                break

    return iter_rows(), choices


def _check_path_role(corpus: Corpus, role: str, within: TokenRanges | None) -> None:
    """Require a path code or a dependency label that the text can have."""
    if is_path_code(role):
        check_path_scheme(corpus, role, within)
        if has_plain_text(corpus) or role[0] not in "+-":
            return
    elif match_term(corpus, "deprel", role) or corpus.catalog.is_linear:
        check_role_scheme(corpus, role, within)
        return
    message = (
        f"the store has no role {role!r}; give a name such as 'object of' or 'left 2', a dependency label, or a path "
        "code such as 1100 or 0:amod"
    )
    raise ArgumentError(message, "unknown_role", role=role)


def _find_pair_word(
    corpus: Corpus, query: WordQuery, spelling: str, tag: str | None, within: TokenRanges | None
) -> tuple[Term, list[WordChoice]]:
    """In a store of lemmas, a lemma stands for itself, so that a row of `contexts` leads to its pairs."""
    lemma = query.lemma
    if corpus.settings.lemmas and not (lemma or query.exact):
        lemma = resolve_spelling(corpus, spelling, tag, within=within).lexeme.lemma == corpus.settings.make_search_key(
            spelling
        )
    return find_pair_term(corpus, spelling, lemma, query.exact, tag, within)
