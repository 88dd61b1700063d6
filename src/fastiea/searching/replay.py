"""An algorithm's state at any round of a search, for a few steps' work.

The state is a function of the draws that led to it. Recent ones are kept, each with the draw that
made it, so undoing or failing never has to repair anything: a stale state is just not used.
Rounds are counted here by the algorithm's steps: one that it learns nothing from is drawn again.
"""

from typing import NamedTuple

import numpy as np

from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import checked_state
from fastiea.algorithms.rounds import raise_fault, setup_of, stages_of
from fastiea.kernels.designs.guard import FINE
from fastiea.kernels.steps.round import ALGORITHM, propose_round, restore_guidance, seek, stream_key
from fastiea.searching.history import History, Showing
from fastiea.spaces.designs import filled
from fastiea.spaces.guard import Guard

_FIRST_HORIZON = 128
_RECENT_ROUNDS, _WIDEST_SPACING, _KEPT_BYTES = 18, 8, 2**20


class Draw(NamedTuple):
    """How the algorithm's latest step came about, or how it was taken again."""

    told: Showing | None = None  # the answer that it was given
    skips: int = 0
    disliked: tuple[Showing, ...] = ()  # the answers with dislikes, from `told` on
    locks: Array | None = None
    anchor: Array | None = None  # the latest first pick, or else the first starting design
    observed: tuple[Showing, ...] = ()  # since `told`, if the algorithm learns from those


class Replay:
    """Plays draws on states that have room for `horizon` rounds."""

    def __init__(self, history: History, guard: Guard, horizon: int) -> None:
        self._history, self._guard, self.horizon = history, guard, horizon
        self._key = stream_key(history.key, 0, ALGORITHM)
        self._kept: dict[int, tuple[Draw, Array]] = {}
        self._spacing = 1  # of the states that are kept
        self._join_guard()

    def fresh_state(self) -> Array:
        """The state before the first round."""
        state = checked_state(self._history.algorithm, self._history.space, self.horizon)
        self._spacing = 1 + min(_RECENT_ROUNDS * state.nbytes // _KEPT_BYTES, _WIDEST_SPACING - 1)
        return state

    def play(self, draws: list[Draw], round_: int, draw: Draw) -> Array:
        """The designs of `round_` by `draw`, after the `draws` of the rounds before it.

        They have yet to be settled, with the rest of `setup.rng`.
        """
        state = self.state_after(draws, round_ - 1).copy()
        designs = self._propose(state, draws, round_, draw)
        self._keep(round_, draw, state)
        return designs

    def state_after(self, draws: list[Draw], round_: int) -> Array:
        """The state that made `round_`, which must not be changed."""
        known = round_
        while known and not (known in self._kept and self._kept[known][0] is draws[known - 1]):
            known -= 1
        state = self._kept[known][1] if known else self.fresh_state()
        if known < round_:
            self._kept = {k: kept for k, kept in self._kept.items() if k <= known}
            for k in range(known + 1, round_ + 1):
                self._propose(state := state.copy(), draws, k, draws[k - 1])
                self._keep(k, draws[k - 1], state)
        return state

    def _keep(self, round_: int, draw: Draw, state: Array) -> None:
        """Keep the last two states, and of the recent ones as many as fit, evenly spaced."""
        self._kept[round_] = draw, state
        if (round_ - 2) % self._spacing:
            self._kept.pop(round_ - 2, None)
        self._kept.pop(round_ - _RECENT_ROUNDS, None)

    def _join_guard(self) -> None:
        algorithm, guard = self._history.algorithm, self._guard
        self._stages = stages_of(algorithm, guard)
        self.setup = setup_of(algorithm, guard, self._history.initial.copy())
        self._no_guidance = guard.guidance()

    def _propose(self, state: Array, draws: list[Draw], round_: int, draw: Draw) -> Array:
        history, guard, told = self._history, self._guard, draw.told
        guard.lock(draw.locks)
        if guard.active and not (self.setup.guarded and self.setup.guarding is guard.arrays):
            self._join_guard()
        if draw.locks is not (draws[round_ - 2].locks if told else None):
            history.algorithm._heed_locks(state, history.space, draw.locks)
        key = stream_key(history.key, 0, ALGORITHM + draw.skips) if draw.skips else self._key
        setup = self.setup
        seek(setup.rng._state, key, round_)  # its bare array reaches a kernel sooner
        if told is None:
            shown = np.empty((history.algorithm.size, *history.space.shape), np.int64)
            picks, scores = np.empty(0, np.int64), np.empty(0)
        else:
            shown, picks, scores = (
                told.designs.copy(),
                np.array(told.picks, np.int64),
                told.step_scores(),
            )
            if not told.picks:
                guard.set_anchor(draw.anchor)
        guidance = self._no_guidance
        if draw.disliked and setup.steered:
            guidance = guard.guidance([(each.designs, each.verdicts()) for each in draw.disliked])
        outcome = propose_round(
            self._stages, setup, state, shown, picks, scores, guidance, told is None
        )
        if outcome != FINE:
            raise_fault(outcome, history.algorithm, guard, f"in round {round_}")
        if draw.observed:
            self._observe(state, draw, shown)
        if setup.steered:
            guard.raise_failure()
        return shown

    def _observe(self, state: Array, draw: Draw, shown: Array) -> None:
        """Give the algorithm the answers that came from outside, and let it steer again."""
        history, setup = self._history, self.setup
        for each in draw.observed:
            pick = draw.anchor
            if pick is None and each.picks:
                pick = each.designs[each.picks[0]]
            whole = None if pick is None else filled(history.space, pick)
            history.algorithm._observe(state, each.designs, each.step_scores(), whole, setup.rng)
        restore_guidance(setup.alleles, setup.lent_alleles, self._no_guidance)
        self._stages.steer(state, setup.lent_alleles, shown, self._no_guidance, setup.rng)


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
        """Call `Replay.play` on a replay that has room for `round_`."""
        if round_ > self.replay.horizon and self._larger:
            self.replay, self._larger = self._larger, None
        elif (lead := 2 * round_ - self.replay.horizon) > 0:
            self._grow(draws, min(lead, round_) - 1)
        return self.replay.play(draws, round_, draw)

    def _grow(self, draws: list[Draw], round_: int) -> None:
        if self._larger is None:
            larger = Replay(self._history, self._guard, 2 * self.replay.horizon)
            if larger.fresh_state().tobytes() == self.replay.fresh_state().tobytes():
                self.replay.horizon = larger.horizon  # this state does not grow
                return
            self._larger = larger
        self._larger.state_after(draws, round_)
