"""Resolves what a user typed to source names."""

from __future__ import annotations

import bisect
import difflib
import fnmatch
import os
from collections.abc import Iterable

from hdstore.corpus.sources import NameRow, SourceCatalog
from hdstore.errors import SourceError
from hdstore.readers.paths import make_source_name


def find_names(catalog: SourceCatalog, queries: Iterable[str], for_removal: bool = False) -> list[NameRow]:
    """Each query is a source's name, any path to its file, or a directory or archive that it was imported through.

    Unless `for_removal`, it may also be a trailing part of a name, such as the file name, or a glob.
    """
    sorted_names = sorted(catalog.names)
    found = dict[str, NameRow]()
    for query in queries:
        matches = [query] if query in catalog.names else []
        if not matches and query and "\0" not in query:  # an empty query, as from an unset variable, is not "."
            if for_removal and _is_file_system_root(query):
                raise SourceError(f"{query!r} is the root of the file system; name the sources to remove", "root_path")
            matches = _match_path(catalog, sorted_names, query)
            matches = matches or ([] if for_removal else _match_pattern(sorted_names, query))
        if not matches:
            raise _make_unknown_source_error(sorted_names, query)
        rows = sorted((catalog.names[name] for name in matches), key=lambda row: (row.source_id, row.rank))
        found |= {row.name: row for row in rows}
    return list(found.values())


def _is_file_system_root(query: str) -> bool:
    path = os.path.realpath(os.path.expanduser(query))
    return path == os.path.dirname(path)


def _match_path(catalog: SourceCatalog, sorted_names: list[str], query: str) -> list[str]:
    """Match the path as it is written and, failing that, with every symbolic link resolved."""
    path = make_source_name(query)
    matches = {path} & catalog.names.keys()
    for prefix in {path.rstrip(os.sep) + os.sep, path + "/", query.rstrip("/") + "/"}:
        start = bisect.bisect_left(sorted_names, prefix)
        matches.update(sorted_names[start : bisect.bisect_left(sorted_names, prefix + "\U0010ffff", start)])
    if matches:
        return list(matches)
    prefix = os.path.join(os.path.realpath(path), "")
    rows = (row for row in catalog.names.values() if row.path and row.name.startswith(row.path))
    return [row.name for row in rows if os.path.join(os.path.realpath(row.name), "").startswith(prefix)]


def _match_pattern(names: list[str], query: str) -> list[str]:
    literal_matches = [name for name in names if name.endswith((os.sep + query, "/" + query))]
    patterns = {query, f"*/{query}", f"{query}/*", f"*/{query}/*", make_source_name(query)}
    return literal_matches or [name for name in names if any(fnmatch.fnmatchcase(name, item) for item in patterns)]


def _make_unknown_source_error(names: list[str], query: str) -> SourceError:
    close = [name for name in names if query and name.endswith(os.sep + query)][:3]
    close = close or difflib.get_close_matches(query, names, 3, 0.8)
    message = f"the store has no source named {query!r}" + (f"; did you mean {', '.join(close)}?" if close else "")
    return SourceError(message, "unknown_source", name=query, close=close)
