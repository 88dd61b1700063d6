"""Operations on 16-bit numbers, four to a word: the first digits of many random draws at once."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastiea.kernels.compiler.internals import cgutils
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.compiler.targets import broadcast
from fastiea.kernels.compiler.views import address


@intrinsic
def quarters_below(_: Any, words: Any, limit: Any) -> Any:
    """Bit k says whether the k-th of a vector's 32 quarter words is below a 16-bit `limit`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        quarters = builder.bitcast(args[0], ir.VectorType(ir.IntType(16), 32))
        flags = builder.icmp_unsigned("<", quarters, broadcast(builder, args[1], 32))
        return builder.zext(builder.bitcast(flags, ir.IntType(32)), ir.IntType(64))

    return types.uint64(words, types.uint16), emit


@intrinsic
def rank_quarters(_: Any, quarters: Any, at: Any, edges: Any, ranks: Any) -> Any:
    """For each of sixteen int16 from offset `at`, write how many `edges` lie below it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind, sixteen = ir.VectorType(ir.IntType(16), 16), cgutils.intp_t(16)
        source = address(context, builder, quarters, args[0], args[1], sixteen)
        target = address(context, builder, ranks, args[3], cgutils.intp_t(0), sixteen)
        values = builder.load(builder.bitcast(source, kind.as_pointer()), align=2)
        counts, listed = (
            cgutils.alloca_once(builder, kind),
            context.make_array(edges)(context, builder, args[2]),
        )
        builder.store(kind(None), counts)
        with cgutils.for_range(builder, listed.nitems) as loop:
            edge = broadcast(builder, builder.load(builder.gep(listed.data, [loop.index])), 16)
            passed = builder.sext(builder.icmp_signed(">", values, edge), kind)
            builder.store(builder.sub(builder.load(counts), passed), counts)
        builder.store(builder.load(counts), builder.bitcast(target, kind.as_pointer()), align=2)

    return types.void(quarters, types.intp, edges, ranks), emit


@intrinsic
def store_quarters(_: Any, quarters: Any, at: Any, floats: Any) -> Any:
    """Write eight floats within the range of int16 from offset `at`, rounded toward zero."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        whole = builder.fptosi(args[2], ir.VectorType(ir.IntType(32), LANES))
        narrow = builder.trunc(whole, ir.VectorType(ir.IntType(16), LANES))
        target = address(context, builder, quarters, args[0], args[1], cgutils.intp_t(LANES))
        builder.store(narrow, builder.bitcast(target, narrow.type.as_pointer()), align=2)

    return types.void(quarters, types.intp, floats), emit
