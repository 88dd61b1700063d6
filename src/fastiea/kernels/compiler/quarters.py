"""Operations on 16-bit numbers, four to a word: the first digits of many random draws at once."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastiea.kernels.compiler.internals import cgutils
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.compiler.targets import broadcast

QUARTERS = 4
_VECTOR = ir.VectorType(ir.IntType(16), QUARTERS * LANES)


@intrinsic
def quarters_below(_: Any, words: Any, limit: Any) -> Any:
    """Bit k says whether the k-th of a vector's 32 quarter words is below a 16-bit `limit`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        quarters = builder.bitcast(args[0], _VECTOR)
        flags = builder.icmp_unsigned("<", quarters, broadcast(builder, args[1], 32))
        return builder.zext(builder.bitcast(flags, ir.IntType(32)), ir.IntType(64))

    return types.uint64(words, types.uint16), emit


def _on_quarters(words: Any, operands: int, operation: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        quarters = (builder.bitcast(arg, _VECTOR) for arg in args)
        return builder.bitcast(operation(builder, *quarters), args[0].type)

    return words(*[words] * operands), emit


@intrinsic
def quarter_tops(_: Any, words: Any) -> Any:
    """The top bit of each quarter of a vector, as 0 or 1."""
    return _on_quarters(words, 1, lambda builder, a: builder.lshr(a, _VECTOR([15] * _VECTOR.count)))


@intrinsic
def least_quarters(_: Any, a: Any, b: Any) -> Any:
    """The elementwise minimum of two vectors' quarters, as signed numbers."""
    return _on_quarters(
        a, 2, lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b)
    )


@intrinsic
def repeat_third_quarter(_: Any, words: Any) -> Any:
    """Fill each lane with its bits 32 to 47."""
    thirds = [k - k % QUARTERS + 2 for k in range(_VECTOR.count)]
    order = ir.VectorType(cgutils.int32_t, _VECTOR.count)(thirds)
    return _on_quarters(words, 1, lambda builder, a: builder.shuffle_vector(a, a, order))
