"""The pairs of tokens behind a table or a row of a sketch by grammatical relations or by windows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import find_term, match_tag, match_term, resolve_spelling
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.contexts import PairScope, find_scope_tokens
from hdstore.query.plain_text import check_role_scheme
from hdstore.query.sketch.headwords import Occurrences, factorize_forms, find_occurrences
from hdstore.query.sketch.profile import CollocatePairs, Collocates
from hdstore.query.sketch.relation_roles import RelationRoles, match_roles
from hdstore.query.sketch.window_roles import WindowRoles, parse_window
from hdstore.results.listing import WordChoice

if TYPE_CHECKING:
    from hdstore.query.concordance import WordQuery

HEADWORD_ROLE = "headword"  # selects each occurrence once


def find_sketch_pairs(
    corpus: Corpus, query: WordQuery, within: TokenRanges | None
) -> tuple[np.ndarray, list[WordChoice]] | None:
    """Return the sorted (token id, partner's token id) rows that a sketch counts, or None if it has no such role.

    The word selects a headword as in a sketch; with `exact` and without `lemma`, it is a form of any lexeme.
    """
    role = HEADWORD_ROLE if query.role is None else query.role
    window = parse_window(corpus, role)
    if role != HEADWORD_ROLE and not window:
        if not match_roles(corpus, role):
            return None
        check_role_scheme(corpus, role, within)
    is_form = query.exact and not query.lemma
    if query.occurrences:
        occurrences = query.occurrences
    elif is_form:
        term = find_term(corpus, "form_key", query.word)
        token_ids = find_scope_tokens(corpus, PairScope(term, query.tag, within=within))
        occurrences = Occurrences.from_tokens(term.text, query.tag, token_ids, within)
    else:
        occurrences = find_occurrences(corpus, query.word, query.tag, query.exact, within)

    if role == HEADWORD_ROLE:
        pairs = _pair_with_members(corpus, occurrences)
    elif window:
        pairs = CollocatePairs.concatenate(WindowRoles(corpus, occurrences, [window]).iter_pairs())
    elif RelationRoles(corpus, occurrences).find_role_id(role) is None:
        return None
    else:
        occurrences, pairs = _find_role_pairs(
            corpus, occurrences, role, may_change_tag=query.tag is None and not query.occurrences
        )

    if query.partner_tag is not None:
        pairs = _select_tag(corpus, occurrences, pairs, query.partner_tag)
    if query.partner is not None:
        pairs = _select_partner(corpus, pairs, query.partner, within)
    if query.form is not None:
        forms, indexes = factorize_forms(corpus, occurrences)
        key = corpus.settings.make_search_key(query.form)
        pairs = pairs.select(np.array([text == key for text in forms], bool)[indexes[pairs.occurrences]])
    rows = np.column_stack([occurrences.heads[pairs.occurrences], pairs.token_ids])
    return rows[np.lexsort(rows.T[::-1])], [] if is_form else [occurrences.describe_choice(query.word)]


def _pair_with_members(corpus: Corpus, occurrences: Occurrences) -> CollocatePairs:
    """Pair each occurrence with another word of the headword or, if it has only one, with itself."""
    token_ids = occurrences.members[:, 0 if occurrences.head_column else -1]
    indexes = np.arange(len(token_ids))
    return CollocatePairs(indexes, token_ids, corpus.get_column("type", token_ids), np.zeros_like(indexes))


def _find_role_pairs(
    corpus: Corpus, first: Occurrences, role: str, may_change_tag: bool
) -> tuple[Occurrences, CollocatePairs]:
    """With `may_change_tag`, take the lemma's most frequent part of speech that has a pair in `role`."""

    def find_pairs(occurrences: Occurrences) -> CollocatePairs:
        return CollocatePairs.concatenate(RelationRoles(corpus, occurrences, [role]).iter_pairs())

    pairs = find_pairs(first)
    for alternative in first.alternatives if may_change_tag and not len(pairs.role_ids) else ():
        if alternative.lemma == first.exact_word:
            other = find_occurrences(corpus, alternative.lemma, alternative.tag, True, first.within)
            if len((other_pairs := find_pairs(other)).role_ids):
                return other, other_pairs
    return first, pairs


def _select_tag(corpus: Corpus, occurrences: Occurrences, pairs: CollocatePairs, tag: str) -> CollocatePairs:
    """The tag of a row selects whole rows. A tag of a finer tag set, such as NNS, selects tokens."""
    has_tag = match_tag(corpus, tag)
    if not (row_tag := match_term(corpus, RelationRoles.tag_attribute, tag)):
        return pairs.select(has_tag[pairs.type_ids])
    collocates = Collocates(corpus, RelationRoles(corpus, occurrences), [pairs])
    return collocates.locate_pairs(pairs, np.flatnonzero(collocates.tag_ids == row_tag.id))[0]


def _select_partner(corpus: Corpus, pairs: CollocatePairs, partner: str, within: TokenRanges | None) -> CollocatePairs:
    """`partner` is the word of a row or, if the table has no such row, any spelling of one."""
    lemma_ids = corpus.lexicon.get_type_column("lemma_key")[pairs.type_ids]
    is_match = lemma_ids == corpus.get_strings("lemma_key").find_ids([corpus.settings.make_search_key(partner)])
    if not is_match.any():
        is_match = lemma_ids == resolve_spelling(corpus, partner, within=within).lexeme.lemma_id
    return pairs.select(is_match)
