"""Tables of interned strings."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hdstore.arrays import factorize_ids

_NEWLINE = ord("\n")
_SCANS_BEFORE_INDEXING = 20  # building a segment's dictionary costs about as much as this many scans


def encode_strings(texts: Iterable[str]) -> np.ndarray:
    """Return UTF-8 bytes with a line break after each string."""
    return np.frombuffer("".join([f"{text}\n" for text in texts]).encode(), np.uint8)


class StringSegment:
    """The strings that one lexicon entry adds. They are decoded and indexed only once that pays off."""

    def __init__(self, encoded: np.ndarray) -> None:
        self._data = b"\n" + encoded.tobytes()
        self._breaks = np.flatnonzero(np.frombuffer(self._data, np.uint8) == _NEWLINE)
        self.string_count = len(self._breaks) - 1
        self.byte_count = len(self._data)
        self._scan_count = 0

    @cached_property
    def texts(self) -> list[str]:
        return self._data.decode().split("\n")[1:-1]

    def get_text(self, index: int) -> str:
        if "texts" in self.__dict__:
            return self.texts[index]
        return self._data[self._breaks[index] + 1 : self._breaks[index + 1]].decode()

    def map_texts(self, texts: Collection[str], first_id: int) -> dict[str, int]:
        """Return `first_id` plus the index of each of `texts` that the segment contains."""
        self._scan_count += len(texts)
        if self._scan_count > _SCANS_BEFORE_INDEXING:
            indexes = self._indexes
            return {text: first_id + indexes[text] for text in filter(indexes.__contains__, texts)}
        offsets = {text: self._data.find(b"\n%b\n" % text.encode(errors="surrogatepass")) for text in texts}
        found = {text: offset for text, offset in offsets.items() if offset >= 0 and "\n" not in text}
        return {text: first_id + int(np.searchsorted(self._breaks, offset)) for text, offset in found.items()}

    def find_prefixed(self, prefix: str) -> np.ndarray:
        pattern = re.escape(b"\n" + prefix.encode(errors="surrogatepass"))
        offsets = [match.start() for match in re.finditer(pattern, self._data)]
        return np.searchsorted(self._breaks, offsets) if prefix else np.arange(self.string_count)

    def clear_caches(self) -> None:
        for name in ("texts", "_indexes"):
            self.__dict__.pop(name, None)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return dict(zip(self.texts, range(self.string_count), strict=True))


class StringTable(Sequence[str]):
    """An immutable sequence of distinct strings; a string's id is its index. Id 0 is "_"."""

    def __init__(self, segments: list[StringSegment]) -> None:
        self._segments = segments
        self._starts = [0, *itertools.accumulate([segment.string_count for segment in segments])]

    def extend(self, segments: list[StringSegment]) -> StringTable:
        return StringTable(self._segments + segments) if segments else self

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(segment.texts for segment in self._segments)

    def __getitem__(self, id: Any) -> Any:
        number = bisect.bisect(self._starts, id) - 1
        return self._segments[number].get_text(id - self._starts[number])

    @property
    def byte_count(self) -> int:
        return sum(segment.byte_count for segment in self._segments)

    def get_texts(self, ids: Any) -> list[str]:
        """Return the string of each id in an array or list."""
        ids = np.asarray(ids, np.int64).tolist()
        return list(map((self._texts if len(ids) * 30 > len(self) else self).__getitem__, ids))

    def rank_texts(self, ids: np.ndarray) -> np.ndarray:
        """Return each id's rank among them in code-point order. Unlike ids, ranks ignore the order of import."""
        distinct, indexes = factorize_ids(ids)
        texts = self.get_texts(distinct)
        return np.argsort(np.array(sorted(range(len(texts)), key=texts.__getitem__), np.int64))[indexes]

    def map_texts(self, texts: Collection[str]) -> dict[str, int]:
        """Return the id of each of `texts` that the table contains."""
        ids: dict[str, int] = {}
        for start, segment in zip(self._starts, self._segments, strict=False):
            if found := segment.map_texts(texts, start):
                ids |= found
                if not (texts := list(itertools.filterfalse(found.__contains__, texts))):
                    break
        return ids

    def find_id(self, text: str) -> int | None:
        return self.map_texts([text]).get(text)

    def find_ids(self, texts: Iterable[str]) -> np.ndarray:
        """Return the int64 id of each text, or -1."""
        texts = list(texts)
        return np.fromiter(map(self.map_texts(texts).get, texts, itertools.repeat(-1)), np.int64, len(texts))

    def find_prefixed(self, prefix: str) -> np.ndarray:
        """Return the sorted ids of the strings that start with `prefix`."""
        pairs = zip(self._starts, self._segments, strict=False)
        return np.concatenate([start + segment.find_prefixed(prefix) for start, segment in pairs]).astype(np.int64)

    def clear_caches(self) -> None:
        self.__dict__.pop("_texts", None)
        for segment in self._segments:
            segment.clear_caches()

    @cached_property
    def _texts(self) -> list[str]:
        return list(self)
