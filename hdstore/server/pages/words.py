"""The pages about words: sketches, comparisons, analogies and frequency lists."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from hdstore.errors import TooLittleTextError
from hdstore.results.sketch import Headword
from hdstore.server.figures import MapFigure, lay_out_map
from hdstore.server.limits import select_next_row_count
from hdstore.server.pages.catalog import list_facets, list_tags, list_time_keys
from hdstore.server.pages.examples import list_suggestions, select_examples
from hdstore.server.pages.links import link_headword_lines, select_headword
from hdstore.server.pages.page import Context, Page, QueryOutcome, register_page
from hdstore.server.pages.spellings import map_spellings
from hdstore.server.pages.states import (
    AnalogyState,
    ComparisonState,
    KeywordsState,
    SensesState,
    TrendState,
    WordListState,
    WordState,
)
from hdstore.server.source_names import resolve_sources

_SIMILAR_WORD_COUNT = 12
_EXAMPLE_COUNT = 5


@register_page(WordState, "word.html")
def build_word_page(page: Page[WordState]) -> Context:
    sketch = page.run_listing_query("sketch")
    headword = sketch.result.headword
    if not headword.frequency:
        return {"sketch": sketch}
    state = page.state
    selection = select_headword(headword)
    sense = {"sense": state.sense, "sense_count": state.sense_count}
    lines = link_headword_lines(state, headword).update(**sense)
    sources = page.call_store(lambda store: resolve_sources(store, lines.source))
    has_trend = state.sense is None and list_time_keys(page)
    similar, figure = _find_similar_words(page, headword)
    return {
        "sketch": sketch,
        "next_row_count": select_next_row_count("sketch", page.state.k),
        "lines": lines,
        "spread_lines": lines.update(source=sources, **sense),
        "senses_state": state.link(SensesState, k=state.sense_count, **selection),
        "trend_state": state.link(TrendState, **selection) if has_trend else None,
        "suggestions": list_suggestions(page, page.state.word),
        "examples": page.run_linked_query("sentences", lines, best=True, limit=_EXAMPLE_COUNT),
        "spread_query": page.build_query("spread", by=state.by, **selection, **sense),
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
        "next_row_count": select_next_row_count("compare", state.k),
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
    similar = page.run_card_query("similar", k=_SIMILAR_WORD_COUNT, **select_headword(headword))
    lemmas = [headword.lemma, *(row.word for row in similar.result or ())]
    vectors = _load_map_vectors(page, headword, lemmas) if similar.result else None
    return similar, None if vectors is None else lay_out_map(lemmas, vectors)


def _load_map_vectors(page: Page[WordState], headword: Headword, lemmas: list[str]) -> np.ndarray | None:
    """Return the whole store's vectors of `lemmas`, the first of which is the headword's, or None if it has none."""
    is_phrase = " " in headword.lemma
    words = lemmas[1:] if is_phrase else lemmas
    vectors: np.ndarray | None = page.run_card_query(
        "vectors", word=words, lemma=True, tag=headword.tag, exact=True
    ).result
    if vectors is None or not is_phrase:
        return vectors
    try:
        return np.vstack([page.call_store(lambda store: store.get_vector(headword.word, tag=headword.tag)), vectors])
    except TooLittleTextError:
        return None


def _list_lexemes(headwords: Iterable[Headword], rows: Iterable[Any]) -> list[tuple[str, str | None]]:
    return [(headword.lemma, headword.tag) for headword in headwords] + [(row.word, row.tag) for row in rows]


def _describe_word_list(page: Page[Any], outcome: QueryOutcome) -> Context:
    spellings = map_spellings(page, ((row.word, page.state.tag) for row in outcome.result))
    return {"outcome": outcome, "tags": list_tags(page), "spellings": spellings}
