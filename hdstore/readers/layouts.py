"""The layouts of CoNLL files: standard or declared columns, and vertical files.

A vertical file has its rows inside `<doc>`, `<s>` and other tags, whose attributes become metadata. A layout that
cannot be read is refused by name.
"""

from __future__ import annotations

import html
import re

from hdstore.errors import ParseError
from hdstore.readers.columns import STANDARD_COLUMNS
from hdstore.readers.decoding import Chunk
from hdstore.readers.formats import COLUMN_DECLARATION, find_content_start, get_sample
from hdstore.sentence import SentenceBatch

_DOCUMENT_TAGS = ("doc", "document", "text", "article", "file")
_SENTENCE_TAGS = ("s", "sent", "sentence")
_NUMBERING_ATTRIBUTES = ("id", "n")  # every kind of element has them, so their keys start with the tag
_FILE_START = re.compile(rb"(?:\s++|#.*+)*+<[A-Za-z?!][^\t\n]*> *\n")
_TAG_LINE = re.compile(rb"^[ \t]*+(<[A-Za-z/?!][^\t\n]*>)[ \t]*$", re.MULTILINE)
_TAG = re.compile(r"<(/?)([\w:.-]*)(.*)>\s*")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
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
        self._open_elements: dict[str, dict[str, str]] = {}  # attributes by tag, from the outermost element inward

    def convert_batch(self, batch: SentenceBatch) -> None:
        for index, comments in enumerate(batch.comments):
            lines = []
            inherited = None
            for line in comments.decode().split("\n") if comments else ():
                if not line.startswith("#<"):
                    lines.append(line)
                elif match := _TAG.fullmatch(line[1:]):
                    if match[2].lower() in _SENTENCE_TAGS:  # later elements are parts of the sentence
                        inherited = self._list_inherited_comments()
                    lines += self._convert_tag(match)
            inherited = self._list_inherited_comments() if inherited is None else inherited
            batch.comments[index] = "\n".join(inherited + lines).encode()
            ids = (line.removeprefix("# sent_id = ") for line in lines if line.startswith("# sent_id = "))
            batch.ids[index] = batch.ids[index] or next(ids, "")

    def _convert_tag(self, match: re.Match[str]) -> list[str]:
        tag = match[2].lower()
        attributes = _parse_attributes(match[3])
        while tag in self._open_elements:  # an element also ends those in it, and ends at the next of its kind
            self._open_elements.popitem()
        if match[1]:
            return []
        if tag in _SENTENCE_TAGS:
            return [f"# {'sent_id' if key == 'id' else key} = {value}" for key, value in attributes.items()]
        if tag and not match[3].endswith("/"):
            self._open_elements[tag] = attributes
        if tag not in _DOCUMENT_TAGS:
            return []
        documents = [values for name, values in self._open_elements.items() if name in _DOCUMENT_TAGS] or [attributes]
        pairs = [pair for values in documents for pair in values.items()]
        return ["# newdoc", *(f"# {'newdoc id' if key == 'id' else 'meta::' + key} = {value}" for key, value in pairs)]

    def _list_inherited_comments(self) -> list[str]:
        """Return the attributes of the paragraph, turn or other element around a sentence."""
        return [
            f"# {f'{tag}_{key}' if key in _NUMBERING_ATTRIBUTES else key} = {value}"
            for tag, attributes in self._open_elements.items()
            if tag not in _DOCUMENT_TAGS
            for key, value in attributes.items()
        ]
