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

from fastiea.kernels.bits.hashing import EMPTY, find_slot
from fastiea.kernels.bits.packing import first_bits
from fastiea.kernels.compiler.jit import Array, Word, atomic_kernel, helper, inline, kernel, macro
from fastiea.kernels.compiler.simd import (
    LANES,
    load,
    load_first,
    popcount,
    store,
    store_first,
)
from fastiea.kernels.compiler.views import flat_view, rows_view, stack_array
from fastiea.kernels.designs.operators import SITE_SLOTS, SITE_SPAN, gene_at, list_sites
from fastiea.kernels.random.alias import draw_alias
from fastiea.kernels.random.draws import Stream
from fastiea.kernels.random.splitmix import (
    STRIDE,
    advance,
    bernoulli_word,
    counters_at,
    fill_words,
    mix,
    scale,
    to_index,
    to_threshold,
    to_unit,
    word_at,
)
from fastiea.kernels.random.sumtree import SMALLEST_CAPACITY, add_weight, find_leaf

_GENES, _CAPACITY, _COUNT, _ANCHOR, _PERIOD, _ADDITIONS = range(6)  # integers
_ALPHA, _GROWTH, _LOG_CELLS, _UNIT, _FLOOR, _EXCESS = range(6, 12)  # floats
_HEADER = 12
_PER_CELL = 6  # elements of state, besides the cell's genes
_LOG_HEADROOM = 600.0  # how far a weight may outgrow the anchor
_WORD_SLOTS = 2 * SITE_SPAN
_NEGLIGIBLE = 1e-290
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


@inline
def is_state(state: Array) -> bool:
    """Whether an array of unknown origin has the header that `appearance_reset` would give it."""
    if len(state) < _HEADER or not 0 < state[_GENES] < len(state) > state[_CAPACITY] > 0:
        return False
    fits = appearance_size(state[_GENES], state[_CAPACITY]) == len(state)
    return fits and 0 <= state[_COUNT] <= state[_CAPACITY]


@macro
def alleles_of(state: Array) -> Array:
    """Each gene's allele count."""
    return _open(state).alleles


@inline
def has_room(state: Array, cells: Array) -> bool:
    """Whether all rows of `cells` surely fit: a new cell is counted each time that it occurs."""
    parts, room = _open(state), state[_CAPACITY] - state[_COUNT]
    if len(cells) > room:
        for k in range(len(cells)):
            room -= parts.slots[find_slot(parts.slots, parts.cells, cells[k])] == EMPTY
    return room >= 0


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
    parts.floats[_ALPHA], parts.floats[_GROWTH], parts.floats[_LOG_CELLS] = alpha, growth, log_cells
    _rebuild(state)


@inline
def _log_weight(state: Array, parts: _Parts, picks: int) -> float:
    return (picks - state[_ANCHOR]) * parts.floats[_GROWTH]


@inline
def _add_excess(parts: _Parts, index: int, gain: float) -> None:
    parts.excess[index] += gain
    parts.floats[_EXCESS] += gain
    add_weight(parts.tree, int64(index), gain)


@inline
def _reweigh(state: Array, parts: _Parts, index: int) -> None:
    """Bring a cell's weight up to its count."""
    weight = math.exp(_log_weight(state, parts, parts.picks[index]))
    _add_excess(parts, index, max(weight - parts.floats[_UNIT] - parts.excess[index], 0.0))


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
def _reward(state: Array, parts: _Parts, cell: Array, times: int) -> bool:
    """Apply equation (3) `times` times. If a new cell has no room, change nothing: False."""
    slot = find_slot(parts.slots, parts.cells, cell)
    index = uint64(parts.slots[slot])
    if parts.slots[slot] == EMPTY:
        index = uint64(state[_COUNT])
        if state[_COUNT] == state[_CAPACITY]:
            return False
        for gene in range(len(cell)):
            parts.cells[index, gene] = cell[gene]
        parts.slots[slot], parts.picks[index], parts.excess[index] = index, 0, 0.0
        state[_COUNT] += 1
    picks = parts.picks[index] = parts.picks[index] + times
    weight = parts.floats[_UNIT] + parts.excess[index]
    state[_ADDITIONS] += 1
    if picks - state[_ANCHOR] >= state[_PERIOD]:
        state[_ANCHOR] = picks - picks % state[_PERIOD]
        _rebuild(state)
    elif state[_ADDITIONS] > 8 * state[_COUNT] + _SPARE_ADDITIONS:
        _rebuild(state)  # before the rounding of repeated additions can build up
    elif times == 1 and weight > _NEGLIGIBLE:
        _add_excess(parts, index, parts.floats[_ALPHA] * weight)
    else:
        _reweigh(state, parts, index)  # so a cell that has underflowed can still catch up
    return True


@atomic_kernel
def appearance_update(state: Array, cells: Array) -> int:
    """Reward each row of `cells` in turn, and return how many there was room for."""
    parts = _open(state)
    for k in range(len(cells)):
        if not _reward(state, parts, cells[k], 1):
            return k
    return len(cells)


@atomic_kernel
def restore_picks(state: Array, cells: Array, picks: Array) -> None:
    """Reward distinct cells so many times each."""
    parts = _open(state)
    for k in range(len(cells)):
        _reward(state, parts, cells[k], picks[k])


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
def _picked_share(state: Array) -> float:
    """The probability that a draw falls on the excess of a picked cell, and not on the floor."""
    floats = state.view(np.float64)
    return floats[_EXCESS] / (floats[_EXCESS] + floats[_FLOOR])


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
    above_floor = to_threshold(_picked_share(state))
    for first in range(start, stop, 64):
        count, batch_key = min(64, stop - first), word_at(key, first)
        batch = flat_view(out, first * genes, count * genes).view(np.uint64)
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
            width, pending = min(LANES, genes - gene), picked_rows
            for k in range(draws):
                cell = load_first(parts.cells, indices[k] * genes + gene, width)
                store_first(batch, int64(trailing_zeros(pending)) * genes + gene, width, cell)
                pending &= pending - uint64(1)


@atomic_kernel
def appearance_sample(state: Array, rng: Stream, out: Array) -> None:
    """Fill each row of `out`, C-contiguous int64, with an independent draw."""
    draw_cells(state, None, int64(advance(rng)), out, int64(0), len(out))


@inline
def draw_references(state: Array, sites: Array, uniform: float, rng: Stream, out: Array) -> None:
    """For up to SITE_SPAN flat positions, that gene of a fresh reference chromosome.

    With probability `uniform` a reference comes from all cells alike, and not from the array.
    """
    parts, words = _open(state), stack_array(_WORD_SLOTS, np.uint64)
    excess, leaves, genes = parts.floats[_EXCESS], state[_COUNT], len(parts.alleles)
    picked_below = to_threshold((1.0 - uniform) * _picked_share(state))
    fill_words(words, 2 * len(sites), advance(rng))
    on_picked, count = stack_array(SITE_SPAN, np.uint64), uint64(0)
    for k in range(len(sites)):  # a list of those on picked cells spares each a branch
        out[k] = to_index(words[2 * k], parts.alleles[gene_at(sites[k], genes)])
        on_picked[count] = k
        count += uint64(words[2 * k + 1] < picked_below)
    for listed in range(count):
        k = on_picked[listed]
        index = find_leaf(parts.tree, leaves, to_unit(words[k + k]) * excess)
        out[k] = parts.cells[uint64(index), gene_at(sites[k], genes)]


@atomic_kernel
def appearance_mutate(state: Array, genes: Array, mu: float, uniform: float, rng: Stream) -> None:
    """Equation (4) in place, on a flat array of whole chromosomes.

    Each gene is, with probability mu, copied from its own freshly drawn reference chromosome,
    which with probability `uniform` comes from all cells alike.
    """
    sites, references = stack_array(SITE_SLOTS, np.uint64), stack_array(SITE_SPAN, np.int64)
    for first in range(0, len(genes), SITE_SPAN):
        count = list_sites(first, len(genes), to_threshold(mu), rng, sites)
        draw_references(state, flat_view(sites, 0, count), uniform, rng, references)
        for k in range(count):
            genes[sites[k]] = references[k]
