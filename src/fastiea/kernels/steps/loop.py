"""The loop that plays many searches with a simulated user.

It calls nothing but kernels and its arguments, so it also runs as plain Python.
"""

import math
from typing import Any, NamedTuple

from numba import types

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import kernel, short_kernel
from fastiea.kernels.compiler.rng_type import RNG
from fastiea.kernels.control import CANCELLED, SHORTAGE, claim_runs
from fastiea.kernels.designs.freshness import GUARDING
from fastiea.kernels.designs.guard import FINE, RECORD, SETTLE, TOO_TIGHT
from fastiea.kernels.designs.judging import Moment
from fastiea.kernels.designs.rules import GUIDANCE, Guidance
from fastiea.kernels.steps.round import (
    ALGORITHM,
    BAD_SCORES,
    TIES,
    USER,
    Setup,
    Stages,
    all_equal,
    choose_picks,
    copy_into,
    highest,
    propose_round,
    score_picks,
    seek,
    stream_key,
)

_FLOATS, _INTEGERS, _DESIGNS = types.float64[::1], types.int64[::1], types.int64[:, :, ::1]
MOMENT = types.NamedTuple((types.int64, types.int64, RNG), Moment)
START = types.void(_FLOATS, _INTEGERS, _DESIGNS, RNG)
STEP = types.void(_FLOATS, _INTEGERS, _DESIGNS, _INTEGERS, _FLOATS, RNG)
STEP_WITH_KINDS = types.void(*STEP.args, _INTEGERS)
STEER = types.void(_FLOATS, _INTEGERS, _DESIGNS, GUIDANCE, RNG)
GUARD_STAGE = types.int64(types.int64, GUARDING, _DESIGNS, _INTEGERS, RNG)
JUDGE = types.void(_FLOATS, _DESIGNS, MOMENT, _FLOATS, _FLOATS)


class Plan(NamedTuple):
    """What all threads of one simulation share."""

    key: int
    first_run: int  # the number of the run in row 0 of the results
    grain: int  # runs that a thread claims at a time
    target: float  # less its rounding error
    picks_only: bool  # whether the step is told the picks, and not the scores
    ties_are_same: bool  # whether scores that are all equal mean no difference, and pick nothing
    fresh_state: Array
    control: Array
    best: Array
    picked: Array  # empty unless the user is noisy
    populations: Array  # empty unless they are kept


class Workspace(NamedTuple):
    """The arrays that one thread works in."""

    state: Array
    shown: Array
    picks: Array
    scores: Array
    utilities: Array
    tied: Array
    user_data: Array
    guidance: Guidance


@short_kernel
def _clear(verdicts: Array) -> None:
    for slot in range(verdicts.shape[1]):
        verdicts[0, slot] = verdicts[1, slot] = 0


@kernel
def play_runs(
    stages: Stages, judge: Any, setup: Setup, plan: Plan, work: Workspace
) -> tuple[int, int, int]:
    """Claim and play runs until none is left. Returns FINE, or a fault with its run and round."""
    runs, rounds = plan.best.shape
    shown, scores, rng = work.shown, work.scores, setup.rng
    picks = work.picks
    noisy = plan.picked.size > 0
    while True:
        first = claim_runs(plan.control, plan.grain)
        if first >= runs:
            return FINE, 0, 0
        for row in range(first, min(first + plan.grain, runs)):
            run, best = plan.first_run + row, -math.inf
            algorithm_key = stream_key(plan.key, run, ALGORITHM)
            user_key, ties_key = stream_key(plan.key, run, USER), stream_key(plan.key, run, TIES)
            copy_into(plan.fresh_state, work.state, 0)
            _clear(setup.guarding.verdicts)
            for round_ in range(1, rounds + 1):
                if plan.control[CANCELLED]:
                    return FINE, run, round_
                if round_ == 1 or best < plan.target:
                    seek(rng, algorithm_key, round_)
                    outcome = propose_round(
                        stages, setup, work.state, shown, picks, scores, work.guidance, round_ == 1
                    )
                    if setup.guarded and outcome == FINE:
                        outcome = stages.guard(SETTLE, setup.guarding, shown, picks, rng)
                    if outcome >= TOO_TIGHT:
                        return outcome, run, round_
                    if outcome != FINE:
                        plan.control[SHORTAGE] = outcome
                    seek(rng, user_key, round_)
                    judge(work.user_data, shown, Moment(run, round_, rng), scores, work.utilities)
                    seek(rng, ties_key, round_)
                    top = choose_picks(scores, work.picks, work.tied, rng)
                    best = highest(work.utilities) if noisy else top
                    if math.isnan(top) or math.isnan(best):
                        return BAD_SCORES, run, round_
                    picks = kept = work.picks
                    if plan.ties_are_same and all_equal(scores):
                        work.picks[0] = 0  # the first design is the one that stands
                        picks, kept = work.picks[:0], work.picks[:1]
                    if plan.picks_only:
                        score_picks(picks, scores)
                    if setup.guarded:
                        stages.guard(RECORD, setup.guarding, shown, kept, rng)
                plan.best[row, round_ - 1] = best
                if noisy:
                    plan.picked[row, round_ - 1] = work.utilities[work.picks[0]]
                if plan.populations.size:
                    copy_into(shown, plan.populations, (row * rounds + round_ - 1) * shown.size)
