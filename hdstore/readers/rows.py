"""Kernel helpers that split and validate CoNLL rows, and check that a sentence's heads form a tree."""

from __future__ import annotations

from typing import Any

from hdstore.jit import kernel
from hdstore.jit.simd import to_unsigned
from hdstore.limits import MAX_DEPTH, MAX_TOKENS, MAX_WORD_BYTES
from hdstore.readers import scanning as scan
from hdstore.readers.scanning import DOT, HYPHEN, NEWLINE, NINE, SPACE, TAB, UNDERSCORE, ZERO

# The text fields of a record, then those of an annotation line, then the numbers. The multiword form has no column.
FIELDS = ("FORM", "LEMMA", "UPOS", "XPOS", "DEPREL", "FEATS", "", "DEPS", "MISC", "HEAD", "ID")
FORM, LEMMA, FEATS, MULTIWORD, HEAD, ID = map(FIELDS.index, ("FORM", "LEMMA", "FEATS", "", "HEAD", "ID"))
_FIELD_COUNT = len(FIELDS)
START = 0  # field f spans the text from spans[START + f] to spans[END + f]
END = _FIELD_COUNT
HEAD_ID, ROW_LINE, _DEPTH = range(3)  # the columns of `words`


@kernel
def split_row(text: Any, offset: int, separators: Any) -> tuple[int, int]:
    """Fill `separators`, so that column c lies between entries c and c + 1.

    Return the offset of the line break, and the column count without any blank columns past the expected ones.
    """
    overflow = len(separators) - 1
    column = 1
    separators[0] = offset - 1
    while True:  # no branch depends on a tab, since field lengths are unpredictable
        byte = text[to_unsigned(offset)]
        separators[to_unsigned(min(column, overflow))] = offset
        if byte == NEWLINE:
            break
        column += byte == TAB
        offset += 1
    last = offset - 1
    while column >= overflow and (text[last] == TAB or text[last] == SPACE):
        column -= text[last] == TAB
        last -= 1
    return offset, column


@kernel
def check_row(
    text: Any, layout: Any, separators: Any, column_count: int, spans: Any, word_id: int
) -> tuple[int, int, int]:
    """Fill `spans`, and return the status with an error's FOUND and EXPECTED.

    For a word, FOUND is its head. A multiword range is NO_WORDS with its first and last ID.
    An empty node is NO_WORDS with a FOUND of 0.
    """
    if column_count != len(separators) - 2:
        return scan.COLUMN_COUNT, column_count, len(separators) - 2
    for field in range(_FIELD_COUNT):
        start = end = 0
        if layout[field] >= 0:
            start = separators[to_unsigned(layout[field])] + 1
            end = separators[to_unsigned(layout[field] + 1)]
        if end - start > MAX_WORD_BYTES and not FEATS <= field < HEAD:
            return scan.LONG_WORD, 0, 0
        if field > LEMMA:  # forms and lemmas are literal
            while start < end and text[to_unsigned(start)] == SPACE:
                start += 1
            while start < end and text[to_unsigned(end - 1)] == SPACE:
                end -= 1
        spans[START + field] = start
        spans[END + field] = end
    if layout[ID] >= 0:
        start = spans[START + ID]
        end = spans[END + ID]
        number, stop = _parse_number(text, start, end)
        if number < 0 or stop < end:
            if number >= 0 and (text[stop] == HYPHEN or text[stop] == DOT):
                last, last_stop = _parse_number(text, stop + 1, end)
                if last >= 0 and last_stop == end:
                    return scan.NO_WORDS, number if text[stop] == HYPHEN else 0, last
            return scan.BAD_ID, start, 0
        if number != word_id:
            return scan.RESTARTED_ID if number == 1 else scan.WRONG_ID, number, word_id
    if word_id > MAX_TOKENS:
        return scan.TOO_LONG, 0, 0
    if spans[START + FORM] == spans[END + FORM]:
        return scan.EMPTY_FORM, 0, 0
    start = spans[START + HEAD]
    end = spans[END + HEAD]
    head, stop = _parse_number(text, start, end)
    if head < 0 or stop < end:
        return scan.NO_HEAD if end - start == 1 and text[start] == UNDERSCORE else scan.BAD_HEAD, start, 0
    return scan.SENTENCE, head, 0


@kernel
def _parse_number(text: Any, start: int, end: int) -> tuple[int, int]:
    """Return the value of up to nine leading digits, or -1 if there is none, and the offset after them."""
    number = 0
    offset = start
    while offset < min(end, start + 9) and ZERO <= text[to_unsigned(offset)] <= NINE:
        number = 10 * number + text[to_unsigned(offset)] - ZERO
        offset += 1
    return number if offset > start else -1, offset


@kernel
def check_heads(words: Any, token_count: int, first_line: int) -> tuple[int, int, int, int]:
    """Return the item's STATUS, LINE, FOUND and EXPECTED."""
    if not token_count:
        return scan.NO_WORDS, first_line, 0, 0
    for word in range(1, token_count + 1):
        if words[word, HEAD_ID] > token_count:
            return scan.HEAD_OUT_OF_RANGE, words[word, ROW_LINE], words[word, HEAD_ID], token_count
        words[word, _DEPTH] = -1
    words[0, _DEPTH] = max_depth = 0
    for word in range(1, token_count + 1):
        node = word
        step_count = 0
        while words[node, _DEPTH] < 0:
            node = words[node, HEAD_ID]
            step_count = step_count + 1
            if step_count > token_count:
                return scan.CYCLE, words[node, ROW_LINE], node, 0
        depth = words[node, _DEPTH] + step_count
        max_depth = max(max_depth, depth)
        node = word
        for step in range(step_count):
            words[node, _DEPTH] = depth - step
            node = words[node, HEAD_ID]
    return scan.TOO_DEEP if max_depth > MAX_DEPTH else scan.SENTENCE, words[1, ROW_LINE], max_depth, 0
