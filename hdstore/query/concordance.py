"""Concordances of a word, a phrase, or a word with a partner."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hdstore.arrays import is_in_sorted
from hdstore.cancellation import CancelScope, check_cancelled
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term, match_tag, match_term, resolve_spelling
from hdstore.corpus.links import get_role_table
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.spellings import report_other_spellings
from hdstore.errors import ArgumentError
from hdstore.query.analogy.link_codes import is_link_name
from hdstore.query.analogy.searches import iter_link_pairs
from hdstore.query.contexts import PairScope, find_pair_term, iter_path_pairs
from hdstore.query.lines import load_lines
from hdstore.query.paging import LineOptions, build_listing, draw_sample, select_page
from hdstore.query.pattern.limits import check_row_count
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
from hdstore.results.matches import Groups
from hdstore.sentence import is_path_code
from hdstore.storage.database import Database

if TYPE_CHECKING:
    from hdstore.query.sketch.headwords import Occurrences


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
    occurrences: Occurrences | None = None  # of one sense of `word`; they replace all of its occurrences

    @property
    def is_pair(self) -> bool:
        return any(value is not None for value in (self.partner, self.role, self.partner_tag, self.form))


class _FoundRows(NamedTuple):
    """Sorted rows of token ids: a word and its partner, or the ends of a phrase and then what fills its wildcards."""

    batches: Iterable[np.ndarray]
    choices: list[WordChoice]
    wildcard_count: int = 0

    def get_key_tokens(self, rows: np.ndarray) -> np.ndarray:
        """Return the columns whose features a grouping key reads: the wildcards, or else the first token."""
        return rows[:, 2:] if self.wildcard_count else rows[:, :1]


def build_concordance(
    database: Database,
    corpus: Corpus,
    query: WordQuery,
    within: TokenRanges | None,
    group: Mapping[str, str] | None,
    options: LineOptions,
    timeout: float | None,
) -> Listing[ConcordanceLine] | LazyListing[ConcordanceLine]:
    with CancelScope(timeout):
        found = _find_rows(corpus, query, within)
        max_count = None if options.needs_all_rows else options.row_range.stop
        if group is not None and options.sample_first and options.sample is not None:
            rows, sampled_from = draw_sample(_collect_rows(corpus, found)[0], options.sample, options.seed)
            rows, skipped_count = _collect_rows(corpus, _select_group(corpus, found._replace(batches=[rows]), group))
        else:
            found = found if group is None else _select_group(corpus, found, group)
            rows, skipped_count = _collect_rows(corpus, found, max_count)
            rows, sampled_from = draw_sample(rows, options.sample, options.seed)
    indexes = select_page(corpus, rows[:, 0], rows[:, 0 if query.is_pair else 1], options)
    token_ids, other_ids = rows[indexes, :2].T

    def load_rows(corpus: Corpus, part: slice) -> list[ConcordanceLine]:
        if query.is_pair:
            return load_lines(corpus, token_ids[part], other_ids[part], None, options.context)
        return load_lines(corpus, token_ids[part], None, other_ids[part] - token_ids[part] + 1, options.context)

    columns: tuple[str, ...] = (*TEXT_COLUMNS, *PARTNER_COLUMNS) if query.is_pair else TEXT_COLUMNS
    columns += (*CONTEXT_COLUMNS, *DETAIL_COLUMNS) if options.context else DETAIL_COLUMNS
    listing = build_listing(database, corpus, token_ids, load_rows, columns, len(rows) + skipped_count, options)
    listing.choices = found.choices
    listing.sampled_from = sampled_from
    return listing


def list_member_lines(
    database: Database, corpus: Corpus, members: np.ndarray, lazy: bool
) -> Listing[ConcordanceLine] | LazyListing[ConcordanceLine]:
    """Return a line for each row of `Occurrences.members`."""

    def load_rows(corpus: Corpus, part: slice) -> list[ConcordanceLine]:
        return load_member_lines(corpus, members[part])

    options = LineOptions(RowRange(), None, None, 0, 0, lazy, best=False)
    columns = (*TEXT_COLUMNS, *DETAIL_COLUMNS)
    return build_listing(database, corpus, members[:, 0], load_rows, columns, len(members), options)


def load_member_lines(corpus: Corpus, members: np.ndarray) -> list[ConcordanceLine]:
    firsts, lasts = _get_spans(members).T
    return load_lines(corpus, firsts, None, lasts - firsts + 1)


def group_occurrences(
    corpus: Corpus,
    query: WordQuery,
    within: TokenRanges | None,
    by: str | Iterable[str],
    row_range: RowRange,
    sample: int | None,
    seed: int,
    timeout: float | None,
) -> Groups:
    from hdstore.query.pattern.grouping import TokenGrouping, count_groups

    with CancelScope(timeout):
        found = _find_rows(corpus, query, within)
        grouping = TokenGrouping(corpus, by, max(found.wildcard_count, 1))
        sampled_from = None
        if sample is not None:
            rows, sampled_from = draw_sample(_collect_rows(corpus, found)[0], sample, seed)
            found = found._replace(batches=[rows])
        batches = (grouping.to_rows(found.get_key_tokens(rows)) for rows in found.batches)
        ranges = within or corpus.live_ranges
        groups = count_groups(corpus, batches, grouping.keys, grouping.texts, ranges, row_range, sampled_from)
    groups.choices = found.choices
    return groups


def find_pairs(corpus: Corpus, query: WordQuery, within: TokenRanges | None) -> np.ndarray:
    """Return a (token id, partner's token id) row for each line of a `query` with a partner or a role."""
    return _collect_rows(corpus, _find_rows(corpus, query, within))[0][:, :2]


def _get_spans(members: np.ndarray) -> np.ndarray:
    """Return the first and the last token id of each occurrence."""
    return np.column_stack([members.min(axis=1), members.max(axis=1)])


def _select_group(corpus: Corpus, found: _FoundRows, group: Mapping[str, str]) -> _FoundRows:
    """Keep the rows of one group of `group_occurrences`."""
    from hdstore.query.pattern.grouping import TokenGrouping, is_in_group

    grouping = TokenGrouping(corpus, list(group), max(found.wildcard_count, 1))
    values = list(map(str, group.values()))

    def select_rows(rows: np.ndarray) -> np.ndarray:
        return rows[is_in_group(grouping.to_rows(found.get_key_tokens(rows)), grouping.keys, values)]

    return found._replace(batches=map(select_rows, found.batches))


def _collect_rows(corpus: Corpus, found: _FoundRows, max_count: int | None = None) -> tuple[np.ndarray, int]:
    """Return the first `max_count` rows, and the number of the others."""
    column_count = 2 + found.wildcard_count
    parts = [np.zeros((0, column_count), np.int64)]
    row_count = 0
    skipped_count = 0
    for rows in found.batches:
        parts.append(rows if max_count is None else rows[: max_count - row_count].copy())
        row_count = row_count + len(parts[-1])
        skipped_count = skipped_count + len(rows) - len(parts[-1])
        check_row_count(corpus, row_count, column_count)
    return np.concatenate(parts), skipped_count


def _find_rows(corpus: Corpus, query: WordQuery, within: TokenRanges | None) -> _FoundRows:
    for tag in (query.tag, query.partner_tag):
        check_tag_scheme(corpus, tag, within)
    asks_for_lemma = query.lemma and not (query.exact or query.occurrences)
    if asks_for_lemma and has_plain_text(corpus) and corpus.settings.language is None:
        corpus.report_notice(NO_LEMMAS_NOTICE)
    if query.role is not None or query.form is not None:
        from hdstore.query.sketch.evidence import find_sketch_pairs

        if sketch_pairs := find_sketch_pairs(corpus, query, within):
            rows, choices = sketch_pairs
            return _FoundRows([rows], choices)
        if query.form is not None:
            raise ArgumentError(f"form needs the role of a sketch, not {query.role!r}")
    if query.is_pair:
        batches, choices = _find_path_rows(corpus, query, within)
        if occurrences := query.occurrences:
            batches = (rows[is_in_sorted(rows[:, 0], occurrences.heads)] for rows in batches)
        return _FoundRows(batches, choices)
    if query.occurrences:
        return _FoundRows([_get_spans(query.occurrences.members)], [query.occurrences.describe_choice(query.word)])
    search = PhraseSearch(corpus, query.word, within, query.lemma, query.exact, query.tag)
    if not query.exact:
        report_other_spellings(corpus, query.word, "lemma_key" if query.lemma else "form_key")
    has_tag = None if query.tag is None else match_tag(corpus, query.tag)

    def iter_rows() -> Iterator[np.ndarray]:
        row_count = 0
        for rows in search.iter_wildcard_rows():
            row_count += len(rows)
            yield rows if has_tag is None else rows[has_tag[corpus.get_column("type", rows[:, 0])]]
        if not row_count and (reason := search.explain_no_rows()):
            corpus.report_notice(reason)

    return _FoundRows(iter_rows(), search.choices, search.wildcard_count)


def _find_path_rows(
    corpus: Corpus, query: WordQuery, within: TokenRanges | None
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
                check_cancelled()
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
