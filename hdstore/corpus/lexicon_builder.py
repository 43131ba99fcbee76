"""Interns new strings and token types on top of an existing lexicon."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hdstore.arrays import factorize_ids
from hdstore.corpus.lexicon import STORED_ATTRIBUTES, STRING_TABLES, WRITTEN_ATTRIBUTE_COUNT, Lexicon
from hdstore.corpus.relations import get_universal_tag
from hdstore.corpus.strings import StringTable, encode_strings
from hdstore.errors import SourceError
from hdstore.limits import MAX_LABELS
from hdstore.resources import Resources
from hdstore.settings import Settings, fold_apostrophes


class StringInterner(Sequence[str]):
    """The strings of `base`, followed by those that `intern_texts` has added."""

    def __init__(self, base: StringTable) -> None:
        self._base = base
        self._base_count = len(base)
        self._indexes: dict[str, int] = defaultdict(itertools.count().__next__)  # of each text seen, into `_ids`
        self._ids = np.zeros(0, np.int32)
        self.new_texts: list[str] = []
        self.text_size = base.byte_count

    def __len__(self) -> int:
        return self._base_count + len(self.new_texts)

    def __getitem__(self, id: Any) -> Any:
        return self._base[id] if id < self._base_count else self.new_texts[id - self._base_count]

    def get_texts(self, sorted_ids: np.ndarray) -> list[str]:
        split = int(np.searchsorted(sorted_ids, self._base_count))
        new_indexes = (sorted_ids[split:] - self._base_count).tolist()
        return [*self._base.get_texts(sorted_ids[:split]), *map(self.new_texts.__getitem__, new_indexes)]

    def intern_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return the int32 id of each text."""
        indexes = np.fromiter(map(self._indexes.__getitem__, texts), np.intp, len(texts))
        if unseen := list(itertools.islice(reversed(self._indexes), len(self._indexes) - len(self._ids)))[::-1]:
            ids = self._base.find_ids(unseen)
            new_texts = list(itertools.compress(unseen, (ids < 0).tolist()))
            ids[ids < 0] = np.arange(len(self), len(self) + len(new_texts))
            self._ids = np.concatenate([self._ids, ids], dtype=np.int32)
            self.new_texts += new_texts
            self.text_size += sum(map(len, new_texts))
        return self._ids.take(indexes)


class LexiconBuilder:
    """Not thread-safe."""

    def __init__(self, base: Lexicon, settings: Settings, resources: Resources) -> None:
        self._base = base
        self._settings = settings
        self.interners = {table: StringInterner(base.get_table(table)) for table in STRING_TABLES}
        self._max_text_size = resources.get_budget("lexicon_text")
        self._new_types = np.zeros((len(STORED_ATTRIBUTES), 0), "<i4")

    def intern_types(self, text: bytes) -> np.ndarray:
        """Return the int32 id of each line's type. No earlier call may have had it.

        A line has the written attributes, joined by tabs.
        """
        fields = text.replace(b"\n", b"\t").decode().split("\t")
        tables = list(STORED_ATTRIBUTES.values())[:WRITTEN_ATTRIBUTE_COUNT]
        columns = (fields[index:-1:WRITTEN_ATTRIBUTE_COUNT] for index in range(WRITTEN_ATTRIBUTE_COUNT))
        pairs = zip(tables, columns, strict=True)
        written = np.array([self.interners[table].intern_texts(texts) for table, texts in pairs], "<i4")
        return self._intern_keys(np.vstack([written, np.zeros_like(written[0])]))

    def intern_prefixed_types(self, type_ids: np.ndarray, prefixes: Sequence[str]) -> np.ndarray:
        """Return the int32 id of each type of `type_ids` with its prefix. Call this once."""
        pairs = np.array([type_ids, self.interners["spellings"].intern_texts(prefixes)], "<i4")
        (distinct_ids, prefix_ids), indexes = np.unique(pairs, axis=1, return_inverse=True)
        written = [
            self.get_type_values(name, distinct_ids) for name in list(STORED_ATTRIBUTES)[:WRITTEN_ATTRIBUTE_COUNT]
        ]
        return self._intern_keys(np.vstack([*written, prefix_ids]))[indexes.ravel()]

    def translate_ids(self, other: Lexicon, table: str, ids: np.ndarray) -> np.ndarray:
        """Return the int32 id here of each of another lexicon's string ids."""
        distinct, indexes = factorize_ids(ids.ravel())
        return (
            self.interners[table].intern_texts(other.get_table(table).get_texts(distinct))[indexes].reshape(ids.shape)
        )

    def translate_types(self, other: Lexicon, type_ids: np.ndarray) -> np.ndarray:
        """Likewise for the type ids of a lexicon with the same settings. Call this once, and intern no other types."""
        distinct, indexes = factorize_ids(type_ids)
        types = np.array([other.get_type_column(attribute)[distinct] for attribute in STORED_ATTRIBUTES], "<i4")
        for table in set(STORED_ATTRIBUTES.values()):
            rows = [name == table for name in STORED_ATTRIBUTES.values()]
            types[rows] = self.translate_ids(other, table, types[rows])
        ids = self._base.find_type_ids(types)
        ids[ids < 0] = self._append_types(types[:, ids < 0])
        return ids[indexes]

    def get_type_values(self, attribute: str, type_ids: np.ndarray) -> np.ndarray:
        is_new = type_ids >= self._base.type_count
        values = np.empty(len(type_ids), np.int32)
        values[~is_new] = self._base.get_type_column(attribute)[type_ids[~is_new]]
        values[is_new] = self._new_types[
            list(STORED_ATTRIBUTES).index(attribute), type_ids[is_new] - self._base.type_count
        ]
        return values

    def build_arrays(self) -> dict[str, np.ndarray]:
        """Return the new strings and types, as the arrays of a lexicon entry."""
        arrays = {table: encode_strings(new.new_texts) for table, new in self.interners.items() if new.new_texts}
        return arrays | ({"types": self._new_types} if self._new_types.size else {})

    def check_limits(self) -> None:
        if len(self.interners["labels"]) > MAX_LABELS + 1:
            raise SourceError(f"the sentences exceed the limit of {MAX_LABELS:,} distinct tags and relations", "limit")
        if sum(interner.text_size for interner in self.interners.values()) > self._max_text_size:
            message = f"the distinct words exceed {self._max_text_size:,} bytes, the limit for this memory budget"
            raise SourceError(message, "memory_limit")

    def _intern_keys(self, keys: np.ndarray) -> np.ndarray:
        """`keys` has a row for each key attribute, and distinct columns."""
        ids = self._base.find_type_ids(keys)
        if (is_new := ids < 0).any():
            ids[is_new] = self._append_types(np.vstack([keys[:, is_new], *self._derive_columns(keys[:, is_new])]))
        return ids

    def _append_types(self, types: np.ndarray) -> np.ndarray:
        first_id = self._base.type_count + self._new_types.shape[1]
        self._new_types = np.hstack([self._new_types, types])
        return first_id + np.arange(types.shape[1])

    def _derive_columns(self, type_keys: np.ndarray) -> list[np.ndarray]:
        """Return the ids of the derived attributes, in the order of `STORED_ATTRIBUTES`. Id 0 is an absent value."""
        forms, lemmas, upos_tags, xpos_tags, _, multiwords, _, prefixes = type_keys
        spelling_ids, indexes = factorize_ids(np.concatenate([forms, np.where(lemmas, lemmas, forms), multiwords]))
        form_indexes, lemma_indexes, multiword_indexes = indexes.reshape(3, -1)
        words = list(map(self._settings.normalize, self.interners["spellings"].get_texts(spelling_ids)))
        keys = self.interners["spellings"].intern_texts(list(map(fold_apostrophes, words)))
        used_indexes, word_indexes = factorize_ids(lemma_indexes if self._settings.lemmas else form_indexes)
        word_ids = self.interners["words"].intern_texts(list(map(words.__getitem__, used_indexes.tolist())))
        lemma_keys = keys[lemma_indexes]
        if len(prefixed := np.flatnonzero(prefixes)):
            spellings = self.interners["spellings"]
            pairs = zip(prefixes[prefixed].tolist(), lemma_keys[prefixed].tolist(), strict=True)
            texts = [self._settings.make_search_key(spellings[prefix] + spellings[lemma]) for prefix, lemma in pairs]
            lemma_keys[prefixed] = spellings.intern_texts(texts)
        tags = upos_tags.copy()
        tags[upos_tags == 0] = self._map_labels("features", xpos_tags[upos_tags == 0], str)
        universal_tags = self._map_labels("labels", tags, get_universal_tag)
        return [
            word_ids[word_indexes],
            keys[form_indexes],
            lemma_keys,
            keys[used_indexes[word_indexes]],
            keys[multiword_indexes],
            tags,
            universal_tags,
        ]

    def _map_labels(self, table: str, ids: np.ndarray, function: Callable[[str], str]) -> np.ndarray:
        """Return the label id of `function` applied to each string of `table`."""
        distinct, indexes = factorize_ids(ids)
        labels = list(map(function, self.interners[table].get_texts(distinct)))
        return self.interners["labels"].intern_texts(labels)[indexes]
