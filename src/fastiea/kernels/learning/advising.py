"""The design to recommend, by a model that knows it may be wrong.

Its rival is a taste with no pattern at all: half of the designs are good, and only those are ever
picked. `doubt` is the odds of that, which each answer moves by how well the two foresaw it. Under
the rival a pick is certainly good, while each round that a design loses is evidence against it.
"""

import math
from typing import Any

from fastiea._support.aliases import Stream
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.simd import LANES, load, splat, square_root, store, sum_floats
from fastiea.kernels.compiler.views import each_row, rows_view
from fastiea.kernels.designs.fingerprints import fingerprint
from fastiea.kernels.designs.operators import copy_row
from fastiea.kernels.designs.rules import keeps_rules, normalise
from fastiea.kernels.learning.guessing import appraise, whole_weight
from fastiea.kernels.learning.likelihood import ODDS, bounded_exp, contests, fill_odds
from fastiea.kernels.learning.model import CENTRE, SQUARED_BLUNTNESS, Model, axes_of, is_wide

LEAST_DOUBT, _MOST_DOUBT = 0.06, 100.0  # so that either can come back
_PASSED_OVER = 0.7  # the chance that a good design loses a round
_MARGIN = 0.5  # logits by which an earlier pick must lead the one that has beaten it
_LEVEL_VARIANCE = 1 / 12  # over random designs


@helper
def _chance_of_being_good(model: Model, mark: int, before: int) -> float:
    """Under the rival, for the design of this fingerprint, by the observations before a number."""
    odds = 1.0
    for number in range(max(model.head.recorded - model.head.memory, 0), before):
        slot = number % model.head.memory
        for k in range(model.sizes[slot]):
            if model.marks[slot, k] == mark:
                if model.shares[slot, k] and 2 * k < model.sizes[slot]:
                    return 1.0
                odds *= _PASSED_OVER
    return odds / (1 + odds)


@helper
def _foreseen(model: Model, slot: int) -> float:
    """The chance of an observation, by the odds in `work`."""
    return sum_floats(bounded_exp(contests(model, slot, True))) / LANES


@helper
def weigh_doubt(parts: Any, model: Model) -> None:
    """Move `doubt` by the observations that the chains have yet to see.

    Two in a row that only slips could explain are taken to be none: the taste may have changed,
    and the model would otherwise excuse every answer that says so.
    """
    recorded, memory = model.head.recorded, model.head.memory
    for number in range(max(parts.head.weighed, recorded - memory), recorded):
        slot = number % memory
        fill_odds(model, slot, splat(1.0))
        model.head.trusted = slot
        on_merit = _foreseen(model, slot)
        model.head.trusted = -1
        by_model = _foreseen(model, slot)
        for k in range(model.sizes[slot]):
            good = _chance_of_being_good(model, model.marks[slot, k], number)
            store(model.work[k], ODDS, splat(good))
        doubt = parts.head.doubt * _foreseen(model, slot) / by_model
        parts.head.doubt = min(max(doubt, LEAST_DOUBT), _MOST_DOUBT)
        surprised = on_merit < by_model / 2
        if surprised and parts.head.surprised:
            for k in range(model.head.shown):
                model.lucks[slot, k] = model.lucks[(number - 1) % memory, k] = 0.0
        parts.head.surprised = surprised
    parts.head.weighed = recorded


@inline
def _typical_utility(parts: Any, model: Model) -> float:
    """About the mean utility of a random design."""
    points, distances = 0.0, splat(0.0)
    for k, label in enumerate(each_row(model.labels)):
        count = model.counts[k % len(model.counts)]
        for cell in range(label[1] // LANES, label[1] // LANES + count):
            points += parts.mean[cell] / count
    for taste in each_row(model.samples[: len(model.samples) * (model.head.axes > 0)]):
        squares = load(taste, SQUARED_BLUNTNESS)
        for k, axis in enumerate(each_row(axes_of(model, taste))):
            centre = load(axis, CENTRE) * (1.0 - model.cyclic[k])
            squares += whole_weight(axis) * (centre * centre + _LEVEL_VARIANCE)
        distances += square_root(squares)
    return points - sum_floats(distances) / (LANES * len(model.samples))


@helper
def recommend(parts: Any, model: Model, rules: Any, rng: Stream) -> None:
    """Put into `advice` the guess, or the best of the picks if that is the safer bet.

    A strategy's mean needs no such care, as it lies among the picks.
    """
    samples, scratch = model.samples, parts.scratch
    champion = appraise(parts, model, samples, parts.champion, scratch)
    pick = appraise(parts, model, samples, parts.pick, scratch)
    if pick + _MARGIN >= champion or not keeps_rules(rules, parts.champion):
        copy_row(parts.pick, parts.champion)
        champion = pick if keeps_rules(rules, parts.pick) else -math.inf
    copy_row(parts.guess, parts.advice)
    advice = rows_view(parts.advice, 0, 1, len(parts.advice))
    normalise(rules, advice, False, rng)
    guess = appraise(parts, model, samples, parts.advice, scratch)
    mark = fingerprint(parts.advice, model.multipliers)
    at_stake = max(guess - _typical_utility(parts, model), 0.0)
    risk = (
        parts.head.doubt * (1 - _chance_of_being_good(model, mark, model.head.recorded)) * at_stake
    )
    doubted = parts.head.picked and not is_wide(model) and guess - risk < champion
    if doubted or not keeps_rules(rules, parts.advice):
        copy_row(parts.champion, parts.advice)
        normalise(rules, advice, False, rng)
