"""Randomness for the references, which agree with the kernels in law, not sample by sample."""

from typing import Any

import numpy as np


def generator(rng: Any) -> np.random.Generator:
    """A NumPy generator for any `rng=` that fastiea takes."""
    if type(rng).__name__ == "Rng":
        rng = int(rng.random() * 2**53)
    return np.random.default_rng(rng)


def splitmix64(state: int, count: int) -> list[int]:
    """The first `count` words of SplitMix64 from `state`."""
    words = []
    for _ in range(count):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        words.append(z ^ z >> 31)
    return words
