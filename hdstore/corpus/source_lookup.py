"""Resolves what a user typed to sources and documents."""

from __future__ import annotations

import bisect
import difflib
import fnmatch
import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DocumentRow, find_documents
from hdstore.corpus.sources import NameRow, SourceCatalog
from hdstore.errors import SourceError
from hdstore.readers.paths import make_source_name

_SEPARATORS = re.compile(r"[/\\]" if os.sep == "\\" else "/")
_GLOB_CHARACTERS = re.compile(r"[*?\[]")


class SourceLookup:
    """Indexes a catalog's names, so that many queries take time in proportion to their matches."""

    def __init__(self, catalog: SourceCatalog) -> None:
        self._catalog = catalog

    def match_names(self, query: str, for_removal: bool = False) -> list[NameRow]:
        """`query` is a source's name, any path to its file, or a directory or archive that it was imported through.

        Unless `for_removal`, it may also be a trailing part of a name, with or without its suffixes, or a glob.
        """
        names = self._catalog.names
        if query in names:
            return [names[query]]
        if not query or "\0" in query:  # an empty query, as from an unset variable, is not "."
            return []
        if for_removal and _is_file_system_root(query):
            raise SourceError(f"{query!r} is the root of the file system; name the sources to remove", "root_path")
        matches = self._match_path(query, for_removal) or ([] if for_removal else self._match_part(query))
        return sorted((names[name] for name in set(matches)), key=lambda row: (row.source_id, row.rank))

    def match_file(self, query: str) -> list[NameRow]:
        """Like `match_names`, but only for a whole name, a file's path, or a trailing part of that path."""
        names = self._catalog.names
        if exact := [names[name] for name in (query, make_source_name(query)) if name in names]:
            return exact[:1]
        return [names[name] for name in self._match_end(query) if names[name].kind == "file"]

    def match_short_name(self, query: str) -> list[str]:
        """Return the names that `query` is, or is a part of. It is never resolved in the file system."""
        if query in self._catalog.names:
            return [query]
        return self._match_end(query) or self._match_inner_part(query)

    def shorten_name(self, name: str, keep_suffix: bool) -> str:
        """Return the shortest trailing part of a source's or a directory's name that selects nothing else."""
        names = self._catalog.names
        expected = [name] if name in names else self._match_path(name, for_removal=False)
        parts = _SEPARATORS.split(name)
        for count in range(1, len(parts)):
            ending = name[-len("/".join(parts[-count:])) :]
            for query in [*([] if keep_suffix else reversed(_list_stems(ending))), ending]:
                if query and set(self.match_short_name(query)) == set(expected):
                    return query
        return name

    def make_unknown_error(self, query: str, description: str = "source") -> SourceError:
        close = self._match_end(query)[:3] or difflib.get_close_matches(query, self._sorted_names, 3, 0.8)
        message = f"the store has no {description} named {query!r}"
        message += f"; did you mean {', '.join(close)}?" if close else ""
        return SourceError(message, "unknown_source", name=query, close=close)

    @cached_property
    def _sorted_names(self) -> list[str]:
        return sorted(self._catalog.names)

    @cached_property
    def _real_paths(self) -> list[tuple[str, str]]:
        """Each file's path with every symbolic link resolved and a separator appended, and its name; sorted."""
        rows = (row for row in self._catalog.names.values() if row.path and row.name.startswith(row.path))
        return sorted((os.path.join(os.path.realpath(row.name), ""), row.name) for row in rows)

    @cached_property
    def _names_by_part(self) -> dict[str, list[str]]:
        """The names that have each directory or file name, or that file name without some of its suffixes."""
        names: dict[str, list[str]] = {}
        for name in self._sorted_names:
            parts = _SEPARATORS.split(name)
            for part in {*parts, *_list_stems(parts[-1])}:
                names.setdefault(part, []).append(name)
        return names

    def _match_path(self, query: str, for_removal: bool) -> list[str]:
        """Match the path as it is written and, failing that, with every symbolic link resolved."""
        names = self._catalog.names
        path = make_source_name(query)
        matches = [path] if path in names else []
        for prefix in {path.rstrip(os.sep) + os.sep, path + "/", query.rstrip("/") + "/"}:
            start = bisect.bisect_left(self._sorted_names, prefix)
            found = self._sorted_names[start : bisect.bisect_left(self._sorted_names, prefix + "\U0010ffff", start)]
            matches += [name for name in found if not for_removal or _is_inside(names[name], prefix)]
        if matches:
            return matches
        prefix = os.path.join(os.path.realpath(path), "")
        start = bisect.bisect_left(self._real_paths, (prefix,))
        stop = bisect.bisect_left(self._real_paths, (prefix + "\U0010ffff",))
        return [name for _, name in self._real_paths[start:stop]]

    def _match_end(self, query: str) -> list[str]:
        candidates = self._names_by_part.get(_SEPARATORS.split(query)[-1], [])
        return [name for name in candidates if name.endswith((os.sep + query, "/" + query))]

    def _match_part(self, query: str) -> list[str]:
        if matches := self._match_end(query):
            return matches
        if _GLOB_CHARACTERS.search(query):
            patterns = {query, f"*/{query}", f"{query}/*", f"*/{query}/*", make_source_name(query)}
            return [name for name in self._sorted_names if any(fnmatch.fnmatchcase(name, item) for item in patterns)]
        return self._match_inner_part(query)

    def _match_inner_part(self, query: str) -> list[str]:
        """Match a directory's trailing part or, failing that, a file's without its suffixes."""
        candidates = [] if _GLOB_CHARACTERS.search(query) else self._names_by_part.get(_SEPARATORS.split(query)[-1], [])
        in_directory = [name for name in candidates if f"/{query}/" in name.replace(os.sep, "/")]
        return in_directory or [
            name
            for name in candidates
            if self._catalog.names[name].kind == "file"
            and any(f"/{stem}".endswith(f"/{query}") for stem in _list_stems(name.replace(os.sep, "/")))
        ]


def get_source_lookup(corpus: Corpus) -> SourceLookup:
    return corpus.memoize("source_lookup", lambda: SourceLookup(corpus.catalog))


def find_names(catalog: SourceCatalog, queries: Iterable[str], for_removal: bool = False) -> list[NameRow]:
    """Return the names that `SourceLookup.match_names` gives for any of `queries`. Each must match some."""
    lookup = SourceLookup(catalog)
    found: dict[str, NameRow] = {}
    for query in queries:
        if not (rows := lookup.match_names(query, for_removal)):
            raise lookup.make_unknown_error(query)
        found |= {row.name: row for row in rows}
    return list(found.values())


def find_deletion_names(catalog: SourceCatalog, queries: Iterable[str]) -> list[str]:
    """Like `find_names`, but a name that is not a file's path matches only whole, or a glob.

    A feed ends with its last document, and a repeated deletion must not then reach a feed with a similar name.
    """
    lookup = SourceLookup(catalog)
    names = []
    for query in queries:
        rows = lookup.match_names(query)
        if not _GLOB_CHARACTERS.search(query):
            rows = [row for row in rows if row.name == query or _is_inside(row, query.rstrip("/") + "/")]
        if not rows:
            raise lookup.make_unknown_error(query)
        names += [row.name for row in rows]
    return names


def select_documents(corpus: Corpus, id: str, source_ids: Collection[int] | None) -> list[DocumentRow]:
    """Return the rows of `find_documents` that are in `source_ids`, or in any source. They must be of one source."""
    rows = [row for row in find_documents(corpus.snapshot, id) if source_ids is None or row.source_id in source_ids]
    if len({row.source_id for row in rows}) > 1:
        raise make_ambiguous_id_error(corpus.catalog, id, rows)
    return rows


def make_ambiguous_id_error(catalog: SourceCatalog, id: str, rows: Iterable[DocumentRow]) -> SourceError:
    names = list(dict.fromkeys(catalog.get_name(row.source_id) for row in rows))
    shown = ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
    return SourceError(
        f"the id {id!r} is that of a document in {shown}", "ambiguous_document", id=id, sources=names[:20]
    )


def _list_stems(name: str) -> list[str]:
    """Return a file's name without its last suffix, without its last two, and so on."""
    stems = []
    while (stem := os.path.splitext(name)[0]) != name:
        stems.append(name := stem)
    return stems


def _is_inside(row: NameRow, prefix: str) -> bool:
    """Return whether `prefix` is a directory or archive that a file was found in, and not just the start of a name."""
    if row.kind != "file":
        return False
    return bool(row.path and row.name.startswith(row.path)) or len(prefix) > len(row.name) - len(row.member)


def _is_file_system_root(query: str) -> bool:
    path = os.path.realpath(os.path.expanduser(query))
    return path == os.path.dirname(path)
