"""Resolves what a user typed to the ids of words, lemmas and tags."""

from __future__ import annotations

import difflib
from collections import Counter
from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.errors import ArgumentError, UnknownWordError, check_type
from hdstore.settings import Settings

_MAX_MISSPELLING_LENGTH = 100


class Term(NamedTuple):
    """A value of a word-like attribute: "word", "form_key" or "lemma_key"."""

    id: int
    text: str
    frequency: int
    attribute: str = "word"


def normalize_word(settings: Settings, spelling: str) -> str:
    check_type("a word", spelling, str, "a string")
    return settings.normalize(spelling)


def get_term(corpus: Corpus, attribute: str, id: int) -> Term:
    return Term(id, corpus.get_strings(attribute)[id], int(corpus.count_values(attribute)[id]), attribute)


def match_term(corpus: Corpus, attribute: str, spelling: str) -> Term | None:
    """Return the value of `attribute` that `spelling` stands for, or None.

    A spelling that is no such value resolves, through its tokens, to their most frequent one. That finds the lemma of
    a form, and a word that is spelled with the other apostrophe.
    """
    text = normalize_word(corpus.settings, spelling)
    key = corpus.settings.make_search_key(spelling)
    id = corpus.get_strings(attribute).find_id(text if attribute == "word" else key)
    if id is not None and corpus.count_values(attribute)[id]:
        return get_term(corpus, attribute, id)
    lexicon = corpus.lexicon
    key_id = corpus.get_strings("form_key").find_id(key)
    key_attributes = ["lemma_key", "form_key"] if attribute == "word" and corpus.settings.lemmas else ["form_key"]
    for key_attribute in key_attributes if key_id is not None else ():
        type_ids = lexicon.find_types(key_attribute, np.array([key_id]))
        ids, indexes = np.unique(lexicon.get_type_column(attribute)[type_ids], return_inverse=True)
        counts = np.bincount(indexes, lexicon.get_counts("type")[type_ids])
        if counts.any():
            terms = (get_term(corpus, attribute, id) for id in ids[counts == counts.max()].tolist())
            return min(terms, key=lambda term: term.text)
    return None


def find_term(corpus: Corpus, attribute: str, spelling: str) -> Term:
    """Like `match_term`, but raise `UnknownWordError` with close spellings."""
    if term := match_term(corpus, attribute, spelling):
        return term
    raise UnknownWordError(spelling, suggest_spellings(corpus, attribute, corpus.settings.normalize(spelling)))


def find_word(corpus: Corpus, spelling: str) -> Term:
    """Return a word of the memory vectors."""
    return find_term(corpus, "word", spelling)


def suggest_spellings(corpus: Corpus, attribute: str, text: str) -> list[str]:
    if len(text) > _MAX_MISSPELLING_LENGTH:
        return []
    letters = set(text.lower())
    counts = corpus.count_values(attribute)
    frequencies = {
        word: count
        for word, count in zip(corpus.get_strings(attribute), counts.tolist(), strict=True)
        if count and abs(len(word) - len(text)) <= 2 and len(letters.symmetric_difference(word.lower())) <= 3
    }
    recased = [word for word in frequencies if word.lower() == text.lower()]

    def measure_distance(word: str) -> tuple[int, int, str]:
        ours, theirs = Counter(text.lower()), Counter(word.lower())  # so that transposed letters are near
        return max((ours - theirs).total(), (theirs - ours).total()), -frequencies[word], word

    return sorted({*recased, *difflib.get_close_matches(text, frequencies, 12, 0.65)}, key=measure_distance)[:5]


def find_tag(corpus: Corpus, tag: str) -> int:
    """Return the id of a value of the attribute "tag"."""
    check_type("tag", tag, str, "a string")
    tags = corpus.get_strings("tag")
    counts = corpus.count_values("tag")
    if (id := tags.find_id(tag)) is not None and counts[id]:
        return id
    common = tags.get_texts(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 20)])
    message = f"no stored word has the tag {tag!r}; the most frequent tags are {', '.join(common)}"
    raise ArgumentError(message, "unknown_tag", tag=tag, tags=common)
