"""Maps the feature names of a request to the store's columns. MISC, which has none, is read from the blocks."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable

import numpy as np

from hdstore.annotations import parse_attributes
from hdstore.arrays import factorize_ids
from hdstore.cancellation import check_cancelled
from hdstore.corpus.block_table import iter_blocks
from hdstore.corpus.blocks import Block
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import build_source_column, get_document_index, get_metadata_column
from hdstore.query.pattern import graph
from hdstore.query.pattern.features import (
    ANCHOR_FORM,
    UNDEFINED,
    ColumnFeature,
    FallbackFeature,
    Feature,
    MetadataFeature,
    SpanFeature,
    TreeFeature,
)
from hdstore.query.pattern.limits import make_memory_error
from hdstore.query.pattern.syntax import METADATA, SUBTREE_SIZE_KEY
from hdstore.sentence import ABSENT

EDGE_KEYS = ("label", "1", "2", "deep")
SOURCE_KEY = "source"  # as a metadata key that no sentence defines, it is the source's name
POSITION_KEY = "__id__"
DEPENDENT_COUNT_KEY = "__out__"
_TREE_MEASURES = {
    POSITION_KEY: graph.get_positions,
    DEPENDENT_COUNT_KEY: graph.count_dependents,
    SUBTREE_SIZE_KEY: graph.count_subtree_words,
}
TEXT_KEYS = ("form", "lemma", "upos", "xpos", "textform", "wordform")
_MISC_PREFIX = "__MISC__"
_LABEL_PARTS = re.compile(r"(?P<first>[^:@]*)(?::(?P<second>[^@]*))?(?:@(?P<deep>.*))?")
_MAX_CACHED_FEATURES = 16

_BYTES_PER_TOKEN = 60
_BYTES_PER_VALUE = 200
_SAMPLED_SOURCES = 20


class Schema:
    """A feature that the store lacks is undefined everywhere."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._lexicon = corpus.lexicon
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
        keys = {*self._list_feats_keys(), *_sample_misc_keys(self._corpus)}
        return [*TEXT_KEYS, *sorted(re.sub(r"\[(\w+)\]$", r"__\1", key) for key in keys)]

    def list_metadata_keys(self) -> list[str]:
        return sorted({"sent_id", "text", *get_document_index(self._corpus).list_keys()})

    def _get_cached(self, kind: str, key: str, build: Callable[[str], Feature]) -> Feature:
        if (feature := self._cache.get((kind, key))) is None:
            check_cancelled()
            if len(self._cache) >= _MAX_CACHED_FEATURES:
                self._cache.clear()
            feature = build(key)
            self._cache[kind, key] = feature
        return feature

    def _build_attribute_feature(self, attribute: str) -> Feature:
        value_ids = self._lexicon.get_type_column(attribute)
        texts = self._lexicon.get_strings(attribute)
        return ColumnFeature(self._corpus, "type", value_ids, texts, ANCHOR_FORM if attribute == "form" else UNDEFINED)

    def _build_node_feature(self, key: str) -> Feature:
        corpus = self._corpus
        get_column = self._lexicon.get_type_column
        spellings = self._lexicon.get_strings("form")
        if key in _TREE_MEASURES:
            return TreeFeature(corpus, _TREE_MEASURES[key])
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
            return FallbackFeature(_scan_misc_feature(corpus, key), forms)
        written_key = re.sub(r"(?<=[^\W_])__([^\W_]+)$", r"[\1]", key.removeprefix(_MISC_PREFIX))
        if not key.startswith(_MISC_PREFIX) and written_key in self._list_feats_keys():
            feats, indexes = self._parse_feats()
            return ColumnFeature.from_texts(corpus, "type", (item.get(written_key) for item in feats), indexes)
        return _scan_misc_feature(corpus, written_key)

    def _build_tag_feature(self, key: str) -> Feature:
        """In a constituency tree, `upos` is the derived universal tag and `xpos` is the bracket's tag."""
        lexicon = self._lexicon
        other_key = "pos" if key == "upos" else "upos"
        ids, indexes = factorize_ids(lexicon.get_type_column(key))
        other_ids, other_indexes = factorize_ids(lexicon.get_type_column(other_key))
        texts = lexicon.get_strings(key).get_texts(ids) + lexicon.get_strings(other_key).get_texts(other_ids)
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
        if not column:  # a record's object `meta` gives keys such as meta.genre
            column = get_document_index(corpus).get_column(corpus, f"{METADATA}.{key}", with_sentences=False)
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


def _scan_misc_feature(corpus: Corpus, key: str) -> SpanFeature:
    """Read one MISC key of every token."""
    encoded = key.encode(errors="surrogatepass")
    # The lookbehind follows the key, so that the search skips to the literal. MISC is a line's last field.
    pattern = re.compile(rb"%b(?<=[\t|]%b)(?:=([^|\t\n]*+))?(?=(?:\|[^\t\n]*+)?\n)" % ((re.escape(encoded),) * 2))
    ids: dict[bytes, int] = {}
    parts = [np.zeros((2, 0), np.int64)]
    token_count = 0
    for source in corpus.catalog.list_sources():
        for stored in iter_blocks(corpus.snapshot, source):
            block = stored.block
            check_cancelled()
            if encoded not in (annotations := block.read_annotations()):
                continue
            lines = _list_token_lines(block, annotations)
            matches = [(match.start(), ids.setdefault(match[1] or b"", len(ids))) for match in pattern.finditer(lines)]
            byte_offsets, value_ids = np.array(matches, np.int64).reshape(-1, 2).T
            indexes = np.searchsorted(np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")), byte_offsets)
            parts.append(np.array([corpus.extents.list_token_ids([stored.span])[indexes], value_ids]))
            token_count += len(matches)
            size = token_count * _BYTES_PER_TOKEN + len(ids) * _BYTES_PER_VALUE
            if size > corpus.resources.get_budget("misc_column"):
                raise make_memory_error(f"the values of the MISC key {key!r}")
    token_ids, value_ids = np.concatenate(parts, axis=1)[:, ::-1]  # reversed: of a repeated key, the last value counts
    token_ids, indexes = np.unique(token_ids, return_index=True)
    return SpanFeature(token_ids, token_ids + 1, value_ids[indexes], [value.decode() for value in ids])


def _sample_misc_keys(corpus: Corpus) -> set[str]:
    """Return the MISC keys in the first block of the first few sources."""
    keys: set[str] = set()
    for source in corpus.catalog.list_sources()[:_SAMPLED_SOURCES]:
        for stored in itertools.islice(iter_blocks(corpus.snapshot, source), 1):
            for line in re.split("[\n\0]", stored.block.read_annotations().decode()):
                keys.update(parse_attributes(line.rpartition("\t")[2]))
    return keys


def _list_token_lines(block: Block, annotations: bytes) -> bytes:
    """Return a terminated line for each token, also in the sentences that have no annotations."""
    sentences = annotations.split(b"\0")[:-1]
    if not all(sentences):
        records = block.read_records().split(b"\n\n")
        sentences = [text or b"\n" * record.count(b"\n") for text, record in zip(sentences, records, strict=False)]
    return b"\n".join([*sentences, b""])
