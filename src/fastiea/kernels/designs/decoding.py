"""From alleles to values and back, and which genes of a design apply at all.

The functions take the `parts` of any layout that includes `decoding_parts`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import (
    LANES,
    at_most,
    load,
    load_first,
    maximum,
    minimum,
    splat,
    square_root,
    store,
    store_first,
    where,
)
from fastiea.kernels.compiler.views import each_row, flat_view, stack_array
from fastiea.kernels.random.elementary import as_floats, exp, log_of_normal, nearest


class Scale(NamedTuple):
    """How a gene's alleles become values. A table of scales has one as each position's column.

    Allele a has the value (offset + t * slope) / divisor, or with `log` the exponential of that.
    Here t is a itself; or for a normal gene, the normal quantile whose erf is first_erf +
    a * erf_step, with the tails stretched so as to reach any bounds.
    """

    last_allele: float  # the one that has `last_value`; past the end if none has it exactly
    first_value: float
    last_value: float
    offset: float = 0
    slope: float = 1
    divisor: float = 1
    log: float = 0
    whole_step: float = 0  # if not 0, values are rounded to such steps from the first
    first_erf: float = 0
    erf_step: float = 0  # 0 unless the gene is normal
    low_stretch: float = 1
    high_stretch: float = 1


_LAST_ALLELE, _FIRST_VALUE, _LAST_VALUE, _OFFSET, _SLOPE, _DIVISOR, _LOG, _WHOLE_STEP = range(8)
_FIRST_ERF, _ERF_STEP, _LOW_STRETCH, _HIGH_STRETCH, SCALE_ROWS = range(8, 13)

TAIL = 4.5
"""The deviations from which a normal gene's tails are stretched."""

# Winitzki's form of erf, from "A handy approximation for the error function and its inverse". It is
# right to 1.3e-4, and unlike closer ones has an exact inverse.
_SHAPE, _STEEPNESS = 0.147, 4 / math.pi


def decoding_parts(scaled: int, clauses: int, terms: int, runs: int) -> dict[str, Any]:
    """What a layout needs. A clause holds in a chromosome if all its terms do."""
    return {
        "forbidden": int,  # the first clauses, none of which may hold
        "curved": int,  # whether any scale is logarithmic or normal
        "scales": (float64, SCALE_ROWS, scaled),  # empty if every value is its allele
        "governed": (int64, clauses),  # for each later clause, the gene that applies if it holds
        "clause_starts": (int64, clauses + 1),  # in `term_table`
        "term_table": (int64, terms, 3),  # a gene, and where its runs start and stop
        "run_table": (int64, runs, 2),  # a first and a last allele, between which a term holds
    }


DECODER = Layout(
    "Decoder",
    lambda genes, scaled, clauses, terms, runs: decoding_parts(scaled, clauses, terms, runs),
)


@inline
def _runs_of(parts: Any, term: Array) -> tuple[int, int, Array]:
    """A term's first run, which a loop can then keep in registers, and its others."""
    runs = parts.run_table
    return runs[uint64(term[1]), 0], runs[uint64(term[1]), 1], runs[term[1] + 1 : term[2]]


@inline
def _meets(runs: tuple[int, int, Array], allele: int) -> bool:
    first, last, others = runs
    met = uint64(allele - first) <= uint64(last - first)
    for run in range(len(others)):
        met |= (others[run, 0] <= allele) & (allele <= others[run, 1])
    return met


@inline
def holds(parts: Any, clause: int, chromosome: Array) -> bool:
    """Whether a chromosome meets every term of a clause."""
    held = True
    for number in range(
        uint64(parts.clause_starts[clause]), uint64(parts.clause_starts[clause + 1])
    ):
        term = parts.term_table[number]
        held &= _meets(_runs_of(parts, term), chromosome[uint64(term[0])])
    return held


@inline
def has_conditions(parts: Any) -> bool:
    """Whether any gene may not apply."""
    return parts.head.clauses > parts.head.forbidden


@helper
def mark_absent(parts: Any, designs: Array, out: Array, mark: Any) -> None:
    """Write `mark` into flat `out` wherever a gene of the flat `designs` does not apply."""
    terms, genes = parts.term_table, uint64(parts.head.genes)
    for clause in range(parts.head.forbidden, parts.head.clauses):
        governed = uint64(parts.governed[clause])
        for term in each_row(terms[parts.clause_starts[clause] : parts.clause_starts[clause + 1]]):
            gene, runs, first = uint64(term[0]), _runs_of(parts, term), uint64(0)
            while first < uint64(len(designs)):
                met = _meets(runs, designs[first + gene])
                out[first + governed] = unpredictable(met, out[first + governed], mark)
                first += genes


@inline
def _signed(size: Any, sign: Any) -> Any:
    return where(at_most(sign, splat(0.0)), 0.0 - size, size)


@inline
def _quantile(erf: Any) -> Any:
    """The z whose erf(z / sqrt(2)) is given. Near 0, a series keeps the digits."""
    square = erf * erf
    loss = 0.0 - log_of_normal((1.0 - erf) * (1.0 + erf))
    loss = where(at_most(square, splat(1e-6)), square * (1.0 + square * 0.5), loss)
    middle = _STEEPNESS - loss * _SHAPE
    root = square_root(middle * middle + loss * (4 * _SHAPE))
    return _signed(square_root(loss * 4.0 / (root + middle)), erf)


@inline
def _erf(z: Any) -> Any:
    """The inverse of `_quantile`."""
    half = z * z * 0.5
    loss = minimum(half * (half * _SHAPE + _STEEPNESS) / (half * _SHAPE + 1.0), 100.0)
    square = where(at_most(loss, splat(1e-6)), loss * (1.0 - loss * 0.5), 1.0 - exp(0.0 - loss))
    return _signed(square_root(square), z)


@inline
def _stretched(z: Any, low: Any, high: Any) -> Any:
    middle = minimum(maximum(z, -TAIL), TAIL)
    return middle + minimum(z + TAIL, 0.0) * low + maximum(z - TAIL, 0.0) * high


@inline
def _where_set(scales: Array, row: int, at: int) -> Any:
    return ~at_most(load(scales[row], at), splat(0.0))


@inline
def _unrounded(scales: Array, at: int, alleles: Any, curved: bool) -> Any:
    """The values of a vector of alleles, from position `at` on."""
    normals, logs = _where_set(scales, _ERF_STEP, at), _where_set(scales, _LOG, at)
    steps, divisor = alleles, load(scales[_DIVISOR], at)
    if curved and normals:
        z = _quantile(load(scales[_FIRST_ERF], at) + alleles * load(scales[_ERF_STEP], at))
        z = _stretched(z, load(scales[_LOW_STRETCH], at), load(scales[_HIGH_STRETCH], at))
        steps = where(normals, z, alleles)
    value = load(scales[_OFFSET], at) + steps * load(scales[_SLOPE], at)
    if at_most(splat(2.0), divisor):
        value = value / divisor
    if curved and logs:
        value = where(logs, exp(value), value)
    # The ends are exact, whatever the rounding.
    last = at_most(load(scales[_LAST_ALLELE], at), alleles)
    value = where(last, load(scales[_LAST_VALUE], at), value)
    return where(at_most(alleles, splat(0.0)), load(scales[_FIRST_VALUE], at), value)


@inline
def _rounded(scales: Array, at: int, values: Any, dither: Any) -> Any:
    first, step = load(scales[_FIRST_VALUE], at), load(scales[_WHOLE_STEP], at)
    whole = first + nearest((values - first) / step + dither) * step
    return where(_where_set(scales, _WHOLE_STEP, at), whole, values)


@inline
def values_at(scales: Array, at: int, alleles: Any, curved: bool) -> Any:
    """The values of a vector of alleles, given as floats, from position `at` on."""
    values = _unrounded(scales, at, alleles, curved)
    whole = curved and _where_set(scales, _WHOLE_STEP, at) != 0
    return _rounded(scales, at, values, 0.0) if whole else values


@inline
def levels_at(scales: Array, at: int, values: Any) -> Any:
    """The inverse of `values_at`, before rounding. It goes on past the ends of a linear scale."""
    normals, logs = _where_set(scales, _ERF_STEP, at), _where_set(scales, _LOG, at)
    if logs:
        values = where(logs, log_of_normal(maximum(values, 1e-307)), values)
    steps = values * load(scales[_DIVISOR], at) - load(scales[_OFFSET], at)
    steps = steps / load(scales[_SLOPE], at)
    if normals:
        low, high = load(scales[_LOW_STRETCH], at), load(scales[_HIGH_STRETCH], at)
        erf = _erf(_stretched(steps, 1.0 / low, 1.0 / high)) - load(scales[_FIRST_ERF], at)
        steps = where(normals, erf / load(scales[_ERF_STEP], at), steps)
    return steps


@inline
def snapped(scales: Array, at: int, alleles: Any, units: Any) -> Any:
    """A vector of alleles, with each logarithmic integer at the one level that stands for it.

    The `units` round a level up or down at random, so that even small steps add up in the end.
    """
    whole = _where_set(scales, _WHOLE_STEP, at)
    if not whole:
        return alleles
    values = _unrounded(scales, at, alleles, True)
    # A level that is already an integer's own is within this share of a step of it, and stays.
    margin = values * load(scales[_SLOPE], at) / load(scales[_WHOLE_STEP], at)
    values = _rounded(scales, at, values, (units - 0.5) * (1.0 - margin * 2.0))
    return where(whole, nearest(levels_at(scales, at, values)), alleles)


@inline
def fill_values(parts: Any, designs: Array, out: Array) -> None:
    """The value of every gene of the rows of `designs`, or NaN for one that does not apply."""
    rows, length = designs.shape
    if parts.head.scaled:
        scales, curved = parts.scales, parts.head.curved != 0
        for first in range(0, length, LANES):
            count = min(LANES, length - first)
            for at in range(first, designs.size, length):
                values = values_at(scales, first, as_floats(load_first(designs, at, count)), curved)
                if count == LANES:  # a rule can read this back at once, but not a masked store
                    store(out, at, values)
                else:
                    store_first(out, at, count, values)
    else:
        whole = designs.size & -LANES
        for at in range(0, whole, LANES):
            store(out, at, as_floats(load(designs, at)))
        rest = designs.size - whole
        store_first(out, whole, rest, as_floats(load_first(designs, whole, rest)))
    if has_conditions(parts):
        size = rows * length
        mark_absent(parts, flat_view(designs, 0, size), flat_view(out, 0, size), math.nan)


@kernel
def values_of(decoder: Array, designs: Array, out: Array) -> None:
    """`fill_values`, for Python to call."""
    fill_values(parts_of(DECODER, decoder), designs, out)


@short_kernel
def level_of(scales: Array, value: float) -> float:
    """`levels_at` for the first column of a table, for Python to call."""
    levels = stack_array(LANES, np.float64)
    store(levels, 0, levels_at(scales, 0, splat(value)))
    return levels[0]
