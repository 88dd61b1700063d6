"""Crossover and mutation one gene at a time (Rudolph, section 2.2). `threads` is ignored."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastiea.reference.random import generator


def _deliver(result: NDArray[Any], out: NDArray[Any] | None) -> NDArray[Any]:
    if out is None:
        return result
    out[...] = result
    return out


def crossover(
    a: ArrayLike,
    b: ArrayLike,
    *,
    chi: float = 0.5,
    alleles: ArrayLike | None = None,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    rng: Any = None,
) -> NDArray[Any]:
    """Each gene from `a` with probability chi, and otherwise from `b`."""
    random, first, child = generator(rng), np.asarray(a), np.array(b)
    for position in np.ndindex(child.shape):
        if random.random() < chi:
            child[position] = first[position]
    return _deliver(child, out)


def mutate(
    x: ArrayLike,
    *,
    mu: float,
    alleles: ArrayLike | None = None,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    rng: Any = None,
) -> NDArray[Any]:
    """Each gene becomes one of its other alleles with probability mu."""
    random, mutant = generator(rng), np.array(x)
    counts = np.broadcast_to(2 if alleles is None else alleles, mutant.shape)
    for position in np.ndindex(mutant.shape):
        if random.random() < mu and counts[position] > 1:
            old = mutant[position]
            while mutant[position] == old:
                mutant[position] = random.integers(counts[position])
    return _deliver(mutant, out)


def reproduce(
    s: ArrayLike,
    *,
    chi: float = 0.5,
    mu: float,
    selection: ArrayLike | None = None,
    size: int | None = None,
    parents: ArrayLike | None = None,
    alleles: ArrayLike | None = None,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    rng: Any = None,
) -> NDArray[Any]:
    """Draw two parents independently for each child, cross them, and mutate the result."""
    random, population = generator(rng), np.atleast_2d(s)
    one_individual = np.ndim(s) == 1 and size is None and parents is None
    if parents is None:
        weights = np.ones(len(population)) if selection is None else np.asarray(selection, float)
        parents = random.choice(len(weights), (size or len(weights), 2), p=weights / weights.sum())
    first, second = population[np.transpose(parents)]
    crossed = crossover(first, second, chi=chi, rng=random)
    children = mutate(crossed, mu=mu, alleles=alleles, rng=random)
    return _deliver(children[0] if one_individual else children, out)
