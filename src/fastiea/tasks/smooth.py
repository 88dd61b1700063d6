"""Tastes for ordered genes. A score runs from 0 for a random design's mean to 100 for the best.

Each shape takes rows of differences from the best design, in units of each gene's range, and gives
a loss that is 0 there. None uses BLAS or libm, so scores are the same on every CPU.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.designs.kinds import CYCLIC, ORDERED, is_scale
from fastiea.rng import Rng
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.guard import Guard
from fastiea.spaces.space import Space
from fastiea.users.protocol import Context

type Shape = Callable[[Array], Array]
NOISE = 3.0


def _length(rows: Array) -> Array:
    return np.sqrt(np.square(rows).sum(-1))


def _random_axes(count: int, rng: Rng) -> Array:
    """Orthonormal rows, by Gram and Schmidt's method."""
    axes = rng.normal(size=(count, count))
    for k, axis in enumerate(axes):
        axis -= ((axes[:k] * axis).sum(1)[:, None] * axes[:k]).sum(0)
        axis /= _length(axis)
    return axes


class Cone:
    """Distance, along tilted axes that matter up to three times as much as each other."""

    def __init__(self, count: int, rng: Rng) -> None:
        self._axes = _random_axes(count, rng)
        self._weights = 1 / np.linspace(1, 3, count)

    def _turned(self, differences: Array) -> Array:
        return (differences[:, None] * self._axes).sum(2)

    def __call__(self, differences: Array) -> Array:
        return _length(self._turned(differences) * self._weights)


class Valley(Cone):
    """Each pair of tilted axes makes a narrow valley that curves."""

    def __call__(self, differences: Array) -> Array:
        turned = self._turned(differences)
        along, across = turned[:, 0:-1:2], turned[:, 1::2]
        across[:] = 4 * (across - 2 * along * along)
        return _length(turned)


class Plateaus(Cone):
    """A cone in steps, within which designs tie."""

    def __call__(self, differences: Array) -> Array:
        return np.floor(super().__call__(differences) * 25 / math.sqrt(differences.shape[1]))


class Peaks:
    """The best peak, and three lower ones."""

    def __init__(self, count: int, rng: Rng) -> None:
        self._places = (rng.random((4, count)) - 0.5) * [[0], [1], [1], [1]]

    def __call__(self, differences: Array) -> Array:
        squares = np.square(differences[:, None] - self._places).mean(2)
        return 1 - (np.array([1, 0.8, 0.7, 0.6]) / (1 + 50 * squares)).max(1)


class FewGenes:
    """Only a third of the genes matter, and their losses add up."""

    def __init__(self, count: int, rng: Rng) -> None:
        self._weights = (0.5 + rng.random(count)) * (rng.random(count).argsort() < count / 3)

    def __call__(self, differences: Array) -> Array:
        return (abs(differences) * self._weights).sum(1)


class Bowl:
    """Flat at the top: the squares of the differences, unequally weighted."""

    def __init__(self, count: int, rng: Rng) -> None:
        self._weights = 0.1 + rng.random(count)

    def __call__(self, differences: Array) -> Array:
        return (differences * differences * self._weights).sum(1)


class SmoothUser:
    """Judges the ordered genes by a shape, and any unordered ones by a random table."""

    noise = NOISE

    def __init__(self, space: Space, rng: Rng, *, shape: Callable[[int, Rng], Shape]) -> None:
        kinds, counts = (np.tile(each, space.chromosomes) for each in (space.kinds, space.alleles))
        self._ordered = is_scale(kinds) & np.tile(space.varies, space.chromosomes)
        self._labelled, self._counts = np.flatnonzero(~is_scale(kinds)), counts
        if not self._ordered.any():
            raise ValueError("a smooth taste needs an ordered gene")
        self._cyclic = kinds[self._ordered] == CYCLIC
        self._loss = shape(len(self._cyclic), rng)
        self._losses = rng.random((len(kinds), counts[self._labelled].max(initial=1)))
        self.ideal = _ideal_design(space, rng)
        """The best design, which the space's rules allow."""
        self._losses[self._labelled, self.ideal.ravel()[self._labelled]] = 0
        self._scales = 1.0, 1.0
        smooth, listed = self._parts(_random_rows(space, 2000, rng))
        share = len(self._cyclic) / (len(self._cyclic) + len(self._labelled))
        self._scales = 100 * share / (smooth.mean() or 1), 100 * (1 - share) / (listed.mean() or 1)

    def __call__(self, shown: Array, context: Context) -> Array:
        return self.utility(shown) + context.rng.normal(0.0, self.noise, len(shown))

    def utility(self, shown: Array, context: Context | None = None) -> Array:
        """The scores without their noise."""
        smooth, listed = self._parts(np.reshape(shown, (-1, len(self._counts))))
        return (100 - smooth - listed).reshape(np.shape(shown)[:-2])

    def _parts(self, rows: Array) -> tuple[Array, Array]:
        ordered, labelled = self._ordered, self._labelled
        differences = (rows - self.ideal.ravel())[:, ordered] / self._counts[ordered]
        smooth = self._loss(differences - differences.round() * self._cyclic)
        listed = self._losses[labelled, rows[:, labelled]].sum(1)
        return self._scales[0] * smooth, self._scales[1] * listed


def _random_rows(space: Space, count: int, rng: Rng) -> Array:
    if isinstance(space, Catalogue):
        return space.designs[rng.integers(space.size, size=count)]
    designs = (rng.random((count, *space.shape)) * space.alleles).astype(int)
    return space.blanked(designs).reshape(count, -1)


def _ideal_design(space: Space, rng: Rng) -> Array:
    """Away from the ends of the scales, and if there are rules, on the edge of what they allow."""
    if isinstance(space, Catalogue):
        return _random_rows(space, 1, rng)
    rules, margin = Guard(space, 1), 0.1 * (space.kinds == ORDERED)
    shares = margin + (1 - 2 * margin) * rng.random((1000, *space.shape))
    designs = (shares * space.alleles).astype(int)
    inside = next(filter(rules.permits, designs), None)
    if inside is None:
        raise ValueError("the space's rules allow too little to place an ideal design")
    outside = next(itertools.filterfalse(rules.permits, designs), inside)
    for _ in range(20):
        middle = np.where(space.kinds == ORDERED, (inside + outside) // 2, inside)
        inside, outside = (middle, outside) if rules.permits(middle) else (inside, middle)
    return space.proper(inside)
