"""The loop that plays many searches with a simulated user.

It calls nothing but kernels and its arguments, so it also runs as plain Python.
"""

import math
from typing import Any, NamedTuple

from numba import types

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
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
GUESS = types.void(_FLOATS, types.int64[:, ::1])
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
    recommended: Array  # empty unless the algorithm has a guess of its own
    populations: Array  # empty unless they are kept


class Workspace(NamedTuple):
    """The arrays that one thread works in."""

    state: Array
    shown: Array
    answered: Array  # a copy of the last round, in which the guess is judged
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


@short_kernel
def _carry_on(plan: Plan, row: int, played: int, round_size: int) -> None:
    """Repeat the last round of a run that has reached the target."""
    rounds = plan.best.shape[1]
    for column in range(played, rounds):
        for table in (plan.best, plan.picked, plan.recommended):
            if table.size:
                table[row, column] = table[row, column - 1]
        if plan.populations.size:
            at = (row * rounds + column) * round_size
            copy_into(plan.populations[at - round_size : at], plan.populations, at)


@inline
def _judge_guess(
    stages: Stages, judge: Any, plan: Plan, work: Workspace, moment: Moment, user_key: int
) -> float:
    """The utility of the design to recommend, in the first pick's place in the round answered."""
    stages.guess(work.state, work.answered[work.picks[0]])
    seek(moment.rng, user_key, moment.round)
    judge(work.user_data, work.answered, moment, work.scores, work.utilities)
    return (work.utilities if plan.picked.size else work.scores)[work.picks[0]]


@kernel
def play_runs(
    stages: Stages, judge: Any, setup: Setup, plan: Plan, work: Workspace
) -> tuple[int, int, int]:
    """Claim and play runs until none is left. Returns FINE, or a fault with its run and round."""
    runs, rounds = plan.best.shape
    shown, scores, rng = work.shown, work.scores, setup.rng
    picks = work.picks
    noisy, guessing = plan.picked.size > 0, plan.recommended.size > 0
    while True:
        first = claim_runs(plan.control, plan.grain)
        if first >= runs:
            return FINE, 0, 0
        for row in range(first, min(first + plan.grain, runs)):
            run = plan.first_run + row
            algorithm_key = stream_key(plan.key, run, ALGORITHM)
            user_key, ties_key = stream_key(plan.key, run, USER), stream_key(plan.key, run, TIES)
            copy_into(plan.fresh_state, work.state, 0)
            _clear(setup.guarding.verdicts)
            best = -math.inf
            for round_ in range(1, rounds + 2):
                if plan.control[CANCELLED]:
                    return FINE, run, round_
                over = round_ > rounds or (round_ > 1 and best >= plan.target)
                if over and not guessing:
                    break
                seek(rng, algorithm_key, round_)
                outcome = propose_round(
                    stages, setup, work.state, shown, picks, scores, work.guidance, round_ == 1
                )
                if setup.guarded and outcome == FINE and not over:
                    outcome = stages.guard(SETTLE, setup.guarding, shown, picks, rng)
                if outcome >= TOO_TIGHT:
                    return outcome, run, round_
                if outcome != FINE:
                    plan.control[SHORTAGE] = outcome
                if guessing and round_ > 1:  # the guess after an answer comes with the next step
                    moment = Moment(run, round_ - 1, rng)
                    recommended = _judge_guess(stages, judge, plan, work, moment, user_key)
                    if not math.isfinite(recommended):
                        return BAD_SCORES, run, round_ - 1
                    plan.recommended[row, round_ - 2] = recommended
                if over:
                    break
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
                if guessing:
                    copy_into(shown, work.answered, 0)
            _carry_on(plan, row, round_ - 1, shown.size)
