"""Copying individuals, where most of a DEAP program's time goes."""

import array
import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from deap import base, creator

from fastiea.adapters.deap.classes import container, has_stock_methods, inherits, per_class
from fastiea.kernels.foreign.lists import READABLE, trade_contents

_NUMPY_SCALARS = [
    np.dtype(code).type for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]
]
_IMMUTABLE = frozenset((int, bool, float, str, type(None), *_NUMPY_SCALARS))
_IMMUTABLE_IDS = np.array([id(kind) for kind in _IMMUTABLE])
_PICKLE_HOOKS = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")
_COPY_HOOKS = ("__deepcopy__", "__new__", "__getnewargs__", "__getnewargs_ex__", *_PICKLE_HOOKS)
_FEW_ITEMS = 16  # below this, a set checks the items' types faster than a kernel does
_all_immutable = _IMMUTABLE.issuperset


def clone(individual: Any, memo: dict[int, Any] | None = None) -> Any:
    """Copy an individual as `copy.deepcopy` does, but without visiting immutable genes."""
    copy_genes = _gene_copier(type(individual))
    twin = copy_genes(individual) if copy_genes and memo is None else None
    if twin is None:
        return copy.deepcopy(individual, memo)
    attributes = individual.__dict__
    fitness = attributes.get("fitness")
    if len(attributes) == 1 and _is_bare_fitness(type(fitness)):
        twin.__dict__["fitness"] = same = object.__new__(type(fitness))
        same.wvalues = fitness.wvalues
    else:
        twin.__dict__.update(copy.deepcopy(attributes, {id(individual): twin}))
    return twin


def _copy_list(individual: Any) -> Any:
    twin = list.__new__(type(individual))
    genes = list.copy(individual)
    if READABLE and len(genes) >= _FEW_ITEMS:  # Python fills a subclass only item by item
        return twin if trade_contents(id(genes), id(twin), _IMMUTABLE_IDS) else None
    twin.extend(genes)
    return twin if _all_immutable(map(type, twin)) else None


def _copy_array(individual: Any) -> Any:
    return array.array.__new__(type(individual), individual.typecode, individual)


def _copy_set(individual: Any) -> Any:
    twin = set.__new__(type(individual))
    set.update(twin, iter(individual))  # one by one, for the order that a deep copy has
    return twin if _all_immutable(map(type, twin)) else None


def _copy_dict(individual: Any) -> Any:
    twin = dict.__new__(type(individual))
    dict.update(twin, individual)
    return twin if _all_immutable(map(type, [*twin, *dict.values(twin)])) else None


_COPIERS: dict[type, Callable[[Any], Any]] = {
    list: _copy_list,
    array.array: _copy_array,
    np.ndarray: np.ndarray.copy,
    set: _copy_set,
    dict: _copy_dict,
}


@per_class
def _gene_copier(kind: type) -> Callable[[Any], Any] | None:
    """The function that copies genes, but not attributes; None if `kind` customises copying."""
    plain = container(kind)
    if plain is None or not kind.__dictoffset__ or hasattr(kind, "__slots__"):
        return None
    if plain is set and not _is_made_from(kind, set):  # a set's copy runs its class's __init__
        return None
    stock = creator.class_replacers.get(plain, plain)
    return _COPIERS[plain] if inherits(kind, stock, _COPY_HOOKS) else None


def _is_made_from(kind: type, parent: type) -> bool:
    return isinstance(kind, creator.MetaCreator) and kind.__bases__ == (parent,)


@per_class
def _is_bare_fitness(kind: type) -> bool:
    """Whether `kind()` would be a fitness with nothing in it, and so need not be initialised."""
    made = _is_made_from(kind, base.Fitness)
    return made and has_stock_methods(kind, ["__deepcopy__"]) and not vars(kind())
