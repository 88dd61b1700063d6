"""Blocked GTH elimination: small relative errors in every entry, at the speed of BLAS.

Every number stays non-negative and is only added, multiplied or divided. The triangular solves
are given negated factors, so that their subtractions are additions too.
"""

import numpy as np
from scipy.linalg import solve_triangular

from fastiea._support.aliases import Array
from fastiea.kernels.exact.elimination import eliminate_block, unwind_stationary

TOO_RARE = "some states are left too rarely for floats: below 1e-300 a step"
TOO_LONG = "a time, or its square, is finite but too long for a float"
_BLOCK, _PANEL = 192, 512


def _factor(matrix: Array, states: int, first_rhs: int) -> None:
    """Eliminate the first `states` states in place. Right-hand sides start at `first_rhs`."""
    for start in range(0, states, _BLOCK):
        stop = min(start + _BLOCK, states)
        block = matrix[start:stop, start:stop].copy()
        if not eliminate_block(block, matrix[start:stop, stop:first_rhs].sum(axis=1)):
            raise FloatingPointError(TOO_RARE)
        matrix[start:stop, start:stop] = block
        negated = 2 * np.diag(block.diagonal()) - block
        identity = np.eye(len(block))
        onward = matrix[start:stop, stop:] = solve_triangular(
            negated, matrix[start:stop, stop:], lower=True, check_finite=False
        )
        passing = solve_triangular(negated, identity, unit_diagonal=True, check_finite=False)
        for first in range(stop, len(matrix), _PANEL):
            rows = matrix[first : first + _PANEL]
            rows[:, start:stop] = inward = rows[:, start:stop] @ passing
            rows[:, stop:] += inward @ onward


def stationary_law(matrix: Array, states: Array) -> tuple[Array, bool]:
    """The stationary law on the given states of `matrix`, which are one recurrent class.

    The flag is True if every flow between them was far above what underflow could have lost.
    """
    # With the likeliest self-loops last, pivots are as large as they can be.
    order = np.argsort(matrix[states, states], kind="stable")
    factors, law = np.empty((len(states),) * 2), np.zeros(len(states))
    for row, state in zip(factors, ordered := states[order], strict=True):
        matrix[state].take(ordered, out=row, mode="clip")  # twice as fast as np.ix_
    with np.errstate(over="ignore", invalid="ignore"):
        _factor(factors, len(states) - 1, len(states))
        unwind_stationary(factors, law)
        law /= law.sum()
    if not np.isfinite(law).all():
        raise FloatingPointError(TOO_RARE)
    flows = np.append((law * factors.diagonal())[:-1], law[-1])
    return law[np.argsort(order)], bool(flows.min() > 1e-280)


def solve_transient(system: Array) -> Array:
    """Solve x = Q x + gain, overwriting the columns [Q, chance of leaving, gain]."""
    states = len(system)
    with np.errstate(over="ignore", invalid="ignore"):
        _factor(system, states, states + 1)
        values = system[:, -1].copy()
        for k in reversed(range(states - 1)):
            values[k] += system[k, k + 1 : states] @ values[k + 1 :]
    if not np.isfinite(values).all():
        raise FloatingPointError(TOO_LONG)
    return values
