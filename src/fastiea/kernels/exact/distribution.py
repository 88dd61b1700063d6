"""A child's distribution over strings, and the rows of M built from it (Rudolph, section 2.2).

A string is held as an integer, first gene most significant. No step subtracts, so even the smallest
entries keep their relative accuracy.
"""

import numpy as np
from numba import int64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import helper, inline, kernel
from fastiea.kernels.compiler.simd import popcount
from fastiea.kernels.compiler.views import flat_view, stack_array


@inline
def _powers(base: float, out: Array) -> Array:
    out[0] = 1.0
    for k in range(1, len(out)):
        out[k] = out[k - 1] * base
    return out


@helper
def add_crossovers(
    strings: Array,
    shares: Array,
    length: int,
    chi: float,
    selfing: bool,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """Add the law of the unmutated child, for first parents `start` to `stop`.

    Without `selfing`, pairs of a parent with itself are left out.
    """
    from_first = _powers(chi, stack_array(64, np.float64)[: length + 1])
    from_second = _powers(1.0 - chi, stack_array(64, np.float64)[: length + 1])
    for i in range(start, stop):
        out[strings[i]] += selfing * shares[i] * shares[i]
        for j in range(i):
            differing = strings[i] ^ strings[j]
            distance = popcount(differing)
            share = shares[i] * shares[j]
            taken = differing  # the genes that come from j, through all subsets
            for _ in range(1 << distance):
                k = popcount(taken)
                either_order = (
                    from_first[distance - k] * from_second[k]
                    + from_second[distance - k] * from_first[k]
                )
                out[strings[i] ^ taken] += share * either_order
                taken = (taken - 1) & differing


@inline
def _mutate_gene(law: Array, mu: float, step: int) -> None:
    for base in range(0, len(law), 2 * step):
        zeros, ones = flat_view(law, base, step), flat_view(law, base + step, step)
        for k in range(step):
            zero, one = zeros[k], ones[k]
            zeros[k], ones[k] = (1.0 - mu) * zero + mu * one, mu * zero + (1.0 - mu) * one


@kernel
def mutate_law(law: Array, mu: float) -> None:
    """Turn the law of a string into that of its mutant, one gene at a time."""
    for gene in range(popcount(len(law) - 1)):
        _mutate_gene(law, mu, 1 << gene)


@kernel
def offspring_laws(
    strings: Array,
    shares: Array,
    counts: Array,
    length: int,
    chi: float,
    mu: float,
    selfing: bool,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """Fill the zeroed `out[k]` with the law of a child of the first `counts[k]` of `strings[k]`.

    The work is counted in first parents and then genes, through the sets in order.
    """
    for unit in range(start, stop):
        k, i = divmod(unit, strings.shape[1] + length)
        if i < counts[k]:
            add_crossovers(strings[k], shares[k], length, chi, selfing, out[k], i, i + 1)
        elif i >= strings.shape[1]:
            _mutate_gene(out[k], mu, 1 << (i - strings.shape[1]))


@inline
def _power_in_place(law: Array, row: Array) -> None:
    """Fill `row` with the Kronecker power of `law` that has its length."""
    row[0], filled = 1.0, 1
    while filled < len(row):
        tail = flat_view(row, 0, filled)
        for h in range(1, len(law)):
            target, chance = flat_view(row, h * filled, filled), law[h]
            for k in range(filled):
                target[k] = chance * tail[k]
        for k in range(filled):
            tail[k] *= law[0]
        filled *= len(law)


@kernel
def matrix_rows(
    length: int, size: int, chi: float, mu: float, out: Array, start: int, stop: int
) -> None:
    """Rows `start` to `stop` of M: each is the `size`-fold product of one child's law."""
    strings, shares = stack_array(64, np.int64)[:size], stack_array(64, np.float64)[:size]
    spare = stack_array(4096, np.float64)  # with two children, 12 genes already need a 2 PiB matrix
    for state in range(start, stop):
        law = out[state] if size == 1 else spare[: 1 << length]
        for n in range(size):
            strings[n], shares[n] = state >> (n * length) & (len(law) - 1), 1.0 / size
        for h in range(len(law)):
            law[h] = 0.0
        add_crossovers(strings, shares, length, chi, True, law, int64(0), size)
        mutate_law(law, mu)
        if size > 1:
            _power_in_place(law, out[state])
