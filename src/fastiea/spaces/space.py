"""Search spaces."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea._support.json_data import json_key
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.rules import FREE
from fastiea.kernels.designs.scales import SCALE_ROWS, values_of
from fastiea.spaces.genes import Gene, Ordered, Real, gene_from, gene_from_json

MAX_LENGTH = 2**20

Designs: TypeAlias = ArrayLike | Mapping[str, Any] | Sequence[Any]
"""One design or several: alleles, or a dict of labels and values for each chromosome."""


class Space:
    """Designs of `chromosomes` chromosomes, which all have the same genes.

    `genes` is a list of allele counts, or a dict from each gene's name to a `Real`, an `Ordered`,
    a list of unordered labels (values of any JSON type) or a count of those.

    No design is shown in which one chromosome has all the labels of a dict in `forbid`, or for
    whose `values` the function `allowed` returns False.

    >>> import fastiea as fi
    >>> space = fi.Space({"size": fi.Real(8, 72, step=1), "font": ["serif", "sans"]})
    >>> design = space.encode([{"size": 12, "font": "sans"}])
    >>> design.tolist(), space.decode(design)
    ([[4, 1]], [{'size': 12.0, 'font': 'sans'}])
    """

    def __init__(
        self,
        genes: ArrayLike | list[Any] | Mapping[str, Any],
        *,
        chromosomes: int = 1,
        forbid: Iterable[Mapping[str, Any]] = (),
        allowed: Callable[[Array], Any] | None = None,
    ) -> None:
        self._chromosomes = checks.integer("chromosomes", chromosomes)
        if (
            isinstance(genes, Sized)
            and getattr(genes, "shape", True)
            and self._chromosomes * len(genes) > MAX_LENGTH
        ):
            raise ValueError(f"a design has at most {MAX_LENGTH:,} genes in all its chromosomes")
        if isinstance(genes, list) and any(isinstance(each, Ordered | Real) for each in genes):
            genes = {f"gene{k}": gene for k, gene in enumerate(genes)}
        elif not isinstance(genes, Mapping):
            counts = checks.allele_counts("genes", genes).tolist()
            genes = {f"gene{k}": count for k, count in enumerate(counts)}
        if not genes:
            raise ValueError("genes is empty")
        self._genes = {name: gene_from(name, given) for name, given in genes.items()}
        self._alleles = np.array([gene.count for gene in self._genes.values()], np.int64)
        self._kinds = np.array([gene.kind for gene in self._genes.values()], np.int64)
        self._places = {name: place for place, name in enumerate(self._genes)}
        if isinstance(forbid, Mapping):
            raise TypeError(f"forbid must be a list of dicts, such as [{forbid!r}]")
        self._forbidden = [self._combination(each) for each in checks.several("forbid", forbid)]
        if not (allowed is None or callable(allowed)):
            raise TypeError(f"allowed must be a function of a design's values, not {allowed!r}")
        self._allowed = allowed

    @property
    def names(self) -> tuple[str, ...]:
        """The genes' names; "gene0" and so on where none were given."""
        return tuple(self._genes)

    @property
    def alleles(self) -> Array:
        """The number of alleles of each gene, as a new array."""
        return self._alleles.copy()

    @property
    def kinds(self) -> Array:
        """The `Kind` of each gene, as a new array of integers."""
        return self._kinds.copy()

    @property
    def allowed(self) -> Callable[[Array], Any] | None:
        """The rule that is a function, if any."""
        return self._allowed

    @property
    def forbidden_alleles(self) -> list[list[tuple[int, int]]]:
        """Each combination of `forbid`, as pairs of a gene's number and an allele."""
        return [each.copy() for each in self._forbidden]

    @property
    def has_rules(self) -> bool:
        """Whether there is anything in `forbid`, or an `allowed`."""
        return bool(self._forbidden) or self._allowed is not None

    @property
    def has_numbers(self) -> bool:
        """Whether a gene has numeric values, which are not its alleles."""
        return bool(self.scales.size)

    @functools.cached_property
    def scales(self) -> Array:
        """The kernels' table from alleles to values. It is empty if no gene is a `Real`."""
        return _scales_of(list(self._genes.values()), self._chromosomes)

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
        """The number of designs, whether the rules allow them or not."""
        return math.prod(self._alleles.tolist()) ** self._chromosomes

    def values(self, designs: ArrayLike) -> Array:
        """Floats of the same shape: a `Real`'s value, and any other gene's allele."""
        genes = whole_alleles("designs", designs, self.has_numbers)
        rows = np.require(checks.within_alleles("designs", genes, self._alleles), requirements="W")
        values = np.empty(genes.shape)
        values_of(self.scales, rows, values.reshape(rows.shape))
        return values

    def decode(self, design: ArrayLike) -> Any:
        """A dict of labels for each chromosome, in lists nested like the leading axes."""

        def labelled(alleles: list[Any], values: list[Any]) -> Any:
            if isinstance(alleles[0], list):
                return list(map(labelled, alleles, values))
            each = zip(self._genes.items(), alleles, values, strict=True)
            return {name: gene.label(allele, value) for (name, gene), allele, value in each}

        genes = whole_alleles("design", design, self.has_numbers)
        checks.within_alleles("design", genes, self._alleles)
        return labelled(genes.tolist(), self.values(genes).tolist())

    def labels(self, name: str, alleles: ArrayLike) -> list[Any]:
        """The labels of some alleles of one gene."""
        self.place_of(name)
        gene, column = self._genes[name], checks.whole("alleles", alleles).reshape(-1, 1).copy()
        checks.within_alleles("alleles", column, np.array([gene.count]))
        values_of(_scales_of([gene], 1), column, values := np.empty(column.shape))
        return list(map(gene.label, column.ravel().tolist(), values.ravel().tolist()))

    def locate(self, labels: Mapping[str, Any]) -> list[tuple[int, int]]:
        """The number and the allele of each gene that `labels` names."""
        return [
            (self.place_of(name), self._genes[name].allele(label, name))
            for name, label in checks.instance("labels", labels, Mapping).items()
        ]

    def place_of(self, name: str) -> int:
        """A gene's number."""
        if not isinstance(name, str) or name not in self._places:
            raise ValueError(f"there is no gene {name!r}; the genes are {self.names}")
        return self._places[name]

    def encode(self, labels: Mapping[str, Any] | Sequence[Any]) -> Array:
        """The inverse of `decode`."""
        return checks.whole("labels", self._alleles_of(labels))

    def to_json(self) -> dict[str, Any]:
        """The arguments that make this space, as JSON data."""
        genes = [{"name": name, **gene.to_json()} for name, gene in self._genes.items()]
        data: dict[str, Any] = {"genes": genes, "chromosomes": self._chromosomes}
        if self._forbidden:
            data["forbid"] = [self._labels_of(each) for each in self._forbidden]
        return data | ({"allowed": True} if self._allowed is not None else {})

    @classmethod
    def from_json(
        cls, data: Mapping[str, Any], *, allowed: Callable[[Array], Any] | None = None
    ) -> "Space":
        """The inverse of `to_json`. That holds no code, so `allowed` is passed again."""
        genes = {gene["name"]: gene_from_json(gene) for gene in data["genes"]}
        if bool(data.get("allowed")) != (allowed is not None):
            raise ValueError(
                "its space has a rule that is a function; pass that again as allowed="
                if allowed is None
                else "its space has no rule that is a function, so allowed= would change it"
            )
        forbid = data.get("forbid", ())
        return cls(genes, chromosomes=data["chromosomes"], forbid=forbid, allowed=allowed)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Space):
            return NotImplemented
        return (
            json_key(self.to_json()) == json_key(other.to_json()) and self.allowed == other.allowed
        )

    def __hash__(self) -> int:
        return hash((self.names, self.shape))

    def __repr__(self) -> str:
        genes = dict(zip(self.names, self._alleles.tolist(), strict=True))
        return f"<fastiea.Space: {self._chromosomes} x {genes}>"

    def _combination(self, labels: Any) -> list[tuple[int, int]]:
        if not checks.instance("each of forbid", labels, Mapping):
            raise ValueError("a dict in forbid is empty, which would forbid every design")
        terms = sorted(self.locate(labels))
        for name in labels:
            if isinstance(gene := self._genes[name], Real) and gene.step is None:
                raise ValueError(
                    f"forbid would rule out just one of a million levels of {name!r}; for a range "
                    "of values, use allowed="
                )
        return terms

    def _labels_of(self, terms: list[tuple[int, int]]) -> dict[str, Any]:
        names = self.names
        return {names[gene]: self.labels(names[gene], [allele])[0] for gene, allele in terms}

    def _alleles_of(self, labels: Any) -> list[Any]:
        if isinstance(labels, list | tuple):
            return [self._alleles_of(part) for part in labels]
        if not isinstance(labels, Mapping):
            raise TypeError(f"labels must be a dict for each chromosome, not {labels!r}")
        if set(labels) != set(self._genes):
            raise ValueError(f"labels must name the genes {self.names}, not {tuple(labels)}")
        return [gene.allele(labels[name], name) for name, gene in self._genes.items()]


def _scales_of(genes: list[Gene], chromosomes: int) -> Array:
    if not any(isinstance(gene, Real) for gene in genes):
        return np.empty((SCALE_ROWS, 0))
    columns = np.array([gene.scale for gene in genes], float).T
    return np.pad(np.tile(columns, chromosomes), ((0, 0), (0, LANES)), "edge").copy("C")


def whole_alleles(name: str, value: Any, has_numbers: bool, lists: bool = True) -> Array:
    """Int64 alleles. Where genes have numbers, it refuses what could be meant as their values."""
    if has_numbers:
        floats = checks.numeric(name, value).dtype.kind == "f"
        if floats or not (lists or isinstance(_first_leaf(value), np.ndarray)):
            raise TypeError(
                f"{name} is {'floats' if floats else 'a bare list'}, which could mean values or "
                "alleles in this space. Give values by name, as in space.encode({'gene': 50.0}), "
                "or alleles as an integer array"
            )
    return checks.whole(name, value)


def _first_leaf(value: Any) -> Any:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return value


def given_designs(name: str, space: Space, value: Any, most: int) -> Array:
    """`checked_designs` for what a caller wrote: alleles, or dicts of labels and values."""
    if isinstance(_first_leaf(value), Mapping):
        value = space.encode(value)
    elif value is not None:
        value = whole_alleles(name, value, space.has_numbers, lists=False)
    return checked_designs(name, space, value, most)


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


def with_locks(space: Space, locks: Array | None, labels: Any, chromosomes: Any) -> Array | None:
    """New read-only locks, (chromosomes, genes), with FREE for a free gene; or None if all are.

    `labels` maps the genes to lock to their labels, or lists the names of those to unlock.
    """
    if isinstance(labels, Mapping):
        changes = space.locate(labels)
    else:
        changes = [(space.place_of(name), FREE) for name in labels]
    chosen = range(space.chromosomes) if chromosomes is None else chromosomes
    rows = [
        checks.integer("each of chromosomes", each, 0, space.chromosomes - 1)
        for each in (chosen if np.iterable(chosen) else [chosen])
    ]
    if not (changes and rows):
        raise ValueError("name at least one gene and one chromosome")
    new = np.full(space.shape, FREE) if locks is None else locks.copy()
    for gene, allele in changes:
        new[rows, gene] = allele
    new.setflags(write=False)
    return new if (new != FREE).any() else None


def under_locks(designs: Array, locks: Array | None) -> Array:
    """Designs with every locked gene at its allele: a new array, unless nothing is locked."""
    return designs if locks is None else np.where(locks == FREE, designs, locks)


def free_genes(space: Space, locks: Array | None) -> Array:
    """(chromosomes, genes): whether an algorithm may vary each position."""
    return np.ones(space.shape, bool) if locks is None else locks == FREE
