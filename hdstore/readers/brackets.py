"""The parser kernel for bracketed trees.

It finds each tree's nodes, and resynchronizes after a malformed tree. It then writes the tree's record without the
markup, annotation nodes and escapes of the treebank dialects.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from hdstore.jit import checked_kernel, run_kernel
from hdstore.limits import MAX_BRACKETS, MAX_DEPTH, MAX_TOKENS, MAX_WORD_BYTES
from hdstore.readers import scanning as scan
from hdstore.readers.scanning import (
    HASH,
    HYPHEN,
    NEWLINE,
    SPACE,
    TAB,
    ZERO,
    find_line_end,
    pack_key,
    read_key,
    write_byte,
    write_field,
    write_item,
    write_number,
    write_span,
)

_CLOSE = ord(")")
_ROOT = pack_key(b"ROOT")
_TOP = pack_key(b"TOP")
_S1 = pack_key(b"S1")
_VROOT = pack_key(b"VROOT")
_BOM = pack_key(b"\xef\xbb\xbf")
_UNPARSED = pack_key(b"SENTENC"), pack_key(b"E_SKIPP")  # how Stanford's SENTENCE_SKIPPED_OR_UNPARSABLE starts
_AFTER_OPEN, _AFTER_LABEL, _AFTER_WORD, _AFTER_CLOSE = range(4)
_MAX_FRAGMENTS = 50

# A node's columns. A phrase has a WORD_END of 0. STACK is scratch: row d holds the open node at depth d.
KEY, DEPTH, LABEL, LABEL_END, WORD, WORD_END, STACK = range(7)
NODE_COLUMNS = 7
UNLABELLED = pack_key(b"")

OPEN = ord("(")
_STAR = ord("*")
_SLASH = ord("/")
_BACKSLASH = ord("\\")
_DOLLAR = ord("$")
_LESS = ord("<")
_GREATER = ord(">")
_SEMICOLON = ord(";")
_PERCENT = ord("%")
_NONE = pack_key(b"-NONE-")
_ID = pack_key(b"ID")
_CODE = pack_key(b"CODE")
_PERIOD = pack_key(b".")
_CD = pack_key(b"CD")
_NUM = pack_key(b"NUM")
_SYM = pack_key(b"SYM")
_DISFLUENCY = pack_key(b"-DFL-")  # Switchboard's E_S, N_S and repair brackets
_MATRIX_CLAUSE = pack_key(b"IP-MAT")
_BANNER = pack_key(b"*x*")
_METADATA = pack_key(b"METADAT")
_NOTE = pack_key(b"/*")
_END_NOTE = pack_key(b"*/")
_QUOTE = pack_key(b"/~*")
_END_QUOTE = pack_key(b"*~/")
_SLASHES = pack_key(b"//")
_ESCAPES = tuple(map(pack_key, (b"-LRB-", b"-RRB-", b"-LCB-", b"-RCB-", b"-LSB-", b"-RSB-")))
_BRACKETS = tuple(b"(){}[]")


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
    offset = 0
    line_start = 0
    count = 0
    size = 0
    id_size = 0
    indent = 0
    # An extra ")" ends a tree early, and its remaining phrases then parse as trees. `group` is the state before
    # the last tree that had a root's label or indentation; a stray ")" rolls the output back to it.
    group = (0, line, 0, 0, 0)
    while offset < len(text):
        if text[offset] <= SPACE or read_key(text, offset, offset + 3) == _BOM:
            if text[offset] == NEWLINE:
                line += 1
                line_start = offset + 1
            offset += 1 if text[offset] <= SPACE else 3
            continue
        checkpoint = (line_start if line_start >= 0 else offset, line, count, size, id_size)
        if count == len(items):
            return group
        column = offset - line_start if line_start >= 0 else -1
        first = line
        error_line = line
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
                status, size, id_size = _write_tree(text, nodes, node_count, icepahc, records, size, ids, id_size)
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
            end, line_count = _skip_markup(text, offset, column >= 0)
            if end < 0 and not final:
                return group if defer_last else checkpoint
            if end > offset:
                offset = end
                line += line_count
                line_start = end
                continue
            is_unparsed = (read_key(text, offset, offset + 7), read_key(text, offset + 7, offset + 14)) == _UNPARSED
            status = scan.NO_WORDS if is_unparsed else scan.STRAY_TEXT
            end = find_line_end(text, offset)
            group = checkpoint
        write_item(items, count, status, first, line, error_line, found, 0)
        count += 1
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
    count = 0
    node = 0
    depth = 0
    max_depth = 0
    token_count = 0
    last = _AFTER_CLOSE
    line_start = -1
    # the latest bracket's line, if it starts that line
    opened = -1
    opened_line = -1
    indent = -1
    # where the next tree starts, if this one is never closed
    restart = -1
    restart_line = -1
    while offset < len(text):
        byte = text[offset]
        token_error = scan.SENTENCE
        start = offset
        offset += 1
        if byte == NEWLINE:
            line += 1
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
            count += 1
            depth += 1
            last = _AFTER_OPEN
            max_depth = max(max_depth, depth)
            nodes[node, KEY] = UNLABELLED
            nodes[node, DEPTH] = depth
            nodes[node, LABEL] = 0
            nodes[node, LABEL_END] = 0
            nodes[node, WORD] = 0
            nodes[node, WORD_END] = 0
        elif byte == _CLOSE:
            if last <= _AFTER_LABEL:
                token_error = scan.EMPTY_BRACKET
            depth -= 1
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
                token_count += 1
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


@checked_kernel
def _skip_markup(text: Any, offset: int, starts_line: bool) -> tuple[int, int]:
    """Skip a banner, comment or SGML tag between trees; return its end offset and its line break count.

    The end offset is `offset` if there is no markup, and -1 if the text ends inside it.
    """
    if read_key(text, offset, offset + 2) == _NOTE or read_key(text, offset, offset + 3) == _QUOTE:  # CorpusSearch
        is_note = text[offset + 1] == _STAR
        closer = _END_NOTE if is_note else _END_QUOTE
        size = 2 if is_note else 3
        line_count = 0
        for end in range(offset + size, len(text)):
            if read_key(text, end, end + size) == closer:
                return end + size, line_count
            line_count += text[end] == NEWLINE
        return -1, 0
    if text[offset] == _LESS:
        end = offset
        while text[end] != _GREATER and text[end] != NEWLINE:
            end += 1
        if text[end] == NEWLINE:
            return offset, 0
        end += 1
        while text[end] == SPACE or text[end] == TAB:
            end += 1
        return (end if text[end] == OPEN or text[end] == _LESS else find_line_end(text, end)), 0
    comment = text[offset] == HASH or text[offset] == _SEMICOLON or text[offset] == _PERCENT
    if starts_line and (
        comment or read_key(text, offset, offset + 3) == _BANNER or read_key(text, offset, offset + 2) == _SLASHES
    ):
        return find_line_end(text, offset), 0
    return offset, 0


@checked_kernel
def _write_tree(
    text: Any, nodes: Any, count: int, icepahc: bool, records: Any, size: int, ids: Any, id_size: int
) -> tuple[int, int, int]:
    """Write a tree's record, without traces and the phrases that they empty; return the status and new sizes."""
    historical = icepahc or _is_historical(text, nodes, count)
    start = size
    id_start = id_size
    token_count = 0
    hidden_below = count
    # of the phrases above the last token
    written_count = 0
    open_count = 0
    for node in range(count):
        depth = nodes[node, DEPTH]
        if depth > hidden_below:
            continue
        hidden_below = count
        open_count = min(open_count, depth - 1)
        nodes[depth, STACK] = node
        if nodes[node, KEY] in (_NONE, _DISFLUENCY) or (historical and _is_annotation(text, nodes, node)):
            hidden_below = depth
            if nodes[node, KEY] == _ID:
                id_size = write_span(ids, id_start, text, nodes[node, WORD], nodes[node, WORD_END])
        elif nodes[node, WORD_END]:
            if token_count:
                size = write_byte(records, write_number(records, size, written_count - open_count), NEWLINE)
            size = _write_token(text, nodes, node, icepahc, records, size)
            for level in range(open_count + 1, depth):
                phrase = nodes[level, STACK]
                size = write_span(
                    records, write_byte(records, size, OPEN), text, nodes[phrase, LABEL], nodes[phrase, LABEL_END]
                )
            size = write_byte(records, size, TAB)
            token_count += 1
            written_count = depth - 1
            open_count = depth - 1
    if token_count == 0 or token_count > MAX_TOKENS:
        return scan.TOO_LONG if token_count else scan.NO_WORDS, start, id_size
    return scan.SENTENCE, write_number(records, size, written_count), id_size


@checked_kernel
def _is_historical(text: Any, nodes: Any, count: int) -> bool:
    """The Penn historical corpora put an ID, a CODE or an IP-MAT directly under an unlabelled bracket."""
    if nodes[0, KEY] == UNLABELLED:
        for node in range(1, count):
            if nodes[node, DEPTH] == 2:
                label = nodes[node, LABEL]
                if nodes[node, KEY] == _CODE or read_key(text, label, label + 6) == _MATRIX_CLAUSE:
                    return True
                if nodes[node, KEY] == _ID and node == count - 1 and node > 1:
                    return True
    return False


@checked_kernel
def _is_annotation(text: Any, nodes: Any, node: int) -> bool:
    """Whether a node of a historical tree is a note or an empty category, which there have no -NONE-."""
    label = nodes[node, LABEL]
    word = nodes[node, WORD]
    end = nodes[node, WORD_END]
    if nodes[node, KEY] == _CODE or (nodes[node, KEY] == _ID and nodes[node, DEPTH] == 2):
        return True
    if not end:
        return read_key(text, label, label + 7) == _METADATA
    if end - word == 1 and text[word] == ZERO:
        return nodes[node, KEY] != _CD and read_key(text, label, label + 3) != _NUM
    if text[word] != _STAR:
        return False
    while scan.ZERO <= text[end - 1] <= scan.NINE or text[end - 1] == HYPHEN:  # the index of *T*-1
        end -= 1
    return text[end - 1] == _STAR and read_key(text, label, label + 3) != _SYM and nodes[node, KEY] != _PERIOD


@checked_kernel
def _write_token(text: Any, nodes: Any, node: int, icepahc: bool, records: Any, size: int) -> int:
    start = nodes[node, WORD]
    end = nodes[node, WORD_END]
    lemma = end
    lemma_end = end
    if icepahc:
        end = _find_lemma_hyphen(text, start, end)
        lemma = min(end + 1, lemma_end)
        start += end - start > 1 and text[start] == _DOLLAR  # $ marks where a clitic was split off
        end -= end - start > 1 and text[end - 1] == _DOLLAR
    if nodes[node, KEY] == _PERIOD and end - start == 2 and text[start] == _SLASH:  # OntoNotes: /. and /?
        start += 1
    size = write_byte(records, _write_unescaped(text, start, end, records, size), TAB)
    size = (
        write_byte(records, _write_unescaped(text, lemma, lemma_end, records, size), TAB)
        if lemma < lemma_end
        else write_field(records, size, text, 0, 0)
    )
    size = write_field(records, size, text, nodes[node, LABEL], nodes[node, LABEL_END])
    return write_field(records, size, text, 0, 0)


@checked_kernel
def _find_lemma_hyphen(text: Any, start: int, end: int) -> int:
    """Return the offset that splits word-lemma: the middle hyphen, since a hyphenated word has a hyphenated lemma."""
    hyphen_count = 0
    for offset in range(start + 1, end - 1):
        hyphen_count += text[offset] == HYPHEN
    seen_count = 0
    for offset in range(start + 1, end - 1):
        seen_count += text[offset] == HYPHEN
        if seen_count > hyphen_count // 2:
            return offset
    return end


@checked_kernel
def _write_unescaped(text: Any, offset: int, end: int, records: Any, size: int) -> int:
    while offset < end:
        byte = text[offset]
        if byte == _BACKSLASH and offset + 1 < end and (text[offset + 1] == _SLASH or text[offset + 1] == _STAR):
            offset += 1
            byte = text[offset]
        elif byte == HYPHEN and offset + 5 <= end:
            escape = read_key(text, offset, offset + 5)
            for index in range(len(_ESCAPES)):
                if escape == _ESCAPES[index]:
                    offset += 4
                    byte = _BRACKETS[index]
        offset += 1
        size = write_byte(records, size, byte)
    return size
