"""Keeps the values that many requests need, until the store's next commit."""

from collections.abc import Callable
from typing import TypeVar, cast

from hdstore.server.progress import discard_notices
from hdstore.store import Store

Value = TypeVar("Value")


def memoize_value(store: Store, name: str, compute: Callable[[], Value]) -> Value:
    """Return `compute()`, which must need no index. Its notices are discarded, so that every request has the same."""
    cache = store.get_commit_cache()
    if name not in cache:
        with discard_notices():
            cache[name] = compute()
    return cast(Value, cache[name])
