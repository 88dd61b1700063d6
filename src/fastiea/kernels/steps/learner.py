"""The preference learner's step: record the picks, update the posterior, and fill a round from it.

The state is a header, the posterior, scratch, and a CAPM state whose clone remover is borrowed.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from fastiea.kernels.compiler.jit import Array, atomic_kernel, helper, inline, kernel
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.compiler.views import designs_view, flat_view, rows_view
from fastiea.kernels.designs.operators import as_rows, copy_row
from fastiea.kernels.random.draws import Stream
from fastiea.kernels.random.splitmix import advance
from fastiea.kernels.steps.capm import remove_clones
from fastiea.kernels.steps.posterior import SCALES, Posterior, advance_chains, fill_normal

MEMORY = 100
"""The most recent rounds that are kept."""

_SEEN, _ALLELES, _ROUNDS, _HEADER = range(4)  # integers
_FEWEST_CHANGES, _MOST_CHANGES = 3.0, 11.0  # genes in which a sampled design may leave its parent
_GUESS_CHANGES = 20  # and the best guess
_GOLDEN = 0.618034
_COOLEST = 0.5  # the least share of a sample's departure from the mean that a design follows


class _Parts(NamedTuple):
    model: Posterior
    parents: Array  # (2, genes of a design)
    gains: Array
    favourites: Array
    clone_remover: Array


def learner_size(alleles: int, chromosomes: int, length: int, size: int, rounds: int) -> int:
    """The floats of a state without its clone remover. `alleles` is that of one chromosome."""
    vectors = 2 * (SCALES + alleles) + 5 * chromosomes * alleles + 2 * size
    return _HEADER + LANES * vectors + rounds * (size * length + 1) + 4 * length


def learner_state(alleles: int, floats: int, rounds: int, clone_remover: Array) -> Array:
    """A state that has seen nothing, given its `learner_size`."""
    state = np.concatenate((np.zeros(floats), clone_remover))
    state.view(np.int64)[:_HEADER] = 0, alleles, rounds
    return state


@inline
def _open(state: Array, shown: Array) -> _Parts:
    integers, (size, chromosomes, genes) = state.view(np.int64), shown.shape
    alleles, rounds, length = integers[_ALLELES], integers[_ROUNDS], chromosomes * genes
    cells, coordinates = (
        LANES * chromosomes * alleles,
        LANES * (SCALES + (1 + chromosomes) * alleles),
    )
    points = _HEADER + 2 * coordinates
    history = points + 3 * cells + 2 * size * LANES
    scratch = history + rounds * (size * length + 1)
    model = Posterior(
        alleles=alleles,
        position=flat_view(state, _HEADER, coordinates),
        momentum=flat_view(state, _HEADER + coordinates, coordinates),
        points=flat_view(state, points, cells),
        slopes=flat_view(state, points + cells, cells),
        mean=flat_view(state, points + 2 * cells, cells),
        utilities=flat_view(state, points + 3 * cells, 2 * size * LANES),
        rounds=designs_view(integers, history, rounds, size, length),
        picks=flat_view(integers, scratch - rounds, rounds),
    )
    return _Parts(
        model,
        rows_view(integers, scratch, 2, length),
        flat_view(state, scratch + 2 * length, length),
        flat_view(integers, scratch + 3 * length, length),
        flat_view(state, scratch + 4 * length, len(state) - scratch - 4 * length),
    )


@inline
def _record(design: Array, alleles: Array, cells: Array) -> None:
    first = 0
    for at, allele in enumerate(design):
        cells[at] = LANES * (first + allele)
        first += alleles[at % len(alleles)]


@inline
def _mean_points(model: Posterior, cell: int) -> float:
    total = 0.0
    for lane in range(LANES):
        total += model.mean[cell + lane]
    return total / LANES


@helper
def _improve(
    parts: _Parts, alleles: Array, design: Array, lane: int, heat: float, changes: int
) -> None:
    """Make the most valuable changes, by points that lie `heat` of the way from mean to sample."""
    model, cell = parts.model, 0
    for at in range(len(design)):
        best = current = -np.inf
        for allele in range(alleles[at % len(alleles)]):
            points = (1.0 - heat) * _mean_points(model, cell) + heat * model.points[cell + lane]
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


@atomic_kernel
def learner_start(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """Start the chains from the prior."""
    parts = _open(state, shown)
    fill_normal(parts.model.position, advance(rng))
    remove_clones(parts.clone_remover, alleles, shown, rng)


@kernel
def learner_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Show the picks again, the model's best guess, and designs by Thompson sampling.

    Sampled designs stay within a few genes of the more promising pick. That keeps the search a
    sound hill-climber where the model is wrong, and makes each comparison easier to learn from.
    """
    parts, (rows, length), integers = _open(state, shown), as_rows(shown), state.view(np.int64)
    model, kept = parts.model, len(picks)
    picked = min(picks[0], picks[-1]), max(picks[0], picks[-1])  # their order is not used
    slot, others = integers[_SEEN] % len(model.rounds), kept
    for row in range(len(rows)):
        place = others if row not in picked else int64(row != picked[0])
        _record(rows[row], alleles, model.rounds[slot, place])
        others += row not in picked
    model.picks[slot] = kept
    integers[_SEEN] += 1
    advance_chains(model, integers[_SEEN], advance(rng))

    lead = 0.0
    for at in range(length):
        cells = model.rounds[slot, 0, at], model.rounds[slot, kept - 1, at]
        lead += _mean_points(model, cells[0]) - _mean_points(model, cells[1])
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
    remove_clones(parts.clone_remover, alleles, shown, rng)
