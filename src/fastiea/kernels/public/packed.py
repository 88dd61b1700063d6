"""Variation of packed rows. Given the same `Rng`, each kernel matches its Python counterpart."""

import math

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.bits import packing, variation
from fastiea.kernels.bits.selection import MAX_TOURNAMENT, hold_tournaments, largest_magnitude
from fastiea.kernels.bits.variation import CLONED, NAMED, SAME_ROW, UNIFORM, WEIGHTED
from fastiea.kernels.compiler.jit import helper, inline, kernel, macro
from fastiea.kernels.compiler.simd import popcount
from fastiea.kernels.compiler.views import array_at, flat_view, rows_view
from fastiea.kernels.public.arguments import (
    NO_PARENTS,
    NO_SUCH_GENE,
    POINTS,
    ROWS,
    SCORES,
    TABLE,
    TOURNAMENT,
    WEIGHTS,
    WIDTH,
    Count,
    Generator,
    Matrix,
    Number,
    Numbers,
    OptionalCount,
    OutIndices,
    OutIntegers,
    OutMatrix,
    OutRows,
    Row,
    Rows,
    overlap_fault,
    rate_fault,
    refuse,
    rows_fault,
    shift_fault,
)
from fastiea.kernels.random.alias import are_weights, build_alias
from fastiea.kernels.random.masks import BLOCK
from fastiea.kernels.random.splitmix import MAX_CHOICES, next_key


@inline
def width_fault(words: Array, length: int) -> int:
    return WIDTH * (length < 1 or words.shape[-1] != (int64(length) + 63) // 64)


@inline
def variation_fault(
    a: Array, b: Array, length: int, pairing: int, chi: float, mu: float, out: Array
) -> int:
    fault = width_fault(a, length) or width_fault(b, length) or width_fault(out, length)
    fault = fault or rate_fault(chi) or rate_fault(mu)
    if pairing in (SAME_ROW, CLONED):
        fault = fault or ROWS * (not len(a) == len(b) == len(out))
        return fault or shift_fault(a, out) or shift_fault(b, out)
    return fault or NO_PARENTS * (not 1 <= len(a) <= MAX_CHOICES) or overlap_fault(a, out)


@helper
def try_vary(
    a: Array,
    b: Array,
    length: int,
    pairing: int,
    table: Array,
    chi: float,
    mu: float,
    rate: float,
    points: int,
    out: Array,
    rng: Stream,
) -> int:
    """`variation.vary_words` on all of `out`, unless there is a fault."""
    fault = variation_fault(a, b, length, pairing, chi, mu, out) or overlap_fault(table, out)
    fault = fault or rate_fault(rate)
    if points:
        fault = fault or POINTS * (not 0 < points < length <= MAX_CHOICES or chi != 0.5)
    if pairing == WEIGHTED:
        fault = fault or TABLE * (table.shape != (len(a), 2))
    elif pairing == NAMED:
        fault = fault or TABLE * (table.shape != (len(out), 2)) or rows_fault(table, len(a))
    if not fault:
        key, blocks = next_key(rng), (out.size + BLOCK - 1) // BLOCK
        variation.vary_words(
            a, b, length, pairing, table, chi, mu, rate, points, key, out, None, int64(0), blocks
        )
    return fault


@macro
def no_table() -> Array:
    """An empty table, for the pairings that need none."""
    return rows_view(array_at(0, 0, np.int64), 0, 0, 2)


@inline
def _vary(
    a: Array,
    b: Array,
    length: int,
    pairing: int,
    table: Array,
    chi: float,
    mu: float,
    out: Array,
    rng: Stream,
    rate: float,
    points: int | None,
) -> int:
    # With these casts, one compiled kernel serves every type of number.
    cuts = int64(0) if points is None else int64(points) or -1
    rates = float64(chi), float64(mu), float64(rate)
    return try_vary(a, b, int64(length), int64(pairing), table, *rates, cuts, out, rng)


@inline
def try_randomise(words: Array, length: int, rng: Stream) -> int:
    fault = width_fault(words, length)
    if not fault:
        packing.random_rows(next_key(rng), int64(length), words, int64(0), len(words))
    return fault


@inline
def try_count(words: Array, length: int, out: Array) -> int:
    fault = width_fault(words, length) or ROWS * (len(out) != len(words))
    fault = fault or overlap_fault(words, out)
    if not fault:
        packing.count_rows(words, int64(length), out)
    return fault


@inline
def try_tabulate(weights: Array, table: Array) -> int:
    fault = TABLE * (table.shape != (len(weights), 2)) or overlap_fault(weights, table)
    fault = fault or WEIGHTS * (not are_weights(weights))
    if not fault:
        build_alias(weights, table)
    return fault


@kernel
def randomise_words(words: OutRows, length: Count, rng: Generator) -> None:
    """Fill packed rows with fair bits."""
    refuse("randomise_words", try_randomise(words, length, rng))


@kernel
def count_rows(words: Rows, out: OutIntegers, length: OptionalCount = None) -> None:
    """The number of ones in each row: among its first `length` bits, or else in all its words."""
    refuse("count_rows", try_count(words, 64 * words.shape[1] if length is None else length, out))


@kernel
def selection_table(weights: Numbers, table: OutMatrix) -> None:
    """Fill `table`, (len(weights), 2), for `reproduce_selected`."""
    refuse("selection_table", try_tabulate(weights, table))


@kernel
def crossover_words(
    a: Rows,
    b: Rows,
    length: Count,
    chi: Number,
    out: OutRows,
    rng: Generator,
    crossover: Number = 1.0,
    points: OptionalCount = None,
) -> None:
    """Take each gene from `a` with probability chi, else from `b`. `out` may be `a` or `b`."""
    fault = _vary(a, b, length, SAME_ROW, no_table(), chi, 0.0, out, rng, crossover, points)
    refuse("crossover_words", fault)


@kernel
def mutate_words(x: Rows, length: Count, mu: Number, out: OutRows, rng: Generator) -> None:
    """`x` with each bit flipped with probability mu. `out` may be `x`."""
    refuse("mutate_words", _vary(x, x, length, CLONED, no_table(), 0.0, mu, out, rng, 1.0, None))


@kernel
def reproduce_words(
    s: Rows,
    length: Count,
    chi: Number,
    mu: Number,
    out: OutRows,
    rng: Generator,
    crossover: Number = 1.0,
    points: OptionalCount = None,
) -> None:
    """Fill `out` with children of parents drawn uniformly from `s`."""
    fault = _vary(s, s, length, UNIFORM, no_table(), chi, mu, out, rng, crossover, points)
    refuse("reproduce_words", fault)


@kernel
def reproduce_selected(
    s: Rows,
    table: Matrix,
    length: Count,
    chi: Number,
    mu: Number,
    out: OutRows,
    rng: Generator,
    crossover: Number = 1.0,
    points: OptionalCount = None,
) -> None:
    """`reproduce_words`, with parents drawn by a `table` that `selection_table` has filled."""
    fault = _vary(s, s, length, WEIGHTED, table, chi, mu, out, rng, crossover, points)
    refuse("reproduce_selected", fault)


@kernel
def reproduce_named(
    s: Rows,
    parents: Matrix,
    length: Count,
    chi: Number,
    mu: Number,
    out: OutRows,
    rng: Generator,
    crossover: Number = 1.0,
    points: OptionalCount = None,
) -> None:
    """`reproduce_words`, where row k of `parents` names child k's two rows of `s`."""
    fault = _vary(s, s, length, NAMED, parents, chi, mu, out, rng, crossover, points)
    refuse("reproduce_named", fault)


@kernel
def select_rows(scores: Numbers, tournament: Count, out: OutIndices, rng: Generator) -> None:
    """Fill `out`, of any shape, with the winners of tournaments."""
    fault = NO_PARENTS * (not 1 <= len(scores) <= MAX_CHOICES) or overlap_fault(scores, out)
    fault = fault or TOURNAMENT * (not 1 <= tournament <= MAX_TOURNAMENT)
    refuse("select_rows", fault or SCORES * math.isnan(largest_magnitude(scores)))
    winners = flat_view(out, 0, out.size)
    hold_tournaments(scores, int64(tournament), next_key(rng), winners, int64(0), out.size)


@kernel
def count_ones(words: Row) -> int:
    """The number of ones in one packed row."""
    ones = 0
    for word in words:
        ones += popcount(word)
    return ones


@kernel
def bit_at(words: Row, gene: Count) -> int:
    """One gene of one packed row."""
    refuse("bit_at", NO_SUCH_GENE * (uint64(gene) >= uint64(64 * len(words))))
    return packing.bit_at(words, int64(gene))
