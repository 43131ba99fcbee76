"""Runs a request's store calls on worker threads, until a timeout or the client's disconnect."""

from __future__ import annotations

import asyncio
import contextvars
import ctypes
import platform
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from starlette.types import Receive

from hdstore.build_state import BuildDeferredError, RunningBuild
from hdstore.cancellation import CancelScope, check_cancelled
from hdstore.errors import HdstoreError
from hdstore.server.errors import make_timeout_error
from hdstore.server.limits import QUERY_THREADS
from hdstore.server.progress import ProgressMonitor, TaskStatus, request_notices
from hdstore.store import Store

Result = TypeVar("Result")

_INDEX_NAMES = {"words": "words", "thesaurus": "words", "contexts": "words", "sentences": "sentences"}  # by kind
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"
_POLL_SECONDS = 0.2
_MAX_BUILD_WAIT_SECONDS = 2.0  # a shorter build only delays the response


class Backend:
    """An open store, the monitor that is its `progress`, and the threads that query it."""

    def __init__(self, store: Store, monitor: ProgressMonitor, timeout: float) -> None:
        self.store = store
        self.monitor = monitor
        self.timeout = timeout
        self._request_pool = ThreadPoolExecutor(QUERY_THREADS, "hdstore-request")
        self._index_pool = ThreadPoolExecutor(QUERY_THREADS, "hdstore-index")
        self._shutdown_scope = CancelScope(stops_builds=True)
        self._build_state = store.get_build_state()

    async def run(self, function: Callable[[], Result], receive: Receive, has_timeout: bool = True) -> Result:
        """Call `function` on a worker thread. The timeout, or a disconnect that `receive` reports, stops the call.

        A call that is still queued then never starts.
        """
        timeout = self.timeout if has_timeout else None
        scope = CancelScope()

        def call_in_scope() -> Result:
            request_notices.set([])
            try:
                with self._shutdown_scope, scope:
                    return function()
            except HdstoreError as error:
                if error.code in ("query_cancelled", "query_timeout"):
                    _release_memory(error)
                raise

        call = asyncio.wrap_future(self._request_pool.submit(contextvars.copy_context().run, call_in_scope))
        disconnect = asyncio.ensure_future(_wait_for_disconnect(receive))
        try:
            futures: list[asyncio.Future[Any]] = [call, disconnect]
            await asyncio.wait(futures, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if call.done():
                return call.result()
            if disconnect.done():
                raise HdstoreError("the client disconnected", "query_cancelled")
            raise make_timeout_error(self.timeout)
        finally:
            if not call.done():  # a finished call may have left a build running in its scope
                scope.cancel()
                call.cancel()
            disconnect.cancel()

    def call_store(self, function: Callable[[], Result]) -> Result:
        """Return `function()`, which queries the store. Raise `index_building` if it needs a build that takes long.

        `function` runs on this thread until it needs a build. It is then called again on another, where the build can
        outlast the request, so it must have no side effects.
        """
        try:
            with self._build_state.defer_builds():
                return function()
        except BuildDeferredError as error:
            kind = error.kind
        return self._call_with_build(function, kind)

    def get_status(self) -> dict[str, list[str] | list[TaskStatus]]:
        names = {_INDEX_NAMES[build.kind] for build in self._build_state.list_builds() if build.is_detached}
        return {"building": sorted(names), "tasks": self.monitor.list_tasks()}

    def close(self) -> None:
        """Stop the running calls and any build, and wait for their threads."""
        self._shutdown_scope.cancel()
        for pool in (self._request_pool, self._index_pool):
            pool.shutdown(cancel_futures=True)

    def _call_with_build(self, function: Callable[[], Result], kind: str) -> Result:
        """Call `function` on an index thread. `kind` is the first index that it builds or waits for."""
        thread_id = None

        def call_function() -> Result:
            nonlocal thread_id
            thread_id = threading.get_ident()
            with self._shutdown_scope:
                return function()

        self._check_not_detached(kind)
        future = self._index_pool.submit(contextvars.copy_context().run, call_function)
        deadline = time.monotonic() + self.timeout
        try:
            while not wait([future], _POLL_SECONDS).done:
                for build in self._build_state.list_builds():
                    if build.thread_id == thread_id:
                        kind = build.kind
                        build.is_detached = self._is_overdue(build)
                self._check_not_detached(kind)
                check_cancelled()
                if time.monotonic() > deadline:
                    raise make_timeout_error(self.timeout)
            return future.result()
        finally:
            future.cancel()  # if it is still queued

    def _is_overdue(self, build: RunningBuild) -> bool:
        """An update gets half the timeout, so that catching up with a writer fails no request."""
        max_seconds = self.timeout / 2 if build.is_update else _MAX_BUILD_WAIT_SECONDS
        return time.monotonic() - build.start_time > max_seconds

    def _check_not_detached(self, kind: str) -> None:
        """Raise `index_building` if a build of `kind` has already outlasted a request."""
        if any(build.is_detached and build.kind == kind for build in self._build_state.list_builds()):
            index = _INDEX_NAMES[kind]
            message = f"the index of {index} is being built"
            raise HdstoreError(message, "index_building", index=index, tasks=self.monitor.list_tasks())


def _release_memory(error: BaseException | None) -> None:
    """Free the arrays in the frames of a stopped query, and return their pages, which glibc would otherwise keep."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


async def _wait_for_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
