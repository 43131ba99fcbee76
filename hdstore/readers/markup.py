"""Removes HTML from raw text, and decodes the character references of vertical files."""

from __future__ import annotations

import html
import html.entities
import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from typing import Any

from hdstore.arrays import batch_by_size

_HTML = re.compile(
    r"<(?:br ?/?|/(?:p|a|b|i|em|strong|div|span|li|td|h[1-6])|p|a href=[^<>]{1,2000})>"
    r"|&(?:amp|lt|gt|quot|apos|nbsp|#[0-9]{2,6}|#x[0-9a-f]{2,5});",
    re.IGNORECASE,
)
_BLOCK_TAG = re.compile(r"p|div|li|d[dt]|t[dhr]|h[1-6r]|[dou]l|table|title|blockquote|pre|section|article|figcaption")
_HIDDEN_TAGS = ("script", "style")
_CHARACTERS_PER_FEED = 1 << 16
_ROW_WITH_AMPERSAND = re.compile(rb"^(?!#)[^\n&]*+&.*", re.MULTILINE)
_CHARACTER_REFERENCE = re.compile(rb"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")


def contains_html(text: str) -> bool:
    """Return whether `text` has a common HTML tag or character reference."""
    return ("<" in text or "&" in text) and bool(_HTML.search(text))


def strip_html(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yield numbered lines without markup. `<br>` ends a line, and a block element ends a paragraph."""
    parser = _TextExtractor()
    for batch in batch_by_size(lines, lambda line: len(line[1]) + 1, _CHARACTERS_PER_FEED):
        parser.line_numbers += [number for number, _ in batch]
        parser.feed("".join(f"{text}\n" for _, text in batch))
        yield from parser.pop_lines()
    parser.close()
    parser.end_line()
    yield from parser.pop_lines()


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.line_numbers: list[int] = []  # of each line that was fed
        self._lines: list[tuple[int, str]] = []
        self._parts: list[str] = []  # of the current line
        self._number = 0
        self._has_markup = False  # a line of markup alone is not a blank line
        self._is_hidden = False

    def pop_lines(self) -> list[tuple[int, str]]:
        lines = self._lines
        self._lines = []
        return lines

    def end_line(self) -> None:
        text = "".join(self._parts)
        if text.strip() or not self._has_markup:
            self._lines.append((self._number, text))
        self._parts = []
        self._has_markup = False

    def handle_data(self, data: str) -> None:
        for index, text in enumerate([] if self._is_hidden else data.split("\n")):
            if index:
                self.end_line()
            if not self._parts:
                self._number = self.line_numbers[min(self.getpos()[0] + index, len(self.line_numbers)) - 1]
            if text:
                self._parts.append(text)

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self._is_hidden = tag in _HIDDEN_TAGS
        if tag == "br":
            self._has_markup = False
            self.end_line()
        self._handle_tag(tag)

    def handle_startendtag(self, tag: str, attrs: Any) -> None:
        self.handle_starttag(tag, attrs)
        self._is_hidden = False

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self._handle_tag(tag)

    def _handle_tag(self, tag: str) -> None:
        if _BLOCK_TAG.fullmatch(tag):
            self.end_line()
            self.end_line()
        self._has_markup = True

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Treat `<![` as browsers do. The base class raises AssertionError for most text that follows it."""
        return self.parse_bogus_comment(i)


def decode_row_references(text: bytes) -> bytes:
    """Decode the character references outside comment lines, except those of whitespace and control characters."""
    if b"&" not in text:
        return text
    return _ROW_WITH_AMPERSAND.sub(lambda row: _CHARACTER_REFERENCE.sub(_decode_reference, row[0]), text)


def _decode_reference(match: re.Match[bytes]) -> bytes:
    reference = match[0].decode()
    decoded = html.unescape(reference) if reference[1] == "#" else html.entities.html5.get(reference[1:], "")
    return decoded.encode() if decoded.strip() and decoded.isprintable() else match[0]
