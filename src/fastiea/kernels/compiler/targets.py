"""Vector operations spelt out for the CPUs on which LLVM would turn them into scalar code."""

from typing import Any

from llvmlite import ir

from fastiea.kernels.compiler.internals import cgutils

LANES = 8


def broadcast(builder: Any, value: Any, count: int = LANES) -> Any:
    """Emit a vector with `value` in each of `count` lanes."""
    empty = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    order = ir.Constant(ir.VectorType(cgutils.int32_t, count), None)
    return builder.shuffle_vector(first, empty, order)


def has_avx512(context: Any) -> bool:
    """Whether the CPU has AVX-512, and so mask registers."""
    return "+avx512f" in context.codegen().magic_tuple()[2]


def is_x86(context: Any) -> bool:
    """Whether the CPU is x86, where LLVM does well at masked loads and spreading bits to lanes."""
    return context.codegen().magic_tuple()[0].startswith("x86")


def _half(builder: Any, lanes: Any, which: int) -> Any:
    size = lanes.type.count // 2
    order = ir.VectorType(cgutils.int32_t, size)([*range(which * size, (which + 1) * size)])
    return builder.shuffle_vector(lanes, lanes, order)


def store_in_pieces(builder: Any, pointer: Any, count: Any, lanes: Any) -> None:
    """Emit a store per binary digit of `count`. AVX2's masked stores are slow; NEON has none."""
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(lanes, pointer, align=8)
        with part:
            pointer = builder.bitcast(pointer, lanes.type.element.as_pointer())
            for size in (4, 2, 1):
                piece = _half(builder, lanes, 0)
                taken = builder.and_(count, count.type(size))
                with builder.if_then(cgutils.is_true(builder, taken)):
                    builder.store(piece, builder.bitcast(pointer, piece.type.as_pointer()), align=8)
                lanes = builder.select(
                    cgutils.is_true(builder, taken), _half(builder, lanes, 1), piece
                )
                pointer = builder.gep(pointer, [taken])


def load_in_pieces(builder: Any, pointer: Any, count: Any) -> Any:
    """Load `count` lanes and zero the rest. For NEON, LLVM would test and load each in turn."""
    kind = ir.VectorType(ir.IntType(64), LANES)
    slot = cgutils.alloca_once(builder, kind)
    words = builder.bitcast(pointer, kind.element.as_pointer())
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (whole, part):
        with whole:
            builder.store(builder.load(pointer, align=8), slot)
        with part:
            lanes = ir.Constant(ir.VectorType(kind.element, 1), None)
            for size in (1, 2, 4):  # from the last piece to the first, doubling the vector
                taken = builder.and_(count, count.type(size))
                before = builder.and_(count, count.type(-2 * size))
                start = builder.basic_block
                piece = builder.gep(words, [before])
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
