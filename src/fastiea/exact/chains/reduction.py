"""Sparse elimination, which like the dense kind never subtracts, and which cannot underflow.

Each round takes out many states at once: ones with few neighbours, no two of them adjacent. What
is left is the chain as it is seen on the other states. A small or full remainder is solved densely.
"""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea.exact import matrices
from fastiea.exact.chains import elimination
from fastiea.exact.chains.wide import Wide

_FEW_STATES = 300
_FLOPS_PER_MOVE = 10_000  # of dense elimination, in the time that a round takes for one move
_BYTES_PER_MOVE = 300  # at the peak of a round
_MOST_MOVES = 10_000_000
_MOST_PASSES = 30  # over as many moves as are allowed


class _Moves(NamedTuple):
    """Transitions between different states, in the order of their sources."""

    sources: Array
    targets: Array
    chances: Wide

    def where(self, mask: Array) -> "_Moves":
        return _Moves(self.sources[mask], self.targets[mask], self.chances[mask])


class _Round(NamedTuple):
    gone: Array  # a mask of the states before it
    pivots: Wide  # their chances of moving on
    gains: Wide  # until they do
    inward: _Moves  # from the states that stay, each kind numbered apart
    onward: _Moves  # to those, given a move


def stationary_law(matrix: Any, thin: bool) -> Array | None:
    """That of one recurrent class; or None, if it fills in too much. A `thin` one hardly may."""

    def dense(system: Array, pivots: Wide) -> Wide:
        visits, trusted = elimination.stationary_law(system[:, :-2], np.arange(len(system)))
        if not trusted:
            raise FloatingPointError
        return Wide.of(visits) / pivots if len(system) > 1 else Wide.of(visits)

    def restore(round_: _Round, law: Wide) -> Wide:
        sources, targets, chances = round_.inward
        return (law[sources] * chances).sums(targets, round_.gone.sum()) / round_.pivots

    nothing = np.zeros(matrix.shape[0])
    if (law := _Reduction(matrix, nothing, nothing).solve(dense, restore, thin)) is None:
        return None
    shares = law.floats(law.exponents.max())
    return shares / shares.sum()


def solve_transient(matrix: Any, leaving: Array, gain: Array, thin: bool) -> Array | None:
    """x = matrix @ x + gain, given each state's chance of `leaving`; or None, likewise."""

    def dense(system: Array, pivots: Wide) -> Wide:
        return Wide.of(elimination.solve_transient(system))

    def restore(round_: _Round, values: Wide) -> Wide:
        sources, targets, chances = round_.onward
        return round_.gains + (chances * values[targets]).sums(sources, round_.gone.sum())

    values = _Reduction(matrix, leaving, gain).solve(dense, restore, thin)
    return None if values is None else values.floats()


class _Reduction:
    def __init__(self, matrix: Any, leaving: Array, gain: Array) -> None:
        entries = sparse.csr_array(matrix).tocoo()
        moves = _Moves(
            entries.row.astype(np.int64), entries.col.astype(np.int64), Wide.of(entries.data)
        )
        self._moves = moves.where((moves.sources != moves.targets) & (entries.data > 0))
        self._states, self._leaving, self._gain = len(gain), Wide.of(leaving), Wide.of(gain)
        self._rounds: list[_Round] = []
        self._random, self._work = np.random.default_rng(0), 0

    def solve(
        self,
        dense: Callable[[Array, Wide], Wide],
        restore: Callable[[_Round, Wide], Wide],
        thin: bool,
    ) -> Wide | None:
        """Reduce, solve what is left by `dense`, and `restore` the states of each round."""
        few, allowed = min(_FEW_STATES, matrices.DENSE_STATES), 2 * len(self._moves.sources)
        roomy = max(allowed, min(_MOST_MOVES, memory.available() // _BYTES_PER_MOVE))
        self._reduce(few, allowed if thin else roomy, matrices.DENSE_STATES)
        if self._states > (few if thin else matrices.DENSE_STATES):
            return None
        values = None
        with contextlib.suppress(FloatingPointError):
            values = dense(*self._remainder())
        if values is None:  # floats lack the range, so go on to the last state
            self._reduce(1, roomy, 1)
            if self._states > 1:
                return None
            values = dense(*self._remainder())
        for round_ in reversed(self._rounds):
            order = np.where(round_.gone, len(values.digits), 0) + _numbers(round_.gone)
            values = Wide.joined(values, restore(round_, values))[order]
        return values

    def _pivots(self) -> Wide:
        return self._moves.chances.sums(self._moves.sources, self._states) + self._leaving

    def _remainder(self) -> tuple[Array, Wide]:
        """The columns [Q, leaving, gain] given a move, and the chance of one."""
        system = memory.empty((self._states, self._states + 2), float, "eliminating the chain")
        (sources, targets, chances), pivots = self._moves, self._pivots()
        system[:] = 0
        system[sources, targets] = (chances / pivots[sources]).floats()
        if pivots.digits.all():
            system[:, -2], system[:, -1] = (
                (each / pivots).floats() for each in (self._leaving, self._gain)
            )
        return system, pivots

    def _reduce(self, few: int, allowed: int, dense_states: int) -> None:
        """Stop at `few` states, at `allowed` moves, or where dense elimination would be quicker."""
        while self._states > few:
            (sources, targets, _), states = self._moves, self._states
            fills = np.bincount(sources, minlength=states) * np.bincount(targets, minlength=states)
            # A state goes if it would add fewer moves than each neighbour, with ties drawn by lot.
            costs, gone = (fills + 1) * (1 + self._random.random(states)), np.ones(states, bool)
            gone[np.where(costs[sources] > costs[targets], sources, targets)] = False
            gone[-1] &= not gone.all()
            self._work += len(sources)
            spared = 2.0 * gone.sum() * states * states
            if states <= dense_states and spared < _FLOPS_PER_MOVE * len(sources):
                return
            if (
                max(len(sources), fills[gone].sum()) > allowed
                or self._work > _MOST_PASSES * allowed
            ):
                return
            self._take_out(gone)

    def _take_out(self, gone: Array) -> None:
        old, numbers, stay = self._moves, _numbers(gone), ~gone
        moves = _Moves(numbers[old.sources], numbers[old.targets], old.chances)
        leaves, enters, pivots = gone[old.sources], gone[old.targets], self._pivots()[gone]
        inward, onward, direct = map(moves.where, (enters, leaves, ~(enters | leaves)))
        onward = onward._replace(chances=onward.chances / pivots[onward.sources])
        exits, gains = self._leaving[gone] / pivots, self._gain[gone] / pivots
        self._rounds.append(_Round(gone, pivots, gains, inward, onward))
        states = self._states = int(stay.sum())
        self._leaving, self._gain = (
            own[stay] + (inward.chances * passed[inward.targets]).sums(inward.sources, states)
            for own, passed in ((self._leaving, exits), (self._gain, gains))
        )
        detours = _detours(inward, onward, len(gains.digits))
        keys = np.concatenate([each.sources * states + each.targets for each in (direct, detours)])
        order = keys.argsort(kind="stable")
        is_new = np.diff(keys[order], prepend=-1) > 0
        chances = Wide.joined(direct.chances, detours.chances)[order].sums(
            is_new.cumsum() - 1, is_new.sum()
        )
        self._moves = _Moves(*np.divmod(keys[order[is_new]], states), chances)


def _numbers(gone: Array) -> Array:
    """Each state's number among those that go, or among those that stay."""
    return np.where(gone, gone.cumsum(), (~gone).cumsum()) - 1


def _detours(inward: _Moves, onward: _Moves, gone: int) -> _Moves:
    """Each way in, with each way on from there, unless that leads back."""
    ways_on = np.bincount(onward.sources, minlength=gone)
    ends, counts = ways_on.cumsum()[inward.targets], ways_on[inward.targets]
    first = np.arange(len(counts)).repeat(counts)
    second = np.arange(len(first)) + (ends - counts.cumsum())[first]
    away = inward.sources[first] != onward.targets[second]
    first, second = first[away], second[away]
    return _Moves(
        inward.sources[first],
        onward.targets[second],
        inward.chances[first] * onward.chances[second],
    )
