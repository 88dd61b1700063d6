"""An interactive algorithm as the automaton <S, X, {}, U(x) M> (Rudolph, section 2)."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.bits.transition import transition_matrix
from fastiea.exact import multisets
from fastiea.exact.chains.chain import Chain
from fastiea.exact.chains.states import distribution_over
from fastiea.exact.matrices import Product
from fastiea.exact.model import (
    Model,
    checked_input,
    child_laws,
    multiset_of_states,
    require,
    selected_states,
)
from fastiea.exact.optimal import OptimalUser
from fastiea.exact.policies import User, brood_for, selecting
from fastiea.exact.stochastic import Decomposition, StochasticAutomaton
from fastiea.exact.user_chain import UserChain
from fastiea.kernels.exact.distribution import mutate_law
from fastiea.problems.problem import Problem


@dataclasses.dataclass(frozen=True, kw_only=True)
class Automaton(Model):
    """States are ordered populations. An input x says how often each individual is picked.

    A word is a list of inputs. A start `p` is a distribution over states, or one state.
    Matrices are built on demand, so an automaton of any size is free to create.

    >>> import fastiea as fi
    >>> automaton = fi.exact.Automaton(length=2, size=2, mu=0.1)
    >>> automaton.states, automaton.inputs()
    (16, [(2, 0), (1, 1), (0, 2)])
    >>> round(automaton.expectation(lambda bits: bits.sum(), 0, [(2, 0), (1, 1)]), 6)
    0.72
    """

    def inputs(self) -> list[tuple[int, ...]]:
        """The alphabet X, in the paper's order: (N, 0, ...) first."""
        count = multisets.count(self.size, self.size)
        memory.require(count * (64 + 32 * self.size), f"listing {memory.describe(count)} inputs")
        picked = multisets.listed(self.size, self.size)
        counts = np.stack([(picked == place).sum(axis=1) for place in range(self.size)], axis=1)
        return sorted(map(tuple, counts.tolist()), reverse=True)

    def selection_matrix(self, x: ArrayLike) -> Array:
        """The selection matrix U(x), which maps each population to its parents."""
        counts = checked_input(self, x)
        self._require_dense(1)
        matrix = np.zeros((self.states, self.states))
        matrix[np.arange(self.states), self._parents(counts)] = 1
        return matrix

    def variation_matrix(self) -> Array:
        """The variation matrix M: crossover, then mutation."""
        self._require_dense(1)
        return transition_matrix(length=self.length, size=self.size, chi=self.chi, mu=self.mu)

    def matrix(self, word: ArrayLike) -> Array:
        """A(word), the product of U(x) M over its inputs. One input may stand for a word."""
        inputs = self._word(word)
        self._require_dense(4)
        if not inputs:
            return np.eye(self.states)
        variation = self.variation_matrix()
        return functools.reduce(np.matmul, (variation[self._parents(x)] for x in inputs))

    def propagate(self, p: ArrayLike, word: ArrayLike) -> Array:
        """The distribution p A(word), computed without forming a matrix."""
        inputs = self._word(word)
        self._require_vectors()
        law = distribution_over("p", p, self.states)
        for x in inputs:
            law = self._step(law, x)
        return law

    def expectation(
        self, f: ArrayLike | Callable[[Array], float], p: ArrayLike, word: ArrayLike
    ) -> float:
        """E f after the word. `f` has a value for each state, or is a function of a population."""
        law = self.propagate(p, word)
        return float(law @ self._values(f))

    def limit(
        self, f: ArrayLike | Callable[[Array], float], word: ArrayLike, p: ArrayLike | None = None
    ) -> float:
        """The limit of E f as the word is repeated for ever (section 3.2).

        The start `p`, uniform by default, matters only if mu is 0 or 1. Where mu = 1 makes the
        expectation oscillate, this is its long-run average.
        """
        inputs = self._word(word)
        if not inputs:
            raise ValueError("word is empty, so it cannot be repeated")
        self._require_vectors()
        values = self._values(f)
        ranks, brood = self._ranks, brood_for(self)
        start = self.propagate(np.full(self.states, 1 / self.states) if p is None else p, word)
        steps = [selecting(self, brood, ranks, ranks[self._parents(x)]) for x in inputs]
        law = Chain(Product(steps)).limit(np.bincount(ranks, start))
        return float(law @ (np.bincount(ranks, values) / brood.orderings))

    def dobrushin(self) -> float:
        """Dobrushin's coefficient of A(x): the greatest total variation between two of its rows."""
        return 1 - self._overlap()

    def forgetting(self, steps: int) -> float:
        """A bound on the total variation between any two starts, after any `steps` inputs."""
        steps = checks.integer("steps", steps, 0)
        overlap = self._overlap()
        return math.exp(steps * math.log1p(-overlap)) if overlap < 1 else float(steps == 0)

    def stochastic(self, output: ArrayLike | None = None) -> StochasticAutomaton:
        """Convert to a `StochasticAutomaton` over `inputs`, in which state s writes `output[s]`."""
        self._require_dense(3 * multisets.count(self.size, self.size))
        symbols = checks.whole("output", np.zeros(self.states, int) if output is None else output)

        if symbols.shape != (self.states,) or symbols.min() < 0:
            raise ValueError(f"output must have a symbol >= 0 for each of the {self.states} states")
        self._require_dense(3 * multisets.count(self.size, self.size) * (int(symbols.max()) + 1))
        variation = self.variation_matrix()
        writes = np.arange(symbols.max() + 1)[:, None] == symbols

        matrices = np.array([variation[self._parents(np.array(x))] for x in self.inputs()])
        return StochasticAutomaton(matrices[:, None] * writes[:, :, None])

    def decompose(self) -> Decomposition:
        """A controlled random source and a deterministic automaton (section 3.1)."""
        return self.stochastic().decompose()

    def chain(self, user: User) -> UserChain:
        """The Markov chain of a search in which `user` chooses the inputs."""
        if not isinstance(user, User):
            raise TypeError(f"user must be a Best, a Proportional or a Policy, not {user!r}")
        return UserChain(self, user)

    def optimal(self, fitness: Problem | ArrayLike) -> OptimalUser:
        """The best possible user, for a problem or a fitness table."""
        return OptimalUser(self, fitness)

    @functools.cached_property
    def _ranks(self) -> Array:
        return multiset_of_states(self)

    @functools.cached_property
    def _brood(self) -> multisets.Brood:
        return multisets.Brood(self.strings, self.size)

    def _step(self, law: Array, x: Array) -> Array:
        """law U(x) M, via multisets: M ignores the order of both parents and children."""
        if self.size == 1:
            mutate_law(law, self.mu)
            return law
        picked = law.reshape((self.strings,) * self.size).sum(tuple(np.flatnonzero(x == 0)))
        weights = np.bincount(self._ranks[selected_states(self, x).ravel()], picked.ravel())
        used = np.flatnonzero(weights)
        brood = self._brood
        mixture = np.zeros(len(brood.members))
        for part in multisets.chunks(len(used), self.strings, 2**24):
            mixture += brood.mix(weights[used[part]], child_laws(self, brood.members[used[part]]))
        return (mixture / brood.orderings)[self._ranks]

    def _overlap(self) -> float:
        """1 minus Dobrushin's coefficient.

        A row is a mixture of mutated populations, so the furthest apart are the rows of all zeros
        and all ones, which selection leaves unchanged. Their counts of flips are binomial.
        """
        bits = self.length * self.size
        flips = stats.binom(bits, min(self.mu, 1 - self.mu))
        return min(float(flips.sf(bits // 2) + flips.sf((bits - 1) // 2)), 1.0)

    def _parents(self, x: Array) -> Array:
        return np.broadcast_to(selected_states(self, x), (self.strings,) * self.size).ravel()

    def _word(self, word: Any) -> list[Array]:
        if not (isinstance(word, list | tuple | np.ndarray) and np.iterable(word)):
            raise TypeError(f"word must be a list of inputs, not {word!r}")
        inputs = [word] if len(word) and np.isscalar(word[0]) else word
        return [checked_input(self, x) for x in inputs]

    def _values(self, f: Any) -> Array:
        if callable(f):
            f = [f(self.population(state)) for state in range(self.states)]
        values = checks.finite("f", f)
        if values.shape != (self.states,):
            raise ValueError(
                f"f must have one value for each of {self.states} states, not {values.shape}"
            )
        return values

    def _require_dense(self, matrices: int) -> None:
        n = self.size
        require(self, "a dense matrix", lambda k: k**n, lambda k: 8 * matrices * k ** (2 * n))

    def _require_vectors(self) -> None:
        require(self, "a distribution", lambda k: k**self.size, lambda k: 100 * k**self.size)
