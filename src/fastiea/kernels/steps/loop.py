"""The loop that plays many searches, and the parts of it that a single search shares.

The loop calls nothing but kernels and its arguments, so it also runs as plain Python.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import int64, types, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.bits.packing import first_out_of_range
from fastiea.kernels.compiler.jit import kernel, short_kernel
from fastiea.kernels.compiler.rng_type import RNG, position_of
from fastiea.kernels.compiler.scalars import fetch_add, unpredictable
from fastiea.kernels.compiler.views import flat_view, rows_view
from fastiea.kernels.designs.judging import Context
from fastiea.kernels.designs.operators import copy_row, randomise_designs
from fastiea.kernels.random.splitmix import advance, to_index, word_at

# A round's streams. The algorithm takes one more each time the round is skipped.
DISPLAY, USER, TIES, ALGORITHM = range(-1, 3)

# Shared between threads, on separate cache lines.
NEXT_RUN, CANCELLED, CONTROL_SIZE = 0, 16, 32

DONE, BAD_SCORES, BAD_DESIGNS = range(3)

_FLOATS, _INTEGERS, _DESIGNS = types.float64[::1], types.int64[::1], types.int64[:, :, ::1]
CONTEXT = types.NamedTuple((types.int64, types.int64, RNG), Context)
START = types.void(_FLOATS, _INTEGERS, _DESIGNS, RNG)
STEP = types.void(_FLOATS, _INTEGERS, _DESIGNS, _INTEGERS, _FLOATS, RNG)
JUDGE = types.void(_FLOATS, _DESIGNS, CONTEXT, _FLOATS, _FLOATS)


class Plan(NamedTuple):
    """What all threads of one simulation share."""

    key: int
    first_run: int  # the number of the run in row 0 of the results
    grain: int  # runs that a thread claims at a time
    target: float  # less its rounding error
    alleles: Array
    limits: Array  # the allele count of every gene of a round, flat; empty for a trusted step
    initial: Array
    fresh_state: Array
    user_data: Array
    control: Array
    best: Array
    picked: Array  # empty unless the user is noisy
    populations: Array  # empty unless they are kept


class Desk(NamedTuple):
    """What one thread works in."""

    state: Array
    alleles: Array  # a copy, which a step may spoil
    shown: Array
    picks: Array
    scores: Array
    utilities: Array
    tied: Array
    rng: Stream


_PLAN_ARRAYS = (
    _INTEGERS,
    _INTEGERS,
    _DESIGNS,
    _FLOATS,
    _FLOATS,
    _INTEGERS,
    types.float64[:, ::1],
    types.float64[:, ::1],
    _INTEGERS,
)
PLAN = types.NamedTuple((int64, int64, int64, types.float64, *_PLAN_ARRAYS), Plan)
DESK = types.NamedTuple(
    (_FLOATS, _INTEGERS, _DESIGNS, _INTEGERS, _FLOATS, _FLOATS, _INTEGERS, RNG), Desk
)


@short_kernel
def seek(rng: Stream, key: int, run: int, stream: int, round_: int) -> None:
    """Put `rng` at the start of one stream of one round."""
    position_of(rng)[0] = word_at(word_at(word_at(key, run), stream), round_)


@short_kernel
def first_round(shown: Array, alleles: Array, initial: Array, rng: Stream) -> None:
    """The starting designs, then uniformly random ones."""
    randomise_designs(shown, alleles, rng)
    copy_row(flat_view(initial, 0, initial.size), flat_view(shown, 0, initial.size))


@short_kernel
def keep_first_round(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """The `start` of an algorithm that has nothing to prepare."""


@short_kernel
def highest(values: Array) -> float:
    """The largest value, or NaN if any is not finite."""
    top, zero = -np.inf, 0.0
    for k in range(len(values)):
        top = unpredictable(values[k] > top, values[k], top)
        zero += values[k] * 0.0
    return top + zero


@short_kernel
def choose_picks(scores: Array, picks: Array, tied: Array, rng: Stream) -> float:
    """Pick the best scores in order, ties uniformly. Returns `highest(scores)`."""
    top = highest(scores)
    if math.isnan(top):
        return top
    level, ties = top, 0
    for rank in range(len(picks)):
        if ties == 0:  # list the designs at this level, and find the next level down
            below = -np.inf
            for k in range(len(scores)):
                tied[uint64(ties)] = k
                ties += scores[k] == level
                lower = unpredictable(scores[k] < level, scores[k], -np.inf)
                below = unpredictable(lower > below, lower, below)
            level = below
        drawn = uint64(to_index(advance(rng), ties))
        ties -= 1
        picks[rank], tied[drawn] = tied[drawn], tied[uint64(ties)]
    return top


@short_kernel
def in_range(shown: Array, limits: Array) -> bool:
    """Whether every gene of a round is an allele of its own."""
    return first_out_of_range(rows_view(shown, 0, 1, shown.size), limits) < 0


@short_kernel
def claim_runs(control: Array, count: int) -> int:
    """Take the next `count` runs, which no other thread will get, and return the first."""
    return fetch_add(control[NEXT_RUN:], count)


@short_kernel
def copy_into(source: Array, target: Array, at: int) -> None:
    """Copy a whole array to flat offset `at` of another."""
    copy_row(flat_view(source, 0, source.size), flat_view(target, at, source.size))


@kernel
def play_runs(start: Any, step: Any, judge: Any, plan: Plan, desk: Desk) -> tuple[int, int, int]:
    """Claim and play runs until none is left. Returns DONE, or a fault with its run and round."""
    state, alleles, shown, picks, scores, utilities, tied, rng = desk
    (runs, rounds), noisy = plan.best.shape, plan.picked.size > 0
    while True:
        first = claim_runs(plan.control, plan.grain)
        if first >= runs:
            return DONE, 0, 0
        for row in range(first, min(first + plan.grain, runs)):
            run, best = plan.first_run + row, 0.0
            for round_ in range(1, rounds + 1):
                if plan.control[CANCELLED]:
                    return DONE, run, round_
                if round_ == 1 or best < plan.target:
                    seek(rng, plan.key, run, ALGORITHM, round_)
                    if round_ == 1:
                        copy_into(plan.fresh_state, state, 0)
                        first_round(shown, plan.alleles, plan.initial, rng)
                        start(state, alleles, shown, rng)
                    else:
                        step(state, alleles, shown, picks, scores, rng)
                    if len(plan.limits):
                        copy_into(plan.alleles, alleles, 0)
                        if not in_range(shown, plan.limits):
                            return BAD_DESIGNS, run, round_
                    seek(rng, plan.key, run, USER, round_)
                    context = Context(run, round_, rng)
                    judge(plan.user_data, shown, context, scores, utilities)
                    seek(rng, plan.key, run, TIES, round_)
                    top = choose_picks(scores, picks, tied, rng)
                    best = highest(utilities) if noisy else top
                    if math.isnan(top) or math.isnan(best):
                        return BAD_SCORES, run, round_
                plan.best[row, round_ - 1] = best
                if noisy:
                    plan.picked[row, round_ - 1] = utilities[picks[0]]
                if plan.populations.size:
                    copy_into(shown, plan.populations, (row * rounds + round_ - 1) * shown.size)
