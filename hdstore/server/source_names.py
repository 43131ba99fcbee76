"""Sources' names in requests and on pages. No name from a request is ever resolved in the file system."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence
from contextlib import suppress

from hdstore.errors import HdstoreError, SourceError
from hdstore.server.caching import memoize_value
from hdstore.store import Store


class SourceLabels:
    """The short names on one page. Each is distinct, and is accepted as a source."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.shorten_requested_name = functools.cache(self._shorten_requested_name)

    def shorten_stored_name(self, name: str) -> str:
        if name not in self._short_names:
            self._short_names[name] = self._store.shorten_source_name(name)
        return self._short_names[name]

    @functools.cached_property
    def _short_names(self) -> dict[str, str]:
        """Pages share it until the next commit."""
        return memoize_value(self._store, "short_names", dict[str, str])

    def _shorten_requested_name(self, source: str) -> str:
        """An unknown name stays as it is."""
        with suppress(HdstoreError):
            if resolve_sources(self._store, [source]) == [source]:
                return self.shorten_stored_name(source)
        return source


def resolve_sources(store: Store, sources: Sequence[str]) -> list[str] | None:
    """Return the full names for stored names, their directories, and the short forms of both that pages show."""
    names = memoize_value(store, "source_names", lambda: _list_names(store)) if sources else []
    resolved = []
    for source in sources:
        if not (matches := _match_names(store, names, source) or _match_names(store, names, source.strip())):
            raise SourceError(f"the store has no source named {source!r}", "unknown_source", name=source)
        resolved += matches
    return resolved or None


def _list_names(store: Store) -> list[str]:
    return [name for row in store.sources() for name in (row.name, *row.aliases)]


def _match_names(store: Store, names: Sequence[str], source: str) -> list[str]:
    """The short name of a directory gives that directory, and not each of its sources."""
    if not source:
        return []
    prefixes = source.rstrip("/") + "/", source.rstrip(os.sep) + os.sep
    if any(name == source or name.startswith(prefixes) for name in names):
        return [source]
    directory = re.compile(rf".*?[/\\]{re.escape(source)}(?=[/\\])", re.DOTALL)
    return sorted({match[0] if (match := directory.match(name)) else name for name in store.expand_source_name(source)})
