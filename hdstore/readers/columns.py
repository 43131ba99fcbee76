"""The parser kernel for CoNLL-U, CoNLL-U Plus and CoNLL-X.

It omits bounds checks: the text ends with a line break, which stops every forward scan, and each head is checked
against the token count before it is used as an index.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import to_unsigned
from hdstore.limits import MAX_TOKENS
from hdstore.readers import rows
from hdstore.readers import scanning as scan
from hdstore.readers.rows import (
    END,
    FEATS,
    FORM,
    HEAD,
    HEAD_ID,
    ID,
    MULTIWORD,
    ROW_LINE,
    START,
    check_heads,
    check_row,
    split_row,
)
from hdstore.readers.scanning import (
    HASH,
    NEWLINE,
    SPACE,
    TAB,
    UNDERSCORE,
    pack_key,
    read_key,
    write_byte,
    write_field,
    write_item,
    write_number,
    write_span,
)

STANDARD_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_SENT_ID, _NEWDOC, _META, _GLOBAL = map(pack_key, (b"sent_id", b"newdoc", b"meta::", b"global"))
_EQUALS = ord("=")


def scan_columns(
    text: np.ndarray, line: int, final: bool, columns: tuple[str, ...], *outputs: np.ndarray
) -> tuple[int, ...]:
    """Fill the items, records, ids, annotations and comments.

    Return the bytes consumed, the next line number, and the five output sizes.
    """
    layout = np.array([columns.index(name) if name in columns else -1 for name in rows.FIELDS])
    separators = np.empty(len(columns) + 2, np.int64)
    spans = np.zeros(END + len(rows.FIELDS), np.int64)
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
    offset = count = record_size = id_size = annotation_size = comment_size = 0
    row_count = token_count = status = error_line = found = expected = 0
    range_first = range_last = range_start = range_end = 0  # the word IDs and the form of the latest multiword token
    is_annotated = has_directive = False
    done = (offset, line, count, record_size, id_size, annotation_size, comment_size)
    while (offset < len(text) or (final and offset == len(text))) and count < len(items):
        start = offset
        while start < len(text) and text[to_unsigned(start)] <= SPACE and text[to_unsigned(start)] != NEWLINE:
            start += 1
        if start == len(text) or text[start] == NEWLINE:
            has_comments = comment_size > done[6]
            if row_count or has_comments:
                if not row_count:
                    status = scan.COMMENT_BLOCK
                elif not status:
                    status, error_line, found, expected = check_heads(words, token_count, done[1])
                write_item(items, count, status, done[1], line - 1, error_line, found, expected)
                items[count, scan.HAS_DIRECTIVE] = has_directive
                record_size = write_byte(records, done[3] if status else record_size - 1, 0)
                annotation_size = write_byte(annotations, annotation_size - 1 if is_annotated else done[5], 0)
                comment_size = write_byte(comments, comment_size - has_comments, 0)
                count = count + 1
                id_size = write_byte(ids, id_size, 0)
            offset = start + 1
            is_annotated = False
            has_directive = False
            row_count = token_count = status = range_first = range_last = 0
            done = (min(offset, len(text)), line + 1, count, record_size, id_size, annotation_size, comment_size)
            line += 1
            continue
        is_comment = text[start] == HASH and (layout[ID] == 0 or not (row_count or _has_tab(text, start)))
        end, column_count = split_row(text, offset, separators)
        if is_comment:
            key_start = start + 1
            while text[key_start] == SPACE or text[key_start] == HASH or text[key_start] == TAB:
                key_start += 1
            key = read_key(text, key_start, key_start + 7)
            has_directive |= key >> 8 == _NEWDOC or key >> 8 == _META or key >> 8 == _GLOBAL
            if key == _SENT_ID and (text[key_start + 7] == SPACE or text[key_start + 7] == _EQUALS):
                id_size = _write_comment_value(text, key_start + 7, end, ids, done[4])
        else:
            row_count += 1
            if not status:
                status, found, expected = check_row(text, layout, separators, column_count, spans, token_count + 1)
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
        line = line + 1
    return done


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
