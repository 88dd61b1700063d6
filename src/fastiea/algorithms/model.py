"""The learner's model for a space: its axes, what it expects before any answer, and its state."""

import math
from typing import Any

import numpy as np

from fastiea._support.aliases import Array
from fastiea.algorithms.prior import Prior
from fastiea.algorithms.protocol import laid_out
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.fingerprints import new_multipliers
from fastiea.kernels.designs.kinds import CYCLIC, is_scale
from fastiea.kernels.learning import model
from fastiea.kernels.learning.advising import LEAST_DOUBT
from fastiea.kernels.learning.choosing import SPARE_CANDIDATES
from fastiea.kernels.learning.evidence import observe, observe_tie
from fastiea.kernels.learning.items import SHORTLIST
from fastiea.kernels.learning.state import LEARNER
from fastiea.kernels.learning.wide import WIDEST
from fastiea.kernels.random.elementary import log
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.levels import even_scales
from fastiea.spaces.space import Space

_MOST_AXES, _MOST_NORMALS = 100, 16  # the second in one chromosome, where they are all it has
_PER_AXIS = model.AXIS // LANES


def _is_too_wide(space: Space) -> bool:
    """Whether a search climbs sooner by `kernels.learning.wide` than by modelling each scale."""
    scales = is_scale(space.kinds)
    latent = scales.sum() > _MOST_NORMALS and _levels(space)[2][scales].all()
    many = latent or scales.sum() * space.chromosomes > _MOST_AXES
    return bool(many) and not isinstance(space, Catalogue)


def new_model(
    space: Space, size: int, memory: int, prior: Prior | None = None, *, searching: bool = True
) -> Array:
    """A model that has seen nothing, with room for `memory` observations of `size` designs.

    Unless it is for `searching`, it is wary, and has an axis for every scale.
    """
    wide = searching and _is_too_wide(space)
    kinds, counts, varies, units, middles, belled = (
        np.tile(each, space.chromosomes)
        for each in (space.kinds, space.alleles, space.varies, *_levels(space))
    )
    labels, ordered = np.flatnonzero(~is_scale(kinds)), np.flatnonzero(is_scale(kinds) & varies)
    cyclic, ends = kinds == CYCLIC, np.c_[-middles, (counts - 1) * units - middles]
    labelled = space.alleles[~is_scale(space.kinds)]
    tilted = np.count_nonzero(~cyclic[ordered]) > 1
    state = laid_out(
        model.MODEL,
        "the learner's model",
        **space.decoding(even_scales(space)),
        chromosomes=space.chromosomes,
        labelled=len(labelled),
        alleles=int(labelled.sum()),
        ordered=len(ordered),
        axes=0 if wide else len(ordered),
        shown=size,
        memory=memory,
        trusted=-1,
        tilt_scale=1.2 / math.sqrt(len(ordered)) if tilted else 0.0,
        labels=np.c_[labels, model.FIRST_CELL + LANES * (counts[labels].cumsum() - counts[labels])],
        counts=labelled,
        positions=ordered,
        units=units[ordered],
        middles=middles[ordered],
        bounds=np.where(cyclic[:, None], [-math.inf, math.inf], ends)[ordered],
        cyclic=cyclic[ordered],
        sloped=~(cyclic | belled)[ordered],
        multipliers=new_multipliers(len(kinds)),
    )
    parts = parts_of(model.MODEL, state)
    if prior is None:
        _expect_anyone(parts, wary=not searching)
    else:
        prior.require(space)
        if len(prior.means) != len(parts.means) + _PER_AXIS * len(ordered) * wide:
            raise ValueError("the prior has another number of coordinates than its space's model")
        parts.means[:], parts.precisions[:] = (
            each[: len(parts.means)] for each in (prior.means, prior.precisions)
        )
    return state


def centres_of(parts: Any) -> slice:
    """Where the axes' centres lie among a model's coordinates."""
    return slice(len(parts.means) - int(parts.head["axes"]) * _PER_AXIS, None, _PER_AXIS)


def _expect_anyone(parts: Any, wary: bool) -> None:
    """The prior without a crowd. Each scale is log-normal, with a median and a width.

    A search gains by taking answers at their word, since the next round can put it right. A claim
    gets no such chance, so a `wary` prior is wider, and expects more genes not to matter.
    """
    labels, axes = len(parts.labels), int(parts.head["axes"])
    # Fine scales alone are mostly tuned with care. Among labels, a scale weighs about as one does.
    share = labels / max(labels + axes, 1)
    steepness = 50 * max(1 - share, 0.1) * max(1 - share, 0.1) / math.sqrt(max(axes, 1))
    laws = {
        # A shared taste moves all chromosomes at once, so in long designs it is kept smaller.
        model.SHARED: (0.45 / max(labels / 20, 1), 1.0),
        model.OWN: (1.16, 0.7),
        model.STEEPNESS: (steepness, 1.0),
        model.SLOPES: (0.7 + 2 * share, 1.5),
        model.BLUNTNESS: (1.0, 1.1),
        # With few genes, it costs few rounds to find out that one does not matter.
        model.DISPARITY: (min(0.75 / math.sqrt(max(labels + axes, 1)), 0.6), 1.0),
        model.COHESION: (4.5, 2.5),
        model.FORGETTING: (0.011, 1.0),
        model.SLIP: (0.015, 1.2),
    }
    if wary:
        laws[model.OWN], laws[model.STEEPNESS] = (1.6, 0.9), (0.35 * steepness, 1.3)
        laws[model.DISPARITY] = 0.8, 1.0
    parts.precisions[:] = 1
    for which, (median, width) in laws.items():
        parts.means[which], parts.precisions[which] = log(median), 1 / (width * width)
    parts.precisions[centres_of(parts)] = model.CENTRE_PRECISION * (1 - parts.cyclic[:axes])


def _levels(space: Space) -> tuple[Array, Array, Array]:
    """For each gene, the model's unit and middle, and whether a bell says where the ideal lies.

    A range runs from -0.5 to 0.5. A bell, or a catalogue's feature, has the centres' deviation.
    """
    genes, deviation = space.shape[1], 1 / math.sqrt(model.CENTRE_PRECISION)
    units, middles, belled = (
        space.metric[0, :genes].copy(),
        np.full(genes, 0.5),
        np.zeros(genes, bool),
    )
    for gene, scale in enumerate(even_scales(space)):
        if scale.erf_step:
            units[gene], belled[gene] = deviation / scale.slope, True
            middles[gene] = scale.offset * units[gene]
    if isinstance(space, Catalogue):
        means, deviations = space.moments
        units = deviation / np.maximum(deviations, 1)
        middles = means * units
    return units, middles, belled


def new_learner(
    space: Space, size: int, memory: int, prior: Prior | None, *, searching: bool = True
) -> Array:
    """The learner's state, around a `new_model`."""
    state = new_model(space, size, memory, prior, searching=searching)
    parts = parts_of(model.MODEL, state)
    wide = bool(parts.head["axes"] < len(parts.positions))
    return laid_out(
        LEARNER,
        "the learner's model",
        model_size=len(state),
        length=math.prod(space.shape),
        numbers=len(parts.taste) // LANES,
        labels=len(parts.labels),
        ordered=len(parts.positions),
        listed=size + (SHORTLIST if isinstance(space, Catalogue) else SPARE_CANDIDATES),
        scattered=size * wide,
        informed=prior is not None,
        doubt=LEAST_DOUBT,
        spread=WIDEST,
        model=state,
        peak=prior.means[len(parts.means) :: _PER_AXIS] if prior and wide else 0,
    )


def record_answer(state: Array, designs: Array, scores: Array) -> None:
    """Tell a model of an answer, as a round of its own. Scores that are all equal are a tie.

    A round that is larger than the model has room for is taken in parts, each with the best design.
    """
    head = parts_of(model.MODEL, state).head
    head["round"] += 1
    best, *others = np.argsort(-scores, kind="stable")
    room = int(head["shown"]) - 1
    for first in range(0, len(others), room) if room else ():
        places = [best, *others[first : first + room]]
        if scores.min() < scores.max():
            observe(state, designs[places], scores[places])
        else:
            observe_tie(state, designs[places])
