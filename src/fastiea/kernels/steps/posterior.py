"""A Bayesian model of utility, fitted to picks by Hamiltonian Monte Carlo, one chain to a lane.

An allele's points are `shared_scale * shared[allele] + own_scale * own[chromosome, allele]`, with
standard normal priors on `shared` and `own`. A round's picks are the first of a Plackett-Luce
ranking, in either order. A round of age t counts with its utilities shrunk by exp(-forgetting * t),
so a taste that has drifted explains less. The two scales and `forgetting` are log-normal, and are
learned too. There is no Metropolis test: the steps are short, and their bias only adds exploration.
"""

import math
from typing import Any, TypeAlias

from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.simd import (
    LANES,
    at_most,
    load,
    maximum,
    minimum,
    splat,
    store,
    to_floats,
    where,
)
from fastiea.kernels.random.elementary import log
from fastiea.kernels.random.splitmix import STRIDE, counters_at, mix

_SHARED, _OWN, _FORGETTING, SCALES = range(4)  # a position holds these, then shared, then own
_LOG_MEDIANS = (-0.8, 0.4, -4.5)
_HIGHEST_LOG = 2.0  # sharper picks than this would need shorter steps
_TRAJECTORIES, _LEAPS, _STEP = 4, 25, 0.23
_BURN_IN = 6


Posterior: TypeAlias = Any
"""The parts of a state whose layout includes `posterior_parts`."""


def posterior_parts(
    alleles: int, chromosomes: int, length: int, shown: int, memory: int
) -> dict[str, Any]:
    """Float arrays hold one vector for each entry. A cell is one allele of one chromosome.

    `alleles` counts those of all genes of one chromosome together.
    """
    cells = LANES * chromosomes * alleles
    coordinates = LANES * (SCALES + alleles) + cells
    return {
        "shrink": float,  # of the log of the shared scale
        "position": (float64, coordinates),
        "momentum": (float64, coordinates),
        "points": (float64, cells),  # at the current position
        "slopes": (float64, cells),  # of the log likelihood, by each cell's points
        "mean": (float64, cells),  # each cell's points, summed along the trajectories
        "utilities": (float64, 2 * shown * LANES),  # of one round, then their exponentials
        "rounds": (int64, memory, shown, length),  # offsets of cells' vectors; picks come first
        "picks": (int64, memory),  # how many
    }


@inline
def _exp(x: Word) -> Word:
    """(1 + x / 256)**256: close where it matters, quick, and the same on every CPU."""
    power = 1.0 + maximum(x, splat(-60.0)) * (1 / 256)
    for _ in range(8):
        power = power * power
    return power


@inline
def _log_scale(model: Posterior, which: int) -> Word:
    shrink = model.head.shrink if which == _SHARED else 0.0
    return load(model.position, which * LANES) + (_LOG_MEDIANS[which] - shrink)


@inline
def _scale(model: Posterior, which: int) -> Word:
    return _exp(minimum(_log_scale(model, which), _HIGHEST_LOG))


@helper
def fill_normal(out: Array, key: Word) -> None:
    """Nearly standard normal values: each is a sum of four uniform ones."""
    counters = counters_at(key, 0)
    for at in range(0, len(out), LANES):
        word = mix(counters)
        total = (word & 0xFFFF) + (word >> 16 & 0xFFFF) + (word >> 32 & 0xFFFF) + (word >> 48)
        store(out, at, (to_floats(total) - 2 * 0xFFFF) * (math.sqrt(3.0) / 0x10000))
        counters += STRIDE


@inline
def _add(array: Array, at: int, lanes: Word) -> None:
    store(array, at, load(array, at) + lanes)


@inline
def _add_round(model: Posterior, cells: Array, picks: int, sharpness: Word) -> Word:
    """Add one round's slopes, and return the slope by the log of its sharpness."""
    size, top, utilities = len(cells), splat(-math.inf), model.utilities
    for design in range(size):
        total = splat(0.0)
        for cell in cells[design]:
            total += load(model.points, cell)
        store(utilities, design * LANES, total * sharpness)
        top = maximum(top, total * sharpness)
    rest = splat(0.0)
    for design in range(size):
        weight = _exp(load(utilities, design * LANES) - top)
        store(utilities, (size + design) * LANES, weight)
        if design >= picks:
            rest += weight

    # With weights a and b on the picks and r on the rest, one pick has the chance a / (a + r),
    # and two have ab (a + b + 2r) / ((a + b + r)(a + r)(b + r)). These are its log's slopes.
    a = load(utilities, size * LANES)
    by_a = by_b = by_rest = -1.0 / (a + rest)
    if picks == 2:
        b = load(utilities, (size + 1) * LANES)
        either = 1.0 / (a + b + rest + rest)
        both = either - 1.0 / (a + b + rest)
        by_a, by_b = both + by_a, both - 1.0 / (b + rest)
        by_rest = by_rest + by_b + either

    by_sharpness = splat(0.0)
    for design in range(size):
        weight = load(utilities, (size + design) * LANES)
        slope = weight * by_rest if design >= picks else 1.0 + weight * (by_b if design else by_a)
        by_sharpness += slope * (load(utilities, design * LANES) - top)
        for cell in cells[design]:
            _add(model.slopes, cell, slope * sharpness)
    return by_sharpness


@helper
def _push(model: Posterior, seen: int, step: Word) -> None:
    """Add `step` times the gradient of the log posterior to the momentum."""
    position, momentum, width = model.position, model.momentum, model.head.alleles * LANES
    shared, own = SCALES * LANES, SCALES * LANES + width
    shared_scale, own_scale = _scale(model, _SHARED), _scale(model, _OWN)
    for first in range(0, len(model.points), width):
        for at in range(0, width, LANES):
            own_points = own_scale * load(position, own + first + at)
            store(model.points, first + at, shared_scale * load(position, shared + at) + own_points)
            store(model.slopes, first + at, splat(0.0))

    forgetting, by_forgetting = _scale(model, _FORGETTING), splat(0.0)
    for age in range(min(seen, len(model.rounds))):
        slot, fading = (seen - 1 - age) % len(model.rounds), forgetting * -float(age)
        by_forgetting += fading * _add_round(
            model, model.rounds[slot], model.picks[slot], _exp(fading)
        )

    by_shared = by_own = splat(0.0)
    for at in range(0, width, LANES):
        total = splat(0.0)
        for cell in range(at, len(model.points), width):
            slope, value = load(model.slopes, cell), load(position, own + cell)
            _add(momentum, own + cell, step * (slope * own_scale - value))
            total, by_own = total + slope, by_own + slope * value
        _add(momentum, shared + at, step * (total * shared_scale - load(position, shared + at)))
        by_shared += total * load(position, shared + at)
    for which, slope in enumerate((by_shared * shared_scale, by_own * own_scale, by_forgetting)):
        free = where(at_most(_log_scale(model, which), splat(_HIGHEST_LOG)), slope, splat(0.0))
        _add(momentum, which * LANES, step * (free - load(position, which * LANES)))


@inline
def _move(model: Posterior, step: Word) -> None:
    for at in range(0, len(model.position), LANES):
        _add(model.position, at, step * load(model.momentum, at))


@helper
def advance_chains(model: Posterior, seen: int, key: Word) -> None:
    """Move every chain on, given `seen` rounds. Leaves a sample in `points`, and their `mean`."""
    # A shared taste moves all chromosomes at once, so in long designs its prior is kept smaller.
    model.head.shrink = log(max(model.head.length / 20, 1.0))
    # The posterior narrows with more rounds, and with more genes that differ within each.
    narrowing = math.sqrt(math.sqrt(min(seen, len(model.rounds)) + model.rounds.shape[2] / 20))
    for at in range(len(model.mean)):
        model.mean[at] = 0.0
    for trajectory in range(_TRAJECTORIES):
        fill_normal(model.momentum, mix(key + uint64(trajectory)))
        spread = _scale(model, _SHARED) * math.sqrt(model.head.chromosomes) + _scale(model, _OWN)
        step = _STEP / (1.0 + spread * narrowing)
        for leap in range(_LEAPS):
            _move(model, step if leap else step * 0.5)
            _push(model, seen, step)
            if trajectory or leap >= _BURN_IN:
                for at in range(0, len(model.mean), LANES):
                    _add(
                        model.mean, at, load(model.points, at) / (_TRAJECTORIES * _LEAPS - _BURN_IN)
                    )
        _move(model, step * 0.5)
