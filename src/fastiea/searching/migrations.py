"""Every change to the format of saved searches, as a migration of the JSON data.

A migration calls nothing else of fastiea's, so it goes on meaning what it did when written.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

RECORDED_PARAMETERS = {
    "SGA": ("size", "picks", "mu"),
    "FPGA": ("size", "picks", "mu", "population"),
    "PBIL": ("size", "picks", "mu", "alpha", "shift", "shared"),
    "CAPM": (
        *("size", "picks", "mu", "alpha", "uniform"),
        *("oriented", "remove_clones", "mutate_elites"),
    ),
    "PreferenceLearner": ("size", "picks", "prior"),
}
"""What every save holds, so that one without them is damaged. A parameter that is added later
takes its default in older saves: either that keeps their meaning, or a migration sets it."""


def _record_defaults(data: dict[str, Any]) -> None:
    """Version 2 records the value in force for each parameter that is null."""
    algorithm, space = data["algorithm"], data["space"]
    parameters, defaults = algorithm["parameters"], {}
    rates = {"SGA": (0.1, 2), "FPGA": (0.25, 3), "PBIL": (0.5, 2), "CAPM": (0.07, 1)}
    if algorithm["built_in"] and algorithm["name"] in rates and parameters["mu"] is None:
        at_twenty, quarters = rates[algorithm["name"]]
        root = math.sqrt(math.sqrt(20 / (len(space["genes"]) * space["chromosomes"])))
        defaults["mu"] = min(at_twenty * math.prod([root] * quarters), 0.7)
    if algorithm["built_in"] and algorithm["name"] == "FPGA" and parameters["population"] is None:
        defaults["population"] = 10 * parameters["size"]
    algorithm["defaults"] = defaults


def _add_steering(data: dict[str, Any]) -> None:
    """Version 2 also has locks, dislikes, added designs and a choice about repeats."""
    data["repeats"] = True
    for showing in data["showings"]:
        showing |= {"locks": None, "added": [], "ran_out": False, "dislikes": []}


def _add_outside_answers(data: dict[str, Any]) -> None:
    """Version 3 has `max_step`, "no difference", and answers to rounds from outside."""
    data["max_step"] = {}
    for showing in data["showings"]:
        showing |= {"same": False, "observed": False}


def _add_prior(data: dict[str, Any]) -> None:
    """Version 3 also has the learner's prior."""
    algorithm = data["algorithm"]
    if algorithm["built_in"] and algorithm["name"] == "PreferenceLearner":
        algorithm["parameters"]["prior"] = None


# For each version from 1 on, what turns it into the next.
_MIGRATIONS: list[list[Callable[[dict[str, Any]], None]]] = [
    [_record_defaults, _add_steering],
    [_add_outside_answers, _add_prior],
]
VERSION = len(_MIGRATIONS) + 1


def migrate(data: dict[str, Any], version: int) -> None:
    """Bring the data of a save up to `VERSION`, in place."""
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, from a newer fastiea; this one reads up to "
            f"version {VERSION}"
        )
    for migration in itertools.chain(*_MIGRATIONS[version - 1 :]):
        migration(data)
