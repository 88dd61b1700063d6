"""CAPM's array, in an opaque int64 `state`."""

import math

from numba import float64, int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.bits.packing import first_out_of_range
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.views import rows_view
from fastiea.kernels.designs import appearance
from fastiea.kernels.public.arguments import (
    ALLELE,
    GENES,
    RATE,
    ROWS,
    STATE,
    Count,
    Generator,
    Integers,
    Matrix,
    Number,
    OutFloats,
    OutIntegers,
    OutMatrix,
    counts_fault,
    overlap_fault,
    rate_fault,
    refuse,
)


@inline
def shape_fault(state: Array, cells: Array) -> int:
    if not appearance.is_state(state):
        return STATE
    fault = GENES * (cells.shape[1] != len(appearance.alleles_of(state)))
    return fault or overlap_fault(state, cells)


@inline
def cells_fault(state: Array, cells: Array) -> int:
    fault = shape_fault(state, cells)
    return fault or ALLELE * (first_out_of_range(cells, appearance.alleles_of(state)) >= 0)


@inline
def try_reset(state: Array, alleles: Array, alpha: float) -> int:
    fault = (
        GENES * (len(alleles) < 1)
        or STATE * (appearance.capacity_of(len(alleles), len(state)) == 0)
        or RATE * (not 0.0 <= alpha < math.inf)
        or overlap_fault(state, alleles)
        or counts_fault(alleles)
    )
    if not fault:
        appearance.appearance_reset(state, alleles, float64(alpha))
    return fault


@inline
def try_sample(state: Array, rng: Stream, out: Array) -> int:
    fault = shape_fault(state, out)
    if not fault:
        appearance.appearance_sample(state, rng, out)
    return fault


@inline
def try_log_probability(state: Array, cells: Array, out: Array) -> int:
    fault = cells_fault(state, cells) or ROWS * (len(out) != len(cells))
    fault = fault or overlap_fault(out, state) or overlap_fault(out, cells)
    if not fault:
        appearance.appearance_log_probability(state, cells, out)
    return fault


@inline
def try_mutate(state: Array, genes: Array, mu: float, uniform: float, rng: Stream) -> int:
    if not appearance.is_state(state):
        return STATE
    width = len(appearance.alleles_of(state))
    fault = GENES * (len(genes) % width > 0) or rate_fault(mu) or rate_fault(uniform)
    fault = fault or cells_fault(state, rows_view(genes, 0, len(genes) // width, width))
    if not fault:
        appearance.appearance_mutate(state, genes, float64(mu), float64(uniform), rng)
    return fault


@short_kernel
def appearance_size(genes: Count, cells: Count) -> int:
    """The length of a state with room for at least `cells` distinct picked cells."""
    refuse("appearance_size", GENES * (genes < 1))
    return appearance.appearance_size(int64(genes), int64(cells))


@short_kernel
def appearance_reset(state: OutIntegers, alleles: Integers, alpha: Number) -> None:
    """Make `state`, of a length from `appearance_size`, a uniform array."""
    refuse("appearance_reset", try_reset(state, alleles, alpha))


@short_kernel
def appearance_update(state: OutIntegers, cells: Matrix) -> int:
    """Reward each row of `cells` in turn, and return how many there was room for."""
    refuse("appearance_update", cells_fault(state, cells))
    return appearance.reward_rows(state, cells)


@short_kernel
def appearance_sample(state: Integers, rng: Generator, out: OutMatrix) -> None:
    """Fill each row of `out` with an independent draw."""
    refuse("appearance_sample", try_sample(state, rng, out))


@short_kernel
def appearance_log_probability(state: Integers, cells: Matrix, out: OutFloats) -> None:
    """The log probability of each row of `cells`."""
    refuse("appearance_log_probability", try_log_probability(state, cells, out))


@short_kernel
def appearance_mutate(
    state: Integers, genes: OutIntegers, mu: Number, uniform: Number, rng: Generator
) -> None:
    """Oriented mutation in place, on a flat array of whole chromosomes."""
    refuse("appearance_mutate", try_mutate(state, genes, mu, uniform, rng))
