"""PBIL (the comparative study, section 2.2).

The state is a header, then a cumulative distribution for each chromosome and gene, or for each
gene alone where chromosomes share one matrix. Each is padded with ones to whole vectors.
"""

import numpy as np
from numba import uint64

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.simd import LANES, at_most, load, ramp, splat, store, to_floats, where
from fastiea.kernels.compiler.views import flat_view, stack_array
from fastiea.kernels.designs.operators import as_rows
from fastiea.kernels.random.splitmix import (
    STRIDE,
    advance,
    counters_at,
    mix,
    to_index,
    to_threshold,
    to_units,
)

_MU, _ALPHA, _SHIFT, _SHARED, _HEADER = range(5)
_BATCH = 2 * LANES


def pbil_state(
    mu: float, alpha: float, shift: float, shared: bool, alleles: Array, chromosomes: int
) -> Array:
    """Equation (1): every allele is equally likely."""
    matrix = [np.minimum(np.arange(1, _padded(n) + 1) / n, 1.0) for n in alleles.tolist()]
    return np.concatenate([[mu, alpha, shift, shared], *matrix * (1 if shared else chromosomes)])


@inline
def _padded(alleles: int) -> int:
    return (alleles + LANES - 1) & -LANES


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


@short_kernel
def pbil_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Move each distribution toward the best pick, mutate it, and sample the next round."""
    _, chromosomes, genes = shown.shape
    sharing = chromosomes if state[_SHARED] else 1
    alpha, threshold, start = state[_ALPHA], to_threshold(state[_MU]), _HEADER
    for first in range(0, chromosomes, sharing):
        for gene in range(genes):
            cumulative = flat_view(state, start, _padded(alleles[gene]))
            start += len(cumulative)
            for k in range(sharing):
                # In turn, these rates give every chromosome the weight alpha / sharing.
                rate = alpha / (sharing - alpha * (sharing - 1 - k)) if sharing > 1 else alpha
                _move_toward(cumulative, shown[uint64(picks[0]), uint64(first + k), gene], rate)
            if advance(rng) < threshold:  # step 4
                _move_toward(cumulative, to_index(advance(rng), alleles[gene]), state[_SHIFT])

    counters, start = counters_at(advance(rng), 0), _HEADER
    for chromosome in range(chromosomes):
        start = _HEADER if state[_SHARED] else start
        for gene in range(genes):
            cumulative = flat_view(state, start, alleles[gene])
            counters = _sample(cumulative, counters, shown, chromosome * genes + gene)
            start += _padded(alleles[gene])
