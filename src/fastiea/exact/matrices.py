"""Transition matrices that are applied, but need not be stored."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea.exact import multisets
from fastiea.exact.chains import graphs

DENSE_STATES = 10_000
"""The most states for which a dense matrix is formed and eliminated: 0.8 GB, and seconds."""


class Transitions(abc.ABC):
    """A matrix P of shape (sources, targets) whose rows are distributions."""

    shape: tuple[int, int]
    layers: Array | None = None
    """If known: a level for each source, such that no transition leads to a lower level."""

    alike: Array | None = None
    """If known: a label for each source, such that sources with one label have equal rows."""

    @abc.abstractmethod
    def forward(self, weights: Array) -> Array:
        """weights @ P."""

    @abc.abstractmethod
    def backward(self, values: Array) -> Array:
        """P @ values."""

    @abc.abstractmethod
    def columns(self, sources: Array) -> Array:
        """P[sources].T, for a few sources."""

    def entries(self, targets: Array) -> Array:
        """P[k, targets[k]] for each source k. It is only a preconditioner, so zeros will do."""
        return np.zeros(self.shape[0])

    def rows(self, sources: Array) -> Array:
        """P[sources], as a new array."""
        rows = memory.empty((len(sources), self.shape[1]), float, "the transition matrix")
        for part in multisets.chunks(len(sources), self._floats_per_row()):
            rows[part] = self.columns(sources[part]).T
        return rows

    def reaching(self, goals: Array, through: Array) -> Array:
        """The states that are `goals`, or can get to one while in `through`. Both are masks."""
        reached = goals.copy()
        while (through & ~reached).any() and (new := self._predecessors(reached, through)).any():
            reached |= new
        return reached

    def _predecessors(self, reached: Array, through: Array) -> Array:
        return (self.backward(reached.astype(float)) > 0) & through & ~reached

    def _floats_per_row(self) -> int:
        return self.shape[1]


class Stored(Transitions):
    """A dense or sparse matrix."""

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.shape = matrix, matrix.shape

    def forward(self, weights: Array) -> Array:
        return weights @ self.matrix

    def backward(self, values: Array) -> Array:
        return self.matrix @ values

    def columns(self, sources: Array) -> Array:
        rows = self.matrix[sources]
        return (rows.toarray() if sparse.issparse(rows) else rows).T

    def entries(self, targets: Array) -> Array:
        return np.ravel(self.matrix[np.arange(len(targets)), targets])

    def reaching(self, goals: Array, through: Array) -> Array:
        reached = goals | self._predecessors(goals, through)
        if not (goals.any() and (through & ~reached).any()):
            return reached
        edges = sparse.diags_array(through.astype(float)) @ sparse.csr_array(self.matrix > 0)
        return graphs.reaching(edges, reached)


class Breeding(Transitions):
    """From each column of `laws`, the law of one child, to the multiset of a whole brood."""

    def __init__(self, brood: multisets.Brood, laws: Array) -> None:
        self._brood, self._laws = brood, laws
        self.shape = laws.shape[1], len(brood.members)

    def forward(self, weights: Array) -> Array:
        return self._brood.mix(weights, self._laws)

    def backward(self, values: Array) -> Array:
        return self._brood.expect(values, self._laws)

    def columns(self, sources: Array) -> Array:
        return self._brood.columns(self._laws[:, sources].copy())

    def entries(self, targets: Array) -> Array:
        chances = np.take_along_axis(self._laws.T, self._brood.members[targets], axis=1)
        return chances.prod(axis=1) * self._brood.orderings[targets]


class Product(Transitions):
    """One step through each of several matrices in turn."""

    def __init__(self, factors: Sequence[Transitions]) -> None:
        self._factors = factors
        self.shape = factors[0].shape[0], factors[-1].shape[1]

    def forward(self, weights: Array) -> Array:
        for factor in self._factors:
            weights = factor.forward(weights)
        return weights

    def backward(self, values: Array) -> Array:
        for factor in reversed(self._factors):
            values = factor.backward(values)
        return values

    def columns(self, sources: Array) -> Array:
        return self.rows(sources).T

    def rows(self, sources: Array) -> Array:
        rows = self._factors[0].rows(sources)
        for factor in self._factors[1:]:
            used = np.flatnonzero(rows.any(axis=0))
            rows = rows[:, used] @ factor.rows(used)
        return rows


class Picked(Transitions):
    """Some of the rows of a matrix."""

    def __init__(self, whole: Transitions, sources: Array) -> None:
        self._whole, self._sources = whole, sources
        self.shape = len(sources), whole.shape[1]

    def forward(self, weights: Array) -> Array:
        return self._whole.forward(np.bincount(self._sources, weights, self._whole.shape[0]))

    def backward(self, values: Array) -> Array:
        return self._whole.backward(values)[self._sources]

    def columns(self, sources: Array) -> Array:
        return self._whole.columns(self._sources[sources])


class Lumped(Transitions):
    """A chain on classes of states, given the rows of one state from each class."""

    def __init__(self, representatives: Array, transitions: Transitions, classes: Array) -> None:
        self._representatives, self._inner, self._classes = representatives, transitions, classes
        self.shape = (len(representatives),) * 2
        self.layers = transitions.layers
        self._totals = sparse.csr_array((np.ones(len(classes)), (classes, np.arange(len(classes)))))

    def forward(self, weights: Array) -> Array:
        return self._totals @ self._inner.forward(weights)

    def backward(self, values: Array) -> Array:
        return self._inner.backward(values[self._classes])

    def columns(self, sources: Array) -> Array:
        return self._totals @ self._inner.columns(sources)

    def entries(self, targets: Array) -> Array:
        return self._inner.entries(self._representatives[targets])

    def _floats_per_row(self) -> int:
        return self._inner.shape[1]
