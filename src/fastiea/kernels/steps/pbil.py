"""PBIL (the comparative study, section 2.2)."""

from typing import Any

from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import (
    LANES,
    at_most,
    load,
    load_first,
    minimum,
    round_down,
    splat,
    where,
)
from fastiea.kernels.compiler.views import rows_view
from fastiea.kernels.designs.marginals import MARGINALS, move_block, move_long_list, sample_rows
from fastiea.kernels.random.elementary import as_floats, as_words
from fastiea.kernels.random.splitmix import (
    STRIDE,
    advance,
    counters_at,
    mix,
    to_index,
    to_unit,
    to_units,
)

PBIL = Layout(
    "PBIL",
    lambda matrix_size, chromosomes: {
        "mu": float,
        "alpha": float,
        "shift": float,
        "shared": int,
        "varying": int,
        "matrix": (float64, matrix_size),
        "teachers": (int64, chromosomes),  # first, the `varying` chromosomes that have a free gene
    },
)


@inline
def _learn(matrix: Any, best: Array, rate: float) -> None:
    """Equation (2), with M one-hot at the alleles of `best`."""
    for block in range(matrix.head.blocks):
        goals = load_first(best, block * LANES, min(LANES, len(best) - block * LANES))
        move_block(matrix, block, goals, splat(rate), False)
    for which, at in enumerate(matrix.long):
        move_long_list(matrix, which, best[uint64(at)], rate)


@inline
def _mutate(matrix: Any, mu: float, shift: float, rng: Stream) -> None:
    """Step 4. A narrow normal law moves only a short way, as it could never undo a long move."""
    counters = counters_at(advance(rng), 0)
    for block in range(matrix.head.blocks):
        units, counters = to_units(mix(counters)), counters + STRIDE
        spared = at_most(splat(mu), units)
        if spared != 0xFF:  # below mu, a unit is still uniform
            counts = as_floats(load(matrix.counts, block * LANES))
            goals = as_words(minimum(round_down(units / mu * counts), counts - 1.0))
            move_block(matrix, block, goals, where(spared, splat(0.0), splat(shift)), True)
    for which, at in enumerate(matrix.long):
        if to_unit(advance(rng)) < mu:
            move_long_list(matrix, which, to_index(advance(rng), matrix.counts[at]), shift)


@short_kernel
def pbil_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Move each distribution toward the best pick, mutate it, and sample the next round."""
    parts, (size, chromosomes, genes) = parts_of(PBIL, state), shown.shape
    head, matrix = parts.head, parts_of(MARGINALS, parts.matrix)
    sharing = chromosomes if head.shared else 1
    rows = rows_view(shown, 0, size * sharing, genes if head.shared else chromosomes * genes)
    teachers = head.varying if head.shared else 1
    for k in range(teachers):
        # In turn, these rates give each of the chromosomes the weight alpha / teachers.
        rate = head.alpha / (teachers - head.alpha * (teachers - 1 - k))
        row = picks[0] * sharing + (parts.teachers[k] if head.shared else 0)
        _learn(matrix, rows[uint64(row)], rate)
    _mutate(matrix, head.mu, head.shift, rng)
    sample_rows(matrix, rows, rng)
