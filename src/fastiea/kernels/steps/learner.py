"""The preference learner: its step records an answer, and its `steer` fills the next round."""

import math
from typing import Any

from numba import float64, int64, uint64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import LANES, load, store, sum_floats
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.designs.fingerprints import fingerprint, slot_of
from fastiea.kernels.designs.guard import nudge
from fastiea.kernels.designs.operators import as_rows, copy_row
from fastiea.kernels.designs.rules import FREE, RULES, Guidance, apply_locks, keeps_rules
from fastiea.kernels.designs.scales import CYCLIC, adapted_spread, levels_to, onto_scale
from fastiea.kernels.learning.model import centres_start, model_parts, observe
from fastiea.kernels.learning.sampler import advance_chains, start_chains
from fastiea.kernels.random.elementary import nearest
from fastiea.kernels.random.splitmix import advance, to_bell, to_index, to_unit

MEMORY = 100
"""The most recent answers that are kept."""

_GOLDEN = 0.618034
_SLIDES = 12

LEARNER = Layout(
    "Learner",
    lambda chromosomes, labelled, alleles, ordered, shown, memory, length, slots: {
        **model_parts(chromosomes, labelled, alleles, ordered, shown, memory),
        "kept": int,  # the picks that are shown again
        "spread": float,  # of the steps around the first pick
        "tune": (float64, 20),
        "parents": (int64, 2, length),
        "guess": (int64, length),
        "mean": (float64, chromosomes * (alleles + 2 * ordered) + 1),  # the taste, over all chains
        "aim": (
            float64,
            chromosomes * (alleles + 2 * ordered) + 1,
        ),  # the taste that a design follows
        "trial": (int64, length),
        "gains": (float64, chromosomes * labelled),
        "favourites": (int64, chromosomes * labelled),
        "verdicts": (float64, shown),
        "spare": (int64, shown, length),
        "multipliers": (uint64, length + LANES),
        "in_round": (int64, slots),
    },
)


@short_kernel
def learner_start(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """Start the chains from the prior."""
    start_chains(parts_of(LEARNER, state), advance(rng))


@kernel
def learner_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Record the order of the scores, and keep the picks."""
    parts, (rows, _) = parts_of(LEARNER, state), as_rows(shown)
    head = parts.head
    head.round += 1
    observe(parts, rows, scores)
    head.spread = adapted_spread(head.spread, picks[0], head.kept, len(rows))
    head.kept = min(len(picks), int64(parts.tune[0]), max(len(rows) - 1, 1))
    copy_row(rows[picks[0]], parts.parents[0])
    copy_row(rows[picks[min(len(picks), 2) - 1]], parts.parents[1])


@helper
def observe_dislikes(
    parts: Any, alleles: Array, shown: Array, verdicts: Array, rng: Stream
) -> None:
    """Record that a round's disliked designs lost to those that were merely not picked.

    If all were disliked, they lost to a random design.
    """
    (rows, length), tolerated = as_rows(shown), False
    for k, verdict in enumerate(verdicts):
        copy_row(rows[k], parts.spare[k])
        parts.verdicts[k], tolerated = (
            math.nan if verdict > 0 else verdict,
            tolerated or verdict >= 0,
        )
    if not tolerated:
        for at in range(length):
            parts.spare[-1, at] = to_index(advance(rng), alleles[at % len(alleles)])
        parts.verdicts[-1] = 0.0
    observe(parts, parts.spare, parts.verdicts)


@inline
def _unwind_centres(parts: Any) -> None:
    """Bring each cyclic centre within half a turn of the first pick, so that they can be averaged."""
    centres = len(parts.position) - 2 * len(parts.axes) * LANES
    for axis, at in enumerate(parts.axes):
        centre = load(parts.position, centres + axis * LANES)
        turns = nearest(centre - parts.parents[0, at] * parts.units[axis]) * parts.cyclic[axis]
        store(parts.position, centres + axis * LANES, centre - turns)


@inline
def _aim(parts: Any, lane: int, heat: float, reach: float) -> None:
    """The taste that lies `heat` of the way from the mean to a sample; `reach` for the centres."""
    centres = centres_start(parts) // LANES
    for k, mean in enumerate(parts.mean):
        share = heat if k < centres else reach if k < centres + len(parts.axes) else 0.0
        parts.aim[k] = mean + share * (parts.taste[k * LANES + lane] - mean)


@inline
def _worth(parts: Any, design: Array) -> float:
    """The utility of a design by `aim`."""
    centres, axes = centres_start(parts) // LANES, len(parts.axes)
    points, squares = 0.0, parts.aim[-1]
    for label in parts.labels:
        points += parts.aim[label[1] // LANES + design[label[0]]]
    for axis, at in enumerate(parts.axes):
        way = design[at] * parts.units[axis] - parts.aim[centres + axis]
        way -= nearest(way) * parts.cyclic[axis]
        squares += parts.aim[centres + axes + axis] * way * way
    return points - math.sqrt(squares)


@inline
def _level_at(rules: Any, at: int, level: float) -> int:
    gene = at % rules.head.genes
    count, kind = rules.alleles[gene], rules.kinds[gene]
    return int64(
        onto_scale(level if kind == CYCLIC else min(max(level, 0.0), count - 1.0), count, kind)
    )


@inline
def _follow_aim(parts: Any, rules: Any, design: Array, changes: int) -> None:
    """Go to the ideal point, and make the most valuable `changes` among the unordered genes."""
    for axis, at in enumerate(parts.axes):
        design[at] = _level_at(
            rules, at, parts.aim[centres_start(parts) // LANES + axis] / parts.units[axis]
        )
    for k, label in enumerate(parts.labels):
        at, best = label[0], 0
        points = flat_view(parts.aim, label[1] // LANES, rules.alleles[at % rules.head.genes])
        for allele in range(len(points)):
            best = allele if points[allele] > points[best] else best
        parts.favourites[k] = best
        parts.gains[k] = points[best] - points[design[at]] if rules.locks[at] == FREE else 0.0
    for _ in range(min(changes, len(parts.labels))):
        chosen = 0
        for k in range(len(parts.gains)):
            chosen = k if parts.gains[k] > parts.gains[chosen] else chosen
        if parts.gains[chosen] <= 0.0:
            break
        design[parts.labels[chosen, 0]], parts.gains[chosen] = parts.favourites[chosen], 0.0
    apply_locks(rules, design)


@helper
def _keep_within_rules(parts: Any, rules: Any, design: Array, rng: Stream) -> None:
    """If a design breaks a rule, climb toward it from the first pick, by allowed changes alone."""
    if keeps_rules(rules, design):
        return
    target, trial, length = parts.spare[0], parts.trial, len(design)
    copy_row(design, target)
    copy_row(parts.parents[0], design)
    worth = _worth(parts, design) if keeps_rules(rules, design) else -math.inf
    for _ in range(_SLIDES * min(length, 20)):
        copy_row(design, trial)
        # Some genes go part of the way; another may give ground, to slide along a boundary.
        part, chance = to_unit(advance(rng)), to_unit(advance(rng))
        for at in range(length):
            gene = at % rules.head.genes
            count, kind = rules.alleles[gene], rules.kinds[gene]
            if to_unit(advance(rng)) < chance:
                way = levels_to(target[at], design[at], count, kind) * part
                trial[at] = _level_at(rules, at, design[at] + way) if kind else target[at]
        if advance(rng) & uint64(1):
            nudge(rules, trial, to_index(advance(rng), length), 0.2 * part, rng)
        tried = _worth(parts, trial)
        if tried > worth and keeps_rules(rules, trial):
            worth = tried
            copy_row(trial, design)


@helper
def _make_distinct(parts: Any, rules: Any, rows: Array, afresh: bool, rng: Stream) -> None:
    """Change each design that is already in the round: in one gene, or else `afresh`."""
    for slot in range(len(parts.in_round)):
        parts.in_round[slot] = 0
    for design in rows:
        mark = fingerprint(design, parts.multipliers)
        copy_row(design, parts.trial)
        for tries in range(64 * len(rows) if parts.in_round[slot_of(parts.in_round, mark)] else 0):
            if tries < 16:
                copy_row(design, parts.trial)
            if afresh:
                for at in range(len(design)):
                    parts.trial[at] = to_index(advance(rng), rules.alleles[at % rules.head.genes])
                apply_locks(rules, parts.trial)
            else:
                nudge(
                    rules, parts.trial, to_index(advance(rng), len(design)), parts.head.spread, rng
                )
            tried = fingerprint(parts.trial, parts.multipliers)
            if not parts.in_round[slot_of(parts.in_round, tried)] and keeps_rules(
                rules, parts.trial
            ):
                copy_row(parts.trial, design)
                mark = tried
                break
        parts.in_round[slot_of(parts.in_round, mark)] = mark


@inline
def _fill_round(parts: Any, rules: Any, rows: Array, rng: Stream) -> None:
    T = parts.tune
    kept, axes = parts.head.kept, len(parts.axes)
    copy_row(parts.parents[0], parts.guess)
    _aim(parts, 0, 0.0, 0.0)
    _follow_aim(parts, rules, parts.guess, int64(T[3]))
    _keep_within_rules(parts, rules, parts.guess, rng)
    first = kept + (kept + 1 < len(rows))
    sampled = len(rows) - first
    for row in range(len(rows)):
        design, k = rows[row], row - first
        copy_row(
            parts.parents[row] if row < kept else parts.guess if k < 0 else parts.parents[0], design
        )
        if k < 0:
            continue
        share = (k + T[4]) / sampled
        variety = (
            (k + parts.head.round * T[13]) * _GOLDEN % 1.0
        )  # spread evenly, and apart from the heat
        reach = min(T[5] / math.sqrt(axes), T[6]) * (1.0 + T[7] * (variety - 0.5))
        lane = (k + parts.head.round) % LANES
        if T[14] and k & 1:
            lane, reach = (lane + LANES - 1) % LANES, -reach
        _aim(parts, lane, T[8] + (T[15] - T[8]) * share, reach)
        if to_unit(advance(rng)) < T[9]:
            for axis, at in enumerate(parts.axes):
                step = to_bell(advance(rng)) * parts.head.spread * T[12]
                parts.aim[centres_start(parts) // LANES + axis] = (
                    design[at] * parts.units[axis] + step
                )
        _follow_aim(parts, rules, design, int64(T[10] + (T[11] - T[10]) * variety * variety))
        _keep_within_rules(parts, rules, design, rng)


@kernel
def learner_steer(
    state: Array, alleles: Array, shown: Array, guidance: Guidance, rng: Stream
) -> None:
    """Show the picks again, the model's best guess, and designs by Thompson sampling."""
    parts, rules, (rows, _) = (
        parts_of(LEARNER, state),
        parts_of(RULES, guidance.rules),
        as_rows(shown),
    )
    for first in range(0, len(guidance.shown), len(rows)):
        last = first + len(rows)
        observe_dislikes(
            parts, alleles, guidance.shown[first:last], guidance.verdicts[first:last], rng
        )
    if parts.head.round:
        apply_locks(rules, parts.parents[0])
        apply_locks(rules, parts.parents[1])
        _unwind_centres(parts)
        advance_chains(parts, int64(parts.tune[1]), int64(parts.tune[2]), True, advance(rng))
        for k in range(len(parts.mean)):
            parts.mean[k] = sum_floats(load(parts.average, k * LANES)) / LANES
        _fill_round(parts, rules, rows, rng)
    _make_distinct(parts, rules, rows, parts.head.round == 0, rng)
