"""CAPM (the comparative study, section 2.3)."""

from typing import Any

from numba import float64, int64

from fastiea._support.aliases import Array, Stream
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.layout import Layout, parts_of
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.designs.appearance import draw_references, reward_rows
from fastiea.kernels.designs.clones import remove_clones
from fastiea.kernels.designs.kinds import is_scale, levels_to, onto_scale, step_length
from fastiea.kernels.designs.operators import as_rows, cross_picks, gene_at, mutate_by
from fastiea.kernels.designs.rules import impose
from fastiea.kernels.designs.scales import step_scales
from fastiea.kernels.random.splitmix import advance, to_index
from fastiea.kernels.steps.sga import adapt, mutate_children, mutation_parts

BINS = 8
"""The most cells that the array gives an ordered gene."""

CAPM = Layout(
    "CAPM",
    lambda genes, chromosomes, remover_size, array_size: {
        **mutation_parts(genes),
        "uniform": float,
        "oriented": int,
        "mutate_elites": int,
        "distinct_start": int,
        "locked": int,  # whether any position is
        "varying": int,
        "alleles": (int64, genes),
        "locks": (int64, chromosomes * genes),
        "teachers": (int64, chromosomes),  # first, the `varying` chromosomes that have a free gene
        "cells": (int64, chromosomes, genes),  # a pick, in bins
        "remover": (float64, remover_size),
        "array": (int64, array_size),
    },
)


@helper
def _step_toward_bins(state: Array, genes: Array, sites: Array, rng: Stream, out: Array) -> None:
    """An ordered gene takes a step toward some level of its reference's bin, and not past it."""
    parts = parts_of(CAPM, state)
    for k, at in enumerate(sites):
        gene = gene_at(at, len(parts.kinds))
        count, kind, level = parts.alleles[gene], parts.kinds[gene], float(genes[at])
        if is_scale(kind):
            bins = min(count, BINS)
            low, high = -(-out[k] * count // bins), -(-(out[k] + 1) * count // bins)
            distance = levels_to(low + to_index(advance(rng), high - low), level, count, kind)
            length = abs(step_length(advance(rng), count, parts.head.spread))
            out[k] = onto_scale(level + max(-length, min(distance, length)), count, kind)


@inline
def _propose(state: Array, genes: Array, sites: Array, rng: Stream, out: Array) -> None:
    """Equation (4)."""
    parts = parts_of(CAPM, state)
    draw_references(parts.array, sites, parts.head.uniform, advance(rng), out)
    if parts.head.ordered:
        _step_toward_bins(state, genes, sites, rng, out)


@inline
def _reward(parts: Any, pick: Array) -> None:
    """Equation (3). A chromosome that is wholly locked says nothing of the person's picks."""
    as_it_is = not (parts.head.ordered or parts.head.locked)
    if not as_it_is:
        for k in range(parts.head.varying):
            for gene, count in enumerate(parts.alleles):
                bins = min(count, BINS) if is_scale(parts.kinds[gene]) else count
                parts.cells[k, gene] = pick[parts.teachers[k], gene] * bins // count
    reward_rows(parts.array, pick if as_it_is else parts.cells[: parts.head.varying])


@short_kernel
def capm_start(state: Array, alleles: Array, shown: Array, rng: Stream) -> None:
    """Remove the first round's clones."""
    parts = parts_of(CAPM, state)
    if parts.head.distinct_start:
        remove_clones(parts.remover, alleles, shown, 0, _propose, state, rng)


@kernel
def capm_step(
    state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Stream
) -> None:
    """Learn from the picks, breed with oriented mutation, then vary the elites and the clones."""
    parts, elites = parts_of(CAPM, state), len(picks)
    head, children = parts.head, shown[elites:]
    adapt(head, shown, picks)
    if head.oriented:  # otherwise the array stays uniform
        for pick in picks:
            _reward(parts, shown[pick])
    cross_picks(shown, picks, shown, rng)
    if head.oriented:
        mutate_by(_propose, state, flat_view(children, 0, children.size), head.mu, rng)
        if head.ordered and head.ordered_mu > head.mu:
            free = head.ordered_mu - head.mu
            step_scales(children, alleles, parts.kinds, free, 0.0, head.spread, advance(rng))
    else:
        mutate_children(parts, children, alleles, rng)
    if head.locked:  # or designs that differ only in locked genes would pass for distinct
        for design in as_rows(shown)[0]:
            impose(parts.locks, design)
    remove_clones(parts.remover, alleles, shown, elites * head.mutate_elites, _propose, state, rng)
