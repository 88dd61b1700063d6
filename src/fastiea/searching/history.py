"""What a search remembers.

It holds no algorithm state. That is rebuilt from the designs shown and the picks made, so a save
is plain data which can be checked in full, and which outlives changes to the kernels.
"""

import dataclasses
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.algorithms import Algorithm
from fastiea.spaces.space import Space
from fastiea.table import Table

PENDING, TOLD, SKIPPED, UNDONE = STATUSES = ("pending", "told", "skipped", "undone")


class Showing(NamedTuple):
    """One round put before the user, and what became of it. Its arrays are read-only."""

    round: int
    designs: Array
    shown_at: datetime | None = None  # None until it is asked for
    order: tuple[int, ...] | None = None  # the places as they were displayed, if shuffled
    status: str = PENDING
    answered_at: datetime | None = None
    picks: tuple[int, ...] = ()
    scores: Array | None = None
    skipped: bool = False  # even if that was undone

    def shown_now(self) -> "Showing":
        """With this moment as `shown_at`, in a third of the time of `_replace`."""
        return tuple.__new__(Showing, (*self[:2], datetime.now(UTC), *self[3:]))


@dataclasses.dataclass
class History:
    """All that decides a search."""

    space: Space
    algorithm: Algorithm
    key: int
    initial: Array
    entries: list[Showing] = dataclasses.field(default_factory=list)  # the last is pending
    favourite: tuple[int, int] | None = None  # a showing, from 1, and a place
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def showings(self) -> list[Showing]:
        """The entries that were asked for."""
        return [entry for entry in self.entries if entry.shown_at]

    def checked_design(self, showing: int, place: int) -> tuple[int, int]:
        """The number of a showing, from 1, and a place in it."""
        return (
            checks.integer("showing", showing, 1, len(self.showings)),
            checks.integer("place", place, 0, self.algorithm.size - 1),
        )

    def table(self) -> Table:
        """One row for each design shown."""
        rows = Table()
        for number, showing in enumerate(self.showings, 1):
            picks, shown, answered = showing.picks, showing.shown_at, showing.answered_at
            for place, labels in enumerate(self.space.decode(showing.designs)):
                row = {
                    "showing": number,
                    "round": showing.round,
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
                for chromosome, genes in enumerate(labels):
                    row |= {f"{name}[{chromosome}]": label for name, label in genes.items()}
                rows.append(row)
        return rows


def checked_picks(picks: ArrayLike | None, algorithm: Algorithm) -> tuple[int, ...]:
    """From one to `algorithm.picks` different places in a round."""
    given: Any = picks.tolist() if isinstance(picks, np.ndarray) else picks
    if not isinstance(given, list | tuple | range):
        given = [given]
    places = [checks.integer("each of picks", pick, 0, algorithm.size - 1) for pick in given]
    if not 1 <= len(places) <= algorithm.picks:
        raise ValueError(f"picks must name from 1 to {algorithm.picks} designs, not {len(places)}")
    if len(set(places)) < len(places):
        raise ValueError(f"picks must differ, but {places} has a repeated one")
    return tuple(places)


def frozen(array: Array) -> Array:
    """The same array, made read-only."""
    array.setflags(write=False)
    return array


def stamp(moment: datetime | None) -> str | None:
    """A time as the log and the save give it."""
    return moment.isoformat(timespec="microseconds") if moment else None
