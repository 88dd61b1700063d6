"""Emitting what LLVM would turn into scalar code on some CPUs."""

from typing import Any

from llvmlite import ir

from fastiea.kernels.compiler.internals import cgutils

LANES = 8


def broadcast(builder: Any, value: Any, count: int = LANES) -> Any:
    """Emit a vector with `value` in each of `count` lanes."""
    empty = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    return builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(cgutils.int32_t, count), None)
    )


def has_avx512(context: Any) -> bool:
    """Whether the CPU has masks of its own."""
    return "+avx512f" in context.codegen().magic_tuple()[2]


def is_x86(context: Any) -> bool:
    """LLVM has good code there for masked loads, and for spreading bits over lanes."""
    return context.codegen().magic_tuple()[0].startswith("x86")


def _half(builder: Any, lanes: Any, which: int) -> Any:
    size = lanes.type.count // 2
    order = ir.VectorType(cgutils.int32_t, size)([*range(which * size, (which + 1) * size)])
    return builder.shuffle_vector(lanes, lanes, order)


def store_in_pieces(builder: Any, pointer: Any, count: Any, lanes: Any) -> None:
    """A store for each binary digit of `count`. AVX2's masked ones are slow, and NEON has none."""
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(lanes, pointer, align=8)
        with part:
            pointer = builder.bitcast(pointer, lanes.type.element.as_pointer())
            for size in (4, 2, 1):
                piece, taken = _half(builder, lanes, 0), builder.and_(count, count.type(size))
                with builder.if_then(cgutils.is_true(builder, taken)):
                    builder.store(piece, builder.bitcast(pointer, piece.type.as_pointer()), align=8)
                lanes = builder.select(
                    cgutils.is_true(builder, taken), _half(builder, lanes, 1), piece
                )
                pointer = builder.gep(pointer, [taken])


def load_in_pieces(builder: Any, pointer: Any, count: Any) -> Any:
    """The first `count` lanes, and zeros. For NEON, LLVM would test and load each lane in turn."""
    kind = ir.VectorType(ir.IntType(64), LANES)
    slot, words = (
        cgutils.alloca_once(builder, kind),
        builder.bitcast(pointer, kind.element.as_pointer()),
    )
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(builder.load(pointer, align=8), slot)
        with part:
            lanes = ir.Constant(ir.VectorType(kind.element, 1), None)
            for size in (1, 2, 4):  # from the last piece to the first, doubling the vector
                taken, before = (
                    builder.and_(count, count.type(size)),
                    builder.and_(count, count.type(-2 * size)),
                )
                start, piece = builder.basic_block, builder.gep(words, [before])
                with builder.if_then(cgutils.is_true(builder, taken)):
                    loaded = builder.load(builder.bitcast(piece, lanes.type.as_pointer()), align=8)
                    longer, loading = _joined(builder, loaded, lanes), builder.basic_block
                chosen = builder.phi(longer.type)
                with builder.goto_block(start):
                    chosen.add_incoming(_joined(builder, lanes, lanes.type(None)), start)
                chosen.add_incoming(longer, loading)
                lanes = chosen
            builder.store(lanes, slot)
    return builder.load(slot)


def _joined(builder: Any, low: Any, high: Any) -> Any:
    size = 2 * low.type.count
    return builder.shuffle_vector(low, high, ir.VectorType(cgutils.int32_t, size)([*range(size)]))


def flags_of(context: Any, builder: Any, bits: Any) -> Any:
    """A vector with a flag for each bit of an integer of whole bytes."""
    count = bits.type.width
    if is_x86(context):
        return builder.bitcast(bits, ir.VectorType(ir.IntType(1), count))
    octets = builder.bitcast(bits, ir.VectorType(ir.IntType(8), count // 8))
    order = ir.VectorType(cgutils.int32_t, count)([bit // 8 for bit in range(count)])
    spread = builder.shuffle_vector(octets, octets, order)
    own = builder.and_(spread, spread.type([1 << bit % 8 for bit in range(count)]))
    return builder.icmp_unsigned("!=", own, own.type(None))
