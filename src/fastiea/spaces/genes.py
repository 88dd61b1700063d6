"""Genes of labels, and any gene as a space is given it. Alleles count from 0."""

import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.json_data import as_json, json_key
from fastiea.kernels.designs.decoding import Scale
from fastiea.kernels.designs.kinds import CYCLIC, ORDERED, UNORDERED
from fastiea.spaces.numbers import Integer, Normal, Number, Real

MAX_ALLELES = 2**20


class Labels:
    """A gene whose alleles stand for JSON values, or for themselves if only a count is given."""

    kind = UNORDERED

    def __init__(self, labels: Any, name: str) -> None:
        self.labels: Sequence[Any]
        self._alleles: dict[Any, int] | None = None
        if isinstance(labels, int | np.integer):
            count = checks.integer(f"the allele count of {name}", labels, 1, MAX_ALLELES)
            self.labels = range(count)
            return
        if not (isinstance(labels, list | tuple | range | np.ndarray) and np.iterable(labels)):
            raise TypeError(f"{name} needs a list of labels or an allele count, not {labels!r}")
        checks.integer(f"the number of labels of {name}", len(labels), 1, MAX_ALLELES)
        try:
            self.labels = as_json(list(labels))
        except (TypeError, ValueError) as error:
            raise type(error)(f"the labels of {name} must be JSON values: {error}") from None
        self._alleles = {}
        for allele, label in enumerate(self.labels):
            if self._alleles.setdefault(json_key(label), allele) != allele:
                raise ValueError(f"{name} has the label {label!r} twice")

    @property
    def count(self) -> int:
        """The number of alleles."""
        return len(self.labels)

    @property
    def scale(self) -> Scale:
        """This gene's column of a table of scales: the value is the allele."""
        return Scale(self.count - 1, 0, self.count - 1)

    def label(self, allele: int, value: float) -> Any:
        """What an allele, which has this value, stands for."""
        return as_json(self.labels[allele])

    def allele(self, label: Any, name: str) -> int:
        """The allele of a label. An error calls the gene `name`."""
        key: Any = json_key(as_json(label))
        if self._alleles is not None:
            if key in self._alleles:
                return self._alleles[key]
        elif isinstance(key, int | float) and key == int(key) and 0 <= key < self.count:
            return int(key)
        raise ValueError(f"gene {name!r} has no label {label!r}")

    def has(self, label: Any) -> bool:
        """Whether this is one of the labels that were listed."""
        return self._alleles is not None and json_key(as_json(label)) in self._alleles

    def to_json(self) -> dict[str, Any]:
        """This gene as JSON data, for a save."""
        return {"labels": self.count if self._alleles is None else as_json(self.labels)}


class Ordered(Labels):
    """Labels whose neighbours are alike, or a count of such levels.

    >>> import fastiea as fi
    >>> fi.Space({"size": fi.Ordered(["S", "M", "L"])}).decode([2])
    {'size': 'L'}
    """

    def __init__(self, labels: Any, *, cyclic: bool = False) -> None:
        super().__init__(labels, "an Ordered gene")
        self.kind = CYCLIC if checks.flag("cyclic", cyclic) else ORDERED

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"kind": "ordered", "cyclic": self.kind == CYCLIC}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ordered) and json_key(self.to_json()) == json_key(other.to_json())

    def __hash__(self) -> int:
        return hash(json_key(self.to_json()))

    def __repr__(self) -> str:
        return f"Ordered({self.to_json()['labels']!r}{', cyclic=True' * (self.kind == CYCLIC)})"


type Gene = Labels | Number

_NUMBERS: dict[str, Any] = {"real": Real, "integer": Integer, "normal": Normal}


def gene_from(name: Any, given: Any) -> Gene:
    """The gene that a value of `Space`'s dict stands for."""
    if not isinstance(name, str):
        raise TypeError(f"a gene's name must be a str, not {name!r}")
    if isinstance(given, Labels | Number):
        return given
    if isinstance(given, tuple) and len(given) == 2 and all(map(_is_number, given)):
        low, high = given
        raise TypeError(
            f"gene {name!r} is ambiguous: write Real({low}, {high}) for a range, or the list "
            f"[{low}, {high}] for just those two values"
        )
    return Labels(given, f"gene {name!r}")


def gene_from_json(data: Mapping[str, Any]) -> Any:
    """The value of `Space`'s dict that `to_json` stands for."""
    match checks.instance("a gene", data, dict).get("kind"):
        case None:
            return data["labels"]
        case "ordered":
            return Ordered(data["labels"], cyclic=data["cyclic"])
        case "real" | "integer" | "normal" as kind:
            fields = dataclasses.fields(_NUMBERS[kind])
            return _NUMBERS[kind](**{field.name: data[field.name] for field in fields})
    raise ValueError(f"there is no kind of gene called {data['kind']!r}")


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
