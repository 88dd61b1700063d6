"""One search, driven by a person or a program."""

import contextlib
import copy
import dataclasses
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.algorithms import Algorithm
from fastiea.algorithms.protocol import checked_state, require_a_choice
from fastiea.kernels.random.splitmix import next_key
from fastiea.kernels.steps import loop
from fastiea.rng import Rng, Seed, state_of
from fastiea.searching import saves
from fastiea.searching.history import (
    PENDING,
    SKIPPED,
    TOLD,
    UNDONE,
    History,
    Showing,
    checked_picks,
    frozen,
)
from fastiea.searching.replay import Draw, Player
from fastiea.spaces.space import Space, checked_designs
from fastiea.table import Table


class _Answer(NamedTuple):
    """An answer that still stands, with all that undoing it restores."""

    entry: int  # its place in the history
    draw: Draw


class Search:
    """Ask for a round of designs, tell which were picked, and repeat.

    It is run 0 of `simulate` with the same seed. A call that raises leaves it as it was.
    """

    _seeded = True  # False if the seed was left to chance
    _answers: list[_Answer]
    _draws: list[Draw]  # one for each round so far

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
        search._resume(saves.load(path, algorithm))
        return search

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the search as JSON. The file is replaced whole, or not at all."""
        saves.save(self._history, path)

    def catch_up(self, path: str | os.PathLike[str]) -> None:
        """Become the search saved at `path`, if that is this one and has got at least as far.

        Raises FileExistsError if its space, seed, starting designs, notes or answers differ.
        """
        own, saved = self._history, saves.load(path, self.algorithm)
        mine, theirs = (
            [(each.designs.tolist(), each.picks) for each in both.entries if each.status != PENDING]
            for both in (own, saved)
        )
        if not (
            own.space == saved.space
            and np.array_equal(own.initial, saved.initial)
            and (own.key == saved.key or not (self._seeded or mine))
            and all(saved.notes.get(name, value) == value for name, value in own.notes.items())
            and all(a == b for a, b in zip(mine, theirs, strict=False))
        ):
            raise FileExistsError(f"{path} holds another search, and is left as it is")
        notes = saved.notes | own.notes
        if len(theirs) >= len(mine):
            with self.transaction():
                self._resume(saved)
        self.notes.update(notes)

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
        return len(self._draws)

    @property
    def showings(self) -> list[Showing]:
        """Every time that a round was put before the user: the log, as objects."""
        return self._history.showings

    @property
    def can_undo(self) -> bool:
        """Whether there is an answer to take back."""
        return bool(self._answers)

    def ask(self) -> Array:
        """The current round, int64 (size, chromosomes, genes). Asking again gives the same."""
        pending = self._history.entries[-1]
        if pending.shown_at is None:
            self._history.entries[-1] = pending.shown_now()
        return pending.designs.copy()

    def tell(self, picks: ArrayLike | None = None, *, scores: ArrayLike | None = None) -> None:
        """Answer the round with the places of the `picks`, best first, or with `scores` for all."""
        pending, algorithm = self._asked("tell"), self._history.algorithm
        if (picks is None) == (scores is None):
            raise TypeError("tell takes either picks or scores")
        if scores is None:
            judged, places = None, checked_picks(picks, algorithm)
        else:
            require_a_choice(algorithm)
            judged = frozen(checks.scores_for(algorithm.size, scores))
            chosen, tied = self._scratch
            loop.choose_picks(judged, chosen, tied, self._stream(loop.TIES, pending.round)._state)
            places = tuple(chosen.tolist())
        self._answer(Showing(*pending[:4], TOLD, datetime.now(UTC), places, judged))

    def skip(self) -> Array:
        """Learn nothing from the pending round, and `ask` for it to be drawn afresh."""
        pending = self._asked("skip")
        self._answer(pending._replace(status=SKIPPED, answered_at=datetime.now(UTC), skipped=True))
        return self.ask()

    def undo(self) -> Array:
        """Take back the last `tell` or `skip`, and `ask` for that round again."""
        if not self._answers:
            raise ValueError("there is nothing to undo")
        answer, entries = self._answers[-1], self._history.entries
        if entries[answer.entry].status != TOLD:  # its state was replaced
            self._player.play(self._draws, self.round, answer.draw)
        self._answers.pop()
        undone, pending = entries[answer.entry], entries.pop()
        entries[answer.entry] = undone._replace(status=UNDONE)
        if pending.shown_at:
            entries.append(pending._replace(status=UNDONE, answered_at=datetime.now(UTC)))
        entries.append(Showing(undone.round, undone.designs))
        self._draws[undone.round - 1 :] = [answer.draw]
        return self.ask()

    def shuffle(self) -> list[int]:
        """The places of the pending round in a random order for display, which the log records."""
        pending = self._asked("shuffle")
        if (order := pending.order) is None:
            rng = self._stream(loop.DISPLAY, len(self.showings))
            order = tuple(np.argsort(rng.random(len(pending.designs))).tolist())
            self._history.entries[-1] = pending._replace(order=order)
        return list(order)

    def choose_favourite(self, showing: int, place: int) -> None:
        """Mark one design as the final favourite, by its `showing` and `place` in the log."""
        self._history.favourite = self._history.checked_design(showing, place)

    def clear_favourite(self) -> None:
        """Leave the search with no favourite."""
        self._history.favourite = None

    @property
    def favourite_at(self) -> tuple[int, int] | None:
        """The favourite's `showing` and `place`, if there is one."""
        return self._history.favourite

    @property
    def favourite(self) -> Array | None:
        """The design that was chosen as the favourite, if any."""
        if self.favourite_at is None:
            return None
        showing, place = self.favourite_at
        return self.showings[showing - 1].designs[place].copy()

    @property
    def notes(self) -> dict[str, Any]:
        """JSON data of your own, such as a participant's code. It is saved with the search."""
        return self._history.notes

    def log(self) -> Table:
        """One row for each design shown, undone and skipped rounds included."""
        return self._history.table()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """If the `with` block raises, all that it did to the search is gone, even from the log."""
        before = vars(self) | {"_answers": self._answers.copy(), "_draws": self._draws.copy()}
        before["_history"] = self._history_copy()
        try:
            yield
        except BaseException:
            vars(self).update(before)
            raise

    def __getstate__(self) -> dict[str, Any]:
        return {"history": self._history_copy()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._resume(saved["history"])

    def __repr__(self) -> str:
        return f"<fastiea.Search: {self.algorithm.label()} in round {self.round}>"

    def _history_copy(self) -> History:
        """Showings never change, so the copy shares them."""
        entries, notes = self._history.entries.copy(), copy.deepcopy(self.notes)
        return dataclasses.replace(self._history, entries=entries, notes=notes)

    def _resume(self, history: History) -> None:
        self._history, self._rng, self._answers, self._draws = history, Rng(), [], [Draw()]
        for index, entry in enumerate(history.entries):
            if entry.status not in (PENDING, UNDONE):
                self._record(index, *self._draw_after(entry))
        self._scratch = [
            np.empty(count, int) for count in (self.algorithm.picks, self.algorithm.size)
        ]
        self._player = Player(history, self.round)
        designs = self._player.play(self._draws, self.round, self._draws[-1])
        if not history.entries or history.entries[-1].status != PENDING:
            history.entries.append(Showing(self.round, frozen(designs)))

    def _asked(self, action: str) -> Showing:
        pending = self._history.entries[-1]
        if pending.shown_at is None:
            raise ValueError(f"no round is pending: call ask before {action}")
        return pending

    def _draw_after(self, answered: Showing) -> tuple[int, Draw]:
        """The round that an answer leads to, and its draw."""
        if answered.status == TOLD:
            return answered.round + 1, Draw(answered)
        return answered.round, self._draws[-1]._replace(skips=self._draws[-1].skips + 1)

    def _answer(self, answered: Showing) -> None:
        (round_, draw), entries = self._draw_after(answered), self._history.entries
        designs = self._player.play(self._draws, round_, draw)
        self._record(len(entries) - 1, round_, draw)
        entries[-1:] = answered, Showing(round_, frozen(designs))

    def _record(self, entry: int, round_: int, draw: Draw) -> None:
        self._answers.append(_Answer(entry, self._draws[-1]))
        self._draws[round_ - 1 :] = [draw]

    def _stream(self, stream: int, round_: int) -> Rng:
        loop.seek(self._rng._state, self._history.key, 0, stream, round_)
        return self._rng
