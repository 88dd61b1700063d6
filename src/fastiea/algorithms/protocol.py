"""What every algorithm is to `Search` and `simulate`."""

import abc
import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.kernels.compiler.layout import Layout
from fastiea.kernels.steps.round import keep_first_round, keep_round
from fastiea.rng import Rng
from fastiea.spaces.space import Space

MAX_SIZE = 2**20


class DefaultPicks(int):
    """A number of picks that was not given, and so follows `size`, through `replace` too."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Algorithm(abc.ABC):
    """Shows `size` designs a round, and learns from the `picks` best of them.

    A subclass is a frozen dataclass of its parameters. It defines `step`, and may define
    `new_state`, `start` and `steer`. Where all but the first are `@njit` static methods, searches
    run compiled. All that changes during a search must live in the state, and all randomness must
    come from `rng`: that is what makes runs repeatable, and lets a search be undone and resumed.

    >>> import fastiea as fi
    >>> class Redraw(fi.Algorithm):
    ...     @staticmethod
    ...     def step(state, alleles, shown, picks, scores, rng):
    ...         shown[0] = shown[picks[0]]
    ...         fi.kernels.randomise_designs(shown[1:], alleles, rng)
    >>> fi.Search(fi.Space([4, 4]), Redraw(size=3))
    <fastiea.Search: Redraw(size=3) in round 1>
    """

    size: int = 10
    picks: int = DefaultPicks(2)

    def __post_init__(self) -> None:
        self._coerce(partial(checks.integer, most=MAX_SIZE), "size")
        if isinstance(self.picks, DefaultPicks):  # two, unless that leaves no room for a new design
            object.__setattr__(self, "picks", DefaultPicks(2 if self.size > 2 else 1))
        else:
            self._coerce(partial(checks.integer, most=self.size), "picks")

    def new_state(self, space: Space, rounds: int) -> Array:
        """A 1-D array of floats: the parameters, and room for all that `rounds` rounds learn.

        `rounds` is only a capacity, which may exceed the rounds played: no step may depend on it.
        """
        return np.empty(0)

    start = staticmethod(keep_first_round)
    """start(state, alleles, shown, rng) may adjust the random first round in place."""

    @staticmethod
    @abc.abstractmethod
    def step(
        state: Array, alleles: Array, shown: Array, picks: Array, scores: Array, rng: Rng
    ) -> None:
        """Overwrite `shown` with the next round. `picks` holds rows of it, the best first.

        If it has a seventh parameter called `kinds`, that is given `Space.kinds`.
        """

    steer = staticmethod(keep_round)
    """steer(state, alleles, shown, guidance, rng) follows each `start` and `step`. It is told of
    dislikes, locks and rules, and may adjust the round in place."""

    def best_guess(self, state: Array) -> Array | None:
        """The design to recommend, given a read-only state; or None for the latest first pick."""
        return None

    def parameters(self) -> dict[str, Any]:
        """Every field by name."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def label(self) -> str:
        """The name, with the parameters that differ from their defaults."""
        changed = [
            f"{field.name}={value!r}"
            for field in dataclasses.fields(self)
            if repr(value := getattr(self, field.name)) != repr(field.default)
        ]
        return type(self).__name__ + (f"({', '.join(changed)})" if changed else "")

    def defaults_on(self, space: Space) -> dict[str, Any]:
        """The value in force for each parameter that is None. A save records them."""
        return {}

    @property
    def _shows_no_twins(self) -> bool:
        """Whether the guard must keep the designs of a round distinct."""
        return False

    @property
    def _learns_from_all(self) -> bool:
        """Whether it learns from "no difference", as a step with no picks, and from `observe`."""
        return False

    def _observe(
        self, state: Array, designs: Array, scores: Array, pick: Array | None, rng: Rng
    ) -> None:
        """If it `_learns_from_all`: take in an answer from outside, and go on from any `pick`."""
        raise NotImplementedError

    def _heed_locks(self, state: Array, space: Space, locks: Array | None) -> None:  # noqa: B027
        """Make a state vary the free genes as it would in a space of those alone."""

    def _coerce(self, check: Callable[[str, Any], Any], *names: str) -> None:
        for name in names:
            object.__setattr__(self, name, check(name, getattr(self, name)))


def check_algorithm(algorithm: Algorithm, space: Space) -> None:
    """Refuse a wrong type of algorithm or space, and a round that does not fit in memory."""
    checks.instance("space", space, Space)
    checks.instance("algorithm", algorithm, Algorithm)
    Algorithm.__post_init__(algorithm)  # a subclass may have replaced it
    memory.require(32 * algorithm.size * space.shape[0] * space.shape[1], "a round of designs")


def checked_state(algorithm: Algorithm, space: Space, rounds: int) -> Array:
    """A private state for a search of up to `rounds` rounds."""
    state = algorithm.new_state(space, rounds)
    if not (isinstance(state, np.ndarray) and state.ndim == 1 and state.dtype == np.float64):
        raise TypeError(f"{type(algorithm).__name__}.new_state must return a 1-D float64 array")
    return state.copy()


def require_a_choice(algorithm: Algorithm) -> None:
    """Refuse an algorithm that picks every design, since scores would then choose nothing."""
    if algorithm.picks >= algorithm.size:
        raise ValueError(
            f"{algorithm.label()} would pick all {algorithm.size} of its designs, whatever their "
            "scores; picks must be fewer than size"
        )


def laid_out(layout: Layout, what: str, **values: Any) -> Array:
    """A new state, if it fits with the copies that a search makes."""
    memory.require(4 * 8 * layout.size(**values), what)
    return layout.new(**values)
