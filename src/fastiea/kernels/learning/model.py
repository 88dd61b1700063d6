"""The state of the model, and how an answer becomes evidence in it.

A design's utility is the sum of its unordered alleles' points, less its distance from an ideal
point in the ordered genes:

    u = sum(shared_scale * shared[allele] + own_scale * own[chromosome, allele])
        - sqrt(bluntness**2 + sum(weight * way**2) + sum(tilt * way)**2 + sum(tilt' * way)**2)

Here `way` is a level less the ideal point's centre. The two tilts let genes go together.
The weights are log-normal: `steepness` is their median, and `disparity` their logs' deviation.
Eight chains follow the posterior, one to a vector lane, so most arrays hold a vector for each
entry. A cell is one unordered allele of one chromosome, and an axis one ordered gene of one.
"""

import math
from typing import Any

import numpy as np
from numba import float64, int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import inline, kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.compiler.views import designs_view, flat_view
from fastiea.kernels.designs.kinds import is_scale, new_metric
from fastiea.kernels.designs.operators import as_rows, copy_row, randomise_designs
from fastiea.kernels.random.elementary import log

# A position holds these, on a log scale; then `shared`, `own`, centres, log weights, tilts.
SHARED, OWN, FORGETTING, STEEPNESS, BLUNTNESS, COHESION, DISPARITY, SCALES = range(8)

# Each scale is log-normal, and then approaches its ceiling smoothly. Utilities are in logits.
_LOG_MEDIANS = (-0.8, 0.3, -4.5, 8.5, 0.0, 1.5, 0.0)
WIDTHS = (1.0, 1.0, 1.0, 1.25, 1.1, 2.5, 0.6)
CEILINGS = (12.0, 12.0, 1.0, 1e6, 1e3, 1e5, 4.0)

PER_AXIS = 4
TRAJECTORIES = 8

type Model = Any
"""The parts of a state of the layout `MODEL`."""


def _declare(
    chromosomes: int, genes: int, labelled: int, alleles: int, ordered: int, shown: int, memory: int
) -> dict[str, Any]:
    """One chromosome has `labelled` unordered genes, of so many `alleles`, and `ordered` axes."""
    cells, axes = chromosomes * alleles, chromosomes * ordered
    coordinates = (float64, LANES * (SCALES + alleles + cells + PER_AXIS * axes))
    tastes = (float64, LANES * (cells + PER_AXIS * axes + 1))  # points, those four, bluntness**2
    return {
        "recorded": int,  # observations, of which the last `memory` are kept
        "round": int,
        "tilt": float,  # the deviation of a tilt, over the square root of its axis's weight
        # The chains. Their vectors come first, so that each fills one cache line.
        "steps": (float64, LANES),
        "position": coordinates,
        "gradient": coordinates,
        "inertia": coordinates,
        "momentum": coordinates,
        "departure": coordinates,  # where a trajectory began, and the gradient there
        "departure_gradient": coordinates,
        "taste": tastes,  # at `position`
        "slopes": tastes,  # of the log likelihood
        "curvatures": tastes,
        "path": tastes,  # summed along a trajectory
        "average": tastes,  # over the latest trajectories
        "samples": (float64, TRAJECTORIES, tastes[1]),  # at the end of each trajectory
        "work": (float64, shown, 8 * LANES),
        # The space.
        "medians": (float64, SCALES),  # the logs of the scales at the middle of their priors
        "labels": (int64, chromosomes * labelled, 2),  # a position, and its first cell's vector
        "axes": (int64, axes),  # positions
        "units": (float64, axes),  # one level, as a share of the range
        "cyclic": (float64, axes),  # 1 or 0
        # Observations: designs from the best down, in tiers whose members tie.
        "sizes": (int64, memory),
        "rounds": (int64, memory),
        "shares": (float64, memory, shown),  # the weight of each design's win over the lower tiers
        "ends_tier": (int64, memory, shown),
        "changes": (int64, memory, shown),  # the unordered genes that differ from the first design
        "changed": (int64, memory, shown, chromosomes * labelled, 2),  # its cell and the first's
        "levels": (float64, memory, shown, axes),
        "order": (int64, shown),
        "verdicts": (float64, shown),
        "judged": (int64, shown, chromosomes * genes),
    }


MODEL = Layout("Model", _declare)


def first_values(alleles: Array, kinds: Array, varies: Array, chromosomes: int) -> dict[str, Any]:
    """The sizes and constants of `MODEL` for a space, other than `shown` and `memory`."""
    counts, ordered = np.tile(alleles, chromosomes), is_scale(np.tile(kinds, chromosomes))
    labels, axes = np.flatnonzero(~ordered), np.flatnonzero(ordered & np.tile(varies, chromosomes))
    metric = new_metric(alleles, kinds, chromosomes)[:, axes]
    medians = np.array(_LOG_MEDIANS)
    # A shared taste moves all chromosomes at once, so in long designs its prior is kept smaller.
    medians[SHARED] -= log(max(len(labels) / 20, 1.0))
    medians[STEEPNESS] -= log(max(len(axes), 1.0))
    return {
        "chromosomes": chromosomes,
        "genes": len(alleles),
        "labelled": len(labels) // chromosomes,
        "alleles": int(counts[labels].sum()) // chromosomes,
        "ordered": len(axes) // chromosomes,
        "medians": medians,
        "tilt": 1.2 / math.sqrt(max(len(axes), 1)),
        "labels": np.c_[labels, LANES * (counts[labels].cumsum() - counts[labels])],
        "axes": axes,
        "units": metric[0],
        "cyclic": metric[1] > 0,
    }


@inline
def centres_start(model: Model) -> int:
    """Where the centres begin within a taste. The weights follow them."""
    return LANES * model.head.chromosomes * model.head.alleles


@inline
def _sort_by_score(scores: Array, order: Array) -> int:
    """List the designs that have a score, from the best down, and count them."""
    count = 0
    for row in range(len(scores)):
        if not math.isnan(scores[row]):
            at = count
            while at and scores[order[at - 1]] < scores[row]:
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
    first, tier_start = rows[order[0]], 0
    for k in range(size):
        design, changes = rows[order[k]], 0
        for label in model.labels:
            at, cells = label[0], label[1]
            if design[at] != first[at]:
                model.changed[slot, k, changes, 0] = cells + LANES * design[at]
                model.changed[slot, k, changes, 1] = cells + LANES * first[at]
                changes += 1
        model.changes[slot, k] = changes
        for axis, at in enumerate(model.axes):
            model.levels[slot, k, axis] = design[at] * model.units[axis]
        ends = k == size - 1 or scores[order[k + 1]] < scores[order[k]]
        model.ends_tier[slot, k] = ends
        if ends:
            # Many ties that all beat a few share those few's luck, and so count for less.
            share = min(1.0, 2 * (size - 1 - k) / (k - tier_start + 2))
            for member in range(tier_start, k + 1):
                model.shares[slot, member] = share
            tier_start = k + 1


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
    observe(state, judged, model.verdicts)
