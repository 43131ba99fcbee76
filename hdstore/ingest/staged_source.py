"""Sentences that have been read and compressed, but not yet stored. A bad file fails before any of it is written."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hdstore.corpus.blocks import Block, Digest, pack_blocks
from hdstore.corpus.documents import DocumentRow
from hdstore.corpus.sources import encode_metadata
from hdstore.resources import Resources
from hdstore.results.report import Report
from hdstore.sentence import Scheme, SentenceBatch

_FIRST_BLOB_FIELD = Block._fields.index("lines")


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


@dataclass
class StagedSource:
    name: str
    path: str | None = None
    member: str = ""
    stamp: str | None = None
    parser: str | None = None
    report: Report = field(default_factory=Report)  # the reader's errors
    scheme: Scheme = "constituency"
    digest: Digest = field(default_factory=Digest)
    first_digest: str = "0"
    token_count: int = 0
    last_line: int = 0
    blocks: list[Block | Callable[[], Block]] = field(default_factory=list)
    # For each document: token offset, sentence offset, line, and metadata; None where the input declares no document.
    document_starts: list[tuple[int, int, int, dict[str, str] | None]] = field(default_factory=list)

    @property
    def sentence_count(self) -> int:
        return self.digest.sentence_count

    def add_batch(self, batch: SentenceBatch, spool: BlockSpool | None = None) -> None:
        starts: dict[int, dict[str, str] | None] = {**batch.documents}
        if not self.token_count:
            self.scheme = batch.scheme
            self.first_digest = Digest().extend(batch.records[:1]).to_hex()
            starts.setdefault(0, None)
        lengths = [record.count(b"\n") + 1 for record in batch.records[: max(starts, default=0)]]
        offsets = np.cumsum([self.token_count, *lengths]).tolist()
        for index, metadata in sorted(starts.items()):
            self.document_starts.append((offsets[index], self.sentence_count + index, batch.lines[index], metadata))
        self.digest = self.digest.extend(batch.records)
        self.last_line = batch.lines[-1]
        for block in pack_blocks(batch):
            self.token_count += block.token_count
            self.blocks.append(spool.add_block(block) if spool else block)

    def iter_blocks(self, first_sentence: int = 0) -> Iterator[Block]:
        for item in self.blocks:
            block = item if isinstance(item, Block) else item()
            if first_sentence <= 0:
                yield block
            elif first_sentence < block.sentence_count:
                yield from pack_blocks(block.unpack()[first_sentence:])
            first_sentence -= block.sentence_count

    def extend_digest(self, digest: Digest, sentence_count: int) -> Digest:
        """Continue `digest` with the first `sentence_count` sentences."""
        stop = digest.sentence_count + sentence_count
        for block in self.iter_blocks():
            if digest.sentence_count < stop:
                digest = digest.extend(block.read_records().split(b"\n\n")[:-1][: stop - digest.sentence_count])
        return digest

    def list_documents(self, source_id: int) -> list[DocumentRow]:
        stops = [start[:2] for start in self.document_starts[1:]] + [(self.token_count, self.sentence_count)]
        return [
            DocumentRow(source_id, token, token_stop - token, stop - sentence, line, encode_metadata(metadata or {}))
            for (token, sentence, line, metadata), (token_stop, stop) in zip(self.document_starts, stops, strict=True)
        ]
