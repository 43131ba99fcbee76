"""Treebank dialects: the markup and annotation nodes that are not words, and the escapes within words."""

from __future__ import annotations

from typing import Any

from hdstore.jit import checked_kernel
from hdstore.limits import MAX_TOKENS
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
    write_number,
    write_span,
)

# A node's columns. A phrase has a WORD_END of 0. STACK is scratch: row d holds the open node at depth d.
KEY, DEPTH, LABEL, LABEL_END, WORD, WORD_END, STACK = range(7)
NODE_COLUMNS = 7
UNLABELLED = pack_key(b"")

OPEN, _STAR, _SLASH, _BACKSLASH, _DOLLAR, _LESS, _GREATER, _SEMICOLON, _PERCENT = b"(*/\\$<>;%"
_NONE, _ID, _CODE, _PERIOD, _CD, _NUM, _SYM = map(pack_key, (b"-NONE-", b"ID", b"CODE", b".", b"CD", b"NUM", b"SYM"))
_DISFLUENCY = pack_key(b"-DFL-")  # Switchboard's E_S, N_S and repair brackets
_MATRIX_CLAUSE = pack_key(b"IP-MAT")
_BANNER = pack_key(b"*x*")
_METADATA = pack_key(b"METADAT")
_NOTE, _END_NOTE, _QUOTE, _END_QUOTE, _SLASHES = map(pack_key, (b"/*", b"*/", b"/~*", b"*~/", b"//"))
_ESCAPES = tuple(map(pack_key, (b"-LRB-", b"-RRB-", b"-LCB-", b"-RCB-", b"-LSB-", b"-RSB-")))
_BRACKETS = tuple(b"(){}[]")


@checked_kernel
def skip_markup(text: Any, offset: int, starts_line: bool) -> tuple[int, int]:
    """Skip a banner, comment or SGML tag between trees; return its end offset and its line break count.

    The end offset is `offset` if there is no markup, and -1 if the text ends inside it.
    """
    if read_key(text, offset, offset + 2) == _NOTE or read_key(text, offset, offset + 3) == _QUOTE:  # CorpusSearch
        closer, size = (_END_NOTE, 2) if text[offset + 1] == _STAR else (_END_QUOTE, 3)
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
def write_tree(
    text: Any, nodes: Any, count: int, icepahc: bool, records: Any, size: int, ids: Any, id_size: int
) -> tuple[int, int, int]:
    """Write a tree's record, without traces and the phrases that they empty; return the status and new sizes."""
    historical = icepahc or _is_historical(text, nodes, count)
    start = size
    id_start = id_size
    token_count = 0
    hidden_below = count
    written_count = open_count = 0  # of the phrases above the last token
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
            token_count = token_count + 1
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
    lemma = lemma_end = end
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
                    offset = offset + 4
                    byte = _BRACKETS[index]
        offset = offset + 1
        size = write_byte(records, size, byte)
    return size
