"""`Page` runs the queries of one HTML page, and renders its template."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar, get_origin

import jinja2
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import HTMLResponse

from hdstore.error_table import get_error_entry
from hdstore.errors import ArgumentError, HdstoreError
from hdstore.metadata import format_condition, format_value, list_elements
from hdstore.results.listing import escape_controls, format_cell
from hdstore.results.marking import mark_row, split_text
from hdstore.results.matches import UNDEFINED_VALUE
from hdstore.server import text
from hdstore.server.backend import Backend
from hdstore.server.endpoints import Endpoint
from hdstore.server.errors import get_error_headers, get_http_status, make_validation_error
from hdstore.server.limits import MAX_LINKED_VALUE_LENGTH, MAX_PAGE_ROWS, MAX_ROWS
from hdstore.server.progress import request_notices
from hdstore.server.urls import (
    PageUrls,
    build_csv_url,
    format_url,
    quote_value,
    select_document,
    select_evidence_lines,
    select_headword,
    select_headword_lines,
    select_part_lines,
)
from hdstore.store import Store

Result = TypeVar("Result")

_PAGE_ROWS = 50


class QueryOutcome(NamedTuple):
    """The result of a query, or its error. Both are None if the query was not requested."""

    query: Any = None
    result: Any = None
    error: HdstoreError | None = None


class Page:
    def __init__(self, request: Request, backend: Backend, endpoints: Mapping[str, Endpoint]) -> None:
        self.request = request
        self.urls = PageUrls(request)
        self._backend = backend
        self._endpoints = endpoints

    def call_store(self, function: Callable[[Store], Result]) -> Result:
        """Make a call that takes no unvalidated argument. Its error is that of the whole page."""
        return self._backend.call_store(lambda: function(self._backend.store))

    def run_query(self, endpoint_name: str, /, **arguments: Any) -> QueryOutcome:
        """Query an endpoint with `arguments`, in the page's subcorpus."""
        endpoint = self._endpoints[endpoint_name]
        subcorpus = {name: value for name, value in self.urls.subcorpus.items() if name in endpoint.model.model_fields}
        return self._execute_query(endpoint, subcorpus | arguments)

    def run_requested_query(self, endpoint_name: str, /, **overrides: Any) -> QueryOutcome:
        """Query an endpoint with those parameters of the URL that it declares."""
        endpoint = self._endpoints[endpoint_name]
        fields = endpoint.model.model_fields
        arguments: dict[str, Any] = {"limit": _PAGE_ROWS} if "limit" in fields else {}
        for name, values in self.urls.parameters.items():
            if name in fields:
                arguments[name] = values if get_origin(fields[name].annotation) is tuple else values[-1]
        return self._execute_query(endpoint, arguments | overrides)

    def render(self, template: str, error: HdstoreError | None = None, **context: Any) -> HTMLResponse:
        """`error` is that of the page's main query; it determines the status."""
        is_denied = error and error.code in ("invalid_host", "invalid_token")
        html = _ENVIRONMENT.get_template(template).render(
            store_name=None if is_denied else self._backend.store.path.name,
            counts_lemmas=self._backend.store.settings.lemmas,
            urls=self.urls,
            error=error,
            notices=request_notices.get([]),
            **context,
        )
        return HTMLResponse(html, get_http_status(error), get_error_headers(error)) if error else HTMLResponse(html)

    def _execute_query(self, endpoint: Endpoint, arguments: Mapping[str, Any]) -> QueryOutcome:
        try:
            query = endpoint.model(**arguments)
            if getattr(query, "limit", 0) > MAX_PAGE_ROWS:
                raise ArgumentError(f"a page's limit must be at most {MAX_PAGE_ROWS}")
            return QueryOutcome(query, endpoint.run_query(self._backend, query))
        except ValidationError as error:
            return QueryOutcome(error=make_validation_error(error.errors()))
        except HdstoreError as error:
            return QueryOutcome(error=error)


def _format_number(value: float | None, digits: int = 0) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("hdstore.server"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_ENVIRONMENT.filters |= {
    "number": _format_number,
    "base_name": text.get_base_name,
    "capitalize_first": lambda message: message[:1].upper() + message[1:],
    "cell": format_cell,
    "direction": text.get_direction,
    "elements": list_elements,
    "value_text": format_value,
    "shorten_source_names": text.shorten_source_names,
    "quote": quote_value,
    "printable": escape_controls,
}
_ENVIRONMENT.globals |= {
    "build_csv_url": build_csv_url,
    "format_condition": format_condition,
    "format_url": format_url,
    "get_error_entry": get_error_entry,
    "mark_row": mark_row,
    "select_document": select_document,
    "select_evidence_lines": select_evidence_lines,
    "select_headword": select_headword,
    "select_headword_lines": select_headword_lines,
    "select_part_lines": select_part_lines,
    "split_text": split_text,
    "zip": zip,
    "MAX_LINKED_VALUE_LENGTH": MAX_LINKED_VALUE_LENGTH,
    "MAX_ROWS": MAX_ROWS,
    "UNDEFINED_VALUE": UNDEFINED_VALUE,
}
