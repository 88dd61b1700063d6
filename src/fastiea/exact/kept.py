"""The chain of the parents that a user keeps, whatever the population size.

Strings are numbered by rising fitness here, so a sorted multiset starts with its worst. The
probability of keeping certain children is their monomial, times the ways to order them, times the
chance that the rest of the round does not displace them (see `kernels.exact.order_statistics`).
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import comb

from fastiea._support.aliases import Array
from fastiea.exact import multisets
from fastiea.exact.matrices import Transitions
from fastiea.kernels.exact.order_statistics import threshold_chances


class _Children(NamedTuple):
    """Every multiset of some number of kept children."""

    members: Array
    tied: Array  # how many more than one are on the worst one's level
    rest: Array  # the rank of the multiset without its worst
    ways: Array


def undisplaced(
    on_level: Array, elites: Array, kept: Array, count: int, children: int
) -> Iterator[Array]:
    """The chance that no other child displaces `count` given ones and the `kept` elites.

    `on_level[level, source]` is a child's law. For each number of those children that are tied on
    their worst level, from 1, this yields [level, source]; without any, one row for all levels.
    """
    on_level, below = np.ascontiguousarray(on_level), np.zeros(on_level.shape)
    np.cumsum(on_level[:-1], axis=0, out=below[1:])
    others = max(children - count, 0)
    rivals, places, u = np.ogrid[: count + len(kept) + 1, : count + kept.sum() + 1, : others + 1]
    terms = comb(others, u) / np.maximum(comb(rivals + u, places), 1)
    for tied in range(1, count + 1) if count else [0]:
        chances = np.empty((len(on_level) if count else 1, len(elites)))
        threshold_chances(on_level, below, np.ascontiguousarray(elites), kept, tied, terms, chances)
        yield chances


class Keeping(Transitions):
    """From sources, each with `elites` and `children` children of a law, to the best `picks`."""

    def __init__(
        self, levels: Array, laws: Array, elites: Array, children: int, picks: int
    ) -> None:
        self._levels, self._laws, self._elites = levels, np.ascontiguousarray(laws), elites
        self._children, self._picks = children, picks
        self.shape = laws.shape[1], multisets.count(len(levels), picks)
        self._newcomers = self._listed(picks)
        self._worst = self._worst_factors(slice(None), np.zeros(elites.shape[1], bool), picks)
        self._with_elites = sparse.csr_array(self.shape)
        if elites.size:
            self._with_elites = self._list_those_with_elites()
            self.layers = levels[elites].sum(axis=1)

    def forward(self, weights: Array) -> Array:
        sums = np.zeros(
            (self._picks, len(self._levels), multisets.count(len(self._levels), self._picks - 1))
        )
        for part in multisets.chunks(self.shape[0], sums.shape[2]):
            rest = multisets.monomials(self._laws[:, part], self._picks - 1) * weights[part]
            sums += self._worst[:, :, part] @ rest.T
        members, tied, rest_ranks, ways = self._newcomers
        return sums[tied, members[:, 0], rest_ranks] * ways + weights @ self._with_elites

    def backward(self, values: Array) -> Array:
        members, tied, rest_ranks, ways = self._newcomers
        table = np.zeros(
            (self._picks, len(self._levels), multisets.count(len(self._levels), self._picks - 1))
        )
        table[tied, members[:, 0], rest_ranks] = values * ways
        expectations = self._with_elites @ values
        for part in multisets.chunks(self.shape[0], table.shape[2]):
            rest = multisets.monomials(self._laws[:, part], self._picks - 1)
            expectations[part] += np.einsum("tws,tws->s", self._worst[:, :, part], table @ rest)
        return expectations

    def columns(self, sources: Array) -> Array:
        columns = self._chances(self._newcomers, self._worst[:, :, sources], sources)
        others = self._with_elites[sources].tocoo()
        columns[others.col, others.row] += others.data
        return columns

    def entries(self, targets: Array) -> Array:
        members, tied, _, ways = (part[targets] for part in self._newcomers)
        sources = np.arange(len(targets))
        rest = self._laws[members[:, 1:].T, sources].prod(axis=0)
        others = np.ravel(self._with_elites[sources, targets])
        return self._worst[tied, members[:, 0], sources] * rest * ways + others

    def _listed(self, count: int) -> _Children:
        members = multisets.listed(len(self._levels), count)
        levels = self._levels[members]
        return _Children(
            members,
            (levels[:, 1:] == levels[:, :1]).sum(axis=1),
            multisets.ranks(members[:, 1:], len(self._levels)),
            float(math.perm(self._children, count)) / multisets.repeats(members),
        )

    def _worst_factors(self, sources: slice, kept: Array, count: int) -> Array:
        """[tied, string, source]: a worst child's chance, times that the kept are not displaced."""
        laws, elites = self._laws[:, sources], self._levels[self._elites[sources]]
        on_level = np.add.reduceat(laws, np.flatnonzero(np.diff(self._levels, prepend=-1)))
        chances = undisplaced(on_level, elites, kept, count, self._children)
        if count == 0:
            return next(chances)
        factors = np.empty((count, *laws.shape))
        for factor, on_each_level in zip(factors, chances, strict=True):
            np.multiply(laws, on_each_level[self._levels], out=factor)
        return factors

    def _chances(self, children: _Children, worst: Array, sources: Array | slice) -> Array:
        """(multisets of children, sources)."""
        members, tied, rest_ranks, ways = children
        chances = np.ascontiguousarray(worst)[tied, members[:, 0]]
        rest = multisets.monomials(
            np.ascontiguousarray(self._laws[:, sources]), members.shape[1] - 1
        )
        chances *= rest[rest_ranks]
        chances *= ways[:, None]
        return chances

    def _list_those_with_elites(self) -> sparse.csr_array:
        """The transitions that keep some elite: few enough to store."""
        options = [self._listed(count) for count in range(min(self._children + 1, self._picks))]
        blocks = []
        for part in multisets.chunks(self.shape[0], len(options[-1].members)):
            elites = self._elites[part]
            block = sparse.csr_array((len(elites), self.shape[1]))
            for count, children in enumerate(options):
                for dropped in itertools.combinations(range(self._picks), count):
                    kept = np.isin(np.arange(self._picks), dropped, invert=True)
                    chances = self._worst_factors(part, kept, count)
                    if count:
                        chances = self._chances(children, chances, part)
                    child, source = np.nonzero(chances)
                    joined = np.c_[elites[:, kept][source], children.members[child]]
                    where = source, multisets.ranks(joined, len(self._levels))
                    block += sparse.csr_array((chances[child, source], where), block.shape)
            blocks.append(block)
        return sparse.vstack(blocks, "csr")
