"""Reads MISC, which has no column, from the stored blocks."""

from __future__ import annotations

import itertools
import re

import numpy as np

from hdstore.annotations import parse_attributes
from hdstore.corpus.block_table import iter_blocks
from hdstore.corpus.blocks import Block
from hdstore.corpus.corpus import Corpus
from hdstore.query.pattern.features import SpanFeature
from hdstore.query.pattern.limits import Deadline, make_memory_error

_BYTES_PER_TOKEN = 60
_BYTES_PER_VALUE = 200
_SAMPLED_SOURCES = 20


def scan_misc_feature(corpus: Corpus, key: str, deadline: Deadline) -> SpanFeature:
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
            deadline.check()
            if encoded not in (annotations := block.read_annotations()):
                continue
            lines = _list_token_lines(block, annotations)
            matches = [(match.start(), ids.setdefault(match[1] or b"", len(ids))) for match in pattern.finditer(lines)]
            byte_offsets, value_ids = np.array(matches, np.int64).reshape(-1, 2).T
            indexes = np.searchsorted(np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")), byte_offsets)
            parts.append(np.array([corpus.extents.list_token_ids([stored.span])[indexes], value_ids]))
            token_count += len(matches)
            if token_count * _BYTES_PER_TOKEN + len(ids) * _BYTES_PER_VALUE > corpus.resources.get_budget(
                "misc_column"
            ):
                raise make_memory_error(f"the values of the MISC key {key!r}")
    token_ids, value_ids = np.concatenate(parts, axis=1)[:, ::-1]  # reversed: of a repeated key, the last value counts
    token_ids, indexes = np.unique(token_ids, return_index=True)
    return SpanFeature(token_ids, token_ids + 1, value_ids[indexes], [value.decode() for value in ids])


def sample_misc_keys(corpus: Corpus) -> set[str]:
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
