"""The pages about words: sketches, comparisons, analogies and frequency lists."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from hdstore.errors import UnknownWordError
from hdstore.results.sketch import Headword
from hdstore.server.figures import MapFigure, lay_out_map
from hdstore.server.limits import get_max_value
from hdstore.server.pages.catalog import list_facets
from hdstore.server.pages.examples import list_suggestions, select_examples
from hdstore.server.pages.links import link_headword_lines, select_headword
from hdstore.server.pages.page import Context, Page, QueryOutcome, register_page
from hdstore.server.pages.spellings import map_spellings
from hdstore.server.pages.states import AnalogyState, ComparisonState, KeywordsState, WordListState, WordState
from hdstore.server.source_names import resolve_sources
from hdstore.store import Store

_SIMILAR_WORD_COUNT = 12
_EXAMPLE_COUNT = 5
_MAX_TAG_OPTIONS = 200
_ROW_COUNT_STEPS = (12, 25, 100, 300)


@register_page(WordState, "word.html")
def build_word_page(page: Page[WordState]) -> Context:
    sketch = page.run_listing_query("sketch")
    headword = sketch.result.headword
    if not headword.frequency:
        return {"sketch": sketch}
    lines = link_headword_lines(page.state, headword)
    similar, figure = _find_similar_words(page, headword)
    return {
        "sketch": sketch,
        "next_row_count": _select_next_row_count("sketch", page.state.k),
        "lines": lines,
        "spread_lines": lines.update(source=page.call_store(lambda store: resolve_sources(store, lines.source))),
        "suggestions": list_suggestions(page, page.state.word),
        "examples": page.run_linked_query("sentences", lines, best=True, limit=_EXAMPLE_COUNT),
        "spread_query": page.build_query("spread", by=page.state.by, **select_headword(headword)),
        "similar": similar,
        "figure": figure,
        "spellings": map_spellings(page, _list_lexemes([headword], [*sketch.result, *(similar.result or ())])),
    }


@register_page(ComparisonState, "compare.html")
def build_comparison_page(page: Page[ComparisonState]) -> Context:
    state = page.state
    if not (state.a and (state.b or state.subcorpus or state.subcorpus_b)):
        return {"outcome": None, "examples": select_examples(page)}
    outcome = page.run_listing_query("compare")
    return {
        "outcome": outcome,
        "next_row_count": _select_next_row_count("compare", state.k),
        "spellings": map_spellings(page, _list_lexemes([outcome.result.a, outcome.result.b], outcome.result)),
    }


@register_page(AnalogyState, "analogy.html")
def build_analogy_page(page: Page[AnalogyState]) -> Context:
    if not (page.state.a or page.state.b or page.state.c):
        return {"outcome": None, "examples": select_examples(page)}
    outcome = page.run_main_query("analogy", why=True)
    words = [page.state.a or "", page.state.b or "", page.state.c or "", *(row.word for row in outcome.result)]
    return {"outcome": outcome, "spellings": map_spellings(page, ((word, None) for word in words))}


@register_page(WordListState, "words.html")
def build_word_list_page(page: Page[WordListState]) -> Context:
    return _describe_word_list(page, page.run_listing_query("words"))


@register_page(KeywordsState, "keywords.html")
def build_keywords_page(page: Page[KeywordsState]) -> Context:
    if not page.state.subcorpus:
        return {"outcome": None, "facets": list_facets(page)}
    return _describe_word_list(page, page.run_listing_query("keywords"))


def _find_similar_words(page: Page[WordState], headword: Headword) -> tuple[QueryOutcome, MapFigure | None]:
    lexeme = {"tag": headword.tag, "exact": True}
    similar = page.run_card_query("similar", word=headword.lemma, k=_SIMILAR_WORD_COUNT, **lexeme)
    if isinstance(similar.error, UnknownWordError):  # a headword of several tokens has no vector
        similar = QueryOutcome()
    lemmas = [headword.lemma, *(row.word for row in similar.result)] if similar.result else []
    vectors = page.run_card_query("vectors", word=lemmas, lemma=True, **lexeme).result if lemmas else None
    return similar, None if vectors is None else lay_out_map(lemmas, vectors)


def _list_lexemes(headwords: Iterable[Headword], rows: Iterable[Any]) -> list[tuple[str, str | None]]:
    return [(headword.lemma, headword.tag) for headword in headwords] + [(row.word, row.tag) for row in rows]


def _describe_word_list(page: Page[Any], outcome: QueryOutcome) -> Context:
    spellings = map_spellings(page, ((row.word, page.state.tag) for row in outcome.result))
    return {"outcome": outcome, "tags": _list_tags(page), "spellings": spellings}


def _select_next_row_count(endpoint_name: str, row_count: int) -> int | None:
    """Return the `k` of the link that shows more rows, or None if `row_count` is the endpoint's maximum."""
    max_count = get_max_value(endpoint_name, "k")
    return next(
        (step for step in _ROW_COUNT_STEPS if 2 * row_count < step), max_count if row_count < max_count else None
    )


def _list_tags(page: Page[Any]) -> Sequence[str]:
    """Plain text has no tags to filter by."""
    if page.call_store(Store.info).schemes == ["linear"]:
        return []
    return [row.tag for row in page.call_store(Store.tags)[:_MAX_TAG_OPTIONS]]
