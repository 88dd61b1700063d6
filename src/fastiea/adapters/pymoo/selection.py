"""Tournament selection that decides all of a generation's tournaments at once."""

from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import binary_tournament
from pymoo.algorithms.soo.nonconvex.ga import comp_by_cv_and_fitness
from pymoo.operators.selection import tournament

from fastiea._support.aliases import Array

_FEW_TOURNAMENTS = 8


class TournamentSelection(tournament.TournamentSelection):
    """pymoo's tournaments, with vectorised twins of the comparisons of its GA and NSGA-II."""

    @property
    def func_comp(self) -> Any:
        stock = vars(self)["func_comp"]
        if stock is binary_tournament:
            return _by_front
        by_fitness = _wrapped_code(stock) == _wrapped_code(comp_by_cv_and_fitness)
        return _by_fitness if by_fitness else stock

    @func_comp.setter
    def func_comp(self, function: Any) -> None:
        self.__dict__["func_comp"] = function


def _wrapped_code(function: Any) -> list[Any]:
    """The code inside a decorator. A checkpoint copies such a function, so `is` would miss it."""
    if cells := getattr(function, "__closure__", None):
        return [getattr(cell.cell_contents, "__code__", None) for cell in cells]
    return [function]


def _by_fitness(pop: Any, P: Array, random_state: Any, **kwargs: Any) -> Array:
    if len(P) < _FEW_TOURNAMENTS or np.shape(pop[0].F) != (1,):
        return comp_by_cv_and_fitness(pop, P, random_state=random_state, **kwargs)
    violations, costs = pop.get("cv", "F")
    return _winners(P, violations, _compare(costs[:, 0], P), random_state)


def _by_front(pop: Any, P: Array, algorithm: Any, **kwargs: Any) -> Array:
    kind = algorithm.tournament_type
    if len(P) < _FEW_TOURNAMENTS or P.shape[1] != 2 or kind != "comp_by_dom_and_crowding":
        return binary_tournament(pop, P, algorithm, **kwargs)
    violations, costs, crowding = pop.get("cv", "F", "crowding")
    leads = _compare(costs, P)
    dominance = (leads > 0).any(axis=1).astype(int) - (leads < 0).any(axis=1)
    sparser = -_compare(crowding.astype(float), P)  # an infeasible individual has None
    return _winners(P, violations, np.where(dominance, dominance, sparser), algorithm.random_state)


def _compare(costs: Array, P: Array) -> Array:
    """1 where the first of a pair costs less, -1 where the second does, and otherwise 0."""
    first, second = costs[P[:, 0]], costs[P[:, 1]]
    return (first < second).astype(int) - (first > second)


def _winners(P: Array, violations: Array, leads: Array, random: Any) -> Array:
    """Each pair's winner: by constraint violation if either has one, else by `leads`, or a coin."""
    leads = np.where((violations[P[:, :2]] > 0).any(axis=1), _compare(violations, P), leads)
    first_wins = np.where(leads, leads > 0, random.random(len(P)) < 0.5)
    return np.where(first_wins, P[:, 0], P[:, 1])[:, None]
