"""The states of a user who keeps the best one or two, by a score for each count of ones."""

import dataclasses
import math

import numpy as np

from fastiea._support.aliases import Array
from fastiea.exact.counts.kept_pairs import KeepingPairs, PairStates
from fastiea.exact.counts.laws import Breeder, mutation_matrix
from fastiea.exact.kept import Keeping
from fastiea.exact.model import Model, StateSpace, require


def best_one(model: Model, values: Array, elitist: bool) -> StateSpace:
    """A state is the pick's count. Crossing it with itself changes nothing."""
    length = model.length
    states = np.arange(length + 1)
    order = np.argsort(values, kind="stable")
    levels = np.unique(values[order], return_inverse=True)[1]
    laws = mutation_matrix(length, model.mu, length)[np.ix_(order, order)].T
    uniform = np.array([[math.comb(length, ones) / model.strings] for ones in order.tolist()])
    opening = Keeping(levels, uniform, np.empty((1, 0), int), model.size, 1).columns(states[:1])
    elites = 1 if elitist else 0
    keeping = Keeping(levels, laws, states[:, None][:, :elites], model.size - elites, 1)
    return StateSpace(
        scores=values[order, None],
        optimum=values.max(),
        populations=lambda: 1 * (states[:-1] < order[:, None, None]),
        classes=states,
        first_round=opening[:, 0],
        transitions=lambda _: keeping,
    )


def best_two(model: Model, values: Array, elitist: bool, distinct: bool) -> StateSpace:
    """A state is the picks' counts and their overlap."""
    _require_memory(model, elitist, distinct)
    breeder = Breeder(model, distinct)
    states = PairStates(breeder.pairs, np.unique(values, return_inverse=True)[1])
    everything = np.arange(len(states.counts))
    at_random = Breeder(dataclasses.replace(model, chi=0.5, mu=0.5), True)  # any child is uniform
    opening = KeepingPairs(at_random, states, everything[:1], model.size, elitist=False)
    first_round = opening.columns(everything[:1])[:, 0]
    del opening  # its tables would add to the peak memory
    children = model.size - 2 if elitist else model.size
    keeping = KeepingPairs(breeder, states, everything, children, elitist)

    def populations() -> Array:
        genes = np.arange(model.length)
        both, first, second = states.counts.cumsum(axis=1).T[..., None]
        in_second = (genes < both) | ((first <= genes) & (genes < second))
        return 1 * np.stack([genes < first, in_second], axis=1)

    return StateSpace(
        scores=values[states.ones],
        optimum=values.max(),
        populations=populations,
        classes=everything,
        first_round=first_round,
        transitions=lambda _: keeping,
    )


def _require_memory(model: Model, elitist: bool, distinct: bool) -> None:
    def states(strings: int) -> int:
        side = strings.bit_length()  # the length + 1
        return (math.comb(side + 2, 3) + (side + 1) * (side + 1) // 4) // 2

    def size(strings: int) -> int:
        side = strings.bit_length()
        kinds = math.comb(side + 1, 2) if distinct and model.chi == 0.5 else states(strings)
        with_elites = 7 * side * side if elitist else 0
        return states(strings) * (8 * kinds + with_elites + 150 * side + 6000)

    require(model, "the chain of the best 2", states, size)
