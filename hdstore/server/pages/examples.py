"""Example queries, drawn from a store's own words."""

from __future__ import annotations

from typing import NamedTuple

from hdstore.server.pages.page import Page
from hdstore.server.queries.frequencies import WordsQuery
from hdstore.server.queries.sketches import SketchQuery

_TAGS_BY_CLASS = {"nouns": ("NOUN", "NN"), "verbs": ("VERB", "VB"), "adjectives": ("ADJ", "JJ")}
_WORD_COUNT = 6  # of each class


class Examples(NamedTuple):
    words: dict[str, list[str]]  # by word class
    comparison: list[str]  # two words, or none
    analogy: list[str]  # three words, or none


def select_examples(page: Page) -> Examples:
    """The words are frequent ones of each open class, or of the whole store if its tag set is unknown."""
    tags = {row.tag for row in page.backend.store.tags()}
    tag_by_class: dict[str, str | None] = {
        name: tag for name, candidates in _TAGS_BY_CLASS.items() for tag in candidates if tag in tags
    }
    words = {name: _list_frequent_words(page, tag) for name, tag in (tag_by_class or {"words": None}).items()}
    words = {name: items for name, items in words.items() if items}
    comparison = next((items[:2] for items in reversed(words.values()) if len(items) > 1), [])
    return Examples(words, comparison, _select_analogy(page, words.get("nouns", [])))


def _list_frequent_words(page: Page, tag: str | None) -> list[str]:
    """Skip the most frequent few where there are enough, since they tend to be light verbs or quantifiers."""
    rows = page.run_query(WordsQuery, tag=tag, lemma=True, limit=3 * _WORD_COUNT).result or []
    return [row.word for row in rows if row.word.isalpha() and len(row.word) > 1][-2 * _WORD_COUNT :][:_WORD_COUNT]


def _select_analogy(page: Page, nouns: list[str]) -> list[str]:
    """Return a noun, one of its forms or else a collocate, and another noun."""
    sketch = page.run_query(SketchQuery, word=nouns[0], k=1, roles=1).result if len(nouns) > 1 else None
    related = [*(item.form for item in sketch.headword.forms), sketch[0].word] if sketch else []
    return next(([nouns[0], word, nouns[1]] for word in related if word != nouns[0]), [])
