"""The steps that mutate a whole round of genes on scales."""

import math

import numpy as np
from numba import int64

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.simd import (
    LANES,
    at_most,
    load,
    load_first,
    splat,
    store_first,
    where,
)
from fastiea.kernels.compiler.views import stack_array
from fastiea.kernels.designs.kinds import fold, folding, is_scale
from fastiea.kernels.designs.operators import as_rows, mutate_unordered
from fastiea.kernels.random.elementary import as_floats, as_words, nearest
from fastiea.kernels.random.splitmix import STRIDE, advance, counters_at, mix, to_bell, to_units

_FACTS = 4 * LANES

NARROWEST, WIDEST = 0.002, 0.3
_NARROWING, _FULL_ROUND = 0.27, 8  # after so many new designs have all lost to an old pick


def first_spread(ordered_genes: int) -> float:
    """The spread to begin with. It is smaller in a long design, whose genes all move at once."""
    return max(min(0.25 * math.sqrt(3 / max(ordered_genes, 1)), WIDEST), NARROWEST)


@inline
def adapted_spread(spread: float, winner: int, kept: int, size: int) -> float:
    """The next spread: narrower if row `winner` is among the `kept` old picks, and else wider.

    Picks made at random widen it a little, so steps grow until they can be told apart.
    """
    if not 0 < kept < size:
        return spread
    narrowing = _NARROWING * min(size - kept, _FULL_ROUND) / _FULL_ROUND
    factor = 1.0 - narrowing if winner < kept else 1.0 + 1.5 * narrowing * kept / (size - kept)
    return max(min(spread * factor, WIDEST), NARROWEST)


@helper
def step_scales(
    designs: Array,
    alleles: Array,
    kinds: Array,
    chance: float,
    least: float,
    spread: float,
    key: Word,
) -> None:
    """Each ordered gene takes, with this chance, a step rounded to whole levels.

    Where that is no step at all, it moves one level with the overall probability `least`.
    """
    rows, length = as_rows(designs)
    facts = stack_array(_FACTS, np.float64)  # each lane's deviation, period, mirror and chance
    counters, gene = counters_at(key, 0), 0
    for first in range(0, length, LANES):
        for lane in range(LANES):
            count, kind = alleles[gene], int64(kinds[gene])
            facts[lane] = spread * count if is_scale(kind) else 0.0
            facts[LANES + lane], facts[2 * LANES + lane] = folding(count, kind)
            facts[3 * LANES + lane] = chance if is_scale(kind) else 0.0
            gene = gene + 1 if gene + 1 < len(alleles) else 0
        width, chances = min(LANES, length - first), load(facts, 3 * LANES)
        fixed = at_most(chances, splat(0.0))
        for at in range(first, rows.size, length):
            normal, old = to_bell(mix(counters)), load_first(rows, at, width)
            move, spared = nearest(normal * load(facts, 0)), fixed
            still = at_most(move * move, splat(0.0))
            if chance < 1.0 or still & ~fixed:  # on fine scales, the default needs no coins
                coin = to_units(mix(counters + STRIDE))
                one_level = where(at_most(normal, splat(0.0)), splat(-1.0), splat(1.0))
                move = where(still & ~at_most(splat(least), coin), one_level, move)
                spared = at_most(chances, coin)
            new = fold(as_floats(old) + move, load(facts, LANES), load(facts, 2 * LANES))
            store_first(rows, at, width, where(spared, old, as_words(new)))
            counters += STRIDE + STRIDE


@inline
def mutate_by_kind(
    designs: Array,
    alleles: Array,
    kinds: Array,
    ordered: int,
    rates: tuple[float, float, float],
    rng: Stream,
) -> None:
    """Mutate labels and step scales, of which a chromosome has `ordered`."""
    mu, ordered_mu, spread = rates
    if not ordered:
        mutate_unordered(designs, alleles, None, mu, rng)
        return
    if ordered < len(alleles):
        mutate_unordered(designs, alleles, kinds, mu, rng)
    step_scales(designs, alleles, kinds, ordered_mu, mu, spread, advance(rng))
