"""Wildcard patterns: `*` is any text and `?` is one character. A backslash makes either literal.

Either apostrophe matches both.
"""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from hdstore.corpus.strings import StringTable

_PIECE = re.compile(r"\\[*?\\]|.", re.DOTALL)


def compile_wildcards(pattern: str | None) -> Callable[[str], object]:
    """Return a function that tests a whole string. None matches everything."""
    if pattern is None:
        return lambda text: True
    runs = [""]
    for piece in _PIECE.findall(pattern):
        if piece == "*":
            runs.append("")
        else:
            runs[-1] += "." if piece == "?" else "['’]" if piece in "'’" else re.escape(piece[-1])
    # Atomic groups take each middle run's first match, which prevents exponential backtracking.
    middle = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    return re.compile(runs[0] + middle + (f".*{runs[-1]}" if len(runs) > 1 else ""), re.DOTALL).fullmatch


def find_matching_ids(strings: StringTable, counts: np.ndarray, pattern: str | None, min_count: int = 1) -> np.ndarray:
    """Return the sorted ids of the strings that match `pattern` and have at least `min_count` in `counts`."""
    if pattern is None:
        return np.flatnonzero(counts >= min_count)
    matches = compile_wildcards(pattern)
    prefix, *rest = re.split(r"(?=[*?\\'’])", pattern, maxsplit=1)
    ids = strings.find_prefixed(prefix)
    ids = ids[counts[ids] >= min_count]
    return ids if rest == ["*"] else ids[[bool(matches(text)) for text in strings.get_texts(ids)]]


def unescape_literal(pattern: str) -> str | None:
    """Return the only text that `pattern` matches, or None if it has a wildcard."""
    pieces = _PIECE.findall(pattern)
    return None if "*" in pieces or "?" in pieces else "".join(piece[-1] for piece in pieces)
