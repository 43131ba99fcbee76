"""The parser kernel for CoNLL-U, CoNLL-U Plus and CoNLL-X.

It omits bounds checks: the text ends with a line break, which stops every forward scan, and each head is checked
against the token count before it is used as an index.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import to_unsigned
from hdstore.limits import MAX_DEPTH, MAX_TOKENS, MAX_WORD_BYTES
from hdstore.readers import scanning as scan
from hdstore.readers.scanning import (
    DOT,
    HASH,
    HYPHEN,
    NEWLINE,
    NINE,
    SPACE,
    TAB,
    UNDERSCORE,
    ZERO,
    pack_key,
    read_key,
    write_byte,
    write_field,
    write_item,
    write_number,
    write_span,
)

STANDARD_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_SENT_ID = pack_key(b"sent_id")
_NEWDOC = pack_key(b"newdoc")
_META = pack_key(b"meta::")
_GLOBAL = pack_key(b"global")
_EQUALS = ord("=")

# The text fields of a record, then those of an annotation line, then the numbers. The multiword form has no column.
FIELDS = ("FORM", "LEMMA", "UPOS", "XPOS", "DEPREL", "FEATS", "", "DEPS", "MISC", "HEAD", "ID")
FORM = FIELDS.index("FORM")
LEMMA = FIELDS.index("LEMMA")
FEATS = FIELDS.index("FEATS")
MULTIWORD = FIELDS.index("")
HEAD = FIELDS.index("HEAD")
ID = FIELDS.index("ID")
_FIELD_COUNT = len(FIELDS)
START = 0  # field f spans the text from spans[START + f] to spans[END + f]
END = _FIELD_COUNT
HEAD_ID, ROW_LINE, _DEPTH = range(3)  # the columns of `words`


def scan_columns(
    text: np.ndarray, line: int, final: bool, columns: tuple[str, ...], *outputs: np.ndarray
) -> tuple[int, ...]:
    """Fill the items, records, ids, annotations and comments.

    Return the bytes consumed, the next line number, and the five output sizes.
    """
    layout = np.array([columns.index(name) if name in columns else -1 for name in FIELDS])
    separators = np.empty(len(columns) + 2, np.int64)
    spans = np.zeros(END + len(FIELDS), np.int64)
    words = np.empty((min(len(text), MAX_TOKENS) + 2, 3), np.int64)
    return run_kernel(_scan_sentences, 4 * len(text), text, line, final, layout, separators, spans, words, *outputs)


@kernel
def _scan_sentences(
    text: Any,
    line: int,
    final: bool,
    layout: Any,
    separators: Any,
    spans: Any,
    words: Any,
    items: Any,
    records: Any,
    ids: Any,
    annotations: Any,
    comments: Any,
) -> tuple[int, ...]:
    offset = 0
    count = 0
    record_size = 0
    id_size = 0
    annotation_size = 0
    comment_size = 0
    row_count = 0
    token_count = 0
    status = 0
    error_line = 0
    found = 0
    expected = 0
    # the word IDs and the form of the latest multiword token
    range_first = 0
    range_last = 0
    range_start = 0
    range_end = 0
    is_annotated = False
    has_directive = False
    checkpoint = (offset, line, count, record_size, id_size, annotation_size, comment_size)
    while (offset < len(text) or (final and offset == len(text))) and count < len(items):
        start = offset
        while start < len(text) and text[to_unsigned(start)] <= SPACE and text[to_unsigned(start)] != NEWLINE:
            start += 1
        if start == len(text) or text[start] == NEWLINE:
            has_comments = comment_size > checkpoint[6]
            if row_count or has_comments:
                if not row_count:
                    status = scan.COMMENT_BLOCK
                elif not status:
                    status, error_line, found, expected = _check_heads(words, token_count, checkpoint[1])
                write_item(items, count, status, checkpoint[1], line - 1, error_line, found, expected)
                items[count, scan.HAS_DIRECTIVE] = has_directive
                record_size = write_byte(records, checkpoint[3] if status else record_size - 1, 0)
                annotation_size = write_byte(annotations, annotation_size - 1 if is_annotated else checkpoint[5], 0)
                comment_size = write_byte(comments, comment_size - has_comments, 0)
                count += 1
                id_size = write_byte(ids, id_size, 0)
            offset = start + 1
            is_annotated = False
            has_directive = False
            row_count = 0
            token_count = 0
            status = 0
            range_first = 0
            range_last = 0
            checkpoint = (min(offset, len(text)), line + 1, count, record_size, id_size, annotation_size, comment_size)
            line += 1
            continue
        is_comment = text[start] == HASH and (layout[ID] == 0 or not (row_count or _has_tab(text, start)))
        end, column_count = _split_row(text, offset, separators)
        if is_comment:
            key_start = start + 1
            while text[key_start] == SPACE or text[key_start] == HASH or text[key_start] == TAB:
                key_start += 1
            key = read_key(text, key_start, key_start + 7)
            has_directive |= key >> 8 == _NEWDOC or key >> 8 == _META or key >> 8 == _GLOBAL
            if key == _SENT_ID and (text[key_start + 7] == SPACE or text[key_start + 7] == _EQUALS):
                id_size = _write_comment_value(text, key_start + 7, end, ids, checkpoint[4])
        else:
            row_count += 1
            if not status:
                status, found, expected = _check_row(text, layout, separators, column_count, spans, token_count + 1)
                error_line = line
            if status == scan.NO_WORDS:  # a multiword range or an empty node
                status = scan.SENTENCE
                is_comment = True
                start = offset
                if found == token_count + 1 and expected > found > range_last and _has_value(text, spans, FORM):
                    range_first = found
                    range_last = expected
                    range_start = spans[START + FORM]
                    range_end = spans[END + FORM]
            elif not status:
                token_count += 1
                words[token_count, HEAD_ID] = found
                words[token_count, ROW_LINE] = line
                for field in range(FEATS):
                    record_size = write_field(records, record_size, text, spans[START + field], spans[END + field])
                record_size = write_byte(records, write_number(records, record_size, found), NEWLINE)
                if token_count == range_first:
                    spans[START + MULTIWORD] = range_start
                    spans[END + MULTIWORD] = range_end
                for field in range(FEATS, HEAD):
                    is_annotated |= _has_value(text, spans, field)
                    if field == MULTIWORD and range_first < token_count <= range_last:
                        annotation_size = write_byte(annotations, annotation_size, TAB)
                    else:
                        field_start = spans[START + field]
                        field_end = spans[END + field]
                        annotation_size = write_field(annotations, annotation_size, text, field_start, field_end)
                write_byte(annotations, annotation_size - 1, NEWLINE)
        if is_comment:
            comment_size = write_span(comments, comment_size, text, start, end + 1)
        offset = end + 1
        line += 1
    return checkpoint


@kernel
def _has_value(text: Any, spans: Any, field: int) -> bool:
    size = spans[END + field] - spans[START + field]
    return size > 1 or (size == 1 and text[to_unsigned(spans[START + field])] != UNDERSCORE)


@kernel
def _has_tab(text: Any, offset: int) -> bool:
    while text[offset] != TAB and text[offset] != NEWLINE:
        offset += 1
    return text[offset] == TAB


@kernel
def _write_comment_value(text: Any, offset: int, end: int, output: Any, size: int) -> int:
    while text[offset] == SPACE or text[offset] == _EQUALS:
        offset += 1
    while end > offset and text[end - 1] <= SPACE:
        end -= 1
    return write_span(output, size, text, offset, end)


@kernel
def _split_row(text: Any, offset: int, separators: Any) -> tuple[int, int]:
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
def _check_row(
    text: Any, layout: Any, separators: Any, column_count: int, spans: Any, word_id: int
) -> tuple[int, int, int]:
    """Fill `spans`, and return the status with an error's FOUND and EXPECTED.

    For a word, FOUND is its head. A multiword range is NO_WORDS with its first and last ID.
    An empty node is NO_WORDS with a FOUND of 0.
    """
    if column_count != len(separators) - 2:
        return scan.COLUMN_COUNT, column_count, len(separators) - 2
    for field in range(_FIELD_COUNT):
        start = 0
        end = 0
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
def _check_heads(words: Any, token_count: int, first_line: int) -> tuple[int, int, int, int]:
    """Return the item's STATUS, LINE, FOUND and EXPECTED."""
    if not token_count:
        return scan.NO_WORDS, first_line, 0, 0
    for word in range(1, token_count + 1):
        if words[word, HEAD_ID] > token_count:
            return scan.HEAD_OUT_OF_RANGE, words[word, ROW_LINE], words[word, HEAD_ID], token_count
        words[word, _DEPTH] = -1
    words[0, _DEPTH] = 0
    max_depth = 0
    for word in range(1, token_count + 1):
        node = word
        step_count = 0
        while words[node, _DEPTH] < 0:
            node = words[node, HEAD_ID]
            step_count += 1
            if step_count > token_count:
                return scan.CYCLE, words[node, ROW_LINE], node, 0
        depth = words[node, _DEPTH] + step_count
        max_depth = max(max_depth, depth)
        node = word
        for step in range(step_count):
            words[node, _DEPTH] = depth - step
            node = words[node, HEAD_ID]
    return scan.TOO_DEEP if max_depth > MAX_DEPTH else scan.SENTENCE, words[1, ROW_LINE], max_depth, 0
