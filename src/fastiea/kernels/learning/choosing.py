"""From the posterior to designs: the best guess, and a round that is worth asking about.

Both keep to the rules and locks. `parts` is the learner's state, and a design is a flat row.
"""

import math
from typing import Any

from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import (
    LANES,
    load,
    maximum,
    splat,
    square_root,
    store,
    sum_floats,
)
from fastiea.kernels.designs.kinds import CYCLIC, is_scale, levels_to, onto_scale
from fastiea.kernels.designs.operators import copy_row, gene_at
from fastiea.kernels.designs.replacing import nudge
from fastiea.kernels.designs.rules import FREE, keeps_rules
from fastiea.kernels.learning.model import TRAJECTORIES, Model, centres_start
from fastiea.kernels.learning.posterior import distance
from fastiea.kernels.random.splitmix import advance, to_index, to_unit

SAMPLES = TRAJECTORIES * LANES
SPARE_CANDIDATES = 32

# Labels stay within a few genes of the pick. That keeps the search a sound hill-climber where the
# model is wrong, and makes each comparison easier to learn from.
_MOST_CHANGES, _GUESS_CHANGES = 7, 20
_COOLEST = 0.2  # the least share of a sample's departure from the mean that labels follow
_CLIMBS = 16  # tries for each gene, up to 20 genes


def choosing_parts(length: int, cells: int, labels: int, axes: int, shown: int) -> dict[str, Any]:
    """What a layout needs, for so many positions, unordered alleles, unordered genes and axes."""
    return {
        "worths": (float64, shown + SPARE_CANDIDATES, SAMPLES),  # each candidate's, by each sample
        "highest": (float64, SAMPLES),  # of the designs in the round so far
        "candidates": (int64, shown + SPARE_CANDIDATES, length),
        "pick": (int64, length),  # the latest first one
        "guess": (int64, length),
        "trial": (int64, length),
        "mean": (float64, cells + axes),  # the points and the centres, over all chains
        "levels": (float64, axes),
        "gains": (float64, labels),
        "favourites": (int64, labels),
    }


@helper
def appraise(parts: Any, model: Model, design: Array, out: Array) -> float:
    """Write a design's utility by each sample, and return their sum."""
    for axis, at in enumerate(model.axes):
        parts.levels[axis] = design[at] * model.units[axis]
    total = splat(0.0)
    for k, taste in enumerate(model.samples):
        utility = 0.0 - distance(model, taste, parts.levels)[0]
        for label in model.labels:
            utility += load(taste, label[1] + LANES * design[uint64(label[0])])
        store(out, k * LANES, utility)
        total += utility
    return sum_floats(total)


@inline
def _sampled(model: Model, sample: int, entry: int) -> float:
    return model.samples[uint64(sample // LANES), uint64(entry * LANES + sample % LANES)]


@helper
def average_chains(parts: Any, model: Model) -> None:
    """A chain's centre counts by how much that chain thinks the gene matters."""
    cells, axes = centres_start(model) // LANES, len(model.axes)
    for k in range(cells):
        parts.mean[k] = sum_floats(load(model.average, k * LANES)) / LANES
    for k in range(cells, cells + axes):
        weights = square_root(load(model.average, (k + axes) * LANES))
        parts.mean[k] = sum_floats(load(model.average, k * LANES) * weights) / sum_floats(weights)


@helper
def _set_level(rules: Any, design: Array, at: int, level: float) -> None:
    gene = gene_at(uint64(at), rules.head.genes)
    count, kind = rules.alleles[gene], rules.kinds[gene]
    if rules.locks[at] == FREE:
        design[at] = onto_scale(
            level if kind == CYCLIC else min(max(level, 0.0), count - 1.0), count, kind
        )


@helper
def _change_labels(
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
    for k, label in enumerate(model.labels):
        at, first = label[0], label[1] // LANES
        best, current, favourite = -math.inf, 0.0, 0
        for allele in range(rules.alleles[gene_at(uint64(at), rules.head.genes)]):
            mean = parts.mean[uint64(first + allele)]
            points = mean + heat * (_sampled(model, sample, first + allele) - mean)
            favourite, best = unpredictable(points > best, allele, favourite), maximum(points, best)
            current = unpredictable(allele == design[at], points, current)
        parts.favourites[k], parts.gains[k] = (
            favourite,
            (best - current) * (rules.locks[at] == FREE),
        )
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
def _climb(parts: Any, model: Model, rules: Any, design: Array, target: Array, rng: Stream) -> None:
    """Raise a design's expected utility by allowed changes, most of them toward `target`."""
    trial, length, scratch = parts.trial, len(design), parts.highest
    worth = appraise(parts, model, design, scratch) if keeps_rules(rules, design) else -math.inf
    for _ in range(_CLIMBS * min(length, 20)):
        copy_row(design, trial)
        # Some genes go part of the way; others may give ground, to slide along a boundary.
        part, chance = to_unit(advance(rng)), to_unit(advance(rng))
        part *= part
        for at in range(length):
            gene = gene_at(uint64(at), rules.head.genes)
            count, kind = rules.alleles[gene], rules.kinds[gene]
            if to_unit(advance(rng)) < chance * chance:
                way = levels_to(target[at], design[at], count, kind) * part
                if is_scale(kind):
                    _set_level(rules, trial, at, design[at] + way)
                else:
                    trial[at] = target[at]
        for _ in range(to_index(advance(rng), 3)):
            nudge(rules, trial, to_index(advance(rng), length), 0.2 * part, rng)
        tried = appraise(parts, model, trial, scratch)
        if tried > worth and keeps_rules(rules, trial):
            worth = tried
            copy_row(trial, design)


@helper
def make_guess(parts: Any, model: Model, rules: Any, rng: Stream) -> None:
    """Go from the pick to the mean ideal point and the best labels, as far as the rules allow."""
    guess, cells = parts.guess, centres_start(model) // LANES
    copy_row(parts.pick, guess)
    for axis, at in enumerate(model.axes):
        _set_level(rules, guess, at, parts.mean[cells + axis] / model.units[axis])
    _change_labels(parts, model, rules, guess, int64(0), 0.0, int64(_GUESS_CHANGES), False)
    allowed = keeps_rules(rules, guess)
    # Where genes go together, a lock on one moves the best level of the others.
    if not allowed or (rules.head.locked and len(model.axes)):
        copy_row(guess, parts.candidates[0])
        copy_row(guess if allowed else parts.pick, guess)
        _climb(parts, model, rules, guess, parts.candidates[0], rng)


@helper
def _propose(parts: Any, model: Model, rules: Any, design: Array, rng: Stream) -> bool:
    """Vary the guess and the pick as widely as the posterior; False if that breaks a rule."""
    sample, other = to_index(advance(rng), SAMPLES), to_index(advance(rng), SAMPLES)
    boldness, variety = to_unit(advance(rng)), to_unit(advance(rng))
    cells, axes = centres_start(model) // LANES, len(model.axes)
    # In many dimensions a whole sample lies so far out that it would lose for certain.
    reach = min(1.2 / math.sqrt(axes), 0.5) * (0.6 + 0.8 * boldness)
    changes = 1 + int64(_MOST_CHANGES * variety * variety)
    heat = _COOLEST + (1 - _COOLEST) * boldness
    for attempt in range(3):
        copy_row(parts.pick, design)
        for axis, at in enumerate(model.axes):
            k = cells + axis
            way = _sampled(model, sample, k) - _sampled(model, other, k)
            _set_level(rules, design, at, parts.guess[at] + reach * way / model.units[axis])
        _change_labels(
            parts,
            model,
            rules,
            design,
            sample,
            heat,
            changes,
            attempt > 0,
        )
        if keeps_rules(rules, design):
            return True
        reach *= -0.7
    return False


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
def fill_round(parts: Any, model: Model, rules: Any, rows: Array, rng: Stream) -> None:
    """The pick, the guess, and then in turn the candidate that promises the most."""
    candidates, worths, highest = parts.candidates, parts.worths, parts.highest
    copy_row(parts.pick, rows[0])
    appraise(parts, model, parts.pick, highest)
    copy_row(parts.guess, candidates[0])
    count = 1
    for _ in range(len(rows) + SPARE_CANDIDATES - 1):
        count += _propose(parts, model, rules, candidates[count], rng)
    for k in range(count):
        appraise(parts, model, candidates[k], worths[k])
    for row in range(min(len(rows) - 1, 1), len(rows)):
        chosen, most = 0, -math.inf
        for k in range(count if row > 1 or len(rows) == 2 else 0):
            promise = _promise(worths[k], highest)
            chosen, most = unpredictable(promise > most, k, chosen), max(promise, most)
        copy_row(candidates[chosen], rows[row])
        _include(highest, worths[chosen])
        count = max(count - 1, 0)
        copy_row(candidates[count], candidates[chosen])
        copy_row(worths[count], worths[chosen])
