"""Simulated users that are data: tables of points, an ideal point, or the addresses of C functions.

A judge takes (data, shown, moment, scores, utilities) and fills `scores`. A noisy one
also fills `utilities`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.rng_type import position_of
from fastiea.kernels.compiler.scalars import call_c
from fastiea.kernels.compiler.simd import (
    LANES,
    at_most,
    load,
    load_first,
    maximum,
    minimum,
    splat,
    sum_floats,
    where,
)
from fastiea.kernels.compiler.views import each_row, flat_view, pinned, retyped
from fastiea.kernels.designs.decoding import decoding_parts, fill_values
from fastiea.kernels.designs.kinds import in_ranges
from fastiea.kernels.designs.operators import as_rows
from fastiea.kernels.random.draws import to_normal
from fastiea.kernels.random.elementary import as_floats
from fastiea.kernels.random.splitmix import advance, to_unit

TABLES = Layout(
    "Tables",
    lambda count, length, widest, terms, entries: {
        "drift_rounds": int,  # if not 0, the rounds in which the first table turns into the second
        "noise": float,
        "cumulative": (float64, count),  # the chances with which a round uses each table
        "tables": (float64, count, length, widest),
        "pairs": (int64, terms, 4),  # two positions, and the start and row length of their matrix
        "pair_points": (float64, entries),
    },
)


_DECODED_AT_ONCE = 512  # genes

IDEAL = Layout(
    "IdealPoint",
    lambda length, tilted, entries, genes, scaled, clauses, terms, runs: {
        **decoding_parts(scaled, clauses, terms, runs),  # into levels that are evenly spaced
        "levels": (float64, length + _DECODED_AT_ONCE + LANES),
        "absent": (float64, length + LANES),  # the squared distance of a gene that does not apply
        "top": float,  # the score is top - sqrt(bluntness + the weighted squares) + points
        "bluntness": float,
        "sloped": int,  # whether any slope adds to that
        "noise": float,
        "ideal": (float64, length + LANES),
        "weights": (float64, length + LANES),
        "slopes": (float64, length + LANES),  # in points for a whole range
        "tilts": (float64, tilted, length + LANES),  # each adds the square of a weighted sum
        "metric": (float64, 3, length + LANES),
        "unordered": (float64, length + LANES),  # 1 where any other allele is a whole range away
        "starts": (int64, length),  # of each position's points, or -1 if it has none
        "points": (float64, entries),
    },
)


class Moment(NamedTuple):
    """When a judge is asked."""

    run: int  # from 0
    round: int  # from 1
    rng: Stream  # keyed by the seed, the run and the round alone


@inline
def _sum_points(table: Array, designs: Array, out: Array) -> None:
    """Five designs at a time, which share each row of the table and overlap their additions."""
    last = len(designs) - 1
    for k0 in range(0, len(designs), 5):
        k1, k2, k3, k4 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last), min(k0 + 4, last)
        d0, d1, d2, d3, d4 = designs[k0], designs[k1], designs[k2], designs[k3], designs[k4]
        s0 = s1 = s2 = s3 = s4 = 0.0
        for at in range(len(table)):
            points = pinned(table[at])
            s0 += points[uint64(d0[at])]
            s1 += points[uint64(d1[at])]
            s2 += points[uint64(d2[at])]
            s3 += points[uint64(d3[at])]
            s4 += points[uint64(d4[at])]
        out[k0], out[k1], out[k2], out[k3], out[k4] = s0, s1, s2, s3, s4


@inline
def add_noise(noise: float, rng: Stream, scores: Array, utilities: Array) -> None:
    """Keep the scores as utilities, and give each a normal error."""
    if noise:
        for k in range(len(scores)):
            utilities[k] = scores[k]
            scores[k] += noise * to_normal(advance(rng), advance(rng))


@short_kernel
def judge_by_tables(
    data: Array, shown: Array, moment: Moment, scores: Array, utilities: Array
) -> None:
    """Sum each design's points in a fixed order, then add noise."""
    parts, (designs, _), chosen = parts_of(TABLES, data), as_rows(shown), 0
    head = parts.head
    if head.count > 1 and not head.drift_rounds:
        drawn = to_unit(advance(moment.rng))
        while chosen < head.count - 1 and drawn >= parts.cumulative[chosen]:
            chosen += 1
    _sum_points(parts.tables[uint64(chosen)], designs, scores)

    if head.drift_rounds:
        share = min((moment.round - 1) / head.drift_rounds, 1.0)
        _sum_points(parts.tables[1], designs, utilities)
        for k in range(len(designs)):
            scores[k] = (1.0 - share) * scores[k] + share * utilities[k]
    for pair in parts.pairs:
        first, second, start, width = uint64(pair[0]), uint64(pair[1]), pair[2], pair[3]
        for k in range(len(designs)):
            at = start + designs[k, first] * width + designs[k, second]
            scores[k] += parts.pair_points[uint64(at)]
    add_noise(head.noise, moment.rng, scores, utilities)


@inline
def _from_ideal(parts: Any, design: Array, levels: Array | None, at: int) -> Any:
    if levels is None:
        return as_floats(load_first(design, at, min(LANES, len(design) - at))) - load(
            parts.ideal, at
        )
    return load(levels, at) - load(parts.ideal, at)


@inline
def _along(parts: Any, design: Array, levels: Array | None, weights: Array) -> float:
    """A weighted sum of a design's offsets from the ideal, in the genes that apply."""
    total = splat(0.0)
    for at in range(0, len(design), LANES):
        apart = in_ranges(_from_ideal(parts, design, levels, at), parts.metric, at)
        total += where(at_most(apart, apart), load(weights, at) * apart, splat(0.0))
    return sum_floats(total)


@inline
def _closeness(parts: Any, design: Array, levels: Array | None) -> float:
    """A design's utility, given its evenly spaced `levels` if they are not its alleles."""
    squares, total = splat(0.0), parts.head.bluntness
    for at in range(0, len(design), LANES):
        apart = _from_ideal(parts, design, levels, at)
        difference = in_ranges(apart, parts.metric, at)
        other_label = minimum(apart * apart, 1.0) * load(parts.unordered, at)
        square = maximum(difference * difference, other_label)
        if levels is not None:  # NaN marks a gene that does not apply
            square = where(at_most(apart, apart), square, load(parts.absent, at))
        squares += load(parts.weights, at) * square
    for tilt in parts.tilts:
        lean = _along(parts, design, levels, tilt)
        total += lean * lean
    utility = parts.head.top - math.sqrt(total + sum_floats(squares))
    if parts.head.sloped:
        utility += _along(parts, design, levels, parts.slopes)
    if parts.head.entries:
        for at in range(len(design)):
            if parts.starts[at] >= 0 and (levels is None or not math.isnan(levels[at])):
                utility += parts.points[uint64(parts.starts[at] + design[at])]
    return utility


@short_kernel
def judge_by_ideal(
    data: Array, shown: Array, moment: Moment, scores: Array, utilities: Array
) -> None:
    """Score by the distance from an ideal design, then add noise."""
    parts = parts_of(IDEAL, data)
    for k, design in enumerate(as_rows(shown)[0]):
        scores[k] = _closeness(parts, design, None)
    add_noise(parts.head.noise, moment.rng, scores, utilities)


@short_kernel
def judge_by_decoded_ideal(
    data: Array, shown: Array, moment: Moment, scores: Array, utilities: Array
) -> None:
    """`judge_by_ideal` in a space that has normal or conditional genes."""
    parts, rows = parts_of(IDEAL, data), as_rows(shown)[0]
    length = rows.shape[1]
    batch = max(_DECODED_AT_ONCE // length, 1)
    for first in range(0, len(rows), batch):
        designs = rows[first : first + batch]
        fill_values(parts, designs, parts.levels)
        for k, design in enumerate(each_row(designs)):
            levels = flat_view(parts.levels, k * length, length + LANES)
            scores[first + k] = _closeness(parts, design, levels)
    add_noise(parts.head.noise, moment.rng, scores, utilities)


@short_kernel
def judge_by_c(data: Array, shown: Array, moment: Moment, scores: Array, utilities: Array) -> None:
    """`data` holds the bits of the scoring function's address, and of the utility's if noisy."""
    (size, chromosomes, genes), (run, round_, rng) = shown.shape, moment
    for address, out in zip(retyped(data, np.uint64), (scores, utilities)):
        for k in range(size):
            out[k] = np.nan  # so that a function which writes nothing is caught
        designs, seed = shown.ctypes.data, position_of(rng)[0]
        call_c(address, (designs, size, chromosomes, genes, run, round_, seed, out.ctypes.data))
