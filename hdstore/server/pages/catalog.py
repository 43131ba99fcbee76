"""The pages that describe the store: its overview, sources, documents, subcorpora and API."""

from __future__ import annotations

import itertools
import re

from starlette.responses import Response

from hdstore.server.pages.examples import select_examples
from hdstore.server.pages.facets import list_facets
from hdstore.server.pages.page import Page
from hdstore.server.queries.catalog import DocumentsQuery, SourcesQuery

_OVERVIEW_SOURCE_COUNT = 8


def show_overview(page: Page) -> Response:
    sources = page.run_query(SourcesQuery, limit=_OVERVIEW_SOURCE_COUNT)
    context = {"info": page.backend.store.info(), "examples": select_examples(page), "facets": list_facets(page)}
    return page.render("overview.html", sources.error, sources=sources, **context)


def show_sources(page: Page) -> Response:
    outcome = page.run_requested_query(SourcesQuery)
    return page.render("sources.html", outcome.error, outcome=outcome)


def show_documents(page: Page) -> Response:
    outcome = page.run_requested_query(DocumentsQuery)
    return page.render("documents.html", outcome.error, outcome=outcome)


def show_subcorpus_form(page: Page) -> Response:
    """The form returns to the page named by `page`, with that page's other parameters."""
    name = page.links.get_value("page")
    action = f"/{name}" if re.fullmatch("[a-z]+", name) else "/"
    return page.render("subcorpus.html", action=action, facets=list_facets(page))


def show_api_reference(page: Page) -> Response:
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
