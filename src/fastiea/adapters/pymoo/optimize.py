"""`minimize`, with faster twins of pymoo's parts. Checkpoints name the twins, so none may move."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

from pymoo import optimize
from pymoo.algorithms.moo.nsga2 import RankAndCrowdingSurvival
from pymoo.algorithms.soo.nonconvex import ga
from pymoo.core import mating
from pymoo.core.duplicate import DefaultDuplicateElimination
from pymoo.core.population import Population
from pymoo.core.survival import Survival
from pymoo.operators.crossover import pntx, sbx, spx, ux
from pymoo.operators.mutation import bitflip
from pymoo.operators.selection import tournament
from pymoo.operators.survival import rank_and_crowding

from fastiea.adapters.pymoo import variation
from fastiea.adapters.pymoo.duplicates import DuplicateElimination
from fastiea.adapters.pymoo.population import QuickPopulation, quick
from fastiea.adapters.pymoo.selection import TournamentSelection


class Mating(mating.Mating):
    """pymoo's mating, on quick views of its populations."""

    def do(self, problem: Any, pop: Any, *args: Any, **kwargs: Any) -> Any:
        return quick(super().do(problem, quick(pop), *args, **kwargs))


class _QuickSurvival(Survival):
    def do(self, problem: Any, pop: Any, *args: Any, **kwargs: Any) -> Any:
        return quick(super().do(problem, quick(pop), *args, **kwargs))


class FitnessSurvival(_QuickSurvival, ga.FitnessSurvival):
    """The survival of pymoo's GA, on quick views of its populations."""


class RankAndCrowding(_QuickSurvival, rank_and_crowding.RankAndCrowding):
    """The survival of NSGA-II, on quick views of its populations."""


_TWINS: dict[type, type] = {
    mating.Mating: Mating,
    ga.FitnessSurvival: FitnessSurvival,
    rank_and_crowding.RankAndCrowding: RankAndCrowding,
    DefaultDuplicateElimination: DuplicateElimination,
    tournament.TournamentSelection: TournamentSelection,
    pntx.PointCrossover: variation.PointCrossover,
    pntx.SinglePointCrossover: variation.SinglePointCrossover,
    pntx.TwoPointCrossover: variation.TwoPointCrossover,
    sbx.SBX: variation.SBX,
    ux.UniformCrossover: variation.UniformCrossover,
    bitflip.BitflipMutation: variation.BitflipMutation,
}
_TWINS |= {  # pymoo's other names for the same things
    alias: _TWINS[alias.__base__]
    for alias in (RankAndCrowdingSurvival, ux.UX, bitflip.BFM, spx.SPX)
}


def minimize(
    problem: Any,
    algorithm: Any,
    termination: Any = None,
    copy_algorithm: bool = True,
    copy_termination: bool = True,
    **kwargs: Any,
) -> Any:
    """pymoo's `minimize`, with faster twins in place of the algorithm's stock parts while it runs.

    A twin shares its part's attributes, so a callback can still read and set its rates.
    """
    if copy_algorithm:
        algorithm = copy.deepcopy(algorithm)
    with contextlib.ExitStack() as undo:
        undo.callback(_drop_views, algorithm)
        for owner in (getattr(algorithm, "mating", None), algorithm):
            parts = getattr(owner, "__dict__", {})
            for name in [name for name in parts if type(parts[name]) in _TWINS]:
                undo.enter_context(_twin_in(parts, name))
        result = optimize.minimize(
            problem, algorithm, termination, False, copy_termination, **kwargs
        )
    _drop_views(result)
    return result


@contextlib.contextmanager
def _twin_in(parts: dict[str, Any], name: str) -> Iterator[None]:
    """Put a twin in a part's place. The part is not patched: it may be a shared default."""
    stock = parts[name]
    twin: Any = object.__new__(_TWINS[type(stock)])
    twin.__dict__ = stock.__dict__
    parts[name] = twin
    try:
        yield
    finally:
        if parts.get(name) is twin:
            parts[name] = stock


def _drop_views(owner: Any) -> None:
    for name, value in vars(owner).items():
        if type(value) is QuickPopulation:
            setattr(owner, name, value.view(Population))
