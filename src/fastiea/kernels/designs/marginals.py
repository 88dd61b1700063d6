"""Independent distributions, one for each position of a row, that move toward given alleles.

They lie in blocks of eight, one in each lane of a vector:

- A short list of alleles keeps its cumulative sums, except the last, in a lane of its block's rows.
- A long list would leave those rows mostly padding, so it runs across rows of its own.
- An ordered gene has a normal distribution, with a centre and a variance.
"""

from typing import Any

import numpy as np
from numba import float64, int64, uint8, uint64

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.compiler.jit import inline, macro, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.quarters import (
    QUARTERS,
    least_quarters,
    quarter_tops,
    quarters_below,
    repeat_third_quarter,
)
from fastiea.kernels.compiler.scalars import trailing_zeros, unpredictable
from fastiea.kernels.compiler.simd import (
    LANES,
    at_most,
    bits_of,
    load,
    load_first,
    maximum,
    minimum,
    ramp,
    splat,
    square_root,
    store,
    store_first,
    where,
)
from fastiea.kernels.compiler.views import flat_view, retyped, stack_array
from fastiea.kernels.designs.kinds import CYCLIC, fold, folding, is_scale, the_short_way
from fastiea.kernels.random.elementary import as_floats, as_words, nearest
from fastiea.kernels.random.splitmix import STRIDE, advance, counters_at, mix, to_bell, to_unit

_ALWAYS_SHORT, _LONGEST_SHORT = 32, 256
_EDGE_SLOTS = _LONGEST_SHORT * LANES
_LEAST_SPREAD, _LEAST_LEVELS = 0.005, 0.3
_TOPS = np.uint64(0x8000_8000_8000_8000)  # the top bit of each quarter of a word

# Offsets of the vectors that describe a block's normal distributions.
_CENTRE, _VARIANCE, _LEVELS, _FREQUENCY, _PERIOD, _MIRROR = range(0, 6 * LANES, LANES)
_NORMAL_SIZE = 6 * LANES

MARGINALS = Layout(
    "Marginals",
    lambda blocks, rows, long_lists: {
        "sums": (float64, rows * LANES),
        "normals": (float64, blocks, _NORMAL_SIZE),
        "counts": (uint64, blocks * LANES),
        "kinds": (int64, blocks * LANES),
        "last": (uint64, blocks * LANES),  # the last allele of a short list; 0 for other genes
        "ordered": (uint64, blocks),  # a bit for each lane whose gene is ordered
        "starts": (int64, blocks + long_lists + 1),  # offsets in `sums`: blocks, then long lists
        "long": (int64, long_lists),  # the positions that have long lists
    },
)


def plan_marginals(alleles: Array, kinds: Array) -> dict[str, Any]:
    """The sizes and tables of a state, for positions with these counts and kinds."""
    blocks = -(-len(alleles) // LANES)
    counts, padded_kinds = np.ones(blocks * LANES, np.int64), np.zeros(blocks * LANES, np.int64)
    counts[: len(alleles)], padded_kinds[: len(kinds)] = alleles, kinds
    ordered = is_scale(padded_kinds)
    # A list of middling length counts as short if its block would still be half full.
    filled = np.where(ordered | (counts > _LONGEST_SHORT), 0, counts).reshape(-1, LANES).sum(1)
    longest = np.clip(2 * filled // LANES, _ALWAYS_SHORT, _LONGEST_SHORT)
    long = ~ordered & (counts > longest.repeat(LANES))
    last = np.where(long | ordered, 0, counts - 1)
    rows = np.concatenate([[0], last.reshape(-1, LANES).max(1), -(-counts[long] // LANES)]).cumsum()
    return {
        "blocks": blocks,
        "rows": int(rows[-1]),
        "long_lists": int(long.sum()),
        "counts": counts,
        "kinds": padded_kinds,
        "last": last,
        "ordered": np.packbits(ordered, bitorder="little"),
        "starts": rows * LANES,
        "long": np.flatnonzero(long),
    }


@macro
def _sums(parts: Any, index: int) -> Array:
    start = parts.starts[uint64(index)]
    return flat_view(parts.sums, start, parts.starts[uint64(index + 1)] - start)


@short_kernel
def make_uniform(state: Array) -> None:
    """Make alleles equally likely, or as nearly as a normal can. Sums are padded with ones."""
    parts = parts_of(MARGINALS, state)
    for at, count in enumerate(parts.counts):
        block, lane, kind = at // LANES, at % LANES, parts.kinds[at]
        sums, normal = _sums(parts, block), parts.normals[block]
        for allele in range(len(sums) // LANES):
            sums[allele * LANES + lane] = min((allele + 1) / (parts.last[at] + 1), 1.0)
        normal[_CENTRE + lane], normal[_LEVELS + lane] = (count - 1) / 2, count
        normal[_VARIANCE + lane] = float(count) * count / (4 if kind == CYCLIC else 12)
        normal[_FREQUENCY + lane] = (kind == CYCLIC) / count
        normal[_PERIOD + lane], normal[_MIRROR + lane] = folding(int64(count), kind)
    for k, at in enumerate(parts.long):
        sums = _sums(parts, parts.head.blocks + k)
        for allele in range(len(sums)):
            sums[allele] = min((allele + 1) / parts.counts[at], 1.0)


@inline
def _move_sums(sums: Array, ahead: Any, stride: float, rates: Any) -> None:
    """Move sums toward goals. `ahead` is allele minus goal in the first row; rows add `stride`."""
    kept, none = 1.0 - rates, splat(0.0)
    for at in range(0, len(sums), LANES):
        store(sums, at, load(sums, at) * kept + where(at_most(none, ahead), rates, none))
        ahead += stride


@inline
def _move_normals(normals: Array, goals: Any, rates: Any, gently: bool) -> None:
    """Give each normal the mean and variance of its mixture with the goal."""
    centre, variance = load(normals, _CENTRE), load(normals, _VARIANCE)
    levels = load(normals, _LEVELS)
    difference = the_short_way(goals - centre, levels, load(normals, _FREQUENCY))
    if gently:
        difference = difference * minimum(square_root(variance * 12.0) / levels, 1.0)
    least = maximum(levels * _LEAST_SPREAD, _LEAST_LEVELS)
    store(normals, _CENTRE, centre + rates * difference)
    mixed = (1.0 - rates) * (variance + rates * difference * difference)
    store(normals, _VARIANCE, maximum(mixed, least * least))


@inline
def move_block(parts: Any, block: int, goals: Word, rates: Any, gently: bool) -> None:
    """Mix each lane's distribution with its goal, which gets the weight of its rate.

    With `gently`, a normal's step shrinks in proportion as it is narrower than a uniform one.
    """
    listed = minimum(goals, load(parts.last, block * LANES))  # so that padding stays at one
    _move_sums(_sums(parts, block), 0.0 - as_floats(listed), 1.0, rates)
    if parts.ordered[uint64(block)]:
        _move_normals(parts.normals[uint64(block)], as_floats(goals), rates, gently)


@inline
def move_long_list(parts: Any, which: int, goal: int, rate: float) -> None:
    """`move_block` for one long list."""
    sums = _sums(parts, parts.head.blocks + which)
    _move_sums(sums, as_floats(ramp() - goal), float(LANES), splat(rate))


@inline
def _allele_at(sums: Array, first: int, stride: int, count: int, unit: float) -> int:
    """How many of the first `count - 1` sums are at most `unit`. The last allele takes the rest."""
    low = 0
    while count > 1:
        half = count >> 1
        passed = sums[uint64(first + (low + half - 1) * stride)] <= unit
        low, count = unpredictable(passed, low + half, low), count - half
    return low


@inline
def _sample_short_lists(parts: Any, block: int, counters: Word, rows: Array, rng: Stream) -> Word:
    """Draw four rows at once from 15 bits each, a quarter of a lane. Rare ties draw more bits."""
    sums, edges = _sums(parts, block), stack_array(_EDGE_SLOTS, np.uint64)
    (size, length), position = rows.shape, block * LANES
    for at in range(0, len(sums), LANES):
        # Adding 32 puts the sum, in units of 2**-15, into the third quarter of the float.
        store(edges, at, repeat_third_quarter(bits_of(load(sums, at) + 32.0)))
    for first in range(0, size, QUARTERS):
        heads = mix(counters) | _TOPS
        counters += STRIDE
        alleles, closest = splat(uint64(0)), heads ^ _TOPS
        for at in range(0, len(sums), LANES):
            margins = heads - load(edges, at)  # a top bit stays set if the edge is reached
            alleles, closest = alleles + quarter_tops(margins), least_quarters(closest, margins)
        for row in range(first, min(first + QUARTERS, size)):
            width = min(LANES, length - position)
            store_first(rows, row * length + position, width, alleles & 0xFFFF)
            alleles = alleles >> 16
        tied = quarters_below(closest ^ _TOPS, 1)
        while tied:
            quarter = int64(trailing_zeros(tied))
            tied &= tied - uint64(1)
            lane, row = quarter // QUARTERS, first + quarter % QUARTERS
            if row < size:
                drawn = stack_array(LANES, np.uint64)
                store(drawn, 0, heads)
                head = uint64(retyped(drawn, np.uint16)[quarter])
                # The shift drops the top bit, which was set above.
                unit = to_unit(head << uint64(49) | advance(rng) >> uint64(15))
                count = int64(parts.counts[position + lane])
                rows[row, position + lane] = _allele_at(sums, lane, LANES, count, unit)
    return counters


@inline
def _sample_normals(parts: Any, block: int, counters: Word, rows: Array) -> Word:
    normals, length = parts.normals[uint64(block)], rows.shape[1]
    width = min(LANES, length - block * LANES)
    deviation = square_root(load(normals, _VARIANCE))
    for at in range(block * LANES, rows.size, length):
        level = nearest(load(normals, _CENTRE) + deviation * to_bell(mix(counters)))
        drawn = as_words(fold(level, load(normals, _PERIOD), load(normals, _MIRROR)))
        ordered = uint8(parts.ordered[uint64(block)])
        store_first(rows, at, width, where(ordered, drawn, load_first(rows, at, width)))
        counters += STRIDE
    return counters


@inline
def sample_rows(parts: Any, rows: Array, rng: Stream) -> None:
    """Draw every position of every row."""
    counters = counters_at(advance(rng), 0)
    for block in range(parts.head.blocks):
        if parts.ordered[block] != 0xFF:
            counters = _sample_short_lists(parts, block, counters, rows, rng)
        if parts.ordered[block]:
            counters = _sample_normals(parts, block, counters, rows)
    for which, at in enumerate(parts.long):
        sums, count = _sums(parts, parts.head.blocks + which), int64(parts.counts[at])
        for row in range(len(rows)):
            rows[row, uint64(at)] = _allele_at(sums, 0, 1, count, to_unit(advance(rng)))
