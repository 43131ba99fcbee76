"""`open_site`: a store, a socket and the application that connects them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import hdstore
from hdstore.resources import ResourceOptions
from hdstore.server.app import create_app
from hdstore.server.backend import Backend
from hdstore.server.links import format_url
from hdstore.server.listener import bind_socket, create_server, format_origin, select_policy
from hdstore.server.progress import ProgressMonitor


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
        bind_socket(host, port) as listener,
        closing(Backend(store, monitor, query_timeout)) as backend,
    ):
        address, bound_port = listener.getsockname()[:2]
        policy = select_policy(address, token)
        server = create_server(create_app(backend, policy))

        def stop_server() -> None:
            server.should_exit = True

        url = format_url(format_origin(address, bound_port), {"token": policy.token})
        yield Site(url, backend, lambda: server.run([listener]), stop_server)
