"""One round of a search. `Search` and `simulate` both play it from here.

A round is the guard's RECORD of the last answer, `propose_round`, and the guard's SETTLE. Only
the proposal touches the algorithm's state, so replaying proposals alone rebuilds that state.

The algorithm's and the guard's stages come as arguments. So this code runs as plain Python or
within the one compiled loop, and a search compiles only the stages that it uses.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.rng_type import position_of
from fastiea.kernels.compiler.scalars import unpredictable
from fastiea.kernels.compiler.simd import LANES, any_set, load_first, splat
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.designs.freshness import Guarding
from fastiea.kernels.designs.guard import ADMIT_FIRST, BEFORE_STEP, FINE, NO_DESIGN
from fastiea.kernels.designs.operators import copy_row, randomise_designs
from fastiea.kernels.designs.rules import RULES, Guidance
from fastiea.kernels.random.splitmix import advance, to_index, word_at

# A round's random streams. The algorithm takes one more each time the round is drawn afresh.
TASTE, STEERING, DISPLAY, USER, TIES, ALGORITHM = range(-3, 3)

BAD_DESIGNS, BAD_SCORES = NO_DESIGN + 1, NO_DESIGN + 2  # more outcomes, after the guard's


class Stages(NamedTuple):
    """The functions that make a round."""

    start: Any
    step: Any
    steer: Any
    guard: Any
    guess: Any  # guess(state, design) turns the latest first pick into the design to recommend


class Setup(NamedTuple):
    """What else is the same in every round of a search."""

    steered: bool  # whether the algorithm has a `steer`
    guarded: bool
    trusted: bool  # whether its step is built in, and so needs no checks
    alleles: Array
    lent_alleles: Array  # a copy, which an algorithm's own code may spoil
    limits: Array  # the last allele of every gene of a round, flat; empty if trusted
    initial: Array
    step_extras: Any  # (kinds,) for a step that takes them, and otherwise ()
    guarding: Guarding
    rng: Stream


@inline
def propose_round(
    stages: Stages,
    setup: Setup,
    state: Array,
    shown: Array,
    picks: Array,
    scores: Array,
    guidance: Guidance,
    opening: bool,
) -> int:
    """Overwrite `shown` with the algorithm's next round, or its `opening` one; give an outcome."""
    alleles, rng = setup.lent_alleles, setup.rng
    if opening:
        first_round(shown, setup.alleles, setup.initial, rng)
        if setup.guarded and stages.guard(ADMIT_FIRST, setup.guarding, shown, picks, rng) != FINE:
            return NO_DESIGN
        stages.start(state, alleles, shown, rng)
    else:
        if setup.guarded:
            stages.guard(BEFORE_STEP, setup.guarding, shown, picks, rng)
        stages.step(state, alleles, shown, picks, scores, rng, *setup.step_extras)
    if setup.steered:
        restore_guidance(setup.alleles, alleles, guidance)
        stages.steer(state, alleles, shown, guidance, rng)
    if not setup.trusted:
        copy_into(setup.alleles, alleles, 0)
        if not in_range(shown, setup.limits):
            return BAD_DESIGNS
    return FINE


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
def keep_pick(state: Array, design: Array) -> None:
    """The `guess` of an algorithm that recommends the latest first pick."""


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
def all_equal(scores: Array) -> bool:
    """Whether the scores make no difference between the designs."""
    equal = True
    for score in scores:
        equal &= score == scores[0]
    return equal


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
    """Whether every gene of a round holds one of its alleles."""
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
    """Restore the copies that an algorithm's own code may have written to."""
    copy_row(true_alleles, alleles)
    copy_into(parts_of(RULES, guidance.rules).locks, guidance.locks, 0)
