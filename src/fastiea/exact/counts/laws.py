"""The laws of children, in counts. Nothing is subtracted, so tiny chances keep their digits.

Up to the order of the genes, a pair of strings is how many genes are 1 in both, in the first
alone, and in the second alone.
"""

import collections
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastiea._support.aliases import Array
from fastiea.exact.model import Model

type Odds = tuple[float, float]
"""The chances of a 0 and of a 1. Neither is found from the other, which could round it away."""


@functools.lru_cache(maxsize=16)
def _binomials(odds: Odds, length: int) -> list[Array]:
    """The binomial law of the count of ones, for each number of genes up to `length`."""
    laws = [np.ones(1)]
    for _ in range(length):
        laws.append(np.convolve(laws[-1], odds))
    return laws


def mutation_matrix(genes: int, mu: float, length: int) -> Array:
    """[ones before, ones after] among `genes` of the `length` genes."""
    flips = _binomials((1 - mu, mu), length)
    rows = [np.convolve(flips[ones][::-1], flips[genes - ones]) for ones in range(genes + 1)]
    return np.array(rows)


class Pairs:
    """All ordered pairs of strings of one length, numbered by the first's ones, then by overlap."""

    def __init__(self, length: int) -> None:
        ones = np.arange(length + 1)
        self.length = length
        self._starts = np.r_[0, ((ones + 1) * (length + 1 - ones)).cumsum()]
        first = ones.repeat(np.diff(self._starts))
        both, second = np.divmod(np.arange(len(first)) - self._starts[first], length + 1 - first)
        self.counts = np.c_[both, first - both, second]
        self.swapped = self.number(both, second, first - both)

    def number(self, both: Any, first: Any, second: Any) -> Any:
        """The index of the row (both, first, second) in `counts`."""
        return self._starts[both + first] + both * (self.length + 1 - both - first) + second

    def with_first(self, ones: int) -> slice:
        """The pairs whose first string has this many ones: a (ones + 1, zeros + 1) table."""
        return slice(*self._starts[ones : ones + 2])


class Breeder:
    """The children of two picks."""

    def __init__(self, model: Model, distinct: bool) -> None:
        self.pairs = Pairs(model.length)
        self._mu, chi = model.mu, model.chi
        # For each order of a child's parents: the odds of a gene that the first pick alone has.
        orders = [(1 - chi, chi), (chi, 1 - chi)]
        if not distinct:  # a pick may be crossed with itself
            orders += [(0.0, 1.0), (1.0, 0.0)]
        self._orders = {
            odds: times / len(orders) for odds, times in collections.Counter(orders).items()
        }
        sizes = range(model.length + 1)
        self._mutations = [mutation_matrix(n, model.mu, model.length).T.copy() for n in sizes]

    @property
    def is_symmetric(self) -> bool:
        """Whether it makes no difference which parent has a gene that they do not share."""
        return [*self._orders] == [(0.5, 0.5)]

    def beside_first(self, both: int, first: int, second: int) -> Array:
        """One child's law: [its ones among the first pick's ones, and among that pick's zeros]."""
        length, mu = self.pairs.length, self._mu
        flips = _binomials((1 - mu, mu), length)
        law = 0
        for (zero, one), weight in self._orders.items():
            own = _binomials((zero * (1 - mu) + one * mu, one * (1 - mu) + zero * mu), length)
            among_ones = np.convolve(flips[both][::-1], own[first])
            among_zeros = np.convolve(flips[length - both - first - second], own[second][::-1])
            law += weight * among_ones[:, None] * among_zeros
        return np.asarray(law)

    def two_children(self, parents: Array) -> Iterator[tuple[Array, Array]]:
        """Yield a few row numbers of `parents` at a time, with laws [ordered child pair, row]."""
        for rows, cube in self._crosses(parents):
            both, first, second = np.nonzero(cube)
            laws = np.zeros((len(self.pairs.counts), len(rows)))
            for column, shared in enumerate(parents[rows, 0]):
                pairs = self.pairs.number(both + shared, first, second)
                laws[pairs, column] = cube[both, first, second]

            yield rows, self._mutate_second(self._mutate_second(laws)[self.pairs.swapped])

    def _crosses(self, parents: Array) -> Iterator[tuple[Array, Array]]:
        """The law of two crosses in the genes where their parents differ: a cube of counts.

        It is a product of one polynomial for each gene, so each cube is one step from the last.
        """
        mixture = [*itertools.product(self._orders.items(), repeat=2)]
        weights = np.array([a * b for (_, a), (_, b) in mixture])
        odds = np.array([np.outer(a, b) for (a, _), (b, _) in mixture])
        start = np.ones((len(odds), 1, 1, 1))
        for first in range(parents[:, 1].max() + 1):
            cubes = start
            rows = np.flatnonzero(parents[:, 1] == first)
            for second in range(parents[rows, 2].max(initial=-1) + 1):
                cubes = _with_gene(cubes, odds[:, ::-1, ::-1]) if second else cubes
                if len(wanted := rows[parents[rows, 2] == second]):
                    yield wanted, np.tensordot(weights, cubes, 1)
            start = _with_gene(start, odds)

    def _mutate_second(self, laws: Array) -> Array:
        """Mutate the second string: independently under the first string's ones and its zeros."""
        for ones, among_ones in enumerate(self._mutations):
            table = laws[self.pairs.with_first(ones)].reshape(ones + 1, -1, laws.shape[1])
            half = (among_ones @ table.reshape(ones + 1, -1)).reshape(table.shape)
            np.matmul(self._mutations[-1 - ones], half, out=table)
        return laws


def _with_gene(cubes: Array, odds: Array) -> Array:
    """Add a gene, which is (i, j) in the two children with the chance `odds[:, i, j]`."""
    grown = np.zeros((len(cubes), *[cubes.shape[1] + 1] * 3))
    chances = odds[..., None, None, None]
    grown[:, :-1, :-1, :-1] = chances[:, 0, 0] * cubes
    grown[:, 1:, :-1, :-1] += chances[:, 1, 1] * cubes
    grown[:, :-1, 1:, :-1] += chances[:, 1, 0] * cubes
    grown[:, :-1, :-1, 1:] += chances[:, 0, 1] * cubes
    return grown
