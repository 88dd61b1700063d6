"""Tastes for unordered genes: tables that run from 0 for the worst design to 100 for the best.

`random` is an `Rng` or a NumPy Generator.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.random.elementary import power
from fastiea.spaces.space import Space
from fastiea.users import Drifting, Utility


def random_table(space: Space, random: Any, shared: bool) -> Array:
    """Points that favour a few alleles, more or less sharply, in genes of unequal weight."""
    alleles = space.alleles.tolist()
    table = np.zeros((1 if shared else space.chromosomes, len(alleles), max(alleles)))
    for row, (gene, count) in itertools.product(table, enumerate(alleles)):
        drawn, sharpness = random.random(count).tolist(), 1 + 3 * random.random()
        points = np.array([power(each, sharpness) for each in drawn])
        row[gene, :count] = (
            (0.5 + random.random()) * (points - points.min()) / (np.ptp(points) or 1)
        )
    table = np.broadcast_to(table, (space.chromosomes, *table.shape[1:]))
    return 100 * table / table.max(2).sum()


def additive(space: Space, random: Any, *, shared: bool, noise: float = 0.0) -> Utility:
    """One table, alike for all chromosomes if `shared`."""
    return Utility(random_table(space, random, shared), noise=noise)


def drifting(space: Space, random: Any) -> Drifting:
    """One shared table that turns into another by round 40."""
    return Drifting(random_table(space, random, True), random_table(space, random, True), until=40)


def interacting(space: Space, random: Any) -> Utility:
    """Half of the points come from how the first two genes of each chromosome go together."""
    if space.shape[1] < 2:
        raise ValueError("interacting genes need at least two genes in a chromosome")
    table = random_table(space, random, True)
    rows, columns = space.alleles[:2]
    each = 100 / space.chromosomes
    drawn = random.random((rows, columns))
    matrix = drawn * drawn * drawn
    matrix *= each / matrix.max()
    joint = matrix + table[0, 0, :rows, None] + table[0, 1, :columns]
    scale = each / (joint.max() + table[0, 2:].max(1).sum())
    pairs = {((c, 0), (c, 1)): scale * matrix for c in range(space.chromosomes)}
    return Utility(scale * table, pairs=pairs)


USERS: dict[str, Callable[[Space, Any], Any]] = {
    "shared taste": partial(additive, shared=True),
    "separate tastes": partial(additive, shared=False),
    "noisy, shared": partial(additive, shared=True, noise=5),
    "noisy, separate": partial(additive, shared=False, noise=5),
    "drifting": drifting,
    "interacting genes": interacting,
}
