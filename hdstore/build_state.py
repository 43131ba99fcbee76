"""The index builds that the threads of one store handle are running or waiting for.

A build is recorded where it takes its lock. The server reads the records, so that a long build delays no response.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from hdstore.cancellation import check_cancelled, shield_build

INDEX_KINDS = ("words", "thesaurus", "contexts", "sentences")


class BuildDeferredError(Exception):
    """Raised within `BuildState.defer_builds`, before a build starts. It is no `HdstoreError`, so no query hides it."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"the call needs a build of the {kind} index")
        self.kind = kind


@dataclass(eq=False)
class RunningBuild:
    kind: str  # one of `INDEX_KINDS`
    is_update: bool  # whether a query of this handle had used the index before
    is_detached: bool = False  # set by a caller that has stopped waiting for the result
    thread_id: int = field(default_factory=threading.get_ident)
    start_time: float = field(default_factory=time.monotonic)


class BuildState:
    def __init__(self) -> None:
        self._builds: list[RunningBuild] = []
        self._used_kinds: set[str] = set()
        self._thread_state = threading.local()

    def list_builds(self) -> list[RunningBuild]:
        return self._builds.copy()

    def mark_used(self, kind: str) -> None:
        """Record that a query has used an index, which makes its later builds updates."""
        self._used_kinds.add(kind)

    @contextmanager
    def record_build(self, kind: str) -> Iterator[None]:
        """Wrap the code that builds an index or waits for its lock. Cancelling the query does not stop it."""
        if self._is_deferring():
            raise BuildDeferredError(kind)
        check_cancelled()
        build = RunningBuild(kind, kind in self._used_kinds)
        self._builds.append(build)
        try:
            with shield_build():
                yield
        finally:
            self._builds.remove(build)

    @contextmanager
    def defer_builds(self) -> Iterator[None]:
        """Make `record_build` raise `BuildDeferredError` on this thread, so that the call can be retried on another."""
        was_deferring = self._is_deferring()
        self._thread_state.is_deferring = True
        try:
            yield
        finally:
            self._thread_state.is_deferring = was_deferring

    def _is_deferring(self) -> bool:
        return getattr(self._thread_state, "is_deferring", False)
