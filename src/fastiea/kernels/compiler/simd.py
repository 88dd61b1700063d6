"""Vectors of eight 64-bit lanes for Numba code.

LLVM maps them to whatever the CPU has: one AVX-512 register, two of AVX2, four of NEON. Spelling
them out spares short rows the alias checks and scalar remainders of automatic vectorisation.
The arithmetic operators work on them, also with a scalar on either side. Arrays are C-contiguous
and are addressed by flat element offset.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastiea.kernels.compiler.internals import cgutils
from fastiea.kernels.compiler.targets import LANES as LANES
from fastiea.kernels.compiler.targets import (
    broadcast,
    flags_of,
    has_avx512,
    is_x86,
    load_in_pieces,
    store_in_pieces,
)
from fastiea.kernels.compiler.views import address


class Lanes(types.Type):
    """The Numba type of a vector of uint64 or float64."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _define_operator(symbol: Any, on_words: str, on_floats: str = "") -> None:
    @type_callable(symbol)
    def _(typing_context: Any) -> Callable[..., Any]:
        def typer(left: Any, right: Any) -> Any:
            return next((side for side in (left, right) if isinstance(side, Lanes)), None)

        return typer

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        dtype = signature.return_type.dtype
        vectors = [
            value
            if isinstance(kind, Lanes)
            else broadcast(builder, context.cast(builder, value, kind, dtype))
            for kind, value in zip(signature.args, args)
        ]
        return getattr(builder, on_floats if dtype == types.float64 else on_words)(*vectors)

    for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(symbol, *operands)(emit)


for _symbols, _instructions in {
    (operator.add, operator.iadd): ("add", "fadd"),
    (operator.sub,): ("sub", "fsub"),
    (operator.mul,): ("mul", "fmul"),
    (operator.truediv,): ("udiv", "fdiv"),
    (operator.and_,): ("and_",),
    (operator.or_,): ("or_",),
    (operator.xor,): ("xor",),
    (operator.rshift,): ("lshr",),
    (operator.lshift,): ("shl",),
}.items():
    for _symbol in _symbols:
        _define_operator(_symbol, *_instructions)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    return Lanes(value)(value), lambda _, builder, __, args: broadcast(builder, args[0])


def _ramp() -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(64), LANES), list(range(LANES)))


@intrinsic
def ramp(_: Any) -> Any:
    """The vector 0, 1, ..., 7."""
    return Lanes(types.uint64)(), lambda *_: _ramp()


def _vector_address(context: Any, builder: Any, signature: Any, args: Any, count: Any) -> Any:
    pointer = address(context, builder, signature.args[0], args[0], args[1], count)
    vector = context.get_value_type(Lanes(signature.args[0].dtype))
    return builder.bitcast(pointer, vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The eight elements from offset `at`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _vector_address(context, builder, signature, args, cgutils.intp_t(LANES))
        return builder.load(pointer, align=8)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Write eight elements from offset `at`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _vector_address(context, builder, signature, args, cgutils.intp_t(LANES))
        builder.store(args[2], pointer, align=8)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


def _first_lanes(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _ramp(), broadcast(builder, count))


@intrinsic
def load_first(_: Any, words: Any, at: Any, count: Any) -> Any:
    """`count` words from offset `at`, and zeros in the other lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _vector_address(context, builder, signature, args, args[2])
        if not is_x86(context):
            return load_in_pieces(builder, pointer, args[2])
        zeros = ir.Constant(_ramp().type, None)
        wanted = _first_lanes(builder, args[2])
        name = "llvm.masked.load.v8i64.p0"
        return _call(builder, name, zeros.type, pointer, cgutils.int32_t(8), wanted, zeros)

    return Lanes(types.uint64)(words, types.intp, types.intp), emit


@intrinsic
def store_first(_: Any, words: Any, at: Any, count: Any, lanes: Any) -> Any:
    """Write the first `count` lanes, words or floats, from offset `at`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _vector_address(context, builder, signature, args, args[2])
        if not has_avx512(context):
            store_in_pieces(builder, pointer, args[2], args[3])
            return
        wanted = _first_lanes(builder, args[2])
        name = f"llvm.masked.store.v8{'f' if lanes.dtype == types.float64 else 'i'}64.p0"
        _call(builder, name, ir.VoidType(), args[3], pointer, cgutils.int32_t(8), wanted)

    return types.void(words, types.intp, types.intp, lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching the cache line at offset `at`, which may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        pointer = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        read, keep, is_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read, keep, is_data)

    return types.void(array, types.intp), emit


@intrinsic
def popcount(_: Any, words: Any) -> Any:
    """The number of set bits of a word, or of each lane."""
    if not isinstance(words, Lanes):
        return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])
    return words(words), lambda _, builder, __, args: _call(
        builder, "llvm.ctpop.v8i64", args[0].type, args[0]
    )


@intrinsic
def add_lanes(_: Any, words: Any) -> Any:
    """The sum of a vector of words."""
    return types.int64(words), lambda _, builder, __, args: _call(
        builder, "llvm.vector.reduce.add.v8i64", ir.IntType(64), args[0]
    )


@intrinsic
def any_set(_: Any, words: Any) -> Any:
    """Whether any bit of a vector of words is set."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        nonzero = builder.icmp_unsigned("!=", args[0], args[0].type(None))
        octet = builder.bitcast(nonzero, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", octet, octet.type(0))

    return types.boolean(words), emit


@intrinsic
def where(_: Any, octet: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes whose bit of `octet` is set, and `b` in the others."""
    return a(types.uint8, a, a), lambda context, builder, _, args: builder.select(
        flags_of(context, builder, args[0]), *args[1:]
    )


@intrinsic
def look_up16(_: Any, table: Any, at: Any, indices: Any) -> Any:
    """`table[at + indices % 16]`, lane by lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        entries = address(context, builder, table, args[0], args[1], cgutils.intp_t(16))
        entries = builder.bitcast(entries, ir.IntType(64).as_pointer())
        words = args[2].type
        if has_avx512(context):  # LLVM does not choose this instruction by itself
            halves = builder.bitcast(entries, words.as_pointer())
            low, high = (
                builder.load(builder.gep(halves, [cgutils.intp_t(k)]), align=8) for k in (0, 1)
            )
            found = _call(builder, "llvm.x86.avx512.vpermi2var.q.512", words, low, args[2], high)
        else:
            found = words(None)
            for lane in map(cgutils.int32_t, range(LANES)):
                index = builder.and_(builder.extract_element(args[2], lane), words.element(15))
                entry = builder.load(builder.gep(entries, [index]))
                found = builder.insert_element(found, entry, lane)
        return builder.bitcast(found, context.get_value_type(Lanes(table.dtype)))

    return Lanes(table.dtype)(table, types.intp, indices), emit


@intrinsic
def at_most(_: Any, a: Any, b: Any) -> Any:
    """The octet whose bit k says whether a[k] <= b[k], for vectors of floats."""
    return types.uint8(a, a), lambda _, builder, __, args: builder.bitcast(
        builder.fcmp_ordered("<=", *args), ir.IntType(LANES)
    )


@intrinsic
def square(_: Any, words: Any) -> Any:
    """Square each lane's low 32 bits as a signed number, a product that every CPU has."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        narrow = builder.trunc(args[0], ir.VectorType(ir.IntType(32), LANES))
        low = builder.sext(narrow, args[0].type)
        return builder.mul(low, low)

    return words(words), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` on vectors of floats, fused where the CPU can."""
    return a(a, b, c), lambda _, builder, __, args: _call(
        builder, "llvm.fmuladd.v8f64", args[0].type, *args
    )


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger of two floats, or lanewise for floats or signed words. `b` may be a scalar."""
    return a(a, b), _choosing(">")


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller of `a` and `b`, for the same types as `maximum`."""
    return a(a, b), _choosing("<")


def _choosing(comparison: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = args
        b = b if b.type == a.type else broadcast(builder, b)
        of_words = signature.return_type == Lanes(types.uint64)
        compare = builder.icmp_signed if of_words else builder.fcmp_ordered
        return builder.select(compare(comparison, a, b), a, b)

    return emit


def _reinterpreting(value: Any, dtype: Any) -> Any:
    kind = Lanes(dtype) if isinstance(value, Lanes) else dtype
    return kind(value), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(kind)
    )


@intrinsic
def bits_of(_: Any, floats: Any) -> Any:
    """The bit pattern of a float, or of each lane of a vector."""
    return _reinterpreting(floats, types.uint64)


@intrinsic
def from_bits(_: Any, words: Any) -> Any:
    """The inverse of `bits_of`."""
    return _reinterpreting(words, types.float64)


@intrinsic
def sum_floats(_: Any, floats: Any) -> Any:
    """The sum of a vector of floats, in the same order on every CPU."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        total = args[0]
        for distance in (4, 2, 1):
            order = ir.VectorType(cgutils.int32_t, LANES)([k ^ distance for k in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, order))
        return builder.extract_element(total, cgutils.int32_t(0))

    return types.float64(floats), emit


@intrinsic
def square_root(_: Any, floats: Any) -> Any:
    """The square root of each lane."""
    return floats(floats), lambda _, builder, __, args: _call(
        builder, "llvm.sqrt.v8f64", args[0].type, args[0]
    )


@intrinsic
def round_down(_: Any, floats: Any) -> Any:
    """The floor of each lane."""
    return floats(floats), lambda _, builder, __, args: _call(
        builder, "llvm.floor.v8f64", args[0].type, args[0]
    )
