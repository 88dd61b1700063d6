"""Chains held as compressed sparse rows."""

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import kernel
from fastiea.kernels.compiler.views import flat_view, rows_view, stack_array
from fastiea.kernels.exact.elimination import eliminate_block
from fastiea.kernels.random.splitmix import to_unit, word_at

SMALL_CLASS = 64
_BLOCK_SLOTS = SMALL_CLASS * SMALL_CLASS


@kernel
def solve_small_classes(
    starts: Array, targets: Array, chances: Array, leaving: Array, bounds: Array, values: Array
) -> bool:
    """Solve x = Q x + gain for each class between `bounds` in turn. `values` has gains, then x.

    A class leads only to itself and to earlier states. Returns False if a pivot has underflowed.
    """
    slots, outflows = stack_array(_BLOCK_SLOTS, np.float64), stack_array(SMALL_CLASS, np.float64)
    for number in range(len(bounds) - 1):
        first, size = bounds[number], bounds[number + 1] - bounds[number]
        block = rows_view(slots, 0, size, size)
        outflow = flat_view(outflows, 0, size)
        x = flat_view(values, first, size)
        block[:] = 0.0
        for i in range(size):
            outflow[i] = leaving[first + i]
            for k in range(starts[first + i], starts[first + i + 1]):
                if targets[k] >= first:
                    block[i, targets[k] - first] += chances[k]
                else:
                    outflow[i] += chances[k]
                    x[i] += chances[k] * values[targets[k]]
        if not eliminate_block(block, outflow):
            return False
        for i in range(size):
            for j in range(i):
                x[i] += block[i, j] * x[j]
            x[i] /= block[i, i]
        for i in range(size - 2, -1, -1):
            for j in range(i + 1, size):
                x[i] += block[i, j] * x[j]
    return True


@kernel
def accumulate_rows(starts: Array, chances: Array) -> None:
    """Replace each row by its running sums."""
    for row in range(len(starts) - 1):
        for k in range(starts[row] + 1, starts[row + 1]):
            chances[k] += chances[k - 1]


@kernel
def walk(
    starts: Array, targets: Array, sums: Array, key: int, paths: Array, start: int, stop: int
) -> None:
    """Sample entries `start` to `stop` of `paths`, laid end to end. First states are given."""
    states, length = flat_view(paths, 0, paths.size), paths.shape[1]
    for at in range(start, stop):
        if at % length:
            low, high = starts[states[at - 1]], starts[states[at - 1] + 1] - 1
            drawn = to_unit(word_at(key, at)) * sums[high]
            while low < high:
                middle = (low + high) >> 1
                low, high = (low, middle) if drawn < sums[middle] else (middle + 1, high)
            states[at] = targets[low]
