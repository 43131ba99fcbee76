"""Reads one input file into staged sources."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO

from xxhash import xxh3_64, xxh3_128

from hdstore.errors import FileError, HdstoreError, ParseError
from hdstore.ingest.staged_source import BlockSpool, StagedSource
from hdstore.metadata import StoredMetadata
from hdstore.progress import Advance, ignore_progress
from hdstore.readers.archives import NamedStream, iter_streams
from hdstore.readers.members import Member, ReadOptions, open_member
from hdstore.readers.name_patterns import NamePattern
from hdstore.readers.paths import InputFile, translate_read_errors
from hdstore.readers.pipelines import PipelineIdentity
from hdstore.results.report import Skipped

READER_VERSION = 3  # increment it when the readers keep more of a file, so that unchanged files are read again
UNCHANGED = "unchanged"
_HASH_CHUNK_BYTES = 1 << 20
_BYTES_DIGEST_LENGTH = 32

Stamps = Mapping[str, str | None]  # by source name
Outcome = StagedSource | Skipped | HdstoreError


@dataclass(frozen=True)
class StagingOptions:
    read_options: ReadOptions
    name: str | None = None  # replaces the file's path in the sources' names
    parser: PipelineIdentity | None = None  # of `read_options.parse`
    metadata: StoredMetadata = field(default_factory=dict)
    name_pattern: NamePattern | None = None  # gives more metadata, from each member's path

    def get_source_name(self, file: InputFile, member_name: str) -> str:
        return (self.name or file.name) + member_name.removeprefix(file.name)

    @cached_property
    def digest(self) -> str:
        """A digest of everything besides a file's bytes that determines what is stored from it."""
        read_options = vars(self.read_options) | {"parse": self.parser}
        del read_options["reads_text"]  # it follows from the other inputs, which must not invalidate a stored file
        values = [READER_VERSION, read_options, dict(self.metadata), self.name_pattern and self.name_pattern.text]
        return xxh3_64(json.dumps(values, sort_keys=True).encode()).hexdigest()


class _MeteredFile(io.FileIO):
    """Reports the size of each read."""

    advance: Advance = staticmethod(ignore_progress)

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.advance(len(data))
        return data


def stage_file(
    file: InputFile,
    options: StagingOptions,
    stamps: Stamps,
    spool: BlockSpool | None = None,
    advance: Advance = ignore_progress,
    map_function: Callable[..., Iterable] = map,
    member_names: Container[str] | None = None,
) -> list[Outcome]:
    """Stage each member of a file, or of `member_names`, whose stamp differs from that in `stamps`.

    An error is the last outcome.
    """
    outcomes: dict[str, Outcome] = {}  # by member name
    try:
        if file.path.exists() and not file.path.is_file():
            message = f"{file.path} is a pipe or a device"
            raise FileError(message, "not_a_regular_file", path=str(file.path))
        with translate_read_errors(file.name), open(file.path, "rb", buffering=0) as opened:
            stamp, size = compute_stamp(opened, options, None)
            try:
                opened.seek(0)
                with _MeteredFile(opened.fileno(), closefd=False) as raw:
                    raw.advance = advance
                    stager = _MemberStager(file, stamp, options, stamps, spool, map_function)
                    stager.stage_members(raw, member_names, outcomes)
            finally:  # a concurrent rewrite can also surface as a parse error. Appending to the file is harmless
                if compute_stamp(opened, options, size)[0] != stamp:
                    outcomes.clear()
                    raise FileError(f"{file.name} changed while it was being read; import it again", "file_changed")
    except HdstoreError as error:
        return _truncate_at_error([*outcomes.values(), error])
    return _truncate_at_error(list(outcomes.values()))


def have_same_bytes(stamp: str | None, other: str | None) -> bool:
    """Return whether two stamps are of equal files, whatever the options."""
    return bool(stamp and other and stamp[:_BYTES_DIGEST_LENGTH] == other[:_BYTES_DIGEST_LENGTH])


def _truncate_at_error(outcomes: list[Outcome]) -> list[Outcome]:
    errors = (index for index, outcome in enumerate(outcomes) if isinstance(outcome, HdstoreError))
    return outcomes[: next(errors, len(outcomes)) + 1]


@dataclass
class _MemberStager:
    file: InputFile
    stamp: str
    options: StagingOptions
    stamps: Stamps
    spool: BlockSpool | None
    map_function: Callable[..., Iterable]

    def stage_members(self, raw: IO[bytes], member_names: Container[str] | None, outcomes: dict[str, Outcome]) -> None:
        """A later version of a tar member replaces the outcome of an earlier one, even if that was an error."""
        for item in iter_streams(self.file.name, raw, self.file.explicit):
            if member_names is None or item.name in member_names:
                outcomes[item.name] = self._stage_member(item)

    def _stage_member(self, item: NamedStream | Skipped) -> Outcome:
        member_path = item.name.removeprefix(self.file.name)
        name = self.options.get_source_name(self.file, item.name)
        if self.stamps.get(name) == self.stamp:
            return Skipped(name, UNCHANGED)
        staged = StagedSource(name, self.file.name, member_path, self.stamp)
        try:
            member = open_member(item, self.options.read_options) if isinstance(item, NamedStream) else item
            if isinstance(member, Skipped):  # if it is stored, the import plan must see that it is no longer a corpus
                return staged if name in self.stamps else member
            self._read_member(member, staged)
        except ParseError as error:
            return self._resolve_error(error, name, self.file.explicit and not member_path)
        return staged

    def _read_member(self, member: Member, staged: StagedSource) -> None:
        options = self.options
        staged.parser = options.parser.description if options.parser and member.format == "text" else None
        name_values = options.name_pattern.extract_metadata(member.name) if options.name_pattern else {}
        staged.metadata = options.metadata | name_values
        staged.report = member.error_log.report
        for batch in member.iter_batches(self.map_function):
            staged.add_batch(batch, self.spool)
        for error in staged.report.errors:
            if error.code == "undecodable":  # its valid trees are only those that happen to be ASCII
                raise error
        staged.html_line = member.error_log.html_line
        staged.compute_summary()

    def _resolve_error(self, error: ParseError, name: str, explicit: bool) -> Outcome:
        """Return `error`, or the entry that lists its file as skipped."""
        if error.code == "withheld_text" and not explicit:
            return Skipped(name, "the text is withheld")
        if error.code == "undecodable":
            if have_same_bytes(self.stamps.get(name), self.stamp):
                return Skipped(name, UNCHANGED)  # it was imported alone, with its own encoding
            if self.options.read_options.skip_bad:
                return Skipped(name, f"line {error.line}: {error.cause}; import it alone, with its own encoding")
            error.values["path"] = self.file.name
        return error


def compute_stamp(file: IO[bytes], options: StagingOptions, max_size: int | None) -> tuple[str, int]:
    """Return a digest of the first `max_size` bytes followed by one of `options`, and the number of bytes hashed."""
    digest = xxh3_128()
    size = file.seek(0)
    while data := file.read(_HASH_CHUNK_BYTES if max_size is None else min(_HASH_CHUNK_BYTES, max_size - size)):
        digest.update(data)
        size += len(data)
    return digest.hexdigest() + options.digest, size
