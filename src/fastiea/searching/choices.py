"""Reading a survey: a long table with a row for each design that a person was shown."""

import collections
import contextlib
import json
import math
import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea.algorithms import PreferenceLearner
from fastiea.algorithms.prior import Prior
from fastiea.kernels.random.splitmix import next_key
from fastiea.rng import Rng, Seed, state_of
from fastiea.searching.history import History, Showing, observation
from fastiea.searching.search import Search
from fastiea.spaces.catalogue import ITEM, Catalogue
from fastiea.spaces.genes import Labels
from fastiea.spaces.space import Space

_EMPTY = "the cell is empty; if it said None or NA, pandas needs keep_default_na=False"


def read_choices(
    space: Space,
    frame: Any,
    *,
    person: str = "person",
    round: str = "round",
    picked: str = "picked",
    prior: Prior | None = None,
    seed: Seed = None,
) -> dict[Any, Search]:
    """For each person, a search with the learner that has observed all their choices.

    `frame` is a DataFrame or a list of dicts, in any order. Besides the three columns named, it has
    one for each gene; with several chromosomes, they are called `gene[chromosome]` as in the log.
    Each learner has the `prior`, a `Crowd`.

    >>> import fastiea as fi
    >>> task = {"person": "A", "round": 1}
    >>> rows = [task | {"font": "sans", "picked": 1}, task | {"font": "mono", "picked": 0}]
    >>> searches = fi.read_choices(fi.Space({"font": ["sans", "mono"]}), rows)
    >>> [(row["font[0]"], row["picked"]) for row in searches["A"].log()]
    [('sans', True), ('mono', False)]
    """
    genes = checks.instance("space", space, Space).names
    placed = (f"{name}[{each}]" for each in space.chromosome_names for name in genes)
    rows = _rows_of(frame, {person, round, picked, *genes, *placed})
    reader = _DesignReader(space, rows, {person, round, picked})
    tasks: dict[Any, dict[Any, list[Any]]] = collections.defaultdict(
        lambda: collections.defaultdict(list)
    )
    for number, row in rows:
        who, when, choice = (_required(number, row, name) for name in (person, round, picked))
        if (choice := _untyped(choice)) not in (True, False):  # which 1 and 0 are equal to
            raise _refusal(number, picked, f"{row[picked]!r} is not true or false, 1 or 0")
        tasks[who][when].append((number, reader.read(number, row), bool(choice)))
    rng, searches = Rng(seed), {}
    for who in sorted(tasks, key=_natural_order):
        answers = [
            _answer(space, tasks[who][when], f"{round} {when!r} of {person} {who!r}", picked)
            for when in sorted(tasks[who], key=_natural_order)
        ]
        learner = PreferenceLearner(size=min(len(answers[-1].designs), space.size), prior=prior)
        nothing = answers[0].designs[:0]
        history = History(space, learner, next_key(state_of(rng)), nothing, True, {})
        history.entries = [*answers, Showing(1, nothing)]
        searches[who] = Search._of(history)
    return searches


def _answer(
    space: Space, rows: list[tuple[Any, list[int], bool]], task: str, picked: str
) -> Showing:
    numbers, designs, choices = zip(*rows, strict=True)
    if not any(choices):
        raise _refusal(numbers[0], picked, f"{task} has no pick")
    if len(rows) < 2:
        raise _refusal(numbers[0], picked, f"{task} has only this row, so there was no choice")
    # Several picks have no order, so they tie. If all are picked, there was no difference.
    picks = () if all(choices) else tuple(k for k, choice in enumerate(choices) if choice)
    scores = None if len(picks) == 1 else np.array(choices, float)
    return observation(1, np.reshape(designs, (-1, *space.shape)), picks, scores)


class _DesignReader:
    """Turns the cells of a row into alleles. Each different cell is looked up once."""

    def __init__(
        self, space: Space, rows: list[tuple[Any, dict[str, Any]]], taken: set[str]
    ) -> None:
        present = {name for _, row in rows for name in row}
        names, self._space = space.names, space
        if isinstance(space, Catalogue):
            names = (ITEM,) if {ITEM, f"{ITEM}[0]"} & present else names[:-1]
        self._columns = [
            {
                name: name
                if space.chromosomes == 1 and name in present - taken
                else f"{name}[{each}]"
                for name in names
            }
            for each in space.chromosome_names
        ]
        for name, column in (each for columns in self._columns for each in columns.items()):
            if column not in present:
                wanted = name if space.chromosomes == 1 and name not in taken else column
                raise ValueError(f"the table has no column {wanted!r}; it has {sorted(present)}")
        self._plain = not (space.has_conditions or isinstance(space, Catalogue))
        self._known: dict[tuple[str, type, Hashable], tuple[Any, int]] = {}

    def read(self, number: Any, row: dict[str, Any]) -> list[int]:
        design = []
        for columns in self._columns:
            found = {
                name: self._label_and_allele(number, column, name, cell)
                for name, column in columns.items()
                if (cell := row.get(column)) is not None
            }
            if self._plain and len(found) == len(columns):
                design += [allele for _, allele in found.values()]
                continue
            alleles = {name: allele for name, (_, allele) in found.items()}
            for name, column in columns.items():
                if name not in found and self._space.applies(name, alleles):
                    found[name] = self._label_and_allele(number, column, name, None)
            try:
                design += self._space.encode({name: found[name][0] for name in found}).tolist()
            except ValueError as error:
                raise ValueError(f"in row {number}: {error}") from None
        return design

    def _label_and_allele(self, number: Any, column: str, name: str, cell: Any) -> tuple[Any, int]:
        key = name, type(cell), cell if isinstance(cell, Hashable) else repr(cell)
        if key not in self._known:
            try:
                label = self._label_for(name, cell)
                self._known[key] = label, self._space.gene(name).allele(label, name)
            except (TypeError, ValueError) as error:
                raise _refusal(number, column, _EMPTY if cell is None else str(error)) from None
        return self._known[key]

    def _label_for(self, name: str, cell: Any) -> Any:
        """A file keeps no types: the label 5 may have come back as "5", and "007" as 7."""
        gene, read = self._space.gene(name), _untyped(cell)
        if not isinstance(gene, Labels):
            if isinstance(read, str):
                raise ValueError(f"{cell!r} is not a number")
            return read
        if gene.has(cell):
            return cell
        alike = [each for each in gene.labels if _untyped(each) == read]
        if len(alike) > 1:
            raise ValueError(f"{cell!r} could be any of {alike}; read the column as text")
        return alike[0] if alike else cell


def _rows_of(frame: Any, wanted: set[str]) -> list[tuple[Any, dict[str, Any]]]:
    """Each row that is not blank, with its number, or its label in a DataFrame's index.

    A `wanted` column that is missing may stand there in other capitals.
    """
    numbered: Iterable[tuple[Any, Any]]
    if hasattr(frame, "columns") and hasattr(frame, "index"):
        if frame.columns.has_duplicates:
            raise ValueError(f"the table has two columns of one name: {frame.columns.tolist()}")
        cells = frame.astype(object).where(frame.notna(), None)
        numbered = zip(frame.index, cells.to_dict("records"), strict=True)
    else:
        numbered = enumerate(checks.several("frame", frame))
    rows, spellings = [], {str(name).casefold(): name for name in wanted}
    for number, row in numbered:
        row = checks.instance("each row of frame", row, Mapping)
        tidy = {str(name).strip(): _tidy(cell) for name, cell in row.items()}
        for name in sorted(tidy.keys() - wanted):
            tidy.setdefault(spellings.get(name.casefold(), name), tidy[name])
        if any(cell is not None for cell in tidy.values()):
            rows.append((number, tidy))
    if not rows:
        raise ValueError("the table has no rows")
    return rows


def _tidy(cell: Any) -> Any:
    """None for an empty cell. Blank rows make pandas read whole numbers as floats, so undo that."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float):
        return None if math.isnan(cell) else int(cell) if cell.is_integer() else cell
    return cell.strip() or None if isinstance(cell, str) else cell


def _untyped(value: Any) -> Any:
    """The same for a value and for any text that a file would hold for it."""
    if not isinstance(value, str):
        return value
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return _tidy(kind(value))
    with contextlib.suppress(ValueError):
        return json.loads(value.lower() if value.lower() in ("true", "false") else value)
    return value.strip()


def _required(number: Any, row: dict[str, Any], column: str) -> Any:
    if column not in row:
        raise ValueError(f"the table has no column {column!r} in row {number}; it has {[*row]}")
    if row[column] is None or not isinstance(row[column], Hashable):
        raise _refusal(number, column, "the cell is empty, or not a single value")
    return row[column]


def _refusal(number: Any, column: str, reason: str) -> ValueError:
    return ValueError(f"in row {number}, column {column!r}: {reason}")


def _natural_order(key: Any) -> tuple[Any, ...]:
    """Numbers by size, and then anything else by its text, with "task 2" before "task 10"."""
    if isinstance(key, int | float):
        return 0, key
    parts = re.split(r"([0-9]+)", str(key))
    return 1, [int(part) if k % 2 else part for k, part in enumerate(parts)], str(key)
