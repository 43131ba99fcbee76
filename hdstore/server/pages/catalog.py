"""The pages about what the store holds: the overview, sources, documents, and the choice of a subcorpus."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

from hdstore.errors import HdstoreError, UnknownDocumentError
from hdstore.metadata import DOCUMENT_ID_KEY, format_condition
from hdstore.sample import SAMPLE_SOURCE_NAMES
from hdstore.server.pages.examples import select_examples
from hdstore.server.pages.links import link_sentence_list, select_document
from hdstore.server.pages.page import Context, Page, register_page
from hdstore.server.pages.states import DocumentsState, DocumentState, OverviewState, SourcesState, SubcorpusState
from hdstore.server.queries import MetadataValue, measure_parts
from hdstore.server.sentences import EVERY_SENTENCE_REQUEST
from hdstore.server.state import PageState, Subcorpus
from hdstore.server.urls import format_url
from hdstore.store import Store

_OVERVIEW_SOURCE_COUNT = 8
_MAX_TAG_OPTIONS = 200
_MAX_FACETS = 6
_MAX_FACET_VALUES = 40


class FacetValue(NamedTuple):
    value: str
    subcorpus: Subcorpus  # one condition, or one source or directory
    documents: int
    tokens: int


class Totals(NamedTuple):
    tokens: int
    sentences: int
    words: int
    documents: int


@register_page(OverviewState, "overview.html")
def build_overview_page(page: Page[OverviewState]) -> Context:
    info = page.call_store(Store.info)
    token_count = info.tokens
    sentence_count = info.sentences
    if page.state.subcorpus:
        groups = page.run_main_query("count", request=EVERY_SENTENCE_REQUEST).result
        token_count = sum(group.tokens for group in groups)
        sentence_count = sum(group.count for group in groups)
    word_count, document_count = (page.run_main_query(name, limit=1).result.total for name in ("words", "documents"))
    facets = list_facets(page)
    return {
        "info": info,
        "is_sample": page.call_store(_holds_sample),
        "totals": Totals(token_count, sentence_count, word_count, document_count),
        "sources": page.run_main_query("sources", limit=_OVERVIEW_SOURCE_COUNT),
        "examples": select_examples(page),
        "facets": facets,
        "facet_queries": {key: page.build_query("metadata", key=key) for key in facets},
    }


@register_page(SourcesState, "sources.html")
def build_sources_page(page: Page[SourcesState]) -> Context:
    return {"outcome": page.run_main_query("sources")}


@register_page(DocumentsState, "documents.html")
def build_documents_page(page: Page[DocumentsState]) -> Context:
    return {"outcome": page.run_listing_query("documents")}


@register_page(DocumentState, "document.html")
def build_document_page(page: Page[DocumentState]) -> Context | PageState:
    """An id that several sources have leads to the list of those documents."""
    state = page.state
    try:
        outcome = page.run_main_query("document", source=state.origin or state.source)
    except HdstoreError as error:
        id = state.id or ""
        if error.code == "ambiguous_document":
            return DocumentsState(where=(format_condition(DOCUMENT_ID_KEY, id),))
        if isinstance(error, UnknownDocumentError) and id != id.strip():
            return state.update(id=id.strip())
        raise
    subcorpus = select_document(outcome.result.source, outcome.result.id)
    lines = page.run_main_query("grep", **link_sentence_list(subcorpus).parameters)
    json_url = format_url(page.endpoints["document"].path, outcome.query.model_dump())
    return {"document": outcome.result, "json_url": json_url, "subcorpus": subcorpus, "lines": lines}


@register_page(SubcorpusState, "subcorpus.html")
def build_subcorpus_page(page: Page[SubcorpusState]) -> Context:
    return {"facets": list_facets(page)}


def _holds_sample(store: Store) -> bool:
    return {row.name for row in store.sources(limit=len(SAMPLE_SOURCE_NAMES) + 1)} == set(SAMPLE_SOURCE_NAMES)


def list_facets(page: Page[Any]) -> dict[str, list[FacetValue]]:
    """Return the parts for each key that divides the documents into a few; keys that cover most tokens come first."""
    return page.memoize("facets", lambda: _compute_facets(page))


def list_time_keys(page: Page[Any]) -> list[str]:
    return page.memoize("time_keys", lambda: page.call_store(Store.list_time_keys))


def list_tags(page: Page[Any]) -> list[str]:
    """Plain text has no tags to filter by."""
    if page.call_store(Store.info).schemes == ["linear"]:
        return []
    return [row.tag for row in page.call_store(Store.tags)[:_MAX_TAG_OPTIONS]]


def _compute_facets(page: Page[Any]) -> dict[str, list[FacetValue]]:
    parts = measure_parts(page.call_store(Store.list_documents), max_value_count=_MAX_FACET_VALUES)
    groups = itertools.groupby(parts, lambda row: row.key)
    rows_by_key = {key: list(rows) for key, rows in groups}
    keys = [key for key, rows in rows_by_key.items() if len(rows) > 1 and key != DOCUMENT_ID_KEY]
    keys.sort(key=lambda key: -sum(row.tokens for row in rows_by_key[key]))
    return {key: list(map(_make_facet_value, rows_by_key[key])) for key in keys[:_MAX_FACETS]}


def _make_facet_value(row: MetadataValue) -> FacetValue:
    is_source = row.key == "source"
    subcorpus = Subcorpus(source=(row.value,)) if is_source else Subcorpus((format_condition(row.key, row.value),))
    return FacetValue(row.value, subcorpus, row.documents, row.tokens)
