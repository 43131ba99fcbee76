"""The output format and the byte-level helpers that the two parser kernels share.

A kernel takes whole lines of UTF-8 and lists items: sentences, and errors in place of malformed ones. For each item
it appends one NUL-terminated value to each of its output buffers. No buffer needs more than `OUTPUT_FACTOR` times
the size of the text, plus 16 bytes, so the write helpers omit bounds checks.
"""

from __future__ import annotations

from typing import Any

from hdstore.jit import checked_kernel, kernel
from hdstore.jit.simd import to_unsigned
from hdstore.limits import MAX_BRACKETS, MAX_DEPTH, MAX_TOKENS, MAX_WORD_BYTES

OUTPUT_FACTOR = 4

# The columns of an item. LINE is a sentence's first token line, or the line of an error.
# HAS_DIRECTIVE is set if a comment starts with newdoc, meta:: or global.
STATUS, FIRST_LINE, LAST_LINE, LINE, FOUND, EXPECTED, HAS_DIRECTIVE = range(7)
ITEM_COLUMNS = 7

(
    SENTENCE,  # FOUND is its depth
    COMMENT_BLOCK,  # comment lines that no row follows
    NO_WORDS,
    UNCLOSED,
    UNCLOSED_OR_LONG,
    STRAY_CLOSE,
    STRAY_TEXT,
    UNTAGGED,
    EMPTY_BRACKET,
    COLUMN_COUNT,
    BAD_ID,
    WRONG_ID,
    RESTARTED_ID,
    EMPTY_FORM,
    NO_HEAD,
    BAD_HEAD,
    HEAD_OUT_OF_RANGE,
    CYCLE,
    TOO_LONG,
    TOO_DEEP,
    TOO_MANY_BRACKETS,
    LONG_WORD,
    UNFINISHED,  # never listed: the text ended first, and more may follow
) = range(23)

CAUSES = {
    UNCLOSED: "tree opened on this line is never closed",
    UNCLOSED_OR_LONG: f"tree opened on this line is never closed, or exceeds the limit of {MAX_TOKENS:,} tokens",
    STRAY_CLOSE: "')' with no open bracket (as a word it is written -RRB-)",
    STRAY_TEXT: "text outside any tree: {text!r}",
    UNTAGGED: "words without a part-of-speech bracket, at {text!r}",
    EMPTY_BRACKET: "a bracket contains no word (parentheses as words are written -LRB- and -RRB-)",
    COLUMN_COUNT: "expected {expected} tab-separated columns, found {found}",
    BAD_ID: "ID {text!r} is not a number",
    WRONG_ID: "word ID {found} where {expected} was expected",
    RESTARTED_ID: "word ID 1 where {expected} was expected; a blank line is missing",
    EMPTY_FORM: "FORM is empty",
    NO_HEAD: "HEAD is '_'; the file has no dependency trees",
    BAD_HEAD: "HEAD {text!r} is not a word ID",
    HEAD_OUT_OF_RANGE: "HEAD {found} is beyond the sentence's {expected} words",
    CYCLE: "the heads form a cycle: word {found} is its own ancestor",
    TOO_LONG: f"the sentence exceeds the limit of {MAX_TOKENS:,} tokens",
    TOO_DEEP: f"the tree exceeds the depth limit of {MAX_DEPTH:,} levels",
    TOO_MANY_BRACKETS: f"the tree exceeds the limit of {MAX_BRACKETS:,} brackets",
    LONG_WORD: f"a word or label exceeds the length limit of {MAX_WORD_BYTES:,} bytes",
}

TAB = ord("\t")
NEWLINE = ord("\n")
SPACE = ord(" ")
HASH = ord("#")
UNDERSCORE = ord("_")
HYPHEN = ord("-")
DOT = ord(".")
ZERO = ord("0")
NINE = ord("9")


def pack_key(literal: bytes) -> int:
    """Pack up to seven bytes into an integer that a kernel can compare."""
    return int.from_bytes(b"\1" + literal)


@checked_kernel
def read_key(text: Any, start: int, end: int) -> int:
    """Return `pack_key` of a span, or 0 if the span is too long or extends past the text."""
    if end - start > 7 or end > len(text):
        return 0
    value = 1
    for offset in range(start, end):
        value = value << 8 | text[offset]
    return value


@checked_kernel
def find_line_end(text: Any, offset: int) -> int:
    while text[offset] != NEWLINE:
        offset += 1
    return offset


@kernel
def write_byte(output: Any, size: int, byte: int) -> int:
    output[to_unsigned(size)] = byte
    return size + 1


@kernel
def write_span(output: Any, size: int, text: Any, start: int, end: int) -> int:
    while start < end and text[to_unsigned(start)]:  # never NUL; the test keeps LLVM from vectorizing a short loop
        size = write_byte(output, size, text[to_unsigned(start)])
        start += 1
    return size


@kernel
def write_field(output: Any, size: int, text: Any, start: int, end: int) -> int:
    """Write a span, or "_" if it is empty, and a tab."""
    size = write_span(output, size, text, start, end) if end > start else write_byte(output, size, UNDERSCORE)
    return write_byte(output, size, TAB)


@kernel
def write_number(output: Any, size: int, number: int) -> int:
    """Write a number below 10,000,000. No branch depends on whether it has one digit or two."""
    if number >= 100:
        for power in (1_000_000, 100_000, 10_000, 1_000, 100):
            if number >= power:
                size = write_byte(output, size, ZERO + number // power % 10)
    write_byte(output, size, ZERO + number // 10 % 10)
    return write_byte(output, size + (number >= 10), ZERO + number % 10)


@kernel
def write_item(
    items: Any, index: int, status: int, first: int, last: int, line: int, found: int, expected: int
) -> None:
    items[index, STATUS] = status
    items[index, FIRST_LINE] = first
    items[index, LAST_LINE] = last
    items[index, LINE] = line
    items[index, FOUND] = found
    items[index, EXPECTED] = expected
    items[index, HAS_DIRECTIVE] = False
