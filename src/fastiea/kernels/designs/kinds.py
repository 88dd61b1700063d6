"""The kinds of gene, and what each means for drawing, stepping, distance and decoding.

| Kind      | A step                    | Distance                 | Its value            |
|-----------|---------------------------|--------------------------|----------------------|
| UNORDERED | To any other allele       | A whole range, or none   | The allele           |
| ORDERED   | Reflected at the two ends | Along the scale          | As `scales` gives it |
| CYCLIC    | Round the circle          | The short way round      | As `scales` gives it |

Every kind is drawn uniformly over its alleles. A gene that is not uniform in its values, such as
a logarithmic one, is uniform in its alleles all the same, so no algorithm has to know of it. The
alleles of a scale are called levels. A `spread` is a step's standard deviation, in whole ranges.
"""

import enum
import math
from typing import Any

import numpy as np

from fastiea._support.aliases import Array, Word
from fastiea.kernels.compiler.jit import inline
from fastiea.kernels.compiler.simd import LANES, load, minimum
from fastiea.kernels.random.elementary import nearest
from fastiea.kernels.random.splitmix import other_allele, to_bell


class Kind(enum.IntEnum):
    """What `Space.kinds` holds for each gene. It can be used in `@njit` code."""

    UNORDERED, ORDERED, CYCLIC = range(3)


UNORDERED, ORDERED, CYCLIC = map(int, Kind)


@inline
def is_scale(kind: Any) -> Any:
    """Whether neighbouring alleles are alike, for one kind or an array of them."""
    return (kind == ORDERED) | (kind == CYCLIC)


@inline
def step_length(word: Word, count: int, spread: float) -> float:
    """A random step on a scale: at least one level, up or down."""
    levels = to_bell(word) * spread * count
    return math.copysign(max(abs(nearest(levels)), 1.0), levels)


@inline
def stepped(word: Word, allele: int, count: int, kind: int, spread: float) -> float:
    """The allele after one random step."""
    if is_scale(kind):
        return onto_scale(allele + step_length(word, count, spread), count, kind)
    return other_allele(word, allele, count)


@inline
def folding(count: int, kind: int) -> tuple[float, float]:
    """The `period` and `mirror` of a scale, which repeats by reflection unless it is cyclic."""
    period = float(count if kind == CYCLIC else max(2 * count - 2, 1))
    return period, math.inf if kind == CYCLIC else period


@inline
def fold(level: Any, period: Any, mirror: Any) -> Any:
    """Bring whole levels back onto their scale, as `folding` describes it."""
    level = level - period * nearest((level + 0.5) / period - 0.5)
    return minimum(level, mirror - level)


@inline
def onto_scale(level: float, count: int, kind: int) -> float:
    """Round and `fold` one gene's level."""
    period, mirror = folding(count, kind)
    return fold(nearest(level), period, mirror)


@inline
def the_short_way(difference: Any, period: Any, frequency: Any) -> Any:
    """A difference around a circle. `frequency` is 1 / period, or 0 where there is no circle."""
    return difference - period * nearest(difference * frequency)


@inline
def levels_to(target: float, level: float, count: int, kind: int) -> float:
    """The signed distance along a scale."""
    return the_short_way(target - level, float(count), (kind == CYCLIC) / count)


def new_metric(alleles: Array, kinds: Array, chromosomes: int) -> Array:
    """Rows, padded by a vector, of each position's level in ranges, its period and frequency."""
    cyclic = kinds == CYCLIC
    rows = [1 / np.maximum(alleles - 1 + cyclic, 1), alleles * cyclic, cyclic / alleles]
    return np.pad(np.tile(rows, chromosomes), ((0, 0), (0, LANES)))


@inline
def in_ranges(levels: Any, metric: Array, at: int) -> Any:
    """A vector of differences in levels, from position `at` on, in units of each gene's range."""
    return the_short_way(levels, load(metric[1], at), load(metric[2], at)) * load(metric[0], at)
