"""Resolves a word, a phrase or a combination to the occurrences of a headword."""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

import numpy as np

from hdstore.arrays import factorize_ids, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import LEXEME_TAGS, find_spelled_types, get_lexeme_table, match_tag, resolve_spelling
from hdstore.corpus.ranges import TokenRanges
from hdstore.errors import ArgumentError
from hdstore.query.plain_text import has_plain_text, is_plain_text
from hdstore.query.sketch.combinations import find_combinations
from hdstore.results.listing import LexemeCount, WordChoice, escape_pattern
from hdstore.sentence import ABSENT

COMBINATION_SEPARATOR = " + "
MAX_WORD_COUNT = 8


class Occurrences(NamedTuple):
    word: str  # resolves to these occurrences, given `tag` and `exact`
    exact: bool
    lemmas: list[str]  # one for each word of the headword
    tag: str | None
    members: np.ndarray  # token ids, in shape (occurrences, words)
    head_column: int
    alternatives: list[LexemeCount]
    within: TokenRanges | None

    @classmethod
    def from_tokens(cls, word: str, tag: str | None, token_ids: np.ndarray, within: TokenRanges | None) -> Occurrences:
        """Make a headword of the sorted `token_ids`, whatever their lexemes."""
        return cls(word, False, [word], tag, token_ids[:, None], 0, [], within)

    @property
    def heads(self) -> np.ndarray:
        """The sorted, distinct token ids of the head word."""
        return self.members[:, self.head_column]

    @property
    def exact_word(self) -> str:
        """The spelling that selects this lemma or phrase with `exact`, in any part of speech."""
        return self.word if len(self.lemmas) > 1 else self.lemmas[0]

    def describe_choice(self, spelling: str) -> WordChoice:
        return WordChoice(spelling, " ".join(self.lemmas), self.tag, self.alternatives)


def find_occurrences(
    corpus: Corpus, word: str, tag: str | None, exact: bool, within: TokenRanges | None
) -> Occurrences:
    """Without `tag`, select the most frequent part of speech. A stored token is never split into words.

    Plain text has no parts of speech, so a headword that occurs both in it and in trees is taken in all of them.
    """
    if len(find_spelled_types(corpus, word)):
        return _find_lexeme_occurrences(corpus, word, tag, exact, within)
    phrases = [
        [part for spelling in text.split() for part in _split_hyphenated(corpus, spelling)]
        for text in word.split(COMBINATION_SEPARATOR)
    ]
    spellings = list(itertools.chain(*phrases))
    if len(spellings) > MAX_WORD_COUNT:
        raise ArgumentError(f"a headword can have at most {MAX_WORD_COUNT} words, not {len(spellings)}")
    if len(spellings) > 1:
        return _find_linked_occurrences(corpus, word, phrases, tag, exact, within)
    if not spellings or len(find_spelled_types(corpus, spellings[0])):
        return _find_lexeme_occurrences(corpus, spellings[0] if spellings else word, tag, exact, within)
    return _find_contraction_occurrences(corpus, spellings[0], tag, within)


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


def _find_lexeme_occurrences(
    corpus: Corpus, word: str, tag: str | None, exact: bool, within: TokenRanges | None
) -> Occurrences:
    resolution = resolve_spelling(corpus, word, tag, exact, within)
    lexeme = resolution.lexeme
    choice = resolution.describe()
    type_ids = lexeme.type_ids
    if tag is None and len(lemma_type_ids := _find_types_across_schemes(corpus, lexeme.lemma_id)):
        type_ids = lemma_type_ids
        own_count = [LexemeCount(lexeme.lemma, lexeme.tag, lexeme.frequency)] if lexeme.frequency else []
        choice = choice._replace(tag=None, alternatives=[*own_count, *choice.alternatives])
    tag = tag or choice.tag
    is_lemma_typed = not exact and corpus.settings.make_search_key(word) == lexeme.lemma
    if is_lemma_typed or resolve_spelling(corpus, lexeme.lemma, tag, within=within).lexeme.id == lexeme.id:
        word = lexeme.lemma
        exact = False
    members = corpus.find_tokens("type", type_ids, within)[:, None]
    return Occurrences(word, exact, [lexeme.lemma], tag, members, 0, choice.alternatives, within)


def _find_types_across_schemes(corpus: Corpus, lemma_id: int) -> np.ndarray:
    """Return the occurring types of a lemma if it is both in plain text and in trees, and otherwise none."""
    if len(corpus.catalog.schemes) == 1:
        return np.zeros(0, np.int64)
    type_ids = corpus.lexicon.find_types("lemma_key", np.array([lemma_id]))
    type_ids = type_ids[corpus.count_values("type")[type_ids] > 0]
    is_plain = is_plain_text(corpus, type_ids)
    return type_ids if is_plain.any() and not is_plain.all() else type_ids[:0]


def _split_hyphenated(corpus: Corpus, spelling: str) -> list[str]:
    parts = re.split(r"(?<=\w)-(?=\w)", spelling)
    is_split = not len(find_spelled_types(corpus, spelling)) and all(
        len(find_spelled_types(corpus, part)) for part in parts[: MAX_WORD_COUNT + 1]
    )
    return parts if is_split else [spelling]


def _find_linked_occurrences(
    corpus: Corpus, word: str, phrases: list[list[str]], tag: str | None, exact: bool, within: TokenRanges | None
) -> Occurrences:
    """`exact` applies to the first word of a combination."""
    is_phrase = COMBINATION_SEPARATOR not in word
    exact = exact and not is_phrase
    lemmas: list[str] = []
    type_sets = []
    for spelling in itertools.chain(*phrases):
        is_exact = exact and not lemmas
        lexeme = resolve_spelling(corpus, spelling, exact=is_exact, within=within).lexeme
        lemmas.append(lexeme.lemma)
        type_ids = lexeme.type_ids[:0] if is_exact else find_spelled_types(corpus, spelling)
        if is_exact or spelling in word.split():  # a part of a hyphenated word does not stand for its whole lemma
            type_ids = np.union1d(type_ids, corpus.lexicon.find_types("lemma_key", np.array([lexeme.lemma_id])))
        type_sets.append(type_ids)
    members, head_column = find_combinations(corpus, type_sets, within, [len(phrase) for phrase in phrases])
    lemmas = _find_commonest_lemmas(corpus, members) if len(members) else lemmas
    return _select_head_tag(corpus, Occurrences(word, exact, lemmas, tag, members, head_column, [], within))


def _find_contraction_occurrences(
    corpus: Corpus, word: str, tag: str | None, within: TokenRanges | None
) -> Occurrences:
    """A word that is stored as several tokens, such as "didn't", is a headword of those. The highest is its head."""
    from hdstore.query.pattern.phrases import PhraseSearch

    search = PhraseSearch(corpus, escape_pattern(word), None)
    starts, ends = np.concatenate(list(search.iter_rows())).T
    if not len(starts):
        return _find_lexeme_occurrences(corpus, word, tag, False, within)  # raises `UnknownWordError`
    lengths = ends + 1 - starts
    length = np.bincount(lengths).argmax()
    members = starts[lengths == length, None] + np.arange(length)
    head_column = int(np.argmin([corpus.get_column("depth", token_ids).sum() for token_ids in members.T]))
    lemmas = _find_commonest_lemmas(corpus, members)
    members = members if within is None else members[within.contains(members[:, 0])]
    return _select_head_tag(corpus, Occurrences(word, False, lemmas, tag, members, head_column, [], within))


def _select_head_tag(corpus: Corpus, occurrences: Occurrences) -> Occurrences:
    """Keep the occurrences whose head word has the requested tag, or else the most frequent part of speech."""
    head_types = corpus.get_column("type", occurrences.heads)
    tag_indexes = get_lexeme_table(corpus).tag_indexes[head_types]
    counts = np.bincount(tag_indexes, minlength=len(LEXEME_TAGS))
    tag = LEXEME_TAGS[counts.argmax()] if occurrences.tag is None else occurrences.tag
    if occurrences.tag is None and (tag == ABSENT or not counts.any() or has_plain_text(corpus)):
        return occurrences
    is_selected = match_tag(corpus, tag)[head_types]
    counts[tag_indexes[is_selected]] = 0
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    alternatives = [LexemeCount(occurrences.word, LEXEME_TAGS[index], int(counts[index])) for index in order]
    return occurrences._replace(tag=tag, members=occurrences.members[is_selected], alternatives=alternatives)


def _find_commonest_lemmas(corpus: Corpus, members: np.ndarray) -> list[str]:
    counts_by_word = (sum_by_id(corpus.get_column("lemma_key", token_ids)) for token_ids in members.T)
    return [
        min(corpus.get_strings("lemma_key").get_texts(ids[counts == counts.max()])) for ids, counts in counts_by_word
    ]
