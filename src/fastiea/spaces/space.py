"""Search spaces."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea.kernels.compiler.jit import Array

MAX_ALLELES = MAX_LENGTH = 2**20


class Space:
    """Designs of `chromosomes` chromosomes, which all have the same genes.

    `genes` is a list of allele counts, or a dict from each gene's name to its labels (values of
    any JSON type) or to its allele count.
    """

    def __init__(self, genes: ArrayLike | Mapping[str, Any], *, chromosomes: int = 1) -> None:
        if not isinstance(genes, Mapping):
            counts = checks.allele_counts("genes", genes).tolist()
            genes = {f"gene{k}": count for k, count in enumerate(counts)}
        if not genes:
            raise ValueError("genes is empty")
        self._chromosomes = checks.integer("chromosomes", chromosomes)
        if self._chromosomes * len(genes) > MAX_LENGTH:
            raise ValueError(f"a design has at most {MAX_LENGTH:,} genes in all its chromosomes")
        self._labels = {name: _checked_labels(name, labels) for name, labels in genes.items()}
        self._alleles = np.array([len(labels) for labels in self._labels.values()], np.int64)

    @property
    def names(self) -> tuple[str, ...]:
        """The genes' names; "gene0" and so on where none were given."""
        return tuple(self._labels)

    @property
    def alleles(self) -> Array:
        """The number of alleles of each gene, as a new array."""
        return self._alleles.copy()

    @property
    def chromosomes(self) -> int:
        """The number of chromosomes in a design."""
        return self._chromosomes

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of one design: (chromosomes, genes)."""
        return self._chromosomes, len(self._alleles)

    @property
    def size(self) -> int:
        """The number of designs."""
        return math.prod(self._alleles.tolist()) ** self._chromosomes

    def decode(self, design: ArrayLike) -> Any:
        """A dict of labels for each chromosome, in lists nested like the leading axes."""
        genes = checks.whole("design", design)
        checks.within_alleles("design", genes, self._alleles)

        def labelled(part: list[Any]) -> Any:
            if isinstance(part[0], list):
                return [labelled(inner) for inner in part]
            pairs = zip(self._labels.items(), part, strict=True)
            return {name: _fresh(labels[allele]) for (name, labels), allele in pairs}

        return labelled(genes.tolist())

    def encode(self, labels: Mapping[str, Any] | Sequence[Any]) -> Array:
        """The inverse of `decode`."""
        return checks.whole("labels", self._alleles_of(labels))

    def to_json(self) -> dict[str, Any]:
        """The arguments that make this space, as JSON data."""
        genes = [
            {"name": name, "labels": len(labels) if isinstance(labels, range) else _fresh(labels)}
            for name, labels in self._labels.items()
        ]
        return {"genes": genes, "chromosomes": self._chromosomes}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Space":
        """The inverse of `to_json`."""
        genes = {gene["name"]: gene["labels"] for gene in data["genes"]}
        return cls(genes, chromosomes=data["chromosomes"])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Space):
            return NotImplemented
        return _key(self.to_json()) == _key(other.to_json())

    def __hash__(self) -> int:
        return hash((self.names, self.shape))

    def __repr__(self) -> str:
        genes = dict(zip(self.names, self._alleles.tolist(), strict=True))
        return f"<fastiea.Space: {self._chromosomes} x {genes}>"

    def _alleles_of(self, labels: Any) -> list[Any]:
        if isinstance(labels, list | tuple):
            return [self._alleles_of(part) for part in labels]
        if not isinstance(labels, Mapping):
            raise TypeError(f"labels must be a dict for each chromosome, not {labels!r}")
        if set(labels) != set(self._labels):
            raise ValueError(f"labels must name the genes {self.names}, not {tuple(labels)}")
        return [self._allele_of(name, labels[name]) for name in self._labels]

    def _allele_of(self, name: str, label: Any) -> int:
        wanted, labels = _key(label), self._labels[name]
        candidates = (
            [int(label)] if isinstance(labels, range) and wanted.isdigit() else range(len(labels))
        )
        for allele in candidates:
            if allele < len(labels) and _key(labels[allele]) == wanted:
                return allele
        raise ValueError(f"gene {name!r} has no label {label!r}")


def checked_designs(name: str, space: Space, value: ArrayLike | None, most: int) -> Array:
    """A private int64 (count, chromosomes, genes) copy of up to `most` designs, or of one."""
    if value is None:
        return np.empty((0, *space.shape), np.int64)
    designs = checks.whole(name, value).copy()
    checks.within_alleles(name, designs, space._alleles)
    if designs.ndim > 3 or (
        designs.shape[-2:] != space.shape and (space.chromosomes > 1 or designs.ndim > 2)
    ):
        raise ValueError(f"{name} must hold designs of shape {space.shape}, not {designs.shape}")
    designs = designs.reshape(-1, *space.shape)
    if len(designs) > most:
        raise ValueError(f"{name} has {len(designs)} designs, but a round shows {most}")
    return designs


def _fresh(label: Any) -> Any:
    """A label as JSON would give it back, sharing nothing with the original."""
    if isinstance(label, str):
        return label
    return json.loads(json.dumps(label, allow_nan=False, default=checks.plain))


def _key(label: Any) -> str:
    """Equal for labels that JSON holds equal: 1 is 1.0, but not true."""

    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    return json.dumps(json.loads(json.dumps(_fresh(label)), parse_float=number), sort_keys=True)


def _checked_labels(name: Any, labels: Any) -> Sequence[Any]:
    if not isinstance(name, str):
        raise TypeError(f"a gene's name must be a str, not {name!r}")
    if not isinstance(labels, list | tuple | range | np.ndarray):
        if isinstance(labels, int | np.integer):
            return range(checks.integer(f"the allele count of {name!r}", labels, 1, MAX_ALLELES))
        raise TypeError(f"gene {name!r} needs a list of labels or an allele count, not {labels!r}")
    checks.integer(f"the number of labels of {name!r}", len(labels), 1, MAX_ALLELES)
    try:
        checked = _fresh(list(labels))
    except (TypeError, ValueError) as error:
        raise type(error)(f"the labels of {name!r} must be JSON values: {error}") from None
    seen = set()
    for label in checked:
        if (key := _key(label)) in seen:
            raise ValueError(f"gene {name!r} has the label {label!r} twice")
        seen.add(key)
    return checked
