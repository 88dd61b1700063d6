"""The preference learner: its step records an answer, and its `steer` fills the next round."""

from typing import Any

from numba import float64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import LANES, load, store
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.designs.operators import as_rows, copy_row
from fastiea.kernels.designs.rules import RULES, Guidance, apply_locks, keeps_rules
from fastiea.kernels.learning.choosing import (
    appraise,
    average_chains,
    choosing_parts,
    fill_round,
    make_guess,
)
from fastiea.kernels.learning.model import MODEL, PER_AXIS, Model, observe, observe_dislikes
from fastiea.kernels.learning.sampler import advance_chains, start_chains
from fastiea.kernels.random.elementary import nearest
from fastiea.kernels.random.splitmix import advance, to_index

MEMORY = 100
"""The most recent answers that are kept."""

_LEAPS = 130  # of a trajectory, times the answers that it must go through
_FEWEST_LEAPS, MOST_LEAPS = 3, 10
_CHALLENGERS = 3

LEARNER = Layout(
    "Learner",
    lambda model_size, length, cells, labels, axes, shown: {
        "model": (float64, model_size),
        **choosing_parts(length, cells, labels, axes, shown),
    },
)


@short_kernel
def learner_start(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """Start the chains."""
    start_chains(parts_of(LEARNER, state).model, rng)


@kernel
def learner_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Record the order of the scores, and the first pick."""
    parts = parts_of(LEARNER, state)
    parts_of(MODEL, parts.model).head.round += 1
    observe(parts.model, shown, scores)
    if len(picks):
        copy_row(as_rows(shown)[0][picks[0]], parts.pick)
    elif parts_of(MODEL, parts.model).head.round == 1:  # no difference, so the first design stays
        copy_row(as_rows(shown)[0][0], parts.pick)


@inline
def _unwind_centres(model: Model, pick: Array) -> None:
    """Bring each cyclic centre within half a turn of the pick, so that they can be averaged."""
    centres = len(model.position) - PER_AXIS * len(model.axes) * LANES
    for axis, at in enumerate(model.axes):
        centre = load(model.position, centres + axis * LANES)
        turns = nearest(centre - pick[at] * model.units[axis]) * model.cyclic[axis]
        store(model.position, centres + axis * LANES, centre - turns)


@inline
def _draw_afresh(rules: Any, design: Array, rng: Stream) -> None:
    for at in range(len(design)):
        design[at] = to_index(advance(rng), rules.alleles[at % rules.head.genes])
    apply_locks(rules, design)


@helper
def _steer_clear(parts: Any, model: Model, rules: Any, rows: Array, rng: Stream) -> None:
    """With dislikes but no pick, a round stays wide: each design is the best of a random few."""
    for design in rows:
        worth = appraise(parts, model, design, parts.highest)
        for _ in range(_CHALLENGERS):
            _draw_afresh(rules, parts.trial, rng)
            tried = appraise(parts, model, parts.trial, parts.highest)
            if tried > worth and keeps_rules(rules, parts.trial):
                worth = tried
                copy_row(parts.trial, design)


@kernel
def learner_steer(
    state: Array, alleles: Array, shown: Array, guidance: Guidance, rng: Stream
) -> None:
    """Record any dislikes, update the posterior, and fill the round from it."""
    parts, rules = parts_of(LEARNER, state), parts_of(RULES, guidance.rules)
    rows, _ = as_rows(shown)
    model = parts_of(MODEL, parts.model)
    for first in range(0, len(guidance.shown), len(rows)):
        last = first + len(rows)
        observe_dislikes(
            parts.model, alleles, guidance.shown[first:last], guidance.verdicts[first:last], rng
        )
    leaps = min(max(_LEAPS // (model.head.recorded + 1), _FEWEST_LEAPS), MOST_LEAPS)
    if model.head.round:
        apply_locks(rules, parts.pick)
        _unwind_centres(model, parts.pick)
        advance_chains(parts.model, leaps, True, rng)
        average_chains(parts, model)
        make_guess(parts, model, rules, rng)
        fill_round(parts, model, rules, rows, rng)
    elif model.head.recorded:
        advance_chains(parts.model, leaps, True, rng)
        _steer_clear(parts, model, rules, rows, rng)


@short_kernel
def learner_guess(state: Array, design: Array) -> None:
    """Write the design to recommend, once a round has been answered."""
    copy_row(parts_of(LEARNER, state).guess, flat_view(design, 0, design.size))
