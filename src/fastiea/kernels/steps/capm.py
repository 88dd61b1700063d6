"""CAPM (the comparative study, section 2.3)."""

from typing import Any

from numba import float64, int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.designs.appearance import (
    draw_references,
    mutate_toward_array,
    reward_rows,
)
from fastiea.kernels.designs.clones import remove_clones
from fastiea.kernels.designs.operators import as_rows, cross_picks, mutate_designs
from fastiea.kernels.random.splitmix import advance

CAPM = Layout(
    "CAPM",
    lambda remover_size, array_size: {
        "mu": float,
        "uniform": float,
        "oriented": int,
        "mutate_elites": int,
        "remover": (float64, remover_size),
        "array": (int64, array_size),
    },
)


@inline
def _propose_references(
    parts: Any, rows: Array, clones: Array, places: Array, rng: Stream, out: Array
) -> None:
    """Equation (4), at one place of each design."""
    draw_references(parts.array, places, parts.head.uniform, advance(rng), out)


@inline
def _vary_clones(state: Array, alleles: Array, shown: Array, elites: int, rng: Stream) -> None:
    parts = parts_of(CAPM, state)
    remove_clones(parts.remover, alleles, shown, elites, _propose_references, parts, rng)


@short_kernel
def capm_start(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """Remove the first round's clones."""
    _vary_clones(state, alleles, shown, int64(0), rng)


@kernel
def capm_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Learn from the picks, breed with oriented mutation, then vary the elites and the clones."""
    parts, (rows, length), elites = parts_of(CAPM, state), as_rows(shown), len(picks)
    head = parts.head
    if head.oriented:  # otherwise the array stays uniform
        for pick in picks:
            reward_rows(parts.array, shown[pick])
    cross_picks(shown, picks, shown, rng)
    if head.oriented:
        children = flat_view(shown, elites * length, (len(rows) - elites) * length)
        mutate_toward_array(parts.array, children, head.mu, head.uniform, rng)
    else:
        mutate_designs(shown[elites:], alleles, head.mu, rng)
    _vary_clones(state, alleles, shown, elites * head.mutate_elites, rng)
