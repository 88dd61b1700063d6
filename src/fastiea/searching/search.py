"""One search, driven by a person or a program."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.algorithms import Algorithm, PreferenceLearner
from fastiea.algorithms.protocol import MAX_SIZE, check_algorithm, require_a_choice
from fastiea.kernels.designs.rules import FREE
from fastiea.kernels.random.splitmix import next_key
from fastiea.kernels.steps.round import DISPLAY, TASTE, all_equal
from fastiea.rng import Seed, state_of
from fastiea.searching import saves
from fastiea.searching.course import Course
from fastiea.searching.history import (
    ONLY_DISLIKED,
    SAME,
    SKIPPED,
    TOLD,
    History,
    Showing,
    checked_places,
    frozen,
    observation,
    require_consistent,
)
from fastiea.searching.posterior import Posterior, evidence_in
from fastiea.searching.taste import FittedTaste, varied_in
from fastiea.spaces.designs import Designs, checked_max_step, given_designs, with_locks
from fastiea.spaces.space import Rules, Space
from fastiea.table import Table
from fastiea.users.ideal import DistanceUser


class Search:
    """Ask for a round of designs, tell which were picked, and repeat.

    It is run 0 of `simulate` with the same seed. A call that raises leaves it as it was.
    Without `repeats`, a design that was shown and not picked does not come back. `max_step` gives,
    by name, how far new designs may move a gene from the latest first pick or first `initial`.

    >>> import fastiea as fi
    >>> space = fi.Space({"size": fi.Real(8, 72), "font": ["serif", "sans"]})
    >>> search = fi.Search(space, fi.SGA(size=4), seed=1, initial={"size": 12, "font": "sans"})
    >>> search.ask().shape  # four designs, each of one chromosome with two genes
    (4, 1, 2)
    >>> search.tell(picks=[0, 3])  # the places that the person chose, the best first
    >>> search.round, space.decode(search.best())
    (2, [{'size': 12.0, 'font': 'sans'}])
    """

    seeded = True
    """False if the seed was left to chance."""

    _course: Course
    _known_posterior: Posterior | None = None

    def __init__(
        self,
        space: Space,
        algorithm: Algorithm,
        *,
        seed: Seed = None,
        initial: Designs | None = None,
        repeats: bool = True,
        max_step: Mapping[str, float] | None = None,
    ) -> None:
        check_algorithm(algorithm, space)
        designs = given_designs("initial", space, initial, algorithm.size)
        self.seeded = seed is not None
        repeats = checks.flag("repeats", repeats)
        limits = checked_max_step(space, max_step)
        key = next_key(state_of(seed))
        self._course = Course(History(space, algorithm, key, designs, repeats, limits))

    @classmethod
    def _of(cls, history: History) -> Self:
        search = object.__new__(cls)
        search._course = Course(history)
        return search

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        algorithm: Algorithm | None = None,
        allowed: Rules | None = None,
    ) -> Self:
        """Resume a saved search. A file holds no code, so pass your own again."""
        return cls._of(saves.load(path, algorithm, allowed))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the search as JSON. The file is replaced whole, or not at all."""
        saves.save(self._history, path)

    def catch_up(self, path: str | os.PathLike[str]) -> None:
        """Become the search saved at `path`, if that is this one and has got at least as far.

        Raises FileExistsError if its space, seed, starting designs, notes, steering or answers
        differ.
        """
        own, saved = self._history, saves.load(path, self.algorithm, self.space.allowed)
        if not own.agrees_with(saved, self.seeded):
            raise FileExistsError(f"{path} holds another search, and is left as it is")
        notes = saved.notes | own.notes
        if len(saved.entries) >= len(own.entries):
            self._course = Course(saved)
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
        return self._course.pending.round

    @property
    def showings(self) -> list[Showing]:
        """Every time that a round was put before the user: the log, as objects."""
        return self._history.showings

    @property
    def can_undo(self) -> bool:
        """Whether there is an answer to take back."""
        return bool(self._course.answers)

    @property
    def next_undo(self) -> str | None:
        """What `undo` would take back: "answer", "lock" or "add"; None if there is nothing."""
        if not self.can_undo:
            return None
        ended = self._history.entries[self._course.answers[-1].entry]
        if ended.observed:
            return "answer"
        (locks, added), (locks_now, added_now) = ended.steering(), self._course.pending.steering()
        if locks != locks_now:
            return "lock"
        return "answer" if ended.answered or added == added_now else "add"

    @property
    def repeats(self) -> bool:
        """Whether a design that was shown and not picked may come back."""
        return self._history.repeats

    @property
    def max_step(self) -> dict[str, float]:
        """How far a new design may move each gene that has a limit."""
        return self._history.max_step.copy()

    @property
    def ran_out(self) -> bool:
        """Whether, without `repeats`, the current round has had to repeat a design."""
        return self._course.pending.ran_out

    @property
    def locks(self) -> list[dict[str, Any]]:
        """For each chromosome, the labels of its locked genes."""
        space, locks = self.space, self._course.pending.locks
        labels: list[dict[str, Any]] = [{} for _ in range(space.chromosomes)]
        if locks is None:
            return labels
        for chromosome, gene in np.argwhere(locks != FREE):
            name = space.names[gene]
            (labels[chromosome][name],) = space.labels(name, locks[chromosome, gene, None])
        return labels

    def ask(self) -> Array:
        """The current round, int64 (size, chromosomes, genes). Asking again gives the same."""
        return self._course.show().designs.copy()

    def tell(
        self,
        picks: ArrayLike | None = None,
        *,
        scores: ArrayLike | None = None,
        dislikes: ArrayLike | None = None,
        same: bool = False,
    ) -> None:
        """Answer the round with the places of the `picks`, best first, or with `scores` for all.

        The designs at `dislikes` never come back. After dislikes alone, the round is drawn afresh.
        `same=True` says that there is no difference; so, to the learner, do scores that all tie.
        """
        pending, algorithm = self._asked("tell"), self._course.history.algorithm
        size, judged = algorithm.size, None
        disliked = () if dislikes is None else checked_places("dislikes", dislikes, size, 0, size)
        places: tuple[int, ...] = ()
        if same is not False and checks.flag("same", same):
            if picks is not None or scores is not None or disliked:
                raise ValueError(
                    "same=True means no difference, so it takes no picks, scores or dislikes"
                )
        elif (picks is not None and scores is not None) or (
            picks is scores is None and not disliked
        ):
            raise TypeError("tell takes either picks or scores, or dislikes alone, or same=True")
        elif scores is None:
            given = () if picks is None else picks
            places = checked_places("picks", given, size, int(not disliked), algorithm.picks)
        else:
            require_a_choice(algorithm)
            judged = frozen(checks.scores_for(size, scores))
            if disliked or not (algorithm._learns_from_all and all_equal(judged)):
                places = self._course.best_scored(judged, disliked)
        status = TOLD if places else ONLY_DISLIKED if disliked else SAME
        answered = pending.ended(status, places, judged, disliked)
        if disliked:
            require_consistent(answered)
        self._course.answer(answered._replace(same=True) if status == SAME else answered)

    def observe(
        self,
        designs: Designs,
        picks: ArrayLike | None = None,
        *,
        scores: ArrayLike | None = None,
        same: bool = False,
    ) -> None:
        """Record an answer to two or more designs that this search did not show.

        They may have twins, or break its rules. It is no round, and only the learner and `taste`
        learn from it.
        """
        shown = given_designs("designs", self.space, designs, MAX_SIZE)
        if (size := len(shown)) < 2:
            raise ValueError(f"observe needs two or more designs to choose from, not {size}")
        if (picks is not None) + (scores is not None) + checks.flag("same", same) != 1:
            raise ValueError("observe takes just one of picks, scores and same=True")
        places = () if picks is None else checked_places("picks", picks, size, 1, size)
        judged = None if scores is None else checks.scores_for(size, scores)
        if judged is not None and not all_equal(judged):
            places = tuple(np.flatnonzero(judged == judged.max()).tolist())
        self._course.observe(observation(self.round, shown, places, judged))

    def skip(self) -> Array:
        """Learn nothing from the pending round, and `ask` for it to be drawn afresh."""
        self._course.answer(self._asked("skip").ended(SKIPPED)._replace(skipped=True))
        return self.ask()

    def lock(self, labels: Mapping[str, Any], *, chromosomes: Any = None) -> None:
        """Hold genes at these labels, in all chromosomes or some, from the current round on."""
        checks.instance("labels", labels, Mapping)
        self._course.lock(with_locks(self.space, self._course.pending.locks, labels, chromosomes))

    def unlock(self, genes: str | Iterable[str], *, chromosomes: Any = None) -> None:
        """Let the named genes vary again, in all chromosomes or some."""
        names = [genes] if isinstance(genes, str) else checks.several("genes", genes)
        self._course.lock(with_locks(self.space, self._course.pending.locks, names, chromosomes))

    def add(
        self,
        design: Designs,
        *,
        place: int | None = None,
    ) -> Array:
        """Put a design, as alleles or labels, at `place` or the last free one; and `ask`."""
        if place is not None:
            place = checks.integer("place", place, 0, self.algorithm.size - 1)
        designs = given_designs("design", self.space, design, self.algorithm.size)
        if len(designs) != 1:
            raise ValueError(f"add takes one design, not {len(designs)}")
        self._course.add(designs[0], place)
        return self.ask()

    def undo(self) -> Array:
        """Take back the last answer, lock or added design, and `ask` for that round again."""
        if not self.can_undo:
            raise ValueError("there is nothing to undo")
        with self.transaction():  # Ctrl-C may come between its steps
            self._course.undo()
        return self.ask()

    def best(self) -> Array:
        """The design to recommend now: the algorithm's best guess, or the latest first pick."""
        return self._course.best()

    def taste(self, *, confidence: float = 0.9) -> Table:
        """The points of each gene's labels, with credible intervals, fitted to the answers."""
        confidence = checks.probability("confidence", confidence)
        return self._fitted().table(confidence)

    def predict(self, designs: Designs) -> Array:
        """The chance that this person picks each of these designs first. The chances sum to 1."""
        shown = given_designs("designs", self.space, designs, MAX_SIZE)
        if not len(shown):
            raise ValueError("predict needs at least one design")
        return self._posterior().predict(shown)

    def regret(self, *, confidence: float = 0.9) -> float:
        """The points by which the person's favourite may still beat `best()`, under the locks."""
        confidence = checks.probability("confidence", confidence)
        return self._fitted().regret(self.best(), self._course.pending.locks, confidence)

    def shuffle(self) -> list[int]:
        """The places of the pending round in a random order for display, which the log records."""
        pending = self._asked("shuffle")
        if (order := pending.order) is None:
            rng = self._course.stream(DISPLAY, len(self.showings))
            order = tuple(np.argsort(rng.random(len(pending.designs))).tolist())
            self._history.entries[-1] = pending._replace(order=order)
        return list(order)

    def set_time_taken(self, seconds: float) -> None:
        """Say how long the person has had the pending round before them, for the log."""
        pending, taken = self._asked("set_time_taken"), checks.non_negative("seconds", seconds)
        shown_at = datetime.now(UTC) - timedelta(seconds=min(taken, 1e9))
        self._history.entries[-1] = pending._replace(shown_at=shown_at)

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
        course, before = self._course, self._course.snapshot()
        try:
            yield
        except BaseException:
            self._course = course
            course.restore(before)
            raise

    def __getstate__(self) -> dict[str, Any]:
        return {"history": dataclasses.replace(self._history.copy(), encoded={})}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._course = Course(saved["history"])

    def __repr__(self) -> str:
        return f"<fastiea.Search: {self.algorithm.label()} in round {self.round}>"

    @property
    def _history(self) -> History:
        return self._course.history

    def _posterior(self) -> Posterior:
        """That of the standing answers, which is kept until they change."""
        answers, known = evidence_in(self._course.standing()), self._known_posterior
        if known is None or [*map(id, known.answers)] != [*map(id, answers)]:
            prior = self.algorithm.prior if isinstance(self.algorithm, PreferenceLearner) else None
            known = Posterior(self.space, answers, prior, self._course.stream(TASTE, 0))
            self._known_posterior = known
        return known

    def _fitted(self) -> FittedTaste:
        posterior = self._posterior()
        if not posterior.answers:
            raise ValueError("there is no taste to fit until a round has been answered")
        return FittedTaste(posterior, varied_in(self.space, posterior.answers))

    def _asked(self, action: str) -> Showing:
        pending = self._course.history.entries[-1]
        if pending.shown_at is None:
            raise ValueError(f"no round is pending: call ask before {action}")
        return pending


def fit(search: Search) -> DistanceUser:
    """A simulated user who picks as the person behind `search` did.

    Its `utility` and `noise` are in the units of `Search.taste`.
    """
    return checks.instance("search", search, Search)._fitted().user()
