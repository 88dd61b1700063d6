"""Populations without their order, and the law of N independent children over them.

A multiset is a sorted row of numbers below `kinds`. They are listed in colexicographic order, in
which the multisets with no element above a bound form a prefix, so every recursion is a slice.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import factorial

from fastiea._support.aliases import Array

_BANDS = 16
_CHUNK_FLOATS = 2**19  # monomials worked on at a time, so that they stay in the cache


def count(kinds: int, size: int) -> int:
    """The number of multisets of `size` elements below `kinds`."""
    return math.comb(kinds + size - 1, size)


def _prefixes(kinds: int, size: int) -> Iterator[tuple[int, slice, slice]]:
    """For each largest element: the shorter multisets that it extends, and where they go."""
    start = 0
    for largest in range(kinds):
        length = count(largest + 1, size - 1)
        yield largest, slice(length), slice(start, start + length)
        start += length


def listed(kinds: int, size: int) -> Array:
    """Every multiset, in order."""
    rows = np.empty((1, 0), np.int32)
    for filled in range(1, size + 1):
        shorter, rows = rows, np.empty((count(kinds, filled), filled), np.int32)
        for largest, source, target in _prefixes(kinds, filled):
            rows[target, :-1], rows[target, -1] = shorter[source], largest
    return rows


def ranks(rows: Array, kinds: int) -> Array:
    """The place in `listed` of each row along the last axis, which need not be sorted."""
    ordered, total = np.sort(rows, -1), np.zeros(rows.shape[:-1], np.int64)
    before = np.arange(kinds)  # before[h]: the multisets of this size with all elements below h
    for position in range(rows.shape[-1]):
        total += before[ordered[..., position]]
        before = before.cumsum()
    return total


def repeats(rows: Array) -> Array:
    """The product of the factorials of each sorted row's multiplicities."""
    product, run = np.ones((2, len(rows)))
    for position in range(1, rows.shape[1]):
        run = np.where(rows[:, position] == rows[:, position - 1], run + 1, 1)
        product *= run
    return product


def monomials(laws: Array, size: int) -> Array:
    """(multisets, sources): the product of `laws[element, source]` over each multiset."""
    products = laws if size else np.ones((1, laws.shape[1]))
    for filled in range(2, size + 1):
        shorter, products = products, np.empty((count(len(laws), filled), laws.shape[1]))
        for largest, source, target in _prefixes(len(laws), filled):
            np.multiply(shorter[source], laws[largest], out=products[target])
    return products


def chunks(total: int, floats_each: int, floats: int = _CHUNK_FLOATS) -> Iterator[slice]:
    """Slices of range(total) that hold about `floats` floats, but are wide enough for BLAS."""
    step = max(floats // floats_each, min(64, 2**23 // floats_each), 1)
    return (slice(start, start + step) for start in range(0, total, step))


class Brood:
    """The multinomial law of `size` children, for many laws of one child at once.

    A monomial is the product of its lower half's and its upper half's, so a sum over laws is a
    matrix product. Only pairs of halves that are sorted when joined count, so it is done in bands.
    """

    def __init__(self, kinds: int, size: int) -> None:
        self.kinds, self.size = kinds, size
        self.members = listed(kinds, size)
        self.orderings = factorial(size) / repeats(self.members)
        self._upper = size // 2
        lower, upper = listed(kinds, size - self._upper), kinds - 1 - listed(kinds, self._upper)
        lowest = upper.min(axis=1, initial=kinds)
        self._halves = len(lower) + len(upper)
        self._bands = []
        for band in np.array_split(np.arange(kinds), min(kinds, _BANDS)):
            rows = slice(*np.searchsorted(lower[:, -1], (band[0], band[-1] + 1)))
            columns = slice(np.count_nonzero(lowest >= band[0]))
            joins = lower[rows, -1:] <= lowest[columns]
            row, column = np.nonzero(joins)
            joined = ranks(np.c_[lower[rows][row], upper[column]], kinds)
            self._bands.append((rows, columns, joins, joined))

    def _half_monomials(self, laws: Array) -> Iterator[tuple[slice, Array, Array]]:
        for part in chunks(laws.shape[1], self._halves):
            chunk = laws[:, part].copy()
            lower = monomials(chunk, self.size - self._upper)
            yield part, lower, monomials(chunk[::-1].copy(), self._upper)

    def mix(self, weights: Array, laws: Array) -> Array:
        """The weighted sum, over the columns of `laws`, of each multiset's probability."""
        sums = [np.zeros(joins.shape) for _, _, joins, _ in self._bands]
        for part, lower, upper in self._half_monomials(laws):
            lower *= weights[part]
            for total, (rows, columns, _, _) in zip(sums, self._bands, strict=True):
                total += lower[rows] @ upper[columns].T
        mixture = np.empty(len(self.members))
        for total, (_, _, joins, joined) in zip(sums, self._bands, strict=True):
            mixture[joined] = total[joins]
        return mixture * self.orderings

    def expect(self, values: Array, laws: Array) -> Array:
        """The expectation of one value for each multiset, under each column of `laws`."""
        weighted = values * self.orderings
        blocks = []
        for _, _, joins, joined in self._bands:
            blocks.append(np.zeros(joins.shape))
            blocks[-1][joins] = weighted[joined]
        expectations = np.zeros(laws.shape[1])
        for part, lower, upper in self._half_monomials(laws):
            for block, (rows, columns, _, _) in zip(blocks, self._bands, strict=True):
                expectations[part] += np.einsum("ms,ms->s", lower[rows], block @ upper[columns])
        return expectations

    def columns(self, laws: Array) -> Array:
        """The probability of each multiset (rows) under each of the `laws` (columns)."""
        return monomials(laws, self.size) * self.orderings[:, None]
