"""A population that gets and sets a whole column at a time."""

from typing import Any

import numpy as np
from pymoo.core import individual
from pymoo.core.individual import Individual
from pymoo.core.population import Population, interleaving_args

from fastiea._support.aliases import Array

_VIOLATIONS = ("CV", "cv", "FEAS", "feas")
_STOCK_CONFIG = individual.default_config()


class QuickPopulation(Population):
    """A view of pymoo's population, with the same individuals and the same answers."""

    def get(self, *args: str, to_numpy: bool = True, **kwargs: Any) -> Any:
        members = self._members()
        if not members or kwargs or not to_numpy:
            return super().get(*args, to_numpy=to_numpy, **kwargs)
        columns = [_column(members, key) for key in args]
        return columns[0] if len(args) == 1 else tuple(columns)

    def set(self, *args: Any, **kwargs: Any) -> Any:
        members = self._members()
        if not members:
            return super().set(*args, **kwargs)
        for key, values in interleaving_args(*args, kwargs=kwargs).items():
            if (
                type(values) is np.ndarray
                and values.ndim
                and len(values) == len(members)
                and values.dtype != object
            ):
                each = [row.copy() for row in values] if values.ndim > 1 else [*values]
            elif type(values) is int:
                each = [values] * len(members)
            else:
                super().set(key, values)
                continue
            for member, value in zip(members, each, strict=True):
                if hasattr(member, key):
                    setattr(member, key, value)
                else:
                    member.data[key] = value
        return self

    def _members(self) -> list[Any] | None:
        """The individuals; or None if any is of a subclass, which may override `get` or `set`."""
        members = self.tolist() if self.ndim == 1 else []
        return members if {*map(type, members)} == {Individual} else None


def quick(population: Any) -> Any:
    """The quick view of an ordinary population. Anything else stays as it is."""
    return population.view(QuickPopulation) if type(population) is Population else population


def new_population(genes: Array) -> Any:
    """A faster `Population.new(X=genes)`."""
    blank = vars(Individual())
    members = []
    for row in genes:
        member = object.__new__(Individual)
        member.__dict__ = dict(
            blank, _X=row.copy(), evaluated=set(), data={}, config=Individual.default_config()
        )
        members.append(member)
    return np.fromiter(members, object, len(members)).view(QuickPopulation)


def _column(members: list[Any], key: str) -> Array:
    if key in _VIOLATIONS and _have_stock_config(members):
        _fill_violations([member for member in members if member._CV is None])
        column = np.array([member.CV for member in members])
        column = column if key.isupper() else column[:, 0]
        return column if key.upper() == "CV" else column <= _STOCK_CONFIG["cv_eps"]
    return np.array([getattr(member, key, member.data.get(key)) for member in members])


def _have_stock_config(members: list[Any]) -> bool:
    try:
        return all(member.config == _STOCK_CONFIG for member in members)
    except ValueError:  # a config holds an array, such as a scale for each constraint
        return False


def _fill_violations(members: list[Any]) -> None:
    """Fill in the constraint violations, which each individual would otherwise compute lazily."""
    shapes = {(getattr(each._G, "shape", ()), getattr(each._H, "shape", ())) for each in members}
    if len(shapes) != 1 or any(len(shape) != 1 for shape in shapes.pop()):
        return
    inequalities = np.array([member._G for member in members]) - _STOCK_CONFIG["cv_ieq"]["eps"]
    equalities = abs(np.array([member._H for member in members])) - _STOCK_CONFIG["cv_eq"]["eps"]
    totals = np.maximum(0.0, inequalities).sum(axis=1) + np.maximum(0.0, equalities).sum(axis=1)
    for member, total in zip(members, totals[:, None], strict=True):
        member._CV = total.copy()
