"""Operations on 64 unpacked genes at once, one for each bit of a word.

Genes are handled as raw bit patterns, so one definition serves every dtype of a given width.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastiea.kernels.compiler.internals import cgutils
from fastiea.kernels.compiler.targets import broadcast, flags_of
from fastiea.kernels.compiler.views import address


def _pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    pointer = address(context, builder, kind, array, at, cgutils.intp_t(64))
    vector = ir.VectorType(context.get_data_type(kind.dtype), 64)
    return builder.bitcast(pointer, vector.as_pointer())


def _repeat(context: Any, builder: Any, kind: Any, pattern: Any) -> Any:
    return broadcast(builder, builder.trunc(pattern, context.get_data_type(kind.dtype)), 64)


@intrinsic
def differ64(_: Any, genes: Any, at: Any, care: Any, pattern: Any) -> Any:
    """The word whose bit k says whether `genes[at + k] & care != pattern`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        values = builder.load(_pointer(context, builder, genes, *args[:2]), align=1)
        cared, expected = (_repeat(context, builder, genes, arg) for arg in args[2:])
        flags = builder.icmp_unsigned("!=", builder.and_(values, cared), expected)
        return builder.bitcast(flags, ir.IntType(64))

    return types.uint64(genes, types.intp, types.uint64, types.uint64), emit


@intrinsic
def spread64(_: Any, genes: Any, at: Any, word: Any, one: Any) -> Any:
    """Set `genes[at + k]` to `one` where bit k of `word` is set, and to zero elsewhere."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        ones = _repeat(context, builder, genes, args[3])
        values = builder.select(flags_of(context, builder, args[2]), ones, ones.type(None))
        builder.store(values, _pointer(context, builder, genes, *args[:2]), align=1)

    return types.void(genes, types.intp, types.uint64, types.uint64), emit


@intrinsic
def swap64(_: Any, a: Any, b: Any, at: Any, word: Any) -> Any:
    """Swap `a[at + k]` and `b[at + k]` where bit k of `word` is set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places = [_pointer(context, builder, signature.args[k], args[k], args[2]) for k in (0, 1)]
        values = [builder.load(place, align=1) for place in places]
        flags = flags_of(context, builder, args[3])
        for place, own, other in zip(places, values, reversed(values)):
            builder.store(builder.select(flags, other, own), place, align=1)

    return types.void(a, b, types.intp, types.uint64), emit


@intrinsic
def blend64(_: Any, out: Any, word: Any, a: Any, b: Any) -> Any:
    """Set `out[k]` from `a` where bit k of `word` is set, and from `b` elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target, *sources = (
            _pointer(context, builder, signature.args[k], args[k], cgutils.intp_t(0))
            for k in (0, 2, 3)
        )
        choices = (builder.load(source, align=1) for source in sources)
        blended = builder.select(flags_of(context, builder, args[1]), *choices)
        builder.store(blended, target, align=1)

    return types.void(out, types.uint64, a, b), emit
