"""The log posterior of a position, its gradient, and a diagonal mass matrix for sampling it.

The numbered equations are those of `model`. `reference.learner` has the same density, literally.
"""

from typing import Any

from numba import int64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import helper, inline, kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import (
    LANES,
    at_most,
    load,
    maximum,
    splat,
    square_root,
    store,
    where,
)
from fastiea.kernels.compiler.views import each_row
from fastiea.kernels.learning.likelihood import (
    CURVATURE,
    GRADIENT,
    VALUE,
    add_to,
    bounded_exp,
    log_likelihood,
    the_short_way_round,
)
from fastiea.kernels.learning.model import (
    AXIS,
    BLUNTNESS,
    CEILINGS,
    CENTRE,
    CENTRE_PRECISION,
    COHESION,
    DISPARITY,
    FIRST_CELL,
    FORGETTING,
    MODEL,
    OTHER_TILT,
    OWN,
    SCALES,
    SHARED,
    SLIP,
    SLIP_CHANCE,
    SLOPE,
    SLOPES,
    SQUARED_BLUNTNESS,
    STEEPNESS,
    TILT,
    WEIGHT,
    Model,
    axes_of,
)
from fastiea.kernels.random.elementary import log_of_normal

# A gene that does not matter now may come to within a trajectory, so its mass is as if it did.
_LEAST_RELEVANCE = 0.3


@inline
def scale(model: Model, which: int) -> Any:
    """One of the scales at `position`."""
    return load(model.scale_values, which * LANES)


@inline
def _slack(model: Model, which: int) -> Any:
    """The derivative of a scale's log by its coordinate."""
    return 1.0 - scale(model, which) * (1.0 / CEILINGS[which])


@inline
def _spreading(model: Model) -> tuple[Any, Any]:
    """The disparity, and the factor of (3) that keeps a relevance's mean square near 1."""
    disparity = scale(model, DISPARITY)
    return disparity, 1.0 / square_root(1.0 + disparity * disparity)


@inline
def _relevance(spreading: tuple[Any, Any], r: Any) -> tuple[Any, Any, Any]:
    """(3), and its derivatives by `r` and by the log of the disparity."""
    disparity, factor = spreading
    relevance = maximum(1.0 + disparity * r, 0.0) * factor
    by_r = where(at_most(relevance, splat(0.0)), splat(0.0), disparity * factor)
    return relevance, by_r, by_r * (r - relevance * disparity * factor)


@inline
def _label_starts(model: Model) -> tuple[int, int, int]:
    """Where `shared` and `own` begin in a position, and the width of one chromosome's."""
    shared, width = (SCALES + model.head.labelled) * LANES, model.head.alleles * LANES
    return shared, shared + width, width


@inline
def _tilt_scale(model: Model, axis: int) -> float:
    """A circle has no tilt, since that would tear the utility where the short way turns round."""
    return model.head.tilt_scale * (1.0 - model.cyclic[axis])


@helper
def fill_taste(model: Model) -> None:
    """Work out `taste` from `position`, by (3) to (6)."""
    for which, ceiling in enumerate(CEILINGS):
        free = bounded_exp(load(model.position, which * LANES))
        store(model.scale_values, which * LANES, free / (1.0 + free * (1.0 / ceiling)))
    position, taste, (shared, own, width) = model.position, model.taste, _label_starts(model)
    spreading, shared_scale, own_scale = _spreading(model), scale(model, SHARED), scale(model, OWN)
    first = 0
    for gene, count in enumerate(model.counts):
        relevance = _relevance(spreading, load(position, (SCALES + gene) * LANES))[0]
        for allele in range(first, first + count * LANES, LANES):
            common = load(position, shared + allele) * shared_scale
            for cell in range(allele, model.head.chromosomes * width, width):
                points = common + load(position, own + cell) * own_scale
                store(taste, FIRST_CELL + cell, points * relevance)
        first += count * LANES
    steepness, slope_scale = scale(model, STEEPNESS), scale(model, SLOPES)
    for k, drawn in enumerate(each_row(axes_of(model, position))):
        axis = axes_of(model, taste)[k]
        root = steepness * _relevance(spreading, load(drawn, WEIGHT))[0]
        store(axis, CENTRE, load(drawn, CENTRE))
        store(axis, WEIGHT, root * root)
        store(axis, SLOPE, load(drawn, SLOPE) * slope_scale * model.sloped[k])
        for tilt in (TILT, OTHER_TILT):
            store(axis, tilt, load(drawn, tilt) * root * _tilt_scale(model, k))
    bluntness = scale(model, BLUNTNESS)
    store(taste, SQUARED_BLUNTNESS, bluntness * bluntness)
    store(taste, SLIP_CHANCE, scale(model, SLIP))


@inline
def _chain_labels(model: Model) -> tuple[Any, Any, Any]:
    """The gradient through (4). Returns that by the logs of the two scales and the disparity."""
    position, gradient, (shared, own, width) = model.position, model.gradient, _label_starts(model)
    spreading, shared_scale, own_scale = _spreading(model), scale(model, SHARED), scale(model, OWN)
    by_shared = by_own = by_disparity = splat(0.0)
    first = 0
    for gene, count in enumerate(model.counts):
        relevance, by_r, by_log = _relevance(spreading, load(position, (SCALES + gene) * LANES))
        shared_sum = own_sum = splat(0.0)
        for allele in range(first, first + count * LANES, LANES):
            total = splat(0.0)
            for cell in range(allele, model.head.chromosomes * width, width):
                by_points = load(model.by_taste, FIRST_CELL + cell)
                store(gradient, own + cell, by_points * (own_scale * relevance))
                total, own_sum = total + by_points, own_sum + by_points * load(position, own + cell)
            store(gradient, shared + allele, total * (shared_scale * relevance))
            shared_sum += total * load(position, shared + allele)
        by_relevance = shared_sum * shared_scale + own_sum * own_scale
        store(gradient, (SCALES + gene) * LANES, by_relevance * by_r)
        by_shared += shared_sum * shared_scale * relevance
        by_own += own_sum * own_scale * relevance
        by_disparity += by_relevance * by_log
        first += count * LANES
    return by_shared, by_own, by_disparity


@inline
def _chain_axes(model: Model) -> tuple[Any, Any, Any]:
    """Through (5) and (6). Returns that by the logs of their scales and of the disparity."""
    spreading = _spreading(model)
    steepness, slope_scale = scale(model, STEEPNESS), scale(model, SLOPES)
    by_steepness = by_slopes = by_disparity = splat(0.0)
    for k, drawn in enumerate(each_row(axes_of(model, model.position))):
        by_axis, gradient = axes_of(model, model.by_taste)[k], axes_of(model, model.gradient)[k]
        relevance, by_r, by_log = _relevance(spreading, load(drawn, WEIGHT))
        root = steepness * relevance
        by_root = load(by_axis, WEIGHT) * root * 2.0
        for tilt in (TILT, OTHER_TILT):
            by_tilt = load(by_axis, tilt) * _tilt_scale(model, k)
            store(gradient, tilt, by_tilt * root)
            by_root += by_tilt * load(drawn, tilt)
        by_s = load(by_axis, SLOPE) * slope_scale * model.sloped[k]
        store(gradient, CENTRE, load(by_axis, CENTRE))
        store(gradient, WEIGHT, by_root * steepness * by_r)
        store(gradient, SLOPE, by_s)
        by_steepness += by_root * root
        by_slopes += by_s * load(drawn, SLOPE)
        by_disparity += by_root * steepness * by_log
    return by_steepness, by_slopes, by_disparity


@inline
def _freedom(model: Model) -> float:
    """Half the number of centres that cohesion binds to another."""
    return (model.head.axes - model.head.axes // model.head.chromosomes) / 2


@inline
def _cohesion_prior(model: Model) -> tuple[Any, Any]:
    """Draw the centres of each gene together across the chromosomes, and add that gradient.

    Returns the log prior, and its gradient by the log of the cohesion.
    """
    axes, gradient = axes_of(model, model.position), axes_of(model, model.gradient)
    cohesion, genes = scale(model, COHESION), len(axes) // model.head.chromosomes
    scatter = splat(0.0)
    if model.head.chromosomes > 1:
        for gene in range(genes):
            cyclic, lead, mean = model.cyclic[gene], load(axes[gene], CENTRE), splat(0.0)
            for k in range(gene, len(axes), genes):
                apart = the_short_way_round(load(axes[k], CENTRE) - lead, cyclic)
                mean += apart * (1.0 / model.head.chromosomes)
            for k in range(gene, len(axes), genes):
                apart = the_short_way_round(load(axes[k], CENTRE) - lead, cyclic) - mean
                add_to(gradient[k], CENTRE, 0.0 - apart * cohesion)
                scatter += apart * apart
    freedom, tightness = _freedom(model), cohesion + CENTRE_PRECISION
    value = log_of_normal(tightness) * freedom - cohesion * scatter * 0.5
    return value, (freedom / tightness - scatter * 0.5) * cohesion


@inline
def _normal_priors(model: Model) -> Any:
    """Add the gradient of each coordinate's prior, and return its log."""
    position, means, precisions = model.position, model.means, model.precisions
    width = AXIS // LANES
    value, next_centre, axis = splat(0.0), len(means) - model.head.axes * width, 0
    for k in range(len(means)):
        offset = load(position, k * LANES) - means[k]
        if k == next_centre:
            offset = the_short_way_round(offset, model.cyclic[axis])
            next_centre, axis = next_centre + width, axis + 1
        pull = offset * precisions[k]
        add_to(model.gradient, k * LANES, 0.0 - pull)
        value += pull * offset
    return value * -0.5


@helper
def _fill_mass(model: Model) -> None:
    """The curvature of each coordinate: its prior's, and what the answers add."""
    position, mass, curvatures = model.position, model.mass, model.curvatures
    (shared, own, width), spreading = _label_starts(model), _spreading(model)
    shared_scale, own_scale = scale(model, SHARED), scale(model, OWN)
    by_r, first = spreading[0] * spreading[1], 0
    for gene, count in enumerate(model.counts):
        r = load(position, (SCALES + gene) * LANES)
        relevance, by_relevance = maximum(_relevance(spreading, r)[0], _LEAST_RELEVANCE), splat(0.0)
        for allele in range(first, first + count * LANES, LANES):
            total, common = splat(0.0), load(position, shared + allele) * shared_scale
            for cell in range(allele, model.head.chromosomes * width, width):
                curvature = load(curvatures, FIRST_CELL + cell)
                points = common + load(position, own + cell) * own_scale
                store(mass, own + cell, curvature * relevance * relevance * own_scale * own_scale)
                total, by_relevance = total + curvature, by_relevance + curvature * points * points
            store(
                mass, shared + allele, total * relevance * relevance * shared_scale * shared_scale
            )
        store(mass, (SCALES + gene) * LANES, by_relevance * by_r * by_r)
        add_to(mass, DISPARITY * LANES, by_relevance * by_r * by_r * r * r)
        first += count * LANES
    steepness, slope_scale = scale(model, STEEPNESS), scale(model, SLOPES)
    cohesion = scale(model, COHESION) * min(model.head.chromosomes - 1, 1)
    for k, row in enumerate(each_row(axes_of(model, mass))):
        curved, r = axes_of(model, curvatures)[k], load(axes_of(model, position)[k], WEIGHT)
        root = steepness * maximum(_relevance(spreading, r)[0], _LEAST_RELEVANCE)
        by_weight = load(curved, WEIGHT) * root * root * (steepness * by_r) * (steepness * by_r)
        store(row, CENTRE, load(curved, CENTRE) + cohesion + CENTRE_PRECISION * model.cyclic[k])
        store(row, WEIGHT, by_weight)
        store(row, SLOPE, load(curved, SLOPE) * slope_scale * slope_scale * model.sloped[k])
        add_to(mass, DISPARITY * LANES, by_weight * r * r)
        tilted = root * _tilt_scale(model, k)
        for tilt in (TILT, OTHER_TILT):
            store(row, tilt, load(curved, tilt) * tilted * tilted)
    squared = load(model.taste, SQUARED_BLUNTNESS)
    store(mass, SHARED * LANES, load(mass, OWN * LANES))
    store(mass, BLUNTNESS * LANES, load(curvatures, SQUARED_BLUNTNESS) * squared * squared)
    store(mass, COHESION * LANES, splat(_freedom(model)))
    answers = float(min(model.head.recorded, model.head.memory))
    store(mass, SLIP * LANES, scale(model, SLIP) * answers)
    for which in range(SCALES):
        slack = _slack(model, which)
        store(mass, which * LANES, load(mass, which * LANES) * slack * slack)
    for k, precision in enumerate(model.precisions):
        add_to(mass, k * LANES, splat(precision))


@inline
def _clear(array: Array) -> None:
    for at in range(0, len(array), LANES):
        store(array, at, splat(0.0))


@helper
def evaluate(model: Model, wanted: int) -> Any:
    """Fill `taste` and `gradient`; with CURVATURE, `mass`. With VALUE, give the log posterior."""
    fill_taste(model)
    _clear(model.by_taste)
    if wanted & CURVATURE:
        _clear(model.curvatures)
        _clear(model.mass)
    value, by_forgetting = log_likelihood(model, scale(model, FORGETTING), wanted | GRADIENT)
    if wanted & CURVATURE:
        _fill_mass(model)
    by_shared, by_own, by_label_disparity = _chain_labels(model)
    by_steepness, by_slopes, by_axis_disparity = _chain_axes(model)
    cohesion_value, by_cohesion = _cohesion_prior(model)
    by_logs = (
        by_shared,
        by_own,
        by_steepness,
        by_slopes,
        load(model.by_taste, SQUARED_BLUNTNESS) * load(model.taste, SQUARED_BLUNTNESS) * 2.0,
        by_label_disparity + by_axis_disparity,
        by_cohesion,
        by_forgetting,
        load(model.by_taste, SLIP_CHANCE) * load(model.taste, SLIP_CHANCE),
    )
    for which, by_log in enumerate(by_logs):
        store(model.gradient, which * LANES, by_log * _slack(model, which))
    return value + cohesion_value + _normal_priors(model)


@kernel
def log_posterior(state: Array, out: Array) -> None:
    """`evaluate`, for checks: a value for each chain, with their gradients left in the state."""
    store(out, 0, evaluate(parts_of(MODEL, state), int64(VALUE)))
