"""Tournaments, all at once."""

from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import binary_tournament
from pymoo.algorithms.soo.nonconvex.ga import comp_by_cv_and_fitness
from pymoo.operators.selection import tournament

from fastiea._support.aliases import Array

_FEW_DUELS = 8


class TournamentSelection(tournament.TournamentSelection):
    """pymoo's tournaments, with twins of the comparisons of its GA and NSGA-II."""

    @property
    def func_comp(self) -> Any:
        stock = vars(self)["func_comp"]
        twin = _by_fitness if _decorated(stock) == _decorated(comp_by_cv_and_fitness) else stock
        return _by_front if stock is binary_tournament else twin

    @func_comp.setter
    def func_comp(self, function: Any) -> None:
        self.__dict__["func_comp"] = function


def _decorated(function: Any) -> list[Any]:
    """The code inside a decorator. A checkpoint copies such a function, so `is` would miss it."""
    cells = getattr(function, "__closure__", None) or ()
    return [function] * (not cells) + [
        getattr(cell.cell_contents, "__code__", None) for cell in cells
    ]


def _by_fitness(pop: Any, P: Array, random_state: Any, **kwargs: Any) -> Array:
    if len(P) < _FEW_DUELS or np.shape(pop[0].F) != (1,):
        return comp_by_cv_and_fitness(pop, P, random_state=random_state, **kwargs)
    violations, costs = pop.get("cv", "F")
    return _winners(P, violations, _lead(costs[:, 0], P), random_state)


def _by_front(pop: Any, P: Array, algorithm: Any, **kwargs: Any) -> Array:
    kind = algorithm.tournament_type
    if len(P) < _FEW_DUELS or P.shape[1] != 2 or kind != "comp_by_dom_and_crowding":
        return binary_tournament(pop, P, algorithm, **kwargs)
    violations, costs, crowding = pop.get("cv", "F", "crowding")
    leads = _lead(costs, P)
    dominance = (leads > 0).any(axis=1).astype(int) - (leads < 0).any(axis=1)
    sparser = -_lead(crowding.astype(float), P)  # an infeasible individual has None
    return _winners(P, violations, np.where(dominance, dominance, sparser), algorithm.random_state)


def _lead(costs: Array, P: Array) -> Array:
    """1 where the first of a pair costs less, -1 where the second does, and otherwise 0."""
    first, second = costs[P[:, 0]], costs[P[:, 1]]
    return (first < second).astype(int) - (first > second)


def _winners(P: Array, violations: Array, leads: Array, random: Any) -> Array:
    """Violations decide where there are any, and a coin decides ties."""
    leads = np.where((violations[P[:, :2]] > 0).any(axis=1), _lead(violations, P), leads)
    first_wins = np.where(leads, leads > 0, random.random(len(P)) < 0.5)
    return np.where(first_wins, P[:, 0], P[:, 1])[:, None]
