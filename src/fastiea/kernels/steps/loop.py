"""The loop that plays many searches, and the parts of it that a single search shares.

The loop calls nothing but kernels and its arguments, so it also runs as plain Python.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import int64, types, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import kernel, short_kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.rng_type import RNG, position_of
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import LANES, any_set, load_first, splat
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.control import CANCELLED, RAN_OUT, claim_runs
from fastiea.kernels.designs.guard import (
    GUARD,
    GUARDING,
    IMPOSSIBLE,
    Guarding,
    draw_allowed,
    forget_answers,
    record_answer,
    settle,
)
from fastiea.kernels.designs.judging import Moment
from fastiea.kernels.designs.operators import copy_row, randomise_designs
from fastiea.kernels.designs.rules import GUIDANCE, RULES, Guidance
from fastiea.kernels.random.splitmix import advance, to_index, word_at

# A round's streams. The algorithm takes one more each time the round is skipped.
TASTE, STEERING, DISPLAY, USER, TIES, ALGORITHM = range(-3, 3)

DONE, BAD_SCORES, BAD_DESIGNS, NO_DESIGNS = range(4)

_FLOATS, _INTEGERS, _DESIGNS = types.float64[::1], types.int64[::1], types.int64[:, :, ::1]
MOMENT = types.NamedTuple((types.int64, types.int64, RNG), Moment)
START = types.void(_FLOATS, _INTEGERS, _DESIGNS, RNG)
STEP = types.void(_FLOATS, _INTEGERS, _DESIGNS, _INTEGERS, _FLOATS, RNG)
STEER = types.void(_FLOATS, _INTEGERS, _DESIGNS, GUIDANCE, RNG)
JUDGE = types.void(_FLOATS, _DESIGNS, MOMENT, _FLOATS, _FLOATS)


class Plan(NamedTuple):
    """What all threads of one simulation share."""

    key: int
    first_run: int  # the number of the run in row 0 of the results
    grain: int  # runs that a thread claims at a time
    target: float  # less its rounding error
    steered: bool  # whether the algorithm has a `steer`
    guarded: bool
    picks_only: bool  # whether the step is told the picks, and not the scores
    alleles: Array
    limits: Array  # the last allele of every gene of a round, flat; empty for a trusted step
    initial: Array
    fresh_state: Array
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
    user_data: Array
    guidance: Guidance
    guarding: Guarding
    rng: Stream


_PLAN_ARRAYS = (
    _INTEGERS,
    _INTEGERS,
    _DESIGNS,
    _FLOATS,
    _INTEGERS,
    types.float64[:, ::1],
    types.float64[:, ::1],
    _INTEGERS,
)
PLAN = types.NamedTuple(
    (int64, int64, int64, types.float64, *[types.boolean] * 3, *_PLAN_ARRAYS), Plan
)
DESK = types.NamedTuple(
    (
        _FLOATS,
        _INTEGERS,
        _DESIGNS,
        _INTEGERS,
        _FLOATS,
        _FLOATS,
        _INTEGERS,
        _FLOATS,
        GUIDANCE,
        GUARDING,
        RNG,
    ),
    Desk,
)


@short_kernel
def stream_key(key: int, run: int, stream: int) -> int:
    """The key of one stream of one run."""
    return int64(word_at(word_at(key, run), stream))


@short_kernel
def seek(rng: Stream, key: int, round_: int) -> None:
    """Put `rng` at the start of one round of the stream that has this key."""
    position_of(rng)[0] = word_at(key, round_)


@short_kernel
def first_round(shown: Array, alleles: Array, initial: Array, rng: Stream) -> None:
    """The starting designs, then uniformly random ones."""
    randomise_designs(shown, alleles, rng)
    copy_row(flat_view(initial, 0, initial.size), flat_view(shown, 0, initial.size))


@short_kernel
def keep_first_round(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """The `start` of an algorithm that has nothing to prepare."""


@short_kernel
def keep_round(state: Array, alleles: Array, shown: Array, guidance: Guidance, rng: Stream) -> None:
    """The `steer` of an algorithm that leaves rules, locks and dislikes to the guard."""


@short_kernel
def score_picks(picks: Array, scores: Array) -> None:
    """The scores that stand for picks alone: the last gets 1, the one before it 2, and so on."""
    for k in range(len(scores)):
        scores[k] = 0.0
    for rank, pick in enumerate(picks):
        scores[pick] = len(picks) - rank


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
    strays = splat(uint64(0))
    for at in range(0, shown.size, LANES):
        count = min(LANES, shown.size - at)
        genes = load_first(shown, at, count)
        strays = strays | genes | (load_first(limits, at, count) - genes)
    return not any_set(strays >> 63)


@short_kernel
def copy_into(source: Array, target: Array, at: int) -> None:
    """Copy a whole array to flat offset `at` of another."""
    copy_row(flat_view(source, 0, source.size), flat_view(target, at, source.size))


@short_kernel
def restore_guidance(true_alleles: Array, alleles: Array, guidance: Guidance) -> None:
    """Mend the copies that an algorithm's own code may have written to."""
    copy_row(true_alleles, alleles)
    copy_into(parts_of(RULES, guidance.rules).locks, guidance.locks, 0)


@kernel
def finish_round(guarding: Guarding, shown: Array, near: bool, control: Array, rng: Stream) -> bool:
    """`settle` for a simulation: False if no round can be made."""
    freshness = settle(guarding, shown, near, rng)
    if freshness != parts_of(GUARD, guarding.guard).head.freshness:
        control[RAN_OUT] = 1
    return freshness != IMPOSSIBLE and not parts_of(RULES, guarding.rules).head.failed


@kernel
def play_runs(
    start: Any, step: Any, steer: Any, judge: Any, plan: Plan, desk: Desk
) -> tuple[int, int, int]:
    """Claim and play runs until none is left. Returns DONE, or a fault with its run and round."""
    state, alleles, shown, picks, scores, utilities, tied, user_data, guidance, guarding, rng = desk
    (runs, rounds), noisy, given = plan.best.shape, plan.picked.size > 0, len(plan.initial)
    while True:
        first = claim_runs(plan.control, plan.grain)
        if first >= runs:
            return DONE, 0, 0
        for row in range(first, min(first + plan.grain, runs)):
            run, best = plan.first_run + row, 0.0
            keys = (
                stream_key(plan.key, run, ALGORITHM),
                stream_key(plan.key, run, USER),
                stream_key(plan.key, run, TIES),
            )
            for round_ in range(1, rounds + 1):
                if plan.control[CANCELLED]:
                    return DONE, run, round_
                if round_ == 1 or best < plan.target:
                    seek(rng, keys[0], round_)
                    if round_ == 1:
                        copy_into(plan.fresh_state, state, 0)
                        first_round(shown, plan.alleles, plan.initial, rng)
                        if plan.guarded:
                            forget_answers(guarding)
                            if not draw_allowed(guarding, shown, given, rng):
                                return NO_DESIGNS, run, round_
                        start(state, alleles, shown, rng)
                    else:
                        if plan.guarded:
                            record_answer(guarding, shown, picks)
                        if plan.picks_only:
                            score_picks(picks, scores)
                        step(state, alleles, shown, picks, scores, rng)
                    if plan.steered:
                        restore_guidance(plan.alleles, alleles, guidance)
                        steer(state, alleles, shown, guidance, rng)
                    if len(plan.limits):
                        copy_into(plan.alleles, alleles, 0)
                        if not in_range(shown, plan.limits):
                            return BAD_DESIGNS, run, round_
                    near = round_ > 1 or given > 0
                    if plan.guarded and not finish_round(guarding, shown, near, plan.control, rng):
                        return NO_DESIGNS, run, round_
                    seek(rng, keys[1], round_)
                    judge(user_data, shown, Moment(run, round_, rng), scores, utilities)
                    seek(rng, keys[2], round_)
                    top = choose_picks(scores, picks, tied, rng)
                    best = highest(utilities) if noisy else top
                    if math.isnan(top) or math.isnan(best):
                        return BAD_SCORES, run, round_
                plan.best[row, round_ - 1] = best
                if noisy:
                    plan.picked[row, round_ - 1] = utilities[picks[0]]
                if plan.populations.size:
                    copy_into(shown, plan.populations, (row * rounds + round_ - 1) * shown.size)
