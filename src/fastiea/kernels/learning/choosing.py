"""From the posterior to a round that is worth asking about, within the rules, locks and limits.

`parts` is the learner's state, and a design is a flat row.
"""

import math
from typing import Any

from numba import int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import LANES, load, maximum, minimum, splat, store, sum_floats
from fastiea.kernels.compiler.views import each_row
from fastiea.kernels.designs.operators import copy_row
from fastiea.kernels.designs.rules import keeps_rules, make_proper
from fastiea.kernels.learning.guessing import appraise, change_labels, sampled
from fastiea.kernels.learning.levels import measure, place
from fastiea.kernels.learning.likelihood import axes_utility, the_short_way_round
from fastiea.kernels.learning.model import (
    AXIS,
    CENTRE,
    SLOPE,
    SQUARED_BLUNTNESS,
    WEIGHT,
    Model,
)
from fastiea.kernels.learning.state import SAMPLES
from fastiea.kernels.random.splitmix import advance, to_index, to_unit

SPARE_CANDIDATES = 32
_FAR_BELOW = -1e6  # any utility, so that a first design is chosen by its mean

# Labels stay within a few genes of the pick. That keeps the search a sound hill-climber where the
# model is wrong, and makes each comparison easier to learn from.
_MOST_CHANGES = 7
_COOLEST = 0.2  # the least share of a sample's departure from the mean that labels follow

# Levels move by a share of the difference between two samples. In many dimensions, a whole one
# would lie so far out that it lost for certain.
_REACH, _LONGEST_REACH, _PAIR_REACH = 1.2, 0.5, 0.36
_FELT, _MOST_STRETCH = 2.0, 3.0  # logits by which a step should change the utility
_PAIR_LOSS = 3.0  # logits by which a mirrored pair may be expected to fall short of the guess
_OVERSHOOT = 0.2  # past its bounds, where a favourite level may lie


@inline
def _favourite_level(model: Model, sample: int, axis: int) -> float:
    """About where one sample's utility peaks on an axis: its centre, moved up any slope."""
    samples = model.samples
    at = samples.shape[1] - (model.head.axes - axis) * AXIS
    bluntness = math.sqrt(sampled(samples, sample, SQUARED_BLUNTNESS)) + 1.0
    slope, weight = sampled(samples, sample, at + SLOPE), sampled(samples, sample, at + WEIGHT)
    level = sampled(samples, sample, at + CENTRE) + slope * bluntness / (weight + 1e-9)
    return min(max(level, model.bounds[axis, 0] - _OVERSHOOT), model.bounds[axis, 1] + _OVERSHOOT)


@inline
def _step_levels(parts: Any, model: Model, sample: int, other: int, reach: float) -> None:
    """From the peak, a share of the way between two samples' favourites, into `levels`."""
    for axis in range(model.head.axes):
        apart = _favourite_level(model, sample, axis) - _favourite_level(model, other, axis)
        parts.levels[axis] = parts.peak[axis] + reach * the_short_way_round(
            apart, model.cyclic[axis]
        )


@helper
def _usual_reach(parts: Any, model: Model, size: int, rng: Stream) -> float:
    """A share of the posterior's width, but enough that a noisy person can tell the difference."""
    reach = min(_REACH / math.sqrt(model.head.axes), _LONGEST_REACH if size > 2 else _PAIR_REACH)
    squares = splat(0.0)
    for taste in each_row(model.samples):
        sample, other = to_index(advance(rng), SAMPLES), to_index(advance(rng), SAMPLES)
        _step_levels(parts, model, sample, other, reach)
        change = axes_utility(model, taste, parts.levels, model.work[0])
        change = change - axes_utility(model, taste, parts.peak, model.work[0])
        squares += minimum(change * change, 4 * _FELT * _FELT)
    felt = math.sqrt(sum_floats(squares) / SAMPLES)
    return reach * min(max(_FELT / (felt + 1e-9), 1.0), _MOST_STRETCH)


@helper
def _propose(
    parts: Any, model: Model, rules: Any, design: Array, reach: float, rng: Stream
) -> bool:
    """Vary the guess and the pick as widely as the posterior; False if that breaks a rule."""
    sample, other = to_index(advance(rng), SAMPLES), to_index(advance(rng), SAMPLES)
    boldness, variety = to_unit(advance(rng)), to_unit(advance(rng))
    reach *= 0.6 + 0.8 * boldness
    changes = 1 + int64(_MOST_CHANGES * variety * variety)
    heat = _COOLEST + (1 - _COOLEST) * boldness
    for attempt in range(3):
        copy_row(parts.pick, design)
        if model.head.axes:
            _step_levels(parts, model, sample, other, reach)
            place(model, rules, parts.levels, design)
        change_labels(parts, model, rules, design, sample, heat, changes, attempt > 0)
        make_proper(rules, design, rng)
        if keeps_rules(rules, design):
            return True
        reach *= -0.7
    return False


@helper
def propose_candidates(parts: Any, model: Model, rules: Any, size: int, rng: Stream) -> int:
    """List and appraise the guess and variations of it, and count them."""
    candidates, count = parts.candidates, 1
    copy_row(parts.guess, candidates[0])
    if rules.head.limited:
        make_proper(rules, candidates[0], rng)
    levels = parts.levels[: model.head.axes]
    measure(model, candidates[0], model.cells[0], levels)
    for axis, level in enumerate(levels):  # the rules or limits may have held it back
        parts.peak[axis] = parts.peak[axis] if math.isnan(level) else level
    reach = _usual_reach(parts, model, size, rng) if model.head.axes else 0.0
    for _ in range(len(candidates) - 1):
        count += _propose(parts, model, rules, candidates[count], reach, rng)
    for k in range(count):
        appraise(parts, model, model.samples, candidates[k], parts.worths[k])
    return count


@inline
def _promise(worths: Array, highest: Array) -> float:
    """What a design adds to the expected utility of the round's best, summed over the samples."""
    total = splat(0.0)
    for at in range(0, SAMPLES, LANES):
        total += maximum(load(worths, at) - load(highest, at), 0.0)
    return sum_floats(total)


@inline
def _include(highest: Array, worths: Array) -> None:
    for at in range(0, SAMPLES, LANES):
        store(highest, at, maximum(load(highest, at), load(worths, at)))


@helper
def fill_round(parts: Any, model: Model, rows: Array, kept: int, count: int) -> None:
    """After the `kept` rows, in turn the one of `count` candidates that promises the most."""
    candidates, worths, highest = parts.candidates, parts.worths, parts.highest
    highest[:] = _FAR_BELOW
    for design in each_row(rows[:kept]):
        appraise(parts, model, model.samples, design, parts.scratch)
        _include(highest, parts.scratch)
    for row in range(kept, len(rows)):
        chosen, most = 0, -math.inf
        for k in range(count):
            promise = _promise(worths[k], highest)
            chosen, most = unpredictable(promise > most, k, chosen), max(promise, most)
        copy_row(candidates[chosen], rows[row])
        _include(highest, worths[chosen])
        count = max(count - 1, 0)
        copy_row(candidates[count], candidates[chosen])
        copy_row(worths[count], worths[chosen])


@helper
def mirror(parts: Any, model: Model, rules: Any, rows: Array, rng: Stream) -> None:
    """Turn a pair of the guess and a rival into two designs that face each other across the guess.

    The answer then halves the posterior, and depends little on how steeply the utility falls. But
    it cannot show that both are poor, so they are kept near. The rules may leave the pair as it is.
    """
    loss = appraise(parts, model, model.samples, rows[0], parts.scratch)
    loss -= appraise(parts, model, model.samples, rows[1], parts.scratch)
    share = _PAIR_LOSS / max(loss, _PAIR_LOSS)
    copy_row(rows[1], parts.candidates[0])
    for row, side in enumerate((-share, share)):
        measure(model, parts.candidates[0], model.cells[0], parts.levels)
        for axis, level in enumerate(parts.levels):
            apart = the_short_way_round(level - parts.peak[axis], model.cyclic[axis])
            parts.levels[axis] = parts.peak[axis] + (0.0 if math.isnan(level) else side * apart)
        copy_row(rows[row], parts.trial)
        place(model, rules, parts.levels, parts.trial)
        make_proper(rules, parts.trial, rng)
        if keeps_rules(rules, parts.trial):
            copy_row(parts.trial, rows[row])
