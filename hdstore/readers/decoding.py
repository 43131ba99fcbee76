"""Converts bytes in a given encoding to chunks of whole lines in UTF-8."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from hdstore.errors import ArgumentError, ParseError
from hdstore.limits import MAX_TEXT_BYTES

READ_BYTES = 1 << 20
_INVALID_CHARACTER = re.compile("[\0\ud800-\udfff]")


class InvalidLine(NamedTuple):
    """A line that does not decode.

    `suggested_encoding` is set if the whole file appears to have another encoding, and None if the line is damaged.
    """

    line: int
    byte: int
    encoding: str
    suggested_encoding: str | None

    def make_error(self, name: str) -> ParseError:
        label = "UTF-8" if _is_utf8(self.encoding) else self.encoding
        cause = f"not valid {label} (byte {self.byte:#04x})" if self.byte else "contains a NUL byte"
        if not self.suggested_encoding:
            return ParseError(name, self.line, f"{cause}; the line is damaged")
        return _make_encoding_error(name, self.line, cause, self.suggested_encoding)


class Chunk(NamedTuple):
    text: bytes  # ends with a line break; each invalid byte has been replaced by "?"
    line: int  # the number of its first line
    invalid_lines: list[InvalidLine]
    has_more: bool  # False if the input has paused or ended

    def check_decoded(self, name: str) -> None:
        if self.invalid_lines:
            raise self.invalid_lines[0].make_error(name)

    def split_lines(self) -> list[str]:
        return self.text.decode().split("\n")[:-1]

    def get_line_number(self, offset: int) -> int:
        return self.line + self.text.count(b"\n", 0, offset)


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, TypeError, ValueError):
        message = f"unknown encoding {encoding!r}; examples are utf-8, latin-1, cp1252 and utf-16"
        raise ArgumentError(message) from None


def read_chunks(read: Callable[[int], bytes], name: str, encoding: str = "utf-8") -> Iterator[Chunk]:
    """Yield whole lines, without byte-order marks and with every line break as LF."""
    decoder = None if _is_utf8(encoding) else codecs.getincrementaldecoder(encoding)("surrogateescape")
    rest = b""
    line = 1
    has_ended = False
    has_valid_multibyte = False
    while not has_ended:
        data = read(READ_BYTES)
        has_ended = not data
        has_more = len(data) == READ_BYTES
        if decoder:
            try:
                data = decoder.decode(data, has_ended).encode(errors="surrogatepass")
            except UnicodeError as error:  # an encoding whose invalid bytes cannot be escaped, such as UTF-16
                raise _make_encoding_error(name, line, f"not valid {encoding} ({error})", "utf-8") from None
        if len(rest) > MAX_TEXT_BYTES:
            cause = f"the line exceeds the length limit of {MAX_TEXT_BYTES:,} bytes"
            raise ParseError(name, line, cause, "input_limit")
        # A final CR stays in `rest`, since an LF may follow it.
        end = data.rfind(b"\n") + 1
        end = max(end, data.rfind(b"\r", end, -1) + 1)
        if not end and not has_ended:
            rest += data
        elif text := b"".join((rest, memoryview(data)[:end])):
            rest = data[end:]
            text, invalid_lines = _validate_lines(_normalize_lines(text), line, encoding, has_valid_multibyte)
            yield Chunk(text, line, invalid_lines, has_more)
            line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
            has_valid_multibyte = has_valid_multibyte or not (invalid_lines or text.isascii())


def read_string_chunks(text: str, name: str) -> Iterator[Chunk]:
    return read_chunks(io.BytesIO(text.encode(errors="surrogatepass")).read, name)


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def _normalize_lines(text: bytes) -> bytes:
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if codecs.BOM_UTF8[:1] in text:  # concatenated files have a mark at the start of each part
        text = re.sub(b"\n(?:\xef\xbb\xbf)+", b"\n", b"\n" + text)[1:]
    return text if text.endswith(b"\n") else text + b"\n"


def _validate_lines(
    text: bytes, line: int, encoding: str, has_valid_multibyte: bool
) -> tuple[bytes, list[InvalidLine]]:
    """Return `text` with its invalid bytes replaced, and the lines that had any."""
    try:
        if b"\0" not in text and (text.isascii() or text.decode()):
            return text, []
    except UnicodeDecodeError:
        pass
    decoded = text.decode(errors="surrogateescape" if _is_utf8(encoding) else "surrogatepass")
    invalid = []
    valid_count = 0
    for number, content in enumerate(decoded.split("\n"), line):
        if match := _INVALID_CHARACTER.search(content):
            invalid.append((number, ord(match[0]) & 0xFF))
        else:
            valid_count += not content.isascii()
    if 8 * text.count(b"\0") > len(text) or text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        suggestion = "utf-16"
    elif not any(byte for _, byte in invalid):
        suggestion = None
    elif _is_utf8(encoding):
        suggestion = None if has_valid_multibyte or valid_count > len(invalid) else "latin-1"
    else:
        suggestion = "utf-8"
    invalid_lines = [InvalidLine(number, byte, encoding, suggestion) for number, byte in invalid]
    return _INVALID_CHARACTER.sub("?", decoded).encode(), invalid_lines


def _make_encoding_error(name: str, line: int, cause: str, suggested_encoding: str) -> ParseError:
    return ParseError(name, line, cause, "undecodable", suggested_encoding=suggested_encoding)


def iter_lines(chunks: Iterable[Chunk], name: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number. Raise `ParseError` at a chunk that could not be decoded."""
    for chunk in chunks:
        chunk.check_decoded(name)
        yield from enumerate(chunk.split_lines(), chunk.line)
