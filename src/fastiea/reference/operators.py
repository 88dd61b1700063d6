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
    crossover: float = 1.0,
    points: int | None = None,
    alleles: ArrayLike | None = None,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    rng: Any = None,
) -> NDArray[Any]:
    """Each gene from `a` with probability chi, or stretches of `a` and `b` in turn."""
    return _deliver(_crossed(a, b, chi, crossover, points, generator(rng)), out)


def _crossed(
    a: ArrayLike,
    b: ArrayLike,
    chi: float,
    rate: float,
    points: int | None,
    random: np.random.Generator,
) -> NDArray[Any]:
    children = np.array(a, np.result_type(np.asarray(a), np.asarray(b)))
    for child, second in zip(np.atleast_2d(children), np.atleast_2d(b), strict=True):
        if random.random() < rate:
            cuts = 1 + random.choice(len(child) - 1, points, replace=False) if points else None
            for gene in range(len(child)):
                if random.random() >= chi if cuts is None else sum(cuts <= gene) % 2:
                    child[gene] = second[gene]
    return children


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
    random = generator(rng)
    mutant = np.array(x)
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
    crossover: float = 1.0,
    points: int | None = None,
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
    random = generator(rng)
    population = np.atleast_2d(s)
    one_individual = np.ndim(s) == 1 and size is None and parents is None
    if parents is None:
        weights = np.ones(len(population)) if selection is None else np.asarray(selection, float)
        parents = random.choice(len(weights), (size or len(weights), 2), p=weights / weights.sum())
    first, second = population[np.transpose(parents)]
    crossed = _crossed(first, second, chi, crossover, points, random)
    children = mutate(crossed, mu=mu, alleles=alleles, rng=random)
    return _deliver(children[0] if one_individual else children, out)


def select(
    scores: ArrayLike, size: Any = None, *, tournament: int = 2, rng: Any = None
) -> NDArray[Any]:
    """Each row is the best of `tournament` that are drawn with replacement."""
    random = generator(rng)
    listed = np.asarray(scores).tolist()
    winners = np.empty(len(listed) if size is None else size, np.int64)
    for place in np.ndindex(winners.shape):
        winners[place] = max(random.integers(len(listed), size=tournament), key=listed.__getitem__)
    return winners
