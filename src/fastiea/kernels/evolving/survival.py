"""Who survives: the highest scores, and among equals the youngest."""

from typing import Any

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.evolving.run import copy_row
from fastiea.kernels.evolving.scoring import copy_tallies


@inline
def _replaced_before(scores: Array, births: Array, a: int, b: int) -> int:
    first, second = scores[uint64(a)], scores[uint64(b)]
    older = births[uint64(a)] < births[uint64(b)]
    return int64(first < second) | int64(first == second) & int64(older)


@inline
def _sift_down(heap: Array, scores: Array, births: Array) -> None:
    """Move the top of the heap down to its place."""
    moved, at = heap[0], 0
    while 2 * at + 1 < len(heap):
        left = 2 * at + 1
        right = min(left + 1, len(heap) - 1)
        below = left + _replaced_before(scores, births, heap[uint64(right)], heap[uint64(left)])
        if _replaced_before(scores, births, moved, heap[uint64(below)]):
            break
        heap[uint64(at)] = heap[uint64(below)]
        at = below
    heap[uint64(at)] = moved


@inline
def survive(run: Any) -> None:
    """Make the next parents from the pending children and, under plus survival, the parents."""
    head, heap, births = run.head, run.heap, run.births
    if not head.plus and head.offspring == head.size:
        head.parents_at, head.children_at = head.children_at, head.parents_at
        return
    scores = flat_view(run.scores, 0, head.size)  # the parents never leave the first rows
    if not (head.plus and head.spent):
        for row in range(head.size):
            heap[row], scores[row], births[row] = row, -np.inf, row - head.size
    for k in range(head.pending):
        child, row = uint64(head.size + k), uint64(heap[0])
        if run.scores[child] >= scores[row]:
            copy_row(run.rows[child], run.rows[row])
            copy_tallies(run.tallies[child], run.tallies[row])
            scores[row], births[row] = run.scores[child], head.spent + k
            _sift_down(heap, scores, births)
