"""Whole runs on bits, one child at a time."""

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from fastiea.reference.operators import reproduce, select
from fastiea.reference.random import generator


def evolve(
    function: Callable[[NDArray[Any]], float],
    *,
    length: int,
    size: int = 1,
    offspring: int = 1,
    survival: str = "plus",
    tournament: int = 1,
    crossover: float = 0.0,
    chi: float = 0.5,
    points: int | None = None,
    mu: float | None = None,
    evaluations: int = 10**6,
    target: float = math.inf,
    runs: int = 1,
    seed: Any = None,
) -> list[list[float]]:
    """For each run, the score of every evaluation in turn. `function` scores one string."""
    random = generator(seed)
    histories = []
    for _ in range(runs):
        parents = list(random.random((size, length)) < 0.5)
        scores = [function(parent) for parent in parents]
        history = list(scores)
        while len(history) < evaluations and max(scores) < target:
            count = min(offspring, evaluations - len(history))
            children = reproduce(
                parents,
                parents=select(scores, (count, 2), tournament=tournament, rng=random),
                crossover=crossover,
                chi=chi,
                points=points,
                mu=1 / length if mu is None else mu,
                rng=random,
            )
            born = [(function(child), child) for child in children]
            history += [score for score, _ in born]
            # Oldest first, so that the stable sort favours the youngest among equals.
            rivals = [*zip(scores, parents, strict=True), *born] if survival == "plus" else born
            survivors = sorted(rivals, key=lambda rival: rival[0])[-size:]
            scores, parents = [each[0] for each in survivors], [each[1] for each in survivors]
        histories.append(history)
    return histories
