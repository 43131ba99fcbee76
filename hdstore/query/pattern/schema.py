"""Maps the feature names of a request to the store's columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

import numpy as np

from hdstore.annotations import parse_attributes
from hdstore.arrays import factorize_ids
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import build_source_column, get_document_index, get_metadata_column
from hdstore.query.pattern.features import (
    ANCHOR_FORM,
    UNDEFINED,
    ColumnFeature,
    FallbackFeature,
    Feature,
    MetadataFeature,
)
from hdstore.query.pattern.limits import Deadline
from hdstore.query.pattern.misc import sample_misc_keys, scan_misc_feature
from hdstore.sentence import ABSENT

EDGE_KEYS = ("label", "1", "2", "deep")
SOURCE_KEY = "source"  # as a metadata key that no sentence defines, it is the source's name
_COLUMN_KEYS = ("form", "lemma", "upos", "xpos", "textform", "wordform")
_MISC_PREFIX = "__MISC__"
_LABEL_PARTS = re.compile(r"(?P<first>[^:@]*)(?::(?P<second>[^@]*))?(?:@(?P<deep>.*))?")
_MAX_CACHED_FEATURES = 16


class Schema:
    """A feature that the store lacks is undefined everywhere."""

    def __init__(self, corpus: Corpus, deadline: Deadline) -> None:
        self._corpus = corpus
        self._lexicon = corpus.lexicon
        self._deadline = deadline
        self._cache: dict[tuple[str, str], Feature] = corpus.memoize("pattern_features", dict)

    def get_node_feature(self, key: str) -> Feature:
        return self._get_cached("node", key, self._build_node_feature)

    def get_edge_feature(self, key: str) -> Feature:
        """An edge's features are those of its dependent node."""
        return self._get_cached("edge", key, self._build_edge_feature)

    def get_metadata_feature(self, key: str) -> Feature:
        return self._get_cached("metadata", key, self._build_metadata_feature)

    def get_attribute_feature(self, attribute: str) -> Feature:
        """Return a type attribute of the lexicon as it is, so that "_" is a value."""
        return self._get_cached("attribute", attribute, self._build_attribute_feature)

    def list_node_keys(self) -> list[str]:
        keys = {*self._list_feats_keys(), *sample_misc_keys(self._corpus)}
        return [*_COLUMN_KEYS, *sorted(re.sub(r"\[(\w+)\]$", r"__\1", key) for key in keys)]

    def list_metadata_keys(self) -> list[str]:
        return sorted({"sent_id", "text", *get_document_index(self._corpus).list_keys()})

    def _get_cached(self, kind: str, key: str, build: Callable[[str], Feature]) -> Feature:
        if (feature := self._cache.get((kind, key))) is None:
            self._deadline.check()
            if len(self._cache) >= _MAX_CACHED_FEATURES:
                self._cache.clear()
            feature = self._cache[kind, key] = build(key)
        return feature

    def _build_attribute_feature(self, attribute: str) -> Feature:
        value_ids = self._lexicon.get_type_column(attribute)
        texts = self._lexicon.get_strings(attribute)
        return ColumnFeature(self._corpus, "type", value_ids, texts, ANCHOR_FORM if attribute == "form" else UNDEFINED)

    def _build_node_feature(self, key: str) -> Feature:
        corpus = self._corpus
        get_column = self._lexicon.get_type_column
        spellings = self._lexicon.get_strings("form")
        if key == "form":
            return self.get_attribute_feature(key)
        if key == "lemma":
            return ColumnFeature(corpus, "type", np.where(get_column(key), get_column(key), UNDEFINED), spellings)
        if key in ("upos", "xpos"):
            return self._build_tag_feature(key)
        if key == "textform":  # "_" for the later words of a multiword token, whose `multiword` is empty
            multiwords = get_column("multiword")
            value_ids = np.where(multiwords == spellings.find_ids([""])[0], 0, multiwords)
            return ColumnFeature(corpus, "type", np.where(multiwords, value_ids, get_column("form")), spellings)
        if key == "wordform":
            forms = ColumnFeature(corpus, "type", get_column("form"), spellings)
            return FallbackFeature(scan_misc_feature(corpus, key, self._deadline), forms)
        written_key = re.sub(r"(?<=[^\W_])__([^\W_]+)$", r"[\1]", key.removeprefix(_MISC_PREFIX))
        if not key.startswith(_MISC_PREFIX) and written_key in self._list_feats_keys():
            feats, indexes = self._parse_feats()
            return ColumnFeature.from_texts(corpus, "type", (item.get(written_key) for item in feats), indexes)
        return scan_misc_feature(corpus, written_key, self._deadline)

    def _build_tag_feature(self, key: str) -> Feature:
        """In a constituency tree, `upos` is the derived universal tag and `xpos` is the bracket's tag."""
        lexicon = self._lexicon
        attributes = (key, "pos" if key == "upos" else "upos")
        (ids, indexes), (other_ids, other_indexes) = (
            factorize_ids(lexicon.get_type_column(name)) for name in attributes
        )
        texts = lexicon.get_strings(key).get_texts(ids) + lexicon.get_strings(attributes[1]).get_texts(other_ids)
        is_constituency = lexicon.get_type_column("scheme") == lexicon.get_strings("scheme").find_ids(["constituency"])
        indexes = np.where(is_constituency, other_indexes + len(ids), indexes)
        return ColumnFeature.from_texts(
            self._corpus, "type", (None if text == ABSENT else text for text in texts), indexes
        )

    def _build_edge_feature(self, key: str) -> Feature:
        """`a:b@c` has the features 1=a, 2=b and deep=c."""
        labels: Iterable[str | None] = self._lexicon.get_strings("deprel")
        if key != "label":
            group = {"1": "first", "2": "second", "deep": "deep"}.get(key)
            labels = [
                (group and (match := _LABEL_PARTS.fullmatch(label or "")) and match[group]) or None for label in labels
            ]
        return ColumnFeature.from_texts(self._corpus, "deprel", labels, np.arange(self._lexicon.count_ids("deprel")))

    def _build_metadata_feature(self, key: str) -> Feature:
        corpus = self._corpus
        column = get_metadata_column(corpus, key)
        if key == SOURCE_KEY and not column:
            column = build_source_column(corpus)
        return MetadataFeature(column)

    def _parse_feats(self) -> tuple[list[dict[str, str]], np.ndarray]:
        """Return the distinct FEATS, and each type's index among them. Those of removed text are empty."""

        def parse_distinct() -> tuple[list[dict[str, str]], np.ndarray]:
            is_live = self._lexicon.get_counts("type") > 0
            ids, indexes = factorize_ids(self._lexicon.get_type_column("feats") * is_live)
            return list(map(parse_attributes, self._lexicon.get_strings("feats").get_texts(ids))), indexes

        return self._corpus.memoize("pattern_feats", parse_distinct)

    def _list_feats_keys(self) -> set[str]:
        return set().union(*self._parse_feats()[0])
