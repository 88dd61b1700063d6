"""Levels that are even in distance, by which tastes measure a design; and random designs."""

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.designs.decoding import DECODER, Scale, values_of
from fastiea.rng import Rng
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.space import Space


def even_scales(space: Space) -> list[Scale]:
    """Scales whose values are the alleles, but for a `Normal`'s, which are spaced as its values."""
    scales = []
    for name, last in zip(space.names, (space.alleles - 1).tolist(), strict=True):
        own, even = space.gene(name).scale, Scale(last, 0, last)
        if own.erf_step:
            per_value = last / (own.last_value - own.first_value)
            offset, slope = (own.offset - own.first_value) * per_value, own.slope * per_value
            even = own._replace(first_value=0, last_value=last, offset=offset, slope=slope)
        scales.append(even)
    return scales


def even_levels(space: Space, designs: Array) -> Array:
    """Floats from 0 to each gene's last allele that are even in distance; NaN where absent."""
    levels, rows = np.empty(designs.shape), designs.reshape(-1, space.shape[1]).copy()
    values_of(DECODER.new(**space.decoding(even_scales(space))), rows, levels.reshape(rows.shape))
    return levels


def random_designs(space: Space, count: int, rng: Rng) -> Array:
    """Uniform designs or items, whatever the rules: those whose mean scores 0."""
    if isinstance(space, Catalogue):
        return space.designs[rng.integers(space.size, size=count), None]
    return space.blanked((rng.random((count, *space.shape)) * space.alleles).astype(int))
