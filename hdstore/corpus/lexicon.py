"""The lexicon: interned strings, token types, and their frequencies.

A token type is a distinct combination of form, lemma, UPOS, XPOS, FEATS, multiword form, scheme and separated
prefix. A token stores only its type's id, and every attribute in `TYPE_ATTRIBUTES` is a column of the type table.

A lexicon is an immutable sequence of entries, each a set of arrays that one write appended. Merging entries is
concatenation.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from hdstore.arrays import sum_by_id
from hdstore.corpus.inflections import BaseForms
from hdstore.corpus.strings import StringSegment, StringTable, encode_strings
from hdstore.resources import Resources
from hdstore.sentence import ABSENT, Scheme

SCHEMES: tuple[Scheme, ...] = ("dependency", "constituency", "linear")
STRING_TABLES = ("words", "spellings", "labels", "features", "relations")

# Each attribute, and the string table that its ids index.
STORED_ATTRIBUTES = {
    # As written. These identify the type.
    "form": "spellings",
    "lemma": "spellings",
    "upos": "labels",  # in a constituency tree, the bracket's tag
    "xpos": "features",
    "feats": "features",
    "multiword": "spellings",  # see sentence.py
    "scheme": "features",
    # From the tree. It identifies the type too.
    "prefix": "spellings",  # of a verb whose prefix is another token; see relations/separable.py
    # Derived.
    "word": "words",  # the word of the memory vectors: the normalized form, or lemma under the setting `lemmas`
    "form_key": "spellings",  # `Settings.make_search_key` of the form
    "stored_lemma_key": "spellings",  # likewise of the prefix and the lemma, or the form where there is no lemma
    "word_key": "spellings",
    "multiword_key": "spellings",
    "tag": "labels",  # the tag of the memory vectors: UPOS, or XPOS where there is none
    "pos": "labels",  # that tag mapped to a universal one
}
WRITTEN_ATTRIBUTE_COUNT = 7
_KEY_ATTRIBUTE_COUNT = 8  # those that identify a type
# The lemma of every query: the stored one, or one that `inflections.py` infers from the words of the store.
TYPE_ATTRIBUTES = STORED_ATTRIBUTES | {"lemma_key": "spellings"}
ATTRIBUTES = TYPE_ATTRIBUTES | {"deprel": "labels", "relation": "relations"}

# An entry has an (id, increment) array of each of these names, and a (page, checksum) array for tokens and postings.
COUNTED_ATTRIBUTES = ("type", "word", "deprel")

Arrays = Mapping[str, np.ndarray]
_TYPE_ROWS = {attribute: row for row, attribute in enumerate(STORED_ATTRIBUTES)}

_CACHED_BYTES_PER_TYPE = 500  # a dictionary entry, and about two decoded and indexed strings
_MIN_LARGE_BATCH_TOKENS = 50_000  # fewer need too little memory to justify rebuilding the caches


class LexiconEntry:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._segments: dict[str, StringSegment] = {}

    def get_segment(self, table: str) -> StringSegment:
        if table not in self._segments:
            self._segments[table] = StringSegment(self.arrays[table])
        return self._segments[table]

    @cached_property
    def type_count(self) -> int:
        return self.arrays["types"].shape[1] if "types" in self.arrays else 0

    @cached_property
    def type_indexes(self) -> dict[bytes, int]:
        """Each type's index in this entry, keyed by the bytes of its key attributes' ids."""
        return dict(zip(_pack_type_keys(self.arrays["types"]), range(self.type_count), strict=True))


def _pack_type_keys(types: np.ndarray) -> list[bytes]:
    rows = np.ascontiguousarray(types[:_KEY_ATTRIBUTE_COUNT].T, "<i4")
    return rows.view(f"V{rows.itemsize * _KEY_ATTRIBUTE_COUNT}").ravel().tolist()


def merge_entries(entries: Sequence[LexiconEntry]) -> LexiconEntry:
    merged = {}
    for name in sorted({name for entry in entries for name in entry.arrays}):
        parts = [entry.arrays[name] for entry in entries if name in entry.arrays]
        values = np.concatenate(parts, axis=1 if name == "types" else 0)
        if name.endswith("_counts"):
            values = np.column_stack(sum_by_id(values[:, 0], values[:, 1]))
        elif name.endswith("_checksums"):  # a page's latest checksum replaces the earlier ones
            values = values[::-1][np.unique(values[::-1, 0], return_index=True)[1]]
        merged[name] = values
    return LexiconEntry(merged)


_ROOT_ENTRY = LexiconEntry({table: encode_strings([ABSENT]) for table in STRING_TABLES})


class Lexicon:
    """Arrays that it returns are shared; do not modify them."""

    def __init__(self, entries: Sequence[LexiconEntry] = ()) -> None:
        self.entries = list(entries)
        self.type_count = sum(entry.type_count for entry in entries)
        self._tables: dict[str, StringTable] = {}
        self._columns: dict[str, tuple[int, np.ndarray]] = {}  # by attribute: entries applied, and the result
        self._counts: dict[str, np.ndarray] = {}
        self._folded: dict[str, tuple[int, np.ndarray]] = {}  # by array name: entries applied, and the result
        self._base_forms = BaseForms()  # of this lexicon, or of one that it extends

    def extend(self, entries: Sequence[LexiconEntry]) -> Lexicon:
        """Return a lexicon with further entries, which reuses what this one has computed."""
        extended = Lexicon([*self.entries, *entries])
        extended._folded = dict(self._folded)
        extended._columns = dict(self._columns)
        extended._base_forms = self._base_forms
        for name, table in list(self._tables.items()):
            extended._tables[name] = table.extend(
                [entry.get_segment(name) for entry in entries if name in entry.arrays]
            )
        return extended

    def limit_caches(self, token_count: int, resources: Resources) -> None:
        """Before a large batch of `token_count` tokens, free large caches of strings. They are rebuilt on demand."""
        is_large = self.type_count * _CACHED_BYTES_PER_TYPE > resources.get_budget("lexicon_caches")
        if is_large and token_count >= _MIN_LARGE_BATCH_TOKENS:
            for table in list(self._tables.values()):
                table.clear_caches()
            for entry in self.entries:
                entry.__dict__.pop("type_indexes", None)

    def get_table(self, table: str) -> StringTable:
        if table not in self._tables:
            entries = (entry for entry in (_ROOT_ENTRY, *self.entries) if table in entry.arrays)
            self._tables[table] = StringTable([entry.get_segment(table) for entry in entries])
        return self._tables[table]

    def get_strings(self, attribute: str) -> StringTable:
        """Return the table that the ids of `attribute` index. Attributes share tables, and removal leaves strings in
        them, so test `get_counts` to know whether a value occurs."""
        return self.get_table(ATTRIBUTES[attribute])

    def get_type_column(self, attribute: str) -> np.ndarray:
        """Return the int32 id of `attribute` for each type."""
        if attribute == "lemma_key":
            return self._lemma_ids
        entry_count, column = self._columns.get(attribute, (0, np.zeros(0, np.int32)))
        if len(column) < self.type_count:
            parts = [
                entry.arrays["types"][_TYPE_ROWS[attribute]] for entry in self.entries[entry_count:] if entry.type_count
            ]
            column = np.concatenate([column, *parts])
            self._columns[attribute] = len(self.entries), column
        return column

    def get_counts(self, attribute: str) -> np.ndarray:
        """Return the int64 token count for each id of "type", "deprel" or a type attribute."""
        if attribute not in self._counts:
            if attribute in COUNTED_ATTRIBUTES:
                self._counts[attribute] = self._fold_entries(f"{attribute}_counts", self.count_ids(attribute), True)
            else:
                self._counts[attribute] = self.sum_by_attribute(attribute, self.get_counts("type"))
        return self._counts[attribute]

    def count_ids(self, attribute: str) -> int:
        return self.type_count if attribute == "type" else len(self.get_strings(attribute))

    def sum_by_attribute(self, attribute: str, type_counts: np.ndarray) -> np.ndarray:
        return np.bincount(self.get_type_column(attribute), type_counts, self.count_ids(attribute)).astype(np.int64)

    def get_page_checksums(self, kind: str, page_count: int) -> np.ndarray:
        return self._fold_entries(f"{kind}_checksums", page_count, False)

    def find_types(self, attribute: str, ids: np.ndarray) -> np.ndarray:
        """Return the sorted ids of the types whose `attribute` is one of `ids`."""
        column = self.get_type_column(attribute)
        if len(ids) == 1:
            return np.flatnonzero(column == int(ids[0]))
        is_selected = np.zeros(self.count_ids(attribute), bool)
        is_selected[ids] = True
        return np.flatnonzero(is_selected.take(column))

    def find_type_ids(self, keys: np.ndarray) -> np.ndarray:
        """Return the type id, or -1, for each column of ids of the key attributes."""
        ids = np.full(keys.shape[1], -1, np.int32)
        first_id = 0
        missing = list(enumerate(_pack_type_keys(keys))) if self.type_count else []
        for entry in self.entries:
            if missing and entry.type_count:
                indexes = entry.type_indexes
                if found := {column: first_id + indexes[key] for column, key in missing if key in indexes}:
                    ids[list(found)] = list(found.values())
                    missing = [item for item in missing if item[0] not in found]
            first_id += entry.type_count
        return ids

    @cached_property
    def _lemma_ids(self) -> np.ndarray:
        base_forms = self._base_forms.extend(self)
        self._base_forms = base_forms
        return base_forms.infer_lemma_ids(self)

    def _fold_entries(self, name: str, size: int, accumulate: bool) -> np.ndarray:
        """Apply each entry's (index, value) rows to an array of `size` elements, by addition or by assignment."""
        applied_count, previous = self._folded.get(name, (0, np.zeros(0, np.int64)))
        updates = [entry.arrays[name] for entry in self.entries[applied_count:] if name in entry.arrays]
        if not updates and len(previous) == size:
            return previous
        result = np.zeros(size, np.int64)
        result[: len(previous)] = previous
        for rows in updates:
            result[rows[:, 0]] = result[rows[:, 0]] + rows[:, 1] if accumulate else rows[:, 1]
        self._folded[name] = len(self.entries), result
        return result
