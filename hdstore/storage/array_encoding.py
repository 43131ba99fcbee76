"""Serialization of named NumPy arrays: a line of JSON, then each array at a multiple of 64 bytes."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

_ALIGNMENT = 64
MAX_HEADER_BYTES = 1 << 16


def encode_arrays(arrays: Mapping[str, np.ndarray], header: Mapping[str, Any] | None = None) -> list[Any]:
    """Return buffers whose concatenation is the encoding. `header` holds further JSON values."""
    shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    line = json.dumps({**(header or {}), "arrays": shapes}).encode()
    buffers: list[Any] = [line + b" " * (-(len(line) + 1) % _ALIGNMENT) + b"\n"]
    for array in arrays.values():
        buffers += [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, bytes(-array.nbytes % _ALIGNMENT)]
    return buffers


def decode_arrays(data: Any) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return views of the arrays in `data`, and the header."""
    line = bytes(data[:MAX_HEADER_BYTES]).partition(b"\n")[0]
    header = json.loads(line)
    arrays = {}
    offset = len(line) + 1
    for name, (dtype, shape) in header.pop("arrays").items():
        array = np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)
        arrays[name] = array
        offset += array.nbytes + -array.nbytes % _ALIGNMENT
    return arrays, header
