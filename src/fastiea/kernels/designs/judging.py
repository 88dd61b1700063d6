"""Simulated users that are data: tables of points, or the addresses of C functions.

A judge takes (data, shown, context, scores, utilities) and fills `scores`. It returns whether
it is noisy, in which case it has also filled `utilities`.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import int64, types, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from fastiea.kernels.compiler.jit import Array, atomic_kernel, inline
from fastiea.kernels.compiler.views import pinned, rows_view
from fastiea.kernels.designs.operators import as_rows
from fastiea.kernels.random.draws import Stream, draw_normal, draw_unit

_TABLES, _WIDEST, _PAIRS, _DRIFT_ROUNDS, _NOISE, _HEADER = range(6)


class Context(NamedTuple):
    """What a simulated user may depend on, besides the designs shown."""

    run: int  # from 0
    round: int  # from 1
    rng: Stream  # keyed by the seed, the run and the round alone


def table_data(
    tables: Array, chances: Array, drift_rounds: int, noise: float, places: Array, pairs: Array
) -> Array:
    """Flatten a user for `judge_by_tables`.

    `tables` is (count, positions, widest). Each round uses one, drawn with `chances`; or, if
    `drift_rounds`, a blend of the two. `pairs`, (count, widest, widest), adds points for the
    alleles at the two positions in each row of `places`.
    """
    header = len(tables), tables.shape[-1], len(pairs), drift_rounds, noise
    return np.concatenate((header, np.cumsum(chances), tables.flat, places.flat, pairs.flat))


@inline
def _sum_points(table: Array, designs: Array, out: Array) -> None:
    """Five designs at a time, which share each row of the table and overlap their additions."""
    last = len(designs) - 1
    for k0 in range(0, len(designs), 5):
        k1, k2, k3, k4 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last), min(k0 + 4, last)
        d0, d1, d2, d3, d4 = designs[k0], designs[k1], designs[k2], designs[k3], designs[k4]
        s0 = s1 = s2 = s3 = s4 = 0.0
        for at in range(len(table)):
            points = pinned(table[at])
            s0 += points[uint64(d0[at])]
            s1 += points[uint64(d1[at])]
            s2 += points[uint64(d2[at])]
            s3 += points[uint64(d3[at])]
            s4 += points[uint64(d4[at])]
        out[k0], out[k1], out[k2], out[k3], out[k4] = s0, s1, s2, s3, s4


@atomic_kernel
def judge_by_tables(
    data: Array, shown: Array, context: Context, scores: Array, utilities: Array
) -> bool:
    """Sum each design's points in a fixed order, then add noise."""
    count, widest, pairs = int64(data[_TABLES]), int64(data[_WIDEST]), int64(data[_PAIRS])
    (designs, length), chosen = as_rows(shown), 0
    if count > 1 and not data[_DRIFT_ROUNDS]:
        drawn = draw_unit(context.rng)
        while chosen < count - 1 and drawn >= data[_HEADER + chosen]:
            chosen += 1
    tables, cells = _HEADER + count, length * widest
    _sum_points(rows_view(data, tables + chosen * cells, length, widest), designs, scores)

    if data[_DRIFT_ROUNDS]:
        share = min((context.round - 1) / data[_DRIFT_ROUNDS], 1.0)
        _sum_points(rows_view(data, tables + cells, length, widest), designs, utilities)
        for k in range(len(designs)):
            scores[k] = (1.0 - share) * scores[k] + share * utilities[k]
    places = tables + count * cells
    for pair in range(pairs):
        first, second = uint64(data[places + 2 * pair]), uint64(data[places + 2 * pair + 1])
        points = rows_view(data, places + 2 * pairs + pair * widest * widest, widest, widest)
        for k in range(len(designs)):
            scores[k] += points[uint64(designs[k, first]), uint64(designs[k, second])]

    if data[_NOISE]:
        for k in range(len(designs)):
            utilities[k] = scores[k]
            scores[k] += data[_NOISE] * draw_normal(context.rng)
    return data[_NOISE] != 0


@intrinsic
def _call_c(_: Any, address: Any, arguments: Any) -> Any:
    """Call a void C function whose arguments are all 64-bit integers or pointers."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        values = cgutils.unpack_tuple(builder, args[1])
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.void(address, arguments), emit


@atomic_kernel
def judge_by_c(
    data: Array, shown: Array, context: Context, scores: Array, utilities: Array
) -> bool:
    """`data` holds the bits of the scoring function's address, and of the utility's if noisy."""
    (size, chromosomes, genes), (run, round_, rng) = shown.shape, context
    for address, out in zip(data.view(np.uint64), (scores, utilities)):
        for k in range(size):
            out[k] = np.nan  # so that a function which writes nothing is caught
        designs, seed = shown.ctypes.data, rng[0]
        _call_c(address, (designs, size, chromosomes, genes, run, round_, seed, out.ctypes.data))
    return len(data) == 2
