"""Rudolph's automaton and its chains by brute force, over every ordered population."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastiea.reference.transition import offspring_probability, transition_matrix

Floats = NDArray[np.float64]
Population = tuple[int, ...]
Outcome = tuple[float, Population, Floats]  # its chance, the elites, and the law of parent pairs


class Automaton:
    """Section 2.2, with dense matrices."""

    def __init__(self, *, length: int, size: int, chi: float = 0.5, mu: float) -> None:
        self.length, self.size, self.chi, self.mu = length, size, chi, mu
        self.bits = np.array(list(itertools.product([0, 1], repeat=length)))
        self.populations = list(itertools.product(range(2**length), repeat=size))

    def inputs(self) -> list[tuple[int, ...]]:
        """The input alphabet X."""
        counts = itertools.product(range(self.size, -1, -1), repeat=self.size)
        return [x for x in counts if sum(x) == self.size]

    def selection_matrix(self, x: Sequence[int]) -> Floats:
        """U(x)."""
        parents = [tuple(np.repeat(s, x).tolist()) for s in self.populations]
        return np.array([[float(t == s) for t in self.populations] for s in parents])

    def matrix(self, word: Sequence[Sequence[int]]) -> Floats:
        """A(word)."""
        product = np.eye(len(self.populations))
        m = transition_matrix(length=self.length, size=self.size, chi=self.chi, mu=self.mu)

        for x in word:
            product = product @ self.selection_matrix(x) @ m
        return product

    def propagate(self, p: ArrayLike, word: Sequence[Sequence[int]]) -> Floats:
        """p A(word)."""
        return np.asarray(p) @ self.matrix(word)

    def expectation(self, f: ArrayLike, p: ArrayLike, word: Sequence[Sequence[int]]) -> float:
        """E f after the word (section 3.2)."""
        return float(self.propagate(p, word) @ np.asarray(f))

    def chain(self, user: Proportional) -> UserChain:
        """Each row sums over the user's choices, and multiplies the children's laws."""
        bits = self.bits
        i, j = bits[:, None, None], bits[:, None]
        m = offspring_probability(i, j, bits, chi=self.chi, mu=self.mu)
        matrix = np.zeros((len(self.populations),) * 2)
        for row, s in zip(matrix, self.populations, strict=True):
            for chance, elites, pairs in user.outcomes(s, bits):
                child = np.einsum("ij,ijh->h", pairs, m[np.ix_(s, s)])
                brood = np.ones(1)
                for place in range(self.size):
                    law = np.eye(len(m))[elites[place]] if place < len(elites) else child
                    brood = np.kron(brood, law)

                row += chance * brood
        return UserChain(matrix, user.fitness[np.array(self.populations)].max(axis=1))


class Proportional:
    """Draws each parent in proportion to its fitness."""

    def __init__(self, fitness: ArrayLike) -> None:
        self.fitness = np.asarray(fitness, float)

    def outcomes(self, s: Population, bits: NDArray[Any]) -> Iterator[Outcome]:
        """Every choice that the user may make in the population `s`."""
        weights = self.fitness[list(s)] if self.fitness[list(s)].any() else np.ones(len(s))
        yield 1.0, (), np.outer(weights, weights) / weights.sum() ** 2


class Policy(Proportional):
    """Picks by a function from a population to an input."""

    def __init__(self, fitness: ArrayLike, function: Callable[[NDArray[Any]], Any]) -> None:
        super().__init__(fitness)
        self.function = function

    def outcomes(self, s: Population, bits: NDArray[Any]) -> Iterator[Outcome]:
        x = self.function(bits[list(s)])
        yield 1.0, (), np.outer(x, x) / len(s) ** 2


class Best(Proportional):
    """Picks the best `picks` individuals, breaking ties uniformly."""

    def __init__(
        self,
        fitness: ArrayLike,
        *,
        picks: int = 2,
        elitism: bool = False,
        pairing: str = "independent",
    ) -> None:
        super().__init__(fitness)
        self.picks, self.elitism = picks, elitism
        self.distinct = pairing == "distinct" and picks > 1

    def outcomes(self, s: Population, bits: NDArray[Any]) -> Iterator[Outcome]:
        values = self.fitness[list(s)]
        best = sorted(values)[-self.picks :]
        subsets = itertools.combinations(range(len(s)), self.picks)
        choices = [picks for picks in subsets if sorted(values[list(picks)]) == best]
        for picks in choices:
            pairs = np.zeros((len(s), len(s)))
            for i, j in itertools.product(picks, repeat=2):
                pairs[i, j] = i != j or not self.distinct
            yield 1 / len(choices), tuple(s[k] for k in picks if self.elitism), pairs / pairs.sum()


class Chain:
    """Linear systems in exact fractions. Every state must be able to reach what is asked about."""

    def __init__(self, matrix: ArrayLike) -> None:
        self.matrix = np.asarray(matrix, float)

    def _generator(self) -> NDArray[Any]:
        """I - P. The diagonal is whatever makes a row of P sum to exactly 1."""
        rates = np.vectorize(Fraction, [object])(self.matrix)
        return np.diag(rates.sum(axis=1)) - rates

    def stationary(self) -> Floats:
        """The one stationary law, as a row."""
        equations = self._generator().T
        equations[-1] = Fraction(1)
        return _solve(equations, [0] * (len(equations) - 1) + [1])[None]

    def hitting_time(self, targets: ArrayLike) -> Floats:
        """The expected steps to a target, from each state."""
        inside = np.ones(len(self.matrix), bool)
        inside[np.asarray(targets)] = False
        times = np.zeros(len(inside))
        times[inside] = _solve(self._generator()[np.ix_(inside, inside)], [1] * inside.sum())
        return times


class UserChain(Chain):
    """A chain over ordered populations, from a uniformly random first round."""

    def __init__(self, matrix: Floats, best: Floats) -> None:
        super().__init__(matrix)
        self.best, self.missed = best, best < best.max()

    def expected_best(self, rounds: int) -> Floats:
        """The expected best of each round."""
        powers = (np.linalg.matrix_power(self.matrix, k) for k in range(rounds))
        return np.array([(power @ self.best).mean() for power in powers])

    def chance_of_optimum(self, rounds: int) -> Floats:
        """The chance of having seen an optimum by each round."""
        searching = self.matrix[np.ix_(self.missed, self.missed)]
        powers = (np.linalg.matrix_power(searching, k) for k in range(rounds))
        return np.array([1 - power.sum() / len(self.matrix) for power in powers])

    def rounds_to_optimum(self) -> float:
        """The expected first round with an optimum. A plain inverse, so inaccurate for tiny mu."""
        searching = self.matrix[np.ix_(self.missed, self.missed)]
        return float(1 + np.linalg.inv(np.eye(len(searching)) - searching).sum() / len(self.matrix))


def _solve(equations: NDArray[Any], rhs: list[int]) -> Floats:
    """Gauss-Jordan elimination."""
    rows = np.c_[equations, np.array(rhs, object)]
    for k in range(len(rows)):
        pivot = next(row for row in range(k, len(rows)) if rows[row, k])
        rows[[k, pivot]] = rows[[pivot, k]]
        rows[k] = rows[k] / rows[k, k]
        for row in range(len(rows)):
            if row != k:
                rows[row] = rows[row] - rows[row, k] * rows[k]
    return rows[:, -1].astype(float)
