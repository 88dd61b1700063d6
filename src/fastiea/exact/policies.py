"""Predictable users. Each turns the automaton into a Markov chain (Rudolph, section 3.2)."""

import abc
import functools
from collections.abc import Callable
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.exact import multisets
from fastiea.exact.counts.spaces import best_one, best_two
from fastiea.exact.kept import Keeping
from fastiea.exact.matrices import Breeding, Product, Stored, Transitions
from fastiea.exact.model import (
    Model,
    StateSpace,
    bits_of,
    checked_input,
    child_laws,
    multiset_of_states,
    ordered_populations,
    require,
)
from fastiea.exact.symmetry import orbits
from fastiea.problems import Problem, Unitation

MAX_ELITES = 12
MAX_POLICY_CALLS = 2**24


class User(abc.ABC):
    """A user who judges strings by a problem, or by one value for each, in the paper's order."""

    def __init__(self, fitness: Problem | ArrayLike) -> None:
        self._judge = fitness if isinstance(fitness, Problem) else checked_fitness(fitness)

    @functools.cached_property
    def fitness(self) -> Array:
        """The value of each string."""
        return checked_fitness(self._judge)

    def state_space(self, model: Model) -> StateSpace:
        """The coarsest state space on which this user's chain is exact."""
        check_length(self._judge, model)
        return self._state_space(model)

    @abc.abstractmethod
    def _state_space(self, model: Model) -> StateSpace: ...

    def _listed(
        self,
        model: Model,
        strings: Array,
        classes: Array,
        opening: Array,
        transitions: Callable[[Array], Transitions],
    ) -> StateSpace:
        """The space whose states are these multisets of numbered strings."""
        populations = functools.partial(bits_of, model, strings)
        return StateSpace(
            scores=self.fitness[strings],
            optimum=self.fitness.max(),
            populations=populations,
            classes=classes,
            first_round=opening,
            transitions=transitions,
        )


class Best(User):
    """Picks the best `picks` of each round, breaking ties uniformly.

    With `elitism` the picks also pass on unchanged, in place of as many children. By default each
    parent is drawn uniformly from the picks, as in Rudolph's model; with "distinct" `pairing`, a
    child's parents are two different picks. Both together are `fastiea.SGA` on bits.

    With one or two picks, a problem that only counts ones can be far longer than any table.

    >>> import fastiea as fi
    >>> automaton = fi.exact.Automaton(length=2, size=2, mu=0.1)
    >>> user = fi.exact.Best([0, 1, 1, 2], picks=1)
    >>> round(automaton.chain(user).rounds_to_optimum(), 3)
    4.5
    """

    def __init__(
        self,
        fitness: Problem | ArrayLike,
        *,
        picks: int = 2,
        elitism: bool = False,
        pairing: Literal["independent", "distinct"] = "independent",
    ) -> None:
        super().__init__(fitness)
        self.elitism = checks.flag("elitism", elitism)
        self.picks = checks.integer("picks", picks, 1, MAX_ELITES if elitism else np.inf)
        if pairing not in ("independent", "distinct"):
            raise ValueError(f"pairing must be 'independent' or 'distinct', not {pairing!r}")
        self.pairing = pairing

    def _state_space(self, model: Model) -> StateSpace:
        picks = checks.integer("picks", self.picks, 1, model.size)
        if picks <= 2 and (values := _score_of_each_count(self._judge)) is not None:
            if picks == 1:
                return best_one(model, values, self.elitism)
            return best_two(model, values, self.elitism, self.pairing == "distinct")
        elites = picks if self.elitism else 0
        states = functools.partial(multisets.count, size=picks)
        what = f"the chain of the best {picks}"

        def size(strings: int, sources: int) -> int:
            """The bytes needed. Other lengths, tried for the advice, assume no symmetry."""
            rest = multisets.count(strings, picks - 1)
            rows = sources if strings == model.strings else states(strings)
            per_row = 8 * strings * (picks + 5) + 24 * elites * rest
            per_state = 150 + 24 * picks
            return rows * per_row + per_state * states(strings) + 24 * picks * strings * rest

        require(model, what, states, functools.partial(size, sources=1))
        order = np.argsort(self.fitness, kind="stable")
        _, levels = np.unique(self.fitness[order], return_inverse=True)
        members = multisets.listed(model.strings, picks)

        def transitions(sources: Array) -> Transitions:
            require(model, what, states, functools.partial(size, sources=len(sources)))
            kept = members[sources]
            laws = child_laws(model, order[kept], distinct=self.pairing == "distinct")[order]
            return Keeping(levels, laws, kept[:, :elites], model.size - elites, picks)

        uniform = np.full((model.strings, 1), 1 / model.strings)
        from_uniform = Keeping(levels, uniform, members[:1, :0], model.size, picks)
        opening = from_uniform.columns(np.zeros(1, int))[:, 0]
        classes = orbits(members, self.fitness, order)
        return self._listed(model, order[members], classes, opening, transitions)


class Proportional(User):
    """Draws each parent in proportion to its fitness: the chain of Nix and Vose.

    In a population whose fitness is all zero, parents are drawn uniformly.

    >>> import fastiea as fi
    >>> automaton = fi.exact.Automaton(length=2, size=2, mu=0.1)
    >>> user = fi.exact.Proportional([0, 1, 1, 2])
    >>> round(automaton.chain(user).rounds_to_optimum(), 3)
    4.327
    """

    def __init__(self, fitness: Problem | ArrayLike) -> None:
        super().__init__(fitness)
        if self.fitness.min() < 0:
            raise ValueError("fitness must not be negative for proportional selection")

    def _state_space(self, model: Model) -> StateSpace:
        brood = brood_for(model)

        def transitions(sources: Array) -> Transitions:
            parents = brood.members[sources]
            weights = self.fitness[parents]
            weights[~weights.any(axis=1)] = 1
            weights /= weights.max(1, keepdims=True)
            return Breeding(brood, child_laws(model, parents, weights))

        classes = orbits(brood.members, self.fitness, np.arange(model.strings))
        return self._listed(model, brood.members, classes, first_round(brood), transitions)


class Policy(User):
    """Picks by any `function` from a population, (size, length) bits, to an input.

    `fitness` only measures the outcome. The function is called for every ordered population; if
    the strings that it picks do not depend on their order, `unordered=True` spares most calls.

    >>> import fastiea as fi
    >>> automaton = fi.exact.Automaton(length=2, size=2, mu=0.1)
    >>> always_first = fi.exact.Policy([0, 1, 1, 2], lambda population: (2, 0))
    >>> round(automaton.chain(always_first).rounds_to_optimum(), 3)
    6.213
    """

    def __init__(
        self,
        fitness: Problem | ArrayLike,
        function: Callable[[Array], Any],
        *,
        unordered: bool = False,
    ) -> None:
        super().__init__(fitness)
        if not callable(function):
            raise TypeError(f"function must be callable, not {function!r}")
        self.function = function
        self.unordered = checks.flag("unordered", unordered)

    def _state_space(self, model: Model) -> StateSpace:
        calls = multisets.count(model.strings, model.size) if self.unordered else model.states
        if calls > MAX_POLICY_CALLS:
            raise MemoryError(
                f"the policy would be called for {calls:,} populations, but at most "
                f"{MAX_POLICY_CALLS:,} would fit; unordered=True needs fewer"
            )
        brood = brood_for(model)
        shown = brood.members if self.unordered else ordered_populations(model, np.arange(calls))
        parents = np.empty_like(shown)
        for strings, picked in zip(shown, parents, strict=True):
            x = checked_input(model, self.function(bits_of(model, strings)), "the policy's input")
            picked[:] = strings.repeat(x)
        origins = np.arange(calls) if self.unordered else multiset_of_states(model)
        step = selecting(model, brood, origins, multisets.ranks(parents, model.strings))
        everything = np.arange(len(brood.members))  # nothing is known of the function's symmetries
        return self._listed(model, brood.members, everything, first_round(brood), lambda _: step)


def _score_of_each_count(judge: Problem | Array) -> Array | None:
    counting = isinstance(judge, Unitation) and type(judge).__call__ is Problem.__call__
    return cast(Unitation, judge).values if counting else None


def checked_fitness(fitness: Problem | ArrayLike) -> Array:
    """A private copy of one finite value for each string."""
    if isinstance(fitness, Problem):
        fitness = _table_of(fitness)
    values = checks.finite("fitness", fitness)
    if values.ndim != 1 or len(values) < 2 or len(values) & (len(values) - 1):
        raise ValueError(f"fitness must have 2**length values, not shape {values.shape}")
    return values


def _table_of(problem: Problem) -> Array:
    model = Model(length=problem.length, size=1, mu=0)
    require(model, "the table of this problem", lambda k: k, lambda k: 32 * k)
    chunks = multisets.chunks(model.strings, model.length)
    parts = (np.arange(*chunk.indices(model.strings)) for chunk in chunks)
    return np.concatenate([problem(bits_of(model, part)) for part in parts])


def check_length(fitness: Problem | Array, model: Model) -> None:
    """Raise ValueError unless the problem or table has the model's string length."""
    if isinstance(fitness, Problem):
        if (length := fitness.length) != model.length:
            raise ValueError(f"the problem has {length} bits, but the model has {model.length}")
    elif len(fitness) != model.strings:
        raise ValueError(
            f"fitness has {len(fitness)} values, but length {model.length} has "
            f"2**{model.length} strings"
        )


def brood_for(model: Model) -> multisets.Brood:
    """The multisets of a whole population. MemoryError if they and their child laws do not fit."""
    states = functools.partial(multisets.count, size=model.size)
    overhead = 64 * model.size + 1200
    require(model, "the chain of populations", states, lambda k: states(k) * (8 * k + overhead))
    return multisets.Brood(model.strings, model.size)


def first_round(brood: multisets.Brood) -> Array:
    """The law of the multiset of a uniformly random population."""
    return brood.orderings / float(brood.kinds) ** brood.size


def selecting(model: Model, brood: multisets.Brood, origins: Array, parents: Array) -> Transitions:
    """One round on multisets, where each population of multiset `origins[k]` yields `parents[k]`.

    Children are independent, so all orders of a multiset are equally likely.
    """
    used, columns = np.unique(parents, return_inverse=True)
    choices = sparse.csr_array((1 / np.bincount(origins)[origins], (origins, columns)))
    return Product([Stored(choices), Breeding(brood, child_laws(model, brood.members[used]))])
