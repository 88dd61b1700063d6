"""Finite Markov chains: stationary laws, hitting times and hitting probabilities."""

import functools
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.threads import run_chunks
from fastiea.exact import matrices, multisets
from fastiea.exact.chains import drn, elimination, graphs, iteration, solving
from fastiea.exact.chains.solving import gains_until_leaving
from fastiea.exact.chains.states import distribution_over, state_mask
from fastiea.exact.matrices import Lumped, Picked, Stored, Transitions
from fastiea.kernels.exact.sparse import SMALL_CLASS, accumulate_rows, walk
from fastiea.kernels.random.splitmix import next_key
from fastiea.rng import Rng, Seed, state_of

_STEP_NS = 30
_FEW_CLASSES = 16  # up to this many recurrent classes, one linear solve for each is used


class Chain:
    """A Markov chain, from a dense or SciPy sparse matrix whose rows sum to 1.

    Elimination without subtraction gives a relative error of 1e-9, however tiny the probabilities.
    It takes any dense matrix, any class of up to 10,000 states, and larger ones that stay sparse.
    Other chains are solved by iteration, with `ConvergenceError` if the error bound exceeds 1e-6.

    A set of states is given as their numbers, or as one bool for each state.

    >>> import fastiea as fi
    >>> chain = fi.exact.Chain([[0.9, 0.1], [0.4, 0.6]])
    >>> chain.stationary().round(6).tolist()
    [[0.8, 0.2]]
    >>> chain.hitting_time([1]).round(6).tolist()
    [10.0, 0.0]
    """

    def __init__(self, matrix: Any) -> None:
        given = matrix if isinstance(matrix, Transitions) else Stored(_checked(matrix))
        self._transitions = given
        self._fits = given.shape[0] <= matrices.DENSE_STATES or _is_dense(given)
        if given.shape[0] <= min(solving.SMALL, matrices.DENSE_STATES):
            self._transitions = self._stored

    @functools.cached_property
    def _stored(self) -> Transitions:
        """The transitions as a matrix, if that fits."""
        kept = isinstance(self._transitions, Stored) and self.states > solving.SMALL
        if kept or _is_dense(self._transitions) or not self._fits:
            return self._transitions
        return Stored(self.matrix)

    @property
    def states(self) -> int:
        """The number of states."""
        return self._transitions.shape[0]

    @property
    def matrix(self) -> Array:
        """The transition matrix, as a new dense array."""
        return self._transitions.rows(np.arange(self.states))

    def propagate(self, p: ArrayLike, steps: int = 1) -> Array:
        """The distribution `steps` steps after the distribution `p`."""
        law = distribution_over("p", p, self.states)
        for _ in range(checks.integer("steps", steps, 0)):
            law = self._transitions.forward(law)
        return law

    def stationary(self) -> Array:
        """(classes, states): the stationary law of each recurrent class, ordered by first state."""
        if self._transitions.alike is not None and not self._fits:
            return self._stationary_by_lumping(self._transitions.alike)
        classes = self._recurrent_classes()
        memory.require(8 * len(classes) * self.states, f"{len(classes):,} stationary laws")
        laws = np.zeros((len(classes), self.states))
        for law, states in zip(laws, classes, strict=True):
            law[states] = self._stationary_on(states)
        return laws

    def limit(self, p: ArrayLike) -> Array:
        """The long-run share of time in each state from `p`: the limit, wherever that exists."""
        start = distribution_over("p", p, self.states)
        if not isinstance(self._stored, Stored):
            laws = self.stationary()
            return self._chances_of([np.flatnonzero(law) for law in laws], start) @ laws
        reached = graphs.reaching(self._explicit.T, start > 0)
        classes = [states for states in self._recurrent_classes() if reached[states[0]]]
        limit = np.zeros(self.states)
        for states, chance in zip(classes, self._chances_of(classes, start), strict=True):
            limit[states] = chance * self._stationary_on(states)
        return limit

    def _chances_of(self, classes: list[Array], start: Array) -> Array:
        """The chance of ending in each recurrent class, given all those that can be reached."""
        if len(classes) == 1:
            return np.ones(1)
        if len(classes) <= _FEW_CLASSES or not isinstance(self._stored, Stored):
            return np.array([start @ self.hitting_probability(states) for states in classes])
        return solving.absorption_chances(self._explicit, classes, start)

    def hitting_time(self, targets: ArrayLike) -> Array:
        """The expected steps to a target from each state; inf where it may never be reached."""
        goals = state_mask("targets", targets, self.states)
        may_miss = self._may_miss(goals)
        inside = ~goals & ~may_miss
        times = gains_until_leaving(self._transitions, inside, np.ones(self.states), chances=False)

        return np.where(may_miss, np.inf, times)

    def hitting_moments(self, targets: ArrayLike) -> tuple[Array, Array]:
        """`hitting_time`, and the expected square of the steps."""
        times = self.hitting_time(targets)
        inside = (times > 0) & (times < np.inf)
        squares = gains_until_leaving(self._transitions, inside, 2 * times - 1, chances=False)
        return times, np.where(times < np.inf, squares, np.inf)

    def return_time(self, states: ArrayLike | None = None) -> Array:
        """The expected steps back to each of these states, or to all; inf for a transient one."""
        chosen = np.arange(self.states) if states is None else states
        wanted = state_mask("states", chosen, self.states)

        times = np.full(self.states, np.inf)
        for members in self._recurrent_classes():
            if (asked := wanted[members]).any():
                law = self._stationary_on(members, asked)[asked]
                if law.min() < 1e-300:
                    raise FloatingPointError(elimination.TOO_LONG)
                times[members[asked]] = 1 / law
        return times if states is None else times[_in_given_order(states, wanted)]

    def communicating_classes(self) -> list[Array]:
        """The sets of states that can reach each other, in the order of their first states."""
        return graphs.grouped(graphs.class_labels(self._explicit)[0])

    def recurrent_classes(self) -> list[Array]:
        """The communicating classes that are never left."""
        return graphs.grouped(*graphs.class_labels(self._explicit))

    def period(self, state: int | None = None) -> int:
        """The greatest common divisor of the times at which a state can return; 0 if it cannot.

        Without a state, the least common multiple of the periods of the recurrent classes.
        """
        labels, closed = graphs.class_labels(self._explicit)
        periods = graphs.periods(self._explicit, labels)
        if state is None:
            return math.lcm(*np.unique(periods[closed]).tolist())
        return int(periods[labels[checks.integer("state", state, 0, self.states - 1)]])

    def sample(
        self, p: ArrayLike, steps: int, *, paths: int | None = None, rng: Seed = None
    ) -> Array:
        """The `steps + 1` states of a path from `p`, or a row of them for each of `paths`."""
        start = distribution_over("p", p, self.states)
        steps = checks.integer("steps", steps, 0)
        count = 1 if paths is None else checks.integer("paths", paths)
        states = memory.empty((count, steps + 1), np.int64, "the paths")
        random = Rng(rng)
        sums = start.cumsum()
        states[:, 0] = sums.searchsorted(random.random(count) * sums[-1], "right")
        args = (*self._running_sums, next_key(state_of(random)), states)
        run_chunks(walk, args, states.size, _STEP_NS, 1)
        return states[0] if paths is None else states

    @functools.cached_property
    def _running_sums(self) -> tuple[Array, Array, Array]:
        rows = sparse.csr_array(self._explicit, copy=True)
        accumulate_rows(starts := rows.indptr.astype(np.int64), rows.data)
        return starts, rows.indices.astype(np.int64), rows.data

    def hitting_probability(self, targets: ArrayLike, *, avoid: ArrayLike = ()) -> Array:
        """The chance, from each state, of reaching a target before any other state in `avoid`."""
        goals = state_mask("targets", targets, self.states)
        allowed = ~goals & ~state_mask("avoid", avoid, self.states)
        inside = self._transitions.reaching(goals, allowed) & ~goals
        at_once = self._transitions.backward(goals * 1.0)
        return (goals + gains_until_leaving(self._transitions, inside, at_once, True)).clip(max=1)

    def to_drn(
        self,
        path: str | os.PathLike[str],
        *,
        start: int = 0,
        labels: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Write Storm's DRN format, with the reward "steps" and named sets of states."""
        masks = {name: state_mask(name, each, self.states) for name, each in (labels or {}).items()}
        drn.write(path, self._explicit, checks.integer("start", start, 0, self.states - 1), masks)

    def _may_miss(self, goals: Array) -> Array:
        """The states from which reaching a goal is not certain."""
        return self._transitions.reaching(~self._transitions.reaching(goals, ~goals), ~goals)

    @functools.cached_property
    def _explicit(self) -> Any:
        """The matrix itself, dense or sparse."""
        return self._stored.matrix if isinstance(self._stored, Stored) else self.matrix

    def _stationary_by_lumping(self, alike: Array) -> Array:
        """Lump the states that have equal rows, and solve that smaller chain."""
        _, first, kinds = np.unique(alike, return_index=True, return_inverse=True)
        smaller = Chain(Lumped(first, Picked(self._transitions, first), kinds)).stationary()
        weights = (np.bincount(first, law, self.states) for law in smaller)
        laws = map(self._transitions.forward, weights)
        return np.array(sorted(laws, key=lambda law: np.argmax(law > 0)))

    def _recurrent_classes(self) -> list[Array]:
        transitions = self._stored
        everything = np.ones(self.states, bool)
        if not isinstance(transitions, Stored):
            layers = transitions.layers
            top = everything if layers is None else layers == layers.max()
            if top.sum() > matrices.DENSE_STATES or not transitions.reaching(top, everything).all():
                return [np.flatnonzero(everything)]  # the iteration checks that there is just one
            states = np.flatnonzero(top)
            return [states[part] for part in Chain(self._within(states))._recurrent_classes()]
        if _is_dense(transitions) and transitions.matrix.all():
            return [np.flatnonzero(everything)]
        return self.recurrent_classes()

    def _within(self, states: Array) -> Any:
        """The matrix of a closed set of states."""
        if isinstance(self._transitions, Stored):
            return self._transitions.matrix[states][:, states]
        parts = multisets.chunks(len(states), self.states)
        return np.concatenate([self._transitions.columns(states[part])[states].T for part in parts])

    def _stationary_on(self, states: Array, inverted: Array | None = None) -> Array:
        if len(states) == 1:
            return np.ones(1)
        if not isinstance(self._stored, Stored):
            if len(states) < self.states:
                return Chain(self._within(states))._stationary_on(np.arange(len(states)), inverted)
            law, bound = iteration.stationary_law(self._transitions, inverted)
            iteration.check_bound("the stationary law", bound)
            return law
        if not _is_dense(self._stored):
            within = self._within(states)
            if len(states) <= min(SMALL_CLASS, matrices.DENSE_STATES):
                return solving.dense_stationary_law(within.toarray(), np.arange(len(states)))
            return solving.sparse_stationary_law(within, inverted)
        return solving.dense_stationary_law(self._stored.matrix, states)


def _in_given_order(states: Any, mask: Array) -> Array:
    numbers = np.atleast_1d(sorted(states) if isinstance(states, set | frozenset) else states)
    return mask if numbers.dtype == bool else numbers.astype(np.int64)


def _is_dense(transitions: Transitions) -> bool:
    return isinstance(transitions, Stored) and not sparse.issparse(transitions.matrix)


def _checked(matrix: Any) -> Any:
    if not sparse.issparse(matrix):
        matrix = checks.numeric("matrix", matrix)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise ValueError(f"matrix must be square, not of shape {matrix.shape}")
    if not sparse.issparse(matrix):
        memory.require(9 * matrix.size, "a copy of the matrix")
        return checks.distribution("matrix", matrix)
    checks.numeric_dtype("the dtype of matrix", matrix.dtype)
    rows = sparse.csr_array(matrix, dtype=float, copy=True)
    if not (rows.data >= 0).all():
        raise ValueError("matrix must not have a negative or NaN entry")
    sums = rows.sum(axis=1)
    precision = matrix.dtype if matrix.dtype.kind == "f" else float
    checks.distribution("matrix", sums[:, None].astype(precision))

    rows = sparse.csr_array(sparse.diags_array(1 / sums) @ rows)
    rows.eliminate_zeros()
    return rows
