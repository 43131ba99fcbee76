"""Sentences that have been read and compressed, but not yet stored. A bad file fails before any of it is written."""

from __future__ import annotations

import json
import re
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128, xxh3_128_hexdigest

from hdstore.corpus.blocks import Block, Digest, decompress_frame, pack_blocks
from hdstore.corpus.documents import DocumentRow, make_document_id
from hdstore.metadata import DOCUMENT_ID_KEY, StoredMetadata, format_value
from hdstore.resources import Resources
from hdstore.results.report import Report
from hdstore.sentence import Scheme, SentenceBatch, parse_comment_metadata

_SENTENCE_KEYS = re.compile(r"sent_id|text|text_.*|translit|newpar.*|global\..*")
_FIRST_BLOB_FIELD = Block._fields.index("lines")


def may_describe_document(comment_key: str) -> bool:
    """Return False for the standard keys of a sentence, which describe it even beside `# newdoc`."""
    return not _SENTENCE_KEYS.fullmatch(comment_key)


class BlockSpool:
    """Holds staged blocks: in memory up to a share of the budget, and then in an unnamed file in `directory`."""

    def __init__(self, directory: Path, resources: Resources) -> None:
        self._directory = directory
        self._free_bytes = resources.get_budget("staged_blocks")
        self._file = tempfile.SpooledTemporaryFile(1, dir=str(directory))  # noqa: SIM115
        self._lock = threading.Lock()

    def add_block(self, block: Block) -> Block | Callable[[], Block]:
        """Return the block, or a function that reads it back."""
        header = block[:_FIRST_BLOB_FIELD]
        blobs = block[_FIRST_BLOB_FIELD:]
        sizes = list(map(len, blobs))  # type: ignore[arg-type]
        with self._lock:
            self._free_bytes -= sum(sizes)
            if self._free_bytes > 0:
                return block
            offset = self._file.seek(0, 2)
            self._file.writelines(blobs)  # type: ignore[arg-type]

        def read_block() -> Block:
            with self._lock:
                self._file.seek(offset)
                return Block._make([*header, *map(self._file.read, sizes)])

        return read_block

    def close(self) -> None:
        self._file.close()


class DocumentStart(NamedTuple):
    token_offset: int
    sentence_offset: int
    line: int
    metadata: StoredMetadata | None  # None where the input declares no document
    assigned_id: str  # for a document that declares no id
    header: dict[str, str]  # the sentence's own comments, if it has a `# newdoc` line


@dataclass
class StagedSource:
    name: str
    path: str | None = None
    member: str = ""
    stamp: str | None = None
    parser: str | None = None
    metadata: StoredMetadata = field(default_factory=dict)  # that the import assigns to the source
    report: Report = field(default_factory=Report)  # the reader's errors
    html_line: int | None = None  # see `ErrorLog`
    scheme: Scheme = "constituency"
    digest: Digest = field(default_factory=Digest)
    first_digest: str = "0"
    token_count: int = 0
    last_line: int = 0
    blocks: list[Block | Callable[[], Block]] = field(default_factory=list)
    document_starts: list[DocumentStart] = field(default_factory=list)
    content_digest: str | None = None  # of a file
    header_keys: set[str] = field(default_factory=set)  # comment keys that occur only beside `# newdoc`

    @property
    def sentence_count(self) -> int:
        return self.digest.sentence_count

    def add_batch(self, batch: SentenceBatch, spool: BlockSpool | None = None) -> None:
        starts: dict[int, StoredMetadata | None] = {**batch.documents}
        if not self.token_count:
            self.scheme = batch.scheme
            self.first_digest = Digest().extend(batch.records[:1]).to_hex()
            starts.setdefault(0, None)
        lengths = [record.count(b"\n") + 1 for record in batch.records[: max(starts, default=0)]]
        offsets = np.cumsum([self.token_count, *lengths]).tolist()
        for index, metadata in sorted(starts.items()):
            comments = batch.comments[index]
            header = parse_comment_metadata(comments) if b"newdoc" in comments else {}
            assigned_id = make_document_id(batch.records[index])
            self.document_starts.append(
                DocumentStart(
                    offsets[index], self.sentence_count + index, batch.lines[index], metadata, assigned_id, header
                )
            )
        self.digest = self.digest.extend(batch.records)
        self.last_line = batch.lines[-1]
        for block in pack_blocks(batch):
            self.token_count += block.token_count
            self.blocks.append(spool.add_block(block) if spool else block)

    def compute_summary(self) -> None:
        """Compute what follows from all the batches. A reader's thread calls this, to spare the writer's."""
        keys = {key for start in self.document_starts for key in start.header if may_describe_document(key)}
        self.header_keys = keys - self.find_sentence_keys(keys)
        self.content_digest = self.compute_content_digest(self.sentence_count) if self.path else None

    def iter_blocks(self, first_sentence: int = 0, sentence_stop: int | None = None) -> Iterator[Block]:
        stop = self.sentence_count if sentence_stop is None else sentence_stop
        start = 0
        for item in self.blocks:
            if start >= stop:
                break
            block = item if isinstance(item, Block) else item()
            if first_sentence <= start and start + block.sentence_count <= stop:
                yield block
            elif first_sentence < start + block.sentence_count:
                yield from pack_blocks(block.unpack()[max(first_sentence - start, 0) : stop - start])
            start += block.sentence_count

    def extend_digest(self, digest: Digest, sentence_count: int | None = None) -> Digest:
        """Continue `digest` with the first `sentence_count` sentences, or with all."""
        for block in self.iter_blocks(0, sentence_count):
            digest = digest.extend(block.read_records().split(b"\n\n")[:-1])
        return digest

    def compute_content_digest(self, sentence_count: int) -> str:
        """Return two digests of the first sentences, joined by a dash: of their content, and of their lines."""
        records, annotations, comments, ids, lines = (xxh3_128() for _ in range(5))
        for block in self.iter_blocks(0, sentence_count):
            records.update(block.read_records())
            annotations.update(block.read_annotations())
            comments.update(decompress_frame(block.comments) or bytes(block.sentence_count))
            ids.update("\n".join([*block.read_ids(), ""]).encode(errors="surrogatepass"))
            lines.update(block.lines)
        documents = [
            (start.sentence_offset, start.metadata or {})
            for start in self.document_starts
            if start.sentence_offset < sentence_count
        ]
        parts = [part.digest() for part in (records, annotations, comments, ids)]
        return f"{xxh3_128_hexdigest(b''.join([*parts, json.dumps(documents).encode()]))}-{lines.hexdigest()[:16]}"

    def find_sentence_keys(self, keys: set[str]) -> set[str]:
        """Return those of `keys` that the comments of a sentence without `# newdoc` have."""
        remaining = set(keys)
        for block in self.iter_blocks() if keys else ():
            for comments in block.read_comments():
                if b"newdoc" not in comments and any(key.encode() in comments for key in remaining):
                    remaining -= parse_comment_metadata(comments).keys()
                    if not remaining:
                        return keys
        return keys - remaining

    def list_documents(self, source_id: int) -> list[DocumentRow]:
        """Return rows with the offsets and lines of this input. Their ids may repeat."""
        stops = [start[:2] for start in self.document_starts[1:]] + [(self.token_count, self.sentence_count)]
        rows = []
        for start, (token_stop, sentence_stop) in zip(self.document_starts, stops, strict=True):
            header = {key: value for key, value in start.header.items() if key in self.header_keys}
            header.pop(DOCUMENT_ID_KEY, None)
            metadata = header | (start.metadata or {})
            declared_id = metadata.get(DOCUMENT_ID_KEY)
            id = start.assigned_id if declared_id in (None, "") else format_value(declared_id)
            token_count = token_stop - start.token_offset
            sentence_count = sentence_stop - start.sentence_offset
            rows.append(
                DocumentRow(
                    source_id, start.token_offset, token_count, sentence_count, start.line, id, json.dumps(metadata)
                )
            )
        return rows
