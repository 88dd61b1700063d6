"""From the posterior to the design of highest expected utility, within the rules and locks.

`parts` is the learner's state, and a design is a flat row. `samples` has a row for each eight
tastes, so one row that repeats one taste gives the favourite of that taste.
"""

import math
from typing import Any

from numba import int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import (
    LANES,
    load,
    maximum,
    splat,
    store,
    sum_floats,
)
from fastiea.kernels.compiler.views import each_row
from fastiea.kernels.designs.decoding import has_conditions
from fastiea.kernels.designs.kinds import is_scale, levels_to, onto_scale
from fastiea.kernels.designs.operators import copy_row
from fastiea.kernels.designs.replacing import nudge
from fastiea.kernels.designs.rules import FREE, gene_of, keeps_rules
from fastiea.kernels.learning.levels import measure, place
from fastiea.kernels.learning.likelihood import (
    DISTANCE,
    LEAN,
    OTHER_LEAN,
    add_to,
    axes_utility,
    offset_on,
    pull_on,
)
from fastiea.kernels.learning.model import (
    OTHER_TILT,
    SLOPE,
    TILT,
    WEIGHT,
    Model,
    axes_of,
    is_wide,
)
from fastiea.kernels.random.splitmix import advance, to_index, to_unit

_SWEEPS, _GUESS_CHANGES = 4, 20  # over the axes; and of label, from the pick
_CLIMBS, _FIRST_CLIMBS = 16, 160  # tries for each gene, up to 20: from a pick, and from anywhere


@helper
def appraise(parts: Any, model: Model, samples: Array, design: Array, out: Array) -> float:
    """Write a design's utility by each sample, and return their mean."""
    cells, total = model.cells[0], splat(0.0)
    measure(model, design, cells, parts.levels[: model.head.axes])
    for k, taste in enumerate(each_row(samples)):
        utility = axes_utility(model, taste, parts.levels, model.work[0])
        for cell in cells:
            utility += load(taste, cell)
        store(out, k * LANES, utility)
        total += utility
    return sum_floats(total) / (LANES * len(samples))


@inline
def sampled(samples: Array, sample: int, vector: int) -> float:
    """One number of one sample, given where its vector lies in a taste."""
    return samples[uint64(sample // LANES), uint64(vector + sample % LANES)]


@helper
def _average(parts: Any, samples: Array) -> None:
    """The mean of each number of a taste."""
    for k in range(len(parts.mean)):
        total = splat(0.0)
        for taste in each_row(samples):
            total += load(taste, k * LANES)
        parts.mean[k] = sum_floats(total) / (LANES * len(samples))


@inline
def whole_weight(axis: Array) -> Any:
    """The weight of an offset on one axis alone, with its tilts."""
    tilt, other = load(axis, TILT), load(axis, OTHER_TILT)
    return load(axis, WEIGHT) + tilt * tilt + other * other


@helper
def _ascend(
    parts: Any, model: Model, rules: Any, samples: Array, levels: Array, sweeps: int
) -> None:
    """Raise the mean utility of `levels`, one axis at a time.

    Each distance lies below a parabola that touches it at the present levels, so the top of the
    parabolas' sum is never worse. That is Weiszfeld's method for a median.
    """
    for _ in range(sweeps):
        for row, taste in enumerate(each_row(samples)):
            axes_utility(model, taste, levels, parts.work[row])
            store(parts.work[row], DISTANCE, 1.0 / load(parts.work[row], DISTANCE))
        for k in range(model.head.axes):
            if rules.locks[model.positions[k]] != FREE:
                continue
            rise = bend = splat(0.0)
            for row, taste in enumerate(each_row(samples)):
                axis, work = axes_of(model, taste)[k], parts.work[row]
                pull = pull_on(axis, offset_on(axis, levels[k], model.cyclic[k]), work)
                rise += load(axis, SLOPE) - pull * load(work, DISTANCE)
                bend += whole_weight(axis) * load(work, DISTANCE)
            level = levels[k] + sum_floats(rise) / (sum_floats(bend) + 1e-9)
            step = min(max(level, model.bounds[k, 0]), model.bounds[k, 1]) - levels[k]
            levels[k] += step
            for row, taste in enumerate(each_row(samples)):
                axis = axes_of(model, taste)[k]
                add_to(parts.work[row], LEAN, load(axis, TILT) * step)
                add_to(parts.work[row], OTHER_LEAN, load(axis, OTHER_TILT) * step)


@helper
def change_labels(
    parts: Any,
    model: Model,
    rules: Any,
    design: Array,
    sample: int,
    heat: float,
    changes: int,
    checked: bool,
) -> None:
    """Make the most valuable changes, by points that lie `heat` of the way from mean to sample.

    If `checked`, one that breaks a rule is left out.
    """
    for k, label in enumerate(each_row(model.labels)):
        at, first = label[0], label[1]
        best, current, favourite = -math.inf, 0.0, 0
        for allele in range(gene_of(rules, at)[0]):
            mean = parts.mean[uint64(first // LANES + allele)]
            points = mean + heat * (sampled(model.samples, sample, first + allele * LANES) - mean)
            favourite, best = unpredictable(points > best, allele, favourite), maximum(points, best)
            current = unpredictable(allele == design[at], points, current)
        parts.favourites[k] = favourite
        parts.gains[k] = (best - current) * (rules.locks[at] == FREE)
    for _ in range(min(changes, len(model.labels))):
        chosen = 0
        for k in range(len(parts.gains)):
            chosen = k if parts.gains[k] > parts.gains[chosen] else chosen
        if parts.gains[chosen] <= 0.0:
            return
        at, parts.gains[chosen] = model.labels[chosen, 0], 0.0
        design[at], before = parts.favourites[chosen], design[at]
        if checked and not keeps_rules(rules, design):
            design[at] = before


@helper
def _climb(
    parts: Any, model: Model, rules: Any, samples: Array, design: Array, target: Array, rng: Stream
) -> None:
    """Raise a design's mean utility by allowed changes, most of them toward `target`."""
    trial, length, scratch = parts.trial, len(design), parts.highest
    if is_wide(model):  # its scales have no utility to climb, so each goes to its place if it may
        for at in model.positions:
            design[at], before = target[at], design[at]
            if not keeps_rules(rules, design):
                design[at] = before
    allowed = keeps_rules(rules, design)
    worth = appraise(parts, model, samples, design, scratch) if allowed else -math.inf
    for _ in range((_CLIMBS if parts.head.picked else _FIRST_CLIMBS) * min(length, 20)):
        copy_row(design, trial)
        # Some genes go part of the way; others may give ground, to slide along a boundary.
        part, chance = to_unit(advance(rng)), to_unit(advance(rng))
        part *= part
        for at in range(length):
            if to_unit(advance(rng)) < chance * chance:
                count, kind = gene_of(rules, at)
                level = design[at] + levels_to(target[at], design[at], count, kind) * part
                trial[at] = onto_scale(level, count, kind) if is_scale(kind) else target[at]
        for _ in range(to_index(advance(rng), 3)):
            nudge(rules, trial, to_index(advance(rng), length), 0.2 * part, rng)
        tried = appraise(parts, model, samples, trial, scratch)
        if tried > worth and keeps_rules(rules, trial):
            worth = tried
            copy_row(trial, design)


@helper
def find_guess(
    parts: Any, model: Model, rules: Any, samples: Array, thorough: bool, rng: Stream
) -> None:
    """Go from `pick` to the best levels and labels, into `guess`: all the way, if `thorough`.

    `peak` is left at those levels, whatever the rules say of them. Without axes, it is given.
    """
    guess, peak, target = parts.guess, parts.peak, parts.candidates[0]
    copy_row(parts.pick, guess)
    _average(parts, samples)
    if model.head.axes:
        measure(model, guess, model.cells[0], peak)
        for k in range(len(peak)):
            peak[k] = 0.0 if math.isnan(peak[k]) else peak[k]
        _ascend(parts, model, rules, samples, peak, _SWEEPS * (8 if thorough else 1))
    place(model, rules, peak, guess)
    changes = len(model.labels) if thorough else _GUESS_CHANGES
    change_labels(parts, model, rules, guess, int64(0), 0.0, changes, False)
    allowed = keeps_rules(rules, guess)
    # Under conditions, a label's worth includes that of the genes which it brings with it.
    if not allowed or has_conditions(model):
        copy_row(guess, target)
        copy_row(guess if allowed else parts.pick, guess)
        _climb(parts, model, rules, samples, guess, target, rng)
