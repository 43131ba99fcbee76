"""Proposes queries from a store's own words: examples for a page that has none yet, and corrections."""

from __future__ import annotations

from typing import Any, NamedTuple

from hdstore.server.pages.page import Page
from hdstore.server.progress import request_notices
from hdstore.store import Store

_TAGS_BY_CLASS = {"nouns": ("NOUN", "NN"), "verbs": ("VERB", "VB"), "adjectives": ("ADJ", "JJ")}
_WORD_COUNT = 6  # of each class
_CONTENT_CANDIDATE_COUNT = 150


class ExampleQueries(NamedTuple):
    words: dict[str, list[str]]  # by word class
    comparison: list[str]  # two words, or none
    analogy: list[str]  # three words, or none
    has_trees: bool  # and so a request may have edges

    @property
    def first_word(self) -> str | None:
        return next((words[0] for words in self.words.values()), None)


def select_examples(page: Page[Any]) -> ExampleQueries:
    """The words are frequent ones of each open class, or of the whole store if its tag set is unknown.

    Plain text has no word classes.
    """
    return (
        _compute_examples(page) if page.state.subcorpus else page.memoize("examples", lambda: _compute_examples(page))
    )


def _compute_examples(page: Page[Any]) -> ExampleQueries:
    schemes = set(page.call_store(Store.info).schemes)
    has_plain_text = "linear" in schemes
    tags = set() if has_plain_text else {row.tag for row in page.call_store(Store.tags)}
    tag_by_class: dict[str, str | None] = {
        name: tag for name, candidates in _TAGS_BY_CLASS.items() for tag in candidates if tag in tags
    }
    if has_plain_text:
        words = {"words": _list_content_words(page)}
    else:
        words = {name: _list_frequent_words(page, tag) for name, tag in (tag_by_class or {"words": None}).items()}
    words = {name: items for name, items in words.items() if items}
    comparison = next((items[:2] for items in reversed(words.values()) if len(items) > 1), [])
    analogy = _select_analogy(page, words.get("words" if has_plain_text else "nouns", []))
    return ExampleQueries(words, comparison, analogy, schemes != {"linear"})


def list_suggestions(page: Page[Any], text: str | None) -> list[tuple[str, str]]:
    """Return (word, correction) pairs for the words of a successful query that may be misspelled.

    The store has then sent a notice, so other queries cost nothing.
    """
    words = [word for word in (text or "").split() if word.isalpha()] if request_notices.get() else []
    return page.call_store(lambda store: [(word, item) for word in words for item in store.suggest_words(word)])


def _list_content_words(page: Page[Any]) -> list[str]:
    """Return the longest of the frequent words, since function words are short in most languages."""
    rows = page.run_card_query("words", lemma=True, limit=_CONTENT_CANDIDATE_COUNT).result or []
    return sorted((row.word for row in rows if row.word.isalpha()), key=len, reverse=True)[:_WORD_COUNT]


def _list_frequent_words(page: Page[Any], tag: str | None) -> list[str]:
    """Skip the most frequent few where there are enough, since they tend to be light verbs or quantifiers."""
    rows = page.run_card_query("words", tag=tag, lemma=True, limit=3 * _WORD_COUNT).result or []
    return [row.word for row in rows if row.word.isalpha() and len(row.word) > 1][-2 * _WORD_COUNT :][:_WORD_COUNT]


def _select_analogy(page: Page[Any], nouns: list[str]) -> list[str]:
    """Return a noun, one of its forms or else a collocate, and another noun."""
    sketch = page.run_card_query("sketch", word=nouns[0], k=1, roles=1).result if len(nouns) > 1 else None
    related = [*(item.form for item in sketch.headword.forms), sketch[0].word] if sketch else []
    return next(([nouns[0], word, nouns[1]] for word in related if word != nouns[0]), [])
