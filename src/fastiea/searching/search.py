"""One search, driven by a person or a program."""

import copy
import os
from collections import Counter
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import (
    Algorithm,
    bad_designs,
    checked_state,
    in_place,
    require_a_choice,
)
from fastiea.kernels.random.splitmix import next_key
from fastiea.kernels.steps import loop
from fastiea.rng import Rng, Seed, state_of
from fastiea.searching.history import (
    PENDING,
    SKIPPED,
    TOLD,
    UNDONE,
    History,
    Showing,
    checked_picks,
)
from fastiea.spaces.space import Space, checked_designs
from fastiea.table import Table

_FIRST_HORIZON = 64


class Search:
    """Ask for a round of designs, tell which were picked, and repeat.

    It is run 0 of `simulate` with the same seed. A call that raises leaves it as it was.
    """

    _seeded = True  # False if the seed was left to chance
    _path: list[Showing]  # the answers that still stand
    _pending: Showing | None
    _designs: Array  # the current round
    _state: Array | None  # the algorithm's; None when it must be rebuilt from the path
    _horizon: int  # the rounds that the state has room for

    def __init__(
        self,
        space: Space,
        algorithm: Algorithm,
        *,
        seed: Seed = None,
        initial: ArrayLike | None = None,
    ) -> None:
        checked_state(algorithm, space, 1)
        designs = checked_designs("initial", space, initial, algorithm.size)
        self._seeded = seed is not None
        self._resume(History(space, algorithm, next_key(state_of(seed)), designs))

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, algorithm: Algorithm | None = None) -> Self:
        """Resume a saved search. A file holds no code, so pass an `algorithm` of your own again."""
        search = object.__new__(cls)
        search._resume(History.load(path, algorithm))
        return search

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the search as JSON. The file is replaced whole, or not at all."""
        self._history.save(path)

    @property
    def space(self) -> Space:
        """The space that is searched."""
        return self._history.space

    @property
    def algorithm(self) -> Algorithm:
        """The algorithm that makes the rounds."""
        return self._history.algorithm

    @property
    def round(self) -> int:
        """The number of the round that `ask` gives. The first is 1."""
        return _round_after(self._path)

    def ask(self) -> Array:
        """The current round, int64 (size, chromosomes, genes). Asking again gives the same."""
        if self._pending is None:
            self._pending = Showing(self.round, self._designs, datetime.now(UTC))
            self._history.showings.append(self._pending)
        return self._pending.designs.copy()

    def tell(self, picks: ArrayLike | None = None, *, scores: ArrayLike | None = None) -> None:
        """Answer the round with the places of the `picks`, best first, or with `scores` for all."""
        showing, algorithm = self._asked("tell"), self._history.algorithm
        if (picks is None) == (scores is None):
            raise TypeError("tell takes either picks or scores")
        if scores is None:
            self._answer(showing, TOLD, checked_picks(picks, algorithm), None)
            return
        require_a_choice(algorithm)
        judged, chosen = (
            checks.scores_for(algorithm.size, scores),
            np.empty(algorithm.picks, np.int64),
        )
        rng = self._stream(loop.TIES, showing.round)
        loop.choose_picks(judged, chosen, np.empty(algorithm.size, np.int64), rng)
        self._answer(showing, TOLD, chosen.tolist(), judged)

    def skip(self) -> Array:
        """Learn nothing from the pending round, and `ask` for it to be drawn afresh."""
        self._answer(self._asked("skip"), SKIPPED, None, None)
        return self.ask()

    def undo(self) -> Array:
        """Take back the last `tell` or `skip`, and `ask` for that round again."""
        if not self._path:
            raise ValueError("there is nothing to undo")
        last = self._path.pop()
        if self._pending is not None:
            self._pending.status, self._pending.answered_at = UNDONE, datetime.now(UTC)
        last.status = UNDONE
        self._pending, self._state, self._designs = None, None, last.designs
        return self.ask()

    def shuffle(self) -> list[int]:
        """The places of the pending round in a random order for display, which the log records."""
        showing = self._asked("shuffle")
        if showing.order is None:
            rng = self._stream(loop.DISPLAY, len(self._history.showings))
            showing.order = np.argsort(rng.random(len(showing.designs))).tolist()
        return list(showing.order or ())

    def choose_favourite(self, showing: int, place: int) -> None:
        """Mark one design as the final favourite, by its `showing` and `place` in the log."""
        self._history.favourite = self._history.checked_design(showing, place)

    @property
    def favourite(self) -> Array | None:
        """The design that was chosen as the favourite, if any."""
        if self._history.favourite is None:
            return None
        showing, place = self._history.favourite
        return self._history.showings[showing - 1].designs[place].copy()

    @property
    def notes(self) -> dict[str, Any]:
        """JSON data of your own, such as a participant's code. It is saved with the search."""
        return self._history.notes

    def log(self) -> Table:
        """One row for each design shown, undone and skipped rounds included."""
        return self._history.table()

    def __getstate__(self) -> dict[str, Any]:
        return {"history": copy.deepcopy(self._history)}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._resume(saved["history"])

    def __repr__(self) -> str:
        return f"<fastiea.Search: {self.algorithm.label()} in round {self.round}>"

    def _resume(self, history: History) -> None:
        self._history, self._rng, self._alleles = history, Rng(), history.space.alleles
        self._limits = np.tile(self._alleles, history.algorithm.size * history.space.chromosomes)
        showings = history.showings
        self._path = [showing for showing in showings if showing.status in (TOLD, SKIPPED)]
        self._pending = showings[-1] if showings and showings[-1].status == PENDING else None
        self._designs = self._replay(self._path)

    def _asked(self, action: str) -> Showing:
        if self._pending is None:
            raise ValueError(f"no round is pending: call ask before {action}")
        return self._pending

    def _answer(
        self, showing: Showing, status: str, picks: list[int] | None, scores: Array | None
    ) -> None:
        answered = Showing(
            showing.round, showing.designs, showing.shown_at, status, datetime.now(UTC)
        )
        answered.picks, answered.scores = picks, scores
        answered.skipped, answered.order = status == SKIPPED, showing.order
        state, self._state = self._state, None  # a step that fails leaves it half changed
        if status == TOLD and state is not None and showing.round < self._horizon:
            self._designs = self._step(state, answered, skips=0)
            self._state = state
        else:
            self._designs = self._replay([*self._path, answered])
        self._history.showings[-1], self._pending = answered, None
        self._path.append(answered)

    def _replay(self, path: list[Showing]) -> Array:
        """Rebuild the state from the answers in `path`, and return the round that follows."""
        history, round_ = self._history, _round_after(path)
        horizon = max(_FIRST_HORIZON, 1 << (round_ - 1).bit_length())  # by the round alone
        state = checked_state(history.algorithm, history.space, horizon)
        skips = Counter(showing.round for showing in path if showing.status == SKIPPED)
        designs = np.empty((history.algorithm.size, *history.space.shape), np.int64)
        rng = self._stream(loop.ALGORITHM + skips[1], 1)
        loop.first_round(designs, self._alleles, history.initial, rng)
        in_place(history.algorithm.start)(state, self._alleles.copy(), designs, rng)
        self._check(designs, 1)
        for showing in path:
            if showing.status == TOLD:
                designs = self._step(state, showing, skips[showing.round + 1])
        self._state, self._horizon = state, horizon
        return designs

    def _step(self, state: Array, told: Showing, skips: int) -> Array:
        designs, picks = told.designs.copy(), np.array(told.picks, np.int64)
        if told.scores is None:
            scores = np.zeros(len(designs))
            for points, pick in enumerate(reversed(told.picks or ()), 1):
                scores[pick] = points
        else:
            scores = told.scores.copy()
        rng = self._stream(loop.ALGORITHM + skips, told.round + 1)
        step = in_place(self._history.algorithm.step)
        step(state, self._alleles.copy(), designs, picks, scores, rng)
        self._check(designs, told.round + 1)
        return designs

    def _stream(self, stream: int, round_: int) -> Rng:
        loop.seek(self._rng._state, self._history.key, 0, stream, round_)
        return self._rng

    def _check(self, designs: Array, round_: int) -> None:
        if not loop.in_range(designs, self._limits):
            raise bad_designs(self.algorithm, f"in round {round_}")


def _round_after(path: list[Showing]) -> int:
    return path[-1].round + (path[-1].status == TOLD) if path else 1
