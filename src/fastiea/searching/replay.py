"""An algorithm's state at any round of a search, for a few steps' work.

The state is a function of the draws that led to it. Recent ones are kept, each with the draw that
made it, so undoing or failing never has to repair anything: a stale state is just not used.
"""

from typing import NamedTuple

import numpy as np

from fastiea._support.aliases import Array
from fastiea.algorithms import is_built_in
from fastiea.algorithms.protocol import bad_designs, checked_state, in_place, last_alleles
from fastiea.kernels.designs.guard import draw_allowed
from fastiea.kernels.steps import loop
from fastiea.rng import Rng
from fastiea.searching.history import History, Showing
from fastiea.spaces.guard import Guard

_FIRST_HORIZON = 128
_KEPT_STATES, _KEPT_BYTES = 32, 2**28


class Draw(NamedTuple):
    """How a round came about."""

    told: Showing | None = None  # the round before it
    skips: int = 0
    disliked: tuple[Showing, ...] = ()  # the answers with dislikes, from `told` on
    locks: Array | None = None


class Replay:
    """Plays draws on states that have room for `horizon` rounds."""

    def __init__(self, history: History, guard: Guard, horizon: int) -> None:
        space, algorithm = history.space, history.algorithm
        self.horizon, self.fresh = horizon, checked_state(algorithm, space, horizon)
        self._history, self._guard, self._alleles, self.rng = history, guard, space.alleles, Rng(0)
        self._limits = last_alleles(algorithm, space)
        self._key = loop.stream_key(history.key, 0, loop.ALGORITHM)
        self._trusted = is_built_in(algorithm)
        self._start, self._step = (
            in_place(algorithm.start),
            algorithm.step if self._trusted else in_place(algorithm.step),
        )
        self._steer = None if algorithm.steer is loop.keep_round else in_place(algorithm.steer)
        self._depth = max(2, min(_KEPT_STATES, _KEPT_BYTES // (self.fresh.nbytes + 1)))
        self._kept: dict[int, tuple[Draw, Array]] = {}

    def play(self, draws: list[Draw], round_: int, draw: Draw) -> Array:
        """The designs of `round_` by `draw`, after the `draws` of the rounds before it.

        They have yet to be settled, with the rest of `rng`.
        """
        state = self.state_after(draws, round_ - 1).copy()
        designs = self._run(state, round_, draw)
        self._kept[round_] = draw, state
        self._kept.pop(round_ - self._depth, None)
        return designs

    def state_after(self, draws: list[Draw], round_: int) -> Array:
        """The state that made `round_`, which must not be changed."""
        known = round_
        while known and not (known in self._kept and self._kept[known][0] is draws[known - 1]):
            known -= 1
        state = self._kept[known][1] if known else self.fresh
        if known < round_:
            recent = range(round_ + 1 - self._depth, round_ + 1)
            self._kept = {k: kept for k, kept in self._kept.items() if k in recent}
            for k in range(known + 1, round_ + 1):
                state = state.copy() if k == known + 1 or k - 1 in recent else state
                self._run(state, k, draws[k - 1])
                if k in recent:
                    self._kept[k] = draws[k - 1], state
        return state

    def _run(self, state: Array, round_: int, draw: Draw) -> Array:
        history, told, rng = self._history, draw.told, self.rng
        alleles = self._alleles if self._trusted else self._alleles.copy()
        key = (
            loop.stream_key(history.key, 0, loop.ALGORITHM + draw.skips)
            if draw.skips
            else self._key
        )
        loop.seek(rng._state, key, round_)
        guard = self._guard
        guard.lock(draw.locks)
        if told is None:
            designs = np.empty((history.algorithm.size, *history.space.shape), np.int64)
            loop.first_round(designs, alleles, history.initial, rng)
            if guard.active and not draw_allowed(guard.arrays, designs, len(history.initial), rng):
                guard.give_up()
            self._start(state, alleles, designs, rng)
        else:
            designs = told.designs.copy()
            self._step(state, alleles, designs, np.array(told.picks), told.step_scores(), rng)
        if self._steer:
            guidance = guard.guidance([(each.designs, each.verdicts()) for each in draw.disliked])
            self._steer(state, self._alleles.copy(), designs, guidance, rng)
            guard.raise_failure()
        if not (self._trusted or loop.in_range(designs, self._limits)):
            raise bad_designs(history.algorithm, f"in round {round_}")
        return designs


class Player:
    """A `Replay` with no last round.

    A state cannot be moved into a larger one. So, from half-way to the horizon, a larger one plays
    the same draws at twice the pace, and is ready when it is needed.
    """

    def __init__(self, history: History, guard: Guard, round_: int) -> None:
        self._history, self._guard = history, guard
        self.replay = Replay(history, guard, max(_FIRST_HORIZON, 2 << (round_ - 1).bit_length()))
        self._larger: Replay | None = None

    def play(self, draws: list[Draw], round_: int, draw: Draw) -> Array:
        """As `Replay.play`."""
        if round_ > self.replay.horizon and self._larger:
            self.replay, self._larger = self._larger, None
        elif (lead := 2 * round_ - self.replay.horizon) > 0:
            self._grow(draws, min(lead, round_) - 1)
        return self.replay.play(draws, round_, draw)

    def _grow(self, draws: list[Draw], round_: int) -> None:
        if self._larger is None:
            larger = Replay(self._history, self._guard, 2 * self.replay.horizon)
            if np.array_equal(larger.fresh.view(np.uint64), self.replay.fresh.view(np.uint64)):
                self.replay.horizon = larger.horizon  # this state does not grow
                return
            self._larger = larger
        self._larger.state_after(draws, round_)
