"""The checks that precede routing, and the headers of every response."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hdstore.errors import HdstoreError
from hdstore.server.limits import MAX_BODY_BYTES, MAX_URL_BYTES

LOOPBACK_HOSTS = frozenset({"localhost", "127.0.0.1", "[::1]"})
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


@dataclass(frozen=True)
class AccessPolicy:
    hosts: frozenset[str] | None = LOOPBACK_HOSTS  # the accepted Host headers, without a port; None accepts any
    token: str | None = None

    def __post_init__(self) -> None:
        if self.hosts is None and not self.token:
            raise ValueError("a policy that accepts any host requires a token")

    @property
    def cookie_name(self) -> str:
        """Cookies ignore ports, so each server of one host needs its own name."""
        return f"hdstore-{hashlib.sha256((self.token or '').encode()).hexdigest()[:4]}"

    def check_host(self, request: Request) -> None:
        header = request.headers.get("host", "").lower()
        name, _, port = header.rpartition(":")
        if self.hosts is not None and (name if port.isdigit() else header) not in self.hosts:
            message = f"the Host header {header!r} is not one of {', '.join(sorted(self.hosts))}"
            raise HdstoreError(message, "invalid_host")

    def check_token(self, request: Request) -> None:
        if not self.token:
            return
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        candidates = [
            credentials if scheme.lower() == "bearer" else "",
            request.query_params.get("token", ""),
            request.cookies.get(self.cookie_name, ""),
        ]
        if not any(secrets.compare_digest(candidate.encode(), self.token.encode()) for candidate in candidates):
            raise HdstoreError("this server requires its access token", "invalid_token")


class SecurityMiddleware:
    def __init__(
        self, app: ASGIApp, policy: AccessPolicy, render_error: Callable[[Request, HdstoreError], Response]
    ) -> None:
        self._app = app
        self._policy = policy
        self._render_error = render_error

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        app = self._select_app(Request(scope)) if scope["type"] == "http" else self._app
        await app(scope, receive, send_with_headers)

    def _select_app(self, request: Request) -> ASGIApp:
        path = request.scope["path"]
        try:
            self._policy.check_host(request)
            _check_size(request)
            if not path.startswith("/static/"):  # the page that asks for the token has a style sheet
                self._policy.check_token(request)
        except HdstoreError as error:
            return self._render_error(request, error)
        if self._policy.token and request.query_params.get("token") == self._policy.token and not is_api_path(path):
            # Move the token to a cookie, so that it is not in the addresses that a user copies.
            query = _remove_token(request)
            response = RedirectResponse(f"/{quote(path.lstrip('/'))}?{query}".removesuffix("?"), 303)
            response.set_cookie(self._policy.cookie_name, self._policy.token, httponly=True, samesite="lax")
            return response
        if "token" in request.query_params:  # it is no parameter of a query
            request.scope["query_string"] = _remove_token(request).encode()
        return self._app


def is_api_path(path: str) -> bool:
    return path.startswith("/api/")


def _remove_token(request: Request) -> str:
    return urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])


def _check_size(request: Request) -> None:
    if len(request.scope["path"]) + len(request.scope["query_string"]) > MAX_URL_BYTES:
        raise HdstoreError(f"the URL exceeds the limit of {MAX_URL_BYTES:,} bytes", "url_too_long")
    if "transfer-encoding" in request.headers:
        raise HdstoreError("a request body requires a Content-Length header", "length_required")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HdstoreError(f"the request body exceeds the limit of {MAX_BODY_BYTES:,} bytes", "body_too_large")
