"""The FPGA (the comparative study, section 2.1).

Its population lies in packs of eight designs, one in each lane of a vector. To the operators, a
pack is one design in which every gene is repeated eight times.
"""

from typing import Any

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.compiler.jit import inline, kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import LANES, bits_of, load, minimum, splat, square, store
from fastiea.kernels.compiler.views import flat_view, retyped, stack_array
from fastiea.kernels.designs.kinds import the_short_way
from fastiea.kernels.designs.operators import as_rows, cross_picks
from fastiea.kernels.designs.rules import FREE
from fastiea.kernels.random.elementary import as_floats
from fastiea.kernels.steps.sga import adapt, mutate_children, mutation_parts

_SHOWN = 2**63 - 1

FPGA = Layout(
    "FPGA",
    lambda genes, chromosomes, packs, leaves, length: {  # `genes` counts the copies too
        **mutation_parts(genes),
        "population": int,
        "in_ranges": int,  # whether distances are in units of each gene's range
        "locked": int,  # whether any position is
        "locks": (int64, length),
        "alleles": (int64, genes),
        "bred": (uint64, packs, chromosomes, genes),  # copies of each pick, then the children
        "least": (uint64, 2 * leaves),  # see `_hold_knockout`; `leaves` is a power of 2
        "nearest": (int64, 2 * leaves),
        "metric": (float64, 3, length + LANES),  # see `kinds.new_metric`
    },
)


@inline
def _nearer_in_alleles(pack: Array, first: Array, second: Array) -> Word:
    """Step 3: the squared distances to the nearer pick. Squares sort as the distances do."""
    to_first = to_second = splat(uint64(0))
    for at in range(0, len(pack), LANES):
        to_first += square(load(pack, at) - load(first, at))
        to_second += square(load(pack, at) - load(second, at))
    return minimum(to_first, to_second)


@inline
def _nearer_in_ranges(pack: Array, first: Array, second: Array, metric: Array) -> Word:
    """Those distances in units of each gene's range, as the bits of floats, which sort alike."""
    to_first = to_second = splat(0.0)
    for position in range(len(pack) // LANES):
        unit, period, frequency = metric[0, position], metric[1, position], metric[2, position]
        at = position * LANES
        a = the_short_way(as_floats(load(pack, at) - load(first, at)), period, frequency) * unit
        b = the_short_way(as_floats(load(pack, at) - load(second, at)), period, frequency) * unit
        to_first, to_second = to_first + a * a, to_second + b * b
    return bits_of(minimum(to_first, to_second))


@inline
def _hold_knockout(least: Array, nearest: Array, children: int) -> None:
    """Above the children's distances, give each node of a tree its least, and that one's child.

    The children are alike in law, so any rule for ties favours none of them.
    """
    leaves = len(least) // 2
    for child in range(leaves):
        nearest[uint64(leaves + child)] = child
    for child in range(children, leaves):
        least[uint64(leaves + child)] = _SHOWN
    for node in range(leaves - 1, 0, -1):
        winner = uint64(2 * node + (least[uint64(2 * node + 1)] < least[uint64(2 * node)]))
        least[uint64(node)], nearest[uint64(node)] = least[winner], nearest[winner]


@inline
def _take_nearest(least: Array, nearest: Array) -> int:
    """The winner of the knockout, whose matches are then replayed without it."""
    taken = child = nearest[1]
    node, distance = len(least) // 2 + taken, uint64(_SHOWN)
    while node:
        least[uint64(node)], nearest[uint64(node)], rival = distance, child, uint64(node ^ 1)
        beaten = least[rival] < distance
        distance = unpredictable(beaten, least[rival], distance)
        child = unpredictable(beaten, nearest[rival], child)
        node >>= 1
    return taken


@inline
def _breed(parts: Any, designs: Array, picks: Array, bred: Array, rng: Stream) -> None:
    """Steps 5 and 6, as in the SGA."""
    (packs, _), parents = as_rows(bred), flat_view(stack_array(2, np.int64), 0, len(picks))
    for rank, pick in enumerate(picks):
        parents[rank] = rank
        for at, allele in enumerate(designs[pick]):
            store(packs[rank], at * LANES, splat(uint64(allele)))
    cross_picks(bred, parents, bred, rng)
    mutate_children(parts, retyped(bred[len(picks) :], np.int64), parts.alleles, rng)


@kernel
def fpga_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Breed M designs, and show those of the best predicted fitness: the nearest to a pick."""
    parts, kept = parts_of(FPGA, state), len(picks)
    designs, length = as_rows(shown)
    if not 0 < kept <= min(len(designs), 2):
        raise ValueError("the FPGA's step takes one pick or two")
    children = parts.head.population - kept
    bred = parts.bred[: kept + (children + LANES - 1) // LANES]
    adapt(parts.head, shown, picks)
    _breed(parts, designs, picks, bred, rng)

    packs, _ = as_rows(bred)
    first, second = packs[0], packs[kept - 1]
    if parts.head.locked:  # or changes that are never shown would count as distance
        for at, lock in enumerate(parts.locks):
            if lock != FREE:
                for pack in packs:
                    store(pack, at * LANES, splat(uint64(lock)))
    for k in range(len(packs) - kept):
        if parts.head.in_ranges:
            distances = _nearer_in_ranges(packs[kept + k], first, second, parts.metric)
        else:
            distances = _nearer_in_alleles(packs[kept + k], first, second)
        store(parts.least, parts.head.leaves + k * LANES, distances)
    _hold_knockout(parts.least, parts.nearest, children)
    for row in range(len(designs)):
        place = row * LANES
        if row >= kept:
            place = kept * LANES + _take_nearest(parts.least, parts.nearest)
        for at in range(length):
            designs[row, at] = packs[uint64(place // LANES), uint64(at * LANES + place % LANES)]
