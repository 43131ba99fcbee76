"""Assembles the ASGI application."""

from __future__ import annotations

from http import HTTPStatus
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from hdstore.errors import HdstoreError
from hdstore.server.api import JsonResponse, build_api_router
from hdstore.server.backend import Backend
from hdstore.server.endpoints import create_endpoints
from hdstore.server.errors import describe_error, get_error_headers, get_http_status, make_validation_error
from hdstore.server.pages.router import build_page_router, render_error_page
from hdstore.server.security import SECURITY_HEADERS, AccessPolicy, SecurityMiddleware, is_api_path
from hdstore.server.urls import OPENAPI_URL


def create_app(backend: Backend, policy: AccessPolicy) -> FastAPI:
    """FastAPI's own documentation pages are disabled, because they load scripts from another host."""
    endpoints = create_endpoints(type(backend.store))

    def render_error(request: Request, exception: Exception) -> Response:
        error = _convert_exception(exception)
        if is_api_path(request.scope["path"]) and not _is_browser_download(request):
            response: Response = JsonResponse(describe_error(error), get_http_status(error))
        else:
            response = render_error_page(backend, request, error)
        response.headers.update(get_error_headers(error) | SECURITY_HEADERS)  # a 500 response bypasses the middleware
        return response

    async def handle_exception(request: Request, exception: Exception) -> Response:
        return render_error(request, exception)

    app = FastAPI(
        title="hdstore",
        version=version("hdstore"),
        openapi_url=OPENAPI_URL,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(
            [HdstoreError, RequestValidationError, HTTPException, Exception], handle_exception
        ),
    )
    app.include_router(build_page_router(backend, endpoints))
    app.include_router(build_api_router(backend, endpoints))
    app.mount("/static", StaticFiles(packages=[("hdstore.server", "static")]))
    app.add_middleware(SecurityMiddleware, policy=policy, render_error=render_error)
    return app


def _is_browser_download(request: Request) -> bool:
    """A click on a CSV link gets its error as a page."""
    return request.scope["path"].endswith(".csv") and "text/html" in request.headers.get("accept", "")


def _convert_exception(exception: Exception) -> HdstoreError:
    if isinstance(exception, HdstoreError):
        return exception
    if isinstance(exception, RequestValidationError):
        return make_validation_error(exception.errors())
    if not isinstance(exception, HTTPException):
        return HdstoreError("an internal error occurred; the server's standard error has the details", "internal_error")
    if exception.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        allowed = (exception.headers or {}).get("Allow", "GET")
        return HdstoreError(f"this path accepts only {allowed}", "method_not_allowed", allowed=allowed)
    if exception.status_code == HTTPStatus.NOT_FOUND:
        return HdstoreError("this path does not exist", "not_found")
    return HdstoreError(exception.detail, "invalid_argument")
