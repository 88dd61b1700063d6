"""The parameters of Rudolph's explicit model (section 2.2), and what follows from them directly."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.threads import run_chunks
from fastiea.exact import multisets
from fastiea.exact.matrices import Transitions
from fastiea.kernels.exact.distribution import offspring_laws

MAX_LENGTH, MAX_SIZE = 1024, 150  # 150! still fits in a float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Model:
    """Populations of `size` strings of `length` bits, varied at the rates `chi` and `mu`."""

    length: int
    size: int
    chi: float = 0.5
    mu: float

    def __post_init__(self) -> None:
        checked = {
            "length": checks.integer("length", self.length, 1, MAX_LENGTH),
            "size": checks.integer("size", self.size, 1, MAX_SIZE),
            "chi": checks.probability("chi", self.chi),
            "mu": checks.probability("mu", self.mu),
        }
        vars(self).update(checked)

    @property
    def strings(self) -> int:
        """The number of different individuals."""
        return 2**self.length

    @property
    def states(self) -> int:
        """The number of ordered populations."""
        return self.strings**self.size

    def population(self, state: int) -> Array:
        """The (size, length) bits of a state; the first gene is its most significant bit."""
        digits = f"{checks.integer('state', state, 0, self.states - 1):0{self.size * self.length}b}"
        return np.array(list(map(int, digits))).reshape(self.size, self.length)

    def state(self, population: ArrayLike) -> int:
        """The inverse of `population`."""
        bits = checks.whole("population", population)
        if bits.shape != (shape := (self.size, self.length)):
            raise ValueError(f"population must have shape {shape}, not {bits.shape}")
        checks.within_alleles("population", bits, np.full(self.length, 2))
        return int("".join(map(str, bits.flat)), 2)


class StateSpace(NamedTuple):
    """The states of a user's chain: sets of strings."""

    scores: Array  # (states, members)
    optimum: float
    populations: Callable[[], Array]  # the bits of the members
    classes: Array  # each state's class under the fitness table's symmetries
    first_round: Array
    transitions: Callable[[Array], Transitions]  # from the given states to all


def bits_of(model: Model, strings: Array) -> Array:
    """Numbered strings as rows of bits."""
    return strings[..., None].astype(np.int64) >> np.arange(model.length)[::-1] & 1


def checked_input(model: Model, x: Any, name: str = "an input") -> Array:
    """How often each individual is picked: `size` counts that sum to `size`."""
    counts = checks.whole(name, x)
    if counts.shape != (model.size,) or counts.min() < 0 or sum(counts.tolist()) != model.size:
        raise ValueError(
            f"{name} must be {model.size} counts >= 0 that sum to N = {model.size}, "
            f"not {counts.tolist()}"
        )
    return counts


def require(
    model: Model, what: str, states: Callable[[int], int], size: Callable[[int], int]
) -> None:
    """Raise MemoryError unless `size(strings)` bytes fit. The message quotes `states(strings)`."""
    if size(model.strings) <= memory.ALWAYS_FITS:
        return
    free = memory.available()
    length = 0
    while length < model.length and size(2 << length) <= free:
        length += 1
    advice = f"length {length} would fit" if length else "no length fits at this population size"
    count = memory.describe(states(model.strings))
    memory.require(size(model.strings), f"{what}, with {count} states,", advice)


def child_laws(
    model: Model, parents: Array, weights: Array | None = None, *, distinct: bool = False
) -> Array:
    """(strings, sets): the law of one child for each row of numbered `parents`."""
    sets, size = parents.shape
    selfing = not distinct or size == 1
    shares = np.full(parents.shape, 1 / size if selfing else (size * (size - 1)) ** -0.5)
    if weights is not None:
        shares = weights / weights.sum(axis=1, keepdims=True)
    laws = np.zeros((sets, model.strings))
    args = (np.array(parents, np.int64, order="C"), shares, np.full(sets, size), model.length)
    units, unit_ns = sets * (size + model.length), size * 1.5**model.length + model.strings
    run_chunks(offspring_laws, (*args, model.chi, model.mu, selfing, laws), units, unit_ns, 1)
    return laws.T


def selected_states(model: Model, x: Array) -> Array:
    """U(x) as a map: the state of the parents, for each state. Unpicked axes have length 1."""
    strings = np.arange(model.strings)
    last_place = model.size - x.cumsum()
    terms = (
        strings * sum(model.strings ** int(place + k) for k in range(times))
        if times
        else strings[:1]
        for times, place in zip(x, last_place, strict=True)
    )
    return functools.reduce(np.add.outer, terms)


def ordered_populations(model: Model, states: Array) -> Array:
    """The numbered strings of each state."""
    return states[..., None] >> model.length * np.arange(model.size)[::-1] & (model.strings - 1)


def multiset_of_states(model: Model) -> Array:
    """The rank of each ordered population's multiset."""
    ranks = np.empty(model.states, np.int64)
    for part in multisets.chunks(model.states, model.size):
        states = np.arange(*part.indices(model.states))
        ranks[part] = multisets.ranks(ordered_populations(model, states), model.strings)
    return ranks
