"""Users who score a design by its distance from their ideal."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.judging import IDEAL, judge_by_ideal
from fastiea.kernels.designs.kinds import is_scale, new_metric
from fastiea.spaces.space import Designs, Space, given_designs
from fastiea.users.protocol import DataUser, Judge, design_rows


class DistanceUser(DataUser):
    """A user who scores by distance from a point, given by the parts of `judging.IDEAL`."""

    _kernel = staticmethod(judge_by_ideal)

    def __init__(self, space: Space, noise: float, by_position: ArrayLike, **parts: Any) -> None:
        """The rows of `by_position` are the ideal alleles, the weights, and any tilts."""
        self._noise = checks.non_negative("noise", noise)
        self._shape, self._alleles, self._genes = space.shape, space.alleles, _genes_of(space)
        self._has_numbers = space.has_numbers
        unordered = np.tile(~is_scale(space.kinds), space.chromosomes)
        rows = np.pad(np.vstack([unordered, by_position]), ((0, 0), (0, LANES)))
        self._data = IDEAL.new(
            length=len(unordered),
            tilted=len(rows) - 3,
            entries=len(parts.get("points", ())),
            noise=self._noise,
            metric=new_metric(space.alleles, space.kinds, space.chromosomes),
            **dict(zip(("unordered", "ideal", "weights"), rows, strict=False), tilts=rows[3:]),
            **parts,
        )

    def judge_on(self, space: Space) -> Judge:
        if self._genes != _genes_of(space):
            raise ValueError(f"the user was made for a space with other genes than {space}")
        return Judge(judge_by_ideal, self._data, self.noise > 0)

    def _checked_rows(self, designs: Array) -> Array:
        return design_rows(designs, self._shape, self._alleles)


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
        relative = _checked_weights(weights, space)
        typical = math.fsum((relative * _mean_squares(space, design)).flat)
        scaled = relative * (1e4 / (typical or 1))
        super().__init__(space, noise, [design.ravel(), scaled.ravel()], top=100.0)


def _genes_of(space: Space) -> tuple[Any, ...]:
    return space.shape, space.alleles.tolist(), space.kinds.tolist()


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


def _mean_squares(space: Space, design: Array) -> Array:
    """Each gene's mean squared distance from a uniformly random allele."""
    count = space.alleles * 1.0
    off_centre, last = design - (count - 1) / 2, np.maximum(count - 1, 1)
    ordered = (off_centre * off_centre + (count * count - 1) / 12) / (last * last)
    cyclic = (count * count + np.where(count % 2, -1, 2)) / (12 * count * count)
    return np.choose(space.kinds, [1 - 1 / count, ordered, cyclic])
