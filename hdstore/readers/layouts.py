"""Determines the columns of a CoNLL file, and refuses the layouts that cannot be read by name."""

from __future__ import annotations

from hdstore.errors import ParseError
from hdstore.readers.columns import STANDARD_COLUMNS
from hdstore.readers.decoding import Chunk
from hdstore.readers.formats import COLUMN_DECLARATION, find_content_start, get_sample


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
        remedy = "import the corpus's .parse files instead"
    elif all(len(row) >= 12 and (row[8].isdigit() or row[9].isdigit()) for row in rows):
        layout = "CoNLL-2008 or CoNLL-2009"
        remedy = "convert it to CoNLL-U, or name its columns with # global.columns"
    elif all(len(row) == 7 and row[0].isdigit() for row in rows):
        layout = "CoreNLP's seven columns"
        remedy = "write CoNLL-U instead, or start the file with # global.columns = ID FORM LEMMA XPOS NER HEAD DEPREL"
    else:
        return
    cause = f"expected 10 tab-separated columns, but this layout is {layout}; {remedy}"
    raise ParseError(name, head.get_line_number(head.text.find(lines[0])), cause, "unsupported_format", format=layout)
