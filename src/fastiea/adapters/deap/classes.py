"""Which classes of individuals and fitnesses may take fast paths, which bypass their methods."""

import array
import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import base

from fastiea._support.aliases import Array

per_class: Any = functools.lru_cache(maxsize=256)  # bounded, as unpickling makes new classes

_ITEM_HOOKS = ("__getitem__", "__setitem__", "__len__", "__iter__", "append", "extend")
_FITNESS_HOOKS = ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "dominates", "values")
_FLOATS = frozenset((float, np.float64, np.float32))


def inherits(kind: type, parent: type, names: Sequence[str]) -> bool:
    """Whether `kind` overrides none of these attributes of `parent`."""
    return all(getattr(kind, name, None) is getattr(parent, name, None) for name in names)


@per_class
def container(kind: type) -> type | None:
    """The built-in container that `kind` extends without overriding item access, or None."""
    plain = (each for each in (list, array.array, np.ndarray, set, dict) if issubclass(kind, each))
    return next((each for each in plain if inherits(kind, each, _ITEM_HOOKS)), None)


def has_stock_methods(kind: type, names: Sequence[str]) -> bool:
    """Whether these methods of a fitness class are DEAP's own. A program may patch even `base`."""
    methods = (getattr(kind, name, None) for name in names)
    # `functools.wraps` copies a function's module and name, but not its globals.
    scopes = (getattr(getattr(each, "fget", each), "__globals__", None) for each in methods)
    return all(scope is vars(base) for scope in scopes)


def weighted_values(individuals: Any, fit_attr: str = "fitness") -> list[tuple[Any, ...]] | None:
    """Each fitness's `wvalues`; or None, unless the fitnesses compare just as those tuples do.

    Constraints need no check: they count only in an invalid fitness, whose `wvalues` are empty.
    """
    if not isinstance(individuals, list | tuple):
        return None
    fitnesses = [*map(operator.attrgetter(fit_attr), individuals)]
    kinds = {*map(type, fitnesses)}
    if not (kinds and all(has_stock_methods(kind, _FITNESS_HOOKS) for kind in kinds)):
        return None
    values = [fitness.wvalues for fitness in fitnesses]
    return values if all(values) else None


def as_matrix(values: list[tuple[Any, ...]] | None) -> Array | None:
    """Weighted values as a matrix, a row per fitness; or None if any is NaN or fits no float."""
    if not values or len({*map(len, values)}) > 1:
        return None
    flat = [*itertools.chain.from_iterable(values)]
    if not _FLOATS.issuperset(map(type, flat)) and not all(
        type(each) in _FLOATS or (isinstance(each, int | np.integer) and abs(int(each)) <= 2**53)
        for each in flat
    ):
        return None
    matrix = np.fromiter(flat, float, len(flat))
    return None if math.isnan(matrix.max()) else matrix.reshape(len(values), -1)
