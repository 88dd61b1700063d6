"""The chain of the parents that a user keeps, whatever the population size.

Strings are numbered by rising fitness here, so a sorted multiset starts with its worst. The
probability of keeping certain children is their monomial, times their number of orderings, times
the chance that the rest of the round does not displace them (see `kernels.exact.order_statistics`).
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
    tied: Array  # how many other members share the worst one's fitness level
    rest: Array  # the rank of the multiset without its worst
    orderings: Array


def undisplaced(
    on_level: Array, elites: Array, kept: Array, count: int, children: int
) -> Iterator[Array]:
    """The chance that no other child displaces `count` given ones and the `kept` elites.

    `on_level[level, source]` is a child's law. This yields one [level, source] array for each
    number 1..count of given children tied on their worst level. If `count` is 0, it yields one row.
    """
    on_level = np.ascontiguousarray(on_level)
    below = np.zeros(on_level.shape)
    np.cumsum(on_level[:-1], axis=0, out=below[1:])
    others = max(children - count, 0)
    rivals, places, u = np.ogrid[: count + len(kept) + 1, : count + kept.sum() + 1, : others + 1]
    terms = comb(others, u) / np.maximum(comb(rivals + u, places), 1)
    for tied in range(1, count + 1) if count else [0]:
        chances = np.empty((len(on_level) if count else 1, len(elites)))
        threshold_chances(on_level, below, np.ascontiguousarray(elites), kept, tied, terms, chances)
        yield chances


class Keeping(Transitions):
    """Truncation selection: each source keeps the best `picks` of its `elites` and `children`."""

    def __init__(
        self, levels: Array, laws: Array, elites: Array, children: int, picks: int
    ) -> None:
        self._levels, self._laws, self._elites = levels, np.ascontiguousarray(laws), elites
        self._children, self._picks = children, picks
        self.shape = laws.shape[1], multisets.count(len(levels), picks)
        self._table_shape = picks, len(levels), multisets.count(len(levels), picks - 1)
        self._newcomers = new = self._listed(picks)
        self._cells = new.tied, new.members[:, 0], new.rest  # each target's index in such a table

        self._worst = self._worst_factors(slice(None), np.zeros(elites.shape[1], bool), picks)
        self._with_elites = sparse.csr_array(self.shape)
        if elites.size:
            self._with_elites = self._elite_transitions()
            self.layers = levels[elites].sum(axis=1)

    def forward(self, weights: Array) -> Array:
        sums = np.zeros(self._table_shape)

        for part in multisets.chunks(self.shape[0], sums.shape[2]):
            rest = multisets.monomials(self._laws[:, part], self._picks - 1) * weights[part]
            sums += self._worst[:, :, part] @ rest.T
        return sums[self._cells] * self._newcomers.orderings + weights @ self._with_elites

    def backward(self, values: Array) -> Array:
        table = np.zeros(self._table_shape)
        table[self._cells] = values * self._newcomers.orderings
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
        new = self._newcomers
        members, tied, orderings = new.members[targets], new.tied[targets], new.orderings[targets]
        sources = np.arange(len(targets))
        rest = self._laws[members[:, 1:].T, sources].prod(axis=0)
        others = np.ravel(self._with_elites[sources, targets])
        return self._worst[tied, members[:, 0], sources] * rest * orderings + others

    def _listed(self, count: int) -> _Children:
        members = multisets.listed(len(self._levels), count)
        levels = self._levels[members]
        return _Children(
            members=members,
            tied=(levels[:, 1:] == levels[:, :1]).sum(axis=1),
            rest=multisets.ranks(members[:, 1:], len(self._levels)),
            orderings=float(math.perm(self._children, count)) / multisets.repeats(members),
        )

    def _worst_factors(self, sources: slice, kept: Array, count: int) -> Array:
        """[tied, string, source]: P(the worst kept child is the string) * P(none is displaced)."""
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
        """[multiset, source]: the probability of keeping exactly these children."""
        chances = np.ascontiguousarray(worst)[children.tied, children.members[:, 0]]
        laws = np.ascontiguousarray(self._laws[:, sources])
        chances *= multisets.monomials(laws, children.members.shape[1] - 1)[children.rest]
        chances *= children.orderings[:, None]
        return chances

    def _elite_transitions(self) -> sparse.csr_array:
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
