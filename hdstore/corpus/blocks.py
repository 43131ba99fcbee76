"""Blocks: a few dozen consecutive sentences, compressed. Sentences are staged, stored and shipped in this form."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import zstandard
from xxhash import xxh3_128_intdigest

from hdstore.arrays import slice_by_size
from hdstore.sentence import Scheme, SentenceBatch

_MAX_SENTENCE_COUNT = 64
_MAX_TEXT_SIZE = 1 << 18
_LINE_DTYPE = np.dtype("<i8")
_thread_state = threading.local()  # Zstandard contexts are costly to create and not thread-safe


class Block(NamedTuple):
    """The last four fields are Zstandard frames, or empty where no sentence has a value."""

    scheme: Scheme
    token_count: int
    sentence_count: int
    text_size: int  # of records, annotations and comments, decompressed
    lines: bytes  # int64
    ids: bytes  # a JSON list
    records: bytes  # each followed by an empty line
    annotations: bytes  # each followed by a NUL
    comments: bytes  # likewise

    def read_records(self) -> bytes:
        return decompress_frame(self.records)

    def read_annotations(self) -> bytes:
        return decompress_frame(self.annotations) or bytes(self.sentence_count)

    def read_lines(self) -> list[int]:
        return np.frombuffer(self.lines, _LINE_DTYPE).tolist()

    def read_ids(self) -> list[str]:
        return json.loads(decompress_frame(self.ids)) if self.ids else [""] * self.sentence_count

    def read_comments(self) -> list[bytes]:
        return (decompress_frame(self.comments) or bytes(self.sentence_count)).split(b"\0")[:-1]

    def unpack(self) -> SentenceBatch:
        records = self.read_records().split(b"\n\n")[:-1]
        annotations = self.read_annotations().split(b"\0")[:-1]
        return SentenceBatch(
            self.scheme, records, self.read_lines(), self.read_ids(), annotations, self.read_comments()
        )

    def shift_lines(self, offset: int) -> Block:
        return self._replace(lines=(np.frombuffer(self.lines, _LINE_DTYPE) + offset).astype(_LINE_DTYPE).tobytes())


def compress_frame(data: bytes) -> bytes:
    if not hasattr(_thread_state, "compressor"):
        _thread_state.compressor = zstandard.ZstdCompressor(level=1)
    # The library's result keeps an allocation as large as the input, so it is copied.
    return memoryview(_thread_state.compressor.compress(data)).tobytes()


def decompress_frame(data: bytes) -> bytes:
    if not hasattr(_thread_state, "decompressor"):
        _thread_state.decompressor = zstandard.ZstdDecompressor()
    return _thread_state.decompressor.decompress(data) if data else b""


def pack_blocks(batch: SentenceBatch) -> Iterator[Block]:
    sizes = sum(np.fromiter(map(len, texts), np.int64) for texts in (batch.records, batch.annotations, batch.comments))
    for part in slice_by_size(np.maximum(sizes, _MAX_TEXT_SIZE // _MAX_SENTENCE_COUNT), _MAX_TEXT_SIZE):
        records = b"\n\n".join([*batch.records[part], b""])
        ids = batch.ids[part]
        extras = [
            b"\0".join([*texts, b""]) if any(texts) else b""
            for texts in (batch.annotations[part], batch.comments[part])
        ]
        texts = [json.dumps(ids).encode() if any(ids) else b"", records, *extras]
        token_count = int(np.count_nonzero(np.frombuffer(records, np.uint8) == ord("\n"))) - len(ids)
        lines = np.array(batch.lines[part], _LINE_DTYPE).tobytes()
        frames = [text and compress_frame(text) for text in texts]
        yield Block(batch.scheme, token_count, len(ids), sum(map(len, texts)), lines, *frames)


class Digest(NamedTuple):
    """The sum of each record's hash, seeded by its index. Appending sentences continues it."""

    sentence_count: int = 0
    value: int = 0

    def extend(self, records: Iterable[bytes]) -> Digest:
        hashes = [xxh3_128_intdigest(record, seed) for seed, record in enumerate(records, self.sentence_count)]
        return Digest(self.sentence_count + len(hashes), (self.value + sum(hashes)) % 2**128)

    def to_hex(self) -> str:
        return f"{self.value:032x}"
