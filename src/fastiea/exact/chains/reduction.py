"""Sparse elimination, which like the dense kind never subtracts.

Each round takes out many states at once: ones with few neighbours, no two of them adjacent. What
is left is the chain as it is seen on the other states. A small or full remainder is solved densely.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea.exact import matrices
from fastiea.exact.chains import elimination

_FEW_STATES = 300
_FLOPS_PER_ENTRY = 4000  # of dense elimination, in the time that a round takes for one entry
_BYTES_PER_ENTRY = 100  # at the peak of a round
_MOST_ENTRIES = 30_000_000
_MOST_PASSES = 30  # over as many entries as are allowed


class _Round(NamedTuple):
    gone: Array  # a mask of the states before it
    pivots: Array  # their chances of moving on
    inward: Any  # from the states that stay
    onward: Any  # to them, given a move


class _Reduced(NamedTuple):
    rounds: list[_Round]
    matrix: Array  # dense, with an empty diagonal
    leaving: Array


def stationary_law(matrix: Any, thin: bool) -> Array | None:
    """That of one recurrent class; or None, if it fills in too much. A `thin` one hardly may."""
    if (reduced := _reduce(matrix, np.zeros(matrix.shape[0]), thin)) is None:
        return None
    np.fill_diagonal(reduced.matrix, -reduced.matrix.sum(axis=1))  # it only ranks the states
    law = elimination.stationary_law(reduced.matrix, np.arange(len(reduced.matrix)))
    for gone, pivots, inward, _ in reversed(reduced.rounds):
        law = _merged(gone, law @ inward / pivots, law)
        law /= law.sum()
    return law


def solve_transient(matrix: Any, leaving: Array, gain: Array, thin: bool) -> Array | None:
    """x = matrix @ x + gain, given each state's chance of `leaving`; or None, likewise."""
    if (reduced := _reduce(matrix, leaving, thin)) is None:
        return None
    gains = []
    for gone, pivots, inward, _ in reduced.rounds:
        gains.append(gain[gone] / pivots)
        gain = gain[~gone] + inward @ gains[-1]
    values = elimination.solve_transient(np.c_[reduced.matrix, reduced.leaving, gain])
    for gone, _, _, onward in reversed(reduced.rounds):
        values = _merged(gone, gains.pop() + onward @ values, values)
    return values


def _merged(gone: Array, theirs: Array, others: Array) -> Array:
    values = np.empty(len(gone))
    values[gone], values[~gone] = theirs, others
    return values


def _reduce(matrix: Any, leaving: Array, thin: bool) -> _Reduced | None:
    allowed = (
        2 * matrix.nnz
        if thin
        else max(2 * matrix.nnz, min(_MOST_ENTRIES, memory.available() // _BYTES_PER_ENTRY))
    )
    few, rounds, work, random = (
        min(_FEW_STATES, matrices.DENSE_STATES),
        [],
        0,
        np.random.default_rng(0),
    )
    matrix = _without_loops(matrix)
    while (states := len(leaving)) > few:
        pivots = matrix.sum(axis=1) + leaving
        gone, work = _next_to_go(matrix, pivots, random), work + matrix.nnz
        inward, outward = matrix[~gone][:, gone], matrix[gone][:, ~gone]
        added = np.bincount(inward.indices, minlength=gone.sum()) @ np.diff(outward.indptr)
        spared = 2 * gone.sum() * float(states) * states
        worth_it = states > matrices.DENSE_STATES or spared > _FLOPS_PER_ENTRY * matrix.nnz
        affordable = matrix.nnz <= allowed >= added / 4 and work <= _MOST_PASSES * allowed
        if not (gone.any() and worth_it and affordable):
            if states > (few if thin else matrices.DENSE_STATES):
                return None
            break
        onward = sparse.csr_array(sparse.diags_array(1 / pivots[gone]) @ outward)
        rounds.append(_Round(gone, pivots[gone], inward, onward))
        leaving = leaving[~gone] + inward @ (leaving[gone] / pivots[gone])
        matrix = _without_loops(matrix[~gone][:, ~gone] + inward @ onward)
    memory.require(16 * len(leaving) * len(leaving), "eliminating the chain")
    return _Reduced(rounds, matrix.toarray(), leaving)


def _without_loops(matrix: Any) -> Any:
    moves = sparse.csr_array(matrix, copy=True)
    moves.data[moves.indices == _rows_of(moves)] = 0
    moves.eliminate_zeros()
    return moves


def _rows_of(matrix: Any) -> Array:
    return np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))


def _next_to_go(matrix: Any, pivots: Array, random: np.random.Generator) -> Array:
    """States that would add fewer transitions than each of their neighbours, ties drawn by lot.

    Those that are hardly ever left stay to the end, or their share would overflow.
    """
    rows, columns, states = _rows_of(matrix), matrix.indices, len(pivots)
    cost = (
        np.diff(matrix.indptr)
        * np.bincount(columns, minlength=states)
        * (1 + random.random(states))
    )
    gone = pivots > max(1e-100 * np.median(pivots), 1e-280)
    cost[~gone] = np.inf
    gone[np.where(cost[rows] > cost[columns], rows, columns)] = False
    gone[-1] &= not gone.all()
    return gone
