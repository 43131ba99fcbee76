"""Compiles kernels with numba, and maps SIMD blocks to an LLVM vector type that any processor supports."""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

from hdstore.jit import simd

_WORD_COUNT = simd.SIMD_BYTES // 8
_VECTOR = ir.VectorType(ir.IntType(64), _WORD_COUNT)
_FLOATS = ir.VectorType(ir.FloatType(), 2 * _WORD_COUNT)


def register_helper(function: Callable[..., Any], checked: bool) -> None:
    # Kernels allocate nothing, so they omit reference counting, which costs an atomic operation per call.
    register_jitable(boundscheck=checked, forceinline=not checked, _nrt=False)(function)


def compile_kernel(function: Callable[..., Any], arguments: tuple[Any, ...], checked: bool) -> Callable[..., Any]:
    compiled = numba.njit(nogil=True, boundscheck=checked, no_cfunc_wrapper=True, _nrt=False)(function)
    with suppress(RuntimeError, OSError):  # without a writable cache directory, each process compiles
        _enable_cache(compiled, function)
    compiled.compile(tuple(map(numba.typeof, arguments)))
    return compiled


def _enable_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Use `KernelCache`, or numba's public cache if this version of numba lacks a private name that it needs."""
    try:
        from hdstore.jit.cache import install_kernel_cache

        install_kernel_cache(dispatcher, function)
    except (ImportError, AttributeError, TypeError):
        dispatcher.enable_caching()


class SimdBlockType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="SimdBlock")


_BLOCK = SimdBlockType()


@register_model(SimdBlockType)
class _SimdBlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: SimdBlockType) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _define_intrinsic(function: Any, result: Any, *accepted: Any) -> Callable[[Any], Any]:
    """Declare the signature of `function`; the decorated code generator becomes its body."""

    def infer_type(*argument_types: Any) -> Any:
        return result if all(map(isinstance, argument_types, accepted)) else None

    typers = {1: lambda a: infer_type(a), 2: lambda a, b: infer_type(a, b), 3: lambda a, b, c: infer_type(a, b, c)}
    type_callable(function)(lambda context: typers[len(accepted)])  # numba reads the typer's arity
    return lower_builtin(function, *accepted)


def _get_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


@_define_intrinsic(simd.load_block, _BLOCK, types.Array, types.Integer)
def _lower_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_get_address(context, builder, signature, arguments), align=1, typ=_VECTOR)


@_define_intrinsic(simd.store_block, types.none, types.Array, types.Integer, SimdBlockType)
def _lower_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _get_address(context, builder, signature, arguments), align=1)
    return context.get_dummy_value()


@_define_intrinsic(simd.prefetch, types.none, types.Array, types.Integer)
def _lower_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = ir.IntType(8).as_pointer()
    number = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    data = builder.bitcast(context.make_array(signature.args[0])(context, builder, arguments[0]).data, pointer)
    start = builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])
    for line in range(0, simd.SIMD_BYTES, 64):
        builder.call(function, [builder.gep(start, [number(line)]), number(0), number(3), number(1)])
    return context.get_dummy_value()


@_define_intrinsic(simd.to_unsigned, types.uintp, types.Integer)
def _lower_to_unsigned(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.cast(builder, arguments[0], signature.args[0], types.uintp)


@_define_intrinsic(simd.broadcast_bit, _BLOCK, types.Integer)
def _lower_broadcast_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    is_set = context.is_true(builder, signature.args[0], arguments[0])
    return builder.select(is_set, _VECTOR([-1] * _WORD_COUNT), _VECTOR([0] * _WORD_COUNT))


@_define_intrinsic(simd.has_set_bit, types.boolean, SimdBlockType)
def _lower_has_set_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    mask = builder.bitcast(builder.icmp_unsigned("!=", arguments[0], _VECTOR(None)), ir.IntType(_WORD_COUNT))
    return builder.icmp_unsigned("!=", mask, mask.type(0))


@_define_intrinsic(simd.add_scaled, _BLOCK, SimdBlockType, types.Float, SimdBlockType)
def _lower_add_scaled(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    total = builder.bitcast(arguments[0], _FLOATS)
    block = builder.bitcast(arguments[2], _FLOATS)
    factor = context.cast(builder, arguments[1], signature.args[1], types.float32)
    first = builder.insert_element(_FLOATS(None), factor, ir.IntType(32)(0))
    factors = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _FLOATS.count)(None))
    return builder.bitcast(builder.fadd(total, builder.fmul(factors, block)), _VECTOR)


@_define_intrinsic(simd.add_product, _BLOCK, SimdBlockType, SimdBlockType, SimdBlockType)
def _lower_add_product(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    total, a, b = (builder.bitcast(block, _FLOATS) for block in arguments)
    return builder.bitcast(builder.fadd(total, builder.fmul(a, b)), _VECTOR)


def _define_operator(function: Any, instruction: str) -> None:
    @_define_intrinsic(function, _BLOCK, SimdBlockType, SimdBlockType)
    def lower_operator(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


_define_operator(operator.xor, "xor")
_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
