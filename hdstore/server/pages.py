"""The HTML pages. Each is a function from a `Page` to a response."""

from __future__ import annotations

import itertools
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from hdstore.errors import UnknownWordError
from hdstore.metadata import DOCUMENT_ID_KEY, QUOTED_TEXT, format_condition
from hdstore.server.backend import Backend
from hdstore.server.endpoints import Endpoint
from hdstore.server.figures import lay_out_map, lay_out_tree
from hdstore.server.limits import MAX_DRAWN_TOKENS
from hdstore.server.queries import MetadataValue, load_expected_sentence, measure_parts
from hdstore.server.rendering import Page, QueryOutcome
from hdstore.server.text import get_base_name
from hdstore.server.urls import EVERY_SENTENCE_REQUEST, select_document, select_headword_lines
from hdstore.store import Store

Handler = Callable[[Page], Response]

_GREW_REQUEST = re.compile(r"\b(pattern|global|with|without)\s*\{")
_GROUPING_KEY = re.compile(rf"(?:{QUOTED_TEXT}|[^,])+")
_ANALOGY = re.compile(r"([^:]+):([^:]+)::([^:]+)(?::\s*\??)?")
_OVERVIEW_SOURCE_COUNT = 8
_SIMILAR_WORD_COUNT = 12
_EXAMPLE_COUNT = 5
_SIMILAR_SENTENCE_COUNT = 6
_TAGS_BY_CLASS = {"nouns": ("NOUN", "NN"), "verbs": ("VERB", "VB"), "adjectives": ("ADJ", "JJ")}
_WORD_COUNT = 6  # of each class
_CONTENT_CANDIDATE_COUNT = 150
_MAX_FACETS = 6
_MAX_FACET_VALUES = 40


class ExampleQueries(NamedTuple):
    words: dict[str, list[str]]  # by word class
    comparison: list[str]  # two words, or none
    analogy: list[str]  # three words, or none
    has_trees: bool  # and so a request may have edges


class FacetValue(NamedTuple):
    label: str
    parameter: str  # "where" or "source"
    argument: str  # of `parameter`; it selects this part
    documents: int
    tokens: int


def redirect_search(page: Page) -> Response:
    """Select the page by the shape of the text. A stored word always leads to its own page."""
    text = page.urls.get_value("q").strip()
    build_url = page.urls.build_url
    if not text:
        url = build_url("/")
    elif page.call_store(lambda store: text in store):
        url = build_url("/word", word=text)
    elif _GREW_REQUEST.search(text):
        url = build_url("/grep", request=text)
    elif match := _ANALOGY.fullmatch(text):
        url = build_url("/analogy", **dict(zip("abc", map(str.strip, match.groups()), strict=True)))
    elif " vs " in text:
        url = build_url("/compare", **dict(zip("ab", map(str.strip, text.split(" vs ", 1)), strict=True)))
    else:
        is_concordance = re.search(r"[*?\s]", text) and " + " not in text
        url = build_url("/concordance" if is_concordance else "/word", word=text)
    return RedirectResponse(url, 303)


def build_overview_page(page: Page) -> Response:
    sources = page.run_query("sources", limit=_OVERVIEW_SOURCE_COUNT)
    context = {"info": page.call_store(Store.info), "examples": _select_examples(page), "facets": _list_facets(page)}
    return page.render("overview.html", sources.error, sources=sources, **context)


def build_sources_page(page: Page) -> Response:
    outcome = page.run_requested_query("sources")
    return page.render("sources.html", outcome.error, outcome=outcome)


def build_documents_page(page: Page) -> Response:
    outcome = page.run_requested_query("documents")
    return page.render("documents.html", outcome.error, outcome=outcome)


def build_document_page(page: Page) -> Response:
    """Show the document `id`, with the sentences from `offset` on. The subcorpus does not apply, except its sources."""
    outcome = page.run_requested_query("document")
    if outcome.error and outcome.error.code == "ambiguous_document":
        subcorpus = {"where": format_condition(DOCUMENT_ID_KEY, page.urls.get_value("id"))}
        return RedirectResponse(page.urls.build_url("/documents", **subcorpus), 303)
    if outcome.error:
        raise outcome.error
    subcorpus = select_document(outcome.result.source, outcome.result.id)
    arguments = {name: [value] for name, value in subcorpus.items()}
    lines = page.run_requested_query("grep", request=EVERY_SENTENCE_REQUEST, **arguments)
    return page.render("document.html", lines.error, document=outcome.result, subcorpus=subcorpus, lines=lines)


def build_subcorpus_page(page: Page) -> Response:
    """The form returns to the page named by `page`, with that page's other parameters."""
    name = page.urls.get_value("page")
    action = f"/{name}" if re.fullmatch("[a-z]+", name) else "/"
    return page.render("subcorpus.html", action=action, facets=_list_facets(page))


def build_api_page(page: Page) -> Response:
    schema = page.request.app.openapi()
    operations = [
        operation | {"path": path, "method": method.upper(), "has_csv": f"{path}.csv" in schema["paths"]}
        for path, operations_by_method in schema["paths"].items()
        for method, operation in operations_by_method.items()
        if not path.endswith(".csv")
    ]
    for operation in operations:
        if body := operation.get("requestBody"):
            name = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            model = schema["components"]["schemas"][name]
            operation["parameters"] = [
                {"name": name, "schema": item, "required": name in model.get("required", ())}
                for name, item in model["properties"].items()
            ]
    return page.render("api.html", sections=itertools.groupby(operations, lambda operation: operation["tags"][0]))


def build_word_page(page: Page) -> Response:
    sketch = page.run_requested_query("sketch", paths=False, moves=None)
    if sketch.error or not (headword := sketch.result.headword).frequency:
        return page.render("word_missing.html", sketch.error, sketch=sketch)
    lines = select_headword_lines(headword)
    examples = page.run_query("sentences", **lines, best=True, limit=_EXAMPLE_COUNT)
    lexeme = {"tag": headword.tag, "exact": True}
    similar = page.run_query("similar", word=[headword.lemma], k=_SIMILAR_WORD_COUNT, **lexeme)
    if isinstance(similar.error, UnknownWordError):  # a headword of several tokens has no vector
        similar = QueryOutcome()
    lemmas = [headword.lemma, *(row.word for row in similar.result)] if similar.result else []
    vectors = page.run_query("vectors", word=lemmas, lemma=True, **lexeme).result if lemmas else None
    figure = None if vectors is None else lay_out_map(lemmas, vectors)
    return page.render("word.html", sketch=sketch, lines=lines, examples=examples, similar=similar, figure=figure)


def build_comparison_page(page: Page) -> Response:
    has_second_side = any(map(page.urls.get_value, ("b", "where", "source", "where_b", "source_b")))
    if not (page.urls.get_value("a") and has_second_side):
        return page.render("compare.html", outcome=QueryOutcome(), examples=_select_examples(page))
    outcome = page.run_requested_query("compare", paths=False, moves=None)
    return page.render("compare.html", outcome.error, outcome=outcome)


def build_analogy_page(page: Page) -> Response:
    if not any(map(page.urls.get_value, "abc")):
        return page.render("analogy.html", outcome=QueryOutcome(), examples=_select_examples(page))
    outcome = page.run_requested_query("analogy", why=True, k=page.urls.get_value("k", "6"))
    return page.render("analogy.html", outcome.error, outcome=outcome)


def build_word_list_page(page: Page) -> Response:
    outcome = page.run_requested_query("words")
    return page.render("words.html", outcome.error, outcome=outcome, tags=page.call_store(Store.tags))


def build_keywords_page(page: Page) -> Response:
    outcome = page.run_requested_query("keywords") if any(page.urls.subcorpus.values()) else QueryOutcome()
    context = {"facets": _list_facets(page), "tags": page.call_store(Store.tags)}
    return page.render("keywords.html", outcome.error, outcome=outcome, **context)


def build_concordance_page(page: Page) -> Response:
    if not page.urls.get_value("word"):
        return page.render("concordance.html", outcome=QueryOutcome(), examples=_select_examples(page))
    is_best_first = page.urls.get_value("sort") == "best"
    options = {"best": True, "sort": None} if is_best_first else {}
    return _build_lines_page(page, "concordance.html", "sentences", "group-occurrences", options)


def build_matches_page(page: Page) -> Response:
    if not page.urls.get_value("request"):
        return page.render("grep.html", outcome=QueryOutcome(), examples=_select_examples(page))
    return _build_lines_page(page, "grep.html", "grep", "count", {})


def build_sentence_page(page: Page) -> Response:
    """Each parameter `mark` is a token position, optionally followed by a colon and a label."""
    tokens = page.run_requested_query("tokens")
    if tokens.error:
        raise tokens.error
    sentence = page.call_store(lambda store: load_expected_sentence(store, **vars(tokens.query)))
    labels = dict(mark.partition(":")[::2] for mark in page.urls.parameters.get("mark", ()))
    marks = {position: labels[str(position)] for position in range(len(sentence)) if str(position) in labels}
    is_drawn = sentence.scheme != "linear" and len(sentence) <= MAX_DRAWN_TOKENS
    figure = lay_out_tree(sentence, marks) if is_drawn else None
    similar = page.run_query("similar-sentences", id=sentence.sentence_id, k=_SIMILAR_SENTENCE_COUNT)
    return page.render("sentence.html", sentence=sentence, marks=marks, figure=figure, tokens=tokens, similar=similar)


def _build_lines_page(
    page: Page, template: str, line_endpoint: str, group_endpoint: str, options: dict[str, Any]
) -> Response:
    """Show the groups of the comma-separated keys in `by`, unless `value` selects the lines of one group."""
    keys = [key.strip() for text in page.urls.parameters.get("by", ()) for key in _GROUPING_KEY.findall(text)]
    keys = list(filter(None, keys))
    values = page.request.query_params.getlist("value")
    is_grouped = bool(keys) and not values
    if is_grouped:
        outcome = page.run_requested_query(group_endpoint, by=keys)
    else:
        outcome = page.run_requested_query(line_endpoint, by=keys, value=values, **options)
    return page.render(template, outcome.error, outcome=outcome, is_grouped=is_grouped)


def _select_examples(page: Page) -> ExampleQueries:
    """The words are frequent ones of each open class, or of the whole store if its tag set is unknown.

    Plain text has no word classes.
    """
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


def _list_content_words(page: Page) -> list[str]:
    """Return the longest of the frequent words, since function words are short in most languages."""
    rows = page.run_query("words", lemma=True, limit=_CONTENT_CANDIDATE_COUNT).result or []
    return sorted((row.word for row in rows if row.word.isalpha()), key=len, reverse=True)[:_WORD_COUNT]


def _list_frequent_words(page: Page, tag: str | None) -> list[str]:
    """Skip the most frequent few where there are enough, since they tend to be light verbs or quantifiers."""
    rows = page.run_query("words", tag=tag, lemma=True, limit=3 * _WORD_COUNT).result or []
    return [row.word for row in rows if row.word.isalpha() and len(row.word) > 1][-2 * _WORD_COUNT :][:_WORD_COUNT]


def _select_analogy(page: Page, nouns: list[str]) -> list[str]:
    """Return a noun, one of its forms or else a collocate, and another noun."""
    sketch = page.run_query("sketch", word=nouns[0], k=1, roles=1).result if len(nouns) > 1 else None
    related = [*(item.form for item in sketch.headword.forms), sketch[0].word] if sketch else []
    return next(([nouns[0], word, nouns[1]] for word in related if word != nouns[0]), [])


def _list_facets(page: Page) -> dict[str, list[FacetValue]]:
    """Return the parts for each key that divides the documents into a few; keys that cover most tokens come first."""
    parts = measure_parts(page.call_store(Store.list_documents), max_value_count=_MAX_FACET_VALUES)
    groups = itertools.groupby(parts, lambda row: row.key)
    rows_by_key = {key: list(rows) for key, rows in groups}
    keys = [key for key, rows in rows_by_key.items() if len(rows) > 1 and key != DOCUMENT_ID_KEY]
    keys.sort(key=lambda key: -sum(row.tokens for row in rows_by_key[key]))
    return {key: list(map(_make_facet_value, rows_by_key[key])) for key in keys[:_MAX_FACETS]}


def _make_facet_value(row: MetadataValue) -> FacetValue:
    if row.key == "source":
        return FacetValue(get_base_name(row.value), "source", row.value, row.documents, row.tokens)
    return FacetValue(row.value, "where", format_condition(row.key, row.value), row.documents, row.tokens)


_HANDLERS: dict[str, Handler] = {
    "/": build_overview_page,
    "/api": build_api_page,
    "/document": build_document_page,
    "/documents": build_documents_page,
    "/sources": build_sources_page,
    "/subcorpus": build_subcorpus_page,
    "/search": redirect_search,
    "/word": build_word_page,
    "/compare": build_comparison_page,
    "/analogy": build_analogy_page,
    "/words": build_word_list_page,
    "/keywords": build_keywords_page,
    "/concordance": build_concordance_page,
    "/grep": build_matches_page,
    "/sentence": build_sentence_page,
}


def build_page_router(backend: Backend, endpoints: Mapping[str, Endpoint]) -> APIRouter:
    def wrap_handler(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def handle_request(request: Request) -> Response:
            return await backend.run(lambda: handler(Page(request, backend, endpoints)))

        return handle_request

    router = APIRouter(include_in_schema=False)
    for path, handler in _HANDLERS.items():
        router.add_api_route(path, wrap_handler(handler), methods=["GET", "HEAD"])
    return router
