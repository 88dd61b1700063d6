"""The loop of `evolve`. It can stop between any two generations, and go on when called again."""

from typing import Any

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.bits.crossing import Crossing, rows_ahead
from fastiea.kernels.bits.packing import random_rows
from fastiea.kernels.compiler.jit import helper, inline, kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.views import flat_view, rows_view
from fastiea.kernels.control import CANCELLED, claim_runs
from fastiea.kernels.evolving.breeding import breed, group_size, score_children
from fastiea.kernels.evolving.climbing import climb
from fastiea.kernels.evolving.flips import FLIPS, restart
from fastiea.kernels.evolving.run import RUN, copy_row, has_room, is_over, record
from fastiea.kernels.evolving.scoring import OUTSIDE, PROBLEM
from fastiea.kernels.evolving.survival import survive
from fastiea.kernels.random.masks import plan_mask
from fastiea.kernels.random.splitmix import word_at

# Why the loop stopped.
ENDED = 0  # no run is left, or they are cancelled
RECORDS_FULL = 1
WANTS_SCORES = 2  # the pending children need scores from Python
BAD_SCORE = 3  # a pending child's score is NaN


@inline
def _last_best(scores: Array) -> int:
    best = 0
    for k in range(len(scores)):
        best = unpredictable(scores[k] >= scores[uint64(best)], k, best)
    return best


@helper
def _begin(problem: Any, run: Any, flips: Any, number: int) -> None:
    """Start run `number`, with its random initial population as the pending children."""
    head = run.head
    head.number, head.key = number, int64(word_at(head.seed, head.first_run + number))
    head.spent = 0
    head.parents_at, head.children_at = 0, head.size
    head.pending = head.size
    restart(flips, word_at(head.key, -2), head.size)
    first = rows_view(run.rows, head.size * head.width, head.size, head.width)
    random_rows(int64(word_at(head.key, 0)), problem.head.length, first, int64(0), head.size)
    score_children(problem, run, head.size, head.size)


@inline
def _judge(run: Any) -> bool:
    """Record the pending children's improvements. Return False if a score is NaN."""
    head = run.head
    scores, best = flat_view(run.scores, head.children_at, head.pending), head.best
    notable = 0
    for k in range(len(scores)):
        notable += not scores[k] <= best
    if notable or not head.spent:
        for k in range(len(scores)):
            if np.isnan(scores[k]):
                return False
            if scores[k] > head.best or head.spent + k == 0:
                record(run, head.spent + k + 1, scores[k])
        if not head.plus:
            copy_row(run.rows[head.children_at + _last_best(scores)], run.champion)
    return True


@kernel
def play(
    problem_state: Array,
    state: Array,
    flips_state: Array,
    control: Array,
    strings: Array,
    spent: Array,
) -> int:
    """Claim runs and play them, giving each its row of `strings` and `spent`."""
    problem, run = parts_of(PROBLEM, problem_state), parts_of(RUN, state)
    head, flips, length = run.head, parts_of(FLIPS, flips_state), problem.head.length
    group = min(group_size(head.width), head.offspring)
    ahead = rows_ahead(head.width)
    coins = plan_mask(head.chi, group * head.width, length)
    crossing = Crossing(coins=coins, rate=head.crossover, points=head.points, length=length)
    flipping = plan_mask(0.0 if head.sparse else head.mu, group * head.width, length)
    while not control[CANCELLED]:
        if head.pending:
            if not _judge(run):
                return BAD_SCORE
            survive(run)
            head.spent, head.pending = head.spent + head.pending, 0
        if not has_room(run):
            return RECORDS_FULL
        if head.number < 0:
            number = claim_runs(control, 1)
            if number >= len(spent):
                break
            _begin(problem, run, flips, number)
        elif is_over(run):
            leader = run.rows[_last_best(flat_view(run.scores, 0, head.size))]
            copy_row(leader if head.plus else run.champion, strings[head.number])
            spent[head.number] = head.spent
            head.number = -1
        elif head.climbs:
            climb(problem, run, flips, control)
        else:
            breed(problem, run, flips, crossing, flipping, group, ahead)
        if head.pending and problem.head.kind == OUTSIDE:
            return WANTS_SCORES
    return ENDED
