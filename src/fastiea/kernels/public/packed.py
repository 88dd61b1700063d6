"""Whole operations on packed rows, for users' own compiled code and for the C interface.

Each gives the same bits as its Python counterpart does for the same `Rng`.
"""

import numpy as np
from numba import int64

from fastiea.kernels.bits import variation
from fastiea.kernels.bits.hashing import merge_rows, slots_for
from fastiea.kernels.bits.packing import random_rows
from fastiea.kernels.bits.transition import add_log_transitions, workspace_size
from fastiea.kernels.compiler.jit import Array, inline, kernel
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.compiler.views import designs_view, flat_view, rows_view, stack_array
from fastiea.kernels.random.draws import Stream
from fastiea.kernels.random.masks import BLOCK
from fastiea.kernels.random.splitmix import advance


@inline
def _vary(
    a: Array,
    b: Array,
    length: int,
    pairing: int,
    table: Array,
    chi: float,
    mu: float,
    out: Array,
    rng: Stream,
) -> None:
    key, blocks = int64(advance(rng)), (out.size + BLOCK - 1) // BLOCK
    variation.vary_words(
        a, b, length, int64(pairing), table, float(chi), float(mu), key, out, None, int64(0), blocks
    )


@inline
def _vary_without_table(
    a: Array, b: Array, length: int, pairing: int, chi: float, mu: float, out: Array, rng: Stream
) -> None:
    _vary(a, b, length, pairing, rows_view(stack_array(2, np.int64), 0, 0, 2), chi, mu, out, rng)


@kernel
def randomise_words(words: Array, length: int, rng: Stream) -> None:
    """Fill packed rows with fair bits."""
    random_rows(int64(advance(rng)), length, words, int64(0), len(words))


@kernel
def crossover_words(a: Array, b: Array, length: int, chi: float, out: Array, rng: Stream) -> None:
    """Each gene of `out` from `a` with probability chi, else from `b`. `out` may be either."""
    _vary_without_table(a, b, length, variation.SAME_ROW, chi, 0.0, out, rng)


@kernel
def mutate_words(x: Array, length: int, mu: float, out: Array, rng: Stream) -> None:
    """`x` with each bit flipped with probability mu. `out` may be `x`."""
    _vary_without_table(x, x, length, variation.CLONED, 0.0, mu, out, rng)


@kernel
def reproduce_words(s: Array, length: int, chi: float, mu: float, out: Array, rng: Stream) -> None:
    """Fill `out` with children of parents drawn uniformly from `s`."""
    _vary_without_table(s, s, length, variation.UNIFORM, chi, mu, out, rng)


@kernel
def reproduce_selected(
    s: Array, table: Array, length: int, chi: float, mu: float, out: Array, rng: Stream
) -> None:
    """The same, with parents drawn by a `table` that `selection_table` has filled."""
    _vary(s, s, length, variation.WEIGHTED, table, chi, mu, out, rng)


@kernel
def reproduce_named(
    s: Array, parents: Array, length: int, chi: float, mu: float, out: Array, rng: Stream
) -> None:
    """The same, with each child's two rows of `s` in a row of the int64 array `parents`."""
    _vary(s, s, length, variation.NAMED, parents, chi, mu, out, rng)


@kernel
def transition_work_size(size: int, length: int) -> int:
    """The length of the int64 `work` of `log_transition_probability`, for `size` parents."""
    width = (length + 63) // 64
    return size * (width + 2) + slots_for(size) + workspace_size(size, width)


@kernel
def log_transition_probability(
    s: Array, t: Array, selection: Array, length: int, chi: float, mu: float, work: Array
) -> float:
    """log m_ss'. `selection` has a float weight for each row of `s`, or is empty for equal ones."""
    (size, width), floats = s.shape, work.view(np.float64)
    weights, shares = flat_view(floats, 0, size), rows_view(floats, size, 1, size)
    parents = designs_view(work.view(np.uint64), 2 * size, 1, size, width)
    slots = flat_view(work, size * (width + 2), slots_for(size))
    rest = floats[size * (width + 2) + len(slots) :]
    for k in range(size):
        weights[k] = selection[k] if len(selection) else 1.0
    numbers, out = stack_array(3, np.int64), stack_array(1, np.float64)
    counts, pairs = flat_view(numbers, 0, 1), rows_view(numbers, 1, 2, 1)
    counts[0] = merge_rows(s, weights, slots, parents[0], shares[0])
    pairs[0, 0] = pairs[1, 0] = out[0] = 0
    children, groups = designs_view(t, 0, 1, len(t), width), (len(t) + LANES - 1) // LANES
    add_log_transitions(
        parents,
        shares,
        counts,
        children,
        pairs,
        length,
        float(chi),
        float(mu),
        rest,
        out,
        int64(0),
        groups,
    )
    return out[0]
