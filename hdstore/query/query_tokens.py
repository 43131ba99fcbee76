"""Adapts a query of plain text to a store of trees, whose tokens and lemmas are not the built-in tokenizer's."""

from __future__ import annotations

import re

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import find_multiword_ends, match_term
from hdstore.sentence import ABSENT, Sentence

_APOSTROPHE = re.compile("['’]")
_MAX_SPLIT_LENGTH = 100  # of a form
_MAX_ENDING_LENGTH = 3
_MIN_STEM_LENGTH = 4


def match_store_tokens(corpus: Corpus, sentence: Sentence) -> Sentence:
    """Return `sentence`, with the tokens that the store's trees have if it is linear and the store has no such text.

    A stored form loses its lemma, so that the sentence encoder gives it the store's.
    """
    if sentence.scheme != "linear" or "linear" in corpus.catalog.schemes:
        return sentence
    rows = []
    for row in sentence.record.decode().split("\n"):
        form, lemma, tag, *_ = row.split("\t")
        stored_forms = _find_stored_forms(corpus, form)
        if not stored_forms and lemma == ABSENT and form.isalpha():
            stored_forms = _find_stored_stem(corpus, form)
        rows += [f"{part}\t{ABSENT}\t{tag}\t{ABSENT}\t{ABSENT}\t0" for part in stored_forms] or [row]
    return Sentence("\n".join(rows).encode(), "linear")


def _find_stored_forms(corpus: Corpus, form: str) -> list[str]:
    """Return the most frequent stored reading of `form`, or an empty list.

    It is the form itself, the words of a multiword token (zum: zu, dem), or two parts at an apostrophe (do, n't).
    """

    def count_tokens(text: str) -> int:
        term = match_term(corpus, "form_key", corpus.settings.make_search_key(text))
        return term.frequency if term else 0

    readings = [(count_tokens(form), [form])]
    if form != ABSENT and (term := match_term(corpus, "multiword_key", corpus.settings.make_search_key(form))):
        starts = corpus.find_tokens("multiword_key", [term.id])[:1]
        token_ids = np.arange(starts[0], find_multiword_ends(corpus, starts)[0] + 1)
        readings.append((term.frequency, corpus.get_strings("form").get_texts(corpus.get_column("form", token_ids))))
    for match in _APOSTROPHE.finditer(form if len(form) <= _MAX_SPLIT_LENGTH else ""):
        for index in range(max(match.start() - 1, 1), min(match.end() + 1, len(form))):
            parts = [form[:index], form[index:]]
            readings.append((min(map(count_tokens, parts)), parts))
    count, forms = max(readings, key=lambda reading: reading[0])
    return forms if count else []


def _find_stored_stem(corpus: Corpus, form: str) -> list[str]:
    """Return the longest stored lemma that is `form` with a short ending removed, in a list; or an empty list."""
    lengths = range(len(form), max(len(form) - _MAX_ENDING_LENGTH, _MIN_STEM_LENGTH) - 1, -1)
    stems = (corpus.settings.make_search_key(form[:length]) for length in lengths)
    return [stem for stem in stems if match_term(corpus, "lemma_key", stem)][:1]
