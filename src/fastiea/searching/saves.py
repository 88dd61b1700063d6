"""A search's history as a JSON file."""

import dataclasses
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea._support.files import write_file
from fastiea._support.json_data import plain
from fastiea.algorithms import BUILT_IN, Algorithm, is_built_in
from fastiea.algorithms.prior import Prior
from fastiea.algorithms.protocol import MAX_SIZE, DefaultPicks
from fastiea.searching.history import (
    OBSERVED,
    ONLY_DISLIKED,
    PENDING,
    SAME,
    SKIPPED,
    STATUSES,
    STEERED,
    TOLD,
    UNDONE,
    History,
    Showing,
    checked_places,
    frozen,
    require_consistent,
    stamp,
)
from fastiea.searching.migrations import RECORDED_PARAMETERS, VERSION, migrate
from fastiea.spaces.designs import checked_designs, checked_max_step, under_locks
from fastiea.spaces.space import Space

FORMAT = "fastiea search"


def save(history: History, path: str | os.PathLike[str]) -> None:
    """Write the current version of the format."""
    algorithm = history.algorithm
    data = {
        "format": FORMAT,
        "version": VERSION,
        "space": history.space.to_json(),
        "algorithm": _describe(algorithm) | {"defaults": algorithm.defaults_on(history.space)},
        "key": f"{history.key % 2**64:016x}",  # as text, since many JSON tools round big integers
        "initial": history.initial,
        "repeats": history.repeats,
        "max_step": history.max_step,
        "favourite": history.favourite,
        "notes": history.notes,
    }
    # Showings never change, so each is encoded once, and a long search saves as quickly as a short.
    known = history.encoded
    history.encoded = {
        id(each): known.get(id(each)) or (each, _encode(each)) for each in history.entries
    }
    showings = ", ".join(history.encoded[id(each)][1] for each in history.entries)
    write_file(
        path, f'{json.dumps(data, default=plain)[:-1]}, "showings": [{showings}]}}\n'.encode()
    )


def _encode(showing: Showing) -> str:
    times = {"shown_at": stamp(showing.shown_at), "answered_at": stamp(showing.answered_at)}
    return json.dumps(showing._asdict() | times | {"picks": showing.picks or None}, default=plain)


def load(path: str | os.PathLike[str], algorithm: Algorithm | None, allowed: Any) -> History:
    """Read a save of any version, checking every value in it."""
    content = Path(path).read_bytes()
    try:
        return _history_from(json.loads(content), algorithm, allowed)
    except KeyError as error:
        raise ValueError(f"cannot load {path}: the field {error} is missing") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"cannot load {path}: it is truncated or not JSON ({error})") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def _history_from(data: Any, given: Algorithm | None, allowed: Any) -> History:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError("it is not a saved fastiea search")
    space = Space.from_json(data["space"], allowed=allowed)
    migrate(data, checks.integer("version", data["version"]))
    algorithm = _algorithm_from(data["algorithm"], given, space)
    key = int.from_bytes(bytes.fromhex(data["key"]), signed=True)
    if len(data["key"]) != 16:
        raise ValueError("key must have 16 hexadecimal digits")
    initial = checked_designs("initial", space, data["initial"] or None, algorithm.size)
    repeats = checks.flag("repeats", data["repeats"])
    max_step = checked_max_step(space, data["max_step"])
    history = History(space, algorithm, key, space.proper(initial), repeats, max_step)
    round_ = 1
    for number, saved in enumerate(checks.instance("showings", data["showings"], list), 1):
        try:
            entry = _showing_from(saved, space, algorithm)
            if entry.status != UNDONE and entry.round != round_:
                raise ValueError(f"it should be of round {round_}, not {entry.round}")
            if entry.status == PENDING and number < len(data["showings"]):
                raise ValueError("only the last showing can be pending")
        except (ValueError, TypeError) as error:
            raise ValueError(f"in showing {number}, {error}") from None
        history.entries.append(entry)
        round_ += entry.status in (TOLD, SAME)
    if history.entries and history.entries[-1].status in (STEERED, OBSERVED):
        raise ValueError("its last showing was steered or observed, but none follows")
    history.notes = checks.instance("notes", data["notes"], dict)
    if data["favourite"] is not None:
        history.favourite = history.checked_design(*data["favourite"])
    return history


def _showing_from(saved: Any, space: Space, algorithm: Algorithm) -> Showing:
    status, order, scores = saved["status"], saved["order"], saved["scores"]
    observed, same = (checks.flag(name, saved[name]) for name in ("observed", "same"))
    undrawn = saved["designs"] == [] and saved["shown_at"] is None
    size = MAX_SIZE if observed else algorithm.size
    designs = checked_designs("designs", space, None if undrawn else saved["designs"], size)
    size, most_picks = (max(len(designs), 2),) * 2 if observed else (size, algorithm.picks)
    if len(designs) != size and not undrawn:
        raise ValueError(f"a round must have {size} designs, not {len(designs)}")
    if (space.proper(designs) != designs).any():
        raise ValueError("a design is not in the form in which a search shows it")
    if status != UNDONE and observed != (status == OBSERVED):
        raise ValueError(f"its status is {status!r}, but observed is {observed}")
    if status not in STATUSES:
        raise ValueError(f"status must be one of {STATUSES}, not {status!r}")
    if saved["shown_at"] is None and status in (TOLD, SKIPPED, ONLY_DISLIKED, SAME, OBSERVED):
        raise ValueError(f"it was {status}, but has no shown_at")
    if order is not None:
        order = tuple(checks.whole("order", order).tolist())
        if sorted(order) != list(range(size)):
            raise ValueError(f"order must name each of the {size} places once")
    picked = saved["picks"] is not None or status == TOLD
    showing = Showing(
        round=checks.integer("round", saved["round"]),
        designs=frozen(designs),
        shown_at=_time(saved["shown_at"]),
        order=order,
        status=status,
        answered_at=_time(saved["answered_at"]),
        picks=checked_places("picks", saved["picks"], size, 1, most_picks) if picked else (),
        scores=None if scores is None else frozen(checks.scores_for(size, scores)),
        dislikes=checked_places("dislikes", saved["dislikes"], size, 0, size),
        skipped=checks.flag("skipped", saved["skipped"]),
        same=same,
        observed=observed,
        locks=_locks_from(saved["locks"], space, designs),
        added=checked_places("added", saved["added"], size, 0, size),
        ran_out=checks.flag("ran_out", saved["ran_out"]),
    )
    require_consistent(showing)
    return showing


def _locks_from(saved: Any, space: Space, designs: Array) -> Array | None:
    if saved is None:
        return None
    locks = checks.whole("locks", saved)
    checks.within_alleles("locks", locks.clip(0), space.alleles)
    if locks.shape != space.shape or (under_locks(space, designs, locks) != designs).any():
        raise ValueError("its designs do not keep to its locks")
    return frozen(locks)


def _time(text: Any) -> datetime | None:
    return None if text is None else datetime.fromisoformat(text).astimezone(UTC)


def _describe(algorithm: Algorithm) -> dict[str, Any]:
    kind = type(algorithm)
    # Parameters that are not JSON data are left out: an algorithm of one's own is passed to `load`.
    text = json.dumps(algorithm.parameters(), default=_plain_or_none, skipkeys=True)
    return {
        "name": kind.__name__,
        "built_in": is_built_in(algorithm),
        "parameters": json.loads(text),
    }


def _plain_or_none(value: Any) -> Any:
    if isinstance(value, Prior):
        return value.to_json()
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else None


def _algorithm_from(saved: Any, given: Algorithm | None, space: Space) -> Algorithm:
    """The algorithm as it was, even where its defaults have changed since."""
    name, parameters = saved["name"], checks.instance("parameters", saved["parameters"], dict)
    defaults = checks.instance("defaults", saved["defaults"], dict)
    if given is None:
        if not saved["built_in"] or name not in BUILT_IN:
            raise ValueError(f"its algorithm {name!r} is not built in; pass it as algorithm=")
        recorded = {key: parameters[key] for key in RECORDED_PARAMETERS[name]}
        if recorded.get("prior") is not None:
            recorded["prior"] = Prior.from_json(recorded["prior"])
        algorithm = BUILT_IN[name](**parameters | recorded)
    else:
        algorithm = checks.instance("algorithm", given, Algorithm)
        if isinstance(given.picks, DefaultPicks) and parameters["picks"] == given.size == 2:
            algorithm = dataclasses.replace(given, picks=2)  # the default when it was saved
        own = _describe(algorithm)
        expected = (
            own["parameters"]
            | parameters
            | {key: value for key, value in defaults.items() if own["parameters"].get(key) == value}
        )
        if (own["name"], own["built_in"], own["parameters"]) != (name, saved["built_in"], expected):
            raise ValueError(f"it was saved with {name} and {parameters}, not {given}")
    today = algorithm.defaults_on(space)
    if all(today.get(key, value) == value for key, value in defaults.items()):
        return algorithm
    return dataclasses.replace(algorithm, **defaults)
