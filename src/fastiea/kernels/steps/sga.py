"""The SGA and the FPGA (the comparative study, section 2.1).

A step overwrites `shown` with the next round.
"""

from typing import Any

from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import (
    LANES,
    add_lanes,
    bits_of,
    load,
    load_first,
    minimum,
    splat,
    square,
    sum_floats,
)
from fastiea.kernels.designs.operators import as_rows, copy_row, cross_picks
from fastiea.kernels.designs.scales import adapted_spread, in_ranges, mutate_by_kind
from fastiea.kernels.random.elementary import as_floats

_SHOWN = 2**63 - 1


def mutation_parts(genes: int) -> dict[str, Any]:
    """What the layouts of the SGA, the FPGA and CAPM share."""
    return {
        "mu": float,
        "ordered_mu": float,
        "spread": float,
        "kept": int,  # the old picks that opened the last round
        "ordered": int,  # genes of a chromosome
        "kinds": (int64, genes),
    }


SGA = Layout("SGA", mutation_parts)
FPGA = Layout(
    "FPGA",
    lambda genes, chromosomes, bred, leaves: {
        **mutation_parts(genes),
        "metric": (float64, 3, chromosomes * genes + LANES),  # see `scales.new_metric`
        "population": (int64, bred, chromosomes, genes),
        "least": (int64, 2 * leaves),  # see `_show_nearest`; `leaves` is a power of 2
        "nearest": (int64, 2 * leaves),
    },
)


@inline
def adapt(head: Any, shown: Array, picks: Array) -> None:
    """Fit the size of the steps to the latest answer."""
    if head.ordered:
        head.spread = adapted_spread(head.spread, picks[0], head.kept, len(shown))
        head.kept = len(picks)


@inline
def mutate_children(parts: Any, children: Array, alleles: Array, rng: Stream) -> None:
    """Unordered genes take another allele, and ordered ones a step."""
    rates = parts.head.mu, parts.head.ordered_mu, parts.head.spread
    mutate_by_kind(children, alleles, parts.kinds, parts.head.ordered, rates, rng)


@inline
def _breed(parts: Any, shown: Array, picks: Array, out: Array, alleles: Array, rng: Stream) -> None:
    """Steps 5 and 6: the picks pass on unchanged, and the rest are their mutated crosses."""
    adapt(parts.head, shown, picks)
    cross_picks(shown, picks, out, rng)
    mutate_children(parts, out[len(picks) :], alleles, rng)


@short_kernel
def sga_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Show the picks and their children."""
    _breed(parts_of(SGA, state), shown, picks, shown, alleles, rng)


@inline
def _nearer_in_alleles(design: Array, first: Array, second: Array) -> int:
    """Step 3: the squared distance to the nearer pick. Squares sort as the distances do."""
    whole, left = (len(design) - 1) & -LANES, (len(design) - 1) % LANES + 1
    genes = load_first(design, whole, left)
    to_first = square(genes - load_first(first, whole, left))
    to_second = square(genes - load_first(second, whole, left))
    for at in range(0, whole, LANES):
        to_first += square(load(design, at) - load(first, at))
        to_second += square(load(design, at) - load(second, at))
    return min(add_lanes(to_first), add_lanes(to_second))


@inline
def _nearer_in_ranges(design: Array, first: Array, second: Array, metric: Array) -> float:
    """The same in units of each gene's range, in floats whose order of summing is fixed."""
    to_first = to_second = splat(0.0)
    for at in range(0, len(design), LANES):
        count = min(LANES, len(design) - at)
        genes = load_first(design, at, count)
        a = in_ranges(as_floats(genes - load_first(first, at, count)), metric, at)
        b = in_ranges(as_floats(genes - load_first(second, at, count)), metric, at)
        to_first, to_second = to_first + a * a, to_second + b * b
    return minimum(sum_floats(to_first), sum_floats(to_second))


@inline
def _show_nearest(least: Array, nearest: Array, rows: Array, out: Array) -> None:
    """A knockout tournament, in which each node has its least distance and that one's row.

    The children are alike in law, so giving a tie to the earliest favours none of them.
    """
    leaves = len(least) // 2
    for row in range(leaves):
        nearest[uint64(leaves + row)] = row
    for row in range(len(rows), leaves):
        least[uint64(leaves + row)] = _SHOWN
    for node in range(leaves - 1, 0, -1):
        winner = uint64(2 * node + (least[uint64(2 * node + 1)] < least[uint64(2 * node)]))
        least[uint64(node)], nearest[uint64(node)] = least[winner], nearest[winner]
    for design in out:
        copy_row(rows[uint64(nearest[1])], design)
        node, distance, row = leaves + nearest[1], int64(_SHOWN), nearest[1]
        while node:
            least[uint64(node)], nearest[uint64(node)], rival = distance, row, uint64(node ^ 1)
            beaten = least[rival] - (node & 1) < distance
            distance, row = (
                unpredictable(beaten, least[rival], distance),
                unpredictable(beaten, nearest[rival], row),
            )
            node >>= 1


@kernel
def fpga_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Breed M designs, and show those of the best predicted fitness: the nearest to a pick."""
    parts = parts_of(FPGA, state)
    _breed(parts, shown, picks, parts.population, alleles, rng)

    (rows, _), distances = as_rows(parts.population), parts.least[parts.head.leaves :]
    first, second = rows[0], rows[len(picks) - 1]
    if parts.head.ordered:
        for k in range(len(rows)):  # the bits of floats >= 0 sort as the floats do
            distances[k] = bits_of(_nearer_in_ranges(rows[k], first, second, parts.metric))
    else:
        for k in range(len(rows)):
            distances[k] = _nearer_in_alleles(rows[k], first, second)
    _show_nearest(parts.least, parts.nearest, rows, as_rows(shown)[0])
