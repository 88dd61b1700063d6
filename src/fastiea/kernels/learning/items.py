"""The model in a catalogue, where the ideal point is one of the items.

The chains follow a posterior over all points. It is brought to the items by weighing a shortlist
of them, near to its peak, by the likelihood of the mean taste with each as its centre.
"""

import math
from typing import Any

import numpy as np
from numba import int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.simd import LANES, splat, store, sum_floats
from fastiea.kernels.compiler.views import each_row, retyped, stack_array
from fastiea.kernels.designs.catalogue import BLOCK, catalogue_of, measure_block
from fastiea.kernels.designs.operators import copy_row
from fastiea.kernels.designs.rules import in_box
from fastiea.kernels.learning.guessing import appraise, whole_weight
from fastiea.kernels.learning.levels import measure
from fastiea.kernels.learning.likelihood import VALUE, bounded_exp, log_likelihood
from fastiea.kernels.learning.model import (
    CENTRE,
    FORGETTING,
    OTHER_TILT,
    TILT,
    WEIGHT,
    Model,
    axes_of,
)
from fastiea.kernels.learning.posterior import fill_taste, scale
from fastiea.kernels.random.splitmix import advance, to_index, to_unit

SHORTLIST, _NEAREST = 256, 192


@helper
def shortlist(parts: Any, model: Model, rules: Any, rng: Stream) -> int:
    """List in `candidates` the pick, the items nearest to `guess` and random ones; count them."""
    catalogue, squares = catalogue_of(rules), stack_array(BLOCK, np.float32)
    point, nearest, items = retyped(model.values, np.float32), parts.weights, parts.items
    for feature, unit in enumerate(catalogue.units):
        point[feature] = parts.guess[feature] * unit
    boxed, count = rules.head.locked or rules.head.limited, 1
    items[0], nearest[0] = parts.pick[-1], -math.inf
    for block in range(catalogue.head.blocks):
        measure_block(catalogue, block, point, squares)
        for item in range(block * BLOCK, min((block + 1) * BLOCK, catalogue.head.items)):
            square = squares[item % BLOCK]
            if (count == _NEAREST and square >= nearest[count - 1]) or item == items[0]:
                continue
            if boxed and not in_box(rules, catalogue.designs[item]):
                continue
            count = min(count + 1, _NEAREST)
            at = count - 1
            while nearest[at - 1] > square:
                nearest[at], items[at], at = nearest[at - 1], items[at - 1], at - 1
            nearest[at], items[at] = square, item
    # While the posterior is wide, the item may lie far from its peak.
    while count < len(items) < catalogue.head.items and not boxed:
        items[count], count = to_index(advance(rng), catalogue.head.items), count + 1
    for k in range(count):
        copy_row(catalogue.designs[items[k]], parts.candidates[k])
    return count


@inline
def _take_mean_taste(parts: Any, model: Model) -> None:
    """Put it in every lane of `taste`. The tilts have no mean, so they add to the weights."""
    for k, mean in enumerate(parts.mean):
        store(model.taste, k * LANES, splat(mean))
    for k, axis in enumerate(each_row(axes_of(model, model.taste))):
        weights = splat(0.0)
        for taste in each_row(model.samples):
            weights += whole_weight(axes_of(model, taste)[k])
        store(axis, WEIGHT, splat(sum_floats(weights) / (LANES * len(model.samples))))
        store(axis, TILT, splat(0.0))
        store(axis, OTHER_TILT, splat(0.0))


@inline
def _centre_on(parts: Any, model: Model, taste: Array, lane: int, candidate: int) -> None:
    measure(model, parts.candidates[candidate], model.cells[0], parts.levels)
    for k, axis in enumerate(each_row(axes_of(model, taste))):
        axis[CENTRE + lane] = parts.levels[k]


@helper
def centre_on_items(parts: Any, model: Model, count: int, rng: Stream) -> None:
    """Give each of `samples` one of the first `count` candidates as its ideal point."""
    weights, forgetting = parts.weights, splat(sum_floats(scale(model, FORGETTING)) / LANES)
    _take_mean_taste(parts, model)
    for first in range(0, count, LANES):
        for lane in range(LANES):
            _centre_on(parts, model, model.taste, lane, min(first + lane, count - 1))
        store(weights, first, log_likelihood(model, forgetting, int64(VALUE))[0])
    fill_taste(model)
    top, total = -math.inf, 0.0
    for k in range(count):
        top = max(top, weights[k])
    for k in range(count):
        total += bounded_exp(weights[k] - top)
        weights[k] = total
    for taste in each_row(model.samples):
        for lane in range(LANES):
            drawn, candidate = to_unit(advance(rng)) * total, 0
            while weights[candidate] < drawn:
                candidate += 1
            _centre_on(parts, model, taste, lane, candidate)


@helper
def guess_item(parts: Any, model: Model, samples: Array, count: int) -> None:
    """Make `guess` the candidate of highest mean utility."""
    highest = -math.inf
    for k in range(count):
        worth = appraise(parts, model, samples, parts.candidates[k], parts.worths[k])
        if worth > highest:
            highest = worth
            copy_row(parts.candidates[k], parts.guess)
