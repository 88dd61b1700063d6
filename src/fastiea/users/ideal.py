"""Users who score a design by its distance from their ideal."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.judging import IDEAL, judge_by_decoded_ideal, judge_by_ideal
from fastiea.kernels.designs.kinds import is_scale
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.designs import Designs, given_designs
from fastiea.spaces.levels import even_levels, even_scales
from fastiea.spaces.space import Space
from fastiea.users.protocol import DataUser, Judge, design_rows


class LevelUser(DataUser):
    """A user who measures designs by their `even_levels`, and so suits one set of genes."""

    def __init__(self, space: Space, noise: float) -> None:
        self._noise = checks.non_negative("noise", noise)
        self._shape, self._alleles, self._genes = space.shape, space.alleles, _genes_of(space)
        self._has_numbers = space.has_numbers

    def judge_on(self, space: Space) -> Judge:
        if self._genes != _genes_of(space):
            raise ValueError(f"the user was made for a space with other genes than {space}")
        return Judge(self._kernel, self._data, self.noise > 0)

    def _checked_rows(self, designs: Array) -> Array:
        return design_rows(designs, self._shape, self._alleles)


class DistanceUser(LevelUser):
    """A user who scores by distance from a point, given by the parts of `judging.IDEAL`."""

    def __init__(self, space: Space, noise: float, by_position: ArrayLike, **parts: Any) -> None:
        """`by_position` has the ideal's `even_levels`, weights, slopes and any tilts."""
        super().__init__(space, noise)
        unordered = np.tile(~is_scale(space.kinds), space.chromosomes)
        rows = np.pad(np.vstack([unordered, by_position]), ((0, 0), (0, LANES)))
        normal = any(space.gene(name).scale.erf_step for name in space.names)
        self._kernel = judge_by_decoded_ideal if normal or space.has_conditions else judge_by_ideal
        self._writes = self._kernel is judge_by_decoded_ideal
        self._data = IDEAL.new(
            **space.decoding(even_scales(space)),
            length=len(unordered),
            tilted=len(rows) - 4,
            entries=len(parts.get("points", ())),
            noise=self._noise,
            metric=space.metric,
            **dict(zip(("unordered", "ideal", "weights", "slopes"), rows, strict=False)),
            tilts=rows[4:],
            sloped=rows[3].any(),
            **parts,
        )


class IdealPoint(DistanceUser):
    """Scores 100 for the design `ideal`, falling evenly with distance to about 0 for a random one.

    The distance is Euclidean, in units of each gene's range, and the short way round a cyclic one.
    Any other allele of an unordered gene is a whole range away. `weights` multiply the squares:
    one for each gene, one for each gene of each chromosome, or a dict by name.

    >>> import fastiea as fi
    >>> space = fi.Space({"size": fi.Real(8, 72)})
    >>> fi.users.IdealPoint(space, {"size": 12})(space.encode([[{"size": 12}]])).tolist()
    [100.0]
    """

    def __init__(
        self,
        space: Space,
        ideal: Designs,
        weights: ArrayLike | Mapping[str, float] | None = None,
        noise: float = 0.0,
    ) -> None:
        checks.instance("space", space, Space)
        if ideal is None:
            raise TypeError("ideal must be a design, not None")
        (design,) = given_designs("ideal", space, ideal, 1)
        levels = even_levels(space, design)
        absent = np.isnan(levels)
        relative = _checked_weights(weights, space) * (space.varies & ~absent)
        levels[absent] = 0
        squares = _mean_squares(space, levels)
        scaled = relative * (1e4 / (math.fsum((relative * squares).flat) or 1))
        unknown = np.pad(squares.ravel(), (0, LANES))
        super().__init__(
            space,
            noise,
            [levels.ravel(), scaled.ravel(), np.zeros(levels.size)],
            top=100.0,
            absent=unknown,
        )


def _genes_of(space: Space) -> tuple[Any, ...]:
    return space.shape, space.alleles.tolist(), space.kinds.tolist(), even_scales(space)


def _checked_weights(weights: Any, space: Space) -> Array:
    if isinstance(weights, Mapping):
        named = {space.place_of(name): weight for name, weight in weights.items()}
        weights = [named.get(gene, 1) for gene in range(space.shape[1])]
    values = np.ones(space.shape) if weights is None else checks.finite("weights", weights)
    if values.shape not in (space.shape, space.shape[1:]):
        raise ValueError(
            f"weights must have shape {space.shape[1:]} or {space.shape}, not {values.shape}"
        )
    if values.min() < 0 or not values.any():
        raise ValueError("weights must be at least 0, and not all zero")
    return np.broadcast_to(values / values.max(), space.shape)


def _mean_squares(space: Space, levels: Array) -> Array:
    """Each gene's mean squared distance from these `even_levels`, over random designs."""
    count, last = space.alleles * 1.0, np.maximum(space.alleles - 1.0, 1)
    mean, variance = (count - 1) / 2, (count * count - 1) / 12
    if isinstance(space, Catalogue):
        mean, variance = space.moments[0], np.square(space.moments[1])
    elif (normal := np.array([scale.erf_step > 0 for scale in even_scales(space)])).any():
        quantiles = (np.arange(0.5, 2000)[:, None] / 2000 * count).astype(np.int64)
        unconditional = Space({name: space.gene(name) for name in space.names})
        sample = even_levels(unconditional, quantiles)
        mean, variance = (
            np.where(normal, sample.mean(0), mean),
            np.where(normal, sample.var(0), variance),
        )
    ordered = ((levels - mean) * (levels - mean) + variance) / (last * last)
    cyclic = (count * count + np.where(count % 2, -1, 2)) / (12 * count * count)
    return np.choose(space.kinds, [1 - 1 / count, ordered, cyclic])
