"""The allowed design that is nearest to one which the rules do not allow."""

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.designs.kinds import CYCLIC, UNORDERED
from fastiea.spaces.guard import Guard


def nearest_allowed(guard: Guard, wanted: Array, starts: Array) -> Array:
    """A copy of `wanted` if it is allowed; or else the nearest that some allowed start leads to."""
    if guard.permits(wanted):
        return wanted.copy()
    space = guard.space

    def distance(design: Array) -> float:
        levels = abs(_levels_between(design, wanted, space.alleles, space.kinds))
        return float(np.where(space.kinds == UNORDERED, levels > 0, levels / space.alleles).sum())

    return min((_approach(guard, wanted, start.copy()) for start in starts), key=distance)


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
                if guard.permits(trial) and not guard.dislikes(trial):
                    design, moving = trial, True
                    break
                step = 0 if kinds[gene] == UNORDERED else int(step / 2)
    return design
