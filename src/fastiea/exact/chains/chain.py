"""Finite Markov chains: stationary laws, hitting times and hitting probabilities."""

import functools
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.exact import multisets
from fastiea.exact.chains import drn, elimination, iteration
from fastiea.exact.chains.states import distribution_over, state_mask
from fastiea.exact.matrices import DENSE_STATES, Stored, Transitions

_SMALL = 600  # states that are eliminated in no time
_LAYER_BATCH = 256


class Chain:
    """A Markov chain, from a dense or SciPy sparse matrix whose rows sum to 1.

    Dense matrices, and others of up to 10,000 states, are solved to a relative error of 1e-9
    however tiny their probabilities, by elimination without subtraction. Larger chains iterate,
    bound their error, and raise `ConvergenceError` if the bound is above 1e-6.

    A set of states is given as their numbers, or as one bool for each state.
    """

    def __init__(self, matrix: Any) -> None:
        given = matrix if isinstance(matrix, Transitions) else Stored(_checked(matrix))
        self._transitions = given
        self._fits = given.shape[0] <= DENSE_STATES or _is_dense(given)
        if given.shape[0] <= min(_SMALL, DENSE_STATES):
            self._transitions = self._stored

    @functools.cached_property
    def _stored(self) -> Transitions:
        """The transitions as a dense matrix, if that fits."""
        if _is_dense(self._transitions) or not self._fits:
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
        """(classes, states): the stationary law of each recurrent class, by its first state."""
        classes = self._recurrent_classes()
        memory.require(8 * len(classes) * self.states, f"{len(classes):,} stationary laws")
        laws = np.zeros((len(classes), self.states))
        for law, states in zip(laws, classes, strict=True):
            law[states] = self._law_within(states)
        return laws

    def limit(self, p: ArrayLike) -> Array:
        """The long-run share of time in each state from `p`: the limit, wherever that exists."""
        start, laws = distribution_over("p", p, self.states), self.stationary()
        if len(laws) == 1:
            return laws[0]
        return np.array([start @ self.hitting_probability(law > 0) for law in laws]) @ laws

    def hitting_time(self, targets: ArrayLike) -> Array:
        """The expected steps to a target from each state; inf where it may never be reached."""
        goals = state_mask("targets", targets, self.states)
        lost = ~self._transitions.reaching(goals, ~goals)
        endless = self._transitions.reaching(lost, ~goals)
        return np.where(endless, np.inf, self._solve(~goals & ~endless, None))

    def hitting_probability(self, targets: ArrayLike, *, avoid: ArrayLike = ()) -> Array:
        """The chance, from each state, of reaching a target before any other state in `avoid`."""
        goals = state_mask("targets", targets, self.states)
        allowed = ~goals & ~state_mask("avoid", avoid, self.states)
        inside = self._transitions.reaching(goals, allowed) & ~goals
        return self._solve(inside, goals).clip(max=1)

    def to_drn(
        self,
        path: str | os.PathLike[str],
        *,
        start: int = 0,
        labels: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Write Storm's DRN format, with the reward "steps" and named sets of states."""
        masks = {name: state_mask(name, each, self.states) for name, each in (labels or {}).items()}
        drn.write(path, self.matrix, checks.integer("start", start, 0, self.states - 1), masks)

    def _solve(self, inside: Array, goals: Array | None) -> Array:
        """The time to leave `inside`, or else the chance of leaving it for one of the `goals`."""
        values = np.zeros(self.states) if goals is None else goals * 1.0
        groups = list(self._groups(inside))
        largest = max(map(len, groups), default=0)
        if largest > DENSE_STATES and not self._fits:
            values[inside] = (
                iteration.hitting_times(self._transitions, inside)
                if goals is None
                else iteration.hitting_chances(self._transitions, inside, goals)
            )
            return values
        if largest > _SMALL and goals is None:
            times = iteration.precise_hitting_times(self._transitions, inside)
            if times is not None:
                return times
        for group in groups:
            system = memory.empty((len(group), len(group) + 2), float, "eliminating the chain")
            outside = np.c_[np.ones(self.states), values]
            outside[group] = 0
            for part in multisets.chunks(len(group), self.states):
                columns = self._transitions.columns(group[part])
                system[part, :-2], system[part, -2:] = columns[group].T, columns.T @ outside
            system[:, -1] += goals is None
            values[group] = elimination.solve_transient(system)
        return values

    def _groups(self, inside: Array) -> Iterator[Array]:
        """The `inside` states in groups, none of which leads to a later one."""
        states, layers = np.flatnonzero(inside), self._transitions.layers
        if layers is None:
            yield from [states] * bool(len(states))
            return
        states, start = states[np.argsort(-layers[states], kind="stable")], 0
        for stop in (np.flatnonzero(np.diff(layers[states], append=-1)) + 1).tolist():
            if stop - start >= _LAYER_BATCH or stop == len(states):
                yield states[start:stop]
                start = stop

    def _recurrent_classes(self) -> list[Array]:
        transitions, everything = self._stored, np.ones(self.states, bool)
        if not isinstance(transitions, Stored):
            layers = transitions.layers
            top = everything if layers is None else layers == layers.max()
            if top.sum() > DENSE_STATES or not transitions.reaching(top, everything).all():
                return [np.flatnonzero(everything)]  # the iteration checks that there is just one
            states = np.flatnonzero(top)
            return [states[part] for part in Chain(self._within(states))._recurrent_classes()]
        if self._fits and transitions.matrix.all():
            return [np.flatnonzero(everything)]
        edges = sparse.coo_array(transitions.matrix > 0)
        _, component = csgraph.connected_components(edges, connection="strong")
        leaking = component[edges.row[component[edges.row] != component[edges.col]]]
        states = np.flatnonzero(np.isin(component, leaking, invert=True))
        states = states[np.argsort(component[states], kind="stable")]
        return sorted(np.split(states, np.flatnonzero(np.diff(component[states])) + 1), key=min)

    def _within(self, states: Array) -> Any:
        """The matrix of a closed set of states."""
        if isinstance(self._transitions, Stored):
            return self._transitions.matrix[states][:, states]
        parts = multisets.chunks(len(states), self.states)
        return np.concatenate([self._transitions.columns(states[part])[states].T for part in parts])

    def _law_within(self, states: Array) -> Array:
        if self._fits and isinstance(self._stored, Stored):
            memory.require(8 * len(states) ** 2, "eliminating the chain")
            return elimination.stationary_law(self._stored.matrix, states)
        if len(states) == self.states:
            return iteration.stationary_law(self._transitions)
        return Chain(self._within(states))._law_within(np.arange(len(states)))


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
    rows = sparse.csr_array(matrix, dtype=float, copy=True)
    if not (rows.data >= 0).all():
        raise ValueError("matrix must not have a negative or NaN entry")
    sums = rows.sum(axis=1)
    checks.distribution(
        "matrix", sums[:, None].astype(matrix.dtype if matrix.dtype.kind == "f" else float)
    )
    return sparse.csr_array(sparse.diags_array(1 / sums) @ rows)
