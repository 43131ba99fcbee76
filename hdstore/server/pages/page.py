"""`Page` runs the queries of one HTML page, and renders its template."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, get_origin

import jinja2
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import HTMLResponse

from hdstore.error_table import get_error_entry
from hdstore.errors import ArgumentError, HdstoreError
from hdstore.results.listing import escape_controls, format_cell
from hdstore.results.marking import mark_row, split_text
from hdstore.results.matches import UNDEFINED_VALUE
from hdstore.server import text
from hdstore.server.backend import Backend
from hdstore.server.errors import get_headers, get_status, make_validation_error
from hdstore.server.limits import MAX_PAGE_ROWS, MAX_ROWS
from hdstore.server.links import Links, build_csv_url, format_url, quote_value
from hdstore.server.progress import request_notices
from hdstore.server.queries.base import Query

_PAGE_ROWS = 50


class Outcome(NamedTuple):
    """The result of a query, or its error. Both are None if the query was not requested."""

    query: Any = None
    result: Any = None
    error: HdstoreError | None = None


class Page:
    def __init__(self, request: Request, backend: Backend) -> None:
        self.request = request
        self.backend = backend
        self.links = Links(request)

    def run_query(self, query_type: type[Query], **arguments: Any) -> Outcome:
        """Run a query with `arguments`, in the page's subcorpus."""
        subcorpus = {name: value for name, value in self.links.subcorpus.items() if name in query_type.model_fields}
        return self.capture_errors(lambda: self._execute_query(query_type(**subcorpus | arguments)))

    def run_requested_query(self, query_type: type[Query], **overrides: Any) -> Outcome:
        """Run a query with those parameters of the URL that it declares."""
        fields = query_type.model_fields
        arguments: dict[str, Any] = {"limit": _PAGE_ROWS} if "limit" in fields else {}
        for name, values in self.links.parameters.items():
            if name in fields:
                arguments[name] = values if get_origin(fields[name].annotation) is tuple else values[-1]

        def run_bounded_query() -> Outcome:
            query = query_type(**arguments | overrides)
            if getattr(query, "limit", 0) > MAX_PAGE_ROWS:
                raise ArgumentError(f"a page's limit must be at most {MAX_PAGE_ROWS}")
            return self._execute_query(query)

        return self.capture_errors(run_bounded_query)

    def capture_errors(self, function: Callable[[], Outcome]) -> Outcome:
        try:
            return function()
        except ValidationError as error:
            return Outcome(error=make_validation_error(error.errors()))
        except HdstoreError as error:
            return Outcome(error=error)

    def render(self, template: str, error: HdstoreError | None = None, **context: Any) -> HTMLResponse:
        """`error` is that of the page's main query; it determines the status."""
        is_denied = error and error.code in ("invalid_host", "invalid_token")
        html = _ENVIRONMENT.get_template(template).render(
            store_name=None if is_denied else self.backend.store.path.name,
            counts_lemmas=self.backend.store.settings.lemmas,
            links=self.links,
            error=error,
            notices=request_notices.get([]),
            **context,
        )
        return HTMLResponse(html, get_status(error), get_headers(error)) if error else HTMLResponse(html)

    def _execute_query(self, query: Query) -> Outcome:
        return Outcome(query, query.run(self.backend))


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
    "shorten_source_names": text.shorten_source_names,
    "quote": quote_value,
    "printable": escape_controls,
}
_ENVIRONMENT.globals |= {
    "build_csv_url": build_csv_url,
    "format_url": format_url,
    "get_error_entry": get_error_entry,
    "mark_row": mark_row,
    "split_text": split_text,
    "zip": zip,
    "MAX_ROWS": MAX_ROWS,
    "UNDEFINED_VALUE": UNDEFINED_VALUE,
}
