"""The simulated users of `fastiea.tasks` for ordered genes: a loss, in one of several shapes."""

import math
from typing import Any

from numba import float64, int64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.compiler.views import each_row
from fastiea.kernels.designs.decoding import decoding_parts, fill_values
from fastiea.kernels.designs.judging import Moment, add_noise
from fastiea.kernels.designs.operators import as_rows
from fastiea.kernels.random.elementary import nearest
from fastiea.kernels.random.splitmix import advance, to_unit

LENGTH, VALLEY, PLATEAUS, PEAKS, SUM, SQUARES = range(6)
PEAK_HEIGHTS = (1.0, 0.8, 0.7, 0.6)

SHAPED = Layout(
    "Shaped",
    lambda length, axes, rows, widest, genes, scaled, clauses, terms, runs: {
        **decoding_parts(scaled, clauses, terms, runs),  # into levels that are evenly spaced
        "shape": int,
        "noise": float,
        "slip": float,  # the chance that a round's scores are random
        "steepness": float,  # the points that a unit of loss costs
        "positions": (int64, axes),  # of the ordered genes
        "ideal": (float64, axes),
        "units": (float64, axes),  # one level, as a share of the range
        "cyclic": (float64, axes),  # 1 or 0
        "matrix": (float64, rows, axes),  # turned axes; or the peaks' places; or a row of weights
        "losses": (float64, length, widest),  # of each unordered allele
        "unordered": (int64, length),  # 1 or 0
        "levels": (float64, length + LANES),
        "offsets": (float64, axes),  # from the ideal. A gene that does not apply has none
    },
)


@inline
def _along(row: Array, offsets: Array) -> float:
    total = 0.0
    for axis, offset in enumerate(offsets):
        total += row[axis] * offset
    return total


@inline
def _length(matrix: Array, offsets: Array, curved: bool) -> float:
    """If `curved`, each pair of turned axes makes a narrow valley that bends."""
    squares = previous = 0.0
    for k, row in enumerate(matrix):
        turned = _along(row, offsets)
        across = 4 * (turned - 2 * previous * previous) if curved and k % 2 else turned
        squares += across * across
        previous = turned
    return math.sqrt(squares)


@inline
def _highest_peak(places: Array, offsets: Array) -> float:
    highest = 0.0
    for k, place in enumerate(places):
        squares = 0.0
        for axis, offset in enumerate(offsets):
            squares += (offset - place[axis]) * (offset - place[axis])
        highest = max(highest, PEAK_HEIGHTS[k] / (1 + 50 * squares / len(offsets)))
    return highest


@inline
def _loss(parts: Any) -> float:
    """The loss at `offsets`, which is 0 at the ideal."""
    shape, matrix, offsets = parts.head.shape, parts.matrix, parts.offsets
    if shape == PEAKS:
        return 1 - _highest_peak(matrix, offsets)
    if shape in (SUM, SQUARES):
        for axis, offset in enumerate(offsets):
            offsets[axis] = abs(offset) if shape == SUM else offset * offset
        return _along(matrix[0], offsets)
    length = _length(matrix, offsets, shape == VALLEY)
    return math.floor(length * 25 / math.sqrt(len(offsets))) if shape == PLATEAUS else length


@short_kernel
def judge_by_shape(
    data: Array, shown: Array, moment: Moment, scores: Array, utilities: Array
) -> None:
    """Take the losses from 100; then add noise, or on a slip replace the scores."""
    parts, rows = parts_of(SHAPED, data), as_rows(shown)[0]
    for k, design in enumerate(each_row(rows)):
        fill_values(parts, rows[k : k + 1], parts.levels)
        for axis, at in enumerate(parts.positions):
            offset = (parts.levels[at] - parts.ideal[axis]) * parts.units[axis]
            offset -= nearest(offset) * parts.cyclic[axis]
            parts.offsets[axis] = 0.0 if math.isnan(offset) else offset
        scores[k] = 100 - parts.head.steepness * _loss(parts)
        for at, allele in enumerate(design):
            if parts.unordered[at]:
                scores[k] -= parts.losses[at, allele]
    add_noise(parts.head.noise, moment.rng, scores, utilities)
    if parts.head.slip and to_unit(advance(moment.rng)) < parts.head.slip:
        for k in range(len(scores)):
            scores[k] = 100 * to_unit(advance(moment.rng))
