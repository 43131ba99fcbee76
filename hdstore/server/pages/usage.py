"""The pages about how words are used: a word's senses, its trend, and the changes between two subcorpora.

The word page embeds the first two as cards, which the site's script loads, so that it does not wait for them.
"""

from __future__ import annotations

from typing import Any

from hdstore.errors import TooLittleTextError
from hdstore.server.charts import lay_out_occurrences, lay_out_trend
from hdstore.server.pages.catalog import list_facets, list_tags, list_time_keys
from hdstore.server.pages.links import link_headword_lines, select_headword
from hdstore.server.pages.page import Context, Page, QueryOutcome, register_page
from hdstore.server.pages.spellings import map_spellings
from hdstore.server.pages.states import ChangesState, SensesState, TrendState

_EXAMPLE_COUNT = 3  # of each sense
_POINT_COUNT = 200


@register_page(SensesState, "senses.html")
def build_senses_page(page: Page[SensesState]) -> Context:
    outcome = _run_usage_query(page, "senses", examples=_EXAMPLE_COUNT, points=_POINT_COUNT)
    if outcome.error:
        return {"outcome": outcome}
    headword = outcome.result.headword
    lexemes = [
        (headword.lemma, headword.tag),
        *((item.word, item.tag) for row in outcome.result for item in row.similar),
    ]
    return {
        "outcome": outcome,
        "headword": headword,
        "lines": link_headword_lines(page.state, headword),
        "csv_query": outcome.query.model_copy(update={"points": 0}),
        "figure": lay_out_occurrences(outcome.result.points),
        "spellings": map_spellings(page, lexemes),
    }


@register_page(TrendState, "trend.html")
def build_trend_page(page: Page[TrendState]) -> Context:
    """Without `by`, the key is the store's first one with dates."""
    headword = page.run_main_query("headword", by=None).result
    keys = list_time_keys(page)
    key = page.state.by or next(iter(keys), None)
    outcome = _run_usage_query(page, "trend", by=key, **select_headword(headword))
    if outcome.error:
        return {"outcome": outcome}
    lexemes = [(headword.lemma, headword.tag), *((word, None) for row in outcome.result for word in row.neighbors)]
    return {
        "outcome": outcome,
        "headword": headword,
        "lines": link_headword_lines(page.state, headword),
        "other_keys": [name for name in keys if name != key],
        "figure": lay_out_trend(outcome.result),
        "spellings": map_spellings(page, lexemes),
    }


@register_page(ChangesState, "changes.html")
def build_changes_page(page: Page[ChangesState]) -> Context:
    if not page.state.subcorpus:
        return {"outcome": None, "facets": list_facets(page)}
    outcome = _run_usage_query(page, "changes")
    rows = outcome.result or ()
    lexemes = [(row.word, row.tag) for row in rows]
    lexemes += [(word, None) for row in rows for word in (*row.focus_neighbors, *row.reference_neighbors)]
    return {"outcome": outcome, "tags": list_tags(page), "spellings": map_spellings(page, lexemes)}


def _run_usage_query(page: Page[Any], endpoint_name: str, /, **overrides: Any) -> QueryOutcome:
    """Like `Page.run_main_query`, but too little text is an empty result, whose `error` says why."""
    outcome = page.run_linked_query(endpoint_name, page.state, **overrides)
    error = outcome.error
    if error and not (isinstance(error, TooLittleTextError) or error.code == "empty_subcorpus"):
        raise error
    return outcome
