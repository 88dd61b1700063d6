"""`deap.algorithms`. The loops are DEAP's own, on a view of the toolbox that clones quickly."""

import copy
from collections.abc import Callable
from typing import Any

from deap import algorithms as _stock

from fastiea.adapters.deap import tools as tools
from fastiea.adapters.deap.copying import clone
from fastiea.adapters.deap.rebinding import fill_in, quick_random, rebound


class _FastCloning:
    """A live view of a toolbox that clones by `clone`, not `deepcopy`. The toolbox is unchanged."""

    __slots__ = ("__dict__", "_toolbox", "clone")

    def __init__(self, toolbox: Any) -> None:
        self._toolbox = toolbox
        attributes = getattr(toolbox, "__dict__", None)
        self.__dict__ = attributes if isinstance(attributes, dict) else {}
        registered: Callable[[Any], Any] = toolbox.clone
        plain = getattr(registered, "func", registered) in (copy.deepcopy, clone)
        self.clone = clone if plain else registered

    def __getattr__(self, name: str) -> Any:
        return getattr(self._toolbox, name)


_var_or = rebound(_stock.varOr, __name__, random=quick_random)


def varAnd(population: Any, toolbox: Any, cxpb: float, mutpb: float) -> list[Any]:
    """Clone the population, cross neighbours with probability `cxpb`, and mutate with `mutpb`."""
    return _stock.varAnd(population, _FastCloning(toolbox), cxpb, mutpb)


def varOr(population: Any, toolbox: Any, lambda_: int, cxpb: float, mutpb: float) -> list[Any]:
    """Make `lambda_` children, each by crossover, by mutation, or as an unchanged parent."""
    return _var_or(population, _FastCloning(toolbox), lambda_, cxpb, mutpb)


eaSimple = rebound(_stock.eaSimple, __name__)
eaMuPlusLambda = rebound(_stock.eaMuPlusLambda, __name__)
eaMuCommaLambda = rebound(_stock.eaMuCommaLambda, __name__)

__all__ = fill_in(globals(), _stock)
