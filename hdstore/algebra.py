"""Symbols, and the operations that compose them."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from contextlib import suppress
from hashlib import shake_128
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from hdstore.errors import ArgumentError
from hdstore.parameters import Parameter, publish
from hdstore.settings import Settings

Kind = Literal["word", "tag", "path"]
Binding = Literal["multiplication", "convolution"]
Operands = Annotated[
    ArrayLike, Parameter("Vectors of one length, or matrices with a vector in each row. A lone matrix is its rows.")
]
BindingChoice = Annotated[Binding, Parameter("The element-wise product, or circular convolution.")]

_OPERAND_MESSAGE = "expected one or more numeric vectors of the same length, or matrices with as many rows each"


def hash_symbols(settings: Settings, kind: Kind, texts: Iterable[str], dim: int | None = None) -> np.ndarray:
    """Return the symbols of `texts` as packed bits, shape (n, ceil(dim / 8)). `dim` defaults to that of `settings`.

    Stores agree with each other only because this never changes: the bits are the SHAKE-128 output
    for "seed NUL kind NUL text" in UTF-8, lowest bit of each byte first; 0 stands for +1 and 1 for -1.
    So a shorter symbol is a prefix of a longer one.
    """
    prefix = f"{settings.seed}\0{kind}\0"
    size = -(-(dim or settings.dim) // 8)
    digests = [shake_128((prefix + text).encode(errors="surrogatepass")).digest(size) for text in texts]
    return np.frombuffer(b"".join(digests), np.uint8).reshape(-1, size)


def unpack_signs(bits: np.ndarray, dim: int | None = None) -> np.ndarray:
    """Convert packed bits, or the first `dim` of each row, to int8 vectors of +1 and -1."""
    signs = np.unpackbits(bits, axis=-1, count=dim, bitorder="little").view(np.int8)
    signs *= -2
    signs += 1
    return signs


def make_symbols(settings: Settings, kind: Kind, texts: Iterable[str], dim: int | None = None) -> np.ndarray:
    """Return the symbols of `texts` as int8, shape (n, dim)."""
    return unpack_signs(hash_symbols(settings, kind, texts, dim), dim)


def make_symbol(settings: Settings, kind: Kind, text: str) -> np.ndarray:
    return make_symbols(settings, kind, [text])[0]


@publish()
def bind(*vectors: Operands, binding: BindingChoice = "multiplication") -> np.ndarray:
    """Combine vectors into one that resembles none of them. Matrices are bound row by row, with broadcasting.

    Multiplication gives `a[i] * b[i]`. Convolution gives the sum over j of `a[j] * b[(i - j) % dim]`, as float64.

    >>> bind([1, -1, 1], [1, 1, -1]).tolist()
    [1, -1, -1]
    >>> bind([1, 2, 3], [0, 1, 0], binding="convolution").tolist()
    [3.0, 1.0, 2.0]
    """
    operands = _convert_operands(vectors)
    if binding == "multiplication":
        return _reduce_operands(np.multiply, operands)
    spectrum = functools.reduce(np.multiply, map(_compute_spectrum, operands))
    result = np.fft.irfft(spectrum, operands[0].shape[-1])
    return result if any(operand.dtype.kind == "f" for operand in operands) else np.rint(result) + 0.0  # no -0.0


@publish()
def unbind(
    trace: Annotated[ArrayLike, Parameter("A bound vector or a bundle of them, or a matrix with one in each row.")],
    key: Annotated[ArrayLike, Parameter("The vector to remove, or a matrix with one in each row.")],
    *,
    binding: BindingChoice = "multiplication",
) -> np.ndarray:
    """Recover what was bound to `key` in `trace`, plus noise. Matrices are unbound row by row, with broadcasting.

    Multiplication gives `trace[i] * key[i]`, which is exact for a key of -1 and +1. Convolution gives the circular
    correlation, the sum over j of `key[j] * trace[(i + j) % dim]`, divided by the key's squared length.

    >>> unbind([1, -1, -1], [1, 1, -1]).tolist()
    [1, -1, 1]
    >>> unbind([3, 1, 2], [0, 1, 0], binding="convolution").round(6).tolist()
    [1.0, 2.0, 3.0]
    """
    traces, keys = _convert_operands((trace, key))
    if binding == "multiplication":
        return _reduce_operands(np.multiply, [traces, keys])
    correlation = np.fft.irfft(_compute_spectrum(traces) * _compute_spectrum(keys).conj(), keys.shape[-1])
    squared_lengths = np.square(keys, dtype=np.float64).sum(axis=-1, keepdims=True)
    return correlation / np.where(squared_lengths > 0, squared_lengths, 1)


@publish()
def bundle(*vectors: Operands) -> np.ndarray:
    """The sum, which resembles each of its parts. Matrices are added row by row, with broadcasting.

    >>> bundle([1, -1, 1], [1, 1, -1]).tolist()
    [2, 0, 0]
    """
    return _reduce_operands(np.add, _convert_operands(vectors))


@publish()
def permute(
    vector: Annotated[ArrayLike, Parameter("A vector, or a matrix with one in each row.")],
    shifts: Annotated[int, Parameter("The positions to rotate by; negative to rotate back.", min=-math.inf)] = 1,
) -> np.ndarray:
    """Rotate the components, which gives a vector unlike the original: `result[(i + shifts) % dim] = vector[i]`.

    >>> permute([1, 2, 3]).tolist()
    [3, 1, 2]
    """
    values = _convert_operand(vector)
    return np.roll(values, shifts % values.shape[-1], axis=-1)


def _convert_operand(vector: ArrayLike) -> np.ndarray:
    with suppress(ValueError, TypeError):
        values = np.asarray(vector)
        if values.dtype.kind in "biufc" and values.ndim and values.shape[-1]:
            return values
    raise ArgumentError(_OPERAND_MESSAGE)


def _convert_operands(vectors: tuple[ArrayLike, ...]) -> list[np.ndarray]:
    """Return one or more arrays that broadcast, and whose last axes have one length. A lone matrix gives its rows."""
    operands = list(map(_convert_operand, vectors))
    if len(operands) == 1 and operands[0].ndim > 1:
        operands = list(operands[0])
    shapes = list(dict.fromkeys(operand.shape for operand in operands))
    if len({shape[-1] for shape in shapes}) == 1:
        with suppress(ValueError):
            np.broadcast_shapes(*shapes)
            return operands
    raise ArgumentError(_OPERAND_MESSAGE + (f", not the shapes {', '.join(map(str, shapes))}" if shapes else ""))


def _reduce_operands(operation: np.ufunc, operands: list[np.ndarray]) -> np.ndarray:
    """Return a new array, in a dtype that does not overflow as int8 would."""
    dtype = np.result_type(np.int64, *{operand.dtype for operand in operands})
    return functools.reduce(operation, operands[1:], operands[0].astype(dtype))


def _compute_spectrum(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "c":
        raise ArgumentError(f"convolution takes real vectors, not {values.dtype}")
    return np.fft.rfft(values.astype(np.float64, copy=False))
