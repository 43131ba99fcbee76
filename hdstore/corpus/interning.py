"""Splits the records of a few blocks into integer columns, with ids that are local to those blocks."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hdstore.corpus.blocks import Block
from hdstore.jit import checked_kernel, kernel, run_kernel
from hdstore.jit.simd import to_unsigned
from hdstore.sentence import Scheme

_TAB, _NEWLINE, _ZERO = b"\t\n0"
_HASH_MASK = 0xFFFFFFFF
# The columns of a key table. A key is a span of the records, and for a type also a span of the annotations.
_KEY_COLUMN_COUNT = 5
_START, _STOP, _EXTRA_START, _EXTRA_STOP, _HASH = range(_KEY_COLUMN_COUNT)


class LocalColumns(NamedTuple):
    scheme: Scheme
    starts: np.ndarray  # int64: each sentence's first token, then the token count
    types: np.ndarray  # int32, indexes the lines of `type_text`
    type_text: np.ndarray  # uint8: a line for each type, with its written attributes joined by tabs
    type_count: int
    labels: np.ndarray  # int32, indexes `label_texts`: the record's fifth field
    label_texts: list[str]
    numbers: np.ndarray  # int32: the record's sixth field


def intern_blocks(blocks: Sequence[Block]) -> LocalColumns:
    """The blocks must have one scheme."""
    records = b"".join([block.read_records() for block in blocks])
    annotations = b"".join([block.read_annotations() for block in blocks])
    token_count = sum(block.token_count for block in blocks)
    scheme = blocks[0].scheme
    starts = np.zeros(sum(block.sentence_count for block in blocks) + 1, np.int64)
    columns = np.empty((3, token_count), np.int32)
    keys = np.empty((2, token_count, _KEY_COLUMN_COUNT), np.int64)
    slots = np.zeros((2, 1 << token_count.bit_length()), np.int32)
    texts = np.frombuffer(records, np.uint8), np.frombuffer(annotations, np.uint8)
    outputs = starts, *columns, *keys, *slots
    type_count, label_count = run_kernel(_intern_tokens, 5 * (len(records) + len(annotations)), *texts, *outputs)
    type_text = _read_type_text(*texts, keys[0, :type_count], scheme)
    label_texts = [records[start:stop].decode() for start, stop in keys[1, :label_count, :_EXTRA_START].tolist()]
    return LocalColumns(scheme, starts, columns[0], type_text, type_count, columns[1], label_texts, columns[2])


class TypeNumbering:
    """Numbers the types of many `LocalColumns` in order of first occurrence, without a Python object for each."""

    def __init__(self) -> None:
        self._text = np.zeros(0, np.uint8)
        self._count = 0

    def add_columns(self, parts: Sequence[LocalColumns]) -> tuple[list[np.ndarray], bytes]:
        """Return the int32 number of each type of each part, and the lines of the types that are new."""
        text = np.concatenate([self._text, *(part.type_text for part in parts)])
        bounds = np.cumsum([self._count, *(part.type_count for part in parts)]).tolist()
        numbers = np.empty(bounds[-1], np.int32)
        keys = np.empty((bounds[-1], _KEY_COLUMN_COUNT), np.int64)
        slots = np.zeros(2 << bounds[-1].bit_length(), np.int32)
        self._count, size = run_kernel(_intern_lines, 5 * len(text), text, numbers, keys, slots)
        new_text = text[len(self._text) : size].tobytes()
        self._text = text[:size].copy()
        return [numbers[start:stop] for start, stop in itertools.pairwise(bounds)], new_text


def _read_type_text(records: np.ndarray, annotations: np.ndarray, keys: np.ndarray, scheme: Scheme) -> np.ndarray:
    suffix = np.frombuffer(b"_\t_\t%b\n" % scheme.encode(), np.uint8)
    size = int((keys[:, _STOP] - keys[:, _START] + keys[:, _EXTRA_STOP] - keys[:, _EXTRA_START] + len(suffix)).sum())
    text = np.empty(size, np.uint8)
    size = run_kernel(_copy_type_texts, 2 * size, records, annotations, keys, suffix, text)
    return text[:size]


@kernel
def _intern_lines(text: Any, numbers: Any, keys: Any, slots: Any) -> tuple[int, int]:
    """Fill `numbers`, and move the distinct lines to the start of `text`. Return their count and their size."""
    offset = 0
    size = 0
    key_count = 0
    for line in range(len(numbers)):
        start = offset
        code = 0
        byte = 0
        while byte != _NEWLINE:
            byte = text[to_unsigned(offset)]
            code = (code * 31 + byte) & _HASH_MASK
            offset = offset + 1
        numbers[line] = _intern_key(text, text, (start, offset, start, start, code), keys, slots, key_count)
        if numbers[line] == key_count:
            keys[key_count, _START] = size
            size = _copy_span(text, start, offset, text, size)
            keys[key_count, _STOP] = size
            key_count += 1
    return key_count, size


@kernel
def _copy_type_texts(records: Any, annotations: Any, keys: Any, suffix: Any, text: Any) -> int:
    """The first three bytes of `suffix` stand for absent annotations. Return the size of the text."""
    size = 0
    for index in range(len(keys)):
        size = _copy_span(records, keys[index, _START], keys[index, _STOP], text, size)
        size = _copy_span(annotations, keys[index, _EXTRA_START], keys[index, _EXTRA_STOP], text, size)
        size = _copy_span(suffix, 3 * (keys[index, _EXTRA_STOP] > keys[index, _EXTRA_START]), len(suffix), text, size)
    return size


@kernel
def _copy_span(source: Any, start: int, stop: int, target: Any, size: int) -> int:
    for index in range(stop - start):
        target[to_unsigned(size + index)] = source[to_unsigned(start + index)]
    return size + stop - start


@checked_kernel
def _intern_tokens(
    records: Any,
    annotations: Any,
    starts: Any,
    types: Any,
    labels: Any,
    numbers: Any,
    type_keys: Any,
    label_keys: Any,
    type_slots: Any,
    label_slots: Any,
) -> tuple[int, int]:
    """Fill `starts` and the three token columns. Return the numbers of distinct types and labels."""
    offset = 0
    extra_offset = 0
    sentence = 0
    type_count = 0
    label_count = 0
    for token in range(len(types)):
        start = offset
        extra_start = extra_offset
        code = 0
        tab_count = 0
        while tab_count < 4:  # form, lemma, UPOS and XPOS
            byte = records[to_unsigned(offset)]
            code = (code * 31 + byte) & _HASH_MASK
            tab_count = tab_count + (byte == _TAB)
            offset = offset + 1
        extra_stop = extra_start
        if annotations[extra_offset]:
            while tab_count < 6:  # FEATS and multiword
                byte = annotations[to_unsigned(extra_offset)]
                code = (code * 31 + byte) & _HASH_MASK
                tab_count = tab_count + (byte == _TAB)
                extra_offset += 1
            extra_stop = extra_offset - 1
            while annotations[to_unsigned(extra_offset)] != _NEWLINE and annotations[to_unsigned(extra_offset)]:
                extra_offset += 1
            extra_offset += annotations[extra_offset] == _NEWLINE
        key = (start, offset, extra_start, extra_stop, code)
        id = _intern_key(records, annotations, key, type_keys, type_slots, type_count)
        types[token] = id
        type_count = max(type_count, id + 1)

        start = offset
        code = 0
        while records[to_unsigned(offset)] != _TAB:
            code = (code * 31 + records[to_unsigned(offset)]) & _HASH_MASK
            offset = offset + 1
        key = (start, offset, start, start, code)
        id = _intern_key(records, annotations, key, label_keys, label_slots, label_count)
        labels[token] = id
        label_count = max(label_count, id + 1)

        number = 0
        offset = offset + 1
        while records[offset] != _NEWLINE:
            number = 10 * number + records[offset] - _ZERO
            offset = offset + 1
        numbers[token] = number
        offset = offset + 1
        if records[offset] == _NEWLINE:
            sentence = sentence + 1
            offset = offset + 1
            extra_offset = extra_offset + 1
            starts[sentence] = token + 1
    return type_count, label_count


@kernel
def _intern_key(records: Any, annotations: Any, key: Any, keys: Any, slots: Any, key_count: int) -> int:
    """Return the key's index in `keys`, appending it if it is new. `slots` is a hash table with linear probing."""
    start, stop, extra_start, extra_stop, code = key
    slot = (code * 1_540_483_477 >> 20) & (len(slots) - 1)
    while slots[slot]:
        index = slots[slot] - 1
        if (
            keys[index, _HASH] == code
            and _spans_equal(records, start, stop, keys[index, _START], keys[index, _STOP])
            and _spans_equal(annotations, extra_start, extra_stop, keys[index, _EXTRA_START], keys[index, _EXTRA_STOP])
        ):
            return index
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot] = key_count + 1
    keys[key_count, _START] = start
    keys[key_count, _STOP] = stop
    keys[key_count, _HASH] = code
    keys[key_count, _EXTRA_START] = extra_start
    keys[key_count, _EXTRA_STOP] = extra_stop
    return key_count


@kernel
def _spans_equal(text: Any, start: int, stop: int, other_start: int, other_stop: int) -> bool:
    if stop - start != other_stop - other_start:
        return False
    difference = 0
    for index in range(stop - start):
        difference |= text[to_unsigned(start + index)] ^ text[to_unsigned(other_start + index)]
    return difference == 0
