"""A generation's children, as whole rows.

They are made in groups of about a block, and scored while they are still in the cache.
"""

from typing import Any

from numba import int64, uint64

from fastiea.kernels.bits.crossing import Crossing, cross_words, locate
from fastiea.kernels.bits.packing import clear_padding
from fastiea.kernels.bits.selection import hold_tournaments
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.scalars import trailing_zeros
from fastiea.kernels.compiler.simd import popcount
from fastiea.kernels.compiler.views import flat_view, rows_view
from fastiea.kernels.evolving.flips import mutate_children
from fastiea.kernels.evolving.run import copy_row
from fastiea.kernels.evolving.scoring import copy_tallies, flip_and_score, score_rows
from fastiea.kernels.random.masks import BLOCK, MaskPlan, flip_bits
from fastiea.kernels.random.splitmix import word_at

_PARENTS, _CROSSOVER, _FLIPS = range(3)  # the streams of one group


@inline
def group_size(width: int) -> int:
    """The most rows in a group."""
    return max(BLOCK // width, 1)


@helper
def _score_by_changes(problem: Any, run: Any, parent: int, child: int) -> None:
    """Score a child incrementally from a parent if few genes differ, and otherwise in full."""
    source, row = run.rows[parent], run.rows[child]
    changes = 0
    for w in range(len(row)):
        changes += popcount(source[w] ^ row[w])
    if changes > run.head.few:
        score_children(problem, run, child, int64(1))
        return
    genes, listed = flat_view(run.genes, 0, changes), 0
    for w in range(len(row)):
        changed, row[w] = source[w] ^ row[w], source[w]
        while changed:
            genes[listed] = 64 * w + int64(trailing_zeros(changed))
            listed += 1
            changed &= changed - uint64(1)
    copy_tallies(run.tallies[parent], run.tallies[child])
    run.scores[child] = flip_and_score(problem, row, run.tallies[child], genes)


@inline
def score_children(problem: Any, run: Any, first: int, count: int) -> None:
    """Score whole rows, from row number `first`."""
    width, stride = run.head.width, run.head.stride
    rows = rows_view(run.rows, first * width, count, width)
    tallies = rows_view(run.tallies, first * stride, count, stride)
    score_rows(problem, rows, tallies, flat_view(run.scores, first, count))


@inline
def breed(
    problem: Any,
    run: Any,
    flips: Any,
    crossing: Crossing,
    flipping: MaskPlan,
    group: int,
    ahead: int,
) -> None:
    """Make and score the next generation's children, which are then pending."""
    head, mask, parents = run.head, run.mask, run.parents
    width, length = head.width, crossing.length
    arity = 2 if crossing.rate else 1  # parents per child
    population = rows_view(run.rows, head.parents_at * width, head.size, width)
    head.pending = min(head.offspring, head.budget - head.spent)
    hold_tournaments(
        flat_view(run.scores, head.parents_at, head.size),
        head.tournament,
        word_at(head.key, 3 * head.spent + _PARENTS),
        flat_view(parents, 0, arity * head.pending),
        int64(0),
        arity * head.pending,
    )
    done = 0
    while done < head.pending:
        count, first = min(group, head.pending - done), head.children_at + done
        children = rows_view(run.rows, first * width, count, width)
        streams = 3 * (head.spent + done)
        winners = flat_view(parents, arity * done, arity * (count + ahead))
        if not crossing.rate:
            for k in range(count):
                copy_row(population[uint64(winners[k])], children[k])
        for index in range((children.size + BLOCK - 1) // BLOCK):
            block = locate(index, count, width)
            words = flat_view(children, block.begin, block.words)
            if crossing.rate:
                key = word_at(head.key, streams + _CROSSOVER)
                cross_words(
                    population, population, winners, ahead, block, crossing, key, mask, words
                )
            if not head.sparse:
                key = word_at(word_at(head.key, streams + _FLIPS), index)
                flip_bits(words, flipping, key, mask)
                clear_padding(words, width - 1 - block.column, length)
        if head.sparse:
            mutate_children(flips, head.spent + done, children)
        if head.few:
            for k in range(count):
                _score_by_changes(problem, run, head.parents_at + winners[arity * k], first + k)
        else:
            score_children(problem, run, first, count)
        done += count
