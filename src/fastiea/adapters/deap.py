"""DEAP's operators and simple algorithm, faster. All follow `random.seed`, as DEAP's own do.

Lists, `array.array` and one-dimensional NumPy individuals take the fast paths. Any other
individual, and any too short to gain, goes to DEAP's own function.
"""

import array
import copy
import functools
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastiea._support.extras import needs_extra
from fastiea.adapters._genes import sites
from fastiea.bits.packed import bit_patterns
from fastiea.kernels.foreign.containers import negate_elements, swap_elements
from fastiea.kernels.foreign.lists import READABLE, holds_only, swap_items

with needs_extra("deap"):
    from deap import algorithms, base, creator, tools

__all__ = ["clone", "cxUniform", "eaSimple", "mutFlipBit", "mutUniformInt", "varAnd"]

_FEW_GENES = 48  # below this, a Python loop beats a call to a kernel
_Coding = tuple[np.dtype[Any], int, int]  # the unsigned dtype of the same width, and `bit_patterns`
_NUMPY_CODINGS = {
    dtype: (np.dtype(f"u{dtype.itemsize}"), *bit_patterns(dtype))
    for dtype in map(np.dtype, "?bBhHiIlLqQefd")
}
_ARRAY_CODINGS = {code: _NUMPY_CODINGS[np.dtype(code)] for code in "bBhHiIlLqQfd"}
_NUMPY_SCALARS = [
    np.dtype(code).type for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]
]
_IMMUTABLE = frozenset((int, bool, float, str, type(None), *_NUMPY_SCALARS))
_IMMUTABLE_IDS = np.array([id(kind) for kind in _IMMUTABLE])
_COPY_HOOKS = (
    "__deepcopy__",
    "__reduce__",
    "__reduce_ex__",
    "__getstate__",
    "__setstate__",
    "__new__",
    "__getnewargs__",
    "__getnewargs_ex__",
)
_ITEM_HOOKS = ("__getitem__", "__setitem__", "__len__", "__iter__", "append", "extend")
_per_class: Any = functools.lru_cache(maxsize=256)


def cxUniform(ind1: Any, ind2: Any, indpb: float) -> tuple[Any, Any]:
    """Swap each gene of the two individuals, in place, with probability `indpb`."""
    if len(ind1) >= _FEW_GENES:
        coding = _coding_of(ind1)
        if coding and coding is _coding_of(ind2):
            a, b = np.frombuffer(ind1, coding[0]), np.frombuffer(ind2, coding[0])
            swap_elements(a, b, float(indpb), random.getrandbits(63))
            return ind1, ind2
        if READABLE and _container(type(ind1)) is list is _container(type(ind2)):
            swap_items(id(ind1), id(ind2), float(indpb), random.getrandbits(63))
            return ind1, ind2
    return tools.cxUniform(ind1, ind2, indpb)


def mutFlipBit(individual: Any, indpb: float) -> tuple[Any]:
    """Replace each gene by its logical negation, in place, with probability `indpb`."""
    if len(individual) < _FEW_GENES:
        return tools.mutFlipBit(individual, indpb)
    if coding := _coding_of(individual):
        bits, one, care = coding
        genes = np.frombuffer(individual, bits)
        negate_elements(genes, one, care, float(indpb), random.getrandbits(63))
    else:
        for k in _sites(individual, indpb):
            gene = individual[k]
            individual[k] = type(gene)(not gene)
    return (individual,)


def mutUniformInt(individual: Any, low: Any, up: Any, indpb: float) -> tuple[Any]:
    """Redraw each gene from `low` to `up` inclusive, in place, with probability `indpb`.

    Each bound is an integer, or a sequence with one for each gene.
    """
    size, lows, ups = len(individual), isinstance(low, Sequence), isinstance(up, Sequence)
    if size < _FEW_GENES or (lows and len(low) < size) or (ups and len(up) < size):
        return tools.mutUniformInt(individual, low, up, indpb)  # which also words the error
    for k in _sites(individual, indpb):
        individual[k] = random.randint(low[k] if lows else low, up[k] if ups else up)
    return (individual,)


def clone(individual: Any) -> Any:
    """The same as `copy.deepcopy`, without visiting genes that cannot change."""
    copy_genes = _gene_copier(type(individual))
    twin = copy_genes and copy_genes(individual)
    if twin is None:
        return copy.deepcopy(individual)
    attributes = individual.__dict__
    fitness = attributes.get("fitness")
    if len(attributes) == 1 and _is_bare_fitness(type(fitness)):
        twin.__dict__["fitness"] = same = object.__new__(type(fitness))
        same.wvalues = fitness.wvalues
    else:
        twin.__dict__.update(copy.deepcopy(attributes, {id(individual): twin}))
    return twin


def varAnd(population: Any, toolbox: Any, cxpb: float, mutpb: float) -> list[Any]:
    """DEAP's `varAnd`, with `clone` in place of the toolbox's default `deepcopy`."""
    return algorithms.varAnd(population, _FastCloning(toolbox), cxpb, mutpb)


def eaSimple(
    population: Any,
    toolbox: Any,
    cxpb: float,
    mutpb: float,
    ngen: int,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = __debug__,
) -> tuple[Any, Any]:
    """DEAP's `eaSimple`, with `clone` in place of the toolbox's default `deepcopy`."""
    fast = _FastCloning(toolbox)
    return algorithms.eaSimple(population, fast, cxpb, mutpb, ngen, stats, halloffame, verbose)


class _FastCloning:
    """A live view of a toolbox, with one change. The user's own is left alone."""

    __slots__ = ("__dict__", "_toolbox")

    def __init__(self, toolbox: Any) -> None:
        self._toolbox, self.__dict__ = toolbox, getattr(toolbox, "__dict__", {})

    @property
    def clone(self) -> Callable[[Any], Any]:
        registered = self._toolbox.clone
        return clone if getattr(registered, "func", registered) is copy.deepcopy else registered

    def __getattr__(self, name: str) -> Any:
        return getattr(self._toolbox, name)


def _sites(individual: Any, indpb: float) -> list[int]:
    return sites(np.array([indpb], float), len(individual), random.getrandbits(63)).tolist()


def _coding_of(individual: Any) -> _Coding | None:
    """How to treat an individual's genes as raw bits, if they lie in a plain buffer."""
    kind = _container(type(individual))
    if kind is array.array:
        return _ARRAY_CODINGS.get(individual.typecode)
    if kind is np.ndarray and individual.ndim == 1 and individual.flags.carray:
        return _NUMPY_CODINGS.get(individual.dtype)
    return None


def _inherits(kind: type, parent: type, names: Sequence[str]) -> bool:
    return all(getattr(kind, name, None) is getattr(parent, name, None) for name in names)


@_per_class
def _container(kind: type) -> type | None:
    """The built-in container whose items a class holds in the ordinary way, if any."""
    plain = (each for each in (list, array.array, np.ndarray) if issubclass(kind, each))
    return next((each for each in plain if _inherits(kind, each, _ITEM_HOOKS)), None)


def _copy_list(individual: Any) -> Any:
    twin = list.__new__(type(individual))
    list.__iadd__(twin, individual)
    if READABLE:
        return twin if holds_only(id(twin), _IMMUTABLE_IDS) else None
    return twin if _IMMUTABLE.issuperset(map(type, twin)) else None


def _copy_array(individual: Any) -> Any:
    return array.array.__new__(type(individual), individual.typecode, individual)


@_per_class
def _gene_copier(kind: type) -> Callable[[Any], Any] | None:
    """How to copy an individual without its attributes, unless its class copies in its own way."""
    container = _container(kind)
    if container is None or not kind.__dictoffset__ or hasattr(kind, "__slots__"):
        return None
    if not _inherits(kind, creator.class_replacers.get(container, container), _COPY_HOOKS):
        return None
    return (
        _copy_list
        if container is list
        else np.ndarray.copy
        if container is np.ndarray
        else _copy_array
    )


@_per_class
def _is_bare_fitness(kind: type) -> bool:
    """Whether `kind()` would be a fitness with nothing in it, and so need not be initialised."""
    made = isinstance(kind, creator.MetaCreator) and kind.__bases__ == (base.Fitness,)
    return made and _inherits(kind, base.Fitness, _COPY_HOOKS) and not vars(kind())
