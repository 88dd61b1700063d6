"""The ordered genes of a design that has too many for the model: an evolution strategy.

A person gives a few bits a round, which cannot show which of a hundred genes matter. But a random
step moves every direction that does matter, so following the picks climbs at the same pace however
many others there are. `parts.peak` is the strategy's mean, and `spread` its step, in levels.
"""

import math
from typing import Any

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper
from fastiea.kernels.compiler.views import each_row
from fastiea.kernels.learning.levels import measure, place
from fastiea.kernels.learning.likelihood import the_short_way_round
from fastiea.kernels.learning.model import CENTRE_PRECISION, Model
from fastiea.kernels.random.splitmix import advance, to_bell

WIDEST = 0.62 / math.sqrt(CENTRE_PRECISION)
_NARROWEST = WIDEST / 30
_FOLLOWING = 0.55  # the share of the way to a pick that the mean goes
_NARROWING, _FULL_ROUND = 0.15, 3  # after so many new designs have all lost to the old pick
_WIDENING = 1.01
_INWARD = 2.0  # times the squared spread: the pull of the prior, toward the middle


@helper
def follow(parts: Any, model: Model, stayed: bool, size: int) -> None:
    """Move the mean toward `pick`, and narrow the steps if that `stayed` in a round of `size`."""
    measure(model, parts.pick, model.cells[0], parts.levels)
    for k, level in enumerate(parts.levels):
        if not math.isnan(level):
            parts.peak[k] += _FOLLOWING * the_short_way_round(
                level - parts.peak[k], model.cyclic[k]
            )
    narrower = 1 - _NARROWING * min(size - 1, _FULL_ROUND) / _FULL_ROUND
    spread = parts.head.spread * (narrower if stayed else _WIDENING)
    parts.head.spread = min(max(spread, _NARROWEST), WIDEST)


@helper
def scatter(parts: Any, model: Model, rules: Any, rows: Array, rng: Stream) -> None:
    """Place the rows about the mean, by steps that sum to zero and so cover more directions."""
    steps, count, spread = parts.steps, len(rows), parts.head.spread
    stretch = spread * math.sqrt(count / (count - 1)) if count > 1 else spread
    for k, mean in enumerate(parts.peak):
        total = 0.0
        for row in range(count):
            steps[row, k] = to_bell(advance(rng))
            total += steps[row, k]
        centre = mean * (1 - _INWARD * spread * spread * (1 - model.cyclic[k]))
        for row in range(count):
            steps[row, k] = centre + stretch * (steps[row, k] - total / count * (count > 1))
    for row, design in enumerate(each_row(rows)):
        place(model, rules, steps[row], design)
