"""Resolves a word, a phrase or a combination to the occurrences of a headword."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from hdstore.arrays import factorize_ids
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.errors import ArgumentError
from hdstore.query.sketch.combinations import find_combinations
from hdstore.query.sketch.lexemes import (
    UNIVERSAL_TAGS,
    Lexeme,
    find_spelled_types,
    get_lexeme_table,
    match_tag,
    rank_lexemes,
)
from hdstore.results.listing import LexemeCount

COMBINATION_SEPARATOR = " + "
MAX_WORD_COUNT = 8


class Scope(NamedTuple):
    """A subcorpus, with the frequency of each type in it."""

    within: TokenRanges | None
    type_counts: np.ndarray


class Occurrences(NamedTuple):
    word: str  # resolves to these occurrences, given `tag`
    lemmas: list[str]  # one for each word of the headword
    tag: str | None
    members: np.ndarray  # token ids, in shape (occurrences, words)
    head_column: int
    alternatives: list[LexemeCount]
    scope: Scope

    @property
    def heads(self) -> np.ndarray:
        """The sorted, distinct token ids of the head word."""
        return self.members[:, self.head_column]


def build_scope(corpus: Corpus, within: TokenRanges | None) -> Scope:
    return Scope(within, corpus.count_values("type", within))


def factorize_forms(corpus: Corpus, occurrences: Occurrences) -> tuple[list[str], np.ndarray]:
    """Return the headword's distinct forms, and the index of each occurrence's form."""
    columns = [corpus.get_column("form_key", token_ids) for token_ids in occurrences.members.T]
    indexes = factorize_ids(columns[0])[1].astype(np.int64)
    for column in columns[1:]:
        indexes = np.unique(indexes << 32 | column, return_inverse=True)[1]
    rows = np.zeros(indexes.max(initial=-1) + 1, np.int64)  # one occurrence of each form
    rows[indexes] = np.arange(len(indexes))
    words = [corpus.get_strings("form_key").get_texts(column[rows]) for column in columns]
    separator = COMBINATION_SEPARATOR if COMBINATION_SEPARATOR in occurrences.word else " "
    return list(map(separator.join, zip(*words, strict=True))), indexes


def find_occurrences(corpus: Corpus, word: str, tag: str | None, scope: Scope) -> Occurrences:
    """Without `tag`, select the most frequent part of speech. A stored token is never split into words."""
    if not len(find_spelled_types(corpus, word)):
        spellings = word.replace(COMBINATION_SEPARATOR, " ").split()
        spellings = [part for spelling in spellings for part in _split_hyphenated(corpus, spelling)]
        if len(spellings) > MAX_WORD_COUNT:
            raise ArgumentError(f"a headword can have at most {MAX_WORD_COUNT} words, not {len(spellings)}")
        if len(spellings) > 1:
            return _find_multiword_occurrences(corpus, word, spellings, tag, scope)
        word = spellings[0] if spellings else word
    return _find_word_occurrences(corpus, word, tag, scope)


def _find_word_occurrences(corpus: Corpus, word: str, tag: str | None, scope: Scope) -> Occurrences:
    readings = rank_lexemes(corpus, word, scope.type_counts)
    selected = readings[:1] if tag is None else _select_tagged_lexeme(corpus, word, readings, tag)
    lemma = (selected or readings)[0].lemma
    same_lemma = [item for item in rank_lexemes(corpus, lemma, scope.type_counts) if item.lemma == lemma]
    if tag is None and selected[0].tag in UNIVERSAL_TAGS:
        tag = selected[0].tag
    elif tag is None:  # an unknown tag set may encode inflection
        selected = same_lemma
    selected_keys = {(item.lemma, item.tag) for item in selected}
    alternatives = {
        LexemeCount(item.lemma, item.tag, count)
        for item in [*same_lemma, *readings]
        if (item.lemma, item.tag) not in selected_keys and (count := int(scope.type_counts[item.type_ids].sum()))
    }
    type_ids = np.concatenate([np.zeros(0, np.int64), *(item.type_ids for item in selected)])
    members = corpus.find_tokens("type", type_ids, scope.within)[:, None]
    ordered = sorted(alternatives, key=lambda item: (item.lemma != lemma, -item.count, item))
    return Occurrences(lemma if tag else word, [lemma], tag, members, 0, ordered, scope)


def _split_hyphenated(corpus: Corpus, spelling: str) -> list[str]:
    parts = re.split(r"(?<=\w)-(?=\w)", spelling)
    is_split = not len(find_spelled_types(corpus, spelling)) and all(
        len(find_spelled_types(corpus, part)) for part in parts[: MAX_WORD_COUNT + 1]
    )
    return parts if is_split else [spelling]


def _select_tagged_lexeme(corpus: Corpus, spelling: str, lexemes: list[Lexeme], tag: str) -> list[Lexeme]:
    """Return at most one of `lexemes`, restricted to the types with `tag`. Prefer the lemma `spelling`."""
    has_tag = match_tag(corpus, tag)
    key = corpus.settings.make_search_key(spelling)
    has_tag &= corpus.count_values("type") > 0
    tagged = [item._replace(type_ids=ids) for item in lexemes if len(ids := item.type_ids[has_tag[item.type_ids]])]
    form_ids = corpus.lexicon.get_type_column("form_key")
    spellings = corpus.get_strings("form_key")
    # A lemma without any other form is often a lemmatizer's error, such as the verb "ran".
    inflected = [
        item for item in tagged if item.lemma == key and set(spellings.get_texts(form_ids[item.type_ids])) != {key}
    ]
    return (inflected or tagged)[:1]


def _find_multiword_occurrences(
    corpus: Corpus, word: str, spellings: list[str], tag: str | None, scope: Scope
) -> Occurrences:
    table = get_lexeme_table(corpus)
    lemmas = []
    type_sets = []
    for spelling in spellings:
        lemmas.append(rank_lexemes(corpus, spelling, scope.type_counts)[0].lemma)
        type_ids = find_spelled_types(corpus, spelling)
        if spelling in word.split():  # a part of a hyphenated word does not stand for its whole lemma
            type_ids = np.union1d(type_ids, np.flatnonzero(table.lemma_ids == table.spellings.find_id(lemmas[-1])))
        type_sets.append(type_ids)
    members, head_column = find_combinations(corpus, type_sets, scope.within, COMBINATION_SEPARATOR not in word)
    if len(members):
        lemmas = [_find_commonest_lemma(corpus, token_ids) for token_ids in members.T]
    head_types = corpus.get_column("type", members[:, head_column])
    counts = np.bincount(table.tag_indexes[head_types], minlength=len(table.tags))
    if tag is None and len(members) and table.tags[counts.argmax()] in UNIVERSAL_TAGS:
        tag = table.tags[counts.argmax()]
    alternatives = []
    if tag is not None:
        is_selected = match_tag(corpus, tag)[head_types]
        members = members[is_selected]
        counts[table.tag_indexes[head_types[is_selected]]] = 0
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        alternatives = [LexemeCount(word, table.tags[index], int(counts[index])) for index in order]
    return Occurrences(word, lemmas, tag, members, head_column, alternatives, scope)


def _find_commonest_lemma(corpus: Corpus, token_ids: np.ndarray) -> str:
    table = get_lexeme_table(corpus)
    ids, counts = np.unique(table.lemma_ids[corpus.get_column("type", token_ids)], return_counts=True)
    return min(table.spellings.get_texts(ids[counts == counts.max()]))
