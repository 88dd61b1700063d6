"""CAPM (the comparative study, section 2.3).

The state is a header, the clone remover's scratch, and the appearance array.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from fastiea.kernels.bits.hashing import slots_for
from fastiea.kernels.compiler.jit import Array, atomic_kernel, inline
from fastiea.kernels.compiler.simd import LANES, add_lanes, load, load_first, splat, unpredictable
from fastiea.kernels.compiler.views import flat_view, stack_array
from fastiea.kernels.designs.appearance import (
    appearance_mutate,
    appearance_reset,
    appearance_size,
    appearance_update,
    draw_references,
)
from fastiea.kernels.designs.operators import (
    SITE_SPAN,
    as_rows,
    cross_picks,
    gene_at,
    mutate_designs,
)
from fastiea.kernels.random.draws import Stream
from fastiea.kernels.random.splitmix import advance, other_allele, to_index, word_at

_MU, _UNIFORM, _ORIENTED, _MUTATE_ELITES = range(4)  # floats
_DISTINCT, _SLOTS, _VARIABLE, _LENGTH = range(4, 8)  # integers
_HEADER = 8


class _Parts(NamedTuple):
    variable: Array  # the positions that have more than one allele
    multipliers: Array  # random words, one for each position
    seen: Array  # a hash table of fingerprints
    clones: Array  # rows
    array: Array


def capm_state(
    *,
    mu: float,
    alpha: float,
    uniform: float,
    oriented: bool,
    mutate_elites: bool,
    distinct: int,
    alleles: Array,
    chromosomes: int,
    cells: int,
) -> Array:
    """A uniform array with room for `cells` picked cells; `distinct` rows are kept clone-free."""
    positions = np.flatnonzero(np.tile(alleles, chromosomes) > 1)
    length, slots = len(alleles) * chromosomes, slots_for(4 * distinct)
    scratch = len(positions) + length + LANES + slots + max(distinct, 2)
    state = np.zeros(_HEADER + scratch + appearance_size(len(alleles), cells))
    integers = state.view(np.int64)
    state[:_DISTINCT] = mu, uniform, oriented, mutate_elites and len(positions) > 0
    integers[_DISTINCT:_HEADER] = distinct, slots, len(positions), length
    integers[_HEADER:][: len(positions)] = positions
    _initialise(state, alleles, alpha)
    return state


@inline
def _open(state: Array) -> _Parts:
    integers = state.view(np.int64)
    multipliers = _HEADER + integers[_VARIABLE]
    seen = multipliers + integers[_LENGTH] + LANES
    clones = seen + integers[_SLOTS]
    array = clones + max(integers[_DISTINCT], 2)
    return _Parts(
        flat_view(integers, _HEADER, integers[_VARIABLE]),
        flat_view(integers, multipliers, seen - multipliers).view(np.uint64),
        flat_view(integers, seen, clones - seen),
        flat_view(integers, clones, array - clones),
        flat_view(integers, array, len(state) - array),
    )


@atomic_kernel
def _initialise(state: Array, alleles: Array, alpha: float) -> None:
    parts = _open(state)
    for position in range(len(parts.multipliers)):
        parts.multipliers[position] = word_at(0, position)
    appearance_reset(parts.array, alleles, alpha)


@inline
def _change_one_gene(state: Array, alleles: Array, shown: Array, count: int, rng: Stream) -> None:
    """Equation (4) at one place of each of the first `count` rows listed as clones.

    Where the reference agrees with the design, any other allele is taken, so each one changes.
    """
    parts, (rows, _) = _open(state), as_rows(shown)
    sites, references = stack_array(SITE_SPAN, np.uint64), stack_array(SITE_SPAN, np.int64)
    for first in range(0, count, SITE_SPAN):
        batch = flat_view(sites, 0, min(SITE_SPAN, count - first))
        for k in range(len(batch)):
            batch[k] = parts.variable[uint64(to_index(advance(rng), len(parts.variable)))]
        draw_references(parts.array, batch, state[_UNIFORM], rng, references)
        for k, at in enumerate(batch):
            design = rows[uint64(parts.clones[uint64(first + k)])]
            other = other_allele(advance(rng), design[at], alleles[gene_at(at, len(alleles))])
            design[at] = unpredictable(references[k] == design[at], other, references[k])


@inline
def _seen_before(parts: _Parts, design: Array) -> bool:
    """Record a design by its random linear fingerprint, which is never zero.

    Equal designs always share one. Others do about once in 1e18 pairs, and cost a spare mutation.
    """
    products = splat(uint64(0))
    for at in range(0, len(design), LANES):
        products += load_first(design, at, min(LANES, len(design) - at)) * load(
            parts.multipliers, at
        )
    fingerprint, last = add_lanes(products) | 1, uint64(len(parts.seen) - 1)
    slot = uint64(fingerprint) >> uint64(32) & last
    while min(uint64(parts.seen[slot]), uint64(parts.seen[slot] ^ fingerprint)):
        slot = (slot + uint64(1)) & last
    seen, parts.seen[slot] = parts.seen[slot] != 0, fingerprint
    return seen


@atomic_kernel
def remove_clones(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """Keep the first of equal designs, and change the others until all differ.

    It ends, since no more rows are treated than the space has designs, and all can be reached.
    """
    parts, (rows, _), count = _open(state), as_rows(shown), state.view(np.int64)[_DISTINCT]
    for slot in range(len(parts.seen)):
        parts.seen[slot] = 0
    for row in range(count):
        parts.clones[row] = row
    while True:
        suspects, count = count, 0
        for k in range(suspects):
            row = parts.clones[uint64(count)] = parts.clones[k]
            count += _seen_before(parts, rows[uint64(row)])
        if count == 0:
            return
        _change_one_gene(state, alleles, shown, count, rng)


@atomic_kernel
def capm_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Learn from the picks, breed with oriented mutation, then vary the elites and the clones."""
    parts, (rows, length), elites = _open(state), as_rows(shown), len(picks)
    if state[_ORIENTED]:  # otherwise the array stays uniform
        for pick in picks:
            appearance_update(parts.array, shown[pick])
    cross_picks(shown, picks, shown, rng)
    if state[_ORIENTED]:
        children = flat_view(shown, elites * length, (len(rows) - elites) * length)
        appearance_mutate(parts.array, children, state[_MU], state[_UNIFORM], rng)
    else:
        mutate_designs(shown[elites:], alleles, state[_MU], rng)
    if state[_MUTATE_ELITES]:
        parts.clones[0], parts.clones[1] = 0, 1
        _change_one_gene(state, alleles, shown, elites, rng)
    remove_clones(state, alleles, shown, rng)
