"""CAPM's array over all T chromosomes (the comparative study, section 2.3).

Equation (3) followed by renormalising gives a cell the weight (1 + alpha)**picks. That is a floor
of 1 on every cell, plus an excess on the picked ones, so only those are stored: in a hash table,
under a sum tree. Weights are kept relative to (1 + alpha)**anchor, so that none overflows.

The state is one flat int64 array. Its layout is private to this file.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import int64, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from fastiea.kernels.alias import draw_alias
from fastiea.kernels.hashing import EMPTY, find_slot
from fastiea.kernels.jit import Array, Word, atomic_kernel, helper, inline, kernel
from fastiea.kernels.packing import first_bits
from fastiea.kernels.random import (
    STRIDE,
    advance,
    bernoulli_word,
    counters_at,
    mix,
    scale,
    to_index,
    to_threshold,
    to_unit,
    word_at,
)
from fastiea.kernels.simd import LANES, load, load_first, popcount, store, store_first
from fastiea.kernels.sumtree import SMALLEST_CAPACITY, add_weight, find_leaf
from fastiea.kernels.views import flat_view, rows_view, stack_array

_GENES, _CAPACITY, _COUNT, _ANCHOR, _PERIOD, _ADDITIONS = range(6)  # integers
_GROWTH, _LOG_CELLS, _UNIT, _FLOOR, _EXCESS = range(6, 11)  # floats
_HEADER = 11
_PER_CELL = 6  # elements of state, besides the cell's genes
_LOG_HEADROOM = 600.0  # how far a weight may outgrow the anchor
_SPARE_ADDITIONS = 4096


class _Parts(NamedTuple):
    floats: Array
    alleles: Array
    ring: Array  # the allele counts, repeating for one more vector
    excess: Array
    picks: Array
    cells: Array
    tree: Array
    slots: Array


@inline
def _open(state: Array) -> _Parts:
    genes, capacity, floats = state[_GENES], state[_CAPACITY], state.view(np.float64)
    start = _HEADER + genes + LANES
    return _Parts(
        floats,
        flat_view(state, _HEADER, genes),
        flat_view(state, _HEADER, genes + LANES).view(np.uint64),
        flat_view(floats, start, capacity),
        flat_view(state, start + capacity, capacity),
        rows_view(state, start + 2 * capacity, capacity, genes),
        flat_view(floats, start + (2 + genes) * capacity, 2 * capacity),
        flat_view(state, start + (4 + genes) * capacity, 2 * capacity),
    )


def picked(state: Array) -> tuple[Array, Array, Array]:
    """Views of the picked cells, their picks and their excess weights."""
    genes, capacity, count = state[: _COUNT + 1].tolist()
    rest = state[_HEADER + genes + LANES :]
    cells = rest[2 * capacity :][: count * genes].reshape(count, genes)
    return cells, rest[capacity:][:count], rest[:count].view(np.float64)


def floor_weight(state: Array) -> float:
    """The floor's weight over all cells, on the scale of the excess weights. It may be inf."""
    return float(state.view(np.float64)[_FLOOR])


@atomic_kernel
def appearance_size(genes: int, cells: int) -> int:
    """The length of an int64 state with room for at least `cells` distinct picked cells."""
    capacity = SMALLEST_CAPACITY
    while capacity < cells:
        capacity *= 2
    return _HEADER + genes + LANES + (_PER_CELL + genes) * capacity


@atomic_kernel
def appearance_reset(state: Array, alleles: Array, alpha: float) -> None:
    """Make `state`, of a length from `appearance_size`, a uniform array."""
    genes = len(alleles)
    state[_GENES], state[_CAPACITY] = (
        genes,
        (len(state) - _HEADER - genes - LANES) // (_PER_CELL + genes),
    )
    parts, growth, log_cells = _open(state), math.log1p(alpha), 0.0
    for count in alleles:
        log_cells += math.log(count)
    for gene in range(len(parts.ring)):
        parts.ring[gene] = alleles[gene % genes]
    for slot in range(len(parts.slots)):
        parts.slots[slot] = EMPTY
    state[_COUNT] = state[_ANCHOR] = 0
    state[_PERIOD] = int64(min(max(_LOG_HEADROOM / growth, 1.0), 2.0**62))
    parts.floats[_GROWTH], parts.floats[_LOG_CELLS] = growth, log_cells
    _rebuild(state)


@inline
def _log_weight(state: Array, parts: _Parts, picks: int) -> float:
    return (picks - state[_ANCHOR]) * parts.floats[_GROWTH]


@inline
def _reweigh(state: Array, parts: _Parts, index: int) -> None:
    # From the count, not from the old weight, so a cell that has underflowed can still catch up.
    weight = math.exp(_log_weight(state, parts, parts.picks[index]))
    gain = max(weight - parts.floats[_UNIT] - parts.excess[index], 0.0)
    parts.excess[index] += gain
    parts.floats[_EXCESS] += gain
    add_weight(parts.tree, index, gain)


@helper
def _rebuild(state: Array) -> None:
    """Derive every weight afresh from the counts and the anchor."""
    parts = _open(state)
    log_unit = _log_weight(state, parts, 0)
    parts.floats[_UNIT], parts.floats[_EXCESS], state[_ADDITIONS] = math.exp(log_unit), 0.0, 0
    parts.floats[_FLOOR] = math.exp(parts.floats[_LOG_CELLS] + log_unit)  # inf: all is floor
    for node in range(len(parts.tree)):
        parts.tree[node] = 0.0
    for index in range(state[_COUNT]):
        parts.excess[index] = 0.0
        _reweigh(state, parts, index)


@inline
def reward_cell(state: Array, cell: Array, times: int) -> bool:
    """Apply equation (3) `times` times. If a new cell has no room, change nothing: False."""
    parts = _open(state)
    slot = find_slot(parts.slots, parts.cells, cell)
    index = parts.slots[slot]
    if index == EMPTY:
        index = state[_COUNT]
        if index == state[_CAPACITY]:
            return False
        for gene in range(len(cell)):
            parts.cells[index, gene] = cell[gene]
        parts.slots[slot], parts.picks[index], parts.excess[index] = index, 0, 0.0
        state[_COUNT] += 1
    picks = parts.picks[index] = parts.picks[index] + times
    state[_ADDITIONS] += 1
    if picks - state[_ANCHOR] >= state[_PERIOD]:
        state[_ANCHOR] = picks - picks % state[_PERIOD]
        _rebuild(state)
    elif state[_ADDITIONS] > 8 * state[_COUNT] + _SPARE_ADDITIONS:
        _rebuild(state)  # before the rounding of repeated additions can build up
    else:
        _reweigh(state, parts, index)
    return True


@atomic_kernel
def appearance_update(state: Array, cells: Array) -> int:
    """Reward each row of `cells` in turn, and return how many there was room for."""
    for k in range(len(cells)):
        if not reward_cell(state, cells[k], 1):
            return k
    return len(cells)


@atomic_kernel
def restore_picks(state: Array, cells: Array, picks: Array) -> None:
    """Reward distinct cells so many times each."""
    for k in range(len(cells)):
        reward_cell(state, cells[k], picks[k])


@atomic_kernel
def appearance_log_probability(state: Array, cells: Array, out: Array) -> None:
    """The log probability of each row of `cells`."""
    parts = _open(state)
    log_floor = parts.floats[_LOG_CELLS] + _log_weight(state, parts, 0)
    log_total = np.logaddexp(log_floor, math.log(parts.floats[_EXCESS]))
    for k in range(len(cells)):
        index = parts.slots[find_slot(parts.slots, parts.cells, cells[k])]
        picks = 0 if index == EMPTY else parts.picks[index]
        out[k] = min(_log_weight(state, parts, picks) - log_total, 0.0)


@inline
def _draw_index(state: Array, parts: _Parts, word: Word) -> int:
    """A picked cell by its excess, or EMPTY by the weight of the floor."""
    target = to_unit(word) * (parts.floats[_EXCESS] + parts.floats[_FLOOR])
    return find_leaf(parts.tree, state[_COUNT], target) if target < parts.floats[_EXCESS] else EMPTY


@inline
def _fill_uniform(parts: _Parts, key: Word, genes: Array) -> None:
    """Fill a flat array of whole chromosomes with uniform ones."""
    period, whole = len(parts.alleles), len(genes) & -LANES
    counters, gene, skip = counters_at(key, 0), 0, LANES % period
    for at in range(0, whole, LANES):
        store(genes, at, scale(mix(counters), load(parts.ring, gene)))
        counters += STRIDE
        gene += skip - period * (gene + skip >= period)
    store_first(genes, whole, len(genes) - whole, scale(mix(counters), load(parts.ring, gene)))


@kernel
def draw_cells(
    state: Array, aliases: Array | None, key: int, out: Array, start: int, stop: int
) -> None:
    """Draw rows `start` to `stop`; `aliases`, over the excesses, may replace the tree."""
    parts, genes, words = _open(state), out.shape[1], stack_array(64, np.uint64)
    excess, leaves, indices = parts.floats[_EXCESS], state[_COUNT], words.view(np.int64)
    above_floor = to_threshold(excess / (excess + parts.floats[_FLOOR]))
    for first in range(start, stop, 64):
        count, batch_key = min(64, stop - first), word_at(key, first)
        batch = flat_view(out, first * genes, count * genes).view(np.uint64)
        # Overwriting uniform rows with picked cells is cheaper than a branch for each row.
        _fill_uniform(parts, word_at(batch_key, 0), batch)
        picked_rows = bernoulli_word(word_at(batch_key, 1), above_floor) & first_bits(count)
        draws, counters = popcount(picked_rows), counters_at(batch_key, 2)
        for k in range(0, draws, LANES):
            store(words, k, mix(counters))
            counters += STRIDE
        for k in range(draws):
            if aliases is None:
                indices[k] = find_leaf(parts.tree, leaves, to_unit(words[k]) * excess)
            else:
                indices[k] = draw_alias(aliases, words[k])
        for gene in range(0, genes, LANES):
            width, pending = min(LANES, genes - gene), picked_rows
            for k in range(draws):
                cell = load_first(parts.cells, indices[k] * genes + gene, width)
                store_first(batch, int64(trailing_zeros(pending)) * genes + gene, width, cell)
                pending &= pending - uint64(1)


@atomic_kernel
def appearance_sample(state: Array, rng: Array, out: Array) -> None:
    """Fill each row of `out`, C-contiguous int64, with an independent draw."""
    draw_cells(state, None, int64(advance(rng)), out, int64(0), len(out))


@atomic_kernel
def appearance_mutate(state: Array, genes: Array, mu: float, uniform: float, rng: Array) -> None:
    """Equation (4) in place, on a flat array of whole chromosomes.

    Each gene is, with probability mu, copied from its own freshly drawn reference chromosome,
    which with probability `uniform` comes from all cells alike.
    """
    parts, threshold, uniform_below = _open(state), to_threshold(mu), to_threshold(uniform)
    for first in range(0, len(genes), 64):
        pending = bernoulli_word(advance(rng), threshold) & first_bits(len(genes) - first)
        while pending:
            at = uint64(first) + trailing_zeros(pending)
            gene, index = at % uint64(len(parts.alleles)), EMPTY
            if uniform == 0.0 or advance(rng) >= uniform_below:
                index = _draw_index(state, parts, advance(rng))
            if index == EMPTY:
                genes[at] = to_index(advance(rng), parts.alleles[gene])
            else:
                genes[at] = parts.cells[uint64(index), gene]
            pending &= pending - uint64(1)
