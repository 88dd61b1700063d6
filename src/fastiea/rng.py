"""The random number generator."""

import os
from typing import Any, TypeAlias

import numpy as np

from fastiea import _checks, _memory
from fastiea.kernels.jit import Array
from fastiea.kernels.random import next_key

Seed: TypeAlias = (
    "Rng | int | np.integer[Any] | np.random.SeedSequence | np.random.Generator | None"
)


class Rng:
    """A SplitMix64 stream. Each call that it is passed to draws fresh samples from it.

    An int or a SeedSequence is hashed, so neighbouring seeds are unrelated. An `Rng` or a NumPy
    Generator gives up one word. None takes entropy from the operating system.
    """

    __slots__ = ("_state",)

    def __init__(self, seed: Seed = None) -> None:
        self._state = np.array([_position(seed)], np.uint64)

    @property
    def state(self) -> Array:
        """The array that `fastiea.kernels` takes as `rng`. Using it advances this generator."""
        return self._state

    def spawn(self, count: int) -> list["Rng"]:
        """`count` independent generators. Each call gives new ones."""
        count = _checks.integer("count", count, 0)
        _memory.require(200 * count, f"spawning {count:,} generators")
        return [Rng(self) for _ in range(count)]

    def __getstate__(self) -> dict[str, int]:
        return {"position": int(self._state[0])}

    def __setstate__(self, saved: dict[str, int]) -> None:
        self._state = np.array([saved["position"]], np.uint64)

    def __repr__(self) -> str:
        return f"<fastiea.Rng at position {int(self._state[0]):#018x}>"


def _position(seed: Seed) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(8))
    if isinstance(seed, Rng):
        return next_key(seed._state) % 2**64
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**64, dtype=np.uint64))
    if isinstance(seed, int | np.integer):
        seed = np.random.SeedSequence(_checks.integer("an rng seed", seed, 0))
    if isinstance(seed, np.random.SeedSequence):
        return int(seed.generate_state(1, np.uint64)[0])
    raise TypeError(
        "rng or seed must be an Rng, an int, a SeedSequence, a numpy Generator or None, "
        f"not {type(seed).__name__}"
    )


def state_of(rng: Seed) -> Array:
    """The kernels' state for an `rng=` argument."""
    return rng._state if isinstance(rng, Rng) else Rng(rng)._state
