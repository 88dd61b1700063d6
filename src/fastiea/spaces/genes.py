"""The kinds of gene. Each maps its alleles, which count from 0, to labels and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.json_data import as_json, json_key

MAX_ALLELES = 2**20


class Labels:
    """A gene whose alleles stand for JSON values, or for themselves if only a count is given."""

    def __init__(self, labels: Any, name: str) -> None:
        self._labels: Sequence[Any]
        self._alleles: dict[Any, int] | None = None
        if isinstance(labels, int | np.integer):
            count = checks.integer(f"the allele count of {name}", labels, 1, MAX_ALLELES)
            self._labels = range(count)
            return
        if not isinstance(labels, list | tuple | range | np.ndarray):
            raise TypeError(f"{name} needs a list of labels or an allele count, not {labels!r}")
        checks.integer(f"the number of labels of {name}", len(labels), 1, MAX_ALLELES)
        try:
            self._labels = as_json(list(labels))
        except (TypeError, ValueError) as error:
            raise type(error)(f"the labels of {name} must be JSON values: {error}") from None
        self._alleles = {}
        for allele, label in enumerate(self._labels):
            if self._alleles.setdefault(json_key(label), allele) != allele:
                raise ValueError(f"{name} has the label {label!r} twice")

    @property
    def count(self) -> int:
        """The number of alleles."""
        return len(self._labels)

    def label(self, allele: int) -> Any:
        """What an allele stands for."""
        return as_json(self._labels[allele])

    def allele(self, label: Any, name: str) -> int:
        """The inverse of `label`. An error calls the gene `name`."""
        key: Any = json_key(as_json(label))
        if self._alleles is not None:
            if key in self._alleles:
                return self._alleles[key]
        elif isinstance(key, int | float) and key == int(key) and 0 <= key < self.count:
            return int(key)
        raise ValueError(f"gene {name!r} has no label {label!r}")

    def to_json(self) -> dict[str, Any]:
        """Its part of a save."""
        return {"labels": self.count if self._alleles is None else as_json(self._labels)}


def gene_from(name: Any, given: Any) -> Labels:
    """The gene that a value of `Space`'s dict stands for."""
    if not isinstance(name, str):
        raise TypeError(f"a gene's name must be a str, not {name!r}")
    return Labels(given, repr(name))
