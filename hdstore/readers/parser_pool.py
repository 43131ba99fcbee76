"""Runs tasks on raw text in worker processes, because tokenizing and parsing hold the GIL."""

from __future__ import annotations

import gc
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from hdstore.errors import HdstoreError
from hdstore.resources import Resources

_IN_PROCESS_SECONDS = 1.0  # for less parsing, loading the pipeline in each worker takes longer than it saves
_WORKER_MEMORY_BYTES = 4 * 10**8  # with a small pipeline
_IDLE_TIMEOUT_SECONDS = 60  # so that workers also exit if their parent is killed
_WORKER_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class ParserPool:
    """A `map` that threads can share. Its processes start only once there is enough work, and end with `close`."""

    def __init__(self, resources: Resources, is_local: bool, starts_at_once: bool = False) -> None:
        """With `is_local`, every task runs in this process, as a pipeline that the caller has loaded requires."""
        max_count = 1 if is_local else resources.workers
        self._worker_count = min(max_count, resources.get_budget("parser_workers") // _WORKER_MEMORY_BYTES)
        self._remaining_seconds = 0 if starts_at_once else _IN_PROCESS_SECONDS
        self._executor: Any = None
        self._is_closed = False
        self._lock = threading.Lock()

    def map(self, function: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Any]:
        futures: deque[Future[Any]] = deque()
        try:
            for task in tasks:
                if executor := self._get_executor():
                    futures.append(executor.submit(function, task))
                    if len(futures) > 2 * self._worker_count:
                        yield futures.popleft().result()
                else:
                    start = time.thread_time()
                    result = function(task)
                    self._remaining_seconds -= time.thread_time() - start
                    yield result
            while futures:
                yield futures.popleft().result()
        except BrokenExecutor as error:
            message = "a parser process ended unexpectedly, possibly for lack of memory"
            raise HdstoreError(message, "parser_crashed") from error

    def close(self) -> None:
        """Stop the workers. Every `map` that is still running then raises an error at its next task."""
        with self._lock:
            self._is_closed = True
            if self._executor:
                self._executor.shutdown(kill_workers=True)

    def _get_executor(self) -> Any:
        with self._lock:
            if self._is_closed:
                raise HdstoreError("the import was cancelled")
            if not self._executor and self._worker_count > 1 and self._remaining_seconds <= 0:
                from joblib.externals.loky import ProcessPoolExecutor

                # Unlike multiprocessing, loky neither forks a threaded process nor runs the caller's script again.
                self._executor = ProcessPoolExecutor(
                    self._worker_count,
                    timeout=_IDLE_TIMEOUT_SECONDS,
                    initializer=_prepare_worker,
                    env=_WORKER_ENVIRONMENT,
                )
            return self._executor


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)  # at the default, collections scan the tokenizer's caches again and again
