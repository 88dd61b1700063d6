"""Packing genes into words, unpacking them to one per element, and sums over packed rows.

Unpacked genes arrive as bool or as unsigned bit patterns. `one` is the pattern of 1 in their real
dtype, and `care` has all bits set but a float's sign, so that -0.0 is a zero.
"""

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
from fastiea.kernels.compiler.simd import (
    LANES,
    add_lanes,
    load,
    load_first,
    look_up16,
    popcount,
    prefetch,
    splat,
    store,
    where,
)
from fastiea.kernels.compiler.views import flat_view, stack_array
from fastiea.kernels.compiler.wide import differ64, spread64
from fastiea.kernels.random.splitmix import ALL_BITS, word_at

_DOT_ROWS = 256
_READ_AHEAD = 4096  # genes; hardware prefetchers stop at page boundaries


@inline
def first_bits(count: int) -> Word:
    """The word with its first min(count, 64) bits set, for count >= 1."""
    return ALL_BITS >> uint64(max(64 - count, 0))


@inline
def padding_of(length: int) -> Word:
    """The bits of a row's last word that hold no gene."""
    return ~first_bits((length - 1) % 64 + 1)


@inline
def bit_at(row: Array, gene: int) -> int:
    """One gene of a packed row."""
    return int64(row[uint64(gene) >> uint64(6)] >> (uint64(gene) & uint64(63)) & uint64(1))


@inline
def toggle(row: Array, gene: int) -> None:
    """Flip one gene of a packed row."""
    row[uint64(gene) >> uint64(6)] ^= uint64(1) << (uint64(gene) & uint64(63))


@short_kernel
def has_padding(words: Array, length: int) -> bool:
    """Whether any row has a bit set past `length`."""
    last = uint64(0)
    if length % 64:
        for row in range(len(words)):
            last |= words[row, words.shape[1] - 1]
    return last & padding_of(length) != 0


@inline
def clear_padding(run: Array, first_end: int, length: int) -> None:
    """Zero the bits past `length` in a flat run of words, whose first row ends at `first_end`."""
    if length % 64:
        for end in range(first_end, len(run), length // 64 + 1):
            run[uint64(end)] &= first_bits(length % 64)


@inline
def _pack_word(genes: Array, at: int, one: int, care: int) -> tuple[Word, Word]:
    """Pack 64 genes into a word, and flag in a second word those that are neither 0 nor 1."""
    prefetch(genes, at + _READ_AHEAD)
    word = differ64(genes, at, care, 0)
    return word, word & differ64(genes, at, ALL_BITS, one)


@inline
def _pack_few(genes: Array, one: int, care: int) -> tuple[Word, Word]:
    """`_pack_word` for up to 64 genes, in any layout."""
    if len(genes) < 16:  # too few to pay for gathering them into a vector
        word = stray = uint64(0)
        for k in range(len(genes)):
            word |= uint64(uint64(genes[k]) & uint64(care) != 0) << uint64(k)
            stray |= uint64(uint64(genes[k]) != uint64(one)) << uint64(k)
        return word, word & stray
    gathered = stack_array(64, genes.dtype)
    for k in range(len(genes)):
        gathered[k] = genes[k]
    word, stray = _pack_word(gathered, 0, one, care)
    return word & first_bits(len(genes)), stray & first_bits(len(genes))


@kernel
def pack_scattered(genes: Array, one: int, care: int, words: Array, start: int, stop: int) -> bool:
    """`pack_rows` for any layout. Tiling keeps reads in the cache, in C or Fortran order."""
    strays = uint64(0)
    tile = 1 if abs(genes.strides[0]) > abs(genes.strides[1]) else 512
    for first in range(start, stop, tile):
        for column in range(words.shape[1]):
            for row in range(first, min(first + tile, stop)):
                run = genes[row, 64 * column : 64 * column + 64]
                words[row, column], stray = _pack_few(run, one, care)
                strays |= stray
    return strays == 0


@kernel
def pack_rows(genes: Array, one: int, care: int, words: Array, start: int, stop: int) -> bool:
    """Pack rows `start` to `stop`, and say whether they hold only 0 and 1."""
    length, last = genes.shape[1], words.shape[1] - 1
    left = length - 64 * last
    strays = uint64(0)
    for row in range(start, stop):
        packed, at = words[row], row * length
        for column in range(last):
            packed[column], stray = _pack_word(genes, at, one, care)
            strays |= stray
            at += 64
        if at + 64 <= genes.size:  # reading on into the next row is cheaper than a loop
            word, stray = _pack_word(genes, at, one, care)
        elif genes.size >= 64:  # and near the end, so is reading back
            word, stray = _pack_word(genes, genes.size - 64, one, care)
            before = uint64(at + 64 - genes.size)
            word, stray = word >> before, stray >> before
        else:
            word, stray = _pack_few(flat_view(genes, at, left), one, care)
        packed[last] = word & first_bits(left)
        strays |= stray & first_bits(left)
    return strays == 0


@kernel
def unpack_run(words: Array, begin: int, one: int, genes: Array) -> None:
    """Unpack a flat run of `words`, which starts at word `begin` of the whole population."""
    length = genes.shape[1]
    width = (length + 63) // 64
    row, column = divmod(begin, width)
    last_row, last_column = divmod(begin + len(words), width)
    at, end, k = row * length + 64 * column, last_row * length + 64 * last_column, 0
    while k < len(words):
        whole = min(width - 1 - column, len(words) - k)
        for word in flat_view(words, k, whole):
            spread64(genes, at, word, one)
            at += 64
        k += whole
        if k < len(words):
            word, left = words[uint64(k)], length - 64 * (width - 1)
            if at + 64 <= end:  # what spills into later rows is overwritten in turn
                spread64(genes, at, word, one)
            else:
                tail = flat_view(genes, at, left)
                for bit in range(left):
                    tail[bit] = (word >> uint64(bit) & uint64(1)) * uint64(one)
            at, k, column = at + left, k + 1, 0


@kernel
def random_rows(key: int, length: int, words: Array, start: int, stop: int) -> None:
    """Fill rows `start` to `stop` with fair bits."""
    width = words.shape[1]
    run = flat_view(words, start * width, (stop - start) * width)
    for k in range(len(run)):
        run[k] = word_at(key, start * width + k)
    clear_padding(run, width - 1, length)


@kernel
def count_rows(words: Array, length: int, out: Array) -> None:
    """The number of ones among each row's `length` genes."""
    width = words.shape[1]
    if width <= 2:  # adding up the lanes would take longer than the counting
        for row in range(len(words)):
            last = popcount(words[row, uint64(width - 1)] & ~padding_of(length))
            out[row] = last + popcount(words[row, 0]) * (width - 1)
        return
    whole = (width - 1) & -LANES
    genes = where(1 << (width - 1 - whole), splat(~padding_of(length)), splat(ALL_BITS))
    for row in range(len(words)):
        ones = splat(uint64(0))
        for column in range(0, whole, LANES):
            ones += popcount(load(words, row * width + column))
        ones += popcount(load_first(words, row * width + whole, width - whole) & genes)
        out[row] = add_lanes(ones)


@inline
def _tabulate_nibbles(weights: Array, tables: Array) -> None:
    """For each group of four among 64 weights, tabulate its 16 subset sums."""
    for nibble in range(16):
        sums = splat(weights.dtype.type(0))
        for bit, lanes in enumerate((0b10101010, 0b11001100, 0b11110000)):
            sums = where(lanes, sums + weights[4 * nibble + bit], sums)
        store(tables, 16 * nibble, sums)
        store(tables, 16 * nibble + LANES, sums + weights[4 * nibble + 3])


@kernel
def dot_rows(words: Array, weights: Array, out: Array) -> None:
    """Each row's sum of weights over its ones. `weights` is padded to whole words.

    Rows go one to a lane, and look up four genes at a time. The order of the sum is fixed, so
    equal rows get equal sums in any batch and on any CPU.
    """
    tables, sums = stack_array(256, weights.dtype), stack_array(_DOT_ROWS, weights.dtype)
    column = stack_array(_DOT_ROWS, np.uint64)
    for first in range(0, len(words), _DOT_ROWS):
        rows = words[first : first + _DOT_ROWS]
        for at in range(0, len(rows), LANES):
            store(sums, at, splat(weights.dtype.type(0)))
            store(column, at, splat(uint64(0)))
        for w in range(words.shape[1]):
            _tabulate_nibbles(flat_view(weights, 64 * w, 64), tables)
            for row in range(len(rows)):
                column[row] = rows[row, w]
            for at in range(0, len(rows), LANES):
                total, bits = load(sums, at), load(column, at)
                for nibble in range(16):
                    total += look_up16(tables, 16 * nibble, bits >> 4 * nibble)
                store(sums, at, total)
        for row in range(len(rows)):
            out[first + row] = sums[row]


@kernel
def first_out_of_range(genes: Array, alleles: Array) -> int:
    """The first row with a gene outside range(alleles[gene]), or -1."""
    for row in range(len(genes)):
        stray = False
        for gene in range(len(alleles)):
            stray |= uint64(genes[row, gene]) >= uint64(alleles[gene])
        if stray:
            return row
    return -1
