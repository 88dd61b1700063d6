"""log m_ij(h) and log m_ss' for packed rows."""

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.bits import transition
from fastiea.kernels.bits.hashing import merge_rows, slots_for
from fastiea.kernels.bits.packing import has_padding
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of, size_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.compiler.views import designs_view, flat_view, rows_view, stack_array
from fastiea.kernels.public.arguments import (
    NO_PARENTS,
    PADDING,
    ROWS,
    WEIGHTS,
    WIDTH,
    WORK,
    Count,
    Number,
    Numbers,
    OutIntegers,
    Row,
    Rows,
    overlap_fault,
    rate_fault,
    refuse,
)
from fastiea.kernels.public.packed import width_fault
from fastiea.kernels.random.alias import are_weights

_WORK = Layout(
    "TransitionWork",
    lambda size, width, table_size, scratch_size: {
        "weights": (float64, size),
        "shares": (float64, 1, size),
        "parents": (uint64, 1, size, width),
        "slots": (int64, table_size),
        "scratch": (float64, scratch_size),
    },
)


@inline
def _work_sizes(size: int, length: int) -> tuple[int, int, int, int]:
    width = (length + 63) // 64
    return size, width, slots_for(size), transition.workspace_size(size, width)


@inline
def _strings_fault(words: Array, length: int) -> int:
    rows = words.size // max(words.shape[-1], 1)
    fault = width_fault(words, length)
    return fault or PADDING * has_padding(rows_view(words, 0, rows, words.shape[-1]), length)


@inline
def try_offspring(
    i: Array, j: Array, h: Array, length: int, chi: float, mu: float
) -> tuple[int, float]:
    fault = _strings_fault(i, length) or _strings_fault(j, length) or _strings_fault(h, length)
    fault = rate_fault(chi) or rate_fault(mu) or fault
    if fault:
        return fault, 0.0
    return 0, transition.log_offspring_probability(i, j, h, length, chi, mu)


@helper
def try_transition(
    s: Array, t: Array, selection: Array, length: int, chi: float, mu: float, work: Array
) -> tuple[int, float]:
    fault = (
        rate_fault(chi)
        or rate_fault(mu)
        or NO_PARENTS * (len(s) < 1)
        or ROWS * (0 < len(selection) != len(s))
        or _strings_fault(s, length)
        or _strings_fault(t, length)
        or WORK * (len(work) < size_of(_WORK, _work_sizes(len(s), length)))
        or overlap_fault(work, s)
        or overlap_fault(work, t)
        or overlap_fault(work, selection)
        or WEIGHTS * (len(selection) > 0 and not are_weights(selection))
    )
    if fault:
        return fault, 0.0
    work[0], work[1], work[2], work[3] = _work_sizes(len(s), length)
    parts = parts_of(_WORK, work)
    weights, shares, parents, scratch = parts.weights, parts.shares, parts.parents, parts.scratch
    for k in range(len(s)):
        weights[k] = selection[k] if len(selection) else 1.0
    numbers, out = stack_array(3, np.int64), stack_array(1, np.float64)
    counts, pairs = flat_view(numbers, 0, 1), rows_view(numbers, 1, 2, 1)
    counts[0] = merge_rows(s, weights, parts.slots, parents[0], shares[0])
    pairs[0, 0] = pairs[1, 0] = out[0] = 0
    children = designs_view(t, 0, 1, len(t), t.shape[1])
    groups = (len(t) + LANES - 1) // LANES
    transition.add_log_transitions(
        parents, shares, counts, children, pairs, length, chi, mu, scratch, out, int64(0), groups
    )
    return 0, out[0]


@kernel
def log_offspring_probability(
    i: Row, j: Row, h: Row, length: Count, chi: Number, mu: Number
) -> float:
    """log m_ij(h) for three packed rows."""
    fault, value = try_offspring(i, j, h, int64(length), float64(chi), float64(mu))
    refuse("log_offspring_probability", fault)
    return value


@short_kernel
def transition_work_size(size: Count, length: Count) -> int:
    """The length of the int64 `work` of `log_transition_probability`, for `size` parents."""
    refuse("transition_work_size", NO_PARENTS * (size < 1) or WIDTH * (length < 1))
    return size_of(_WORK, _work_sizes(int64(size), int64(length)))


@kernel
def log_transition_probability(
    s: Rows, t: Rows, selection: Numbers, length: Count, chi: Number, mu: Number, work: OutIntegers
) -> float:
    """log m_ss'. `selection` has a weight for each row of `s`, or is empty for equal weights."""
    fault, value = try_transition(s, t, selection, int64(length), float64(chi), float64(mu), work)
    refuse("log_transition_probability", fault)
    return value
