"""Statistics and halls of fame. Checkpoints name these classes, so they must not move."""

from typing import Any

import moocore
import numpy as np
from deap import tools

from fastiea.adapters.deap.classes import inherits, weighted_values
from fastiea.adapters.deap.copying import clone
from fastiea.adapters.deap.fronts import as_costs
from fastiea.adapters.deap.rebinding import rebound

_REDUCTIONS = (np.mean, np.std, np.min, np.max, np.median, np.var, np.sum, np.amin, np.amax)


class Statistics(tools.Statistics):
    """DEAP's statistics. NumPy's functions share one array, instead of each making its own."""

    def compile(self, data: Any) -> dict[str, Any]:
        """Apply each registered function to the keys of `data`, and return the results by name."""
        values = tuple(map(self.key, data))
        array = None
        entry = {}
        for name, function in self.functions.items():
            if (
                getattr(function, "func", None) in _REDUCTIONS
                and function.keywords.keys() <= {"axis"}
                and not function.args
            ):
                array = np.asarray(values) if array is None else array
                entry[name] = function(array)
            else:
                entry[name] = function(values)
        return entry


class HallOfFame(tools.HallOfFame):
    """The best individuals ever seen."""

    insert = rebound(tools.HallOfFame.insert, __name__, deepcopy=clone)

    def update(self, population: Any) -> None:
        """Admit the individuals that beat the worst member."""
        full = 0 < len(self) == self.maxsize and _is_stock(self)
        many = isinstance(population, list) and len(population) > 8
        if full and many and (values := weighted_values([*population, self[-1]])):
            worst = values.pop()
            better = [k for k, each in enumerate(values) if not each <= worst]
            if all(value == value for k in better for value in values[k]):  # NaN lowers the bar
                population = [population[k] for k in better]
        tools.HallOfFame.update(self, population)


class ParetoFront(tools.ParetoFront, HallOfFame):
    """All the individuals ever seen that no other dominates."""

    def update(self, population: Any) -> None:
        """Admit non-dominated individuals unless a similar one is in, and drop dominated ones."""
        members = len(self)
        plain = isinstance(population, list) and len(population) > 2 and _is_stock(self)
        values = weighted_values([*self, *population]) if plain else None
        costs = as_costs(values)
        if values is None or costs is None:
            tools.ParetoFront.update(self, population)
            return
        kept = moocore.is_nondominated(costs, keep_weakly=True)
        equals: dict[tuple[Any, ...], list[Any]] = {}
        arrivals = (np.flatnonzero(kept[members:]) + members).tolist()
        wanted = {values[k] for k in arrivals}
        for value, member in zip(values, self, strict=False):
            if value in wanted:
                equals.setdefault(value, []).append(member)
        for k in np.flatnonzero(~kept[:members])[::-1].tolist():
            self.remove(k)
        for k in arrivals:
            individual = population[k - members]
            rivals = equals.setdefault(values[k], [])
            if not any(self.similar(individual, rival) for rival in rivals):
                self.insert(individual)
                rivals.insert(0, individual)


def _is_stock(hall: HallOfFame) -> bool:
    """Whether `insert` and `remove` are not overridden, so that calls to them may be skipped."""
    return inherits(type(hall), HallOfFame, ("insert", "remove"))
