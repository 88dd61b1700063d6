"""A space whose only designs are given items."""

import base64
import functools
import hashlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support import checks, memory
from fastiea._support.aliases import Array
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.designs.catalogue import BLOCK, CATALOGUE
from fastiea.kernels.designs.decoding import Scale
from fastiea.spaces.numbers import FINE_LEVELS, Integer, Number
from fastiea.spaces.space import Space, whole_alleles

ITEM = "item"
MAX_ITEMS, MAX_FEATURES = 2**24, 2**14


class Feature(Number):
    """The values of one column. Their levels are spaced as they are, but no two share one."""

    step = None

    def __init__(self, column: Array) -> None:
        self._values = np.unique(column)
        self.low, self.high = self._values[[0, -1]].tolist()
        shares = (self._values - self.low) / (self.high - self.low or 1)
        spare = FINE_LEVELS - len(shares)
        self._levels = (shares * spare).round().astype(np.int64) + np.arange(len(shares))

    @property
    def count(self) -> int:
        return FINE_LEVELS

    @functools.cached_property
    def scale(self) -> Scale:
        last = self.count - 1
        return Scale(last, self.low, self.high, self.low, (self.high - self.low) / last or 1)

    def to_json(self) -> dict[str, Any]:
        """Enough to tell it from another column. A save holds the items themselves."""
        return {"kind": "feature", "digest": hashlib.sha256(self._values.tobytes()).hexdigest()}

    def levels_of(self, values: Array) -> Array:
        """The levels of values that the column holds."""
        return self._levels[self._values.searchsorted(values)]

    def label(self, allele: int, value: float) -> float:
        """The nearest value that an item has."""
        return float(self._values[_nearest(self._levels, allele)])

    def allele(self, label: Any, name: str) -> int:
        value = checks.real(f"the value of {name!r}", label)
        place = _nearest(self._values, value)
        if not math.isclose(self._values[place], value, rel_tol=1e-12):  # as a file may round it
            raise ValueError(f"no item has {value} for {name!r}")
        return int(self._levels[place])


def _nearest(ascending: Array, wanted: float) -> int:
    first = max(int(ascending.searchsorted(wanted)) - 1, 0)
    return first + int(abs(ascending[first : first + 2] - wanted).argmin())


class Catalogue(Space):
    """A gene for each feature, and a last one, "item", which holds the row's number."""

    def __init__(self, features: Any, names: list[str] | None = None) -> None:
        names, self.features = _checked_features(features, names)
        self.features.setflags(write=False)
        self._columns = list(map(Feature, self.features.T))
        genes: dict[str, Number] = dict(zip(names, self._columns, strict=True))
        super().__init__(genes | {ITEM: Integer(0, len(self.features) - 1)})

    @property
    def varies(self) -> Array:
        return np.array([*(each.low < each.high for each in self._columns), False])

    @property
    def size(self) -> int:
        return len(self.features)

    @functools.cached_property
    def state(self) -> Array:
        """The kernels' `CATALOGUE`."""
        items, features = self.features.shape
        blocks = -(-items // BLOCK)
        state = CATALOGUE.new(items=items, features=features, blocks=blocks, values=self.features)
        parts = parts_of(CATALOGUE, state)
        levels = parts.designs[:, :-1]
        for place, column in enumerate(self._columns):
            levels[:, place] = column.levels_of(self.features[:, place])
        parts.designs[:, -1] = np.arange(items)
        deviations = levels.std(0)
        parts.units[:] = (deviations > 0) / np.maximum(deviations, 1e-300)
        padded = np.pad(
            (levels * parts.units).astype(np.float32), ((0, -items % BLOCK), (0, 0)), "edge"
        )
        by_feature = padded.reshape(blocks, BLOCK, features).swapaxes(1, 2)
        parts.coordinates.view(np.float32)[:] = by_feature.reshape(blocks, -1)
        return state

    @property
    def designs(self) -> Array:
        """(items, genes): the design of each item."""
        return parts_of(CATALOGUE, self.state).designs

    @functools.cached_property
    def moments(self) -> tuple[Array, Array]:
        """The mean and the deviation of each gene's alleles, over the items."""
        return self.designs.mean(0), self.designs.std(0)

    def item_numbers(self, designs: ArrayLike) -> Any:
        genes = whole_alleles("designs", designs, True)
        numbers = self._items_of(genes).reshape(genes.shape[:-2])
        return numbers if numbers.ndim else int(numbers)

    def values(self, designs: ArrayLike) -> Array:
        return self.features[self._items_of(whole_alleles("designs", designs, True))].copy()

    def proper(self, designs: Array) -> Array:
        if designs.size:
            self._items_of(designs)
        return designs

    def to_json(self) -> dict[str, Any]:
        return {"items": {"features": [*self.names[:-1]], "float64": self._encoded}}

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalogue, (self.features, [*self.names[:-1]])

    def __repr__(self) -> str:
        return "<fastiea.Space: {:,} items of {:,} features>".format(*self.features.shape)

    @functools.cached_property
    def _encoded(self) -> str:
        return base64.b64encode(self.features.astype("<f8").tobytes()).decode()

    def _items_of(self, genes: Array) -> Array:
        checks.within_alleles("designs", genes, self.alleles)
        items = genes[..., -1]
        if (self.designs[items] != genes).any():
            raise ValueError(
                f"a design is not one of the items; make it with encode({{'{ITEM}': row}})"
            )
        return items.copy()

    def _labelled(self, alleles: list[int], values: list[float]) -> dict[str, Any]:
        return dict(zip(self.names, [*values, alleles[-1]], strict=True))

    def _alleles_of(self, labels: Mapping[str, Any]) -> list[int]:
        if ITEM not in labels and labels.keys() != set(self.names[:-1]):
            raise ValueError(f"labels must name the {ITEM!r}, or else all of {self.names[:-1]}")
        places, alleles = np.transpose(self.locate(labels))
        among = (
            self.designs[alleles[places == len(self.names) - 1]] if ITEM in labels else self.designs
        )
        if not len(matches := among[(among[:, places] == alleles).all(1)]):
            raise ValueError(f"no item has {dict(labels)}")
        return matches[0].tolist()


def catalogue_from_json(data: Mapping[str, Any]) -> Catalogue:
    """The inverse of `Catalogue.to_json`."""
    names = checks.instance("features", data["features"], list)
    numbers = np.frombuffer(base64.b64decode(data["float64"], validate=True), "<f8")
    return Catalogue(numbers.reshape(-1, len(names)), names)


def _checked_features(given: Any, names: list[str] | None) -> tuple[list[str], Array]:
    """The features' names, and a private float64 copy of them."""
    shape = getattr(given, "shape", None) or checks.array("features", given).shape
    if len(shape) != 2 or not (2 <= shape[0] <= MAX_ITEMS and 1 <= shape[1] <= MAX_FEATURES):
        raise ValueError(
            f"features must have a row for each of 2 to {MAX_ITEMS:,} items, and 1 to "
            f"{MAX_FEATURES:,} columns, not shape {shape}"
        )
    memory.require(80 * shape[0] * shape[1], "the catalogue")
    names = names or [*map(str, getattr(given, "columns", (f"gene{k}" for k in range(shape[1]))))]
    if len({*names, ITEM}) <= len(names):
        raise ValueError(f"the features need different names, other than {ITEM!r}, not {names}")
    cells = checks.array("features", given)
    rows = getattr(given, "index", None) if hasattr(given, "columns") else None

    def refusal(row: int, column: int) -> ValueError:
        return ValueError(
            f"features must be numbers within 1e300 of zero, but row "
            f"{row if rows is None else rows[row]} has "
            f"{np.asarray(given, object)[row, column]!r} in column {names[column]!r}"
        )

    if cells.dtype.kind not in "biuf":
        for (row, column), cell in np.ndenumerate(np.asarray(given, object)):
            if not isinstance(cell, int | float | np.integer | np.floating | np.bool_):
                raise refusal(row, column)
    features = np.array(cells, np.float64, order="C")
    if not (finite := abs(features) <= 1e300).all():
        raise refusal(*np.argwhere(~finite)[0])
    return names, features
