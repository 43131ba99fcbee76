"""The layouts of CoNLL files: standard or declared columns, and vertical files.

A vertical file has its rows inside tags such as `<doc>`, `<p>` and `<s>`, whose attributes become metadata. A layout
that cannot be read is refused by name.
"""

from __future__ import annotations

import html
import re
from collections.abc import Sequence

from hdstore.annotations import is_document_key, list_comment_pairs
from hdstore.errors import ParseError
from hdstore.metadata import DOCUMENT_ID_KEY
from hdstore.readers.columns import STANDARD_COLUMNS
from hdstore.readers.decoding import Chunk
from hdstore.readers.formats import COLUMN_DECLARATION, find_content_start, get_sample
from hdstore.sentence import SentenceBatch

_DOCUMENT_TAGS = ("doc", "document", "text", "article", "file")
_SENTENCE_TAGS = ("s", "sent", "sentence")
_RECURSIVE_TAGS = ("div", "section", "sec", "list", "item", "quote", "q")  # any other start tag ends its open element
_MAX_OPEN_ELEMENTS = 32
_RESERVED_KEYS = ("id", "sent_id", "text", DOCUMENT_ID_KEY)
_FILE_START = re.compile(rb"(?:\s++|#.*+)*+<[A-Za-z?!][^\t\n]*> *\n")
_TAG_LINE = re.compile(rb"^[ \t]*+(<[A-Za-z/?!][^\t\n]*>)[ \t]*$", re.MULTILINE)
_TAG = re.compile(r"<(/?)([\w:.-]*)(.*)>\s*")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_SENTENCE_START_TAG = re.compile(rf"#<({'|'.join(_SENTENCE_TAGS)})[\s>]", re.IGNORECASE)
_SENTENCE_END_TAGS = tuple(f"</{tag}>".encode() for tag in _SENTENCE_TAGS)


def find_columns(head: Chunk, name: str) -> tuple[str, ...]:
    """Return the columns that CoNLL-U Plus declares before the first row, or else the standard ten."""
    if not (match := COLUMN_DECLARATION.search(head.text, 0, find_content_start(head.text))):
        _check_layout(head, name)
        return STANDARD_COLUMNS
    columns = tuple(match[1].decode().upper().split())
    if not {"FORM", "HEAD"} <= set(columns):
        cause = "global.columns lacks FORM or HEAD; the file has no dependency trees"
        raise ParseError(name, head.get_line_number(match.start()), cause, "unsupported_format", format="CoNLL-U Plus")
    return columns


def check_columns_unchanged(comments: bytes, columns: tuple[str, ...], name: str, line: int) -> None:
    """Refuse a declaration of other columns in the comments that start at `line`."""
    for match in COLUMN_DECLARATION.finditer(comments):
        if tuple(match[1].decode().upper().split()) != columns:
            cause = "global.columns changes the columns within the file; import the parts as separate files"
            line += comments.count(b"\n", 0, match.start())
            raise ParseError(name, line, cause, "unsupported_format", format="CoNLL-U Plus")


def _check_layout(head: Chunk, name: str) -> None:
    lines = get_sample(head.text).split(b"\n", 3)[:3]
    if lines[0].count(b"\t") == len(STANDARD_COLUMNS) - 1:
        return
    rows = [line.rstrip().split(b"\t") for line in lines if line.strip() and not line.startswith(b"#")]
    words = lines[0].split()
    if not rows:
        return
    if len(words) >= 7 and words[1].isdigit() and words[2].isdigit() and b"*" in words[5]:
        layout = "CoNLL-2012 (OntoNotes columns)"
        hint = "import the corpus's .parse files instead"
    elif all(len(row) >= 12 and (row[8].isdigit() or row[9].isdigit()) for row in rows):
        layout = "CoNLL-2008 or CoNLL-2009"
        hint = "convert it to CoNLL-U, or name its columns with # global.columns"
    elif all(len(row) == 7 and row[0].isdigit() for row in rows):
        layout = "CoreNLP's seven columns"
        hint = "write CoNLL-U instead, or start the file with # global.columns = ID FORM LEMMA XPOS NER HEAD DEPREL"
    else:
        return
    cause = f"expected 10 tab-separated columns, but this layout is {layout}; {hint}"
    raise ParseError(name, head.get_line_number(head.text.find(lines[0])), cause, "unsupported_format", format=layout)


def is_vertical(text: bytes) -> bool:
    return bool(_FILE_START.match(text))


def mask_tags(text: bytes) -> bytes:
    """Turn each tag into a comment, or into a blank line if it ends a sentence. Line numbers do not change."""
    return _TAG_LINE.sub(lambda match: b"" if match[1].lower() in _SENTENCE_END_TAGS else b"#" + match[1], text)


def parse_document_tag(line: str) -> dict[str, str] | None:
    """Return the metadata of an opening `<doc>` tag, or None for any other line."""
    match = _TAG.fullmatch(line)
    if not match or match[1] or match[2] != "doc":
        return None
    return {"document" if key == "id" else key: value for key, value in _parse_attributes(match[3]).items()}


def _parse_attributes(text: str) -> dict[str, str]:
    pairs = ((key.removeprefix("xml:"), "".join(values)) for key, *values in _ATTRIBUTE.findall(text))
    return {key: " ".join(html.unescape(value).split()) for key, value in pairs}


class TagConverter:
    """Replaces the comments that `mask_tags` made by their CoNLL-U equivalents."""

    def __init__(self) -> None:
        self._open_documents: dict[str, dict[str, str]] = {}  # attributes by tag; an inner element inherits them
        self._open_elements: list[tuple[str, dict[str, str]]] = []  # (tag, attributes), outermost first

    def convert_batch(self, batch: SentenceBatch, header_lengths: Sequence[int | None]) -> None:
        """`header_lengths` has each item's number of lines before its first row, or None if it is not a sentence."""
        for index, (comments, header_length) in enumerate(zip(batch.comments, header_lengths, strict=True)):
            original_lines = comments.decode().split("\n") if comments else []
            start_tags = (number for number, line in enumerate(original_lines) if _SENTENCE_START_TAG.match(line))
            sentence_start = next(start_tags, header_length or 0)
            lines = self._convert_lines(original_lines[:sentence_start])
            enclosing_elements = [element for element in self._open_elements if element[1]]
            document_keys = [key for attributes in self._open_documents.values() for key in attributes]
            lines += self._convert_lines(original_lines[sentence_start:])
            if enclosing_elements and header_length is not None:
                own_keys = [key for key, _ in list_comment_pairs("\n".join(lines).encode())]
                lines += _format_element_comments(enclosing_elements, {*_RESERVED_KEYS, *document_keys, *own_keys})
            batch.comments[index] = "\n".join(lines).encode()
            ids = (line.removeprefix("# sent_id = ") for line in lines if line.startswith("# sent_id = "))
            batch.ids[index] = batch.ids[index] or next(ids, "")

    def _convert_lines(self, lines: list[str]) -> list[str]:
        converted = []
        for line in lines:
            converted += self._convert_tag(line[1:]) if line.startswith("#<") else [line]
        return converted

    def _convert_tag(self, line: str) -> list[str]:
        if not (match := _TAG.fullmatch(line)):
            return []
        tag = match[2].lower()
        attributes = _parse_attributes(match[3])
        if match[1]:
            self._open_documents.pop(tag, None)
            self._close_element(tag)
        elif tag in _SENTENCE_TAGS:
            return [f"# {'sent_id' if key == 'id' else key} = {value}" for key, value in attributes.items()]
        elif tag in _DOCUMENT_TAGS:
            self._open_element(tag, {})
            self._open_documents[tag] = attributes
            pairs = [pair for inherited in self._open_documents.values() for pair in inherited.items()]
            return [
                "# newdoc",
                *(f"# {'newdoc id' if key == 'id' else 'meta::' + key} = {value}" for key, value in pairs),
            ]
        elif tag and not match[3].rstrip().endswith("/"):
            self._open_element(tag, {key: value for key, value in attributes.items() if not key.startswith("xmlns")})
        return []

    def _open_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag not in _RECURSIVE_TAGS:
            self._close_element(tag)
        self._open_elements.append((tag, attributes))
        del self._open_elements[:-_MAX_OPEN_ELEMENTS]

    def _close_element(self, tag: str) -> None:
        """Close the innermost element with `tag`, and those inside it that have no end tag."""
        for index in reversed(range(len(self._open_elements))):
            if self._open_elements[index][0] == tag:
                del self._open_elements[index:]
                return


def _format_element_comments(elements: list[tuple[str, dict[str, str]]], used_keys: set[str]) -> list[str]:
    """An attribute whose name is in `used_keys`, or is that of an inner element's, has the key TAG_NAME."""
    values: dict[str, str] = {}
    for tag, attributes in reversed(elements):
        for name, value in attributes.items():
            is_used = name in used_keys or name in values or is_document_key(name)
            if (key := f"{tag}_{name}" if is_used else name) not in used_keys:
                values.setdefault(key, value)
    return [f"# {key} = {value}" for key, value in values.items()]
