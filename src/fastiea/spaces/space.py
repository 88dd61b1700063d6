"""Search spaces."""

import functools
import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea._support.json_data import json_key
from fastiea.kernels.designs.decoding import DECODER, Scale, values_of
from fastiea.kernels.designs.kinds import new_metric
from fastiea.spaces.clauses import Clause, clause_from, clause_tables, conditions_from, gene_called
from fastiea.spaces.genes import Gene, Labels, Ordered, gene_from, gene_from_json
from fastiea.spaces.numbers import Number, scale_tables

MAX_LENGTH = 2**20

type Rule = Callable[[Array], Any]
type Rules = Rule | Mapping[str, Rule]


class Space:
    """Designs of some `chromosomes`, given by their names or count, which all have the same genes.

    `genes` is a list of allele counts, or a dict from each gene's name to a `Real`, an `Integer`,
    a `Normal`, an `Ordered`, a list of unordered labels (any JSON values) or a count of those.

    A gene in `only_if` applies only where the genes of its dict have those labels. No design is
    shown in which one chromosome has all the labels of a dict in `forbid`. In both, a list means
    any of its labels. `allowed` is a function of a design's `values`, or a dict of named ones.

    >>> import fastiea as fi
    >>> genes = {"fill": ["flat", "gradient"], "angle": fi.Integer(0, 359)}
    >>> space = fi.Space(genes, only_if={"angle": {"fill": ["gradient"]}})
    >>> design = space.encode([{"fill": "gradient", "angle": 90}])
    >>> design.tolist(), space.decode([[0, 90]])
    ([[1, 90]], [{'fill': 'flat', 'angle': None}])
    """

    def __init__(
        self,
        genes: ArrayLike | list[Any] | Mapping[str, Any],
        *,
        chromosomes: int | Sequence[str] = 1,
        only_if: Mapping[str, Mapping[str, Any]] | None = None,
        forbid: Iterable[Mapping[str, Any]] = (),
        allowed: Rules | None = None,
    ) -> None:
        self._chromosomes = _checked_chromosomes(chromosomes)
        sized = isinstance(genes, Sized) and getattr(genes, "shape", True)
        if sized and len(self._chromosomes) * len(genes) > MAX_LENGTH:  # type: ignore[arg-type]
            raise ValueError(f"a design has at most {MAX_LENGTH:,} genes in all its chromosomes")
        if isinstance(genes, list) and any(isinstance(each, Ordered | Number) for each in genes):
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
        self._conditions = conditions_from(self._genes, only_if)
        if isinstance(forbid, Mapping):
            raise TypeError(f"forbid must be a list of dicts, such as [{forbid!r}]")
        combinations = checks.several("forbid", forbid)
        self._forbidden = [clause_from("forbid", self._genes, each) for each in combinations]
        self._allowed = dict(allowed) or None if isinstance(allowed, Mapping) else allowed
        for name, rule in self.rules.items():
            if not (isinstance(name, str) and callable(rule)):
                raise TypeError(
                    "allowed must be a function of a design's values, or a dict of such functions "
                    f"by name, not {allowed!r}"
                )

    @staticmethod
    def from_items(features: Any) -> Space:
        """A catalogue, whose only designs are the rows of an array or a DataFrame of features.

        >>> import fastiea as fi
        >>> fonts = fi.Space.from_items([[400, 0.0], [700, 0.0], [400, 12.5]])
        >>> design = fonts.encode([{"item": 2}])
        >>> fonts.item_numbers(design), fonts.values(design).tolist()
        (2, [[400.0, 12.5]])
        """
        from fastiea.spaces.catalogue import Catalogue  # which is built on this class

        return Catalogue(features)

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
    def varies(self) -> Array:
        """For each gene, whether it is for an algorithm to vary."""
        return np.ones(len(self._genes), bool)

    @property
    def chromosomes(self) -> int:
        """The number of chromosomes in a design."""
        return len(self._chromosomes)

    @property
    def chromosome_names(self) -> Sequence[str] | range:
        """The chromosomes' names, or else their numbers."""
        return self._chromosomes

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of one design: (chromosomes, genes)."""
        return len(self._chromosomes), len(self._alleles)

    @property
    def size(self) -> int:
        """The number of combinations of alleles, whatever the rules and conditions."""
        return math.prod(self._alleles.tolist()) ** self.chromosomes

    @property
    def allowed(self) -> Rules | None:
        """The rules that are functions, as they were given."""
        return self._allowed.copy() if isinstance(self._allowed, dict) else self._allowed

    @property
    def rules(self) -> dict[str, Rule]:
        """The rules that are functions, by name. One that was given alone is called "allowed"."""
        given: Any = self.allowed
        return {} if given is None else given if isinstance(given, dict) else {"allowed": given}

    @property
    def has_rules(self) -> bool:
        """Whether there is anything in `forbid`, or an `allowed`."""
        return bool(self._forbidden) or self._allowed is not None

    @property
    def has_conditions(self) -> bool:
        """Whether there is anything in `only_if`."""
        return bool(self._conditions)

    @functools.cached_property
    def has_numbers(self) -> bool:
        """Whether a gene has numeric values, which are not its alleles."""
        return any(isinstance(gene, Number) for gene in self._genes.values())

    @functools.cached_property
    def has_rounding(self) -> bool:
        """Whether several alleles of a gene stand for one value, as in a logarithmic `Integer`."""
        return any(gene.scale.whole_step for gene in self._genes.values())

    @functools.cached_property
    def metric(self) -> Array:
        """The kernels' table of distances, from `new_metric`."""
        return new_metric(self._alleles, self._kinds, self.chromosomes)

    def gene(self, name: str) -> Gene:
        """The gene of this name."""
        return gene_called(self._genes, name)

    def place_of(self, name: str) -> int:
        """A gene's number."""
        self.gene(name)
        return self._places[name]

    def chromosome_number(self, chromosome: int | str) -> int:
        """The number of a chromosome, given that or its name."""
        if not isinstance(chromosome, str):
            return checks.integer("each of chromosomes", chromosome, 0, self.chromosomes - 1)
        if isinstance(self._chromosomes, range) or chromosome not in self._chromosomes:
            raise ValueError(f"there is no chromosome {chromosome!r}; they are {self._chromosomes}")
        return self._chromosomes.index(chromosome)

    def values(self, designs: ArrayLike) -> Array:
        """Floats of the same shape: a number's value or a label's allele; NaN if it is absent."""
        genes = whole_alleles("designs", designs, self.has_numbers)
        rows = np.require(checks.within_alleles("designs", genes, self._alleles), requirements="W")
        values = np.empty(genes.shape)
        values_of(self._decoder, rows, values.reshape(rows.shape))
        return values

    def decode(self, design: ArrayLike) -> Any:
        """A dict of labels for each chromosome, in lists nested like the leading axes."""

        def labelled(alleles: list[Any], values: list[Any]) -> Any:
            if isinstance(alleles[0], list):
                return list(map(labelled, alleles, values, strict=True))
            return self._labelled(alleles, values)

        genes = whole_alleles("design", design, self.has_numbers)
        checks.within_alleles("design", genes, self._alleles)
        return labelled(genes.tolist(), self.values(genes).tolist())

    def encode(self, labels: Mapping[str, Any] | Sequence[Any]) -> Array:
        """The inverse of `decode`. A gene that does not apply may be None, or left out."""

        def alleles(part: Any) -> list[Any]:
            if isinstance(part, list | tuple):
                return list(map(alleles, part))
            if not isinstance(part, Mapping):
                raise TypeError(f"labels must be a dict for each chromosome, not {part!r}")
            return self._alleles_of(part)

        return checks.whole("labels", alleles(labels))

    def labels(self, name: str, alleles: ArrayLike) -> list[Any]:
        """The labels of some alleles of one gene."""
        gene, column = self.gene(name), checks.whole("alleles", alleles).reshape(-1, 1).copy()
        checks.within_alleles("alleles", column, np.array([gene.count]))
        decoder = DECODER.new(**scale_tables([gene.scale], 1), **clause_tables({}, [], {}))
        values_of(decoder, column, values := np.empty(column.shape))
        return list(map(gene.label, column.ravel().tolist(), values.ravel().tolist(), strict=True))

    def locate(self, labels: Mapping[str, Any]) -> list[tuple[int, int]]:
        """The number and the allele of each gene that `labels` names."""
        return [
            (self.place_of(name), self._genes[name].allele(label, name))
            for name, label in checks.instance("labels", labels, Mapping).items()
        ]

    def item_numbers(self, designs: ArrayLike) -> Any:
        """In a catalogue, the row of each design; of one design, an int."""
        raise ValueError("only a space from Space.from_items has item numbers")

    def applies(self, name: str, alleles: Mapping[str, int]) -> bool:
        """Whether a gene applies in a chromosome that has these alleles, by name."""
        terms = self._conditions.get(name, {}).items()
        return all(alleles.get(key) in among and self.applies(key, alleles) for key, among in terms)

    def may_apply(self, name: str, alleles: Mapping[str, int]) -> bool:
        """Whether it can apply, given the alleles of just some genes."""
        terms = self._conditions.get(name, {}).items()
        return all(
            alleles.get(key, among[0]) in among and self.may_apply(key, alleles)
            for key, among in terms
        )

    def blanked(self, designs: Array) -> Array:
        """Designs with allele 0 for each gene that does not apply."""
        if not (self._conditions and designs.size):
            return designs
        return np.where(np.isnan(self.values(designs)), 0, designs)

    def proper(self, designs: Array) -> Array:
        """Checked designs in the one form in which a search shows them, so that equals match."""
        for place, (name, gene) in enumerate(self._genes.items()):
            if gene.scale.whole_step and designs.size:
                numbers = self.labels(name, designs[..., place].ravel())
                designs = designs.copy()
                alleles = [gene.allele(each, name) for each in numbers]
                designs[..., place] = np.reshape(alleles, designs.shape[:-1])
        return self.blanked(designs)

    def forbidding(self, design: Array) -> dict[str, Any] | None:
        """The first dict of `forbid` that a chromosome of this design meets, if any."""
        for chromosome in design.tolist():
            alleles = dict(zip(self._genes, chromosome, strict=True))
            for clause in self._forbidden:
                if all(
                    alleles[key] in clause[key] and self.applies(key, alleles) for key in clause
                ):
                    return self._labels_of(clause)
        return None

    def decoding(self, scales: list[Scale] | None = None) -> dict[str, Any]:
        """The sizes and tables of `decoding_parts`, with the genes' own scales or with these."""
        if scales is None:
            return self._decoding
        return self._decoding | scale_tables(scales, self.chromosomes)

    def to_json(self) -> dict[str, Any]:
        """The arguments that make this space, as JSON data."""
        genes = [{"name": name, **gene.to_json()} for name, gene in self._genes.items()]
        named = not isinstance(self._chromosomes, range)
        optional = {
            "only_if": {name: self._labels_of(each) for name, each in self._conditions.items()},
            "forbid": [self._labels_of(each) for each in self._forbidden],
            "allowed": [*self._allowed] if isinstance(self._allowed, dict) else bool(self.rules),
        }
        data = {"genes": genes, "chromosomes": [*self._chromosomes] if named else self.chromosomes}
        return data | {key: value for key, value in optional.items() if value}

    @classmethod
    def from_json(cls, data: Mapping[str, Any], *, allowed: Rules | None = None) -> Space:
        """The inverse of `to_json`. That holds no code, so `allowed` is passed again."""
        if bool(checks.instance("space", data, Mapping).get("allowed")) != (allowed is not None):
            raise ValueError(
                "its space has a rule that is a function; pass that again as allowed="
                if allowed is None
                else "its space has no rule that is a function, so allowed= would change it"
            )
        if isinstance(names := data.get("allowed"), list):
            given = allowed if isinstance(allowed, Mapping) else {}
            if missing := [name for name in names if name not in given]:
                raise ValueError(f"its space has the rules {missing}; pass them again in allowed=")
        if "items" in data:
            from fastiea.spaces.catalogue import catalogue_from_json

            return catalogue_from_json(data["items"])
        return cls(
            {gene["name"]: gene_from_json(gene) for gene in data["genes"]},
            chromosomes=data["chromosomes"],
            only_if=data.get("only_if"),
            forbid=data.get("forbid", ()),
            allowed=allowed,
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Space):
            return NotImplemented
        return self is other or (
            json_key(self.to_json()) == json_key(other.to_json()) and self.allowed == other.allowed
        )

    def __hash__(self) -> int:
        return hash((self.names, self.shape))

    def __repr__(self) -> str:
        genes = dict(zip(self.names, self._alleles.tolist(), strict=True))
        return f"<fastiea.Space: {self.chromosomes} x {genes}>"

    @functools.cached_property
    def _decoding(self) -> dict[str, Any]:
        tables = scale_tables([gene.scale for gene in self._genes.values()], self.chromosomes)
        return tables | clause_tables(self._genes, self._forbidden, self._conditions)

    @functools.cached_property
    def _decoder(self) -> Array:
        return DECODER.new(**self._decoding)

    def _labelled(self, alleles: list[int], values: list[float]) -> dict[str, Any]:
        each = zip(self._genes.items(), alleles, values, strict=True)
        return {
            name: None if math.isnan(value) else gene.label(allele, value)
            for (name, gene), allele, value in each
        }

    def _alleles_of(self, labels: Mapping[str, Any]) -> list[int]:
        if not self._genes.keys() - self._conditions.keys() <= labels.keys() <= self._genes.keys():
            raise ValueError(f"labels must name the genes {self.names}, not {tuple(labels)}")
        given = {name: label for name, label in labels.items() if label is not None}
        alleles = {name: self._genes[name].allele(label, name) for name, label in given.items()}
        for name, gene in self._genes.items():
            if name not in alleles and self.applies(name, alleles):
                if not (name in labels and isinstance(gene, Labels)):  # None may be a label
                    raise ValueError(f"gene {name!r} applies here, so it needs a value")
                alleles[name] = gene.allele(None, name)
        return [alleles[name] if self.applies(name, alleles) else 0 for name in self._genes]

    def _labels_of(self, clause: Clause) -> dict[str, Any]:
        labels = {name: self.labels(name, alleles) for name, alleles in clause.items()}
        for name, each in labels.items():
            gene = self._genes[name]
            while len(each) > 1 and isinstance(gene, Labels) and gene.has(each):
                each.append(each[0])  # or it would be read back as that one label
        return {name: each if len(each) > 1 else each[0] for name, each in labels.items()}


def _checked_chromosomes(given: Any) -> tuple[str, ...] | range:
    if not isinstance(given, list | tuple):
        return range(checks.integer("chromosomes", given, 1, sys.maxsize))
    names = tuple(checks.instance("each name in chromosomes", each, str) for each in given)
    if not names or len(set(names)) < len(names):
        raise ValueError(f"chromosomes must list one or more different names, not {given!r}")
    return names


def whole_alleles(name: str, value: Any, has_numbers: bool, lists: bool = True) -> Array:
    """Int64 alleles. Where genes have numbers, it refuses what could be meant as their values."""
    if has_numbers:
        floats = checks.numeric(name, value).dtype.kind == "f"
        if floats or not (lists or isinstance(first_leaf(value), np.ndarray)):
            raise TypeError(
                f"{name} is {'floats' if floats else 'a bare list'}, which could mean values or "
                "alleles in this space. Give values by name, as in space.encode({'gene': 50.0}), "
                "or alleles as an integer array"
            )
    return checks.whole(name, value)


def first_leaf(value: Any) -> Any:
    """The first thing within nested lists."""
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return value
