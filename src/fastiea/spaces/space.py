"""Search spaces."""

import math
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea._support.json_data import json_key
from fastiea.spaces.genes import gene_from

MAX_LENGTH = 2**20


class Space:
    """Designs of `chromosomes` chromosomes, which all have the same genes.

    `genes` is a list of allele counts, or a dict from each gene's name to its labels (values of
    any JSON type) or to its allele count.
    """

    def __init__(self, genes: ArrayLike | Mapping[str, Any], *, chromosomes: int = 1) -> None:
        self._chromosomes = checks.integer("chromosomes", chromosomes)
        if (
            isinstance(genes, Sized)
            and getattr(genes, "shape", True)
            and self._chromosomes * len(genes) > MAX_LENGTH
        ):
            raise ValueError(f"a design has at most {MAX_LENGTH:,} genes in all its chromosomes")
        if not isinstance(genes, Mapping):
            counts = checks.allele_counts("genes", genes).tolist()
            genes = {f"gene{k}": count for k, count in enumerate(counts)}
        if not genes:
            raise ValueError("genes is empty")
        self._genes = {name: gene_from(name, given) for name, given in genes.items()}
        self._alleles = np.array([gene.count for gene in self._genes.values()], np.int64)

    @property
    def names(self) -> tuple[str, ...]:
        """The genes' names; "gene0" and so on where none were given."""
        return tuple(self._genes)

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
            pairs = zip(self._genes.items(), part, strict=True)
            return {name: gene.label(allele) for (name, gene), allele in pairs}

        return labelled(genes.tolist())

    def encode(self, labels: Mapping[str, Any] | Sequence[Any]) -> Array:
        """The inverse of `decode`."""
        return checks.whole("labels", self._alleles_of(labels))

    def to_json(self) -> dict[str, Any]:
        """The arguments that make this space, as JSON data."""
        genes = [{"name": name, **gene.to_json()} for name, gene in self._genes.items()]
        return {"genes": genes, "chromosomes": self._chromosomes}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Space":
        """The inverse of `to_json`."""
        genes = {gene["name"]: gene["labels"] for gene in data["genes"]}
        return cls(genes, chromosomes=data["chromosomes"])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Space):
            return NotImplemented
        return json_key(self.to_json()) == json_key(other.to_json())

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
        if set(labels) != set(self._genes):
            raise ValueError(f"labels must name the genes {self.names}, not {tuple(labels)}")
        return [gene.allele(labels[name], name) for name, gene in self._genes.items()]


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
