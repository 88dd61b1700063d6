"""The preference learner: its step records an answer, and its `steer` fills the next round."""

import math
from typing import Any

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.views import each_row, flat_view
from fastiea.kernels.designs.operators import as_rows, copy_row
from fastiea.kernels.designs.rules import RULES, Guidance, apply_locks, keeps_rules, random_level
from fastiea.kernels.learning.advising import recommend, weigh_doubt
from fastiea.kernels.learning.choosing import fill_round, mirror, propose_candidates
from fastiea.kernels.learning.evidence import observe, observe_dislikes, observe_tie
from fastiea.kernels.learning.guessing import appraise, find_guess
from fastiea.kernels.learning.items import centre_on_items, guess_item, shortlist
from fastiea.kernels.learning.levels import measure
from fastiea.kernels.learning.model import MODEL, Model, is_wide
from fastiea.kernels.learning.sampler import advance_chains, start_chains
from fastiea.kernels.learning.state import LEARNER
from fastiea.kernels.learning.wide import follow, scatter

MEMORY = 100
"""The most recent observations that are kept."""

_LEAPS = 130  # of a trajectory, times the observations that it must go through
_FEWEST_LEAPS, MOST_LEAPS = 3, 10
_CHALLENGERS = 3


@short_kernel
def learner_start(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """Start the chains."""
    parts = parts_of(LEARNER, state)
    start_chains(parts.model, rng)
    copy_row(as_rows(shown)[0][0], parts.pick)
    copy_row(parts.pick, parts.champion)


@kernel
def take_pick(state: Array, design: Array, stayed: bool, size: int) -> None:
    """Go on from a flat design. It `stayed` if it was the old pick, and beat a round of `size`."""
    parts = parts_of(LEARNER, state)
    model = parts_of(MODEL, parts.model)
    copy_row(design, parts.pick)
    if not parts.head.picked:
        copy_row(design, parts.champion)
    parts.head.picked = True
    if is_wide(model):
        follow(parts, model, stayed, size)


@kernel
def learner_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Record the order of the scores and the first pick; or with no picks, a tie."""
    parts, (rows, _) = parts_of(LEARNER, state), as_rows(shown)
    parts_of(MODEL, parts.model).head.round += 1
    if len(picks):
        observe(parts.model, shown, scores)
    else:
        observe_tie(parts.model, shown)
    if len(picks) or not parts.head.stepped:  # with no difference, the first design stays
        first = picks[0] if len(picks) else 0
        take_pick(state, rows[first], parts.head.stepped != 0 and first == 0, len(rows))
    parts.head.stepped, parts.head.tied = True, not len(picks)


@helper
def _steer_clear(parts: Any, model: Model, rules: Any, rows: Array, rng: Stream) -> None:
    """With answers but no pick, a round stays wide: each design is the best of a random few."""
    trial = parts.trial
    for design in each_row(rows):
        worth = appraise(parts, model, model.samples, design, parts.highest)
        for _ in range(_CHALLENGERS):
            for at in range(len(trial)):
                trial[at] = random_level(rules, at, rng)
            tried = appraise(parts, model, model.samples, trial, parts.highest)
            if tried > worth and keeps_rules(rules, trial):
                worth = tried
                copy_row(trial, design)


@inline
def _start_from(parts: Any, model: Model, design: Array) -> None:
    """Put the mean of a wide design's strategy at the starting design."""
    measure(model, design, model.cells[0], parts.levels)
    for k, level in enumerate(parts.levels):
        parts.peak[k] = parts.peak[k] if math.isnan(level) else level


@inline
def _choose(parts: Any, model: Model, rules: Any, rows: Array, kept: int, rng: Stream) -> None:
    """Work out the advice, and fill the round after its `kept` rows."""
    find_guess(parts, model, rules, model.samples, False, rng)
    count = 0
    if rules.head.catalogue:
        count = shortlist(parts, model, rules, rng)
        centre_on_items(parts, model, count, rng)
        guess_item(parts, model, model.samples, count)
    recommend(parts, model, rules, rng)
    if not rules.head.catalogue:
        count = propose_candidates(parts, model, rules, len(rows), rng)
    smooth = model.head.axes > 0 and not (len(model.labels) or rules.head.catalogue)
    mirrored = smooth and len(rows) == 2 and parts.head.stepped != 0 and not parts.head.tied
    if parts.head.stepped:
        copy_row(parts.candidates[0] if mirrored else parts.pick, rows[0])
    fill_round(parts, model, rows, kept, count)
    if mirrored:
        mirror(parts, model, rules, rows, rng)
    if is_wide(model):
        scatter(parts, model, rules, rows[kept:], rng)


@kernel
def learner_steer(
    state: Array, alleles: Array, shown: Array, guidance: Guidance, rng: Stream
) -> None:
    """Record any dislikes, update the posterior, and fill the round from it."""
    parts, rules = parts_of(LEARNER, state), parts_of(RULES, guidance.rules)
    model, (rows, _) = parts_of(MODEL, parts.model), as_rows(shown)
    apply_locks(rules, parts.pick)
    apply_locks(rules, parts.champion)
    if rules.head.given and not parts.head.picked:
        _start_from(parts, model, rows[0])
    for first in range(0, len(guidance.shown), len(rows)):
        last = first + len(rows)
        observe_dislikes(
            parts.model, alleles, guidance.shown[first:last], guidance.verdicts[first:last], rng
        )
    aimed = parts.head.picked or parts.head.informed
    if not (aimed or model.head.recorded):
        return
    weigh_doubt(parts, model)
    leaps = min(max(_LEAPS // (model.head.recorded + 1), _FEWEST_LEAPS), MOST_LEAPS)
    advance_chains(parts.model, leaps, True, rng)
    kept = min(1, len(rows) - 1) if parts.head.stepped else rules.head.given
    if aimed:
        _choose(parts, model, rules, rows, kept, rng)
    else:
        _steer_clear(parts, model, rules, rows[kept:], rng)


@short_kernel
def learner_guess(state: Array, design: Array) -> None:
    """Write the design to recommend, once a round has been answered."""
    copy_row(parts_of(LEARNER, state).advice, flat_view(design, 0, design.size))
