"""Stochastic automata in general (Rudolph, section 2), and their decomposition (section 3.1)."""

import dataclasses
import math
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea._support.logarithms import probabilities_from
from fastiea.exact.chains.states import distribution_over
from fastiea.rng import Rng, Seed

_CLOSE = 1e-12  # relative: probabilities this near are taken to be equal
_DIFFERENT = 1e-9  # relative: word probabilities this far apart tell two automata apart
_RESIDUE = 1e-14  # relative: what subtraction may leave of an entry that is used up
MAX_DECOMPOSED_ENTRIES = 500_000


class StochasticAutomaton:
    """<S, X, Y, P>, where `probabilities[x, y, s, t]` is P{t, y | s, x}: the matrices A(y | x).

    States and symbols are numbered from 0. Without outputs, leave out the axis y; without inputs
    either, also x. A `start` is a state or a distribution over states.

    >>> import fastiea as fi
    >>> coin = fi.exact.StochasticAutomaton([[[[0.25]], [[0.75]]]])  # writes 1 three times in four
    >>> round(coin.output_probability(0, inputs=[0, 0], outputs=[1, 1]), 6)
    0.5625
    """

    def __init__(self, probabilities: ArrayLike) -> None:
        given = checks.numeric("probabilities", probabilities)
        if not 2 <= given.ndim <= 4 or given.shape[-1] != given.shape[-2]:
            raise ValueError(
                f"probabilities must have shape ([inputs, [outputs,]] states, states), "
                f"not {given.shape}"
            )
        full = given.reshape(*(*given.shape[:-2], 1, 1)[:2], *given.shape[-2:])
        self.inputs, self.outputs, self.states, _ = full.shape
        by_state = full.transpose(0, 2, 1, 3).reshape(self.inputs, self.states, -1)
        self._rows = checks.distribution("probabilities, for [input, state] = ", by_state)
        self._rows.flags.writeable = False
        by_output = self._rows.reshape(self.inputs, self.states, self.outputs, -1)
        self.probabilities = by_output.swapaxes(1, 2)

    @property
    def is_markov_chain(self) -> bool:
        """Whether the automaton has only one input symbol and one output symbol."""
        return self.inputs == self.outputs == 1

    @property
    def is_mealy(self) -> bool:
        """Whether the next state and the output are independent, given the state and input."""
        p = self.probabilities
        return np.allclose(p, p.sum(1, keepdims=True) * p.sum(3, keepdims=True), _DIFFERENT, 0)

    @property
    def has_deterministic_output(self) -> bool:
        """Whether the output is a function of the state and input."""
        return bool((self.probabilities.any(axis=3).sum(axis=1) == 1).all())

    def output_probability(
        self, start: Any, inputs: ArrayLike, outputs: ArrayLike, *, log: bool = False
    ) -> float:
        """The probability of writing the word `outputs` while reading the word `inputs`."""
        law = self._law(start)
        read = _word("inputs", inputs, self.inputs)
        written = _word("outputs", outputs, self.outputs)
        logarithm = 0.0

        if len(read) != len(written):
            raise ValueError(f"inputs and outputs differ in length: {len(read)} and {len(written)}")
        for x, y in zip(read, written, strict=True):
            law = law @ self.probabilities[x, y]
            if not (chance := law.sum()):
                logarithm = -math.inf
                break
            law, logarithm = law / chance, logarithm + math.log(chance)
        return probabilities_from(np.array(min(logarithm, 0.0)), log)

    def run(self, start: Any, inputs: ArrayLike, *, rng: Seed = None) -> tuple[Array, Array]:
        """Sample the states, from the first on, and the output for each input."""
        law = self._law(start)
        word = _word("inputs", inputs, self.inputs)
        stream = Rng(rng)
        states, outputs = np.empty(len(word) + 1, np.int64), np.empty(len(word), np.int64)
        states[0] = _draw(law, stream)
        for k, x in enumerate(word):
            outputs[k], states[k + 1] = divmod(_draw(self._rows[x, states[k]], stream), self.states)
        return states, outputs

    def distinguishing_word(
        self, start: Any, other: StochasticAutomaton, other_start: Any
    ) -> tuple[list[int], list[int]] | None:
        """The shortest (inputs, outputs) whose probability differs between the automata, or None.

        Tzeng's method: a word need only be extended if its vector of probabilities, from each
        state of both, is independent of those seen before. So few words are ever tried.
        """
        checks.instance("other", other, StochasticAutomaton)
        if (self.inputs, self.outputs) != (other.inputs, other.outputs):
            raise ValueError("the two automata must have the same input and output alphabets")
        law, other_law = self._law(start), other._law(other_start)
        split = self.states
        ones = np.ones(split + other.states)
        basis = ones[None] / np.linalg.norm(ones)
        queue: deque[tuple[list[int], list[int], Array]] = deque([([], [], np.c_[ones, basis[0]])])
        while queue:
            inputs, outputs, vectors = queue.popleft()  # the word's vector, and its orthogonal part
            for x, y in np.ndindex(self.inputs, self.outputs):
                ours = self.probabilities[x, y] @ vectors[:split]
                theirs = other.probabilities[x, y] @ vectors[split:]

                word = [x, *inputs], [y, *outputs]
                if not math.isclose(law @ ours[:, 0], other_law @ theirs[:, 0], rel_tol=_DIFFERENT):
                    return word
                chances, direction = np.concatenate([ours, theirs]).T
                if not (chances.any() and direction.any()):
                    continue
                direction = direction / abs(direction).max()
                for _ in range(2):  # once is not enough to stay orthogonal
                    direction -= basis @ direction @ basis
                if (norm := np.linalg.norm(direction)) > _CLOSE and len(basis) < len(ones):
                    basis = np.r_[basis, [direction / norm]]
                    queue.append((*word, np.c_[chances / chances.max(), basis[-1]]))
        return None

    def equivalent(self, start: Any, other: StochasticAutomaton, other_start: Any) -> bool:
        """Whether both automata, from these starts, give every output word the same probability."""
        return self.distinguishing_word(start, other, other_start) is None

    def reduce(self, labels: ArrayLike | None = None) -> tuple[StochasticAutomaton, Array]:
        """Lump states as far as possible. Returns the smaller automaton and each state's class.

        States with different `labels` are kept apart.
        """
        given = np.zeros(self.states) if labels is None else checks.array("labels", labels)
        if given.shape != (self.states,):
            raise ValueError(f"labels must have shape ({self.states},), not {given.shape}")
        classes, count = np.unique(given, return_inverse=True)[1], 0
        while count <= classes.max():
            count = int(classes.max()) + 1
            flows = self.probabilities @ np.eye(count)[classes]
            by_state = np.moveaxis(flows, 2, 0).reshape(self.states, -1)
            signatures = np.c_[classes, _value_ranks(by_state)]

            _, first, split = np.unique(signatures, axis=0, return_index=True, return_inverse=True)
            classes = np.argsort(np.argsort(first))[split.ravel()]  # numbered by their first state
        flows = self.probabilities[:, :, np.sort(first)] @ np.eye(count)[classes]
        return StochasticAutomaton(flows), classes

    def decompose(self) -> Decomposition:
        """Split the automaton into a controlled random source and a deterministic automaton."""
        distinct = [np.unique(rows, axis=0, return_inverse=True) for rows in self._rows]
        entries = max(np.count_nonzero(rows) for rows, _ in distinct)  # no more symbols than this
        if entries > MAX_DECOMPOSED_ENTRIES:
            raise MemoryError(
                f"an input has {entries:,} transitions in its different rows, but at most "
                f"{MAX_DECOMPOSED_ENTRIES:,} would fit in a decomposition"
            )
        memory.require(24 * self.inputs * entries * self.states, "the decomposition")
        peeled = [_peel(rows) for rows, _ in distinct]
        symbols = max(len(chances) for chances, _ in peeled)
        probabilities = np.zeros((self.inputs, symbols))
        moves = np.zeros((self.inputs, symbols, self.states), np.int64)
        for x, ((chances, choices), (_, row_of)) in enumerate(zip(peeled, distinct, strict=True)):
            probabilities[x, : len(chances)] = chances
            moves[x, : len(chances)] = choices[:, row_of.ravel()]
        output, next_state = np.divmod(moves, self.states)
        return Decomposition(
            probabilities=probabilities, next_state=next_state, output=output, outputs=self.outputs
        )

    def _law(self, start: Any) -> Array:
        return distribution_over("start", start, self.states)


@dataclasses.dataclass(frozen=True, eq=False)
class Decomposition:
    """A source draws a symbol for each input; all else is deterministic."""

    probabilities: Array
    """[input, symbol]. An input that needs fewer symbols has zeros for the rest."""

    next_state: Array
    """[input, symbol, state]."""

    output: Array
    """[input, symbol, state]."""

    outputs: int

    def run(self, start: Any, inputs: ArrayLike, *, rng: Seed = None) -> tuple[Array, Array]:
        """Sample the states, from the first on, and the output for each input."""
        law = distribution_over("start", start, self.next_state.shape[2])
        word = _word("inputs", inputs, len(self.probabilities))
        stream = Rng(rng)
        states, outputs = [_draw(law, stream)], []
        for x in word:
            move = x, _draw(self.probabilities[x], stream), states[-1]
            outputs.append(self.output[move])
            states.append(self.next_state[move])
        return np.array(states, np.int64), np.array(outputs, np.int64)

    def recompose(self) -> StochasticAutomaton:
        """The automaton that the two parts make."""
        inputs, symbols, states = self.next_state.shape
        x, symbol, state = np.ogrid[:inputs, :symbols, :states]
        joint = np.zeros((inputs, self.outputs, states, states))
        np.add.at(joint, (x, self.output, state, self.next_state), self.probabilities[x, symbol])
        return StochasticAutomaton(joint)


def _peel(rows: Array) -> tuple[Array, Array]:
    """Write `rows` as a mixture of deterministic maps, by greedily taking each row's maximum."""
    left = rows.copy()
    each = np.arange(len(rows))
    chances, choices = [], []
    largest = fallback = rows.argmax(axis=1)
    while (remaining := left[each, largest]).any():
        # A row that rounding has emptied early adds the others' last residue to its largest entry.
        chances.append(remaining[remaining > 0].min())
        choices.append(np.where(remaining > 0, largest, fallback))
        remaining -= chances[-1]
        left[each, largest] = np.where(remaining > _RESIDUE * rows[each, largest], remaining, 0)
        largest = left.argmax(axis=1)
    return np.array(chances), np.array(choices)


def _value_ranks(columns: Array) -> Array:
    """Number the different values in each column, where those within rounding are the same."""
    order = columns.argsort(axis=0)
    rising = np.take_along_axis(columns, order, axis=0)
    steps = np.diff(rising, axis=0, prepend=rising[:1]) > _CLOSE * rising
    ranks = np.empty_like(order)

    np.put_along_axis(ranks, order, steps.cumsum(axis=0), axis=0)
    return ranks


def _word(name: str, symbols: ArrayLike, alphabet: int) -> list[int]:
    if (word := checks.array(name, symbols)).ndim != 1:
        raise ValueError(f"{name} must be a list of symbols")
    return [checks.integer(f"each of {name}", each, 0, alphabet - 1) for each in word]


def _draw(law: Array, stream: Rng) -> int:
    cumulative = law.cumsum()
    return int(cumulative.searchsorted(stream.random() * cumulative[-1], "right"))
