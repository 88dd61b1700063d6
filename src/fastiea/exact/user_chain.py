"""The Markov chain of a search with a predictable user."""

import functools
import itertools
import math
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.exact.chains import drn, waiting
from fastiea.exact.chains.chain import Chain
from fastiea.exact.chains.states import state_mask
from fastiea.exact.matrices import Lumped
from fastiea.exact.model import Model
from fastiea.exact.policies import Best, User

_UNDERFLOW = "a transition that the answer depends on is possible, but too rare for floats"


class UserChain:
    """The exact law of a search. The uniformly random first round is round 1.

    A state is the multiset of the picks for `Best`, and otherwise of the whole population. The
    work is done on classes of states that the fitness table's symmetries make equivalent. Where
    only the count of ones matters, a state is such a class, and `populations` has one of each.

    >>> import fastiea as fi
    >>> automaton = fi.exact.Automaton(length=2, size=2, mu=0.1)
    >>> chain = automaton.chain(fi.exact.Best([0, 1, 1, 2], picks=1))
    >>> chain.chance_of_optimum(3).round(4).tolist()
    [0.4375, 0.5247, 0.5996]
    """

    def __init__(self, model: Model, user: User) -> None:
        self._model = model
        self._space = user.state_space(model)
        classes = self._space.classes
        _, first, self._class_sizes = np.unique(classes, return_index=True, return_counts=True)

        self._representatives = first
        self._elitist = isinstance(user, Best) and user.elitism
        self._worst_is_optimal = self._space.scores.min(axis=1) == self._space.optimum
        childless = self._elitist and self._space.scores.shape[1] == model.size
        self._mixes = 0 < model.mu < 1 and not childless
        self._best = self._space.scores[first].max(axis=1)
        self._optimal = self._best == self._space.optimum
        self._start = np.bincount(classes, self._space.first_round)
        self._transitions = self._space.transitions(first)
        if len(first) < self.states:
            self._transitions = Lumped(first, self._transitions, classes)

    @property
    def states(self) -> int:
        """The number of states."""
        return len(self._space.scores)

    @property
    def classes(self) -> int:
        """The number of states after lumping."""
        return len(self._representatives)

    @property
    def populations(self) -> Array:
        """(states, members, length): the bits of each state."""
        memory.require(16 * self._space.scores.size * self._model.length, "listing the states")
        return self._space.populations()

    @property
    def first_round(self) -> Array:
        """The distribution of the state in round 1."""
        return self._space.first_round.copy()

    @functools.cached_property
    def unlumped(self) -> Chain:
        """The plain `Chain` over all states."""
        if self.classes == self.states:
            return self._lumped
        return Chain(self._space.transitions(np.arange(self.states)))

    @functools.cached_property
    def _lumped(self) -> Chain:
        return Chain(self._transitions)

    def expected_best(self, rounds: int) -> Array:
        """The expected best fitness shown in each of the first `rounds` rounds."""
        expected = per_round(rounds)
        law = self._start
        for k in range(len(expected)):
            law = self._lumped.propagate(law, 1 if k else 0)
            expected[k] = law @ self._best
        return expected

    def chance_of_optimum(self, rounds: int) -> Array:
        """The chance that an optimum has been shown by each of the first `rounds` rounds."""
        found = per_round(rounds)
        waits = waiting.step_by_step(self._lumped, self._start, self._optimal)
        found[:] = [wait.ended for wait in itertools.islice(waits, len(found))]
        return found

    def rounds_to_optimum(self) -> float:
        """The mean of the first round that shows an optimum; inf unless one is certain."""
        return rounds_from(self._start, self._finite(self._lumped.hitting_time(self._optimal)))

    def rounds_variance(self) -> float:
        """The variance of the first round that shows an optimum; inf unless one is certain."""
        steps, squares = self._lumped.hitting_moments(self._optimal)
        possible = self._start > 0
        mean = float(self._start[possible] @ self._finite(steps)[possible])
        square = float(self._start[possible] @ self._finite(squares)[possible])
        return max(square - mean * mean, 0.0) if mean < math.inf else math.inf

    def rounds_quantiles(self, shares: ArrayLike, *, horizon: int | None = None) -> Any:
        """The first round by which each share of searches has shown an optimum.

        It is inf for a share that is never reached, or not within `horizon` rounds.
        """
        wanted = checks.finite("shares", np.atleast_1d(shares))
        steps = math.inf if horizon is None else checks.integer("horizon", horizon) - 1
        if (wrong := (wanted < 0) | (wanted >= 1)).any():
            culprit = checks.first_where("shares", wanted, wrong)
            raise ValueError(f"shares must be in [0, 1), but {culprit}")

        ever = 1.0 if self._mixes else self._start @ self._lumped.hitting_probability(self._optimal)
        reached = [share for share in wanted.ravel().tolist() if share <= ever * (1 + 1e-12)]
        found = waiting.quantiles(self._lumped, self._start, self._optimal, reached, steps)
        rounds = np.reshape([1.0 + found.get(each, np.inf) for each in wanted.flat], wanted.shape)
        return rounds if np.ndim(shares) else float(rounds[0])

    def stationary(self) -> Array:
        """(classes, states): the stationary law of each recurrent class."""
        if not self._mixes:  # lumping could merge distinct recurrent classes
            return self.unlumped.stationary()
        if len(laws := self._lumped.stationary()) > 1:
            raise FloatingPointError(_UNDERFLOW)
        return (laws / self._class_sizes)[:, self._space.classes]

    def hitting_time(self, targets: ArrayLike) -> Array:
        """The expected steps from each state to one of the `targets`; see `Chain`."""
        goals = state_mask("targets", targets, self.states)
        lumped = goals[self._representatives]
        if not np.array_equal(lumped[self._space.classes], goals):
            times = self.unlumped.hitting_time(goals)
        else:
            times = self._lumped.hitting_time(lumped)[self._space.classes]
        # An elitist search can overtake its targets for ever, unless one is all optimal.
        final = self._worst_is_optimal if self._elitist else True
        return self._finite(times) if (goals & final).any() else times

    def to_drn(self, path: str | os.PathLike[str]) -> None:
        """Write the lumped chain for Storm. `R=? [F "optimum"]` is then `rounds_to_optimum`."""
        memory.require(100 * self.classes**2, "the text of the chain")
        matrix = np.pad(self._lumped.matrix, (1, 0))  # state 0 comes before the first round
        matrix[0, 1:] = self._start
        drn.write(path, matrix, 0, {"optimum": np.r_[False, self._optimal]})

    def _finite(self, times: Array) -> Array:
        """Return `times`. If every child is possible, an infinite one is underflow, and raises."""
        if self._mixes and np.isinf(times).any():
            raise FloatingPointError(_UNDERFLOW)
        return times

    def __repr__(self) -> str:
        return f"<fastiea.exact.UserChain: {self.states:,} states in {self.classes:,} classes>"


def per_round(rounds: int) -> Array:
    """An array with a float for each round."""
    return memory.empty((checks.integer("rounds", rounds),), float, "a value for each round")


def rounds_from(first_round: Array, steps: Array) -> float:
    """The expected round of a hit, given round 1's law and the `steps` left from each state."""
    possible = first_round > 0
    return 1 + float(first_round[possible] @ steps[possible])
