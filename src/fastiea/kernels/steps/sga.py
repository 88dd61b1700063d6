"""The SGA and the FPGA (the comparative study, section 2.1).

A step overwrites `shown` with the next round. The SGA's state is [mu].
"""

from numba import int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.designs.operators import as_rows, copy_row, cross_picks, mutate_designs

FPGA = Layout(
    "FPGA",
    lambda bred, chromosomes, genes, leaves: {
        "mu": float,
        "population": (int64, bred, chromosomes, genes),
        "tree": (int64, 2 * leaves),  # the distances, under a tournament; `leaves` is a power of 2
    },
)
_SHOWN = 2**63 - 1


@inline
def _breed(shown: Array, picks: Array, out: Array, alleles: Array, mu: float, rng: Stream) -> None:
    """Steps 5 and 6: the picks pass on unchanged, and the rest are their mutated crosses."""
    cross_picks(shown, picks, out, rng)
    mutate_designs(out[len(picks) :], alleles, mu, rng)


@short_kernel
def sga_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Show the picks and their children."""
    _breed(shown, picks, shown, alleles, state[0], rng)


@inline
def _show_nearest(tree: Array, rows: Array, out: Array) -> None:
    """The children are alike in law, so giving a tie to the earliest favours none of them."""
    leaves = len(tree) // 2
    for node in range(leaves + len(rows), len(tree)):
        tree[node] = _SHOWN
    for node in range(leaves - 1, 0, -1):
        tree[uint64(node)] = min(tree[uint64(2 * node)], tree[uint64(2 * node + 1)])
    for row in out:
        node, least = 1, _SHOWN
        while node < leaves:
            node = 2 * node + (tree[uint64(2 * node)] != tree[1])
        copy_row(rows[uint64(node - leaves)], row)
        while node:
            tree[uint64(node)] = least
            node, least = node >> 1, min(least, tree[uint64(node ^ 1)])


@kernel
def fpga_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Breed M designs, and show those of the best predicted fitness: the nearest to a pick."""
    head, population, tree = parts_of(FPGA, state)
    _breed(shown, picks, population, alleles, head.mu, rng)

    rows, length = as_rows(population)
    first, second = rows[0], rows[len(picks) - 1]
    for k in range(len(rows)):
        to_first = to_second = 0  # step 3; squares sort as the Euclidean distances do
        for gene in range(length):
            a, b = rows[k, gene] - first[gene], rows[k, gene] - second[gene]
            to_first, to_second = to_first + a * a, to_second + b * b
        tree[uint64(head.leaves + k)] = min(to_first, to_second)
    _show_nearest(tree, rows, as_rows(shown)[0])
