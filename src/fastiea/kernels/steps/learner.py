"""The preference learner's step: record the picks, update the posterior, and fill a round."""

from typing import Any

import numpy as np
from numba import float64, int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.clones import propose_uniformly, remove_clones
from fastiea.kernels.designs.operators import as_rows, copy_row
from fastiea.kernels.random.splitmix import advance
from fastiea.kernels.steps.posterior import advance_chains, fill_normal, posterior_parts

MEMORY = 100
"""The most recent rounds that are kept."""

_FEWEST_CHANGES, _MOST_CHANGES = 3.0, 11.0  # genes in which a sampled design may leave its parent
_GUESS_CHANGES = 20  # and the best guess
_GOLDEN = 0.618034
_COOLEST = 0.5  # the least share of a sample's departure from the mean that a design follows


LEARNER = Layout(
    "Learner",
    lambda alleles, chromosomes, length, shown, memory, remover_size: {
        "seen": int,  # rounds
        **posterior_parts(alleles, chromosomes, length, shown, memory),
        "parents": (int64, 2, length),
        "gains": (float64, length),
        "favourites": (int64, length),
        "remover": (float64, remover_size),
    },
)


@helper
def _remove_clones(remover: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    remove_clones(remover, alleles, shown, int64(0), propose_uniformly, alleles, rng)


@inline
def _record(design: Array, alleles: Array, cells: Array) -> None:
    first = 0
    for at, allele in enumerate(design):
        cells[at] = LANES * (first + allele)
        first += alleles[at % len(alleles)]


@inline
def _mean_points(parts: Any, cell: int) -> float:
    total = 0.0
    for lane in range(LANES):
        total += parts.mean[cell + lane]
    return total / LANES


@helper
def _improve(
    parts: Any, alleles: Array, design: Array, lane: int, heat: float, changes: int
) -> None:
    """Make the most valuable changes, by points that lie `heat` of the way from mean to sample."""
    cell = 0
    for at in range(len(design)):
        best = current = -np.inf
        for allele in range(alleles[at % len(alleles)]):
            points = (1.0 - heat) * _mean_points(parts, cell) + heat * parts.points[cell + lane]
            if points > best:
                best, parts.favourites[at] = points, allele
            if allele == design[at]:
                current = points
            cell += LANES
        parts.gains[at] = best - current
    if changes >= len(design):
        copy_row(parts.favourites, design)
        return
    for _ in range(changes):
        chosen = 0
        for at in range(len(design)):
            chosen = at if parts.gains[at] > parts.gains[chosen] else chosen
        design[chosen], parts.gains[chosen] = parts.favourites[chosen], 0.0


@short_kernel
def learner_start(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """Start the chains from the prior."""
    parts = parts_of(LEARNER, state)
    fill_normal(parts.position, advance(rng))
    _remove_clones(parts.remover, alleles, shown, rng)


@kernel
def learner_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Show the picks again, the model's best guess, and designs by Thompson sampling.

    Sampled designs stay within a few genes of the more promising pick. That keeps the search a
    sound hill-climber where the model is wrong, and makes each comparison easier to learn from.
    """
    parts, (rows, length), kept = parts_of(LEARNER, state), as_rows(shown), len(picks)
    picked = min(picks[0], picks[-1]), max(picks[0], picks[-1])  # their order is not used
    slot, others = parts.head.seen % len(parts.rounds), kept
    for row in range(len(rows)):
        place = others if row not in picked else int64(row != picked[0])
        _record(rows[row], alleles, parts.rounds[slot, place])
        others += row not in picked
    parts.picks[slot] = kept
    parts.head.seen += 1
    advance_chains(parts, parts.head.seen, advance(rng))

    lead = 0.0
    for at in range(length):
        cells = parts.rounds[slot, 0, at], parts.rounds[slot, kept - 1, at]
        lead += _mean_points(parts, cells[0]) - _mean_points(parts, cells[1])
    copy_row(rows[picked[int64(lead < 0)]], parts.parents[0])
    copy_row(rows[picked[int64(lead >= 0)]], parts.parents[1])
    sampled = max(len(rows) - kept - 2, 1)
    for row in range(len(rows)):
        copy_row(parts.parents[row if row < kept else 0], rows[row])
        if row == kept and row + 1 < len(rows):
            _improve(parts, alleles, rows[row], int64(0), 0.0, int64(_GUESS_CHANGES))
        elif row >= kept:
            share = max(row - kept - 1, 0) / sampled
            reach = (row - kept - 1) * _GOLDEN % 1.0  # spread evenly, and apart from the heat
            changes = int64(_FEWEST_CHANGES + (_MOST_CHANGES - _FEWEST_CHANGES) * reach * reach)
            _improve(
                parts, alleles, rows[row], row % LANES, _COOLEST + (1 - _COOLEST) * share, changes
            )
    _remove_clones(parts.remover, alleles, shown, rng)
