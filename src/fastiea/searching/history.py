"""What a search remembers.

It holds no algorithm state. That is rebuilt from the designs shown and the picks made, so a save
is plain data which can be checked in full, and which outlives changes to the kernels.
"""

import copy
import dataclasses
import json
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea._support.json_data import plain
from fastiea.algorithms import Algorithm
from fastiea.kernels.designs.rules import FREE
from fastiea.kernels.steps.round import score_picks
from fastiea.spaces.space import Space
from fastiea.table import Table

STATUSES = ("pending", "told", "skipped", "disliked", "steered", "undone", "same", "observed")
PENDING, TOLD, SKIPPED, ONLY_DISLIKED, STEERED, UNDONE, SAME, OBSERVED = STATUSES


class Showing(NamedTuple):
    """One round put before the user, and what became of it. Its arrays are read-only."""

    round: int
    designs: Array
    locks: Array | None = None  # in force: (chromosomes, genes), with -1 for a free gene
    added: tuple[int, ...] = ()  # the places of designs that the person added
    ran_out: bool = False  # whether it had to repeat a design
    shown_at: datetime | None = None  # None until it is asked for
    order: tuple[int, ...] | None = None  # the places as they were displayed, if shuffled
    status: str = PENDING
    answered_at: datetime | None = None
    picks: tuple[int, ...] = ()
    scores: Array | None = None
    dislikes: tuple[int, ...] = ()
    skipped: bool = False  # even if that was undone
    same: bool = False  # whether the answer was "no difference", likewise
    observed: bool = False  # whether the round came from outside, likewise

    @property
    def answered(self) -> bool:
        """Whether the person gave any answer, even if that was undone."""
        return bool(self.picks or self.dislikes or self.skipped or self.same)

    def steering(self) -> tuple[Any, ...]:
        """The locks and the added designs, as plain data."""
        locks = None if self.locks is None else self.locks.tolist()
        return locks, self.designs[list(self.added)].tolist()

    def unanswered(self) -> Showing:
        """The same designs, as a round that has yet to be shown."""
        return Showing(self.round, self.designs, self.locks, self.added, self.ran_out)

    def shown_now(self) -> Showing:
        """This unanswered showing with the present moment as `shown_at`."""
        round_, designs, now = self.round, self.designs, datetime.now(UTC)
        return Showing(round_, designs, self.locks, self.added, self.ran_out, now, self.order)

    def ended(
        self,
        status: str,
        picks: tuple[int, ...] = (),
        scores: Array | None = None,
        dislikes: tuple[int, ...] = (),
    ) -> Showing:
        """This pending showing, as it is ended at the present moment."""
        # A third of the time of `_replace`, which every `tell` would feel.
        return Showing(
            self.round, self.designs, self.locks, self.added, self.ran_out, self.shown_at,
            self.order, status, datetime.now(UTC), picks, scores, dislikes,
        )  # fmt: skip

    def verdicts(self) -> Array:
        """For each design: 1 if it was picked, -1 if it was disliked, and else 0."""
        verdicts = np.zeros(len(self.designs), np.int64)
        verdicts[list(self.picks)], verdicts[list(self.dislikes)] = 1, -1
        return verdicts

    def step_scores(self) -> Array:
        """A new array of the scores that were told, or of scores that stand for the picks."""
        if self.scores is not None:
            return self.scores.copy()
        scores = np.empty(len(self.designs))
        score_picks(np.array(self.picks, np.int64), scores)
        return scores


@dataclasses.dataclass
class History:
    """All that decides a search."""

    space: Space
    algorithm: Algorithm
    key: int
    initial: Array
    repeats: bool
    max_step: dict[str, float]
    entries: list[Showing] = dataclasses.field(default_factory=list)  # the last is pending
    favourite: tuple[int, int] | None = None  # a showing, from 1, and a place
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)
    # For `saves.save`: by its id, a showing, which keeps that id in use, and its JSON.
    encoded: dict[int, tuple[Showing, str]] = dataclasses.field(default_factory=dict)

    @property
    def showings(self) -> list[Showing]:
        """The entries that were asked for."""
        return [entry for entry in self.entries if entry.shown_at]

    def copy(self) -> History:
        """Showings never change, so the copy shares them."""
        return dataclasses.replace(
            self, entries=self.entries.copy(), notes=copy.deepcopy(self.notes)
        )

    def agrees_with(self, other: History, seeded: bool) -> bool:
        """Whether `other` may be this search, at an earlier or a later point.

        Until it is answered, one whose seed was left to chance may have drawn any designs.
        """
        drawn = seeded or any(each.answered for each in self.entries)
        my_notes, their_notes = (  # as saved, where a tuple is a list
            json.loads(json.dumps(both.notes, default=plain), parse_constant=str)
            for both in (self, other)
        )

        def agree(mine: Showing, theirs: Showing) -> bool:
            a, b = ((each.designs.tolist(), each.picks, each.dislikes) for each in (mine, theirs))
            settled = drawn and PENDING not in (mine.status, theirs.status)
            return mine.steering() == theirs.steering() and (a == b or not settled)

        return (
            (self.space, self.repeats, self.max_step)
            == (other.space, other.repeats, other.max_step)
            and np.array_equal(self.initial, other.initial)
            and (self.key == other.key or not drawn)
            and all(their_notes.get(name, value) == value for name, value in my_notes.items())
            and all(map(agree, self.entries, other.entries, strict=False))
        )

    def checked_design(self, showing: int, place: int) -> tuple[int, int]:
        """The number of a showing, from 1, and a place in it."""
        number = checks.integer("showing", showing, 1, len(showings := self.showings))
        return number, checks.integer("place", place, 0, len(showings[number - 1].designs) - 1)

    def table(self) -> Table:
        """One row for each design shown. Steering has columns once there has been any."""
        rows = Table()
        steered = any(
            each.dislikes or each.added or each.locks is not None for each in self.entries
        )
        for number, showing in enumerate(self.showings, 1):
            picks, shown, answered = showing.picks, showing.shown_at, showing.answered_at
            for place, labels in enumerate(self.space.decode(showing.designs)):
                row = {
                    "showing": number,
                    "round": None if showing.observed else showing.round,
                    "status": showing.status,
                    "skipped": showing.skipped,
                    "place": place,
                    "position": showing.order.index(place) if showing.order else place,
                    "picked": place in picks,
                    "pick": picks.index(place) + 1 if place in picks else None,
                    "favourite": self.favourite == (number, place),
                    "score": None if showing.scores is None else float(showing.scores[place]),
                    "shown_at": stamp(shown),
                    "answered_at": stamp(answered),
                    "seconds": answered and shown and (answered - shown).total_seconds(),
                    "design": showing.designs[place].tolist(),
                }
                if steered:
                    row["disliked"] = place in showing.dislikes
                    row["added"] = place in showing.added
                    row["locked"] = self._locked(showing)
                for chromosome, genes in zip(self.space.chromosome_names, labels, strict=True):
                    row |= {f"{name}[{chromosome}]": label for name, label in genes.items()}
                rows.append(row)
        return rows

    def _locked(self, showing: Showing) -> list[str]:
        places = () if showing.locks is None else np.argwhere(showing.locks != FREE).tolist()
        genes, chromosomes = self.space.names, self.space.chromosome_names
        return [f"{genes[gene]}[{chromosomes[chromosome]}]" for chromosome, gene in places]


def checked_places(name: str, given: Any, size: int, least: int, most: int) -> tuple[int, ...]:
    """From `least` to `most` different places in a round of `size`."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(given, list | tuple | range):
        given = [given]
    each = f"each of {name}"
    places = [checks.integer(each, place, 0, size - 1) for place in given]
    if not least <= len(places) <= most:
        raise ValueError(f"{name} must name from {least} to {most} designs, not {len(places)}")
    if len(set(places)) < len(places):
        raise ValueError(f"{name} must differ, but {places} has a repeated one")
    return tuple(places)


def observation(
    round_: int, designs: Array, picks: tuple[int, ...], scores: Array | None
) -> Showing:
    """An answer to designs that came from outside. With no picks, it is "no difference"."""
    return Showing(
        round_,
        frozen(designs),
        shown_at=datetime.now(UTC),
        status=OBSERVED,
        picks=picks,
        scores=None if scores is None else frozen(scores),
        same=not picks,
        observed=True,
    )


def require_consistent(showing: Showing) -> None:
    """Refuse an answer in which a design is both picked and disliked, even in two places."""
    picked = {showing.designs[place].tobytes(): place for place in showing.picks}
    for place in showing.dislikes:
        if (twin := picked.get(showing.designs[place].tobytes())) is not None:
            same = "" if twin == place else f", as it is the same as design {twin}"
            raise ValueError(f"design {place} is both picked and disliked{same}")


def frozen(array: Array) -> Array:
    """The same array, made read-only."""
    array.setflags(write=False)
    return array


def stamp(moment: datetime | None) -> str | None:
    """A time as the log and the save give it."""
    return moment.isoformat(timespec="microseconds") if moment else None
