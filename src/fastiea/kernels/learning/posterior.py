"""The model's log posterior, its gradient, and the diagonal of its curvature.

An answer is a Plackett-Luce ranking: each design beats all those in lower tiers, with odds
exp(utility). An answer of age t counts with its utilities shrunk by exp(-forgetting * t), so where
a taste has drifted, or is not of the model's shape, old answers explain less. `reference.learner`
has the same density, literally.
"""

import math
from typing import Any

from numba import int64, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import helper, inline, kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import LANES, load, maximum, minimum, splat, square_root, store
from fastiea.kernels.learning.model import (
    BLUNTNESS,
    CEILINGS,
    COHESION,
    DISPARITY,
    FORGETTING,
    MODEL,
    OWN,
    PER_AXIS,
    SCALES,
    SHARED,
    STEEPNESS,
    WIDTHS,
    Model,
    centres_start,
)
from fastiea.kernels.random.elementary import log_of_normal, nearest, quick_exp

CENTRE_PRECISION = 10.0  # about the middle of the range

# A design's vectors in `work`.
_POINTS, _ROOT, _ODDS, _INVERSE, _SLOPE, _CURVATURE, _LEAN, _OTHER_LEAN = range(0, 8 * LANES, LANES)


@inline
def add_to(array: Array, at: int, lanes: Any) -> None:
    """`array[at : at + LANES] += lanes`."""
    store(array, at, load(array, at) + lanes)


@inline
def _exp(x: Any) -> Any:
    return quick_exp(minimum(maximum(x, -600.0), 600.0))


@inline
def _scale(model: Model, which: int) -> tuple[Any, Any]:
    """A scale, and the slope of its log by its coordinate."""
    free = _exp(load(model.position, which * LANES) * WIDTHS[which] + model.medians[which])
    slack = 1.0 / (1.0 + free * (1.0 / CEILINGS[which]))
    return free * slack, slack * WIDTHS[which]


@inline
def _tilt(model: Model, at: int) -> float:
    """A circle has none, since it would tear the utility where the short way turns round."""
    return model.head.tilt * (1.0 - model.cyclic[at // LANES])


@helper
def fill_taste(model: Model) -> None:
    """Work out `taste` from `position`."""
    position, taste, width = model.position, model.taste, model.head.alleles * LANES
    shared, own, cells = SCALES * LANES, SCALES * LANES + width, centres_start(model)
    shared_scale, own_scale = _scale(model, SHARED)[0], _scale(model, OWN)[0]
    for first in range(0, cells, max(width, 1)):
        for at in range(0, width, LANES):
            points = own_scale * load(position, own + first + at)
            store(taste, first + at, points + shared_scale * load(position, shared + at))
    steepness, disparity = _scale(model, STEEPNESS)[0], _scale(model, DISPARITY)[0]
    axes, root = len(model.axes) * LANES, square_root(steepness)
    for at in range(cells, cells + axes, LANES):
        slope = root * _exp(load(position, own + at + axes) * disparity * 0.5)
        store(taste, at, load(position, own + at))
        store(taste, at + axes, slope * slope)
        for tilt in (at + 2 * axes, at + 3 * axes):
            store(taste, tilt, slope * _tilt(model, at - cells) * load(position, own + tilt))
    bluntness = _scale(model, BLUNTNESS)[0]
    store(taste, cells + PER_AXIS * axes, bluntness * bluntness)


@inline
def _way(level: float, centre: Any, cyclic: float) -> Any:
    way = level - centre
    return way - nearest(way) if cyclic else way


@inline
def distance(model: Model, taste: Array, levels: Array) -> tuple[Any, Any, Any]:
    """From the ideal point of a taste; and the sums along its two tilts."""
    start, stride = centres_start(model), len(levels) * LANES
    squares, lean, other_lean = load(taste, start + PER_AXIS * stride), splat(0.0), splat(0.0)
    for axis, level in enumerate(levels):
        at = start + axis * LANES
        way = _way(level, load(taste, at), model.cyclic[axis])
        squares += load(taste, at + stride) * way * way
        lean += load(taste, at + 2 * stride) * way
        other_lean += load(taste, at + 3 * stride) * way
    root = square_root(squares + lean * lean + other_lean * other_lean) if stride else splat(1.0)
    return root, lean, other_lean


@inline
def _score_designs(model: Model, slot: int) -> None:
    """Each design's points, relative to the first's, and its distance from the ideal."""
    taste = model.taste
    for k in range(model.sizes[slot]):
        gained = lost = splat(0.0)
        changed, levels = model.changed[slot, k], model.levels[slot, k]
        for change in range(model.changes[slot, k]):
            gained += load(taste, changed[uint64(change), 0])
            lost += load(taste, changed[uint64(change), 1])
        store(model.work[k], _POINTS, gained - lost)
        root, lean, other_lean = distance(model, taste, levels)
        store(model.work[k], _ROOT, root)
        store(model.work[k], _LEAN, lean)
        store(model.work[k], _OTHER_LEAN, other_lean)


@inline
def _utility(work: Array) -> Any:
    return load(work, _POINTS) - load(work, _ROOT)


@inline
def _rank(model: Model, slot: int, sharpness: Any, fully: bool) -> Any:
    """The slope of one answer's log likelihood by each design's utility.

    If `fully`, also the curvatures, and it returns the log likelihood.
    """
    work, size, top = model.work, model.sizes[slot], splat(-math.inf)
    for k in range(size):
        top = maximum(top, _utility(work[k]))
    lower = below = value = splat(0.0)
    for k in range(size - 1, -1, -1):
        odds = quick_exp(maximum((_utility(work[k]) - top) * sharpness, -300.0))
        lower = below if model.ends_tier[slot, k] else lower
        below += odds
        store(work[k], _ODDS, odds)
        if model.shares[slot, k]:
            inverse = 1.0 / (odds + lower)
            store(work[k], _INVERSE, inverse)
            if fully:
                value += log_of_normal(odds * inverse) * model.shares[slot, k]
    # A design is a rival in the contest of each one in a higher tier.
    above = so_far = above_squared = so_far_squared = splat(0.0)
    for k in range(size):
        odds, share = load(work[k], _ODDS), model.shares[slot, k]
        inverse = load(work[k], _INVERSE) if share else splat(0.0)
        wins = odds * (above + inverse * share)
        store(work[k], _SLOPE, (share - wins) * sharpness)
        so_far += inverse * share
        if fully:
            squared = inverse * inverse * share
            variance = maximum(wins - odds * odds * (above_squared + squared), 0.0)
            store(work[k], _CURVATURE, variance * sharpness * sharpness)
            so_far_squared += squared
        if model.ends_tier[slot, k]:
            above, above_squared = so_far, so_far_squared
    return value


@inline
def _add_slopes(model: Model, slot: int) -> Any:
    """Pass the designs' slopes on to the taste, and return the slope by the log sharpness."""
    work, slopes, size, axes = model.work, model.slopes, model.sizes[slot], len(model.axes)
    start, stride = centres_start(model), axes * LANES
    by_sharpness = leaning = other_leaning = splat(0.0)
    for k in range(size):
        slope, changed = load(work[k], _SLOPE), model.changed[slot, k]
        by_sharpness += slope * _utility(work[k])
        for change in range(model.changes[slot, k]):
            add_to(slopes, changed[uint64(change), 0], slope)
            add_to(slopes, changed[uint64(change), 1], 0.0 - slope)
        if axes:
            slope = slope / load(work[k], _ROOT)
            store(work[k], _SLOPE, slope)
            add_to(slopes, start + PER_AXIS * stride, slope)
            leaning += slope * load(work[k], _LEAN)
            other_leaning += slope * load(work[k], _OTHER_LEAN)
    taste = model.taste
    for axis in range(axes):
        at = start + axis * LANES
        by_centre = by_weight = by_tilt = by_other_tilt = splat(0.0)
        for k in range(size):
            way = _way(model.levels[slot, k, axis], load(taste, at), model.cyclic[axis])
            pull = load(work[k], _SLOPE) * way
            by_centre, by_weight = by_centre + pull, by_weight + pull * way
            by_tilt += pull * load(work[k], _LEAN)
            by_other_tilt += pull * load(work[k], _OTHER_LEAN)
        tilted = leaning * load(taste, at + 2 * stride) + other_leaning * load(
            taste, at + 3 * stride
        )
        add_to(slopes, at, by_centre * load(taste, at + stride) + tilted)
        add_to(slopes, at + stride, by_weight)
        add_to(slopes, at + 2 * stride, by_tilt)
        add_to(slopes, at + 3 * stride, by_other_tilt)
    return by_sharpness


@inline
def _axis_slopes(model: Model, slot: int, k: int, axis: int, inverse: Any) -> tuple[Any, ...]:
    """Of one design's distance: by an axis's centre, the log of its weight, and its tilts."""
    taste, at, stride = model.taste, centres_start(model) + axis * LANES, len(model.axes) * LANES
    way = _way(model.levels[slot, k, axis], load(taste, at), model.cyclic[axis])
    lean, other = load(model.work[k], _LEAN) * inverse, load(model.work[k], _OTHER_LEAN) * inverse
    pull = load(taste, at + stride) * way * inverse
    tilted = lean * load(taste, at + 2 * stride) + other * load(taste, at + 3 * stride)
    return pull + tilted, (pull + tilted) * way * 0.5, lean * way, other * way


@inline
def _add_curvatures(model: Model, slot: int, fading: Any) -> None:
    """Fisher's information, with the first design standing in for the mean of them all."""
    work, curvatures, axes = model.work, model.curvatures, len(model.axes)
    start, first_root = centres_start(model), load(work[0], _ROOT)
    first_inverse = 1.0 / first_root
    for k in range(1, model.sizes[slot]):
        curvature, changed = load(work[k], _CURVATURE), model.changed[slot, k]
        for change in range(model.changes[slot, k]):
            add_to(curvatures, changed[uint64(change), 0], curvature)
            add_to(curvatures, changed[uint64(change), 1], curvature)
        points, inverse = load(work[k], _POINTS), 1.0 / load(work[k], _ROOT)
        farther, blunter = load(work[k], _ROOT) - first_root, inverse - first_inverse
        for which, lead in (
            (OWN, points),
            (STEEPNESS, farther * 0.5),
            (FORGETTING, (points - farther) * fading),
        ):
            add_to(model.inertia, which * LANES, curvature * lead * lead)
        add_to(curvatures, start + PER_AXIS * axes * LANES, curvature * blunter * blunter)
        for axis in range(axes):
            own, first = (
                _axis_slopes(model, slot, k, axis, inverse),
                _axis_slopes(model, slot, 0, axis, first_inverse),
            )
            for part in range(PER_AXIS):
                apart = own[part] - first[part]
                add_to(curvatures, start + (part * axes + axis) * LANES, curvature * apart * apart)


@inline
def _centre_priors(model: Model, first: int) -> Any:
    """Add the gradient of the centres' prior, and return its log.

    Each is normal about the middle, or uniform on a circle, and `cohesion` draws the centres of one
    gene together across the chromosomes.
    """
    position, gradient, chromosomes = model.position, model.gradient, model.head.chromosomes
    (cohesion, by_log), stride, value = (
        _scale(model, COHESION),
        model.head.ordered * LANES,
        splat(0.0),
    )
    scatter = splat(0.0)
    for gene in range(model.head.ordered):
        cyclic, start = model.cyclic[gene], first + gene * LANES
        lead, mean = load(position, start), splat(0.0)
        for at in range(start, start + chromosomes * stride, stride):
            mean += _way(load(position, at), lead, cyclic) * (1.0 / chromosomes)
        for at in range(start, start + chromosomes * stride, stride):
            apart = _way(load(position, at), lead, cyclic) - mean
            off_middle = (load(position, at) - 0.5) * (1.0 - cyclic)
            add_to(gradient, at, 0.0 - (off_middle * CENTRE_PRECISION + apart * cohesion))
            value, scatter = (
                value - off_middle * off_middle * (CENTRE_PRECISION / 2),
                scatter + apart * apart,
            )
    freedom, tightness = (chromosomes - 1) * model.head.ordered / 2, cohesion + CENTRE_PRECISION
    add_to(gradient, COHESION * LANES, (freedom / tightness - scatter * 0.5) * cohesion * by_log)
    return value - cohesion * scatter * 0.5 + log_of_normal(tightness) * freedom


@inline
def _chain_rule(model: Model, by_forgetting: Any) -> Any:
    """Turn the taste's slopes into the position's gradient; add the priors, and return them."""
    position, gradient, slopes, taste = model.position, model.gradient, model.slopes, model.taste
    width, cells, axes = model.head.alleles * LANES, centres_start(model), len(model.axes) * LANES
    shared, own = SCALES * LANES, SCALES * LANES + width
    shared_scale, own_scale = _scale(model, SHARED)[0], _scale(model, OWN)[0]
    by_shared = by_own = by_steepness = squares = splat(0.0)
    for at in range(0, width, LANES):
        total, value = splat(0.0), load(position, shared + at)
        for cell in range(at, cells, width):
            slope, own_value = load(slopes, cell), load(position, own + cell)
            store(gradient, own + cell, slope * own_scale - own_value)
            total, by_own = total + slope, by_own + slope * own_value
            squares += own_value * own_value
        store(gradient, shared + at, total * shared_scale - value)
        by_shared, squares = by_shared + total * value, squares + value * value
    disparity, by_disparity = _scale(model, DISPARITY)[0], splat(0.0)
    for at in range(cells, cells + axes, LANES):
        weight, value = load(taste, at + axes), load(position, own + at + axes)
        by_weight, tilt_scale = (
            load(slopes, at + axes) * weight,
            square_root(weight) * _tilt(model, at - cells),
        )
        for tilt in (at + 2 * axes, at + 3 * axes):
            drawn = load(position, own + tilt)
            store(gradient, own + tilt, 0.0 - (load(slopes, tilt) * tilt_scale + drawn))
            by_weight, squares = (
                by_weight + load(slopes, tilt) * load(taste, tilt),
                squares + drawn * drawn,
            )
        by_weight = by_weight * -0.5
        store(gradient, own + at, load(slopes, at))
        store(gradient, own + at + axes, by_weight * disparity - value)
        by_steepness, by_disparity = by_steepness + by_weight, by_disparity + by_weight * value
        squares += value * value
    by_bluntness = 0.0 - load(slopes, cells + PER_AXIS * axes) * load(
        taste, cells + PER_AXIS * axes
    )
    by_logs = (
        by_shared * shared_scale,
        by_own * own_scale,
        by_forgetting,
        by_steepness,
        by_bluntness,
        splat(0.0),
        by_disparity * disparity,
    )
    for which, slope in enumerate(by_logs):
        value = load(position, which * LANES)
        store(gradient, which * LANES, slope * _scale(model, which)[1] - value)
        squares += value * value
    return (_centre_priors(model, own + cells) if axes else splat(0.0)) - squares * 0.5


@inline
def _finish_inertia(model: Model) -> None:
    """The curvature of each coordinate: its prior's, and what the answers add."""
    inertia, curvatures, taste = model.inertia, model.curvatures, model.taste
    width, cells, axes = model.head.alleles * LANES, centres_start(model), len(model.axes) * LANES
    shared, own = SCALES * LANES, SCALES * LANES + width
    shared_scale, own_scale = _scale(model, SHARED)[0], _scale(model, OWN)[0]
    for at in range(0, width, LANES):
        total = splat(0.0)
        for cell in range(at, cells, width):
            store(inertia, own + cell, 1.0 + load(curvatures, cell) * own_scale * own_scale)
            total += load(curvatures, cell)
        store(inertia, shared + at, 1.0 + total * shared_scale * shared_scale)
    disparity = _scale(model, DISPARITY)[0]
    prior = CENTRE_PRECISION + _scale(model, COHESION)[0] * min(model.head.chromosomes - 1, 1)
    for at in range(cells, cells + axes, LANES):
        store(inertia, own + at, prior + load(curvatures, at))
        by_weight, value = (
            load(curvatures, at + axes) * disparity * disparity,
            load(model.position, own + at + axes),
        )
        store(inertia, own + at + axes, 1.0 + by_weight)
        add_to(inertia, DISPARITY * LANES, by_weight * value * value)
        tilt_variance = load(taste, at + axes) * _tilt(model, at - cells) * model.head.tilt
        for tilt in (at + 2 * axes, at + 3 * axes):
            store(inertia, own + tilt, 1.0 + load(curvatures, tilt) * tilt_variance)
    blunt = load(taste, cells + PER_AXIS * axes)
    store(inertia, SHARED * LANES, load(inertia, OWN * LANES))
    store(inertia, BLUNTNESS * LANES, load(curvatures, cells + PER_AXIS * axes) * blunt * blunt)
    store(inertia, COHESION * LANES, splat((model.head.chromosomes - 1) * model.head.ordered / 2))
    for which in range(SCALES):
        by_log = _scale(model, which)[1]
        store(inertia, which * LANES, 1.0 + load(inertia, which * LANES) * by_log * by_log)


GRADIENT, VALUE, INERTIA = range(3)  # how much `evaluate` works out


@helper
def evaluate(model: Model, wanted: int) -> Any:
    """Fill `taste` and `gradient`; from VALUE on return the log posterior, up to a constant."""
    fill_taste(model)
    for at in range(0, len(model.slopes), LANES):
        store(model.slopes, at, splat(0.0))
    if wanted == INERTIA:
        for at in range(0, len(model.curvatures), LANES):
            store(model.curvatures, at, splat(0.0))
        for at in range(0, SCALES * LANES, LANES):
            store(model.inertia, at, splat(0.0))
    forgetting, by_forgetting, value = _scale(model, FORGETTING)[0], splat(0.0), splat(0.0)
    for slot in range(min(model.head.recorded, model.head.memory)):
        fading = forgetting * float(model.rounds[slot] - model.head.round)
        _score_designs(model, slot)
        value += _rank(model, slot, _exp(fading), wanted != GRADIENT)
        by_forgetting += fading * _add_slopes(model, slot)
        if wanted == INERTIA:
            _add_curvatures(model, slot, fading)
    if wanted == INERTIA:
        _finish_inertia(model)
    return value + _chain_rule(model, by_forgetting)


@kernel
def log_posterior(state: Array, out: Array) -> None:
    """`evaluate`, for checks: a value for each chain, with their gradients left in the state."""
    store(out, 0, evaluate(parts_of(MODEL, state), int64(VALUE)))
