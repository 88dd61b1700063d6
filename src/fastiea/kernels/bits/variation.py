"""Crossover and mutation in one pass (Rudolph, section 2.2).

Every block of children has its own random streams, so any thread can make any block.
"""

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.bits.crossing import (
    MASK_WORDS,
    PARENT_SLOTS,
    Block,
    Crossing,
    blend,
    cross_words,
    fill_crossing,
    locate,
    rows_ahead,
)
from fastiea.kernels.bits.packing import clear_padding, first_bits, pack_rows, unpack_run
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.scalars import trailing_zeros
from fastiea.kernels.compiler.simd import LANES, load, store
from fastiea.kernels.compiler.views import flat_view, retyped, rows_view, stack_array, unsigned_view
from fastiea.kernels.compiler.wide import blend64
from fastiea.kernels.random.alias import draw_alias
from fastiea.kernels.random.masks import BLOCK, fill_mask, flip_bits, plan_mask
from fastiea.kernels.random.sfc import SEED_WORDS, next_words, seeded_lanes
from fastiea.kernels.random.splitmix import (
    GAMMA,
    fill_words,
    next_key,
    other_allele,
    scale,
    word_at,
)

# Where child k's parents come from.
SAME_ROW = 0  # row k
UNIFORM = 1  # drawn uniformly
WEIGHTED = 2  # drawn from an alias table
NAMED = 3  # row k of a table
CLONED = 4  # row k of the first population alone

_PARENTS, _CROSSOVER, _FLIPS, _ALLELES = range(4)  # the streams of one call


@inline
def _draw_words(words: Array, key: Word, block: Block, count: int) -> None:
    """Draw two words per child. A row split between blocks gets the same words in each."""
    if block.rows <= SEED_WORDS:
        fill_words(words, count, uint64(key) + uint64(2 * block.row) * GAMMA)
        return
    lanes = seeded_lanes(word_at(key, -2 - block.row), int64(0))
    for k in range(0, count, LANES):
        drawn, lanes = next_words(lanes)
        store(words, k, drawn)
    for k in (0, 1, 2 * block.rows - 2, 2 * block.rows - 1):
        words[k] = word_at(key, 2 * block.row + k)


@helper
def _choose_parents(
    pairing: int, table: Array, size: int, key: Word, block: Block, children: int, parents: Array
) -> None:
    """Write the two parent rows of `children` children, from the block's first on."""
    if pairing in (SAME_ROW, CLONED):
        for k in range(2 * children):
            parents[k] = block.row + (k >> 1)
    elif pairing == NAMED:
        named = flat_view(table, 2 * block.row, 2 * children)
        for k in range(2 * children):
            parents[k] = named[k]
    else:
        words = retyped(parents, np.uint64)
        _draw_words(words, key, block, 2 * children)
        if pairing == WEIGHTED:
            for k in range(2 * children):
                parents[k] = draw_alias(table, words[k])
        else:
            for k in range(0, 2 * children, LANES):
                store(words, k, scale(load(words, k), uint64(size)))


@kernel
def vary_words(
    first: Array,
    second: Array,
    length: int,
    pairing: int,
    table: Array,
    chi: float,
    mu: float,
    rate: float,
    points: int,
    key: int,
    out: Array,
    one: int | None,
    start: int,
    stop: int,
) -> None:
    """Make blocks `start` to `stop` of the children of packed rows of `first` and `second`.

    `out` is packed if `one` is None, and otherwise unpacked, with that pattern for a 1.
    """
    rows, width = len(out), first.shape[1]
    crossing = Crossing(plan_mask(chi, rows * width, length), rate, points, length)
    flipping = plan_mask(mu, rows * width, length)
    crossing_key = word_at(key, _CROSSOVER)
    mask, parents = stack_array(MASK_WORDS, np.uint64), stack_array(PARENT_SLOTS, np.int64)
    parents_key = word_at(key, _PARENTS)
    ahead = rows_ahead(width)
    for index in range(start, stop):
        block = locate(index, rows, width)
        if one is None:
            children = retyped(flat_view(out, block.begin, block.words), np.uint64)
        else:
            children = flat_view(stack_array(BLOCK, np.uint64), 0, block.words)
        if pairing != CLONED:
            known = min(block.rows + ahead, rows - block.row)  # stale prefetches are harmless
            _choose_parents(pairing, table, len(first), parents_key, block, known, parents)
            cross_words(
                first, second, parents, ahead, block, crossing, crossing_key, mask, children
            )
        elif first.ctypes.data != out.ctypes.data:
            for k, word in enumerate(flat_view(first, block.begin, block.words)):
                children[k] = word
        flip_bits(children, flipping, word_at(word_at(key, _FLIPS), index), mask)
        clear_padding(children, width - 1 - block.column, length)
        if one is not None:
            unpack_run(children, block.begin, one, out)


@short_kernel
def vary_few_bits(
    bits: Array,
    one: int,
    care: int,
    pairing: int,
    table: Array,
    chi: float,
    mu: float,
    rate: float,
    points: int,
    rng: Array,
    out: Array,
) -> bool:
    """Pack and vary in one call, when parents and children each fit in a block.

    If a gene is neither 0 nor 1, it changes nothing and returns False.
    """
    size, length = bits.shape
    words = rows_view(stack_array(BLOCK, np.uint64), 0, size, (length + 63) // 64)
    start, stop = int64(0), int64(1)  # literals would make each callee compile again
    if not pack_rows(unsigned_view(bits), one, care, words, start, size):
        return False
    key, genes = next_key(rng), unsigned_view(out)
    vary_words(
        words, words, length, pairing, table, chi, mu, rate, points, key, genes, one, start, stop
    )
    return True


@kernel
def vary_genes(
    first: Array,
    second: Array,
    alleles: Array,
    pairing: int,
    table: Array,
    chi: float,
    mu: float,
    rate: float,
    points: int,
    key: int,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """`vary_words` for one element per gene, where a mutation gives a different allele.

    It serves large populations of any dtype. For one round, `mutate_designs` starts far sooner.
    """
    rows, length = out.shape
    width = (length + 63) // 64
    crossing = Crossing(plan_mask(chi, rows * width, length), rate, points, length)
    flipping = plan_mask(mu, rows * width, length)
    crossing_key = word_at(key, _CROSSOVER)
    coins, flips = stack_array(MASK_WORDS, np.uint64), stack_array(BLOCK, np.uint64)
    parents = stack_array(PARENT_SLOTS, np.int64)
    parents_key = word_at(key, _PARENTS)
    for index in range(start, stop):
        block = locate(index, rows, width)
        _choose_parents(pairing, table, len(first), parents_key, block, block.rows, parents)
        fill_crossing(coins, block, crossing, crossing_key)
        fill_mask(flips, block.words, flipping, word_at(word_at(key, _FLIPS), index))
        alleles_key = word_at(word_at(key, _ALLELES), index)
        mutated = 0
        k, gene = 0, 64 * block.column
        for at in range(block.words):
            genes = min(64, length - gene)
            a, b = parents[2 * k] * length + gene, parents[2 * k + 1] * length + gene
            child = flat_view(out, (block.row + k) * length + gene, genes)
            from_a, from_b = flat_view(first, a, genes), flat_view(second, b, genes)
            if genes == 64:
                blend64(child, coins[at], from_a, from_b)
            else:
                for place in range(genes):
                    coin = coins[at] >> uint64(place) & uint64(1)
                    child[place] = blend(-coin, from_a[place], from_b[place])
            pending = flips[at] & first_bits(genes)
            while pending:
                bit = trailing_zeros(pending)
                word, count = word_at(alleles_key, mutated), alleles[uint64(gene) + bit]
                child[bit] = other_allele(word, int64(child[bit]), count)
                pending &= pending - uint64(1)
                mutated += 1
            gene += 64
            if gene >= length:
                k, gene = k + 1, 0
