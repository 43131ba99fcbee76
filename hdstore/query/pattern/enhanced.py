"""Enhanced dependencies (DEPS), which Grew adds to the graph as edges labelled `E:`. They are not searched here."""

from __future__ import annotations

import re

import numpy as np

from hdstore.arrays import sample_evenly
from hdstore.corpus.block_table import find_block
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.pattern.syntax import FeatureTest, Regex

ENHANCED_KEY = "enhanced"
ENHANCED_PREFIX = "E:"
ENHANCED_NOTICE = (
    "the corpus has enhanced dependencies, and only the basic tree is searched, so Grew's count may differ; "
    "an exact label, or !enhanced in the edge, selects the same edges in both"
)
_PREFIX_IN_REGEX = re.compile(r"(?<![\w\\])E\\?:")
_DEPS_FIELD = re.compile(rb"\t[0-9][0-9.]*+:[^\t\n]++\t")
_MAX_SAMPLED_SOURCES = 200


def requires_enhanced_edge(test: FeatureTest) -> bool:
    """Return whether a test of an edge names an enhanced dependency."""
    if test.key == ENHANCED_KEY:
        return test.operator != "!"
    return test.key == "label" and any(
        _PREFIX_IN_REGEX.search(value.source) if isinstance(value, Regex) else value.startswith(ENHANCED_PREFIX)
        for value in test.values or ()
    )


def has_enhanced_dependencies(corpus: Corpus, within: TokenRanges) -> bool:
    """Return whether `within` has DEPS. One block is read of each source, or of an even sample of many sources."""
    extent_starts = corpus.extents.starts
    token_ids = np.union1d(within.starts, extent_starts[within.contains(extent_starts)])
    source_ids, offsets = corpus.extents.locate_tokens(token_ids)
    results: dict[tuple[int, int], bool] = corpus.memoize("enhanced_blocks", dict)
    for index in sample_evenly(np.unique(source_ids, return_index=True)[1], _MAX_SAMPLED_SOURCES).tolist():
        source = corpus.catalog.sources[int(source_ids[index])]
        key = source.id, int(offsets[index])
        if source.scheme == "dependency" and key not in results:
            annotations = find_block(corpus.snapshot, source, key[1]).block.read_annotations()
            results[key] = bool(_DEPS_FIELD.search(annotations))
        if results.get(key):
            return True
    return False
