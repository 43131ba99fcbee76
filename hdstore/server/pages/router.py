"""The routes of the HTML pages: each reads its state from the URL, calls its handler and renders its template."""

from __future__ import annotations

import traceback
from collections.abc import Awaitable, Callable, Mapping

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from hdstore.cancellation import check_cancelled
from hdstore.errors import HdstoreError
from hdstore.server.backend import Backend
from hdstore.server.endpoints import Endpoint
from hdstore.server.forms import Form
from hdstore.server.pages import api_reference, catalog, lines, usage, words  # noqa: F401  (they register their pages)
from hdstore.server.pages.page import PAGE_ROUTES, Page
from hdstore.server.pages.rendering import render_page
from hdstore.server.pages.states import find_state_type, list_state_types
from hdstore.server.state import PageState


def build_page_router(backend: Backend, endpoints: Mapping[str, Endpoint]) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    for state_type in list_state_types():
        router.add_api_route(state_type.path, _make_route(state_type, backend, endpoints), methods=["GET", "HEAD"])
    return router


def render_error_page(backend: Backend, request: Request, error: HdstoreError) -> Response:
    """Render an error that arose outside a page's route. The form that asks for a token keeps the request's state."""
    state = find_state_type(request.scope["path"]).parse_parameters(request.query_params.multi_items()).state
    return render_page(backend.store, "error.html", Form(state, error))


def _make_route(
    state_type: type[PageState], backend: Backend, endpoints: Mapping[str, Endpoint]
) -> Callable[[Request], Awaitable[Response]]:
    handler, template = PAGE_ROUTES[state_type]

    def build_response(state: PageState) -> Response:
        try:
            context = handler(Page(state, backend, endpoints))
        except HdstoreError as error:  # rendered here, where the request's notices are
            check_cancelled()
            traceback.clear_frames(error.__traceback__)  # they hold the query's arrays, and a template has cycles
            return render_page(backend.store, template, Form(state, error))
        if isinstance(context, PageState):
            return RedirectResponse(context.url, 303)
        return render_page(backend.store, template, Form(state), **context)

    async def handle_request(request: Request) -> Response:
        state, input_error, invalid_texts = state_type.parse_parameters(request.query_params.multi_items())
        if input_error:
            return render_page(backend.store, template, Form(state, input_error, invalid_texts))
        try:
            return await backend.run(lambda: build_response(state), request.receive)
        except HdstoreError as error:
            return render_page(backend.store, template, Form(state, error))

    return handle_request
