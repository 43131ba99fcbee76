"""The parser kernel for bracketed trees: finds each tree's nodes, and resynchronizes after a malformed tree."""

from __future__ import annotations

from typing import Any

import numpy as np

from hdstore.jit import checked_kernel, run_kernel
from hdstore.limits import MAX_BRACKETS, MAX_DEPTH, MAX_TOKENS, MAX_WORD_BYTES
from hdstore.readers import scanning as scan
from hdstore.readers.dialects import (
    DEPTH,
    KEY,
    LABEL,
    LABEL_END,
    NODE_COLUMNS,
    OPEN,
    UNLABELLED,
    WORD,
    WORD_END,
    skip_markup,
    write_tree,
)
from hdstore.readers.scanning import NEWLINE, SPACE, find_line_end, pack_key, read_key, write_byte, write_item

_CLOSE = ord(")")
_ROOT, _TOP, _S1, _VROOT, _BOM = map(pack_key, (b"ROOT", b"TOP", b"S1", b"VROOT", b"\xef\xbb\xbf"))
_UNPARSED = pack_key(b"SENTENC"), pack_key(b"E_SKIPP")  # how Stanford's SENTENCE_SKIPPED_OR_UNPARSABLE starts
_AFTER_OPEN, _AFTER_LABEL, _AFTER_WORD, _AFTER_CLOSE = range(4)
_MAX_FRAGMENTS = 50


def scan_brackets(
    text: np.ndarray, line: int, final: bool, defer_last: bool, icepahc: bool, *outputs: np.ndarray
) -> tuple[int, ...]:
    """Fill the items, records and ids; return the bytes consumed, the next line number, and the three output sizes.

    With `defer_last`, the last tree is left for the next call, in which a stray ")" may invalidate it.
    """
    nodes = np.empty((min(len(text), MAX_BRACKETS) + 2, NODE_COLUMNS), np.int64)
    return run_kernel(_scan_trees, 8 * len(text), text, line, final, defer_last, icepahc, nodes, *outputs)


@checked_kernel
def _scan_trees(
    text: Any, line: int, final: bool, defer_last: bool, icepahc: bool, nodes: Any, items: Any, records: Any, ids: Any
) -> tuple[int, ...]:
    offset = line_start = count = size = id_size = indent = 0
    # An extra ")" ends a tree early, and its remaining phrases then parse as trees. `group` is the state before
    # the last tree that had a root's label or indentation; a stray ")" rolls the output back to it.
    group = (0, line, 0, 0, 0)
    while offset < len(text):
        if text[offset] <= SPACE or read_key(text, offset, offset + 3) == _BOM:
            if text[offset] == NEWLINE:
                line = line + 1
                line_start = offset + 1
            offset += 1 if text[offset] <= SPACE else 3
            continue
        checkpoint = (line_start if line_start >= 0 else offset, line, count, size, id_size)
        if count == len(items):
            return group
        column = offset - line_start if line_start >= 0 else -1
        first = error_line = line
        found = offset
        if text[offset] == OPEN:
            status, end, line, node_count, error_line, found = _read_tree(
                text, offset, line, max(column, 0), final, nodes
            )
            if status == scan.UNFINISHED:
                return group if defer_last else checkpoint
            is_phrase = nodes[0, WORD_END] == 0
            starts_group = _is_wrapper_label(nodes[0, KEY]) or (
                0 <= column <= indent + 1 and (is_phrase or column == 0)
            )
            if starts_group or count == 0 or count - group[2] >= _MAX_FRAGMENTS:
                group = checkpoint
                indent = max(column, 0)
            if status == scan.SENTENCE:
                status, size, id_size = write_tree(text, nodes, node_count, icepahc, records, size, ids, id_size)
        elif text[offset] == _CLOSE:
            status = scan.STRAY_CLOSE
            end = offset + 1
            if count:
                _, first, count, size, id_size = group
                if items[count, scan.STATUS] > scan.NO_WORDS:  # the earlier error is the cause
                    status = items[count, scan.STATUS]
                    error_line = items[count, scan.LINE]
                    found = items[count, scan.FOUND]
        else:
            end, line_count = skip_markup(text, offset, column >= 0)
            if end < 0 and not final:
                return group if defer_last else checkpoint
            if end > offset:
                offset = end
                line = line + line_count
                line_start = end
                continue
            is_unparsed = (read_key(text, offset, offset + 7), read_key(text, offset + 7, offset + 14)) == _UNPARSED
            status = scan.NO_WORDS if is_unparsed else scan.STRAY_TEXT
            end = find_line_end(text, offset)
            group = checkpoint
        write_item(items, count, status, first, line, error_line, found, 0)
        count = count + 1
        size = write_byte(records, size, 0)
        id_size = write_byte(ids, id_size, 0)
        offset = end
        line_start = end if text[end - 1] == NEWLINE else -1
    return group if defer_last and count else (offset, line, count, size, id_size)


@checked_kernel
def _is_wrapper_label(label: int) -> bool:
    return label in (UNLABELLED, _ROOT, _TOP, _S1, _VROOT)


@checked_kernel
def _read_tree(text: Any, offset: int, line: int, column: int, final: bool, nodes: Any) -> tuple[int, ...]:
    """Fill `nodes` in preorder.

    Return the status, the offset and line at which to resume, the node count, and an error's line and offset (for a
    sentence, its line and depth).
    """
    first = line
    error = scan.SENTENCE
    error_line = line
    error_offset = 0
    count = node = depth = max_depth = token_count = 0
    last = _AFTER_CLOSE
    line_start = -1
    opened = opened_line = indent = -1  # the latest bracket's line, if it starts that line
    restart = restart_line = -1  # where the next tree starts, if this one is never closed
    while offset < len(text):
        byte = text[offset]
        token_error = scan.SENTENCE
        start = offset
        offset += 1
        if byte == NEWLINE:
            line = line + 1
            line_start = offset
            continue
        if byte <= SPACE:
            continue
        if byte == OPEN:
            if last == _AFTER_WORD:
                token_error = scan.UNTAGGED
                start = nodes[node, WORD]
            elif last != _AFTER_CLOSE and opened >= 0 and token_count:
                wrapped = _is_wrapper_label(nodes[0, KEY])
                if wrapped and nodes[node, KEY] == nodes[0, KEY] and indent <= column + 1:
                    if restart < 0:
                        restart = opened
                        restart_line = opened_line
                    break
                if restart < 0 and indent <= column and (depth == 2 or not wrapped):
                    restart = opened
                    restart_line = opened_line
            opened = line_start
            opened_line = line
            indent = start - line_start
            node = min(count, MAX_BRACKETS)
            count = count + 1
            depth = depth + 1
            last = _AFTER_OPEN
            max_depth = max(max_depth, depth)
            nodes[node, KEY] = UNLABELLED
            nodes[node, DEPTH] = depth
            nodes[node, LABEL] = nodes[node, LABEL_END] = nodes[node, WORD] = nodes[node, WORD_END] = 0
        elif byte == _CLOSE:
            if last <= _AFTER_LABEL:
                token_error = scan.EMPTY_BRACKET
            depth = depth - 1
            last = _AFTER_CLOSE
        else:
            while text[offset] > SPACE and text[offset] != OPEN and text[offset] != _CLOSE:
                offset += 1
            if offset - start > MAX_WORD_BYTES:
                token_error = scan.LONG_WORD
            if last == _AFTER_OPEN:
                nodes[node, LABEL] = start
                nodes[node, LABEL_END] = offset
                nodes[node, KEY] = read_key(text, start, offset)
                last = _AFTER_LABEL
            elif last == _AFTER_LABEL:
                nodes[node, WORD] = start
                nodes[node, WORD_END] = offset
                token_count = token_count + 1
                last = _AFTER_WORD
            else:
                token_error = scan.UNTAGGED
        line_start = -1
        if token_error and not error:
            error = token_error
            error_line = line
            error_offset = start
        if depth == 0:
            if max_depth > MAX_DEPTH or count > MAX_BRACKETS:
                error = scan.TOO_DEEP if max_depth > MAX_DEPTH else scan.TOO_MANY_BRACKETS
                error_line = first
            elif token_count == 0 and error == scan.EMPTY_BRACKET:
                error = scan.NO_WORDS
            return error, offset, line, count, error_line, error_offset if error else max_depth
        if restart >= 0 and token_count > 2 * MAX_TOKENS:
            return scan.UNCLOSED_OR_LONG, restart, restart_line, count, first, 0
    else:
        if not final:
            return scan.UNFINISHED, offset, line, count, first, 0
    if restart >= 0:
        offset = restart
        line = restart_line
    if error != scan.EMPTY_BRACKET or error_line >= line:
        error = scan.TOO_DEEP if max_depth > MAX_DEPTH and restart < 0 else scan.UNCLOSED
        error_line = first
    return error, offset, line, count, error_line, 0
