"""Divides raw text into paragraphs, and undoes what line wrapping and typesetting did to its words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hdstore.errors import ParseError
from hdstore.limits import MAX_WORD_BYTES
from hdstore.readers import scanning as scan
from hdstore.readers.error_log import ErrorLog

# A paragraph is cut at the first sentence end past the soft limit, and at any word past the hard limit.
_SOFT_LENGTH_LIMIT = 5_000
_HARD_LENGTH_LIMIT = 9_000
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)]*$")
_WORD = re.compile(r"[^\s。！？]+[。！？]*|[。！？]+")
_SOFT_HYPHEN = "\xad"
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_REPLACEMENTS = _LIGATURES | dict.fromkeys(map(ord, _SOFT_HYPHEN + "\u2060\ufeff"), "")
_UNSPACED = "[\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af]"  # Chinese and Japanese
_JOINING_LINE_END = re.compile(rf"({_UNSPACED}|\w-)$")
_JOINING_LINE_START = re.compile(_UNSPACED)


@dataclass
class Paragraph:
    text: str = ""  # with single spaces
    offsets: list[int] = field(default_factory=list)  # where each of `lines` starts in `text`
    lines: list[int] = field(default_factory=list)
    document: dict[str, str] | None = None  # the metadata of the document that starts here, if one does


def iter_paragraphs(
    lines: Iterable[tuple[int, str]], name: str, error_log: ErrorLog, paragraph_per_line: bool
) -> Iterator[Paragraph]:
    """Join numbered lines up to each blank one."""
    paragraph = Paragraph()
    has_soft_hyphen = False
    for number, written in lines:
        line = written.translate(_REPLACEMENTS).strip()
        is_joined = has_soft_hyphen or _JOINING_LINE_END.search(paragraph.text[-2:]) or _JOINING_LINE_START.match(line)
        has_soft_hyphen = written.rstrip().endswith(_SOFT_HYPHEN)
        end = 0 if is_joined else -1
        for match in _WORD.finditer(line):
            word = match[0]
            if len(word.encode()) > MAX_WORD_BYTES:
                error_log.add_error(ParseError(name, number, scan.CAUSES[scan.LONG_WORD]))
                continue
            paragraph.text += " " if paragraph.text and match.start() != end else ""
            if paragraph.lines[-1:] != [number]:
                paragraph.offsets.append(len(paragraph.text))
                paragraph.lines.append(number)
            paragraph.text = paragraph.text + word
            end = match.end()
            if len(paragraph.text) > (_SOFT_LENGTH_LIMIT if _SENTENCE_END.search(word) else _HARD_LENGTH_LIMIT):
                yield paragraph
                paragraph = Paragraph()
        if paragraph.text and (paragraph_per_line or not line):
            yield paragraph
            paragraph = Paragraph()
    if paragraph.text:
        yield paragraph
