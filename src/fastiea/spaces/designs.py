"""Designs, locks and limits as a caller gives them, checked against a space."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.kernels.designs.kinds import is_scale
from fastiea.kernels.designs.rules import FREE
from fastiea.spaces.numbers import Number
from fastiea.spaces.space import Space, first_leaf, whole_alleles

type Designs = ArrayLike | Mapping[str, Any] | Sequence[Any]
"""One design or several: alleles, or a dict of labels and values for each chromosome."""


def given_designs(name: str, space: Space, value: Any, most: int) -> Array:
    """`checked_designs` for what a caller wrote: alleles, or dicts of labels and values."""
    if isinstance(first_leaf(value), Mapping):
        value = space.encode(value)
    elif value is not None:
        value = whole_alleles(name, value, space.has_numbers, lists=False)
    return space.proper(checked_designs(name, space, value, most))


def checked_designs(name: str, space: Space, value: ArrayLike | None, most: int) -> Array:
    """A private int64 (count, chromosomes, genes) copy of up to `most` designs, or of one."""
    if value is None:
        return np.empty((0, *space.shape), np.int64)
    designs = checks.whole(name, value).copy()
    checks.within_alleles(name, designs, space._alleles)
    if designs.ndim > 3 or (
        designs.shape[-2:] != space.shape and (space.chromosomes > 1 or designs.ndim > 2)
    ):
        raise ValueError(f"{name} must hold designs of shape {space.shape}, not {designs.shape}")
    designs = designs.reshape(-1, *space.shape)
    if len(designs) > most:
        raise ValueError(f"{name} has {len(designs)} designs, but a round shows {most}")
    return designs


def with_locks(space: Space, locks: Array | None, labels: Any, chromosomes: Any) -> Array | None:
    """New read-only locks, (chromosomes, genes), with FREE for a free gene; or None if all are.

    `labels` maps the genes to lock to their labels, or lists the names of those to unlock.
    """
    if isinstance(labels, Mapping):
        changes = space.locate(labels)
    else:
        changes = [(space.place_of(name), FREE) for name in labels]
    chosen: Any = range(space.chromosomes) if chromosomes is None else chromosomes
    one = isinstance(chosen, str) or not np.iterable(chosen)
    rows = [space.chromosome_number(each) for each in ([chosen] if one else chosen)]
    if not (changes and rows):
        raise ValueError("name at least one gene and one chromosome")
    new = np.full(space.shape, FREE) if locks is None else locks.copy()
    for gene, allele in changes:
        new[rows, gene] = allele
    new.setflags(write=False)
    return new if (new != FREE).any() else None


def under_locks(space: Space, designs: Array, locks: Array | None) -> Array:
    """Designs with every locked gene that applies at its allele; a new array if any is locked."""
    if locks is None:
        return designs
    return space.blanked(np.where(locks == FREE, designs, locks))


def implied_locks(space: Space, locks: Array) -> Array:
    """The locks, and allele 0 for each gene that they keep from ever applying."""
    if not space.has_conditions:
        return locks
    implied = locks.copy()
    for row in implied:
        held = {
            name: lock for name, lock in zip(space.names, row.tolist(), strict=True) if lock != FREE
        }
        row[[not space.may_apply(name, held) for name in space.names]] = 0
    return implied


def free_genes(space: Space, locks: Array | None) -> Array:
    """(chromosomes, genes): whether an algorithm may vary each position."""
    free = np.ones(space.shape, bool) if locks is None else implied_locks(space, locks) == FREE
    return free & space.varies


def filled(space: Space, design: Array) -> Array:
    """A copy in which a gene that does not apply has its middle allele."""
    if not space.has_conditions:
        return design.copy()
    return np.where(np.isnan(space.values(design)), space.alleles // 2, design)


def checked_max_step(space: Space, max_step: Any) -> dict[str, float]:
    """For each gene that has a limit, how far a new design may move it."""
    limits = {}
    for name, given in checks.instance(
        "max_step", {} if max_step is None else max_step, Mapping
    ).items():
        gene = space.gene(name)
        if not is_scale(gene.kind) or not space.varies[space.place_of(name)]:
            raise ValueError(f"max_step cannot apply to {name!r}, whose labels have no order")
        limits[name] = limit = checks.real(f"max_step of {name!r}", given)
        step = gene.step if isinstance(gene, Number) else 1
        if not 0 < limit < math.inf:
            raise ValueError(f"max_step of {name!r} must be positive and finite, not {limit}")
        if step and limit < step * (1 - 1e-9):
            raise ValueError(f"max_step of {name!r} is {limit}, less than its step of {step}")
    return limits
