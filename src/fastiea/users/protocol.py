"""What every simulated user is to `simulate`."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array, Stream
from fastiea.kernels.designs.judging import Moment
from fastiea.rng import Rng
from fastiea.spaces.space import Space, whole_alleles


class Context(NamedTuple):
    """What a simulated user may depend on, besides the designs shown."""

    run: int  # from 0
    round: int  # from 1
    rng: Stream  # keyed by the seed, the run and the round alone
    values: Any = None  # `space.values(shown)`


class Judge(NamedTuple):
    """A user as the simulation loop calls it; see `kernels.designs.judging`."""

    function: Callable[..., None]
    data: Array
    noisy: bool
    rounding: float | None = None  # a bound on the error of a high score, if one is known


class DataUser(abc.ABC):
    """A user who is data for a kernel, and so runs compiled with no compile of its own."""

    _kernel: Any
    _data: Array
    _noise: float
    _writes = False  # whether its kernel works in its data, which threads then cannot share
    _has_numbers = False  # as its space has, if it knows one

    @property
    def noise(self) -> float:
        """The standard deviation of the error on each score."""
        return self._noise

    def __call__(self, shown: ArrayLike, context: Context | None = None) -> Array:
        """The score of each design. Without a context: in round 1, with fresh randomness."""
        return self._judge(shown, context)[0]

    def utility(self, shown: ArrayLike, context: Context | None = None) -> Array:
        """The scores without their noise."""
        return self._judge(shown, context)[1]

    @abc.abstractmethod
    def judge_on(self, space: Space) -> Judge:
        """The compiled form of this user. Raises ValueError if it does not fit `space`."""

    @abc.abstractmethod
    def _checked_rows(self, designs: Array) -> Array:
        """The designs along one axis, once it is known that they can be scored."""

    def _judge(self, shown: ArrayLike, context: Context | None) -> Array:
        designs = whole_alleles("shown", shown, self._has_numbers, lists=False)
        rows = self._checked_rows(designs).copy()
        context = context or Context(0, 1, None)
        rng = context.rng if isinstance(context.rng, Rng) else Rng(context.rng)
        moment = Moment(int(context.run), int(context.round), rng)
        judged = np.empty((2, len(rows)))
        self._kernel(self._data.copy() if self._writes else self._data, rows, moment, *judged)
        if not self.noise:
            judged[1] = judged[0]
        return judged.reshape(2, *designs.shape[:-2])


def design_rows(designs: Array, shape: tuple[int, ...], alleles: Array) -> Array:
    """Designs of this shape along one axis, with every allele in range."""
    if designs.shape[-2:] != shape:
        raise ValueError(f"shown must hold designs of shape {shape}, not {designs.shape}")
    checks.within_alleles("shown", designs, alleles)
    return designs.reshape(-1, *shape)
