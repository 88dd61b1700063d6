"""What earlier people say about the next one: a normal law for each coordinate of the model."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea._support.json_data import json_key
from fastiea.spaces.space import Space


class Prior:
    """All that a learner needs of a `Crowd`, and all that a save holds of one."""

    def __init__(self, genes: dict[str, Any], people: int, means: Array, precisions: Array) -> None:
        self._genes, self.people = genes, people
        self.means, self.precisions = means, precisions

    def require(self, space: Space) -> None:
        """Refuse a space with other genes than the crowd's. Its rules may differ."""
        require_alike(self._genes, genes_of(space), "the crowd is from another space")

    def to_json(self) -> dict[str, Any]:
        """This prior as JSON data, for a save."""
        numbers = {"means": self.means.tolist(), "precisions": self.precisions.tolist()}
        return {"space": self._genes, "people": self.people, **numbers}

    @staticmethod
    def from_json(data: Any) -> Prior:
        """The inverse of `to_json`."""
        space = checks.instance("prior", data, dict)["space"]
        genes = [
            {"name": checks.instance("a gene", each, dict)["name"], **each}
            for each in checks.instance("the prior's genes", space["genes"], list)
        ]
        means, precisions = (
            checks.finite(f"the prior's {name}", checks.numeric(name, data[name])).astype(float)
            for name in ("means", "precisions")
        )
        if means.ndim != 1 or means.shape != precisions.shape or (precisions < 0).any():
            raise ValueError("a prior needs a mean and a precision from 0 for each coordinate")
        if max(abs(means).max(initial=0), precisions.max(initial=0)) > 1e9:
            raise ValueError("a prior's means and precisions are at most 1e9")
        space = {"genes": genes, "chromosomes": space["chromosomes"]}
        return Prior(space, checks.integer("people", data["people"]), means, precisions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prior) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash((self.people, np.shape(self.means)))

    def __repr__(self) -> str:
        return f"<fastiea.Crowd of {self.people:,} {'person' if self.people == 1 else 'people'}>"


def genes_of(space: Space) -> dict[str, Any]:
    """As JSON data, all of a space that decides what the model's coordinates mean."""
    genes = [{"name": name, **space.gene(name).to_json()} for name in space.names]
    return {"genes": genes, "chromosomes": space.chromosomes}


def require_alike(first: Mapping[str, Any], second: Mapping[str, Any], complaint: str) -> None:
    """Refuse two results of `genes_of` that differ, and name the first gene that does."""
    for one, other in itertools.zip_longest(first["genes"], second["genes"]):
        if json_key(one) != json_key(other):
            names = dict.fromkeys(repr(each["name"]) for each in (one, other) if each)
            raise ValueError(f"{complaint}: they differ in the gene {' or '.join(names)}")
    if (counts := (first["chromosomes"], second["chromosomes"]))[0] != counts[1]:
        raise ValueError(f"{complaint}: they have {counts[0]} and {counts[1]} chromosomes")
