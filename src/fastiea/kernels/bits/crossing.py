"""Crossover of packed rows, a block at a time: uniform or at k points, always or at a rate.

Children are cut into blocks of BLOCK words, 64 genes to a word and each row starting a new one.
Every kind of crossover is a mask, whose set bits take their gene from the first parent.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array, Word
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.simd import (
    LANES,
    load,
    load_first,
    prefetch,
    ramp,
    splat,
    store,
    store_first,
)
from fastiea.kernels.compiler.views import flat_view, stack_array
from fastiea.kernels.random.masks import BLOCK, MaskPlan, fill_mask, is_fair
from fastiea.kernels.random.sfc import next_words, seeded_lanes
from fastiea.kernels.random.splitmix import ALL_BITS, to_index, to_threshold, word_at

MASK_WORDS = BLOCK + LANES
"""The size of a mask, with room for a row's last vector to reach past the block."""

MOST_AHEAD = 16
"""The most rows ahead whose parents are prefetched."""

PARENT_SLOTS = 2 * (BLOCK + MOST_AHEAD)
_NARROW = 3  # rows of fewer words are crossed without vectors
_WORDS_AHEAD = 512  # the prefetch distance
_FEW_CUTS = 64


class Block(NamedTuple):
    """Where a block lies among the children."""

    width: int  # words in a row
    begin: int  # its first word, counted over all rows
    words: int
    row: int  # the row and column of its first word
    column: int
    rows: int  # how many rows it touches


class Crossing(NamedTuple):
    """The settings of crossover."""

    coins: MaskPlan
    rate: float  # the chance of crossover; a child without it copies its first parent
    points: int  # 0 for uniform crossover
    length: int


@inline
def locate(index: int, rows: int, width: int) -> Block:
    """Find block number `index` among `rows` rows of `width` words."""
    begin = index * BLOCK
    words = min(BLOCK, rows * width - begin)
    if words == rows * width:  # the only block: divisions would slow so small a call
        return Block(width, begin, words, int64(0), int64(0), rows)
    row = begin // width
    column = begin - row * width
    return Block(width, begin, words, row, column, (column + words - 1) // width + 1)


@inline
def rows_ahead(width: int) -> int:
    """How far ahead to prefetch parents."""
    return 0 if width > BLOCK else min(MOST_AHEAD, _WORDS_AHEAD // width + 1)


@inline
def blend(from_a: Word, a: Word, b: Word) -> Word:
    """The bits of `a` where `from_a` is set, and those of `b` elsewhere."""
    return b ^ ((a ^ b) & from_a)


@inline
def _bits_from(starts: Word) -> Word:
    """In each lane, set the bits from position `starts` up, which may be negative or above 63."""
    before, within = starts >> 63, ((starts >> 6) - 1) >> 63
    return (0 - before) | ((ALL_BITS << (starts & 63)) & (0 - within))


@inline
def _cut_few(
    mask: Array, at: int, column: int, words: int, gaps: int, cuts: Array, key: Word
) -> None:
    """Draw distinct cuts by Floyd's method. Each toggles all the genes after it."""
    for k in range(len(cuts)):
        last = gaps - len(cuts) + k + 1
        cut, taken = 1 + to_index(word_at(key, k), last), False
        for earlier in range(k):
            taken |= cuts[earlier] == cut
        cuts[k] = last if taken else cut
    for w in range(0, words, LANES):
        from_a, first_genes = splat(ALL_BITS), (ramp() + (column + w)) * 64
        for cut in cuts:
            from_a = from_a ^ _bits_from(cut - first_genes)
        store(mask, at + w, from_a)


@helper
def _cut_many(mask: Array, column: int, gaps: int, cuts: int, key: Word) -> None:
    """Draw cuts by selection sampling: a gap is cut with chance (cuts left) / (gaps left)."""
    side = uint64(1)
    for w in range(column + len(mask)):
        word = uint64(0)
        for gene in range(64 * w, min(64 * w + 64, gaps + 1)):
            word |= side << uint64(gene & 63)
            cut = cuts > 0 and to_index(word_at(key, gene), gaps - gene) < cuts
            side, cuts = side ^ uint64(cut), cuts - cut
        if w >= column:
            mask[w - column] = word


@helper
def _shape_rows(mask: Array, block: Block, crossing: Crossing, key: Word) -> None:
    """Write the masks of the rows that are cut or not crossed. Each row has its own stream."""
    cuts = stack_array(_FEW_CUTS, np.int64)
    threshold = to_threshold(crossing.rate)
    at, column, gaps, points = 0, block.column, crossing.length - 1, crossing.points
    for row in range(block.row, block.row + block.rows):
        words = min(block.width - column, block.words - at)
        row_key = word_at(key, row)
        if row_key >= threshold and crossing.rate < 1.0:
            for w in range(0, words, LANES):
                store_first(mask, at + w, min(words - w, LANES), splat(ALL_BITS))
        elif points > _FEW_CUTS:
            _cut_many(flat_view(mask, at, words), column, gaps, points, row_key)
        elif points:
            _cut_few(mask, at, column, words, gaps, flat_view(cuts, 0, points), row_key)
        at, column = at + words, 0


@inline
def _is_fair(crossing: Crossing, width: int) -> bool:
    """Whether the mask is plain random words, and rows are wide enough to draw it on the fly."""
    return (
        is_fair(crossing.coins)
        and crossing.rate == 1.0
        and not crossing.points
        and width >= _NARROW
    )


@inline
def _fill_uneven(mask: Array, block: Block, crossing: Crossing, key: Word) -> None:
    if not crossing.points:
        fill_mask(mask, block.words, crossing.coins, word_at(key, block.begin // BLOCK))
    if crossing.points or crossing.rate < 1.0:
        _shape_rows(mask, block, crossing, word_at(key, -2))


@inline
def fill_crossing(mask: Array, block: Block, crossing: Crossing, key: Word) -> None:
    """Draw the mask that `cross_words` uses for a block. All the blocks of one call share `key`."""
    if not _is_fair(crossing, block.width):
        _fill_uneven(mask, block, crossing, key)
        return
    at, column = 0, block.column
    lanes = seeded_lanes(word_at(key, block.begin // BLOCK), int64(0))
    while at < block.words:
        run = min(block.width - column, block.words - at)
        tail, lanes = next_words(lanes)
        for w in range(0, run - LANES, LANES):
            coins, lanes = next_words(lanes)
            store(mask, at + w, coins)
        store(mask, at + max(run - LANES, 0), tail)
        at, column = at + run, 0


@inline
def _starts(parents: Array, child: int, width: int) -> tuple[int, int]:
    return parents[uint64(2 * child)] * width, parents[uint64(2 * child + 1)] * width


@inline
def _prefetch_both(first: Array, second: Array, starts: tuple[int, int], offset: int) -> None:
    prefetch(first, starts[0] + offset)
    prefetch(second, starts[1] + offset)


@inline
def _cross_rows(
    fair: np.bool_,
    first: Array,
    second: Array,
    parents: Array,
    ahead: int,
    block: Block,
    key: Word,
    mask: Array,
    out: Array,
) -> None:
    """Cross rows in vectors. `fair` is a constant, so that each case compiles to its own loop.

    To save arithmetic per row, rows are taken in stretches of equal length: a partial row at the
    start, then the whole rows, then a partial row at the end.
    """
    width, column, pairs = block.width, block.column, parents
    at = 0
    lanes = seeded_lanes(word_at(key, block.begin // BLOCK), int64(0))
    while at < block.words:
        run = min(width - column, block.words - at)
        rows = (block.words - at) // width if run == width else 1
        of_a = flat_view(first, column, first.size - column)
        of_b = flat_view(second, column, second.size - column)
        if run < LANES:
            for k in range(rows):
                a, b = _starts(pairs, k, width)
                _prefetch_both(of_a, of_b, _starts(pairs, k + ahead, width), run - 1)
                coins, lanes = next_words(lanes) if fair else (load(mask, at), lanes)
                crossed = blend(coins, load_first(of_a, a, run), load_first(of_b, b, run))
                store_first(out, at, run, crossed)
                at += run
        else:
            for k in range(rows):
                a, b = _starts(pairs, k, width)
                later = _starts(pairs, k + ahead, width)
                last = run - LANES
                _prefetch_both(of_a, of_b, later, run - 1)
                # The last vector may overlap the one before, which is quicker than a masked store.
                # It is read first, since `out` may be a parent.
                coins, lanes = next_words(lanes) if fair else (load(mask, at + last), lanes)
                tail = blend(coins, load(of_a, a + last), load(of_b, b + last))
                for w in range(0, last, LANES):
                    _prefetch_both(of_a, of_b, later, w)
                    prefetch(out, at + w + _WORDS_AHEAD)
                    coins, lanes = next_words(lanes) if fair else (load(mask, at + w), lanes)
                    store(out, at + w, blend(coins, load(of_a, a + w), load(of_b, b + w)))
                store(out, at + last, tail)
                at += run
        column, pairs = 0, flat_view(pairs, 2 * rows, len(pairs) - 2 * rows)


@helper
def cross_words(
    first: Array,
    second: Array,
    parents: Array,
    ahead: int,
    block: Block,
    crossing: Crossing,
    key: Word,
    mask: Array,
    out: Array,
) -> None:
    """Fill `out` with a block of children. `parents` has a pair for each, and `ahead` more."""
    width, column = block.width, block.column
    fair = _is_fair(crossing, width)
    if not fair:
        _fill_uneven(mask, block, crossing, key)
    if width < _NARROW:
        first_words = flat_view(first, 0, first.size)
        second_words = flat_view(second, 0, second.size)
        for w in range(width):  # one column at a time, so that no loop is a few words long
            row = int64(w < column)
            for at in range(w - column + row * width, block.words, width):
                a = first_words[uint64(parents[uint64(2 * row)] * width + w)]
                b = second_words[uint64(parents[uint64(2 * row + 1)] * width + w)]
                out[uint64(at)] = blend(mask[uint64(at)], a, b)
                row += 1
        return
    if fair:
        _cross_rows(np.bool_(True), first, second, parents, ahead, block, key, mask, out)
    else:
        _cross_rows(np.bool_(False), first, second, parents, ahead, block, key, mask, out)
