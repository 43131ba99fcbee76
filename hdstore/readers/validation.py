"""Validates `Sentence` objects, which no parser has seen, against the rules and limits that apply to text."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

from hdstore.limits import MAX_BRACKETS, MAX_DEPTH, MAX_FORK, MAX_TEXT_BYTES, MAX_TOKENS, MAX_WORD_BYTES
from hdstore.readers import scanning as scan
from hdstore.sentence import Sentence

_FIELD = r"[^\t\n]++\t"
_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_ROW_PATTERNS = {
    "dependency": re.compile(_FIELD * 5 + _NUMBER),
    "constituency": re.compile(_FIELD * 3 + r"_\t(?:\([^\t\n]*+)?\t" + _NUMBER),
    "linear": re.compile(_FIELD * 4 + r"_\t0"),
}
_RECORD_PATTERNS = {scheme: re.compile(rf"{row.pattern}(?:\n{row.pattern})*+") for scheme, row in _ROW_PATTERNS.items()}
_HEAD = re.compile(r"\t([0-9]++)$", re.MULTILINE)
_ANNOTATION_ROW = re.compile(r"[^\t]++\t([^\t]*+)\t[^\t]++\t[^\t]++")
_INVALID_CHARACTER = re.compile("[\0\r\ud800-\udfff]")


def find_sentence_error(sentence: Sentence) -> str | None:
    """Return the cause for which `sentence` cannot be stored, or None if it is valid."""
    return _find_attribute_error(sentence) or _find_record_error(sentence) or _find_annotation_error(sentence)


def find_shape_error(parents: list[int]) -> str | None:
    """Check a tree, given as each node's parent or -1, for cycles and against the depth and fork limits."""
    child_counts = [0] * (len(parents) + 1)  # the last entry is a virtual node above the roots
    for parent in parents:
        child_counts[parent] += 1
    ready = [node for node in range(len(parents)) if not child_counts[node]]
    heights = [0] * (len(parents) + 1)
    max_fork = 0
    while ready:
        node = ready.pop()
        parent = parents[node]
        height = heights[node] + 1
        max_fork = max(max_fork, height * heights[parent])
        heights[parent] = max(height, heights[parent])
        child_counts[parent] -= 1
        if parent >= 0 and not child_counts[parent]:
            ready.append(parent)
    if any(child_counts):
        return scan.CAUSES[scan.CYCLE].format(found=1 + next(node for node, n in enumerate(child_counts) if n))
    if heights[-1] > MAX_DEPTH:
        return scan.CAUSES[scan.TOO_DEEP]
    if max_fork > MAX_FORK:
        return f"the product of the depths of two branches exceeds the limit of {MAX_FORK:,}"
    return None


def _find_attribute_error(sentence: Sentence) -> str | None:
    if sentence.scheme not in tuple(_ROW_PATTERNS):
        return f"scheme must be constituency, dependency or linear, not {sentence.scheme!r}"
    if not isinstance(sentence.line, int) or not 0 <= sentence.line < 2**31:
        return f"line must be an integer from 0 to {2**31 - 1:,}, not {sentence.line!r}"
    if sentence.id is not None and (not is_valid_text(sentence.id) or "\n" in sentence.id):
        return "id must be None or one line of text"
    metadata = sentence.document_metadata
    if not isinstance(metadata, Mapping) or not all(map(_is_valid_entry, metadata, metadata.values())):
        return "document_metadata must map strings to text, finite numbers, booleans, lists of those, or None"
    for name in ("record", "annotations", "comments"):
        value = getattr(sentence, name)
        if not isinstance(value, bytes) or not is_valid_text(value.decode(errors="surrogateescape")):
            return f"{name} must be UTF-8 bytes without a NUL or a carriage return"
        if value and b"\n\n" in b"\n" + value + b"\n":
            return f"{name} contains an empty line"
    if len(sentence.record) + len(sentence.annotations) + len(sentence.comments) > MAX_TEXT_BYTES:
        return f"the sentence exceeds the limit of {MAX_TEXT_BYTES:,} bytes"
    return None


def is_valid_text(value: object) -> bool:
    return isinstance(value, str) and not _INVALID_CHARACTER.search(value)


def _find_record_error(sentence: Sentence) -> str | None:
    if len(sentence) > MAX_TOKENS:
        return scan.CAUSES[scan.TOO_LONG]
    text = sentence.record.decode()
    if not _RECORD_PATTERNS[sentence.scheme].fullmatch(text):
        is_valid = [bool(_ROW_PATTERNS[sentence.scheme].fullmatch(row)) for row in text.split("\n")]
        return (
            f"token {is_valid.index(False) + 1} of the record does not have the six fields of a {sentence.scheme} token"
        )
    if len(sentence.record) > MAX_WORD_BYTES:
        fields = re.split(b"[\t\n]", sentence.record)
        if sentence.scheme == "constituency":
            fields[4::6] = [max(labels.split(b"("), key=len) for labels in fields[4::6]]
        if max(map(len, fields)) > MAX_WORD_BYTES:
            return scan.CAUSES[scan.LONG_WORD]
    if sentence.scheme == "dependency":
        heads = list(map(int, _HEAD.findall(text)))
        if max(heads) > len(heads):
            return scan.CAUSES[scan.HEAD_OUT_OF_RANGE].format(found=max(heads), expected=len(heads))
        return find_shape_error([head - 1 for head in heads])
    if sentence.scheme == "constituency" and (cause := _find_bracket_error(text.split("\n"))):
        return cause
    return find_shape_error(sentence.tree.parents)


def _find_bracket_error(rows: list[str]) -> str | None:
    depth = 0
    bracket_count = len(rows)
    for number, row in enumerate(rows, 1):
        _, labels, closed = row.rsplit("\t", 2)
        depth = depth + labels.count("(") - int(closed)
        bracket_count = bracket_count + labels.count("(")
        if depth < 0 or (depth == 0) != (number == len(rows)):
            return f"the phrases opened and closed up to token {number} do not form one tree"
    return scan.CAUSES[scan.TOO_MANY_BRACKETS] if bracket_count > MAX_BRACKETS else None


def _find_annotation_error(sentence: Sentence) -> str | None:
    rows = sentence.annotations.decode().split("\n") if sentence.annotations else []
    if rows and len(rows) != len(sentence):
        return f"annotations has {len(rows)} lines for {len(sentence)} tokens"
    previous = "_"
    for number, row in enumerate(rows, 1):
        if not (match := _ANNOTATION_ROW.fullmatch(row)):
            return f"line {number} of annotations does not have the four fields FEATS, multiword, DEPS and MISC"
        if not match[1] and previous == "_":
            return f"line {number} of annotations continues a multiword token that has not started"
        if len(match[1].encode()) > MAX_WORD_BYTES:
            return scan.CAUSES[scan.LONG_WORD]
        previous = match[1]
    return None


def _is_valid_entry(key: object, value: object) -> bool:
    elements = [] if value is None else value if isinstance(value, list) else [value]
    return is_valid_text(key) and all(
        isinstance(element, int) or (isinstance(element, float) and math.isfinite(element)) or is_valid_text(element)
        for element in elements
    )
