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
    order, length = np.argsort(values, kind="stable"), model.length
    levels, states = np.unique(values[order], return_inverse=True)[1], np.arange(length + 1)
    laws = mutation_matrix(length, model.mu, length)[np.ix_(order, order)].T
    uniform = np.array([[math.comb(length, ones) / model.strings] for ones in order.tolist()])
    opening = Keeping(levels, uniform, np.empty((1, 0), int), model.size, 1).columns(states[:1])
    keeping = Keeping(levels, laws, states[:, None][:, : int(elitist)], model.size - elitist, 1)
    return StateSpace(
        values[order, None],
        values.max(),
        lambda: 1 * (states[:-1] < order[:, None, None]),
        states,
        opening[:, 0],
        lambda _: keeping,
    )


def best_two(model: Model, values: Array, elitist: bool, distinct: bool) -> StateSpace:
    """A state is the picks' counts and their overlap."""
    _require_room(model, elitist, distinct)
    breeder = Breeder(model, distinct)
    states = PairStates(breeder.pairs, np.unique(values, return_inverse=True)[1])
    everything, genes = np.arange(len(states.counts)), np.arange(model.length)
    at_random = Breeder(dataclasses.replace(model, chi=0.5, mu=0.5), True)  # any child is uniform
    opening = KeepingPairs(at_random, states, everything[:1], model.size, False).columns(
        everything[:1]
    )
    keeping = KeepingPairs(breeder, states, everything, model.size - 2 * elitist, elitist)

    def populations() -> Array:
        both, first, second = states.counts.cumsum(axis=1).T[..., None]
        return 1 * np.stack(
            [genes < first, (genes < both) | ((first <= genes) & (genes < second))], axis=1
        )

    return StateSpace(
        values[states.ones], values.max(), populations, everything, opening[:, 0], lambda _: keeping
    )


def _require_room(model: Model, elitist: bool, distinct: bool) -> None:
    def states(strings: int) -> int:
        side = strings.bit_length()  # the length + 1
        return (math.comb(side + 2, 3) + (side + 1) * (side + 1) // 4) // 2

    def size(strings: int) -> int:
        side = strings.bit_length()
        kinds = math.comb(side + 1, 2) if distinct and model.chi == 0.5 else states(strings)
        return states(strings) * (8 * kinds + 7 * side * side * elitist + 150 * side + 6000)

    require(model, "the chain of the best 2", states, size)
