"""The pairs of tokens behind a table or a row of a sketch."""

from __future__ import annotations

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.sketch.collocates import count_collocates
from hdstore.query.sketch.headwords import Occurrences, Scope, build_scope, factorize_forms, find_occurrences
from hdstore.query.sketch.lexemes import get_lexeme_table, match_tag, rank_lexemes
from hdstore.query.sketch.links import Pairs, find_pairs
from hdstore.query.sketch.roles import get_role_table

HEADWORD_ROLE = "headword"  # selects each occurrence once


def find_relation_pairs(
    corpus: Corpus,
    word: str,
    role: str,
    partner: str | None = None,
    tag: str | None = None,
    partner_tag: str | None = None,
    form: str | None = None,
    within: TokenRanges | None = None,
) -> np.ndarray | None:
    """Return the sorted (token id, partner's token id) rows that a sketch counts, or None if it has no such `role`.

    `word` and `tag` select a headword as in a sketch, and `form` one of its forms. `partner` and `partner_tag` select
    rows by word and by tag.
    """
    if role == HEADWORD_ROLE:
        result = _pair_with_members(corpus, find_occurrences(corpus, word, tag, build_scope(corpus, within)))
    elif get_role_table(corpus).match_roles(role):
        result = _find_role_pairs(corpus, word, tag, role, build_scope(corpus, within))
    else:
        return None
    if result is None:
        return None
    occurrences, pairs = result
    if partner_tag is not None:
        pairs = _select_tag(corpus, pairs, partner_tag)
    if partner is not None:
        pairs = _select_partner(corpus, pairs, partner, occurrences.scope)
    if form is not None:
        forms, indexes = factorize_forms(corpus, occurrences)
        key = corpus.settings.make_search_key(form)
        is_selected = np.array([text == key for text in forms], bool)
        pairs = pairs.select(is_selected[indexes[pairs.occurrences]])
    rows = np.column_stack([occurrences.heads[pairs.occurrences], pairs.token_ids])
    return rows[np.lexsort(rows.T[::-1])]


def _pair_with_members(corpus: Corpus, occurrences: Occurrences) -> tuple[Occurrences, Pairs] | None:
    """Pair each occurrence with another word of the headword or, if it has only one, with itself."""
    token_ids = occurrences.members[:, 0 if occurrences.head_column else -1]
    indexes = np.arange(len(token_ids))
    return occurrences, Pairs(indexes, token_ids, corpus.get_column("type", token_ids), np.zeros_like(indexes))


def _find_role_pairs(
    corpus: Corpus, word: str, tag: str | None, role: str, scope: Scope
) -> tuple[Occurrences, Pairs] | None:
    """Without `tag`, the headword is the most frequent part of speech of the lemma that has any pair in `role`."""
    first = find_occurrences(corpus, word, tag, scope)
    role_id = get_role_table(corpus).find_role_id(role, first.lemmas, first.head_column)
    if role_id is None:
        return None
    pairs = find_pairs(corpus, first, [role_id])
    for alternative in first.alternatives if tag is None and not len(pairs.role_ids) else ():
        if alternative.lemma == first.word:
            other = find_occurrences(corpus, first.word, alternative.tag, scope)
            if len((other_pairs := find_pairs(corpus, other, [role_id])).role_ids):
                return other, other_pairs
    return first, pairs


def _select_tag(corpus: Corpus, pairs: Pairs, tag: str) -> Pairs:
    """A part of speech selects whole rows. A tag of a finer tag set, such as NNS, selects tokens."""
    lexemes = get_lexeme_table(corpus)
    has_tag = match_tag(corpus, tag)
    if tag not in lexemes.tags:
        return pairs.select(has_tag[pairs.type_ids])
    collocates = count_collocates(lexemes, pairs)
    rows = np.flatnonzero(lexemes.has_tag({tag}, collocates.tag_indexes))
    return pairs.select(collocates.locate_pairs(lexemes, pairs, rows)[0])


def _select_partner(corpus: Corpus, pairs: Pairs, partner: str, scope: Scope) -> Pairs:
    """`partner` is a lemma or, if no pair has that lemma, a form of one."""
    lexemes = get_lexeme_table(corpus)
    candidates = rank_lexemes(corpus, partner, scope.type_counts)
    lemma_ids = lexemes.lemma_ids[pairs.type_ids]
    is_match = lemma_ids == lexemes.spellings.find_id(corpus.settings.make_search_key(partner))
    return pairs.select(is_match if is_match.any() else lemma_ids == lexemes.spellings.find_id(candidates[0].lemma))
