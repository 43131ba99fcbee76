"""Runs a request's store calls on worker threads, with a timeout."""

from __future__ import annotations

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Literal, TypeVar

from hdstore.errors import HdstoreError
from hdstore.server.errors import make_timeout_error
from hdstore.server.limits import QUERY_THREADS
from hdstore.server.progress import ProgressMonitor, TaskStatus, request_notices
from hdstore.store import Store

Result = TypeVar("Result")
Index = Literal["words", "sentences"]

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
        self._builds: dict[Index, Future] = {}
        self._used_indexes: set[Index] = set()

    async def run(self, function: Callable[[], Result]) -> Result:
        """Call `function` on a worker thread. After the timeout, a call that is still queued never starts."""
        context = contextvars.copy_context()
        context.run(request_notices.set, [])
        future = asyncio.wrap_future(self._request_pool.submit(context.run, function))
        try:
            return await asyncio.wait_for(future, self.timeout)
        except TimeoutError:
            raise make_timeout_error(self.timeout) from None

    def call_store(self, function: Callable[[], Result]) -> Result:
        """Call a method of the store. Raise `index_building` if it needs an index whose build takes long."""
        return self.use_index("words", function)

    def use_index(self, index: Index, function: Callable[[], Result]) -> Result:
        """Call `function`, which builds `index` if that is missing.

        A long build continues in the background. Until it ends, every call for `index` raises `index_building`.
        An index that has been used before gets half the timeout, so that catching up with a writer fails no request.
        """
        thread_ids: list[int] = []

        def call_function() -> Result:
            thread_ids.append(threading.get_ident())
            return function()

        self._check_not_building(index)
        max_wait = self.timeout / 2 if index in self._used_indexes else _MAX_BUILD_WAIT_SECONDS
        future = self._index_pool.submit(contextvars.copy_context().run, call_function)
        start_time = time.monotonic()
        while not wait([future], _POLL_SECONDS).done:
            if thread_ids and any(task.seconds > max_wait for task in self.monitor.list_tasks(thread_ids[0])):
                self._builds[index] = future
            self._check_not_building(index)
            if time.monotonic() - start_time > self.timeout:
                future.cancel()
                raise make_timeout_error(self.timeout)
        result = future.result()
        self._used_indexes.add(index)
        return result

    def get_status(self) -> dict[str, list[Index] | list[TaskStatus]]:
        building = [index for index, future in self._builds.copy().items() if not future.done()]
        return {"building": building, "tasks": self.monitor.list_tasks()}

    def close(self) -> None:
        """Stop any build, and wait for the calls that are running."""
        self.monitor.cancel_tasks()
        for pool in (self._request_pool, self._index_pool):
            pool.shutdown(cancel_futures=True)

    def _check_not_building(self, index: Index) -> None:
        if index in self._builds and not self._builds[index].done():
            message = f"the index of {index} is being built"
            raise HdstoreError(message, "index_building", index=index, tasks=self.monitor.list_tasks())
