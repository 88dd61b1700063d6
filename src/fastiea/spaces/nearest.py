"""The allowed design that is nearest to one which the rules do not allow."""

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.designs.catalogue import CATALOGUE
from fastiea.kernels.designs.kinds import CYCLIC, is_scale
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.guard import Guard


def nearest_allowed(guard: Guard, wanted: Array, starts: Array) -> Array | None:
    """A copy of `wanted` if it is allowed; or else the nearest that some allowed start leads to.

    It is None if `wanted` is disliked, or if there is no start.
    """
    space = guard.space
    if isinstance(space, Catalogue):
        return _nearest_item(guard, space, wanted)
    if guard.dislikes(wanted := space.proper(wanted)):
        return None
    if guard.permits(wanted):
        return wanted.copy()

    def distance(design: Array) -> float:
        levels = abs(_levels_between(design, wanted, space.alleles, space.kinds))
        return float(np.where(is_scale(space.kinds), levels / space.alleles, levels > 0).sum())

    return min(
        (_approach(guard, wanted, each.copy()) for each in starts), key=distance, default=None
    )


def _nearest_item(guard: Guard, space: Catalogue, wanted: Array) -> Array | None:
    items = space.designs
    if np.array_equal(items[wanted[0, -1]], wanted[0]):
        return None if guard.dislikes(wanted) else wanted.copy()
    units = parts_of(CATALOGUE, space.state).units
    distances = np.square((items[:, :-1] - wanted[0, :-1]) * units).sum(1)
    ranked = (items[None, row] for row in distances.argsort(kind="stable"))
    return next(
        (each.copy() for each in ranked if guard.permits(each) and not guard.dislikes(each)), None
    )


def _levels_between(design: Array, wanted: Array, alleles: Array, kinds: Array) -> Array:
    """`wanted - design`, the short way round on a circle."""
    levels = wanted - design
    return np.where(kinds == CYCLIC, (levels + alleles // 2) % alleles - alleles // 2, levels)


def _approach(guard: Guard, wanted: Array, design: Array) -> Array:
    """Move one gene at a time toward `wanted`, by halves on a scale, while that is allowed."""
    alleles, kinds, moving = guard.space.alleles, guard.space.kinds, True
    while moving:
        moving, levels = False, _levels_between(design, wanted, alleles, kinds)
        for chromosome, gene in np.argwhere(levels):
            step, trial = int(levels[chromosome, gene]), design.copy()
            while step:
                trial[chromosome, gene] = (design[chromosome, gene] + step) % alleles[gene]
                proper = guard.space.proper(trial)
                if (
                    (proper != design).any()
                    and guard.permits(proper)
                    and not guard.dislikes(proper)
                ):
                    design, moving = proper, True
                    break
                step = int(step / 2) if is_scale(kinds[gene]) else 0
    return design
