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
from fastiea.kernels.compiler.quarters import rank_quarters, store_quarters
from fastiea.kernels.compiler.simd import (
    LANES,
    load,
    maximum,
    minimum,
    ramp,
    store,
    to_floats,
)
from fastiea.kernels.compiler.views import flat_view, retyped, stack_array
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
    to_unit,
)

_BATCH = 16  # designs that are sampled together
_FEW_ALLELES = 256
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
    ahead = to_floats(ramp()) + float(1 - allele)
    for at in range(0, len(cumulative), LANES):
        goal, ahead = minimum(maximum(ahead, 0.0), 1.0), ahead + float(LANES)
        store(cumulative, at, goal - (goal - load(cumulative, at)) * (1.0 - rate))


@inline
def _allele_at(cumulative: Array, count: int, unit: float) -> int:
    """How many of the first `count - 1` sums are at most `unit`. The last allele takes the rest."""
    low = 0
    while count > 1:
        half = count >> 1
        low, count = low + half * (cumulative[uint64(low + half - 1)] <= unit), count - half
    return low


@inline
def _sample(
    cumulative: Array, count: int, counters: Word, shown: Array, position: int, rng: Stream
) -> Word:
    """Draw one gene of every design. A draw's first 15 bits nearly always decide its allele."""
    (rows, _), words = as_rows(shown), stack_array(LANES, np.uint64)
    if count > _FEW_ALLELES:
        for k in range(len(rows)):
            rows[k, uint64(position)] = _allele_at(cumulative, count, to_unit(advance(rng)))
        return counters
    edges, ranks = stack_array(_FEW_ALLELES, np.int16), stack_array(_BATCH, np.int16)
    for at in range(0, count, LANES):
        store_quarters(edges, at, minimum(load(cumulative, at) * 2.0**15, 2.0**15 - 1))
    heads = retyped(words, np.int16)
    for first in range(0, len(rows), _BATCH):
        if first & _BATCH == 0:
            store(words, 0, mix(counters) & uint64(0x7FFF7FFF7FFF7FFF))
            counters += STRIDE
        rank_quarters(heads, first & _BATCH, flat_view(edges, 0, count - 1), ranks)
        for k in range(min(_BATCH, len(rows) - first)):
            allele, head = int64(ranks[uint64(k)]), heads[uint64((first & _BATCH) + k)]
            if edges[uint64(allele)] == head:
                allele = _allele_at(
                    cumulative,
                    count,
                    to_unit(uint64(head) << uint64(49) | advance(rng) >> uint64(15)),
                )
            rows[uint64(first + k), uint64(position)] = allele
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
            law = flat_view(laws, starts[gene], starts[gene + 1] - starts[gene])
            if kinds[gene]:
                counters = _sample_scale(law, count, kinds[gene], counters, shown, at)
            else:
                counters = _sample(law, count, counters, shown, at, rng)
