"""Progress reporting for long operations."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from hdstore.parameters import Parameter, publish

Advance = Callable[[float], None]


def ignore_progress(amount: float) -> None:
    """An `Advance` callback that does nothing."""


class Progress:
    """Receives progress events. This base class prints notices and ignores tasks; subclass it to draw bars."""

    @publish()
    @contextmanager
    def task(
        self,
        label: Annotated[str, Parameter("Describes the operation.")],
        total: Annotated[float | None, Parameter("The amount of work, or None if it is unknown.")],
    ) -> Iterator[Advance]:
        """Wrap one operation. Yield a callback that receives each completed amount, in the unit of `total`."""
        yield ignore_progress

    @publish()
    def notice(self, message: Annotated[str, Parameter("One line of text.")]) -> None:
        """Receive a one-line diagnostic."""
        if sys.stderr:
            print(f"hdstore: {message}", file=sys.stderr)
