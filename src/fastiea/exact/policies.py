"""Predictable users. Each turns the automaton into a Markov chain (Rudolph, section 3.2)."""

import abc
import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.exact import multisets
from fastiea.exact.kept import Keeping
from fastiea.exact.matrices import Breeding, Product, Stored, Transitions
from fastiea.exact.model import (
    Model,
    bits_of,
    checked_input,
    child_laws,
    multiset_of_states,
    ordered_populations,
    require,
)
from fastiea.exact.symmetry import orbits

MAX_ELITES = 12
MAX_POLICY_CALLS = 2**24


class StateSpace(NamedTuple):
    """The states of a user's chain: multisets of strings."""

    strings: Array  # (states, members)
    classes: Array  # each state's class under the fitness table's symmetries
    first_round: Array
    transitions: Callable[[Array], Transitions]  # from the given states to all


class User(abc.ABC):
    """A user who judges strings by `fitness`: one value for each, in the paper's order."""

    def __init__(self, fitness: ArrayLike) -> None:
        self.fitness = checked_fitness(fitness)

    def state_space(self, model: Model) -> StateSpace:
        """The smallest states on which this user's chain is exact."""
        checked_fitness(self.fitness, model)
        return self._state_space(model)

    @abc.abstractmethod
    def _state_space(self, model: Model) -> StateSpace: ...


class Best(User):
    """Picks the best `picks` of each round, breaking ties uniformly.

    With `elitism` the picks also pass on unchanged, in place of as many children. By default each
    parent is drawn uniformly from the picks, as in Rudolph's model; with "distinct" `pairing`, a
    child's parents are two different picks. Both together are `fastiea.SGA` on bits.
    """

    def __init__(
        self,
        fitness: ArrayLike,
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
        elites, states = picks * self.elitism, functools.partial(multisets.count, size=picks)
        what = f"the chain of the best {picks}"

        def size(strings: int, sources: int) -> int:
            """The bytes needed at this length; any other is advice, and counts on no symmetry."""
            rest = multisets.count(strings, picks - 1)
            rows = sources if strings == model.strings else states(strings)
            per_row = 8 * strings * (picks + 5) + 24 * elites * rest
            return (
                rows * per_row + (150 + 24 * picks) * states(strings) + 24 * picks * strings * rest
            )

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
        opening = Keeping(levels, uniform, members[:1, :0], model.size, picks).columns(
            np.zeros(1, int)
        )
        return StateSpace(
            order[members], orbits(members, self.fitness, order), opening[:, 0], transitions
        )


class Proportional(User):
    """Draws each parent in proportion to its fitness: the chain of Nix and Vose.

    In a population whose fitness is all zero, parents are drawn uniformly.
    """

    def __init__(self, fitness: ArrayLike) -> None:
        super().__init__(fitness)
        if self.fitness.min() < 0:
            raise ValueError("fitness must not be negative for proportional selection")

    def _state_space(self, model: Model) -> StateSpace:
        brood = brood_for(model)

        def transitions(sources: Array) -> Transitions:
            parents = brood.members[sources]
            weights = self.fitness[parents]
            weights[~weights.any(axis=1)] = 1
            return Breeding(
                brood, child_laws(model, parents, weights / weights.max(1, keepdims=True))
            )

        classes = orbits(brood.members, self.fitness, np.arange(model.strings))
        return StateSpace(brood.members, classes, first_round(brood), transitions)


class Policy(User):
    """Picks by any `function` from a population, (size, length) bits, to an input.

    `fitness` only measures the outcome. The function is called for every ordered population; if
    the strings that it picks do not depend on their order, `unordered=True` spares most calls.
    """

    def __init__(
        self, fitness: ArrayLike, function: Callable[[Array], Any], *, unordered: bool = False
    ) -> None:
        super().__init__(fitness)
        if not callable(function):
            raise TypeError(f"function must be callable, not {function!r}")
        self.function, self.unordered = function, checks.flag("unordered", unordered)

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
        return StateSpace(brood.members, everything, first_round(brood), lambda sources: step)


def checked_fitness(fitness: ArrayLike, model: Model | None = None) -> Array:
    """A private copy of one finite value for each string."""
    values = checks.finite("fitness", fitness)
    if values.ndim != 1 or len(values) < 2 or len(values) & (len(values) - 1):
        raise ValueError(f"fitness must have 2**length values, not shape {values.shape}")
    if model is not None and len(values) != model.strings:
        raise ValueError(
            f"fitness has {len(values)} values, but length {model.length} has "
            f"2**{model.length} strings"
        )
    return values


def brood_for(model: Model) -> multisets.Brood:
    """All multisets of a whole population, if they fit together with a child's law for each."""
    states = functools.partial(multisets.count, size=model.size)
    require(
        model,
        "the chain of populations",
        states,
        lambda strings: states(strings) * (8 * strings + 64 * model.size + 1200),
    )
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
