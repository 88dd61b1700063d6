"""What a search remembers, and the file that holds it.

A save holds no algorithm state. That is rebuilt from the designs shown and the picks made, so a
file is plain data which can be checked in full, and which outlives changes to the kernels.
"""

import dataclasses
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea._support.files import write_file
from fastiea._support.json_data import plain
from fastiea.algorithms import BUILT_IN, Algorithm
from fastiea.spaces.space import Space, checked_designs
from fastiea.table import Table

FORMAT, VERSION = "fastiea search", 1
PENDING, TOLD, SKIPPED, UNDONE = STATUSES = ("pending", "told", "skipped", "undone")


@dataclasses.dataclass(slots=True)
class Showing:
    """One round put before the user, and what became of it."""

    round: int
    designs: Array
    shown_at: datetime
    status: str = PENDING
    answered_at: datetime | None = None
    picks: list[int] | None = None
    scores: Array | None = None
    skipped: bool = False  # even if that was undone
    order: list[int] | None = None  # the places as they were displayed, if shuffled


@dataclasses.dataclass
class History:
    """All that decides a search."""

    space: Space
    algorithm: Algorithm
    key: int
    initial: Array
    showings: list[Showing] = dataclasses.field(default_factory=list)
    favourite: list[int] | None = None  # a showing, from 1, and a place
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)

    def table(self) -> Table:
        """One row for each design shown."""
        rows = Table()
        for number, showing in enumerate(self.showings, 1):
            picks, answered = showing.picks or [], showing.answered_at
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
                    "favourite": self.favourite == [number, place],
                    "score": None if showing.scores is None else float(showing.scores[place]),
                    "shown_at": _stamp(showing.shown_at),
                    "answered_at": _stamp(answered),
                    "seconds": answered and (answered - showing.shown_at).total_seconds(),
                    "design": showing.designs[place].tolist(),
                }
                for chromosome, genes in enumerate(labels):
                    row |= {f"{name}[{chromosome}]": label for name, label in genes.items()}
                rows.append(row)
        return rows

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON, atomically."""
        data = {
            "format": FORMAT,
            "version": VERSION,
            "space": self.space.to_json(),
            "algorithm": _describe(self.algorithm),
            "key": f"{self.key % 2**64:016x}",  # as text, since many JSON tools round big integers
            "initial": self.initial,
            "favourite": self.favourite,
            "notes": self.notes,
            "showings": [
                dataclasses.asdict(showing)
                | {"shown_at": _stamp(showing.shown_at), "answered_at": _stamp(showing.answered_at)}
                for showing in self.showings
            ],
        }
        write_file(path, json.dumps(data, default=plain).encode() + b"\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str], algorithm: Algorithm | None) -> "History":
        """Read a save, checking every value in it."""
        content = Path(path).read_bytes()
        try:
            return cls._from_json(json.loads(content), algorithm)
        except KeyError as error:
            raise ValueError(f"cannot load {path}: the field {error} is missing") from None
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ValueError(f"cannot load {path}: it is truncated or not JSON ({error})") from None
        except (ValueError, TypeError, OverflowError) as error:
            raise ValueError(f"cannot load {path}: {error}") from None

    @classmethod
    def _from_json(cls, data: Any, given: Algorithm | None) -> "History":
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise ValueError("it is not a saved fastiea search")
        if checks.integer("version", data["version"]) > VERSION:
            raise ValueError(
                f"it has format version {data['version']}, from a newer fastiea; this one reads "
                f"up to version {VERSION}"
            )
        space, algorithm = Space.from_json(data["space"]), _algorithm_from(data["algorithm"], given)
        key = int.from_bytes(bytes.fromhex(data["key"]), signed=True)
        if len(data["key"]) != 16:
            raise ValueError("key must have 16 hexadecimal digits")
        initial = checked_designs("initial", space, data["initial"] or None, algorithm.size)
        history, round_ = cls(space, algorithm, key, initial), 1
        for number, saved in enumerate(checks.instance("showings", data["showings"], list), 1):
            try:
                showing = history._showing_from(saved)
                if showing.status != UNDONE and showing.round != round_:
                    raise ValueError(f"it should be of round {round_}, not {showing.round}")
                if showing.status == PENDING and number < len(data["showings"]):
                    raise ValueError("only the last showing can be pending")
            except (ValueError, TypeError) as error:
                raise ValueError(f"in showing {number}, {error}") from None
            history.showings.append(showing)
            round_ += showing.status == TOLD
        history.notes = checks.instance("notes", data["notes"], dict)
        if data["favourite"] is not None:
            history.favourite = history.checked_design(*data["favourite"])
        return history

    def checked_design(self, showing: int, place: int) -> list[int]:
        """The number of a showing, from 1, and a place in it."""
        return [
            checks.integer("showing", showing, 1, len(self.showings)),
            checks.integer("place", place, 0, self.algorithm.size - 1),
        ]

    def _showing_from(self, saved: Any) -> Showing:
        size = self.algorithm.size
        showing = Showing(
            checks.integer("round", saved["round"]),
            checked_designs("designs", self.space, saved["designs"], size),
            datetime.fromisoformat(saved["shown_at"]).astimezone(UTC),
            saved["status"],
        )
        if len(showing.designs) != size:
            raise ValueError(f"a round must have {size} designs, not {len(showing.designs)}")
        if showing.status not in STATUSES:
            raise ValueError(f"status must be one of {STATUSES}, not {showing.status!r}")
        if saved["answered_at"] is not None:
            showing.answered_at = datetime.fromisoformat(saved["answered_at"]).astimezone(UTC)
        if saved["picks"] is not None or showing.status == TOLD:
            showing.picks = checked_picks(saved["picks"], self.algorithm)
        if saved["scores"] is not None:
            showing.scores = checks.scores_for(size, saved["scores"])
        if saved["order"] is not None:
            showing.order = checks.whole("order", saved["order"]).tolist()
            if sorted(showing.order or ()) != list(range(size)):
                raise ValueError(f"order must name each of the {size} places once")
        showing.skipped = checks.flag("skipped", saved["skipped"])
        return showing


def checked_picks(picks: ArrayLike | None, algorithm: Algorithm) -> list[int]:
    """From one to `algorithm.picks` different places in a round."""
    given: Any = picks.tolist() if isinstance(picks, np.ndarray) else picks
    if not isinstance(given, list | tuple | range):
        given = [given]
    places = [checks.integer("each of picks", pick, 0, algorithm.size - 1) for pick in given]
    if not 1 <= len(places) <= algorithm.picks:
        raise ValueError(f"picks must name from 1 to {algorithm.picks} designs, not {len(places)}")
    if len(set(places)) < len(places):
        raise ValueError(f"picks must differ, but {places} has a repeated one")
    return places


def _stamp(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="microseconds") if moment else None


def _describe(algorithm: Algorithm) -> dict[str, Any]:
    kind = type(algorithm)
    # Parameters that are not JSON data are left out: an algorithm of one's own is passed to `load`.
    text = json.dumps(algorithm.parameters(), default=_plain_or_none, skipkeys=True)
    built_in = BUILT_IN.get(kind.__name__) is kind
    return {"name": kind.__name__, "built_in": built_in, "parameters": json.loads(text)}


def _plain_or_none(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else None


def _algorithm_from(saved: Any, given: Algorithm | None) -> Algorithm:
    name = saved["name"]
    if given is not None:
        if _describe(checks.instance("algorithm", given, Algorithm)) != saved:
            raise ValueError(f"it was saved with {name} and {saved['parameters']}, not {given}")
        return given
    if not saved["built_in"] or name not in BUILT_IN:
        raise ValueError(f"its algorithm {name!r} is not built in; pass it as algorithm=")
    parameters = checks.instance("parameters", saved["parameters"], dict)
    fields = {field.name: parameters[field.name] for field in dataclasses.fields(BUILT_IN[name])}
    return BUILT_IN[name](**parameters | fields)  # a lost field must not become its default
