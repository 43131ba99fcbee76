"""`Profile`: all collocates of one headword, from which a sketch or a comparison selects its rows.

A `RoleSet` supplies the pairs. There is one each for grammatical relations, windows and the memory vectors' paths.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np

from hdstore.arrays import SparseValues, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.relations import get_universal_tag
from hdstore.errors import ArgumentError
from hdstore.query.sketch.headwords import Occurrences

MAX_LOG_DICE = 14

_DEMOTED_TAGS = frozenset({"PRON", "DET", "NUM", "SYM", "X", "PUNCT"})
_MAX_DEMOTED_ROW_COUNT = 2  # in a table that hides other words
_REPEATED_ROWS_PER_TABLE = 4  # this many, or the next number in the whole sketch, hide the rows with a count of 1
_REPEATED_ROWS_PER_SKETCH = 24
_BYTES_PER_PAIR = 32
_MIN_MERGED_KEYS = 1 << 20


class SketchOptions(NamedTuple):
    """The arguments that `Store.sketch` and `Store.compare` share."""

    tag: str | None
    exact: bool
    row_count: int | None
    role_count: int | Literal["auto"] | None
    role_names: Sequence[str]
    min_count: int | None
    sort: str
    paths: bool
    moves: int | None
    window: int | None

    def get_role_limit(self, default: int) -> int | None:
        """Roles that are requested by name are not limited by default."""
        if self.role_count == "auto":
            return None if self.role_names else default
        return self.role_count


class CollocatePairs(NamedTuple):
    """An int64 element for each (occurrence, collocate token) pair."""

    occurrences: np.ndarray  # rows of `Occurrences.members`
    token_ids: np.ndarray
    type_ids: np.ndarray
    role_ids: np.ndarray

    @classmethod
    def concatenate(cls, parts: Iterable[CollocatePairs]) -> CollocatePairs:
        return cls(*map(np.concatenate, zip(cls(*np.zeros((4, 0), np.int64)), *parts, strict=True)))

    def select(self, selection: np.ndarray) -> CollocatePairs:
        """`selection` is a mask or an array of indexes."""
        indexes = np.flatnonzero(selection) if selection.dtype == bool else selection
        return CollocatePairs(*(column.take(indexes) for column in self))


class RoleSet(ABC):
    """The roles of one kind that a headword has. A role id is small, and a role's key is the same for any headword."""

    occurrences: Occurrences
    word_attribute: str  # that collocates are counted by
    tag_attribute: str

    @abstractmethod
    def iter_pairs(self) -> Iterator[CollocatePairs]:
        """Yield the pairs of the requested roles. Punctuation and the headword's own words are no collocates."""

    @abstractmethod
    def get_key(self, role_id: int) -> str:
        """Return the text that identifies a role's table."""

    @abstractmethod
    def describe_role(self, role_id: int) -> tuple[str, str]:
        """Return the name that `Store.sentences` takes as `role`, and the table's title."""

    @abstractmethod
    def select_tables(self, profiles: Sequence[Profile[Self]]) -> list[str]:
        """Return the keys of the tables that a sketch of one profile, or a comparison of two, shows, in order."""

    def find_function_words(self, collocates: Collocates, frequencies: np.ndarray) -> np.ndarray:
        """Return which rows are demoted as pronouns and numbers are. `frequencies` has that of each row's word."""
        return np.zeros(len(frequencies), bool)

    def list_phrase_tokens(self, pairs: CollocatePairs) -> np.ndarray:
        """Return a row for each pair, with the ids of the tokens that its phrase must have."""
        return np.column_stack([self.occurrences.members[pairs.occurrences], pairs.token_ids])


Roles = TypeVar("Roles", bound=RoleSet)


class Collocates:
    """An element for each distinct (role, word), sorted by those ids."""

    def __init__(self, corpus: Corpus, roles: RoleSet, batches: Iterable[CollocatePairs]) -> None:
        labels = corpus.get_strings(roles.tag_attribute)
        self._words_by_type = corpus.lexicon.get_type_column(roles.word_attribute)
        self._word_count = corpus.lexicon.count_ids(roles.word_attribute)
        tags_by_type = corpus.lexicon.get_type_column(roles.tag_attribute)
        label_ranks = corpus.memoize("label_ranks", lambda: labels.rank_texts(np.arange(len(labels))), len(labels))
        label_count = len(label_ranks)

        parts = [sum_by_id(np.zeros(0, np.int64))]
        for pairs in batches:
            parts.append(sum_by_id(self._make_keys(pairs) * label_count + label_ranks[tags_by_type[pairs.type_ids]]))
            if sum(len(part.ids) for part in parts[1:]) > max(len(parts[0].ids), _MIN_MERGED_KEYS):
                parts = [_merge_counts(parts)]
        triples, counts = _merge_counts(parts)

        keys, tag_ranks = np.divmod(triples, label_count)
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        # The maximum of these has the greatest count and, among equal counts, the first tag.
        best = np.maximum.reduceat(counts * label_count + (label_count - 1 - tag_ranks), starts)
        self.role_ids, self.word_ids = np.divmod(keys[starts], self._word_count)
        self.tag_ids = np.argsort(label_ranks)[label_count - 1 - best % label_count]  # the most frequent
        self.counts = np.add.reduceat(counts, starts)

    def locate_pairs(self, pairs: CollocatePairs, rows: np.ndarray) -> tuple[CollocatePairs, np.ndarray]:
        """Return the pairs that `rows` count, and for each an index into `rows`."""
        is_word = np.zeros(self._word_count, bool)
        is_word[self.word_ids[rows]] = True
        pairs = pairs.select(is_word[self._words_by_type[pairs.type_ids]])
        row_keys = self.role_ids[rows] * self._word_count + self.word_ids[rows]
        keys = self._make_keys(pairs)
        order = np.argsort(row_keys)
        groups = order[np.minimum(np.searchsorted(row_keys[order], keys), len(rows) - 1)]
        is_match = row_keys[groups] == keys
        return pairs.select(is_match), groups[is_match]

    def _make_keys(self, pairs: CollocatePairs) -> np.ndarray:
        return pairs.role_ids * self._word_count + self._words_by_type[pairs.type_ids]


class Profile(Generic[Roles]):
    """A row is an index into `collocates`, `scores` and `is_demoted`. A table is addressed by its role's key."""

    def __init__(self, corpus: Corpus, roles: Roles, options: SketchOptions) -> None:
        self.roles = roles
        self.options = options
        self.occurrences = roles.occurrences
        self.frequency = len(self.occurrences.members)
        self._words = corpus.get_strings(roles.word_attribute)
        self._labels = corpus.get_strings(roles.tag_attribute)
        self._kept_pairs: list[CollocatePairs] | None = []
        self.collocates = Collocates(corpus, roles, self._keep_pairs(corpus.resources.get_budget("sketch_pairs")))

        counts = self.collocates.counts
        frequencies = corpus.count_values(roles.word_attribute, self.occurrences.within)[self.collocates.word_ids]
        # One token can be in several pairs, as in "very very big", so the Dice coefficient is capped at 1.
        self.scores = MAX_LOG_DICE + np.log2(np.minimum(2 * counts / (self.frequency + frequencies), 1))
        demoted_labels = corpus.memoize(
            "demoted_labels",
            lambda: np.array([get_universal_tag(label) in _DEMOTED_TAGS for label in self._labels]),
            len(self._labels),
        )
        self.is_demoted = demoted_labels[self.collocates.tag_ids] | roles.find_function_words(
            self.collocates, frequencies
        )

        role_ids, starts = np.unique(self.collocates.role_ids, return_index=True)
        keys = list(map(roles.get_key, role_ids.tolist()))
        self.role_ids = dict(zip(keys, role_ids.tolist(), strict=True))
        self._rows = dict(zip(keys, np.split(np.arange(len(counts)), starts[1:]), strict=False))

        def reduce_by_role(function: np.ufunc, values: np.ndarray) -> dict[str, int]:
            return dict(zip(keys, function.reduceat(values, starts, dtype=np.int64).tolist(), strict=True))

        word_counts = np.where(self.is_demoted, 0, counts)
        self.totals = reduce_by_role(np.add, counts)
        self._word_totals = reduce_by_role(np.add, word_counts)
        self._max_counts = reduce_by_role(np.maximum, counts)
        self._max_word_counts = reduce_by_role(np.maximum, word_counts)
        self._repeated_counts = reduce_by_role(np.add, word_counts > 1)
        self._has_many_repeated = sum(self._repeated_counts.values()) >= _REPEATED_ROWS_PER_SKETCH

    def find_row_pairs(self, rows: np.ndarray) -> tuple[CollocatePairs, np.ndarray]:
        """Return the pairs that `rows` count, and for each an index into `rows`."""
        batches = self.roles.iter_pairs() if self._kept_pairs is None else self._kept_pairs
        parts = [self.collocates.locate_pairs(pairs, rows) for pairs in batches]
        groups = np.concatenate([np.zeros(0, np.int64), *(indexes for _, indexes in parts)])
        return CollocatePairs.concatenate(pairs for pairs, _ in parts), groups

    def get_rows(self, key: str) -> np.ndarray:
        return self._rows.get(key, np.zeros(0, np.int64))

    def get_min_count(self, key: str) -> int:
        """Return `min_count` if it is given, and otherwise 2 if enough collocates occur more than once."""
        if self.options.min_count is not None:
            return self.options.min_count
        has_enough = self._repeated_counts.get(key, 0) >= _REPEATED_ROWS_PER_TABLE
        has_enough |= self._has_many_repeated and not self.options.role_names
        return 2 if has_enough else 1

    def get_min_visible_count(self, key: str) -> int:
        """A request for all rows also gets those that are hidden by default."""
        return self.options.min_count or 1 if self.options.row_count is None else self.get_min_count(key)

    def measure_share(self, key: str) -> float:
        """Return a role's pairs per occurrence of the headword; 0 if it has no visible row that is not demoted."""
        has_visible_word = self._max_word_counts.get(key, 0) >= max(self.get_min_count(key), 1)
        return self._word_totals[key] / self.frequency if has_visible_word else 0

    def has_visible_rows(self, key: str) -> bool:
        return self._max_counts.get(key, 0) >= max(self.get_min_visible_count(key), 1)

    def select_rows(self, key: str) -> list[int]:
        """Return the rows of a table: words, then pronouns and numbers. Ties are in alphabetical order.

        The logDice of a single pair is unreliable, so such rows follow the others unless `min_count` is given.
        """
        rows = self.get_rows(key)
        row_count = self.options.row_count
        is_visible = self.collocates.counts[rows] >= self.get_min_visible_count(key)
        hides_words = self.options.min_count is None and (~is_visible & ~self.is_demoted[rows]).any()
        words, others = (rows[is_visible & (self.is_demoted[rows] == flag)] for flag in (False, True))
        other_count = _MAX_DEMOTED_ROW_COUNT if hides_words else row_count
        return (self._sort_rows(words, row_count) + self._sort_rows(others, other_count))[:row_count]

    def get_words(self, rows: np.ndarray) -> list[str]:
        return self._words.get_texts(self.collocates.word_ids[rows])

    def get_tags(self, rows: np.ndarray) -> list[str]:
        return self._labels.get_texts(self.collocates.tag_ids[rows])

    def _sort_rows(self, rows: np.ndarray, row_count: int | None) -> list[int]:
        tiers = (self.collocates.counts[rows] == 1) & (self.options.min_count is None)
        values = -(self.collocates.counts if self.options.sort == "count" else self.scores)[rows].astype(float)
        if row_count is not None and len(rows) > row_count:
            last = np.lexsort((values, tiers))[row_count - 1]
            is_kept = (tiers < tiers[last]) | ((tiers == tiers[last]) & (values <= values[last]))
            rows = rows[is_kept]
            tiers = tiers[is_kept]
            values = values[is_kept]
        columns = tiers.tolist(), values.tolist(), (-self.scores[rows]).tolist(), self.get_words(rows), rows.tolist()
        return [item[-1] for item in sorted(zip(*columns, strict=True))[:row_count]]

    def _keep_pairs(self, max_bytes: int) -> Iterator[CollocatePairs]:
        """Yield the pairs, and keep them for `find_row_pairs` if they fit in `max_bytes`."""
        pair_count = 0
        for pairs in self.roles.iter_pairs():
            pair_count += len(pairs.role_ids)
            if self._kept_pairs is None or pair_count * _BYTES_PER_PAIR > max_bytes:
                self._kept_pairs = None
            else:
                self._kept_pairs.append(pairs)
            yield pairs


def make_unknown_role_error(role: str, known_roles: list[str]) -> ArgumentError:
    suffix = f"; its roles include: {', '.join(known_roles[:20])}" if known_roles else ""
    return ArgumentError(
        f"the sketch has no role {role!r}{suffix}", "unknown_sketch_role", role=role, roles=known_roles
    )


def _merge_counts(parts: list[SparseValues]) -> SparseValues:
    nonempty = [part for part in parts if len(part.ids)] or parts[:1]
    return nonempty[0] if len(nonempty) == 1 else sum_by_id(*map(np.concatenate, zip(*nonempty, strict=True)))
