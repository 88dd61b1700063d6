"""Operators on one round of designs: C-contiguous int64, (size, chromosomes, genes).

They work in place. `alleles` has one count for each gene of a chromosome.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint8, uint64

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.bits.packing import first_bits
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.scalars import high_product, trailing_zeros, unpredictable
from fastiea.kernels.compiler.simd import LANES, load_first, popcount, store_first, where
from fastiea.kernels.compiler.views import flat_view, rows_view, stack_array
from fastiea.kernels.designs.kinds import is_scale
from fastiea.kernels.random.elementary import log, log1p
from fastiea.kernels.random.splitmix import (
    ALL_BITS,
    GAMMA,
    advance,
    bernoulli_word,
    fill_words,
    other_allele,
    to_index,
    to_threshold,
    to_unit,
    word_at,
)

SITE_SPAN = 512
SITE_SLOTS = SITE_SPAN + 8
_RARE = 0.3  # expected sites


@inline
def as_rows(designs: Array) -> tuple[Array, int]:
    """One flat row for each design, and its length."""
    length = designs.shape[1] * designs.shape[2]
    return rows_view(designs, 0, len(designs), length), length


@inline
def copy_row(source: Array, target: Array) -> None:
    """`target[:] = source`, which Numba would allocate for."""
    for k in range(len(source)):
        target[k] = source[k]


@inline
def gene_at(position: Word, genes: int) -> Word:
    """Which gene of its chromosome a flat position holds: position % genes.

    It scales up the fraction of position / genes, which is exact while position * genes fits a
    word. The division is the same at every position, so a loop does it once.
    """
    return high_product(position * (ALL_BITS // uint64(max(genes, 1)) + uint64(1)), uint64(genes))


@short_kernel
def randomise_designs(designs: Array, alleles: Array, rng: Stream) -> None:
    """Draw every gene uniformly."""
    for design in range(len(designs)):
        for chromosome in range(designs.shape[1]):
            for gene in range(len(alleles)):
                designs[design, chromosome, gene] = to_index(advance(rng), alleles[gene])


@inline
def cross_picks(shown: Array, picks: Array, out: Array, rng: Stream) -> None:
    """Put the one or two picks first in `out`, then even crosses of them. `out` may be `shown`."""
    _, length = as_rows(shown)
    first, second, kept = picks[0] * length, picks[len(picks) - 1] * length, len(picks) * length
    for gene in range(0, length, LANES):
        count = min(LANES, length - gene)
        a, b = load_first(shown, first + gene, count), load_first(shown, second + gene, count)
        store_first(out, kept - length + gene, count, b)
        store_first(out, gene, count, a)
        at, coins = kept + gene, uint64(0)
        for child in range(len(out) - len(picks)):
            coins = coins >> uint64(LANES) if child & 7 else advance(rng)
            store_first(out, at, count, where(uint8(coins), a, b))
            at += length


@short_kernel
def next_site(start: int, length: int, rate: float, unit: float) -> int:
    """The first gene from `start` that is chosen at a rate in (0, 1), or else `length`."""
    return start + int64(min(-log(1.0 - unit) / log1p(rate / (1.0 - rate)), length - start))


@inline
def list_sites(first: int, genes: int, rate: float, key: Word, sites: Array) -> int:
    """List which of up to SITE_SPAN of `genes` genes, from `first`, mutate; and count them.

    One loop over this list mispredicts its end once, where a loop for each word would each time.
    """
    count, stop, threshold = 0, min(first + SITE_SPAN, genes), to_threshold(rate)
    if (stop - first) * rate < _RARE:  # then one draw mostly shows that none does
        while True:
            unit = to_unit(word_at(key, count))
            first = stop if unit >= (stop - first) * rate else next_site(first, stop, rate, unit)
            if first == stop:
                return count
            sites[uint64(count)], first, count = first, first + 1, count + 1
    for start in range(first, stop, 64):
        pending = bernoulli_word(key + uint64(2 * start) * GAMMA, threshold) & first_bits(
            genes - start
        )
        written, count = count, count + popcount(pending)
        while True:  # in eights; what is written past the last site is never read
            for k in range(8):
                sites[uint64(written + k)] = uint64(start) + trailing_zeros(pending)
                pending &= pending - uint64(1)
            written += 8
            if written >= count:
                break
    return count


@inline
def mutate_unordered(
    designs: Array, alleles: Array, kinds: Array | None, mu: float, rng: Stream
) -> None:
    """Each unordered gene becomes, with probability mu, one of its other alleles.

    It serves a round. For thousands of genes or other dtypes, there is `vary_genes`.
    """
    genes = flat_view(designs, 0, designs.size)
    sites, words = stack_array(SITE_SLOTS, np.uint64), stack_array(SITE_SPAN, np.uint64)
    for first in range(0, len(genes), SITE_SPAN):
        count = list_sites(first, len(genes), mu, advance(rng), sites)
        fill_words(words, count, advance(rng))
        for k in range(count):
            at = sites[k]
            gene = gene_at(at, len(alleles))
            other = other_allele(words[k], genes[at], alleles[gene])
            genes[at] = (
                other if kinds is None else unpredictable(is_scale(kinds[gene]), genes[at], other)
            )


@inline
def mutate_by(
    propose: Callable[..., None], source: Any, genes: Array, mu: float, rng: Stream
) -> None:
    """Each of a flat array of genes becomes, with probability mu, what is proposed for it.

    `propose(source, genes, sites, rng, out)` writes an allele for each of up to SITE_SPAN sites.
    """
    sites, proposals = stack_array(SITE_SLOTS, np.uint64), stack_array(SITE_SPAN, np.int64)
    for first in range(0, len(genes), SITE_SPAN):
        count = list_sites(first, len(genes), mu, advance(rng), sites)
        propose(source, genes, flat_view(sites, 0, count), rng, proposals)
        for k in range(count):
            genes[sites[k]] = proposals[k]
