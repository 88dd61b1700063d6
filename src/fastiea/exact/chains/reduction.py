"""Sparse elimination, which like the dense kind never subtracts, and which cannot underflow.

Each round takes out many states at once: ones with few neighbours, no two of them adjacent. What
is left is the censored chain on the other states. A small or dense remainder is solved densely.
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
_FLOPS_PER_MOVE = 10_000  # a round spends as long on one move as dense elimination on these flops
_BYTES_PER_MOVE = 300  # at the peak of a round
_MOST_MOVES = 10_000_000
_MOST_PASSES = 30  # caps the total work, in multiples of the allowed moves


class _Moves(NamedTuple):
    """Transitions between different states, in the order of their sources."""

    sources: Array
    targets: Array
    chances: Wide

    def where(self, mask: Array) -> _Moves:
        return _Moves(self.sources[mask], self.targets[mask], self.chances[mask])


class _Round(NamedTuple):
    gone: Array  # a mask of the states that this round eliminates
    pivots: Wide  # each one's chance of moving to another state
    gains: Wide  # each one's expected gain until it moves
    inward: _Moves  # from remaining to eliminated states; the two sets are numbered separately
    onward: _Moves  # from eliminated to remaining states, conditional on moving


def stationary_law(matrix: Any, low_fill: bool) -> Array | None:
    """One recurrent class's law, or None on too much fill-in. `low_fill` allows very little."""

    def dense(system: Array, pivots: Wide) -> Wide:
        visits, trusted = elimination.stationary_law(system[:, :-2], np.arange(len(system)))
        if not trusted:
            raise FloatingPointError
        return Wide.of(visits) / pivots if len(system) > 1 else Wide.of(visits)

    def restore(round_: _Round, law: Wide) -> Wide:
        moves = round_.inward
        inflows = law[moves.sources] * moves.chances
        return inflows.sums(moves.targets, round_.gone.sum()) / round_.pivots

    nothing = np.zeros(matrix.shape[0])
    if (law := _Reduction(matrix, nothing, nothing).solve(dense, restore, low_fill)) is None:
        return None
    shares = law.floats(law.exponents.max())
    return shares / shares.sum()


def solve_transient(matrix: Any, leaving: Array, gain: Array, low_fill: bool) -> Array | None:
    """Solve x = matrix @ x + gain, given the chances of `leaving`; None on too much fill-in."""

    def dense(system: Array, pivots: Wide) -> Wide:
        return Wide.of(elimination.solve_transient(system))

    def restore(round_: _Round, values: Wide) -> Wide:
        moves = round_.onward
        later = moves.chances * values[moves.targets]
        return round_.gains + later.sums(moves.sources, round_.gone.sum())

    values = _Reduction(matrix, leaving, gain).solve(dense, restore, low_fill)
    return None if values is None else values.floats()


class _Reduction:
    def __init__(self, matrix: Any, leaving: Array, gain: Array) -> None:
        entries = sparse.csr_array(matrix).tocoo()
        sources, targets = entries.row.astype(np.int64), entries.col.astype(np.int64)
        moves = _Moves(sources, targets, Wide.of(entries.data))

        self._moves = moves.where((moves.sources != moves.targets) & (entries.data > 0))
        self._states = len(gain)
        self._leaving, self._gain = Wide.of(leaving), Wide.of(gain)
        self._rounds: list[_Round] = []
        self._random = np.random.default_rng(0)
        self._work = 0

    def solve(
        self,
        dense: Callable[[Array, Wide], Wide],
        restore: Callable[[_Round, Wide], Wide],
        low_fill: bool,
    ) -> Wide | None:
        """Reduce, solve what is left by `dense`, and `restore` the states of each round."""
        few = min(_FEW_STATES, matrices.DENSE_STATES)
        allowed = 2 * len(self._moves.sources)
        most_moves = max(allowed, min(_MOST_MOVES, memory.available() // _BYTES_PER_MOVE))
        self._reduce(few, allowed if low_fill else most_moves, matrices.DENSE_STATES)
        if self._states > (few if low_fill else matrices.DENSE_STATES):
            return None
        values = None
        with contextlib.suppress(FloatingPointError):
            values = dense(*self._remainder())
        if values is None:  # floats lack the range, so go on to the last state
            self._reduce(1, most_moves, 1)
            if self._states > 1:
                return None
            values = dense(*self._remainder())
        for round_ in reversed(self._rounds):
            order = np.where(round_.gone, len(values.mantissas), 0) + _numbers(round_.gone)
            values = Wide.joined(values, restore(round_, values))[order]
        return values

    def _pivots(self) -> Wide:
        return self._moves.chances.sums(self._moves.sources, self._states) + self._leaving

    def _remainder(self) -> tuple[Array, Wide]:
        """The columns [Q, leaving, gain] conditional on moving, and each state's chance to move."""
        system = memory.empty((self._states, self._states + 2), float, "eliminating the chain")
        moves = self._moves
        pivots = self._pivots()
        system[:] = 0
        system[moves.sources, moves.targets] = (moves.chances / pivots[moves.sources]).floats()
        if pivots.mantissas.all():
            system[:, -2] = (self._leaving / pivots).floats()
            system[:, -1] = (self._gain / pivots).floats()

        return system, pivots

    def _reduce(self, few: int, allowed: int, dense_states: int) -> None:
        """Stop at `few` states, at `allowed` moves, or where dense elimination would be quicker."""
        while self._states > few:
            states = self._states
            sources, targets = self._moves.sources, self._moves.targets
            fills = np.bincount(sources, minlength=states) * np.bincount(targets, minlength=states)
            # A state goes if it would add fewer moves than each neighbour, with ties drawn by lot.
            costs = (fills + 1) * (1 + self._random.random(states))
            gone = np.ones(states, bool)
            gone[np.where(costs[sources] > costs[targets], sources, targets)] = False
            gone[-1] &= not gone.all()
            self._work += len(sources)
            flops_saved = 2.0 * gone.sum() * states * states
            if states <= dense_states and flops_saved < _FLOPS_PER_MOVE * len(sources):
                return
            moves = max(len(sources), fills[gone].sum())
            if moves > allowed or self._work > _MOST_PASSES * allowed:
                return
            self._eliminate(gone)

    def _eliminate(self, gone: Array) -> None:
        old = self._moves
        numbers, stay = _numbers(gone), ~gone
        moves = _Moves(numbers[old.sources], numbers[old.targets], old.chances)
        leaves, enters = gone[old.sources], gone[old.targets]
        pivots = self._pivots()[gone]
        inward, onward, direct = map(moves.where, (enters, leaves, ~(enters | leaves)))
        onward = onward._replace(chances=onward.chances / pivots[onward.sources])
        exits, gains = self._leaving[gone] / pivots, self._gain[gone] / pivots
        self._rounds.append(_Round(gone, pivots=pivots, gains=gains, inward=inward, onward=onward))
        states = self._states = int(stay.sum())
        self._leaving, self._gain = (
            own[stay] + (inward.chances * passed[inward.targets]).sums(inward.sources, states)
            for own, passed in ((self._leaving, exits), (self._gain, gains))
        )
        detours = _detours(inward, onward, len(gains.mantissas))
        keys = np.concatenate([each.sources * states + each.targets for each in (direct, detours)])
        order = keys.argsort(kind="stable")
        is_new = np.diff(keys[order], prepend=-1) > 0
        unmerged = Wide.joined(direct.chances, detours.chances)[order]
        chances = unmerged.sums(is_new.cumsum() - 1, int(is_new.sum()))

        self._moves = _Moves(*np.divmod(keys[order[is_new]], states), chances)


def _numbers(gone: Array) -> Array:
    """Each state's number among those that go, or among those that stay."""
    return np.where(gone, gone.cumsum(), (~gone).cumsum()) - 1


def _detours(inward: _Moves, onward: _Moves, gone: int) -> _Moves:
    """The fill-in: every two-step path through an eliminated state, except loops."""
    out_degrees = np.bincount(onward.sources, minlength=gone)
    ends, counts = out_degrees.cumsum()[inward.targets], out_degrees[inward.targets]
    first = np.arange(len(counts)).repeat(counts)
    second = np.arange(len(first)) + (ends - counts.cumsum())[first]
    away = inward.sources[first] != onward.targets[second]
    first, second = first[away], second[away]
    chances = inward.chances[first] * onward.chances[second]
    return _Moves(inward.sources[first], onward.targets[second], chances)
