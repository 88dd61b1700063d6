"""PBIL (the comparative study, section 2.2).

The matrix has a row for each chromosome, or one that all share. In it, an unordered gene has its
cumulative distribution, padded with ones to whole vectors, and an ordered one a vector that starts
with its centre and variance.
"""

import math

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import LANES, at_most, load, ramp, splat, store, to_floats, where
from fastiea.kernels.compiler.views import flat_view, stack_array
from fastiea.kernels.designs.operators import as_rows
from fastiea.kernels.designs.scales import CYCLIC, UNORDERED, levels_to, onto_scale
from fastiea.kernels.random.elementary import as_words
from fastiea.kernels.random.splitmix import (
    STRIDE,
    advance,
    counters_at,
    mix,
    to_bell,
    to_index,
    to_threshold,
    to_units,
)

_BATCH = 2 * LANES
_LEAST_SPREAD, _LEAST_LEVELS = 0.005, 0.3

PBIL = Layout(
    "PBIL",
    lambda genes, rows, width: {
        "mu": float,
        "alpha": float,
        "shift": float,
        "kinds": (int64, genes),
        "starts": (int64, genes + 1),  # of each gene within a row
        "matrix": (float64, rows, width),
    },
)


def first_law(count: int, kind: int) -> Array:
    """Equation (1): every allele is equally likely, or as nearly as a bell can be."""
    if kind == UNORDERED:
        return np.minimum(np.arange(1, (count + LANES - 1 & -LANES) + 1) / count, 1.0)
    return np.pad([(count - 1) / 2, count * count / (4 if kind == CYCLIC else 12)], (0, LANES - 2))


@inline
def _move_toward(cumulative: Array, allele: int, rate: float) -> None:
    """Equation (2), with M one-hot at `allele`."""
    for at in range(0, len(cumulative), LANES):
        goal = where(at_most(splat(float(allele - at)), to_floats(ramp())), splat(1.0), splat(0.0))
        store(cumulative, at, goal - (goal - load(cumulative, at)) * (1.0 - rate))


@inline
def _sample(cumulative: Array, counters: Word, shown: Array, position: int) -> Word:
    """Draw one gene of every design, one design to a lane. The last allele takes the rest."""
    (rows, _), drawn = as_rows(shown), stack_array(_BATCH, np.uint64)
    for first in range(0, len(rows), _BATCH):
        low, high = to_units(mix(counters)), to_units(mix(counters + STRIDE))
        counters += STRIDE + STRIDE
        lows = highs = splat(uint64(0))
        for allele in range(len(cumulative) - 1):
            lows = where(at_most(splat(cumulative[allele]), low), lows + 1, lows)
            highs = where(at_most(splat(cumulative[allele]), high), highs + 1, highs)
        store(drawn, 0, lows)
        store(drawn, LANES, highs)
        for k in range(min(_BATCH, len(rows) - first)):
            rows[uint64(first + k), uint64(position)] = drawn[k]
    return counters


@inline
def _move_bell(law: Array, count: int, way: float, rate: float) -> None:
    """Equation (2): take the mean and variance of the mixture with the level `way` from here."""
    least = max(_LEAST_SPREAD * count, _LEAST_LEVELS)
    law[0] += rate * way
    law[1] = max((1.0 - rate) * (law[1] + rate * way * way), least * least)


@inline
def _sample_scale(
    law: Array, count: int, kind: int, counters: Word, shown: Array, position: int
) -> Word:
    (rows, _), drawn = as_rows(shown), stack_array(LANES, np.uint64)
    for first in range(0, len(rows), LANES):
        levels = law[0] + math.sqrt(law[1]) * to_bell(mix(counters))
        store(drawn, 0, as_words(onto_scale(levels, count, kind)))
        counters += STRIDE
        for k in range(min(LANES, len(rows) - first)):
            rows[uint64(first + k), uint64(position)] = drawn[k]
    return counters


@short_kernel
def pbil_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Move each distribution toward the best pick, mutate it, and sample the next round."""
    parts, (_, chromosomes, genes) = parts_of(PBIL, state), shown.shape
    head, kinds, starts, matrix = parts.head, parts.kinds, parts.starts, parts.matrix
    sharing, alpha, threshold = chromosomes // head.rows, head.alpha, to_threshold(head.mu)
    for row in range(head.rows):
        for gene in range(genes):
            law = flat_view(matrix[row], starts[gene], starts[gene + 1] - starts[gene])
            count, kind = alleles[gene], kinds[gene]
            for k in range(sharing):
                # In turn, these rates give every chromosome the weight alpha / sharing.
                rate = alpha / (sharing - alpha * (sharing - 1 - k)) if sharing > 1 else alpha
                best = shown[uint64(picks[0]), uint64(row + k), gene]
                if kind:
                    _move_bell(law, count, levels_to(best, law[0], count, kind), rate)
                else:
                    _move_toward(law, best, rate)
            if advance(rng) < threshold:  # step 4
                if kind:
                    # A narrow bell could never undo a move on the scale of the whole range.
                    way = levels_to(to_index(advance(rng), count), law[0], count, kind)
                    _move_bell(
                        law, count, way * min(math.sqrt(12 * law[1]) / count, 1.0), head.shift
                    )
                else:
                    _move_toward(law, to_index(advance(rng), count), head.shift)

    counters = counters_at(advance(rng), 0)
    for chromosome in range(chromosomes):
        laws = matrix[uint64(min(chromosome, head.rows - 1))]
        for gene in range(genes):
            count, at = alleles[gene], chromosome * genes + gene
            if kinds[gene]:
                law = flat_view(laws, starts[gene], 2)
                counters = _sample_scale(law, count, kinds[gene], counters, shown, at)
            else:
                counters = _sample(flat_view(laws, starts[gene], count), counters, shown, at)
