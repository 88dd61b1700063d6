"""Choosing how to solve a chain: in parts, by elimination where that fits, or else by iteration."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea.exact import matrices, multisets
from fastiea.exact.chains import elimination, factoring, graphs, iteration, reduction
from fastiea.exact.matrices import Stored, Transitions
from fastiea.kernels.exact.sparse import SMALL_CLASS, solve_small_classes

SMALL = 600
"""Up to this many states, dense elimination takes negligible time."""

_LAYER_BATCH = 256
_FEW_ENTRIES = 300 * 300


def gains_until_leaving(
    transitions: Transitions, inside: Array, gain: Array, chances: bool
) -> Array:
    """Solve x = P x + gain on `inside`, with 0 elsewhere. A gain may be 0 only for `chances`."""
    values = np.zeros(len(inside))
    gain = np.where(inside, gain, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):
        try:
            if not (isinstance(transitions, Stored) and sparse.issparse(transitions.matrix)):
                values = _by_layers(transitions, inside, gain, chances)
            elif inside.any():
                within, leaving = _restricted(transitions.matrix, inside)
                values[inside] = _by_classes(within, leaving, gain[inside], chances)
        except FloatingPointError:  # a time would overflow, but a chance only needs more range
            stored: Any = transitions.matrix if isinstance(transitions, Stored) else None
            if not chances or stored is None or not _is_affordable(stored):
                raise
            within, leaving = _restricted(stored, inside)
            wide = reduction.solve_transient(within, leaving, gain[inside], low_fill=False)
            if wide is None:
                raise
            values[inside] = wide
    if not np.isfinite(values).all():
        raise FloatingPointError(elimination.TOO_LONG)
    return values


def _restricted(matrix: Any, inside: Array) -> tuple[Any, Array]:
    """The transitions within these states, and the chance of leaving them."""
    rows = matrix[inside]
    return rows[:, inside], rows @ (~inside * 1.0)


def _is_affordable(matrix: Any) -> bool:
    """Whether the matrix is sparse enough to retry with `reduction`, which cannot underflow."""
    most = max(_FEW_ENTRIES, 32 * matrix.shape[0])
    return sparse.issparse(matrix) or int(np.count_nonzero(matrix)) <= most


def dense_stationary_law(matrix: Array, states: Array) -> Array:
    """The stationary law on `states`, which are one recurrent class."""
    memory.require(8 * len(states) * len(states), "eliminating the chain")
    law, trusted = None, False
    with contextlib.suppress(FloatingPointError):
        law, trusted = elimination.stationary_law(matrix, states)
    if not trusted and _is_affordable(matrix):
        wide = reduction.stationary_law(matrix[np.ix_(states, states)], low_fill=False)
        law = law if wide is None else wide
    if law is None:
        raise FloatingPointError(elimination.TOO_RARE)
    return law


def sparse_stationary_law(matrix: Any, inverted: Array | None) -> Array:
    """The stationary law of one recurrent class, with a small relative error where `inverted`."""
    if _suits_lu(matrix):
        law, bound = factoring.stationary_law(matrix, _accepted_bound(matrix.shape[0]))
        if bound < _accepted_bound(len(law)):
            return law
    eliminate = functools.partial(reduction.stationary_law, matrix)
    iterate = functools.partial(iteration.stationary_law, Stored(matrix), inverted)
    large = matrix.shape[0] > matrices.DENSE_STATES
    return _eliminate_or_iterate(eliminate, iterate, "the stationary law", large)


def absorption_chances(matrix: Any, classes: list[Array], start: Array) -> Array:
    """The chance of ending in each recurrent class, given all those that `start` can reach.

    Make each class one state, from which the chain restarts. Each cycle then visits exactly one
    class, so the stationary law is proportional to the chances.
    """
    passing = graphs.reaching(matrix.T, start > 0)
    passing[ends := np.concatenate(classes)] = False
    transient = np.flatnonzero(passing)
    count = len(classes)
    class_numbers = np.arange(count).repeat([*map(len, classes)])
    numbers = np.r_[class_numbers, count + np.arange(len(transient))]

    size = count + len(transient) + 1  # the last state is the restart
    cells = np.r_[ends, transient], numbers
    merging = sparse.csr_array((np.ones(len(numbers)), cells), (len(start), size))

    again = sparse.csr_array((np.ones(count), (range(count), [size - 1] * count)), (count, size))
    onward = sparse.vstack([sparse.csr_array(matrix[transient]), sparse.csr_array(start[None])])
    cycling = sparse.csr_array(sparse.vstack([again, onward @ merging]))
    visits = sparse_stationary_law(cycling, np.arange(size) == size - 1)[:count]
    if visits.sum() < 1e-280:
        raise FloatingPointError(elimination.TOO_LONG)
    return visits / visits.sum()


def _accepted_bound(states: int) -> float:
    """The error bound with which an answer is taken without trying elimination."""
    return iteration.TOLERANCE / 10 if states > matrices.DENSE_STATES else iteration.AIM / 2


def _suits_lu(matrix: Any) -> bool:
    return matrix.shape[0] > SMALL and factoring.is_narrow(matrix)


def _sparse_gains(matrix: Any, leaving: Array, gain: Array, chances: bool) -> Array:
    """Solve x = matrix @ x + gain, within one communicating class."""
    if _suits_lu(matrix):
        values, bound = factoring.solve_transient(matrix, leaving, gain)
        if bound < _accepted_bound(len(values)):
            return values
    eliminate = functools.partial(reduction.solve_transient, matrix, leaving, gain)
    iterate = functools.partial(_iterate, Stored(matrix), np.ones(len(gain), bool), gain, chances)
    large = len(gain) > (matrices.DENSE_STATES if chances else min(SMALL, matrices.DENSE_STATES))
    return _eliminate_or_iterate(eliminate, iterate, _name(chances), large)


def _eliminate_or_iterate(
    eliminate: Callable[[bool], Array | None],
    iterate: Callable[[], tuple[Array, float]],
    what: str,
    may_iterate: bool,
) -> Array:
    """Try low-fill elimination, iteration, then full elimination: fill-in suggests fast mixing."""
    if (exact := eliminate(may_iterate)) is not None:
        return exact
    values, bound = iterate()
    if not bound < _accepted_bound(len(values)) and (exact := eliminate(False)) is not None:
        return exact
    iteration.check_bound(what, bound)
    return values


def _iterate(
    transitions: Transitions, inside: Array, gain: Array, chances: bool
) -> tuple[Array, float]:
    solve: Any = iteration.hitting_chances if chances else iteration.expected_gains
    values, bound = solve(transitions, inside, gain)
    return values * inside, bound


def _name(chances: bool) -> str:
    return "hitting probabilities" if chances else "hitting times"


def _by_classes(matrix: Any, leaving: Array, gain: Array, chances: bool) -> Array:
    """Solve the communicating classes of a sparse matrix, each after those that it leads to."""
    order, bounds = graphs.downstream_first(matrix)
    matrix, leaving, values = sparse.csr_array(matrix[order][:, order]), leaving[order], gain[order]
    rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
    done = 0
    for large in [*np.flatnonzero(np.diff(bounds) > SMALL_CLASS), len(bounds) - 1]:
        if not solve_small_classes(*rows, leaving, bounds[done : large + 1], values):
            raise FloatingPointError(elimination.TOO_RARE)
        if (done := large + 1) == len(bounds):
            break
        own = slice(*bounds[large : large + 2])
        block, onward = matrix[own][:, own], matrix[own][:, : own.start]
        known = values[own] + onward @ values[: own.start]
        values[own] = _sparse_gains(block, leaving[own] + onward.sum(axis=1), known, chances)
    return values[np.argsort(order)]


def _by_layers(transitions: Transitions, inside: Array, gain: Array, chances: bool) -> Array:
    """Solve a dense or implicit matrix. States whose rows are alike share one unknown."""
    alike = np.arange(len(inside)) if transitions.alike is None else transitions.alike
    groups = list(_groups(transitions, inside))
    largest = max((len(np.unique(alike[group])) for group in groups), default=0)
    if largest > matrices.DENSE_STATES and not isinstance(transitions, Stored):
        values, bound = _iterate(transitions, inside, gain, chances)
        if bound <= iteration.TOLERANCE or largest > 3 * matrices.DENSE_STATES:  # minutes of work
            iteration.check_bound(_name(chances), bound)
            return values
    # A short iteration may be quicker, but is accepted only if as accurate as elimination.
    elif largest > SMALL and not chances and largest * largest > 30 * len(inside):
        aim = iteration.AIM / 100
        values, bound = iteration.expected_gains(transitions, inside, gain, aim, attempts=1)

        if bound < iteration.AIM / 2:
            return values * inside
    values = np.zeros(len(inside))
    for group in groups:
        _, first, unknown = np.unique(alike[group], return_index=True, return_inverse=True)
        totals = sparse.csr_array((np.ones(len(group)), (unknown, np.arange(len(group)))))
        system = memory.empty((len(first), len(first) + 2), float, "eliminating the chain")
        outside = np.c_[np.ones(len(inside)), values]
        outside[group] = 0
        for part in multisets.chunks(len(first), len(inside)):
            columns = transitions.columns(group[first[part]])
            system[part, :-2], system[part, -2:] = (totals @ columns[group]).T, columns.T @ outside
        system[:, -1] += gain[group[first]]
        values[group] = elimination.solve_transient(system)[unknown]
    return values


def _groups(transitions: Transitions, inside: Array) -> Iterator[Array]:
    """The `inside` states in groups, none of which leads to a later one."""
    states = np.flatnonzero(inside)
    if (layers := transitions.layers) is None:
        if len(states):
            yield states
        return
    states = states[np.argsort(-layers[states], kind="stable")]
    start = 0
    for stop in (np.flatnonzero(np.diff(layers[states], append=-1)) + 1).tolist():
        if stop - start >= _LAYER_BATCH or stop == len(states):
            yield states[start:stop]
            start = stop
