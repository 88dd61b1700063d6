"""CAPM's array over all T chromosomes (the comparative study, section 2.3).

Equation (3) followed by renormalising gives a cell the weight (1 + alpha)**picks. That is a floor
of 1 on every cell, plus an excess on the picked ones, so only those are stored: in a hash table,
under a sum tree. Weights are kept relative to (1 + alpha)**anchor, so that none overflows.

The state is one flat int64 array, whose layout may change between versions.
"""

from typing import Any

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.bits.hashing import EMPTY, find_slot
from fastiea.kernels.bits.packing import first_bits
from fastiea.kernels.compiler.jit import helper, inline, kernel, macro, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of, size_of
from fastiea.kernels.compiler.scalars import leading_zeros, trailing_zeros
from fastiea.kernels.compiler.simd import LANES, load, load_first, popcount, store, store_first
from fastiea.kernels.compiler.views import flat_view, retyped, stack_array
from fastiea.kernels.designs.operators import SITE_SPAN, gene_at, mutate_by
from fastiea.kernels.random.alias import build_alias, draw_alias
from fastiea.kernels.random.elementary import exp, log, log1p
from fastiea.kernels.random.splitmix import (
    STRIDE,
    advance,
    bernoulli_word,
    counters_at,
    fill_words,
    mix,
    next_key,
    reserve,
    scale,
    to_index,
    to_threshold,
    to_unit,
    word_at,
)
from fastiea.kernels.random.sumtree import SMALLEST_CAPACITY, add_weight, find_leaf

_LOG_HEADROOM = 600.0  # how far a log weight may outgrow the anchor
_WORD_SLOTS = 2 * SITE_SPAN
_NEGLIGIBLE = 1e-290
_SPARE_ADDITIONS = 4096

ARRAY = Layout(
    "AppearanceArray",
    lambda genes, capacity: {
        "count": int,  # the number of picked cells
        "anchor": int,
        "period": int,  # picks between moves of the anchor
        "additions": int,  # incremental updates since the weights were last rebuilt
        "alpha": float,
        "growth": float,  # log(1 + alpha)
        "log_cells": float,
        "unit": float,  # the weight of a cell that was never picked
        "floor": float,  # `unit` times the number of cells; it may be inf
        "total_excess": float,
        "ring": (uint64, genes + LANES),  # the allele counts, repeating for one more vector
        "excess": (float64, capacity),
        "picks": (int64, capacity),
        "cells": (int64, capacity, genes),
        "tree": (float64, 2 * capacity),
        "slots": (int64, 2 * capacity),
    },
)


def picked(state: Array) -> tuple[Array, Array, Array]:
    """Views of the picked cells, their picks and their excess weights."""
    parts = parts_of(ARRAY, state)
    count = parts.head["count"]
    return parts.cells[:count], parts.picks[:count], parts.excess[:count]


def floor_weight(state: Array) -> float:
    """The floor's weight over all cells, on the scale of the excess weights. It may be inf."""
    return float(parts_of(ARRAY, state).head["floor"])


@short_kernel
def appearance_size(genes: int, cells: int) -> int:
    """The length of an int64 state with room for at least `cells` distinct picked cells."""
    return size_of(ARRAY, (genes, 1 << (64 - leading_zeros(max(cells, SMALLEST_CAPACITY) - 1))))


@inline
def capacity_of(genes: int, length: int) -> int:
    """The inverse of `appearance_size`; 0 if it never gives this length."""
    capacity = SMALLEST_CAPACITY
    while size_of(ARRAY, (genes, capacity)) < length:
        capacity *= 2
    return capacity if size_of(ARRAY, (genes, capacity)) == length else 0


@inline
def is_state(state: Array) -> bool:
    """Whether an array of unknown origin has the head that `appearance_reset` would give it."""
    if len(state) < 2 or not 0 < state[0] < len(state) > state[1] >= SMALLEST_CAPACITY:
        return False
    if popcount(state[1]) != 1 or size_of(ARRAY, (state[0], state[1])) != len(state):
        return False
    return 0 <= parts_of(ARRAY, state).head.count <= state[1]


@macro
def alleles_of(state: Array) -> Array:
    """Each gene's allele count."""
    parts = parts_of(ARRAY, state)
    return flat_view(parts.ring, 0, parts.head.genes)


@inline
def has_room(state: Array, cells: Array) -> bool:
    """Whether all rows of `cells` surely fit: a new cell is counted each time that it occurs."""
    parts = parts_of(ARRAY, state)
    room = parts.head.capacity - parts.head.count
    if len(cells) > room:
        for k in range(len(cells)):
            room -= parts.slots[find_slot(parts.slots, parts.cells, cells[k])] == EMPTY
    return room >= 0


@short_kernel
def appearance_reset(state: Array, alleles: Array, alpha: float) -> None:
    """Make `state`, of a length from `appearance_size`, a uniform array."""
    state[0], state[1] = len(alleles), capacity_of(len(alleles), len(state))
    parts = parts_of(ARRAY, state)
    head = parts.head
    head.count = head.anchor = 0
    head.alpha, head.growth = alpha, log1p(alpha)
    head.period = int64(min(max(_LOG_HEADROOM / head.growth, 1.0), float(1 << 62)))
    for gene in range(len(parts.ring)):
        parts.ring[gene] = alleles[gene % len(alleles)]
    for slot in range(len(parts.slots)):
        parts.slots[slot] = EMPTY
    count_cells(state, alleles)


@short_kernel
def count_cells(state: Array, alleles: Array) -> None:
    """Spread the floor over the cells of genes with these counts: all, or those not locked."""
    head = parts_of(ARRAY, state).head
    head.log_cells = 0.0
    for count in alleles:
        head.log_cells += log(float(count))
    _rebuild(state)


@inline
def _log_weight(parts: Any, picks: int) -> float:
    return (picks - parts.head.anchor) * parts.head.growth


@inline
def _add_excess(parts: Any, index: int, gain: float) -> None:
    parts.excess[index] += gain
    parts.head.total_excess += gain
    add_weight(parts.tree, int64(index), gain)


@helper
def _reweigh(state: Array, index: int) -> None:
    """Raise a cell's weight to match its number of picks."""
    parts = parts_of(ARRAY, state)
    weight = exp(_log_weight(parts, parts.picks[index]))
    _add_excess(parts, index, max(weight - parts.head.unit - parts.excess[index], 0.0))


@helper
def _rebuild(state: Array) -> None:
    """Derive every weight afresh from the counts and the anchor."""
    parts = parts_of(ARRAY, state)
    head = parts.head
    log_unit = _log_weight(parts, 0)
    head.unit, head.floor = exp(log_unit), exp(head.log_cells + log_unit)
    head.total_excess = head.additions = 0
    for node in range(len(parts.tree)):
        parts.tree[node] = 0.0
    for index in range(head.count):
        parts.excess[index] = 0.0
        _reweigh(state, index)


@inline
def _reward(state: Array, parts: Any, cell: Array, times: int) -> bool:
    """Apply equation (3) `times` times. If a new cell has no room, only return False."""
    head = parts.head
    slot = find_slot(parts.slots, parts.cells, cell)
    index = uint64(parts.slots[slot])
    if parts.slots[slot] == EMPTY:
        index = uint64(head.count)
        if head.count == head.capacity:
            return False
        for gene in range(len(cell)):
            parts.cells[index, gene] = cell[gene]
        parts.slots[slot], parts.picks[index], parts.excess[index] = index, 0, 0.0
        head.count += 1
    picks = parts.picks[index] = parts.picks[index] + times
    weight = head.unit + parts.excess[index]
    head.additions += 1
    if picks - head.anchor >= head.period:
        head.anchor = picks - picks % head.period
        _rebuild(state)
    elif head.additions > 8 * head.count + _SPARE_ADDITIONS:
        _rebuild(state)  # before the rounding of repeated additions can build up
    elif times == 1 and weight > _NEGLIGIBLE:
        _add_excess(parts, index, head.alpha * weight)
    else:
        _reweigh(state, int64(index))  # so a cell that has underflowed can still catch up
    return True


@inline
def reward_rows(state: Array, cells: Array) -> int:
    """Reward each row of `cells` in turn, and return how many there was room for."""
    parts = parts_of(ARRAY, state)
    for k in range(len(cells)):
        if not _reward(state, parts, cells[k], 1):
            return k
    return len(cells)


@short_kernel
def appearance_update(state: Array, cells: Array) -> int:
    """`reward_rows`, for Python to call."""
    return reward_rows(state, cells)


@short_kernel
def restore_picks(state: Array, cells: Array, picks: Array) -> None:
    """Reward each of the distinct `cells` as many times as `picks` says."""
    parts = parts_of(ARRAY, state)
    for k in range(len(cells)):
        _reward(state, parts, cells[k], picks[k])


@short_kernel
def appearance_log_probability(state: Array, cells: Array, out: Array) -> None:
    """The log probability of each row of `cells`."""
    parts = parts_of(ARRAY, state)
    logs = parts.head.log_cells + _log_weight(parts, 0), log(parts.head.total_excess)
    log_total = max(logs) + log1p(exp(min(logs) - max(logs)))
    for k in range(len(cells)):
        index = parts.slots[find_slot(parts.slots, parts.cells, cells[k])]
        picks = 0 if index == EMPTY else parts.picks[index]
        out[k] = min(_log_weight(parts, picks) - log_total, 0.0)


@inline
def _picked_share(head: Any) -> float:
    """The probability that a draw falls on the excess of a picked cell, and not on the floor."""
    return head.total_excess / (head.total_excess + head.floor)


@inline
def _fill_uniform(parts: Any, key: Word, genes: Array) -> None:
    """Fill a flat array with whole chromosomes, drawn uniformly."""
    period, whole = parts.head.genes, len(genes) & -LANES
    counters = counters_at(key, 0)
    gene, skip = 0, LANES % period
    for at in range(0, whole, LANES):
        store(genes, at, scale(mix(counters), load(parts.ring, gene)))
        counters += STRIDE
        gene += skip - period * (gene + skip >= period)
    store_first(genes, whole, len(genes) - whole, scale(mix(counters), load(parts.ring, gene)))


@short_kernel
def weighted_cells(state: Array) -> int:
    """How many cells `alias_cells` would tabulate: the picked ones, if they have any excess."""
    head = parts_of(ARRAY, state).head
    return head.count if head.total_excess > 0.0 else 0


@kernel
def alias_cells(state: Array, aliases: Array) -> None:
    """Fill an alias table over the picked cells' excess weights."""
    build_alias(flat_view(parts_of(ARRAY, state).excess, 0, len(aliases)), aliases)


@kernel
def draw_cells(
    state: Array, aliases: Array | None, key: int, out: Array, start: int, stop: int
) -> None:
    """Draw rows `start` to `stop`; `aliases`, over the excesses, may replace the tree."""
    parts, genes = parts_of(ARRAY, state), out.shape[1]
    excess, leaves = parts.head.total_excess, parts.head.count
    words = stack_array(64, np.uint64)
    indices = retyped(words, np.int64)
    above_floor = to_threshold(_picked_share(parts.head))
    for first in range(start, stop, 64):
        count = min(64, stop - first)
        batch_key = word_at(key, first)
        batch = retyped(flat_view(out, first * genes, count * genes), np.uint64)
        # Overwriting uniform rows with picked cells is cheaper than a branch for each row.
        _fill_uniform(parts, word_at(batch_key, 0), batch)
        picked_rows = bernoulli_word(word_at(batch_key, 1), above_floor) & first_bits(count)
        draws = popcount(picked_rows)
        fill_words(words, draws, word_at(batch_key, 2))
        for k in range(draws):
            if aliases is None:
                indices[k] = find_leaf(parts.tree, leaves, to_unit(words[k]) * excess)
            else:
                indices[k] = draw_alias(aliases, words[k])
        for gene in range(0, genes, LANES):
            width = min(LANES, genes - gene)
            pending = picked_rows
            for k in range(draws):
                cell = load_first(parts.cells, indices[k] * genes + gene, width)
                store_first(batch, int64(trailing_zeros(pending)) * genes + gene, width, cell)
                pending &= pending - uint64(1)


@short_kernel
def appearance_sample(state: Array, rng: Stream, out: Array) -> None:
    """Fill each row of `out`, C-contiguous int64, with an independent draw."""
    draw_cells(state, None, next_key(rng), out, int64(0), len(out))


@inline
def draw_references(state: Array, sites: Array, uniform: float, key: Word, out: Array) -> None:
    """At each of up to SITE_SPAN flat positions, draw the gene of a fresh reference chromosome.

    With probability `uniform` a reference comes from all cells alike, and not from the array.
    """
    parts = parts_of(ARRAY, state)
    words = stack_array(_WORD_SLOTS, np.uint64)
    excess, leaves, genes = parts.head.total_excess, parts.head.count, parts.head.genes
    picked_below = to_threshold((1.0 - uniform) * _picked_share(parts.head))
    fill_words(words, 2 * len(sites), key)
    on_picked, count = stack_array(SITE_SPAN, np.uint64), uint64(0)
    for k in range(len(sites)):  # listing the draws that hit picked cells avoids a branch each
        out[k] = to_index(words[2 * k], parts.ring[gene_at(sites[k], genes)])
        on_picked[count] = k
        count += uint64(words[2 * k + 1] < picked_below)
    for listed in range(count):
        k = on_picked[listed]
        index = find_leaf(parts.tree, leaves, to_unit(words[k + k]) * excess)
        out[k] = parts.cells[uint64(index), gene_at(sites[k], genes)]


@inline
def _propose(
    source: tuple[Array, float], genes: Array, sites: Array, rng: Stream, out: Array
) -> None:
    state, uniform = source
    draw_references(state, sites, uniform, advance(rng), out)


@short_kernel
def appearance_mutate(state: Array, genes: Array, mu: float, uniform: float, rng: Stream) -> None:
    """Equation (4) in place, on a flat array of whole chromosomes.

    Each gene is, with probability mu, copied from its own freshly drawn reference chromosome,
    which with probability `uniform` comes from all cells alike.
    """
    own = stack_array(1, np.uint64)  # threads may share `rng`, so reserve two words for each span
    own[0] = reserve(rng, 2 * ((len(genes) + SITE_SPAN - 1) // SITE_SPAN))
    mutate_by(_propose, (state, uniform), genes, mu, own)
