"""The SGA and the FPGA (the comparative study, section 2.1).

A step overwrites `shown` with the next round. The SGA's state is [mu]. The FPGA's is [mu, M], then
room for the M individuals and their distances.
"""

import numpy as np
from numba import int64

from fastiea.kernels.compiler.jit import Array, atomic_kernel, inline
from fastiea.kernels.compiler.views import designs_view, flat_view
from fastiea.kernels.designs.operators import as_rows, copy_row, cross_picks, mutate_designs
from fastiea.kernels.random.draws import Stream

_MU, _POPULATION, _HEADER = range(3)
_SHOWN = 2**63 - 1


@inline
def _breed(shown: Array, picks: Array, out: Array, alleles: Array, mu: float, rng: Stream) -> None:
    """Steps 5 and 6: the picks pass on unchanged, and the rest are their mutated crosses."""
    cross_picks(shown, picks, out, rng)
    mutate_designs(out[len(picks) :], alleles, mu, rng)


@atomic_kernel
def sga_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Show the picks and their children."""
    _breed(shown, picks, shown, alleles, state[_MU], rng)


def fpga_state(mu: float, population: int, length: int) -> Array:
    """The state for `population` designs of `length` genes."""
    state = np.zeros(_HEADER + population * (length + 1))
    state[:_HEADER] = mu, population
    return state


@atomic_kernel
def fpga_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Breed M designs, and show those of the best predicted fitness: the nearest to a pick."""
    size, integers = int64(state[_POPULATION]), state.view(np.int64)
    distances = flat_view(integers, _HEADER, size)
    population = designs_view(integers, _HEADER + size, size, shown.shape[1], shown.shape[2])
    _breed(shown, picks, population, alleles, state[_MU], rng)

    (rows, length), (next_rows, _) = as_rows(population), as_rows(shown)
    first, second = rows[0], rows[len(picks) - 1]
    for k in range(size):
        to_first = to_second = 0  # step 3; squares sort as the Euclidean distances do
        for gene in range(length):
            a, b = rows[k, gene] - first[gene], rows[k, gene] - second[gene]
            to_first, to_second = to_first + a * a, to_second + b * b
        distances[k] = min(to_first, to_second)
    for row in next_rows:
        # The children are alike in law, so giving a tie to the earliest favours none of them.
        least, nearest = _SHOWN, 0
        for k in range(size):
            least = min(least, distances[k])
        while distances[nearest] != least:
            nearest += 1
        distances[nearest] = _SHOWN
        copy_row(rows[nearest], row)
