"""The chain of the best two, on pairs of strings up to their order and that of the genes."""

import itertools
import math

import numpy as np
from scipy import sparse

from fastiea._support.aliases import Array
from fastiea.exact import multisets
from fastiea.exact.counts.laws import Breeder, Pairs
from fastiea.exact.kept import undisplaced
from fastiea.exact.matrices import Transitions


class PairStates:
    """The unordered pairs, grouped by their worse level and then by whether both are on it."""

    def __init__(self, pairs: Pairs, levels: Array) -> None:
        """`levels` ranks the score of each count of ones."""
        numbers = np.flatnonzero(pairs.counts[:, 1] >= pairs.counts[:, 2])
        ones = pairs.counts[numbers, :1] + pairs.counts[numbers, 1:]
        groups = 2 * levels[ones].min(axis=1) + (levels[ones[:, 0]] == levels[ones[:, 1]])
        order = np.argsort(groups, kind="stable")
        self.levels, self.ones, self.groups = levels, ones[order], groups[order]
        self.numbers, self.counts = numbers[order], pairs.counts[numbers[order]]
        self.of_pair = np.empty(len(pairs.counts), np.int32)
        self.of_pair[self.numbers] = self.of_pair[pairs.swapped[self.numbers]] = range(len(order))


class KeepingPairs(Transitions):
    """From `sources` to the best two of their `children` children and, if `elitist`, themselves.

    The chance of keeping two children is their joint chance, shared by sources that breed alike,
    times the chance that they are not displaced, shared by the targets of a group. The transitions
    that keep an elite are few enough to store.
    """

    def __init__(
        self, breeder: Breeder, states: PairStates, sources: Array, children: int, elitist: bool
    ) -> None:
        self._states = states
        self.shape = len(sources), len(states.counts)
        parents = states.counts[sources]
        if breeder.is_symmetric:
            parents = np.c_[parents[:, 0], parents[:, 1] + parents[:, 2], 0 * parents[:, 2]]
        kinds, kind_of = np.unique(parents, axis=0, return_inverse=True)
        self._kind = kind_of.ravel()
        cells = self._kind, np.arange(len(sources))
        self._by_kind = sparse.csr_array((np.ones(len(sources)), cells))

        self._joint = self._joint_chances(breeder, kinds)
        level_laws = np.array([self._level_law(breeder.beside_first(*kind)) for kind in kinds])
        on_level = level_laws[self._kind].T
        elites = states.levels[states.ones[sources, : 2 if elitist else 0]]
        none_kept = np.zeros(elites.shape[1], bool)
        spared = np.stack([*undisplaced(on_level, elites, none_kept, 2, children)], axis=1)

        self._undisplaced = math.comb(children, 2) * spared.reshape(-1, len(sources)).T.copy()
        self._sizes = np.bincount(states.groups, minlength=self._undisplaced.shape[1])
        self._groups = [slice(*ends) for ends in itertools.pairwise([0, *self._sizes.cumsum()])]
        self._with_elites = sparse.csr_array(self.shape)
        if elitist:
            self._with_elites = self._elite_transitions(
                breeder, sources, on_level, elites, children
            )
            self.layers = elites.sum(axis=1)
        elif breeder.is_symmetric:
            self.alike = self._kind

    def forward(self, weights: Array) -> Array:
        shares = (self._by_kind @ (self._undisplaced * weights[:, None])).T.copy()
        groups = zip(shares, self._groups, strict=True)
        without_elites = [share @ self._joint[:, group] for share, group in groups]

        return np.concatenate(without_elites) + weights @ self._with_elites

    def backward(self, values: Array) -> Array:
        sums = np.stack([self._joint[:, group] @ values[group] for group in self._groups], axis=1)
        without_elites = np.einsum("sg,sg->s", self._undisplaced, sums[self._kind])
        return without_elites + self._with_elites @ values

    def columns(self, sources: Array) -> Array:
        rows = self._joint[self._kind[sources]]
        rows *= self._undisplaced[sources].repeat(self._sizes, axis=1)
        others = self._with_elites[sources].tocoo()
        rows[others.row, others.col] += others.data
        return rows.T

    def entries(self, targets: Array) -> Array:
        sources = np.arange(len(targets))
        kept = self._undisplaced[sources, self._states.groups[targets]]
        with_elites = np.ravel(self._with_elites[sources, targets])
        return self._joint[self._kind, targets] * kept + with_elites

    def _joint_chances(self, breeder: Breeder, kinds: Array) -> Array:
        """[kind, state]. The children have one law, so a state's orders are equally likely."""
        joint = np.empty((len(kinds), self.shape[1]))
        orders = np.bincount(self._states.of_pair)
        for rows, laws in breeder.two_children(kinds):
            joint[rows] = laws[self._states.numbers].T * orders
        return joint

    def _level_law(self, beside_first: Array) -> Array:
        levels = _by_total(self._states.levels, beside_first)
        return np.bincount(levels.ravel(), beside_first.ravel(), self._states.levels.max() + 1)

    def _elite_transitions(
        self, breeder: Breeder, sources: Array, on_level: Array, elites: Array, children: int
    ) -> sparse.csr_array:
        states = self._states
        blocks = []
        (unchanged,) = next(undisplaced(on_level, elites, np.ones(2, bool), 0, children))
        spared = [
            children * next(undisplaced(on_level, elites, kept, 1, children)).T.copy()
            for kept in np.eye(2, dtype=bool)
        ]
        for part in multisets.chunks(len(sources), len(states.levels) * len(states.levels)):
            chances, targets = [], []
            for row, source in enumerate(sources[part], part.start):
                both, first, second = states.counts[source].tolist()
                options = [(unchanged[row : row + 1], sources[row : row + 1].astype(np.int32))]
                for elite, (own, other) in enumerate([(first, second), (second, first)]):
                    law = breeder.beside_first(both, own, other)
                    law *= _by_total(spared[elite][row, states.levels], law)
                    possible = law.ravel() > 0
                    pairs = states.of_pair[breeder.pairs.with_first(both + own)]
                    options.append((law.ravel()[possible], pairs[possible]))
                chances.append(np.concatenate([chance for chance, _ in options]))
                targets.append(np.concatenate([target for _, target in options]))
            starts = np.cumsum([0, *map(len, chances)], dtype=np.int32)
            rows = np.concatenate(chances), np.concatenate(targets), starts
            blocks.append(sparse.csr_array(rows, (len(chances), self.shape[1])))
            blocks[-1].sum_duplicates()
        return sparse.vstack(blocks, "csr")


def _by_total(values: Array, table: Array) -> Array:
    """A view with `values[i + j]` for each entry of `table`."""
    return np.ndarray(table.shape, values.dtype, values, strides=values.strides * 2)
