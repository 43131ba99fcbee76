"""The table of pages, and the search box, which redirects to one of them."""

import re
from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from hdstore.server.backend import Backend
from hdstore.server.pages import catalog, concordances, words
from hdstore.server.pages.page import Page

Handler = Callable[[Page], Response]

_GREW_REQUEST = re.compile(r"\b(pattern|global|with|without)\s*\{")
_ANALOGY = re.compile(r"([^:]+):([^:]+)::([^:]+)(?::\s*\??)?")


def redirect_search(page: Page) -> Response:
    """Select the page by the shape of the text. A stored word always leads to its own page."""
    text = page.links.get_value("q").strip()
    build_url = page.links.build_url
    if not text:
        url = build_url("/")
    elif text in page.backend.store:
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


_HANDLERS: dict[str, Handler] = {
    "/": catalog.show_overview,
    "/api": catalog.show_api_reference,
    "/documents": catalog.show_documents,
    "/sources": catalog.show_sources,
    "/subcorpus": catalog.show_subcorpus_form,
    "/search": redirect_search,
    "/word": words.show_word,
    "/compare": words.show_comparison,
    "/analogy": words.show_analogy,
    "/words": words.show_word_list,
    "/keywords": words.show_keywords,
    "/concordance": concordances.show_concordance,
    "/grep": concordances.show_matches,
    "/sentence": concordances.show_sentence,
}


def build_page_router(backend: Backend) -> APIRouter:
    def make_endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def handle_request(request: Request) -> Response:
            return await backend.run(lambda: handler(Page(request, backend)))

        return handle_request

    router = APIRouter(include_in_schema=False)
    for path, handler in _HANDLERS.items():
        router.add_api_route(path, make_endpoint(handler), methods=["GET", "HEAD"])
    return router
