"""Sparse LU for chains that are laid out like a line or a plane, with a bound on its error.

SuperLU subtracts, so it may lose every digit where a chain mixes slowly. Its answer is therefore
refined in extended precision, and used only if its error is proved to be small in every entry.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from fastiea._support.aliases import Array
from fastiea.exact.chains import graphs

_WIDEST_BAND = 4  # times the square root of the states, as on a torus with diagonal moves
_REFINEMENTS = 3


def is_narrow(matrix: Any) -> bool:
    """Whether the states have an order in which all moves are short, so that LU stays sparse."""
    edges = graphs.edges_of(matrix).tocoo()
    places = np.argsort(csgraph.reverse_cuthill_mckee(edges.tocsr()))
    band = abs(places[edges.row] - places[edges.col]).max(initial=0)
    return bool(band <= _WIDEST_BAND * math.sqrt(len(places)))


def solve_transient(matrix: Any, leaving: Array, gain: Array) -> tuple[Array, float]:
    """Solve x = matrix @ x + gain, given the chances of `leaving`. Returns x and its bound."""
    return _solution(_laplacian(matrix, leaving), gain)


def stationary_law(matrix: Any, enough: float) -> tuple[Array, float]:
    """The stationary law of one recurrent class, and its error bound."""
    states = np.arange(matrix.shape[0])
    balance = sparse.csr_array(_laplacian(matrix, np.zeros(len(states))).T)
    # The law is solved relative to one reference state. A rare one gives a poor bound, so if state
    # 0 is not good `enough`, the likeliest state is tried.
    law = np.zeros(len(states))
    for _ in range(2):
        others = states != law.argmax()
        inflow = -balance[others][:, ~others].toarray().ravel()
        weights, bound = _solution(balance[others][:, others], inflow)
        law = np.ones(len(states))
        law[others] = abs(weights)
        if 2 * bound < enough:
            break
    return law / law.sum(), 2 * bound


def _laplacian(matrix: Any, leaving: Array) -> Any:
    """I - matrix. The diagonal sums a state's exits, since 1 minus its self-loop would cancel."""
    moves = sparse.csr_array(matrix - sparse.diags_array(matrix.diagonal()), dtype=np.longdouble)
    return sparse.csr_array(sparse.diags_array(moves.sum(axis=1) + leaving) - moves)


def _solution(system: Any, rhs: Array) -> tuple[Array, float]:
    """The solution of `system @ x = rhs`, and a bound on the relative error of every entry.

    The inverse of `system` has no negative entry. So if `system @ z` is at least the size of the
    residual in every row, then z bounds the error.
    """
    if not rhs.any():
        return np.zeros(len(rhs)), 0.0
    if (solve := _factored(system)) is None:
        return np.zeros(len(rhs)), math.inf
    x = np.zeros(len(rhs), np.longdouble)
    with np.errstate(all="ignore"):
        for _ in range(_REFINEMENTS):
            x += solve(rhs - system @ x)
        terms = 2 * np.diff(system.indptr) + 2
        rounding = sparse.diags_array(terms * np.finfo(np.longdouble).eps) @ abs(system)
        residual = abs(rhs - system @ x) + rounding @ abs(x)
        error = 2 * solve(residual).astype(np.longdouble)
        proved = (system @ error - rounding @ abs(error) >= residual) & (x > 1e-300) & (x < 1e300)
        bound = float((error / x).max()) if proved.all() else math.inf
        return np.nan_to_num(x.astype(float)).clip(-1e300, 1e300), bound


def _factored(system: Any) -> Callable[[Array], Array] | None:
    """An approximate LU solver, or None if the system is numerically singular or does not fit."""
    columns = sparse.csc_array(graphs.with_small_indices(system), dtype=float)
    try:
        # Pivots on the diagonal keep the signs of the factors, and so the digits of tiny entries.
        factors = linalg.splu(columns, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError, MemoryError:
        return None
    return lambda rhs: factors.solve(rhs.astype(float))
