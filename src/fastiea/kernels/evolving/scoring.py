"""Scores of packed rows: in full, or after a few flips.

A string has tallies, and its score depends on those alone. They are sums that floats hold exactly,
so it makes no difference how they were reached, and no score can drift.
"""

from typing import Any

import numpy as np
from numba import float64, int64, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.bits.packing import bit_at, count_rows, toggle
from fastiea.kernels.compiler.jit import helper, inline, kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.scalars import both, call_c, trailing_zeros, unpredictable
from fastiea.kernels.compiler.simd import (
    LANES,
    bits_of,
    from_bits,
    load,
    splat,
    store,
    sum_floats,
    where,
)
from fastiea.kernels.compiler.views import retyped
from fastiea.kernels.random.splitmix import ALL_BITS

# The kinds of problem, and their tallies.
COUNTING = 0  # the number of ones
LEADING = 1  # the number of ones before the first zero
WEIGHTED = 2  # a sum for each row of `weights`: first those of the value, then those of the load
COMPILED = 3  # none; the function at `address` gives the scores
OUTSIDE = 4  # none; Python gives the scores

PROBLEM = Layout(
    "Problem",
    lambda levels, sums, padded, rows, blocks, block: {
        "kind": int,
        "length": int,
        "address": int,
        "values": int,  # how many of the sums make up the value
        "capacity": float,
        "allowance": float,  # a tolerance for rounding in loads that are not whole numbers
        "floor": float,  # no value is below it
        "slack": float,  # a bound on what the first sum leaves out of a score, for each flip
        "table": (float64, levels),  # the score of each count
        "weights": (float64, sums, padded),
        # The weights of pairs of genes, as a symmetric matrix of compressed rows of blocks.
        "pairs": (float64, sums, blocks * block),
        "columns": (int64, blocks),
        "starts": (int64, rows),
    },
)


def tallies_of(problem: Array) -> int:
    """The floats that one string's tallies take, rounded up to whole vectors."""
    return -(-max(int(parts_of(PROBLEM, problem).head["sums"]), 1) // LANES) * LANES


@inline
def copy_tallies(source: Array, target: Array) -> None:
    for at in range(0, len(source), LANES):
        store(target, at, load(source, at))


@inline
def _leading_ones(row: Array, word: int, length: int) -> int:
    """Count a row's leading ones, given that all words before `word` are full."""
    while word < len(row) - 1 and row[uint64(word)] == ALL_BITS:
        word += 1
    return min(64 * word + int64(trailing_zeros(~row[uint64(word)])), length)


@inline
def _weigh(weights: Array, row: Array) -> float:
    """The sum of the weights of a row's ones. Two totals halve the chain of additions."""
    octets = retyped(row, np.uint8)
    even, odd = splat(0.0), splat(0.0)
    for k in range(0, len(octets), 2):
        even = where(octets[uint64(k)], even + load(weights, LANES * k), even)
        odd = where(octets[uint64(k + 1)], odd + load(weights, LANES * (k + 1)), odd)
    return sum_floats(even + odd)


@helper
def _weigh_pairs(problem: Any, part: int, gene: int, row: Array) -> float:
    """The weight of the pairs that `gene` makes with the row's other ones."""
    pairs, columns = problem.pairs[part], problem.columns
    blocks = range(uint64(problem.starts[gene]), uint64(problem.starts[gene + 1]))
    if problem.head.block == 1:
        total = 0.0
        for k in blocks:
            total += pairs[k] * bit_at(row, columns[k])
        return total
    octets, totals = retyped(row, np.uint8), splat(0.0)
    for k in blocks:
        totals += where(octets[uint64(columns[k])], load(pairs, LANES * int64(k)), splat(0.0))
    return sum_floats(totals)


@inline
def _total(parts: Array, start: int, stop: int) -> float:
    total = 0.0
    for part in range(uint64(start), uint64(stop)):
        total += parts[part]
    return total


@inline
def _weighted_score(problem: Any, tallies: Array) -> float:
    head = problem.head
    value = _total(tallies, 0, head.values)
    excess = _total(tallies, head.values, head.sums) - head.capacity
    fits = excess <= head.allowance
    return unpredictable(fits, value, head.floor - excess * (1.0 - head.floor))


@helper
def _tally_weights(problem: Any, row: Array, tallies: Array) -> float:
    for part in range(problem.head.sums):
        twice = 0.0  # each pair is met from both ends
        if problem.head.blocks:
            for w in range(len(row)):
                ones = row[w]
                while ones:
                    twice += _weigh_pairs(problem, part, 64 * w + int64(trailing_zeros(ones)), row)
                    ones &= ones - uint64(1)
        tallies[part] = _weigh(problem.weights[part], row) + twice / 2
    return _weighted_score(problem, tallies)


@helper
def score_rows(problem: Any, rows: Array, tallies: Array, scores: Array) -> None:
    """Score and tally whole rows, whose padding is zero."""
    kind, length = problem.head.kind, problem.head.length
    if kind == COUNTING:
        counts = retyped(scores, np.int64)
        count_rows(rows, length, counts)
        for k in range(len(rows)):
            tallies[k, 0], scores[k] = counts[k], problem.table[uint64(counts[k])]
    elif kind == LEADING:
        for k in range(len(rows)):
            tallies[k, 0] = scores[k] = _leading_ones(rows[k], 0, length)
    elif kind == WEIGHTED:
        for k in range(len(rows)):
            scores[k] = _tally_weights(problem, rows[k], tallies[k])
    elif kind == COMPILED:
        _call_function(problem, rows, len(rows), rows.shape[1], scores)


@inline
def _call_function(problem: Any, words: Array, rows: int, width: int, scores: Array) -> None:
    call_c(problem.head.address, (int64(words.ctypes.data), rows, width, int64(scores.ctypes.data)))


@inline
def flip_and_score(problem: Any, row: Array, tallies: Array, genes: Array) -> float:
    """Flip these genes of a row, and bring its tallies up to date."""
    head = problem.head
    if head.kind == COUNTING:
        ones = int64(tallies[0])
        for gene in genes:
            ones += 1 - 2 * bit_at(row, gene)
            toggle(row, gene)
        tallies[0] = ones
        return problem.table[uint64(ones)]
    if head.kind == WEIGHTED:
        for gene in genes:
            sign = 1.0 - 2.0 * bit_at(row, gene)
            toggle(row, gene)
            for part in range(head.sums):
                paired = _weigh_pairs(problem, part, gene, row) if head.blocks else 0.0
                tallies[part] += sign * (problem.weights[part, uint64(gene)] + paired)
        return _weighted_score(problem, tallies)
    first = int64(tallies[0])
    for gene in genes:
        toggle(row, gene)
        first = min(first, gene)
    if head.kind == LEADING:
        tallies[0] = _leading_ones(row, first >> 6, head.length)
    else:
        _call_function(problem, row, int64(1), len(row), tallies)
    return tallies[0]


@inline
def _first_hopeful(
    kind: int, problem: Any, row: Array, tally: int, score: float, flips: Any
) -> int:
    """Find where the next promising mutant's flips begin. A constant `kind` gets its own loop."""
    children, genes, slack = flips.children, flips.genes, problem.head.slack
    first, count, gain = flips.head.at, 0, 0.0
    for at in range(uint64(first), uint64(max(flips.head.end - 1, first))):
        gene = genes[at]
        last = children[at] != children[at + uint64(1)]
        bit = bit_at(row, gene)
        if kind == COUNTING:
            count += 1 - 2 * bit
            hopeful = problem.table[uint64(tally + count)] >= score
        elif kind == WEIGHTED:
            weight = bits_of(problem.weights[0, uint64(gene)])
            gain += from_bits(weight ^ uint64(bit) << uint64(63)) + slack
            hopeful = gain >= 0.0
        else:
            count += gene < tally
            hopeful = count == 0
        if both(last, hopeful):
            break
        first, count = unpredictable(last, int64(at) + 1, first), unpredictable(last, 0, count)
        gain = unpredictable(last, 0.0, gain)
    return first


@inline
def skip_hopeless(
    problem: Any, row: Array, tallies: Array, score: float, flips: Any, child: int
) -> int:
    """Skip the mutants of `row` that are unchanged or surely worse; return the next child.

    Most mutants can be skipped, and a sum over their flips shows it with no branch to mispredict.
    """
    head = problem.head
    if head.kind == COMPILED or flips.head.at == flips.head.end:  # a function may be noisy
        return child
    if head.kind == COUNTING:
        flips.head.at = _first_hopeful(COUNTING, problem, row, int64(tallies[0]), score, flips)
    elif head.kind == LEADING:
        flips.head.at = _first_hopeful(LEADING, problem, row, int64(tallies[0]), score, flips)
    elif not head.blocks and score > head.floor:
        flips.head.at = _first_hopeful(WEIGHTED, problem, row, 0, score, flips)
    return flips.children[uint64(flips.head.at)]


@kernel
def score_strings(
    state: Array, rows: Array, tallies: Array, scores: Array, start: int, stop: int
) -> None:
    """`score_rows` for Python. `tallies` is scratch, for as many rows as it has."""
    for first in range(start, stop, len(tallies)):
        last = min(first + len(tallies), stop)
        score_rows(parts_of(PROBLEM, state), rows[first:last], tallies, scores[first:last])
