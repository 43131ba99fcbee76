"""The serve command."""

import ctypes
import math
import platform
from typing import Annotated

from typer import BadParameter, Option

from hdstore.cli.command import StoreLocation, command
from hdstore.cli.streams import print_diagnostic
from hdstore.errors import import_optional

_M_ARENA_MAX = -8  # from malloc.h


@command("serve", has_rows=False)
def serve_store(
    location: StoreLocation,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback requires a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 for any free one.")] = 8377,
    token: Annotated[
        str | None, Option(envvar="HDSTORE_TOKEN", help="The access token; generated if one is required.")
    ] = None,
    query_timeout: Annotated[float, Option(help="The seconds that one request may take.")] = 30,
) -> None:
    """Serve a read-only web site and JSON API, and print its address.

    Example:
      hdstore serve words.hd
    """
    if not 0 < query_timeout < math.inf:
        raise BadParameter(f"expected a positive number of seconds, not {query_timeout}", param_hint="--query-timeout")
    for module in ("fastapi", "jinja2", "uvicorn"):
        import_optional(module, "web")
    from hdstore.server.site import open_site

    _limit_malloc_arenas()
    with open_site(location.path, location.resources, host, port, token, query_timeout) as site:
        print_diagnostic(f"serving {location.path}; press Ctrl-C to stop")
        print(site.url, flush=True)
        site.serve()


def _limit_malloc_arenas() -> None:
    """glibc keeps freed memory in an arena for each thread, which nearly doubles the size of a busy server."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
