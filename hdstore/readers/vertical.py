"""Vertical files with CoNLL-U columns: rows inside `<doc>` and `<s>` tags, whose attributes become metadata."""

from __future__ import annotations

import html
import re

from hdstore.sentence import SentenceBatch

_DOCUMENT_TAGS = ("doc", "document", "text", "article", "file")
_SENTENCE_TAGS = ("s", "sent", "sentence")
_FILE_START = re.compile(rb"(?:\s++|#.*+)*+<[A-Za-z?!][^\t\n]*> *\n")
_TAG_LINE = re.compile(rb"^[ \t]*+(<[A-Za-z/?!][^\t\n]*>)[ \t]*$", re.MULTILINE)
_TAG = re.compile(r"<(/?)([\w:.-]*)(.*)>\s*")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_SENTENCE_END_TAGS = tuple(f"</{tag}>".encode() for tag in _SENTENCE_TAGS)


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

    def convert_batch(self, batch: SentenceBatch) -> None:
        for index, comments in enumerate(batch.comments):
            lines = []
            for line in comments.decode().split("\n") if comments else ():
                lines += self._convert_tag(line[1:]) if line.startswith("#<") else [line]
            batch.comments[index] = "\n".join(lines).encode()
            ids = (line.removeprefix("# sent_id = ") for line in lines if line.startswith("# sent_id = "))
            batch.ids[index] = batch.ids[index] or next(ids, "")

    def _convert_tag(self, line: str) -> list[str]:
        if not (match := _TAG.fullmatch(line)):
            return []
        tag = match[2].lower()
        attributes = _parse_attributes(match[3])
        if match[1]:
            self._open_documents.pop(tag, None)
        elif tag in _SENTENCE_TAGS:
            return [f"# {'sent_id' if key == 'id' else key} = {value}" for key, value in attributes.items()]
        elif tag in _DOCUMENT_TAGS:
            self._open_documents[tag] = attributes
            pairs = [pair for inherited in self._open_documents.values() for pair in inherited.items()]
            return [
                "# newdoc",
                *(f"# {'newdoc id' if key == 'id' else 'meta::' + key} = {value}" for key, value in pairs),
            ]
        return []
