"""Generations with one parent, in time proportional to the number of flips, not to the length.

Each child is tried in its parent's row, and then undone. The results are those of `breeding`.
"""

from typing import Any

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.bits.packing import toggle
from fastiea.kernels.compiler.jit import helper, inline
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.control import CANCELLED
from fastiea.kernels.evolving.flips import take_flips
from fastiea.kernels.evolving.run import copy_row, has_room, is_over, record
from fastiea.kernels.evolving.scoring import copy_tallies, flip_and_score, skip_hopeless


@inline
def _toggle_all(row: Array, genes: Array) -> None:
    for gene in genes:
        toggle(row, gene)


@helper
def climb(problem: Any, run: Any, flips: Any, control: Array) -> None:
    """Go on until the run is over, its records are full or it is cancelled.

    A child whose score is NaN is left pending.
    """
    head, parent = run.head, run.head.parents_at
    row, tallies = run.rows[parent], run.tallies[parent]
    trial, leading = run.trials[0], run.trials[1]
    score = run.scores[parent]
    offspring, plus = head.offspring, head.plus
    while has_room(run) and not (is_over(run) or control[CANCELLED]):
        first = head.spent
        if plus:
            first = skip_hopeless(problem, row, tallies, score, flips, first)
        stop = first + 1 if offspring == 1 else first + offspring - (first - 1) % offspring
        stop = min(stop, head.budget)
        top, best = score if plus else -np.inf, head.best
        winner, winner_flips = -1, 0
        for child in range(first, stop):
            genes = take_flips(flips, child)
            copy_tallies(tallies, trial)
            tried = flip_and_score(problem, row, trial, genes)
            if tried >= top:
                top, winner, winner_flips = tried, child, 0
                if tried > head.best:
                    record(run, child + 1, tried)
                trial, leading = leading, trial
                if child == stop - 1:  # the last child has won, so its flips need no undoing
                    break
                for gene in genes:
                    run.genes[winner_flips] = gene
                    winner_flips += 1
            elif np.isnan(tried):
                copy_row(row, run.rows[head.children_at])
                run.scores[head.children_at] = tried
                head.pending, head.spent = 1, child
                return
            _toggle_all(row, genes)
        if winner >= 0:
            _toggle_all(row, flat_view(run.genes, 0, winner_flips))
            copy_tallies(leading, tallies)
            run.scores[parent] = score = top
            if top > best and not plus:
                copy_row(row, run.champion)
        head.spent = stop
