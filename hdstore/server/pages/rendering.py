"""Renders a template, and defines the functions and filters that templates may use."""

from __future__ import annotations

import inspect
from contextvars import ContextVar
from typing import Any

import jinja2
from starlette.responses import HTMLResponse

from hdstore.error_table import get_error_entry
from hdstore.metadata import format_value, list_elements
from hdstore.results.listing import escape_controls, escape_pattern, format_cell
from hdstore.results.marking import mark_row, split_text
from hdstore.results.matches import UNDEFINED_VALUE
from hdstore.server import text
from hdstore.server.downloads import build_csv_url
from hdstore.server.errors import get_error_headers, get_http_status
from hdstore.server.forms import Form
from hdstore.server.limits import MAX_LINKED_VALUE_LENGTH
from hdstore.server.pages import links, states
from hdstore.server.pages.spellings import Spellings
from hdstore.server.progress import request_notices
from hdstore.server.source_names import SourceLabels
from hdstore.server.state import Control, Filter, Subcorpus
from hdstore.server.urls import OPENAPI_URL
from hdstore.store import Store

_NAVIGATION = (
    states.ConcordanceState,
    states.MatchesState,
    states.SentenceSearchState,
    states.ComparisonState,
    states.AnalogyState,
    states.WordListState,
    states.KeywordsState,
    states.ChangesState,
    states.ApiState,
)
_source_labels: ContextVar[SourceLabels] = ContextVar("source_labels")  # an imported macro has no template context
_spellings: ContextVar[Spellings] = ContextVar("spellings")


def render_page(store: Store, template: str, form: Form, /, **context: Any) -> HTMLResponse:
    """`form.error` determines the status."""
    _source_labels.set(SourceLabels(store))
    _spellings.set(context.get("spellings", {}))
    error = form.error
    is_denied = error and error.code in ("invalid_host", "invalid_token")
    html = _ENVIRONMENT.get_template(template).render(
        store_name=None if is_denied else store.path.name,
        counts_lemmas=store.settings.lemmas,
        state=form.state,
        form=form,
        error=error,
        notices=request_notices.get([]),
        **context,
    )
    return HTMLResponse(html, get_http_status(error), get_error_headers(error)) if error else HTMLResponse(html)


def _get_usual_case(word: str, tag: str | None = None) -> str:
    return _spellings.get().get((word, tag), word)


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
    "source_name": lambda name: _source_labels.get().shorten_stored_name(name),
    "requested_source_name": lambda name: _source_labels.get().shorten_requested_name(name),
    "capitalize_first": lambda message: message[:1].upper() + message[1:],
    "cell": format_cell,
    "direction": text.get_direction,
    "elements": list_elements,
    "escape_pattern": escape_pattern,
    "usual_case": _get_usual_case,
    "value_text": format_value,
    "printable": escape_controls,
}
_ENVIRONMENT.globals |= {state_type.__name__: state_type for state_type in states.list_state_types()}
_ENVIRONMENT.globals |= {
    name: function
    for name, function in inspect.getmembers(links, inspect.isfunction)
    if function.__module__ == links.__name__
}
_ENVIRONMENT.globals |= {
    "Control": Control,
    "Filter": Filter,
    "Form": Form,
    "Subcorpus": Subcorpus,
    "build_csv_url": build_csv_url,
    "get_error_entry": get_error_entry,
    "mark_row": mark_row,
    "split_text": split_text,
    "zip": zip,
    "MAX_LINKED_VALUE_LENGTH": MAX_LINKED_VALUE_LENGTH,
    "OPENAPI_URL": OPENAPI_URL,
    "NAVIGATION": _NAVIGATION,
    "UNDEFINED_VALUE": UNDEFINED_VALUE,
}
