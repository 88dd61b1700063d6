"""Making, crossing and mutating individuals.

Lists, `array.array` and one-dimensional NumPy individuals take the fast paths. Any other
individual, and any too short to gain, goes to DEAP's own function.
"""

import array
import functools
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import tools

from fastiea._support.aliases import Array
from fastiea.adapters._genes import sites
from fastiea.adapters.deap.classes import container
from fastiea.adapters.deap.rebinding import choices, quick_random, randint, rebound
from fastiea.bits.packed import bit_patterns
from fastiea.kernels.designs.operators import next_site
from fastiea.kernels.foreign import reals
from fastiea.kernels.foreign.containers import negate_elements, swap_elements
from fastiea.kernels.foreign.lists import READABLE, swap_items, swap_stretch

_FEW_GENES = 48  # below this, a Python loop over coin flips beats a call to a kernel
_FEW_SITES = 6  # below this, drawing sites one by one beats making an array
_FEW_REALS = 10  # below this, DEAP's loop over a crossover's formulas beats a kernel
_Coding = tuple[np.dtype[Any], int, int]  # the unsigned dtype of the same width, and `bit_patterns`
_NUMPY_CODINGS = {
    dtype: (np.dtype(f"u{dtype.itemsize}"), *bit_patterns(dtype))
    for dtype in map(np.dtype, "?bBhHiIlLqQefd")
}
_ARRAY_CODINGS = {code: _NUMPY_CODINGS[np.dtype(code)] for code in "bBhHiIlLqQfd"}
_FLOATS = frozenset((float,))

_quickened = functools.partial(rebound, module=__name__, random=quick_random)
cxOrdered = _quickened(tools.cxOrdered)
cxPartialyMatched = _quickened(tools.cxPartialyMatched)
_one_point = _quickened(tools.cxOnePoint)
_two_point = _quickened(tools.cxTwoPoint)
_messy = _quickened(tools.cxMessyOnePoint)
_es_two_point = _quickened(tools.cxESTwoPoint)
_uniform_int = _quickened(tools.mutUniformInt)
_shuffle = _quickened(tools.mutShuffleIndexes)


class _Copying:
    """An individual whose slices and rows are copies even in NumPy, as a list's are.

    DEAP swaps genes by `a[k], b[k] = b[k], a[k]`, which loses `a`'s genes if `a[k]` is a view.
    """

    def __init__(self, genes: Any, strategy: Any = None) -> None:
        self._genes, self.strategy = genes, strategy

    def __len__(self) -> int:
        return len(self._genes)

    def __getitem__(self, where: Any) -> Any:
        genes = self._genes[where]
        return genes.copy() if isinstance(genes, np.ndarray | np.void) else genes

    def __setitem__(self, where: Any, genes: Any) -> None:
        self._genes[where] = genes


def _swappable(individual: Any) -> Any:
    return _Copying(individual) if isinstance(individual, np.ndarray) else individual


def _swappable_rows(individual: Any) -> Any:
    """`_swappable` for operators that take no slices, where a vector is safe as it is."""
    views = isinstance(individual, np.ndarray) and (individual.ndim > 1 or individual.dtype.names)
    return _Copying(individual) if views else individual


def initRepeat(container: Any, func: Callable[[], Any], n: int) -> Any:
    """A container of the results of `n` calls of `func`."""
    if type(func) is functools.partial and not func.keywords:
        args = func.args
        if (
            func.func == random.randint
            and [*map(type, args)] == [int, int]
            and 0 <= args[1] - args[0] < 2**32
        ):
            return container(iter(choices(range(args[0], args[1] + 1), n)))
        if func.func == random.choice and len(args) == 1:
            return container(iter(choices(args[0], n)))
    return tools.initRepeat(container, func, n)


def cxOnePoint(ind1: Any, ind2: Any) -> tuple[Any, Any]:
    """Swap the two individuals' genes from one cut on, in place."""
    size = len(ind1)
    if size < _FEW_GENES or size != len(ind2) or not _are_lists(ind1, ind2):
        _one_point(_swappable(ind1), _swappable(ind2))
    else:
        swap_stretch(id(ind1), id(ind2), randint(1, size - 1), size)
    return ind1, ind2


def cxTwoPoint(ind1: Any, ind2: Any) -> tuple[Any, Any]:
    """Swap the two individuals' genes between two cuts, in place. A cut may be at the end."""
    size = min(len(ind1), len(ind2))
    if size < _FEW_GENES or not _are_lists(ind1, ind2):
        _two_point(_swappable(ind1), _swappable(ind2))
    else:
        a, b = randint(1, size), randint(1, size - 1)
        swap_stretch(id(ind1), id(ind2), *((a, b + 1) if b >= a else (b, a)))
    return ind1, ind2


def cxESTwoPoint(ind1: Any, ind2: Any) -> tuple[Any, Any]:
    """Swap the two individuals' genes, and strategies, between the same two cuts, in place."""
    _es_two_point(*(_Copying(each, _swappable(each.strategy)) for each in (ind1, ind2)))
    return ind1, ind2


cxTwoPoints = rebound(tools.cxTwoPoints, __name__, cxTwoPoint=cxTwoPoint)
cxESTwoPoints = rebound(tools.cxESTwoPoints, __name__, cxESTwoPoint=cxESTwoPoint)


def cxMessyOnePoint(ind1: Any, ind2: Any) -> tuple[Any, Any]:
    """Swap the two individuals' tails, each from a cut of its own, in place."""
    if isinstance(ind1, np.ndarray) or isinstance(ind2, np.ndarray):
        raise TypeError("cxMessyOnePoint changes lengths, so it needs lists, not NumPy individuals")
    return _messy(ind1, ind2)


def cxUniform(ind1: Any, ind2: Any, indpb: float) -> tuple[Any, Any]:
    """Swap each gene of the two individuals, in place, with probability `indpb`."""
    if len(ind1) >= _FEW_GENES:
        coding = _coding_of(ind1)
        if coding and coding is _coding_of(ind2):
            a, b = np.frombuffer(ind1, coding[0]), np.frombuffer(ind2, coding[0])
            swap_elements(a, b, float(indpb), random.getrandbits(63))
            return ind1, ind2
        if _are_lists(ind1, ind2):
            swap_items(id(ind1), id(ind2), float(indpb), random.getrandbits(63))
            return ind1, ind2
    tools.cxUniform(_swappable_rows(ind1), _swappable_rows(ind2), indpb)
    return ind1, ind2


def cxBlend(ind1: Any, ind2: Any, alpha: float) -> tuple[Any, Any]:
    """Move each pair of genes along their line, in place, by up to `alpha` beyond their ends."""
    return _cross_reals(reals.blend_elements, ind1, ind2, alpha) or tools.cxBlend(ind1, ind2, alpha)


def cxSimulatedBinary(ind1: Any, ind2: Any, eta: float) -> tuple[Any, Any]:
    """Spread each pair of genes about their mean, in place. A high `eta` keeps them near."""
    crossed = eta >= 0 and _cross_reals(reals.spread_elements, ind1, ind2, eta)
    return crossed or tools.cxSimulatedBinary(ind1, ind2, eta)


def cxSimulatedBinaryBounded(
    ind1: Any, ind2: Any, eta: float, low: Any, up: Any
) -> tuple[Any, Any]:
    """Simulated binary crossover of each gene with chance 1/2. Bounds are numbers or sequences."""
    crossed = eta >= 0 and _cross_reals(reals.spread_within, ind1, ind2, eta, low, up)
    return crossed or tools.cxSimulatedBinaryBounded(ind1, ind2, eta, low, up)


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
    """Redraw each gene from `low` to `up` inclusive, in place, with probability `indpb`."""
    return _mutate_sites(_uniform_int, individual, low, up, indpb)


def mutGaussian(individual: Any, mu: Any, sigma: Any, indpb: float) -> tuple[Any]:
    """Add Gaussian noise to each gene, in place, with probability `indpb`."""
    return _mutate_sites(tools.mutGaussian, individual, mu, sigma, indpb)


def mutPolynomialBounded(
    individual: Any, eta: float, low: Any, up: Any, indpb: float
) -> tuple[Any]:
    """Move each gene within its bounds, in place, with probability `indpb`."""

    def mutate(genes: Any, low: Any, up: Any, indpb: float) -> Any:
        return tools.mutPolynomialBounded(genes, eta, low, up, indpb)

    return _mutate_sites(mutate, individual, low, up, indpb)


def mutShuffleIndexes(individual: Any, indpb: float) -> tuple[Any]:
    """Swap each gene with another, in place, with probability `indpb`."""
    genes = _swappable_rows(individual)
    if len(genes) < _FEW_GENES:
        _shuffle(genes, indpb)
        return (individual,)
    for k in _sites(genes, indpb):
        other = randint(0, len(genes) - 2)
        other += other >= k
        genes[k], genes[other] = genes[other], genes[k]
    return (individual,)


def _mutate_sites(
    mutate: Callable[..., Any], individual: Any, first: Any, second: Any, indpb: float
) -> tuple[Any]:
    """Choose the genes here, and let DEAP mutate just those. Either setting may be a sequence."""
    size = len(individual)
    if size < _FEW_GENES or indpb > 0.25 or not (_covers(first, size) and _covers(second, size)):
        return mutate(individual, first, second, indpb)  # DEAP also raises for a bad setting
    if chosen := _sites(individual, indpb):
        genes = [individual[k] for k in chosen]
        settings = (
            [each[k] for k in chosen] if isinstance(each, Sequence) else each
            for each in (first, second)
        )
        for k, gene in zip(chosen, mutate(genes, *settings, 1.0)[0], strict=True):
            individual[k] = gene
    return (individual,)


def _covers(setting: Any, size: int) -> bool:
    return type(setting) in (float, int) or (isinstance(setting, Sequence) and len(setting) >= size)


def _cross_reals(
    kernel: Callable[..., bool], ind1: Any, ind2: Any, setting: float, *bounds: Any
) -> tuple[Any, Any] | None:
    """Cross two individuals of floats in place; or return None, if the kernel cannot."""
    size = len(ind1)
    if size < _FEW_REALS or ind1 is ind2 or not all(_covers(each, size) for each in bounds):
        return None
    a, b = _floats_of(ind1), _floats_of(ind2)
    if a is None or b is None:
        return None
    limits = [np.array(each, float, ndmin=1) for each in bounds]
    if not kernel(a, b, float(setting), *limits, random.getrandbits(63)):
        return None
    for individual, genes in ((ind1, a), (ind2, b)):
        if isinstance(individual, list):
            list.__setitem__(individual, slice(None), genes.tolist())
    return ind1, ind2


def _floats_of(individual: Any) -> Array | None:
    """A view of a buffer of floats, or a copy of a list of them."""
    if container(type(individual)) is list:
        return np.fromiter(individual, float) if _FLOATS.issuperset(map(type, individual)) else None
    return np.frombuffer(individual) if _coding_of(individual) is _ARRAY_CODINGS["d"] else None


def _are_lists(ind1: Any, ind2: Any) -> bool:
    return READABLE and container(type(ind1)) is list is container(type(ind2))


def _sites(individual: Any, indpb: float) -> list[int]:
    """The indices of random genes, each chosen with probability `indpb`."""
    length = len(individual)
    rate = float(indpb)
    if not 0 < rate * length < _FEW_SITES:
        return sites(np.array([rate]), length, random.getrandbits(63)).tolist()
    chosen = []
    site = -1
    while (site := next_site(site + 1, length, rate, random.random())) < length:
        chosen.append(site)
    return chosen


def _coding_of(individual: Any) -> _Coding | None:
    """How to treat an individual's genes as raw bits, if they lie in a plain buffer."""
    kind = container(type(individual))
    if kind is array.array:
        return _ARRAY_CODINGS.get(individual.typecode)
    if kind is np.ndarray and individual.ndim == 1 and individual.flags.carray:
        return _NUMPY_CODINGS.get(individual.dtype)
    return None
