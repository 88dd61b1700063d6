"""The random number generator."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.kernels.compiler.rng_type import Position
from fastiea.kernels.random.draws import draw_integers, draw_normals, draw_units
from fastiea.kernels.random.splitmix import MAX_CHOICES, next_key

type Seed = "Rng | int | np.integer[Any] | np.random.SeedSequence | np.random.Generator | None"
type Size = int | tuple[int, ...] | None


class Rng(Position):
    """A SplitMix64 stream. Each call that it is passed to draws fresh samples from it.

    An int or a SeedSequence is hashed, so neighbouring seeds are unrelated. An `Rng` or a NumPy
    Generator supplies one word as the seed. None takes entropy from the operating system.

    It can be passed into `@njit` code, where `random`, `integers` and `normal` work alike.

    >>> import fastiea as fi
    >>> rng = fi.Rng(0)
    >>> rng.integers(10, size=5).tolist()
    [0, 3, 2, 9, 7]
    >>> round(rng.random(), 4)
    0.5437
    """

    __slots__ = ()

    def __init__(self, seed: Seed = None) -> None:
        self._start_at(_position(seed))

    def random(self, size: Size = None) -> Any:
        """Uniform on [0, 1): one float, or an array of shape `size`."""
        return _sample(draw_units, size, float, self._state)

    def integers(self, low: int, high: int | None = None, size: Size = None) -> Any:
        """Uniform on range(low, high), or on range(low) without `high`."""
        start = 0 if high is None else checks.integer("low", low, -(2**62), 2**62)
        stop = checks.integer("high", low if high is None else high, start + 1, start + MAX_CHOICES)
        return _sample(draw_integers, size, int, self._state, start, stop)

    def normal(self, loc: float = 0.0, scale: float = 1.0, size: Size = None) -> Any:
        """Normal, with mean `loc` and standard deviation `scale`."""
        loc, scale = checks.real("loc", loc), checks.non_negative("scale", scale)
        return _sample(draw_normals, size, float, self._state, loc, scale)

    def spawn(self, count: int) -> list[Rng]:
        """`count` independent generators. Each call gives new ones."""
        count = checks.integer("count", count, 0)
        memory.require(200 * count, f"spawning {count:,} generators")
        return [Rng(self) for _ in range(count)]

    def __getstate__(self) -> dict[str, int]:
        return {"position": int(self._state[0])}

    def __setstate__(self, saved: dict[str, int]) -> None:
        self._start_at(saved["position"])

    def __repr__(self) -> str:
        return f"<fastiea.Rng at position {int(self._state[0]):#018x}>"


def _sample(draw: Callable[..., Any], size: Any, dtype: type, *arguments: Any) -> Any:
    if size is None:
        return draw(*arguments, None)
    values = memory.empty(checks.shape("size", size), dtype, "the sample")
    draw(*arguments, values.ravel())
    return values


def _position(seed: Seed) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(8))
    if isinstance(seed, Rng):
        return next_key(seed._state) % 2**64
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**64, dtype=np.uint64))
    if isinstance(seed, int | np.integer):
        seed = np.random.SeedSequence(checks.integer("an rng seed", seed, 0))
    if isinstance(seed, np.random.SeedSequence):
        return int(seed.generate_state(1, np.uint64)[0])
    raise TypeError(
        "rng or seed must be an Rng, an int, a SeedSequence, a numpy Generator or None, "
        f"not {type(seed).__name__}"
    )


def state_of(rng: Seed) -> Array:
    """The kernels' state for an `rng=` argument."""
    return rng._state if isinstance(rng, Rng) else Rng(rng)._state
