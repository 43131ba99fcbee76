"""Stops running work: on a timeout, or at the request of another thread.

    scope = CancelScope(timeout=30)
    with scope:  # another thread may call scope.cancel()
        store.sketch("be")

Reading tokens or catalog rows, running a kernel and `Resources.map` all call `check_cancelled`, so only a loop that
does none of these needs a call of its own.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hdstore.errors import HdstoreError

_active_scopes: ContextVar[tuple[CancelScope, ...]] = ContextVar("active_scopes", default=())


class CancelScope:
    """Applies to the code in its `with` blocks. Scopes nest, and one may be entered repeatedly, on any threads."""

    def __init__(self, timeout: float | None = None, stops_builds: bool = False) -> None:
        """`timeout` is in seconds from now. Without `stops_builds`, an index build that has started is completed."""
        self.timeout = timeout
        self.stops_builds = stops_builds
        self._deadline = math.inf if timeout is None or timeout > 1e9 else time.monotonic() + timeout
        self._is_cancelled = False

    def __enter__(self) -> CancelScope:
        _active_scopes.set((*_active_scopes.get(), self))
        return self

    def __exit__(self, *exception_info: object) -> None:
        _active_scopes.set(_active_scopes.get()[:-1])

    def cancel(self) -> None:
        """Make the work in this scope raise `query_cancelled` at its next check. It is thread-safe."""
        self._is_cancelled = True

    def check_running(self) -> None:
        """Raise `query_cancelled` after `cancel`, or `query_timeout` after the timeout."""
        if self._is_cancelled:
            raise HdstoreError("the query was cancelled", "query_cancelled")
        if time.monotonic() >= self._deadline:
            message = f"the query exceeded the timeout of {self.timeout:g} s"
            raise HdstoreError(message, "query_timeout", timeout=self.timeout)


def check_cancelled() -> None:
    """Raise an error if an enclosing scope was cancelled or has timed out."""
    for scope in _active_scopes.get():
        scope.check_running()


@contextmanager
def shield_build() -> Iterator[None]:
    """Suspend the scopes without `stops_builds`, because other queries may be waiting for the build."""
    token = _active_scopes.set(tuple(scope for scope in _active_scopes.get() if scope.stops_builds))
    try:
        yield
    finally:
        _active_scopes.reset(token)
