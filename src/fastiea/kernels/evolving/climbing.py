"""Generations with one parent, in a time that follows the flips and not the length.

Each child is tried in its parent's row, and then undone. The run is the one that whole rows give.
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
    row, tallies, trial, leading = (
        run.rows[parent],
        run.tallies[parent],
        run.trials[0],
        run.trials[1],
    )
    score, offspring, plus = run.scores[parent], head.offspring, head.plus
    while has_room(run) and not (is_over(run) or control[CANCELLED]):
        first = (
            skip_hopeless(problem, row, tallies, score, flips, head.spent) if plus else head.spent
        )
        stop = first + 1 if offspring == 1 else first + offspring - (first - 1) % offspring
        stop, top, winning, best = min(stop, head.budget), score if plus else -np.inf, 0, head.best
        winner = -1
        for child in range(first, stop):
            genes = take_flips(flips, child)
            copy_tallies(tallies, trial)
            tried = flip_and_score(problem, row, trial, genes)
            if tried >= top:
                top, winner, winning = tried, child, 0
                if tried > head.best:
                    record(run, child + 1, tried)
                trial, leading = leading, trial
                if child == stop - 1:  # it has won, so it stays
                    break
                for gene in genes:
                    run.genes[winning], winning = gene, winning + 1
            elif np.isnan(tried):
                copy_row(row, run.rows[head.children_at])
                run.scores[head.children_at], head.pending, head.spent = tried, 1, child
                return
            _toggle_all(row, genes)
        if winner >= 0:
            _toggle_all(row, flat_view(run.genes, 0, winning))
            copy_tallies(leading, tallies)
            run.scores[parent] = score = top
            if top > best and not plus:
                copy_row(row, run.champion)
        head.spent = stop
