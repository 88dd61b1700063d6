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
"""States that are eliminated in no time."""

_LAYER_BATCH = 256
_FEW_ENTRIES = 300 * 300


def gains_until_leaving(
    transitions: Transitions, inside: Array, gain: Array, chances: bool
) -> Array:
    """x = P x + gain on the `inside` states, and 0 elsewhere. Only `chances` may gain 0."""
    values, gain = np.zeros(len(inside)), np.where(inside, gain, 0.0)
    with np.errstate(over="ignore", invalid="ignore"):
        try:
            if not (isinstance(transitions, Stored) and sparse.issparse(transitions.matrix)):
                values = _by_layers(transitions, inside, gain, chances)
            elif inside.any():
                values[inside] = _by_classes(
                    *_restricted(transitions.matrix, inside), gain[inside], chances
                )
        except FloatingPointError:  # a time would be too long, but a chance may be anything
            if not (
                chances and isinstance(transitions, Stored) and _is_affordable(transitions.matrix)
            ):
                raise
            wide = reduction.solve_transient(
                *_restricted(transitions.matrix, inside), gain[inside], False
            )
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
    """Whether sparse elimination may be tried, for its range."""
    return sparse.issparse(matrix) or int(np.count_nonzero(matrix)) <= max(
        _FEW_ENTRIES, 32 * len(matrix)
    )


def dense_stationary_law(matrix: Array, states: Array) -> Array:
    """That of the recurrent class of these states."""
    memory.require(8 * len(states) * len(states), "eliminating the chain")
    law, trusted = None, False
    with contextlib.suppress(FloatingPointError):
        law, trusted = elimination.stationary_law(matrix, states)
    if not trusted and _is_affordable(matrix):
        wide = reduction.stationary_law(matrix[np.ix_(states, states)], False)
        law = law if wide is None else wide
    if law is None:
        raise FloatingPointError(elimination.TOO_RARE)
    return law


def sparse_stationary_law(matrix: Any, inverted: Array | None) -> Array:
    """That of one recurrent class. The entries that are to be `inverted` keep their digits."""
    if _suits_lu(matrix):
        law, bound = factoring.stationary_law(matrix, _enough(matrix.shape[0]))
        if bound < _enough(len(law)):
            return law
    eliminate = functools.partial(reduction.stationary_law, matrix)
    iterate = functools.partial(iteration.stationary_law, Stored(matrix), inverted)
    return _either(
        eliminate, iterate, "the stationary law", matrix.shape[0] > matrices.DENSE_STATES
    )


def absorption_chances(matrix: Any, classes: list[Array], start: Array) -> Array:
    """The chance of ending in each recurrent class, given all those that `start` can reach.

    Make each class one state, from which the chain begins again. Each pass then visits just one of
    them, so one stationary law has them all in proportion.
    """
    passing = graphs.reaching(matrix.T, start > 0)
    passing[ends := np.concatenate(classes)] = False
    transient, count = np.flatnonzero(passing), len(classes)
    numbers = np.r_[
        np.arange(count).repeat([*map(len, classes)]), count + np.arange(len(transient))
    ]
    size = count + len(transient) + 1  # the last state is the new beginning
    merging = sparse.csr_array(
        (np.ones(len(numbers)), (np.r_[ends, transient], numbers)), (len(start), size)
    )
    again = sparse.csr_array((np.ones(count), (range(count), [size - 1] * count)), (count, size))
    onward = sparse.vstack([sparse.csr_array(matrix[transient]), sparse.csr_array(start[None])])
    cycling = sparse.csr_array(sparse.vstack([again, onward @ merging]))
    visits = sparse_stationary_law(cycling, np.arange(size) == size - 1)[:count]
    if visits.sum() < 1e-280:
        raise FloatingPointError(elimination.TOO_LONG)
    return visits / visits.sum()


def _enough(states: int) -> float:
    """The error bound with which an answer is taken without trying elimination."""
    return iteration.TOLERANCE / 10 if states > matrices.DENSE_STATES else iteration.AIM / 2


def _suits_lu(matrix: Any) -> bool:
    return matrix.shape[0] > SMALL and factoring.is_narrow(matrix)


def _sparse_gains(matrix: Any, leaving: Array, gain: Array, chances: bool) -> Array:
    """x = matrix @ x + gain, within one communicating class."""
    if _suits_lu(matrix):
        values, bound = factoring.solve_transient(matrix, leaving, gain)
        if bound < _enough(len(values)):
            return values
    return _either(
        functools.partial(reduction.solve_transient, matrix, leaving, gain),
        functools.partial(_iterate, Stored(matrix), np.ones(len(gain), bool), gain, chances),
        _name(chances),
        len(gain) > (matrices.DENSE_STATES if chances else min(SMALL, matrices.DENSE_STATES)),
    )


def _either(
    eliminate: Callable[[bool], Array | None],
    iterate: Callable[[], tuple[Array, float]],
    what: str,
    may_iterate: bool,
) -> Array:
    """Chains that fill in tend to mix fast, so iteration comes between a cheap and a full try."""
    if (exact := eliminate(may_iterate)) is not None:
        return exact
    values, bound = iterate()
    if not bound < _enough(len(values)) and (exact := eliminate(False)) is not None:
        return exact
    iteration.vouch(what, bound)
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
    rows, done = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data), 0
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
            iteration.vouch(_name(chances), bound)
            return values
    # One short attempt, which counts if it proves as accurate as elimination.
    elif largest > SMALL and not chances and largest * largest > 30 * len(inside):
        values, bound = iteration.expected_gains(
            transitions, inside, gain, iteration.AIM / 100, attempts=1
        )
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
    states, layers = np.flatnonzero(inside), transitions.layers
    if layers is None:
        yield from [states] * bool(len(states))
        return
    states, start = states[np.argsort(-layers[states], kind="stable")], 0
    for stop in (np.flatnonzero(np.diff(layers[states], append=-1)) + 1).tolist():
        if stop - start >= _LAYER_BATCH or stop == len(states):
            yield states[start:stop]
            start = stop
