"""The on-disk cache of compiled kernels."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from xxhash import xxh3_128

_PRIVATE_ATTRIBUTES = ("_cache._cache_file", "_cache._load_overload")  # of a dispatcher with numba's own cache


class KernelCache(FunctionCache):
    """numba's cache, with three changes.

    numba invalidates an entry only when the kernel's own file changes; this cache also covers every helper and
    constant that is compiled into the kernel. An unreadable or unwritable entry costs a compilation, never an error.
    Loading an entry does not import the compiler's registries, which takes longer than importing numba itself.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, hash_kernel_source(function))

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # unpickling a truncated file can raise almost any type
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


def install_kernel_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Raise `AttributeError` if numba lacks a private attribute: assigning a renamed one would silently do nothing."""
    dispatcher.enable_caching()
    operator.attrgetter(*_PRIVATE_ATTRIBUTES)(dispatcher)
    dispatcher._cache = KernelCache(function)


def hash_kernel_source(function: Callable[..., Any]) -> str:
    """Hash this package's files, the file of each function that the kernel reaches, and the constants they read."""
    paths = set(Path(__file__).parent.glob("*.py"))
    constants = set()
    pending = [function]
    visited = {function}
    while pending:
        current = pending.pop()
        paths.add(Path(current.__code__.co_filename))
        for name in _iter_global_names(current.__code__):
            value = current.__globals__.get(name)
            if inspect.isfunction(value) and value not in visited:
                visited.add(value)
                pending.append(value)
            elif isinstance(value, int | float | bytes | tuple) or hasattr(value, "tobytes"):
                constants.add(f"{current.__module__}.{name}={getattr(value, 'tobytes', value.__repr__)()!r}")
    digest = xxh3_128("\n".join(sorted(constants)).encode())
    for path in sorted(paths):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _iter_global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_global_names(constant)
