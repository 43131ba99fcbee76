"""Interprets a sentence's annotations and comments: attribute lists, metadata, and the text as written."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from hdstore.metadata import DOCUMENT_ID_KEY

_KEY_VALUE_COMMENT = re.compile(r"^#++([^=\n]*+)=(.*)", re.MULTILINE)
_DOCUMENT_KEY = re.compile(r"newdoc(?:[ _]+(.+))?|meta::\s*(.*)")
_BARE_NEWDOC = re.compile(rb"^#+[ \t]*newdoc[ \t]*$", re.MULTILINE)
_RANGE_ID = re.compile(r"(?:^|\t) *([0-9]{1,9})-[0-9]+ *\t")
_TEXT_COMMENT = re.compile(rb"^#[ \t]*text[ \t]*=(.*)", re.MULTILINE)
_NO_SPACE = re.compile(r"(?:^|[|\t]) *SpaceAfter=No *(?:$|[|\t])")


def parse_attributes(value: str) -> dict[str, str]:
    """Parse FEATS or MISC. An attribute without "=", as in CoNLL-X, has an empty value."""
    if value == "_":
        return {}
    return {name: value for name, _, value in (part.partition("=") for part in value.split("|") if part)}


def list_comment_pairs(comments: bytes) -> list[tuple[str, str]]:
    return [(key.strip(), value.strip()) for key, value in _KEY_VALUE_COMMENT.findall(comments.decode()) if key.strip()]


def is_document_key(key: str) -> bool:
    return bool(_DOCUMENT_KEY.fullmatch(key))


def parse_document_comments(comments: bytes) -> tuple[bool, dict[str, str]]:
    """Return whether there is a `# newdoc` line, and the metadata of the `# newdoc` and `# meta::` lines."""
    if b"newdoc" not in comments and b"meta::" not in comments:
        return False, {}
    has_newdoc = bool(_BARE_NEWDOC.search(comments))
    metadata = {}
    for key, value in list_comment_pairs(comments):
        if document_key := _get_document_key(key):
            has_newdoc |= key.startswith("newdoc")
            metadata[document_key] = value
    return has_newdoc, metadata


def build_text(
    forms: Sequence[str], multiwords: Sequence[str], misc: Sequence[str], comments: bytes
) -> tuple[str, list[tuple[int, int]]]:
    """Return the text as written, and each token's (start, end) offsets in it.

    It is the `# text` comment if the tokens align with that, and otherwise follows from `SpaceAfter=No`.
    """
    unspaced_ranges = _find_unspaced_ranges(comments) if "" in multiwords else set()
    parts: list[str] = []
    spans: list[tuple[int, int]] = []
    start = 0
    end = 0
    separator = ""
    is_unspaced_range = False
    for index, (form, multiword, attributes) in enumerate(zip(forms, multiwords, misc, strict=True)):
        if multiword:
            written = form if multiword == "_" else multiword
            parts += separator, written
            start = end + len(separator)
            end = start + len(written)
            is_unspaced_range = multiword != "_" and index in unspaced_ranges
        spans.append((start, end))
        separator = "" if is_unspaced_range or (attributes != "_" and _NO_SPACE.search(attributes)) else " "
    text = "".join(parts)
    if (match := _TEXT_COMMENT.search(comments)) and (declared_text := match[1].decode().strip()) != text:
        return _align_text(declared_text, parts[1::2], multiwords) or (text, spans)
    return text, spans


def _align_text(text: str, tokens: list[str], multiwords: Sequence[str]) -> tuple[str, list[tuple[int, int]]] | None:
    """Return `text` and each word's offsets in it, or None unless it is the written `tokens` and whitespace."""
    remaining_tokens = iter(tokens)
    spans = []
    start = 0
    end = 0
    for multiword in multiwords:
        if multiword:
            token = next(remaining_tokens)
            start = text.find(token, end)
            if start < 0 or text[end:start].strip():
                return None
            end = start + len(token)
        spans.append((start, end))
    return (text, spans) if end == len(text) else None


def _find_unspaced_ranges(comments: bytes) -> set[int]:
    """Return the index of the first word of each multiword range that has SpaceAfter=No."""
    lines = (line for line in comments.decode().split("\n") if not line.startswith("#") and _NO_SPACE.search(line))
    return {int(match[1]) - 1 for match in map(_RANGE_ID.search, lines) if match}


def delete_comments(comments: bytes, keys: Collection[str]) -> bytes:
    """Return a sentence's comments without the lines that give a value to one of the metadata `keys`."""

    def has_key(line: bytes) -> bool:
        return any(key in keys or _get_document_key(key) in keys for key, _ in list_comment_pairs(line))

    return b"\n".join(line for line in comments.split(b"\n") if not has_key(line))


def _get_document_key(comment_key: str) -> str | None:
    """Return the metadata key of a `# newdoc` or `# meta::` comment."""
    if not (match := _DOCUMENT_KEY.fullmatch(comment_key)):
        return None
    if comment_key.startswith("newdoc"):
        return DOCUMENT_ID_KEY if match[1] in (None, "id") else match[1]
    return match[2] or None
