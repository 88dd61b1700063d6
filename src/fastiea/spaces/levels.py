"""Levels that are even in distance, by which tastes measure a design."""

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.designs.decoding import DECODER, Scale, values_of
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
