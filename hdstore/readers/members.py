"""The entry points of file reading: a file's members, their formats, and their sentence batches."""

from __future__ import annotations

import io
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import IO, Annotated, Any

from hdstore.errors import FileError, HdstoreError, ParseError
from hdstore.limits import MAX_TEXT_BYTES
from hdstore.parameters import Encoding, Parameter, Paths, publish
from hdstore.progress import Progress
from hdstore.readers import formats, raw_text
from hdstore.readers.archives import NamedStream, iter_streams
from hdstore.readers.decoding import Chunk, read_chunks
from hdstore.readers.formats import InputFormat
from hdstore.readers.options import (
    ErrorLog,
    Format,
    Pipeline,
    ReadOptions,
    SentencePerLine,
    SkipBad,
    StripHtml,
    TextField,
)
from hdstore.readers.parsing import parse_chunks
from hdstore.readers.paths import InputFile, find_input_files, translate_read_errors
from hdstore.readers.selection import NOT_A_TREEBANK_REASON, select_format
from hdstore.results.listing import escape_controls
from hdstore.results.report import Skipped
from hdstore.sentence import Sentence, SentenceBatch
from hdstore.settings import Settings

__all__ = ["Member", "ReadOptions", "iter_members", "open_member", "read"]

_TREEBANK_SAMPLE_BYTES = 1 << 14


class Member:
    """A file, or one member of an archive. It can be read once, and only before the next member is requested."""

    def __init__(self, name: str, format: InputFormat, chunks: Iterator[Chunk], options: ReadOptions) -> None:
        self.name = name
        self.format = format
        self.error_log = ErrorLog(options.skip_bad)
        self._chunks = chunks
        self._options = options

    def iter_batches(self, map_function: Callable[..., Iterable[Any]] = map) -> Iterator[SentenceBatch]:
        """Yield non-empty batches; the first starts a document. `map_function` runs the tasks that parse raw text."""
        with translate_read_errors(self.name):
            if self.format == "text":
                batches = raw_text.parse_raw_text(self._chunks, self.name, self._options, self.error_log, map_function)
            else:
                batches = parse_chunks(self._chunks, self.format, self.name, self.error_log, may_be_withheld=True)
            for index, batch in enumerate(batches):
                if index == 0:
                    batch.documents.setdefault(0, {})
                yield batch

    def count_characters(self) -> int:
        """Return the length of the raw text that `iter_batches` would parse. This too consumes the member."""
        with translate_read_errors(self.name):
            return raw_text.count_characters(self._chunks, self.name, self._options, self.error_log)


def iter_members(
    name: str, raw: IO[bytes], options: ReadOptions, explicit: bool = True, live: bool = False
) -> Iterator[Member | Skipped]:
    """Yield the corpus members of `raw`, which stays open. With `live`, text is parsed as soon as it arrives."""
    names = set()
    for item in iter_streams(name, raw, explicit, live):
        member = open_member(item, options) if isinstance(item, NamedStream) else item
        if isinstance(member, Member):
            if member.name in names:
                message = f"the archive has a newer version of {member.name}, but the older one was already read"
                raise FileError(f"{message}; import the archive as a file", path=name)
            names.add(member.name)
        yield member


def open_member(source: NamedStream, options: ReadOptions) -> Member | Skipped:
    """Read enough of `source` to select its format."""
    name = source.name
    chunks = read_chunks(source.stream.read, name, options.encoding)
    head = Chunk(b"", 1, [], False)
    try:
        with translate_read_errors(name):
            for chunk in chunks:
                head = Chunk(head.text + chunk.text, 1, head.invalid_lines + chunk.invalid_lines, chunk.has_more)
                if formats.is_sample_sufficient(head.text) or len(head.text) > MAX_TEXT_BYTES:
                    break
    except ParseError:
        if source.explicit or formats.get_format_by_suffix(name) or formats.may_be_raw_text(name):
            raise
        return Skipped(name, NOT_A_TREEBANK_REASON)
    format = select_format(head, name, source.explicit, options)
    if isinstance(format, Skipped):
        return format
    return Member(name, format, itertools.chain([head], chunks), options)


@publish()
def read(
    path: Annotated[Paths, Parameter("Files, directories or archives.")],
    format: Format = None,
    encoding: Encoding = "utf-8",
    *,
    skip_bad: SkipBad = False,
    parse: Pipeline = None,
    sentence_per_line: SentencePerLine = False,
    text_field: TextField = None,
    strip_html: StripHtml = False,
    language: Annotated[str | None, Parameter("The ISO 639 code of plain text, for its lemmas.")] = None,
) -> Iterator[Sentence]:
    """Yield the sentences of files, without a store.

    A malformed tree raises `ParseError`. With `skip_bad`, it is listed on standard error instead.
    """
    options = ReadOptions(format, encoding, skip_bad, parse, sentence_per_line, text_field, strip_html)
    files = [file for file in find_input_files(path) if isinstance(file, InputFile)]
    reads_text = options.reads_text or not contains_treebank(files, options)
    options = replace(options, language=Settings(language=language).language, reads_text=reads_text)
    for file in files:
        yield from _read_file(file, options)


def contains_treebank(files: Sequence[InputFile], options: ReadOptions) -> bool:
    """Return whether any file or member has the suffix of a treebank, or starts with a tree."""
    if options.format or any(formats.get_format_by_suffix(file.name) for file in files):
        return True
    return any(_has_tree_member(file, options) for file in files if file.path.is_file())


def _has_tree_member(file: InputFile, options: ReadOptions) -> bool:
    """An unreadable file counts as none; reading it reports the error."""
    with suppress(HdstoreError), translate_read_errors(file.name), open(file.path, "rb") as raw:
        for item in iter_streams(file.name, raw, file.explicit):
            if not isinstance(item, NamedStream):
                continue
            if formats.get_format_by_suffix(item.name):
                return True
            start = item.stream.read(_TREEBANK_SAMPLE_BYTES)
            head = next(read_chunks(io.BytesIO(start).read, item.name, options.encoding), None)
            is_tree = head and formats.detect_format(head.text)
            if head and is_tree and not isinstance(select_format(head, item.name, item.explicit, options), Skipped):
                return True
    return False


def _read_file(file: InputFile, options: ReadOptions) -> Iterator[Sentence]:
    """Of several versions of a tar member, only the last is read. A first pass counts them, if the file can seek."""
    with translate_read_errors(file.name), open(file.path, "rb") as raw:
        remaining = Counter[str]()
        if raw.seekable():
            remaining.update(item.name for item in iter_streams(file.name, raw, file.explicit))
            raw.seek(0)
        for item in iter_streams(file.name, raw, file.explicit):
            remaining[item.name] -= 1
            if isinstance(item, NamedStream) and remaining[item.name] <= 0:
                try:
                    member = open_member(item, options)
                    if isinstance(member, Member):
                        yield from _iter_sentences(member)
                except ParseError as error:
                    if options.skip_bad and error.code == "undecodable":
                        _report_skipped(error.message)
                    elif item.explicit or error.code != "withheld_text":
                        raise


def _iter_sentences(member: Member) -> Iterator[Sentence]:
    metadata: dict[str, str] = {}
    for batch in member.iter_batches():
        for index in range(len(batch)):
            metadata = batch.documents.get(index, metadata)
            yield batch.get_sentence(index, member.name, metadata)
    report = member.error_log.report
    for error in report.errors:
        _report_skipped(error.message)
    if unlisted_count := report.broken - len(report.errors):
        _report_skipped(f"{unlisted_count:,} more broken trees of {member.name}")


def _report_skipped(description: str) -> None:
    Progress().notice(f"skipped {escape_controls(description)}")
