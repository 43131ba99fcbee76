"""A cancellable job on a background thread. It is stopped before a fork and at interpreter exit."""

from __future__ import annotations

import atexit
import functools
import importlib
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress

from hdstore.cancellation import CancelScope
from hdstore.errors import HdstoreError
from hdstore.progress import Progress
from hdstore.resources import Resources

_START_DELAY_SECONDS = 1.0  # a command that is about to exit starts no work
_FORK_TIMEOUT_SECONDS = 30.0
_jobs: weakref.WeakSet[BackgroundJob] = weakref.WeakSet()


class _SilentProgress(Progress):
    def notice(self, message: str) -> None:
        pass


class BackgroundJob:
    """Runs `function` with single-threaded resources, in a scope that `cancel` stops."""

    def __init__(self, function: Callable[[Resources], object], resources: Resources) -> None:
        self._resources = Resources(1, resources.memory, 0, _SilentProgress())
        self._scope = CancelScope(stops_builds=True)
        self._skip_delay = threading.Event()
        self._thread = threading.Thread(target=self._run_task, args=(function,), name="hdstore-refresh", daemon=True)
        _register_handlers()
        _jobs.add(self)
        self._thread.start()

    def is_running(self) -> bool:
        return self._thread.is_alive()

    def cancel(self, timeout: float | None = None) -> None:
        """Stop the job, and wait for its thread to end."""
        if self.is_running() and self._thread is not threading.current_thread():
            self._scope.cancel()
            self._skip_delay.set()
            self._thread.join(timeout)

    def _run_task(self, function: Callable[[Resources], object]) -> None:
        if not self._skip_delay.wait(_START_DELAY_SECONDS):
            with self._scope, suppress(HdstoreError):  # a foreground call meets and reports the same error
                function(self._resources)


def _cancel_jobs(timeout: float | None = None) -> None:
    for job in list(_jobs):
        job.cancel(timeout)


@functools.cache
def _register_handlers() -> None:
    """A forked child would inherit a job's locks. Fork handlers run in reverse order of registration, and this one
    must precede those of the modules imported here, which take locks that a job needs in order to end."""
    for module in ("filelock", "hdstore.jit"):
        importlib.import_module(module)
    atexit.register(_cancel_jobs)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lambda: _cancel_jobs(_FORK_TIMEOUT_SECONDS))
