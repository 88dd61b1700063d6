"""How an answer becomes observations in the model."""

import math

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import inline, kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.views import designs_view, flat_view
from fastiea.kernels.designs.fingerprints import fingerprint
from fastiea.kernels.designs.operators import as_rows, copy_row, randomise_designs
from fastiea.kernels.learning.levels import measure
from fastiea.kernels.learning.model import MODEL


@inline
def _sort_by_score(scores: Array, order: Array) -> int:
    """List the designs that have a score, from the best down, and count them."""
    count = 0
    for row, score in enumerate(scores):
        if not math.isnan(score):
            at = count
            while at and scores[order[at - 1]] < score:
                order[at], at = order[at - 1], at - 1
            order[at], count = row, count + 1
    return count


@kernel
def observe(state: Array, shown: Array, scores: Array) -> None:
    """Record that each design beat all those of a lower score. NaN leaves a design out."""
    model, (rows, _) = parts_of(MODEL, state), as_rows(shown)
    order, slot = model.order, model.head.recorded % model.head.memory
    size = _sort_by_score(scores, order)
    if not size or scores[order[0]] == scores[order[size - 1]]:
        return
    model.head.recorded += 1
    model.sizes[slot], model.rounds[slot] = size, model.head.round
    firsts, tier_start = model.cells[0], 0
    for k in range(size):
        design, cells, changes = rows[order[k]], model.cells[min(k, 1)], 0
        measure(model, design, cells, model.levels[slot, k])
        model.marks[slot, k] = fingerprint(design, model.multipliers)
        for label, cell in enumerate(cells):
            if cell != firsts[label]:
                model.changed[slot, k, changes, 0] = cell
                model.changed[slot, k, changes, 1] = firsts[label]
                changes += 1
        model.changes[slot, k] = changes
        ends = k == size - 1 or scores[order[k + 1]] < scores[order[k]]
        model.ends_tier[slot, k] = ends
        if ends:
            # Many ties that all beat a few share those few's luck, and so count for less.
            share = min(1.0, 2 * (size - 1 - k) / (k - tier_start + 2))
            for member in range(tier_start, k + 1):
                model.shares[slot, member], model.lucks[slot, member] = share, 1 / (size - k)
            tier_start = k + 1


@kernel
def observe_tie(state: Array, shown: Array) -> None:
    """Record "no difference": the first design both beat the others, and lost to them.

    The two observations pull equally where all utilities are equal.
    """
    verdicts = flat_view(parts_of(MODEL, state).verdicts, 0, len(shown))
    for lead in (1.0, -1.0):
        for k in range(len(verdicts)):
            verdicts[k] = 0.0 if k else lead
        observe(state, shown, verdicts)


@kernel
def observe_dislikes(
    state: Array, alleles: Array, shown: Array, verdicts: Array, rng: Stream
) -> None:
    """Record that a round's disliked designs lost to those that were merely not picked.

    If all were disliked, they lost to a random design.
    """
    model, (size, chromosomes, genes), all_disliked = parts_of(MODEL, state), shown.shape, True
    judged = designs_view(model.judged, 0, size, chromosomes, genes)
    copy_row(flat_view(shown, 0, shown.size), flat_view(judged, 0, shown.size))
    for k, verdict in enumerate(verdicts):
        model.verdicts[k] = math.nan if verdict > 0 else verdict
        all_disliked &= verdict < 0
    if all_disliked:
        randomise_designs(judged[size - 1 :], alleles, rng)
        model.verdicts[size - 1] = 0.0
    observe(state, judged, flat_view(model.verdicts, 0, size))
