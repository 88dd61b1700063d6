"""The best possible user, by dynamic programming over inputs: a yardstick for real ones."""

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support.aliases import Array
from fastiea.exact import multisets
from fastiea.exact.chains.chain import Chain
from fastiea.exact.chains.iteration import TOLERANCE, ConvergenceError
from fastiea.exact.matrices import Breeding, Lumped
from fastiea.exact.model import Model, child_laws
from fastiea.exact.policies import brood_for, check_length, checked_fitness, first_round
from fastiea.exact.symmetry import orbits
from fastiea.exact.user_chain import per_round, rounds_from
from fastiea.problems.problem import Problem

_RESOLUTION = 1e-14  # a smaller relative gain may be rounding
_MAX_POLICY_ITERATIONS = 100


class OptimalUser:
    """Bounds that no user of the automaton can beat. Each has its own optimal policy.

    An input chooses the parents: any multiset of `size` strings from those in the population.
    """

    def __init__(self, model: Model, fitness: Problem | ArrayLike) -> None:
        judge = fitness if isinstance(fitness, Problem) else checked_fitness(fitness)
        check_length(judge, model)
        self._model = model
        self._brood = brood_for(model)
        values = checked_fitness(judge)
        self._members = self._brood.members
        self._start = first_round(self._brood)
        self._classes = orbits(self._members, values, np.arange(model.strings))
        self._representatives = np.unique(self._classes, return_index=True)[1]
        self._breeding = self._from_parents(self._representatives)
        self._best = values[self._members].max(axis=1)
        self._optimal = self._best == values.max()

        # A population's options depend only on its different strings: its support.
        repeated = np.diff(self._members, prepend=-1) == 0
        self._support_size = model.size - repeated.sum(axis=1)
        self._support = self._support_of(self._members, repeated)
        without_one = (repeated | (self._members == each[:, None]) for each in self._members.T)
        self._subsets = [self._support_of(self._members, dropped) for dropped in without_one]

    def expected_best(self, rounds: int) -> Array:
        """For each round, the highest expected best that can be shown in it."""
        return self._by_round(rounds, self._best, np.zeros_like(self._optimal))

    def chance_of_optimum(self, rounds: int) -> Array:
        """For each round, the highest chance of having shown an optimum by then."""
        return self._by_round(rounds, self._optimal * 1.0, self._optimal).clip(max=1)

    def rounds_to_optimum(self) -> float:
        """The least expected number of the first round with an optimum, by policy iteration."""
        if self._model.mu == 0:
            return 1.0 if self._optimal.all() else np.inf  # the first round may be clones
        first = self._representatives
        parents = self._choose(-self._action_values(~self._optimal * 1.0))[first]
        for _ in range(_MAX_POLICY_ITERATIONS):
            chain = Chain(Lumped(first, self._from_parents(parents), self._classes))
            steps = chain.hitting_time(self._optimal[first])[self._classes]
            if steps.max() == np.inf and self._model.mu == 1 and self._stuck():
                return np.inf
            if steps.max() * _RESOLUTION > TOLERANCE:
                break
            action_values = self._action_values(steps)
            rivals = self._choose(-action_values)[first]
            better = action_values[rivals] < action_values[parents] * (1 - _RESOLUTION)
            if not better.any():
                return rounds_from(self._start, steps)
            parents = np.where(better, rivals, parents)
        raise ConvergenceError(
            "policy iteration did not converge: floats cannot tell the inputs apart when the "
            "optimum is more than 1e8 rounds away"
        )

    def _stuck(self) -> bool:
        """At mu = 1, whether some clones flip back and forth without meeting an optimum."""
        clones = self._optimal[self._support_size == 1]
        return not (clones | clones[::-1]).all()

    def _by_round(self, rounds: int, values: Array, ended: Array) -> Array:
        figures = per_round(rounds)
        for k in range(len(figures)):
            if k:
                action_values = self._action_values(values)
                values = np.where(ended, values, action_values[self._choose(action_values)])
            figures[k] = self._start @ values
        return figures

    def _from_parents(self, parents: Array) -> Breeding:
        return Breeding(self._brood, child_laws(self._model, self._members[parents]))

    def _action_values(self, values: Array) -> Array:
        """The expected value of the next population, for each multiset of parents."""
        return self._breeding.backward(values)[self._classes]

    def _choose(self, merits: Array) -> Array:
        """For each population, the multiset of parents of highest merit that it offers."""
        order = np.argsort(merits)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        top = np.zeros_like(places)  # by support: the highest place among its options
        np.maximum.at(top, self._support, places)
        for support_size in range(2, self._model.size + 1):
            rows = np.flatnonzero(self._support_size == support_size)
            for subset in self._subsets:
                np.maximum.at(top, self._support[rows], top[subset[rows]])
        return order[top[self._support]]

    def _support_of(self, members: Array, ignored: Array) -> Array:
        """A number for each set of strings: the rank of the multiset padded with its largest."""
        largest = np.where(ignored, 0, members).max(axis=1, keepdims=True)
        return multisets.ranks(np.where(ignored, largest, members), self._model.strings)
