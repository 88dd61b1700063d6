"""Ordered genes, literally. `kind` is 1 for a scale with ends, and 2 for a circle."""

import math
from typing import Any

import numpy as np

BINS = 8


def bell(random: np.random.Generator) -> float:
    """A sum of four uniform numbers, with mean 0 and variance 1."""
    return (random.random(4).sum() - 2) * math.sqrt(3)


def onto_scale(level: float, count: int, kind: int) -> int:
    """Round to a level, going round the circle or bouncing off the ends."""
    level = round(level)
    if kind == 2 or count == 1:
        return level % count
    while not 0 <= level < count:
        level = -level if level < 0 else 2 * (count - 1) - level
    return level


def way(start: Any, end: Any, count: int, kind: int) -> float:
    """The signed distance in levels."""
    return math.remainder(end - start, count) if kind == 2 else end - start


def first_spread(ordered_genes: int) -> float:
    """The size of the first steps, as a share of each range."""
    return float(np.clip(0.25 * math.sqrt(3 / max(ordered_genes, 1)), 0.002, 0.3))


def adapted_spread(spread: float, winner: int, kept: int, size: int) -> float:
    """Narrower if an old pick won, and wider if a new design did."""
    if not 0 < kept < size:
        return spread
    loss = 0.27 * min(size - kept, 8) / 8
    factor = 1 - loss if winner < kept else 1 + 1.5 * loss * kept / (size - kept)
    return float(np.clip(spread * factor, 0.002, 0.3))


def step(
    level: int,
    count: int,
    kind: int,
    chance: float,
    least: float,
    spread: float,
    random: np.random.Generator,
) -> int:
    """A step with this chance. One that rounds to nothing moves a level with chance `least`."""
    coin, move = random.random(), round(bell(random) * spread * count)
    if move == 0 and coin < least:
        move = int(random.choice([-1, 1]))
    return onto_scale(level + move, count, kind) if coin < chance else level


def step_toward_bin(
    level: int, cell: int, count: int, kind: int, spread: float, random: np.random.Generator
) -> int:
    """A step of at least one level toward a random level of a bin, and not past it."""
    bins = min(count, BINS)
    target = random.integers(math.ceil(cell * count / bins), math.ceil((cell + 1) * count / bins))
    length = max(abs(round(bell(random) * spread * count)), 1)
    return onto_scale(
        level + np.clip(way(level, target, count, kind), -length, length), count, kind
    )
