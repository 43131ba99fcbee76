"""Kernel dispatch: a kernel is interpreted while the work is small, and compiled by numba once it is large.

Importing numba takes about half a second and a first compilation several, which a query or the demo does not
repay. A kernel is therefore plain Python over flat arrays that allocates nothing, and runs in either mode.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from hdstore.cancellation import check_cancelled

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

# A step is about 0.1 microseconds of interpretation; this many cost less than importing numba.
remaining_steps: float = 3_000_000
_unregistered: list[Callable[..., Any]] = []
_bounds_checked: set[Callable[..., Any]] = set()
_compiled: dict[Callable[..., Any], Callable[..., Any]] = {}
_lock = threading.Lock()


def kernel(function: Function) -> Function:
    """Mark a function that `run_kernel` may compile, or that such a function calls."""
    _unregistered.append(function)
    return function


def checked_kernel(function: Function) -> Function:
    """Mark a kernel whose indexes come from input data, so that it keeps its bounds checks when compiled."""
    _bounds_checked.add(function)
    return kernel(function)


def expect_steps(step_count: float) -> None:
    """Announce work that will come in many small calls, so that none is interpreted if together they are large."""
    global remaining_steps
    if step_count > remaining_steps:
        remaining_steps = 0


def run_kernel(function: Callable[..., Result], step_count: float, *arguments: Any) -> Result:
    """Call a kernel that would take the interpreter about `step_count` steps."""
    global remaining_steps
    check_cancelled()
    remaining_steps -= step_count
    if remaining_steps > 0:
        # Indexing a memoryview yields Python integers, which are faster than NumPy scalars and do not overflow.
        return function(*(value.data if isinstance(value, np.ndarray) else value for value in arguments))
    return (_compiled.get(function) or _compile_kernel(function, arguments))(*arguments)


def _compile_kernel(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Callable[..., Any]:
    with _lock:
        from hdstore.jit import native

        while _unregistered:
            helper = _unregistered.pop()
            native.register_helper(helper, helper in _bounds_checked)
        if function not in _compiled:
            _compiled[function] = native.compile_kernel(function, arguments, function in _bounds_checked)
        return _compiled[function]


if hasattr(os, "register_at_fork"):  # a child forked during a compilation would deadlock on numba's lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
