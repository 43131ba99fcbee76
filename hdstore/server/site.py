"""Opens a site: the store, the listening socket with its access policy, and the uvicorn server."""

from __future__ import annotations

import errno
import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn
from starlette.types import ASGIApp

import hdstore
from hdstore.errors import ArgumentError, HdstoreError
from hdstore.resources import ResourceOptions
from hdstore.server.app import create_app
from hdstore.server.backend import Backend
from hdstore.server.limits import MAX_URL_BYTES
from hdstore.server.progress import ProgressMonitor
from hdstore.server.security import LOOPBACK_HOSTS, AccessPolicy
from hdstore.server.urls import format_url

_TOKEN_PATTERN = re.compile(r"[A-Za-z0-9._~+/=-]+")  # RFC 6750
_SHUTDOWN_TIMEOUT_SECONDS = 2


class Site(NamedTuple):
    url: str  # with the token, if there is one
    backend: Backend
    serve: Callable[[], None]  # returns after `stop`, SIGINT or SIGTERM
    stop: Callable[[], None]


@contextmanager
def open_site(
    path: Path, resources: ResourceOptions, host: str, port: int, token: str | None, query_timeout: float
) -> Iterator[Site]:
    """The socket already queues connections when this yields."""
    monitor = ProgressMonitor()
    with (
        hdstore.open(path, **resources | {"progress": monitor}) as store,
        _bind_socket(host, port) as listener,
        closing(Backend(store, monitor, query_timeout)) as backend,
    ):
        address, bound_port = listener.getsockname()[:2]
        policy = _select_policy(address, token)
        server = _create_server(create_app(backend, policy))

        def stop_server() -> None:
            server.should_exit = True

        url = format_url(_format_origin(address, bound_port), {"token": policy.token})
        yield Site(url, backend, lambda: server.run([listener]), stop_server)


def _bind_socket(host: str, port: int) -> socket.socket:
    """Return a listening socket. Port 0 selects a free port."""
    try:
        addresses = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(addresses, key=lambda entry: entry[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise ArgumentError(f"the host {host!r} cannot be resolved") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise HdstoreError(f"port {port} on {host} is already in use", "port_in_use", port=port) from None
        raise HdstoreError(f"cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited by each connection
    return listener


def _select_policy(address: str, token: str | None) -> AccessPolicy:
    """On a loopback address, check the Host header. On any other, require a token, generated if `token` is None."""
    if token is not None and not _TOKEN_PATTERN.fullmatch(token):
        raise ArgumentError("a token must consist of ASCII letters, digits and the characters ._~+/=-")
    if ipaddress.ip_address(address).is_loopback:
        return AccessPolicy(LOOPBACK_HOSTS | {_format_host(address)}, token)
    return AccessPolicy(None, token or secrets.token_urlsafe(24))


def _format_origin(address: str, port: int) -> str:
    """Return the URL of the site. A wildcard address is replaced by this machine's name."""
    host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else _format_host(address)
    return f"http://{host}:{port}/"


def _create_server(app: ASGIApp) -> uvicorn.Server:
    """There is no access log, because a URL may contain the token."""
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        h11_max_incomplete_event_size=2 * MAX_URL_BYTES,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    return uvicorn.Server(config)


def _format_host(address: str) -> str:
    return f"[{address}]" if ":" in address else address
