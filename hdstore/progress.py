"""Progress reporting for long operations."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


def ignore_progress(amount: float) -> None:
    """An `Advance` callback that does nothing."""


class Progress:
    """Receives progress events. This base class prints notices and ignores tasks; subclass it to draw bars."""

    @contextmanager
    def task(self, label: str, total: float | None) -> Iterator[Advance]:
        """Wrap one operation. Yield a callback that receives each completed amount, in the unit of `total`."""
        yield ignore_progress

    def notice(self, message: str) -> None:
        """Receive a one-line diagnostic."""
        if sys.stderr:
            print(f"hdstore: {message}", file=sys.stderr)
