"""The log likelihood of a taste, its gradient, and the diagonal of its Fisher information.

An answer is a set of contests: each design beats all those in lower tiers. It does so by the
utilities of `model` (1), or else by a slip, in which all m designs of the contest are alike:

    chance = (1 - slip) * odds / (odds + the lower tiers' odds) + slip / m                   (7)
    odds = exp(u * exp(-forgetting * the answer's age))                                      (8)

So where a taste has drifted, or is not of the model's shape, old answers explain less.
"""

import math
from typing import Any

from numba import uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.simd import LANES, load, maximum, minimum, splat, square_root, store
from fastiea.kernels.compiler.views import each_row
from fastiea.kernels.learning.model import (
    CENTRE,
    FORGETTING,
    OTHER_TILT,
    OWN,
    SLIP_CHANCE,
    SLOPE,
    SLOPES,
    SQUARED_BLUNTNESS,
    STEEPNESS,
    TILT,
    WEIGHT,
    WORK,
    Model,
    axes_of,
)
from fastiea.kernels.random.elementary import log_of_normal, nearest, quick_exp

# A design's vectors in `work`.
UTILITY, DISTANCE, LEAN, OTHER_LEAN, _SLOPED, ODDS = range(0, 6 * LANES, LANES)
_INVERSE, _SHARE, _BY_UTILITY, _CURVATURE = range(6 * LANES, WORK, LANES)


@inline
def add_to(array: Array, at: int, lanes: Any) -> None:
    """`array[at : at + LANES] += lanes`."""
    store(array, at, load(array, at) + lanes)


@inline
def bounded_exp(x: Any) -> Any:
    """`exp` for a vector of any floats."""
    return quick_exp(minimum(maximum(x, -600.0), 600.0))


@inline
def the_short_way_round(offset: Any, cyclic: float) -> Any:
    """A difference of levels, which on a circle is at most half a turn."""
    return offset - nearest(offset) if cyclic else offset


@inline
def offset_on(axis: Array, level: float, cyclic: float) -> Any:
    """From an axis's centre to a level. A gene that does not apply has none."""
    if math.isnan(level):
        return splat(0.0)
    return the_short_way_round(level - load(axis, CENTRE), cyclic)


@inline
def axes_utility(model: Model, taste: Array, levels: Array, work: Array) -> Any:
    """The slopes' part of (1), less the distance (2). Its parts are left in `work`."""
    if not model.head.axes:
        return splat(0.0)
    squares, cyclic = load(taste, SQUARED_BLUNTNESS), model.cyclic
    sloped = lean = other_lean = splat(0.0)
    for k, axis in enumerate(each_row(axes_of(model, taste))):
        level = levels[uint64(k)]
        if not math.isnan(level):
            offset = offset_on(axis, level, cyclic[uint64(k)])
            squares += load(axis, WEIGHT) * offset * offset
            lean += load(axis, TILT) * offset
            other_lean += load(axis, OTHER_TILT) * offset
            sloped += load(axis, SLOPE) * level
    distance = square_root(squares + lean * lean + other_lean * other_lean)
    store(work, DISTANCE, distance)
    store(work, LEAN, lean)
    store(work, OTHER_LEAN, other_lean)
    store(work, _SLOPED, sloped)
    return sloped - distance


@helper
def fill_odds(model: Model, slot: int, sharpness: Any) -> None:
    """The odds (8) of one observation's designs by `taste`, relative to the highest."""
    taste, work, top = model.taste, model.work, splat(-math.inf)
    for k in range(model.sizes[slot]):
        gained = lost = splat(0.0)
        changed = model.changed[slot, k]
        for change in range(model.changes[slot, k]):  # points count from the first design's
            gained += load(taste, changed[uint64(change), 0])
            lost += load(taste, changed[uint64(change), 1])
        utility = gained - lost + axes_utility(model, taste, model.levels[slot, k], work[k])
        store(work[k], UTILITY, utility)
        top = maximum(top, utility)
    for k in range(model.sizes[slot]):
        store(work[k], ODDS, quick_exp(maximum((load(work[k], UTILITY) - top) * sharpness, -300.0)))


@helper
def contests(model: Model, slot: int, valued: bool) -> Any:
    """The sum of the logs of (7), if it is to be `valued`; and its gradient by the slip.

    Each winner's share is left in `work`, less the part of it that a slip explains.
    """
    work, slip = (
        model.work,
        splat(0.0) if slot == model.head.trusted else load(model.taste, SLIP_CHANCE),
    )
    lower = below = value = splat(0.0)
    for k in range(model.sizes[slot] - 1, -1, -1):
        odds, share, luck = load(work[k], ODDS), model.shares[slot, k], model.lucks[slot, k]
        lower = below if model.ends_tier[slot, k] else lower
        below += odds
        if share:
            inverse = 1.0 / (odds + lower)
            by_taste = odds * inverse
            chance = (1.0 - slip) * by_taste + slip * luck
            by_chance = share / chance
            store(work[k], _INVERSE, inverse)
            store(work[k], _SHARE, by_chance * (1.0 - slip) * by_taste)
            if slot != model.head.trusted:
                add_to(model.by_taste, SLIP_CHANCE, by_chance * (luck - by_taste))
            if valued:
                value += log_of_normal(chance) * share
    return value


@inline
def _by_utilities(model: Model, slot: int, sharpness: Any, curved: bool) -> Any:
    """The gradient by each design's utility. Returns that by the log of the sharpness."""
    work = model.work
    # A design is a rival in the contest of each one in a higher tier.
    above = so_far = above_squared = so_far_squared = by_sharpness = splat(0.0)
    for k in range(model.sizes[slot]):
        odds, won = load(work[k], ODDS), model.shares[slot, k] > 0
        share = load(work[k], _SHARE) if won else splat(0.0)
        inverse = load(work[k], _INVERSE) if won else splat(0.0)
        expected_wins = odds * (above + inverse * share)
        by_utility = (share - expected_wins) * sharpness
        store(work[k], _BY_UTILITY, by_utility)
        by_sharpness += by_utility * load(work[k], UTILITY)
        so_far += inverse * share
        if curved:
            squared = inverse * inverse * share
            variance = maximum(expected_wins - odds * odds * (above_squared + squared), 0.0)
            store(work[k], _CURVATURE, variance * sharpness * sharpness)
            so_far_squared += squared
        if model.ends_tier[slot, k]:
            above, above_squared = so_far, so_far_squared
    return by_sharpness


@inline
def pull_on(axis: Array, offset: Any, work: Array) -> Any:
    """Half the gradient of a design's squared distance (2) by its offset on one axis."""
    leans = load(axis, TILT) * load(work, LEAN) + load(axis, OTHER_TILT) * load(work, OTHER_LEAN)
    return load(axis, WEIGHT) * offset + leans


@inline
def _add_gradient(model: Model, slot: int) -> None:
    """Pass the gradient by the utilities on to the taste, through (1) and (2)."""
    by_taste, size, levels = model.by_taste, model.sizes[slot], model.levels[slot]
    axes, by_axes = axes_of(model, model.taste), axes_of(model, by_taste)
    leaning = other_leaning = splat(0.0)
    for design in range(size):
        work, changed = model.work[design], model.changed[slot, design]
        by_utility = load(work, _BY_UTILITY)
        for change in range(model.changes[slot, design]):
            add_to(by_taste, changed[uint64(change), 0], by_utility)
            add_to(by_taste, changed[uint64(change), 1], 0.0 - by_utility)
        if len(axes):
            by_squares = by_utility * -0.5 / load(work, DISTANCE)
            store(work, _SHARE, by_squares)  # in place of what has been used
            add_to(by_taste, SQUARED_BLUNTNESS, by_squares)
            leaning += by_squares * load(work, LEAN)
            other_leaning += by_squares * load(work, OTHER_LEAN)
    for k, axis in enumerate(each_row(axes)):
        by_axis, cyclic = by_axes[uint64(k)], model.cyclic[uint64(k)]
        by_offset = by_weight = by_slope = by_tilt = by_other_tilt = splat(0.0)
        for design in range(size):
            work, level = model.work[uint64(design)], levels[uint64(design), uint64(k)]
            if math.isnan(level):  # its leans do not move with this centre
                add_to(by_axis, CENTRE, load(work, _SHARE) * pull_on(axis, splat(0.0), work) * 2.0)
                continue
            offset = offset_on(axis, level, cyclic)
            pull = load(work, _SHARE) * offset
            by_offset, by_weight = by_offset + pull, by_weight + pull * offset
            by_tilt += pull * load(work, LEAN)
            by_other_tilt += pull * load(work, OTHER_LEAN)
            by_slope += load(work, _BY_UTILITY) * level
        tilted = leaning * load(axis, TILT) + other_leaning * load(axis, OTHER_TILT)
        add_to(by_axis, CENTRE, (by_offset * load(axis, WEIGHT) + tilted) * -2.0)
        add_to(by_axis, WEIGHT, by_weight)
        add_to(by_axis, SLOPE, by_slope)
        add_to(by_axis, TILT, by_tilt * 2.0)
        add_to(by_axis, OTHER_TILT, by_other_tilt * 2.0)


@inline
def _add_square(array: Array, at: int, curvature: Any, change: Any) -> None:
    add_to(array, at, curvature * change * change)


@inline
def _axis_changes(axis: Array, level: float, cyclic: float, work: Array) -> tuple[Any, ...]:
    """How much a design's utility moves with each number of an axis.

    For the weight, that is with its root and per unit of that.
    """
    offset, inverse = offset_on(axis, level, cyclic), 1.0 / load(work, DISTANCE)
    reach = offset * inverse
    pull = pull_on(axis, offset, work) * inverse
    return pull, offset * reach, offset, load(work, LEAN) * reach, load(work, OTHER_LEAN) * reach


@helper
def _add_curvatures(model: Model, slot: int, fading: Any) -> None:
    """Fisher's information, with the first design standing in for the mean of them all.

    That of the scales goes straight into `mass`.
    """
    curvatures, mass, first, levels = (
        model.curvatures,
        model.mass,
        model.work[0],
        model.levels[slot],
    )
    for design in range(1, model.sizes[slot]):
        work, changed = model.work[design], model.changed[slot, design]
        curvature, lead = load(work, _CURVATURE), load(work, UTILITY) - load(first, UTILITY)
        for change in range(model.changes[slot, design]):
            add_to(curvatures, changed[uint64(change), 0], curvature)
            add_to(curvatures, changed[uint64(change), 1], curvature)
        _add_square(mass, FORGETTING * LANES, curvature, lead * fading)
        if model.head.axes:
            farther = load(work, DISTANCE) - load(first, DISTANCE)
            higher = load(work, _SLOPED) - load(first, _SLOPED)
            blunter = 1.0 / load(work, DISTANCE) - 1.0 / load(first, DISTANCE)
            lead = lead + farther - higher
            _add_square(mass, STEEPNESS * LANES, curvature, farther)
            _add_square(mass, SLOPES * LANES, curvature, higher)
            _add_square(curvatures, SQUARED_BLUNTNESS, curvature, blunter)
        _add_square(mass, OWN * LANES, curvature, lead)
        for k, axis in enumerate(each_row(axes_of(model, model.taste))):
            own = _axis_changes(axis, levels[design, k], model.cyclic[k], work)
            firsts = _axis_changes(axis, levels[0, k], model.cyclic[k], first)
            for part in range(len(own)):
                row = axes_of(model, curvatures)[k]
                _add_square(row, part * LANES, curvature, own[part] - firsts[part])


VALUE, GRADIENT, CURVATURE = 1, 2, 4  # what is wanted


@helper
def log_likelihood(model: Model, forgetting: Any, wanted: int) -> tuple[Any, Any]:
    """Of `taste`; and its gradient by the log of `forgetting`. Adds to `by_taste`, `curvatures`."""
    value = by_forgetting = splat(0.0)
    for slot in range(min(model.head.recorded, model.head.memory)):
        fading = forgetting * float(model.rounds[slot] - model.head.round)
        sharpness = bounded_exp(fading)
        fill_odds(model, slot, sharpness)
        value += contests(model, slot, wanted & VALUE != 0)
        if wanted & GRADIENT:
            by_forgetting += fading * _by_utilities(model, slot, sharpness, wanted & CURVATURE != 0)
            _add_gradient(model, slot)
        if wanted & CURVATURE:
            _add_curvatures(model, slot, fading)
    return value, by_forgetting
