"""Hamiltonian Monte Carlo on the model, with a Metropolis test and a step that tunes itself."""

import math
from typing import Any

import numpy as np
from numba import int64

from fastiea._support.aliases import Array, Stream, Word
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import (
    LANES,
    at_most,
    load,
    maximum,
    minimum,
    splat,
    square_root,
    store,
    where,
)
from fastiea.kernels.compiler.views import stack_array
from fastiea.kernels.designs.operators import copy_row
from fastiea.kernels.learning.likelihood import CURVATURE, GRADIENT, VALUE, add_to
from fastiea.kernels.learning.model import (
    CENTRE_PRECISION,
    MODEL,
    SCALES,
    TRAJECTORIES,
    Model,
)
from fastiea.kernels.learning.posterior import evaluate, fill_taste
from fastiea.kernels.random.elementary import quick_exp
from fastiea.kernels.random.splitmix import (
    STRIDE,
    advance,
    counters_at,
    mix,
    to_bell,
    to_units,
)

_FIRST_STEP, _LONGEST_STEP = 0.25, 0.5
_ACCEPTANCE = 0.75
_TRUSTING = 5  # trajectories


@inline
def _normals(counters: Word) -> Any:
    """Sums of eight uniform numbers, whose tails are close enough for the Metropolis test."""
    return (to_bell(mix(counters)) + to_bell(mix(counters + STRIDE))) * math.sqrt(0.5)


@short_kernel
def start_chains(state: Array, rng: Stream) -> None:
    """Start near the middle of the prior."""
    model, counters = parts_of(MODEL, state), counters_at(advance(rng), 0)
    for k, precision in enumerate(model.precisions):
        deviation = 1 / math.sqrt(precision or CENTRE_PRECISION)  # a circle's prior is flat
        drawn = _normals(counters) * deviation * (0.5 if k < SCALES else 1.0)
        store(model.position, k * LANES, drawn + model.means[k])
        counters += STRIDE + STRIDE
    store(model.steps, 0, splat(_FIRST_STEP))


@inline
def _trajectory(model: Model, value: Any, leaps: int, adapting: bool, key: Word) -> Any:
    """One proposal for each chain. `mass` holds its inverse square root. Returns the value."""
    position, gradient, momentum, reach = model.position, model.gradient, model.momentum, model.mass
    counters = counters_at(key, 0)
    step, coin = (
        load(model.steps, 0) * (0.75 + 0.5 * to_units(mix(counters))),
        to_units(mix(counters + STRIDE)),
    )
    energy = 0.0 - value
    for at in range(0, len(position), LANES):
        counters += STRIDE + STRIDE
        drawn = _normals(counters)
        store(momentum, at, drawn)
        store(model.departure, at, load(position, at))
        store(model.departure_gradient, at, load(gradient, at))
        energy += drawn * drawn * 0.5
    arrival = value
    for leap in range(leaps):
        kick = step if leap else step * 0.5
        for at in range(0, len(position), LANES):
            speed = load(momentum, at) + kick * load(reach, at) * load(gradient, at)
            store(momentum, at, speed)
            add_to(position, at, step * load(reach, at) * speed)
        arrival = evaluate(model, int64(VALUE if leap == leaps - 1 else GRADIENT))
    gain = energy + arrival
    for at in range(0, len(position), LANES):
        speed = load(momentum, at) + step * 0.5 * load(reach, at) * load(gradient, at)
        gain = gain - speed * speed * 0.5
    chance = quick_exp(minimum(maximum(gain, -50.0), 0.0))  # `maximum` turns NaN into -50
    accepted = ~at_most(chance, coin)
    for at in range(0, len(position), LANES):
        store(position, at, where(accepted, load(position, at), load(model.departure, at)))
        store(gradient, at, where(accepted, load(gradient, at), load(model.departure_gradient, at)))
    fill_taste(model)
    if adapting:
        factor = quick_exp((chance - _ACCEPTANCE) * 0.6)
        store(model.steps, 0, minimum(load(model.steps, 0) * factor, _LONGEST_STEP))
    return where(accepted, arrival, value)


@inline
def _rescue(model: Model, value: Any) -> bool:
    """Move each chain that is stuck in a far worse mode to the best one; and say if any was."""
    values, best, rescued = stack_array(LANES, np.float64), 0, False
    store(values, 0, value)
    for lane in range(LANES):
        best = lane if values[lane] > values[best] else best
    # Within one mode, the log posterior has a deviation of sqrt(coordinates / 2).
    lowest = values[best] - 10.0 - 6.0 * math.sqrt(len(model.position) / LANES / 2)
    for lane in range(LANES):
        if values[lane] < lowest:
            model.steps[lane], rescued = model.steps[best], True
            for at in range(0, len(model.position), LANES):
                model.position[at + lane] = model.position[at + best]
    return rescued


@kernel
def advance_chains(state: Array, leaps: int, adapting: bool, rng: Stream) -> None:
    """Move every chain on, and leave `samples`.

    While `adapting`, the first trajectories take the latest answer to be no slip. Otherwise a chain
    that it surprises would feel no pull toward any taste that explains it.
    """
    model = parts_of(MODEL, state)
    trusting = _TRUSTING if adapting and model.head.recorded else 0
    model.head.trusted = (model.head.recorded - 1) % model.head.memory if trusting else -1
    value = evaluate(model, int64(VALUE | CURVATURE if adapting else VALUE))
    if adapting:
        if _rescue(model, value):
            value = evaluate(model, int64(VALUE | CURVATURE))
        for at in range(0, len(model.mass), LANES):
            store(model.mass, at, 1.0 / square_root(load(model.mass, at)))
    for k in range(TRAJECTORIES):
        if k == trusting > 0:
            model.head.trusted = -1
            value = evaluate(model, int64(VALUE))
        value = _trajectory(model, value, leaps, adapting, advance(rng))
        copy_row(model.taste, model.samples[k])
