"""The learner's model of a person, and the state that holds it.

A design has a `level` on each axis, and a `cell` for each unordered gene. Its utility, in logits:

    u = sum(points[cell]) + sum(slope * level) - distance                                    (1)
    distance**2 = bluntness**2 + sum(weight * offset**2) + lean**2 + other_lean**2           (2)
    lean = sum(tilt * offset),  other_lean = sum(other_tilt * offset)

Here `offset` is a level less the ideal point's centre, and the tilts let genes go together. A gene
that does not apply adds nothing. Those numbers make a `taste`, which follows from a `position`:

    relevance = max(0, 1 + disparity * r) / sqrt(1 + disparity**2)                           (3)
    points = relevance * (shared_scale * shared[allele] + own_scale * own[chromosome, allele])  (4)
    weight = (steepness * relevance)**2,  tilt = sqrt(weight) * tilt_scale * t               (5)
    slope = slope_scale * s                                                                  (6)

So each gene has an `r` of its own, and may not matter at all. Every coordinate of a position has a
normal prior. Eight chains follow the posterior, one to a vector lane, so most arrays hold a vector
for each entry.
"""

from typing import Any

from numba import float64, int64, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline, macro
from fastiea.kernels.compiler.layout import Layout
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.compiler.views import rows_view
from fastiea.kernels.designs.decoding import decoding_parts

# A position holds the logs of these scales; the unordered genes' `r`; `shared`; `own`; the axes.
SHARED, OWN, STEEPNESS, SLOPES, BLUNTNESS, DISPARITY, COHESION, FORGETTING, SLIP, SCALES = range(10)
CEILINGS = (12.0, 12.0, 1e3, 1e3, 1e3, 4.0, 1e5, 1.0, 1.0)
"""What each scale approaches smoothly, as its log grows."""

# A taste holds these vectors; the points; the axes. A gene that does not apply has the cell ABSENT.
ABSENT, SQUARED_BLUNTNESS, SLIP_CHANCE, FIRST_CELL = range(0, 4 * LANES, LANES)

# The vectors of one axis. In a position, those after the centre are its `r`, `s` and two `t`.
CENTRE, WEIGHT, SLOPE, TILT, OTHER_TILT, AXIS = range(0, 6 * LANES, LANES)

CENTRE_PRECISION = 10.0  # about the middle of a range, where a level is 0
TRAJECTORIES = 8
WORK = 10 * LANES  # for each design of an observation

type Model = Any
"""The parts of a state of the layout `MODEL`."""


def _declare(
    chromosomes: int,
    genes: int,
    labelled: int,
    alleles: int,
    ordered: int,
    axes: int,
    shown: int,
    memory: int,
    scaled: int,
    clauses: int,
    terms: int,
    runs: int,
) -> dict[str, Any]:
    """One chromosome has `labelled` unordered genes, of so many `alleles` in all.

    A design's `ordered` genes are its `axes`, unless they are so many that there are none.
    """
    cells, on_axes = chromosomes * alleles, axes * (AXIS // LANES)
    coordinates = SCALES + labelled + alleles + cells + on_axes
    positions, tastes = (float64, LANES * coordinates), (float64, LANES * (3 + cells + on_axes))
    return {
        "recorded": int,  # observations, of which the last `memory` are kept
        "round": int,
        "trusted": int,  # the slot of an observation that is taken to be no slip, or -1
        "tilt_scale": float,
        # The chains. Their vectors come first, so that each fills one cache line.
        "steps": (float64, LANES),
        "position": positions,
        "scale_values": (float64, LANES * SCALES),  # at `position`
        "gradient": positions,
        "mass": positions,
        "momentum": positions,
        "departure": positions,  # where a trajectory began, and the gradient there
        "departure_gradient": positions,
        "taste": tastes,  # at `position`
        "by_taste": tastes,  # the gradient of the log likelihood
        "curvatures": tastes,
        "samples": (float64, TRAJECTORIES, tastes[1]),  # at the end of each trajectory
        "work": (float64, shown, WORK),
        # The prior.
        "means": (float64, coordinates),
        "precisions": (float64, coordinates),
        # The space.
        **decoding_parts(scaled, clauses, terms, runs),  # into levels that are evenly spaced
        "labels": (int64, chromosomes * labelled, 2),  # a position, and its first cell
        "counts": (int64, labelled),
        "positions": (int64, ordered),
        "units": (float64, ordered),  # a level is an even level times this, less the middle
        "middles": (float64, ordered),
        "bounds": (float64, ordered, 2),
        "cyclic": (float64, ordered),  # 1 or 0
        "sloped": (float64, ordered),  # 1 or 0
        # Observations: designs from the best down, in tiers whose members tie.
        "sizes": (int64, memory),
        "rounds": (int64, memory),
        "shares": (float64, memory, shown),  # the weight of each design's win over the lower tiers
        "lucks": (float64, memory, shown),  # the chance of that win in a slip
        "ends_tier": (int64, memory, shown),
        "marks": (int64, memory, shown),  # fingerprints
        "changes": (int64, memory, shown),  # the unordered genes that differ from the first design
        "changed": (int64, memory, shown, chromosomes * labelled, 2),  # its cell and the first's
        "levels": (float64, memory, shown, axes),
        # Scratch space.
        "multipliers": (uint64, chromosomes * genes + LANES),
        "values": (float64, chromosomes * genes + LANES),
        "cells": (int64, 2, chromosomes * labelled),
        "order": (int64, shown),
        "verdicts": (float64, shown),
        "judged": (int64, shown, chromosomes * genes),
    }


MODEL = Layout("Model", _declare)


@macro
def axes_of(model: Model, vectors: Array) -> Array:
    """A row for each axis, of a position, a taste, or anything laid out like one."""
    return rows_view(vectors, len(vectors) - model.head.axes * AXIS, model.head.axes, AXIS)


@inline
def is_wide(model: Model) -> bool:
    """Whether the ordered genes are too many to be axes."""
    return model.head.axes < model.head.ordered
