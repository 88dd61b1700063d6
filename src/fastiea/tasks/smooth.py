"""Tastes for ordered genes. A score runs from 0 for a random design's mean to 100 for the best.

Each function here draws a shape and its matrix, for `kernels.designs.shapes`. None uses BLAS or
libm, so scores are the same on every CPU.
"""

import itertools
from collections.abc import Callable

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.designs import shapes
from fastiea.kernels.designs.kinds import CYCLIC, ORDERED, is_scale
from fastiea.rng import Rng
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.guard import Guard
from fastiea.spaces.levels import even_levels, even_scales, random_designs
from fastiea.spaces.space import Space
from fastiea.users.ideal import LevelUser
from fastiea.users.protocol import Context

type Shape = tuple[int, Array]
NOISE = 3.0
_HIDDEN_DIRECTIONS = 6


def _random_axes(rows: int, count: int, rng: Rng) -> Array:
    """Orthonormal rows, by Gram and Schmidt's method."""
    axes = rng.normal(size=(rows, count))
    for k, axis in enumerate(axes):
        axis -= ((axes[:k] * axis).sum(1)[:, None] * axes[:k]).sum(0)
        axis /= np.sqrt(np.square(axis).sum())
    return axes


def cone(count: int, rng: Rng) -> Shape:
    """Distance, along tilted axes that matter up to three times as much as each other."""
    return shapes.LENGTH, _random_axes(count, count, rng) / np.linspace(1, 3, count)[:, None]


def valley(count: int, rng: Rng) -> Shape:
    """Each pair of tilted axes makes a narrow valley that curves."""
    return shapes.VALLEY, _random_axes(count, count, rng)


def plateaus(count: int, rng: Rng) -> Shape:
    """A cone in steps, within which designs tie."""
    return shapes.PLATEAUS, cone(count, rng)[1]


def peaks(count: int, rng: Rng) -> Shape:
    """The best peak, and three lower ones."""
    return shapes.PEAKS, (rng.random((4, count)) - 0.5) * [[0], [1], [1], [1]]


def few_genes(count: int, rng: Rng) -> Shape:
    """Only a third of the genes matter, and their losses add up."""
    weights = (0.5 + rng.random(count)) * (rng.random(count).argsort() < count / 3)
    return shapes.SUM, weights[None]


def bowl(count: int, rng: Rng) -> Shape:
    """Flat at the top: the squares of the differences, unequally weighted."""
    return shapes.SQUARES, 0.1 + rng.random((1, count))


def slopes(count: int, rng: Rng) -> Shape:
    """Unequal losses that add up. With an ideal at the ends, more or less is simply better."""
    return shapes.SUM, 0.2 + rng.random((1, count))


def half_ignored(count: int, rng: Rng) -> Shape:
    """A cone in half of the genes."""
    heeded = rng.random(count).argsort() < count / 2
    matrix = np.zeros((heeded.sum(), count))
    matrix[:, heeded] = cone(len(matrix), rng)[1]
    return shapes.LENGTH, matrix


def hidden_directions(count: int, rng: Rng) -> Shape:
    """Distance along a few directions, of falling weight, in which every gene has a share."""
    rows = min(count, _HIDDEN_DIRECTIONS)
    return shapes.LENGTH, _random_axes(rows, count, rng) * np.full((rows, 1), 0.8).cumprod(0)


class SmoothUser(LevelUser):
    """Judges the ordered genes by a shape, and any unordered ones by a random table."""

    _kernel = staticmethod(shapes.judge_by_shape)
    _writes = True

    def __init__(
        self,
        space: Space,
        rng: Rng,
        *,
        shape: Callable[[int, Rng], Shape],
        noise: float = NOISE,
        slip: float = 0.0,
        at_ends: bool = False,
    ) -> None:
        """With chance `slip` a round's scores are random. The ideal may lie `at_ends` of scales."""
        super().__init__(space, noise)
        kinds, counts, varies = (
            np.tile(each, space.chromosomes) for each in (space.kinds, space.alleles, space.varies)
        )
        axes, labels = np.flatnonzero(is_scale(kinds) & varies), np.flatnonzero(~is_scale(kinds))
        if not len(axes):
            raise ValueError("a smooth taste needs an ordered gene")
        form, matrix = shape(len(axes), rng)
        losses = rng.random((len(kinds), counts[labels].max(initial=1)))
        self.ideal = _ideal_design(space, at_ends, rng)
        """The best design, which the space's rules allow."""
        losses[labels, self.ideal.ravel()[labels]] = 0
        self._data = shapes.SHAPED.new(
            **space.decoding(even_scales(space)),
            length=len(kinds),
            axes=len(axes),
            rows=len(matrix),
            widest=losses.shape[1],
            shape=form,
            noise=noise,
            slip=slip,
            steepness=1.0,
            positions=axes,
            ideal=np.nan_to_num(even_levels(space, self.ideal).ravel()[axes]),
            units=1 / counts[axes],
            cyclic=kinds[axes] == CYCLIC,
            matrix=matrix,
            unordered=~is_scale(kinds),
        )
        designs = random_designs(space, 2000, rng)
        smooth = 100 - self.utility(designs, Context(0, 1, 0)).mean()
        listed = losses[labels, designs.reshape(len(designs), -1)[:, labels]].sum(1).mean()
        share, parts = len(axes) / (len(axes) + len(labels)), parts_of(shapes.SHAPED, self._data)
        parts.head["steepness"] = 100 * share / (smooth or 1)
        parts.losses[:] = losses * (100 * (1 - share) / (listed or 1))


def _ideal_design(space: Space, at_ends: bool, rng: Rng) -> Array:
    """At or away from the ends of the scales; with rules, on the edge of what they allow."""
    if isinstance(space, Catalogue):
        return random_designs(space, 1, rng)[0]
    rules, margin = Guard(space, 1), 0.1 * (space.kinds == ORDERED)
    shares = margin + (1 - 2 * margin) * rng.random((1000, *space.shape))
    designs = (shares * space.alleles).astype(int)
    if at_ends:
        designs = np.where(margin, shares.round() * (space.alleles - 1), designs).astype(int)
    inside = next(filter(rules.permits, designs), None)
    if inside is None:
        raise ValueError("the space's rules allow too little to place an ideal design")
    outside = next(itertools.filterfalse(rules.permits, designs), inside)
    for _ in range(20):
        middle = np.where(space.kinds == ORDERED, (inside + outside) // 2, inside)
        inside, outside = (middle, outside) if rules.permits(middle) else (inside, middle)
    return space.proper(inside)
