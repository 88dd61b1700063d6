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

    Two children are kept with their joint chance, times one that they are not displaced. The first
    is shared by sources that breed alike, and the second by the targets of a group. The transitions
    that keep an elite are few enough to store.
    """

    def __init__(
        self, breeder: Breeder, states: PairStates, sources: Array, children: int, elitist: bool
    ) -> None:
        self._states, self.shape = states, (len(sources), len(states.counts))
        parents = states.counts[sources]
        if breeder.is_blind:
            parents = np.c_[parents[:, 0], parents[:, 1] + parents[:, 2], 0 * parents[:, 2]]
        kinds, self._kind = np.unique(parents, axis=0, return_inverse=True)
        self._kind = self._kind.ravel()
        self._by_kind = sparse.csr_array(
            (np.ones(len(sources)), (self._kind, np.arange(len(sources))))
        )
        self._joint = self._joint_chances(breeder, kinds)
        on_level = np.array([self._level_law(breeder.beside_first(*kind)) for kind in kinds])[
            self._kind
        ].T
        elites = states.levels[states.ones[sources, : 2 * elitist]]
        spared = np.stack(
            [*undisplaced(on_level, elites, np.zeros(2 * elitist, bool), 2, children)], axis=1
        )
        self._spared = math.comb(children, 2) * spared.reshape(-1, len(sources)).T.copy()
        self._sizes = np.bincount(states.groups, minlength=self._spared.shape[1])
        self._groups = [slice(*ends) for ends in itertools.pairwise([0, *self._sizes.cumsum()])]
        self._with_elites = sparse.csr_array(self.shape)
        if elitist:
            self._with_elites = self._list_those_with_elites(
                breeder, sources, on_level, elites, children
            )
            self.layers = elites.sum(axis=1)
        elif breeder.is_blind:
            self.alike = self._kind

    def forward(self, weights: Array) -> Array:
        shares = (self._by_kind @ (self._spared * weights[:, None])).T.copy()
        anew = [
            share @ self._joint[:, group] for share, group in zip(shares, self._groups, strict=True)
        ]
        return np.concatenate(anew) + weights @ self._with_elites

    def backward(self, values: Array) -> Array:
        sums = np.stack([self._joint[:, group] @ values[group] for group in self._groups], axis=1)
        return np.einsum("sg,sg->s", self._spared, sums[self._kind]) + self._with_elites @ values

    def columns(self, sources: Array) -> Array:
        rows = self._joint[self._kind[sources]]
        rows *= self._spared[sources].repeat(self._sizes, axis=1)
        others = self._with_elites[sources].tocoo()
        rows[others.row, others.col] += others.data
        return rows.T

    def entries(self, targets: Array) -> Array:
        sources = np.arange(len(targets))
        anew = (
            self._joint[self._kind, targets] * self._spared[sources, self._states.groups[targets]]
        )
        return anew + np.ravel(self._with_elites[sources, targets])

    def _joint_chances(self, breeder: Breeder, kinds: Array) -> Array:
        """[kind, state]. The children have one law, so a state's orders are equally likely."""
        states, joint = self._states, np.empty((len(kinds), self.shape[1]))
        orders = np.bincount(states.of_pair)
        for rows, laws in breeder.two_children(kinds):
            joint[rows] = laws[states.numbers].T * orders
        return joint

    def _level_law(self, beside_first: Array) -> Array:
        levels = self._states.levels
        return np.bincount(
            _by_total(levels, beside_first).ravel(), beside_first.ravel(), levels.max() + 1
        )

    def _list_those_with_elites(
        self, breeder: Breeder, sources: Array, on_level: Array, elites: Array, children: int
    ) -> sparse.csr_array:
        states, blocks = self._states, []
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
                    options.append(
                        (
                            law.ravel()[possible],
                            states.of_pair[breeder.pairs.with_first(both + own)][possible],
                        )
                    )
                chances.append(np.concatenate([each[0] for each in options]))
                targets.append(np.concatenate([each[1] for each in options]))
            starts = np.cumsum([0, *map(len, chances)], dtype=np.int32)
            blocks.append(
                sparse.csr_array(
                    (np.concatenate(chances), np.concatenate(targets), starts),
                    (len(chances), self.shape[1]),
                )
            )
            blocks[-1].sum_duplicates()
        return sparse.vstack(blocks, "csr")


def _by_total(values: Array, table: Array) -> Array:
    """A view with `values[i + j]` for each entry of `table`."""
    return np.ndarray(table.shape, values.dtype, values, strides=values.strides * 2)
