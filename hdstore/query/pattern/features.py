"""A feature gives each node a value id: an index into its `texts`, or one of two negative ids.

Arrays that are indexed by value id have two further elements at their end, for the negative ids.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from hdstore.arrays import factorize_ids
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import MetadataColumn
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.strings import StringSegment, StringTable, encode_strings
from hdstore.limits import MAX_TOKENS
from hdstore.metadata import Comparison, format_value, list_elements
from hdstore.query.pattern.graph import is_token, to_nodes

UNDEFINED = -1
ANCHOR_FORM = -2
ANCHOR_TEXT = "__0__"


class Feature(ABC):
    """It holds no snapshot, so it can be kept until the next commit."""

    texts: Sequence[str]
    anchor_id = UNDEFINED

    @property
    @abstractmethod
    def counts(self) -> np.ndarray:
        """The number of tokens with each value id."""

    @cached_property
    def is_present(self) -> bool:
        """Whether any token has a value."""
        return bool(self.counts[:ANCHOR_FORM].any())

    @abstractmethod
    def get_token_values(self, corpus: Corpus, token_ids: np.ndarray) -> np.ndarray:
        """Return a new array with the value id of each token."""

    def get_values(self, corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
        values = self.get_token_values(corpus, nodes >> 1)
        values[~is_token(nodes)] = self.anchor_id
        return values

    def accepts_anchor(self, mask: np.ndarray) -> bool:
        """Return whether an anchor's value id can be true in `mask`."""
        return bool(mask[self.anchor_id])

    def find_tokens(self, corpus: Corpus, mask: np.ndarray, window: TokenRanges) -> np.ndarray:
        """Return the sorted ids of the tokens in `window` whose value id is true in `mask`."""
        parts = (part.expand() for part in corpus.iter_windows(window))
        found = [token_ids[mask.take(self.get_token_values(corpus, token_ids))] for token_ids in parts]
        return np.concatenate([np.zeros(0, np.int64), *found])

    def get_text(self, value_id: int) -> str | None:
        return self.texts[value_id] if value_id >= 0 else ANCHOR_TEXT if value_id == ANCHOR_FORM else None

    def create_mask(self, value_ids: Sequence[int] | np.ndarray = ()) -> np.ndarray:
        mask = np.zeros(len(self.texts) + 2, bool)
        mask[np.asarray(value_ids, np.int64)] = True
        return mask

    def _sum_by_value(self, value_ids: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.roll(np.bincount(value_ids + 2, weights, len(self.texts) + 2), -2).astype(np.int64)


class ColumnFeature(Feature):
    """A function of the column "type" or "deprel", which both have postings."""

    def __init__(
        self, corpus: Corpus, column: str, value_ids: np.ndarray, texts: StringTable, anchor_id: int = UNDEFINED
    ) -> None:
        """`value_ids` has an element for each id of `column`."""
        self._column = column
        self._value_ids = value_ids
        self.texts = texts
        self.anchor_id = anchor_id
        self._key_counts = corpus.count_values(column)

    @classmethod
    def from_texts(cls, corpus: Corpus, column: str, texts: Iterable[str | None], indexes: np.ndarray) -> ColumnFeature:
        """The value for id `i` of `column` is `texts[indexes[i]]`, where None is undefined."""
        ids: dict[str, int] = {}
        value_ids = np.array(
            [UNDEFINED if text is None else ids.setdefault(text, len(ids)) for text in texts], np.int32
        )
        return cls(corpus, column, value_ids[indexes], StringTable([StringSegment(encode_strings(ids))]))

    @cached_property
    def counts(self) -> np.ndarray:
        return self._sum_by_value(self._value_ids, self._key_counts)

    def get_token_values(self, corpus: Corpus, token_ids: np.ndarray) -> np.ndarray:
        return self._value_ids.take(corpus.get_column(self._column, token_ids))

    def find_tokens(self, corpus: Corpus, mask: np.ndarray, window: TokenRanges) -> np.ndarray:
        if window.token_count < len(self._value_ids):  # listing the keys would cost more than a scan
            return super().find_tokens(corpus, mask, window)
        first_id = int(mask.argmax())
        is_single = first_id < len(self.texts) and np.count_nonzero(mask) == 1
        is_key = self._value_ids == first_id if is_single else mask.take(self._value_ids)
        return corpus.find_tokens(self._column, np.flatnonzero(is_key), window)


class TreeFeature(Feature):
    """A number that follows from the position of a node or an anchor in its tree. It is its own value id."""

    def __init__(self, corpus: Corpus, measure_nodes: Callable[[Corpus, np.ndarray], np.ndarray]) -> None:
        self._measure_nodes = measure_nodes
        self._token_count = corpus.catalog.token_count
        self.texts = list(map(str, range(MAX_TOKENS + 1)))

    @cached_property
    def counts(self) -> np.ndarray:
        """Upper bounds."""
        return np.append(np.full(len(self.texts), self._token_count), [0, 0])

    def get_token_values(self, corpus: Corpus, token_ids: np.ndarray) -> np.ndarray:
        return self._measure_nodes(corpus, to_nodes(token_ids))

    def get_values(self, corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
        return self._measure_nodes(corpus, nodes)

    def accepts_anchor(self, mask: np.ndarray) -> bool:
        return True


class SpanFeature(Feature):
    """Values over sorted, disjoint ranges of token ids: metadata, or a MISC key with a range for each token."""

    def __init__(self, starts: np.ndarray, stops: np.ndarray, value_ids: np.ndarray, texts: list[str]) -> None:
        self.starts = starts
        self.stops = stops
        self.value_ids = value_ids
        self.texts = texts

    @cached_property
    def counts(self) -> np.ndarray:
        """Undefined tokens are not counted."""
        return self._sum_by_value(self.value_ids, self.stops - self.starts)

    def get_token_values(self, corpus: Corpus, token_ids: np.ndarray) -> np.ndarray:
        if not len(self.starts):
            return np.full(len(token_ids), UNDEFINED)
        indexes = np.searchsorted(self.starts, token_ids, side="right") - 1
        return np.where((indexes >= 0) & (token_ids < self.stops[indexes]), self.value_ids[indexes], UNDEFINED)

    def select_ranges(self, mask: np.ndarray, within: TokenRanges) -> TokenRanges:
        """Return the part of `within` whose value id is true in `mask`."""
        differs = mask[self.value_ids] != mask[UNDEFINED]
        ranges = TokenRanges(self.starts[differs], self.stops[differs])
        return within.subtract(ranges) if mask[UNDEFINED] else within.intersect(ranges)


class MetadataFeature(SpanFeature):
    """An anchor has its sentence's value. A text may have several ids: those of a list and of a string, for example."""

    def __init__(self, column: MetadataColumn) -> None:
        self.column = column
        self._table_ids, value_ids = factorize_ids(column.spans.ids)
        self.values = [column.table.values[id] for id in self._table_ids.tolist()]  # by value id
        starts, stops = map(np.ascontiguousarray, (column.starts, column.stops))
        super().__init__(starts, stops, value_ids.astype(np.int64), list(map(format_value, self.values)))

    def find_value_ids(self, comparison: Comparison) -> np.ndarray:
        """Return the ids of the values that have an element that meets `comparison`."""
        return np.flatnonzero(np.isin(self._table_ids, self.column.table.find_ids([comparison])))

    @cached_property
    def element_texts(self) -> tuple[list[str], np.ndarray]:
        """The text of each scalar value and of each element of a list, and its value id."""
        element_lists = list(map(list_elements, self.values))
        value_ids = np.repeat(np.arange(len(element_lists)), list(map(len, element_lists)))
        return [format_value(element) for elements in element_lists for element in elements], value_ids

    def get_values(self, corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
        return self.get_token_values(corpus, nodes >> 1)


class FallbackFeature(Feature):
    """The value of `first` where that is defined, and otherwise that of `second`. A text may have two ids."""

    def __init__(self, first: Feature, second: Feature) -> None:
        self._first = first
        self._second = second
        self.texts = [*first.texts, *second.texts]
        self.anchor_id = min(first.anchor_id, second.anchor_id)

    @cached_property
    def counts(self) -> np.ndarray:
        """Upper bounds."""
        return np.concatenate([self._first.counts[:-2], self._second.counts])

    def get_token_values(self, corpus: Corpus, token_ids: np.ndarray) -> np.ndarray:
        first, second = (feature.get_token_values(corpus, token_ids) for feature in (self._first, self._second))
        return np.where(first >= 0, first, np.where(second >= 0, second + len(self._first.texts), UNDEFINED))
