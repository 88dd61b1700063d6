"""The kinds of gene. Each maps its alleles, which count from 0, to labels and back."""

import dataclasses
import functools
import math
import numbers
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from fastiea._support import checks
from fastiea._support.json_data import as_json, json_key
from fastiea.kernels.designs.kinds import CYCLIC, ORDERED, UNORDERED
from fastiea.kernels.random.elementary import log

MAX_ALLELES = 2**20
_ON_STEP = 1e-6  # of a step: how far rounding may move a value


class Labels:
    """A gene whose alleles stand for JSON values, or for themselves if only a count is given."""

    kind = UNORDERED

    def __init__(self, labels: Any, name: str) -> None:
        self._labels: Sequence[Any]
        self._alleles: dict[Any, int] | None = None
        if isinstance(labels, int | np.integer):
            count = checks.integer(f"the allele count of {name}", labels, 1, MAX_ALLELES)
            self._labels = range(count)
            return
        if not (isinstance(labels, list | tuple | range | np.ndarray) and np.iterable(labels)):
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

    @property
    def scale(self) -> tuple[float, ...]:
        """This gene's column of a table of scales: the value is the allele."""
        return 0, 1, 1, False, 0, self.count - 1, self.count - 1

    def label(self, allele: int, value: float) -> Any:
        """What an allele, which has this value, stands for."""
        return as_json(self._labels[allele])

    def allele(self, label: Any, name: str) -> int:
        """The allele of a label. An error calls the gene `name`."""
        key: Any = json_key(as_json(label))
        if self._alleles is not None:
            if key in self._alleles:
                return self._alleles[key]
        elif isinstance(key, int | float) and key == int(key) and 0 <= key < self.count:
            return int(key)
        raise ValueError(f"gene {name!r} has no label {label!r}")

    def to_json(self) -> dict[str, Any]:
        """This gene as JSON data, for a save."""
        return {"labels": self.count if self._alleles is None else as_json(self._labels)}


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


@dataclasses.dataclass(frozen=True)
class Real:
    """A number from `low` to `high`: in steps of `step`, or else in 2**20 levels.

    With `log`, the levels have equal ratios. With `cyclic`, `high` is `low` again, as for a hue.

    >>> import fastiea as fi
    >>> space = fi.Space({"hue": fi.Real(0, 360, cyclic=True)})
    >>> space.decode(space.encode({"hue": 370}))
    {'hue': 10.0}
    """

    low: float
    high: float
    _: dataclasses.KW_ONLY
    log: bool = False
    step: float | None = None
    cyclic: bool = False

    def __post_init__(self) -> None:
        for name, check in (
            *dict.fromkeys(("low", "high"), checks.real).items(),
            *dict.fromkeys(("log", "cyclic"), checks.flag).items(),
            ("step", lambda name, step: step if step is None else checks.real(name, step)),
        ):
            object.__setattr__(self, name, check(name, getattr(self, name)))
        low, high, step = self.low, self.high, self.step
        if not math.isfinite(high - low):
            raise ValueError(f"low, high and their difference must be finite, not {low} and {high}")
        if low >= high:
            raise ValueError(f"low must be less than high, not {low} and {high}")
        if self.log and low <= 0:
            raise ValueError(f"with log, low must be above zero, not {low}")
        if step is None:
            return
        if self.log:
            raise ValueError("give log or step, not both; for a list of values, use Ordered")
        if not (high - low) / (MAX_ALLELES - 0.5) <= step <= high - low + self._slack or not step:
            raise ValueError(
                f"step must divide the range into 1 to {MAX_ALLELES - 1:,} parts, not be {step}"
            )
        if self.cyclic and abs(math.remainder(high - low, step)) > self._slack:
            raise ValueError(f"a cyclic range must be a whole number of steps of {step}")

    @property
    def kind(self) -> int:
        """This gene's `Kind`."""
        return CYCLIC if self.cyclic else ORDERED

    @property
    def count(self) -> int:
        """The number of alleles."""
        if self.step is None:
            return MAX_ALLELES
        return int((self.high - self.low + self._slack) / self.step) + (not self.cyclic)

    @functools.cached_property
    def scale(self) -> tuple[float, ...]:
        """This gene's column of a table of scales."""
        last = self.count - 1
        low, high = (log(self.low), log(self.high)) if self.log else (self.low, self.high)
        offset, slope, divisor = low, self.step or (high - low) / (last + self.cyclic), 1
        if self.step is not None:  # in whole numbers where possible, so that 3 steps of 0.1 are 0.3
            start, step = Fraction(repr(low)), Fraction(repr(self.step))
            common = math.lcm(start.denominator, step.denominator)
            if common * Fraction(max(abs(low), abs(high), 1)) < 2**52:
                offset, slope, divisor = int(start * common), int(step * common), common
        # Where `high` is no level, the last one is worked out like the others.
        reaches_high = not self.cyclic and abs((offset + last * slope) / divisor - high) <= (
            self._slack if self.step else math.inf
        )
        return offset, slope, divisor, self.log, self.low, self.high, last + (not reaches_high)

    @property
    def _slack(self) -> float:
        """How far rounding may move a value off its step. Far from zero, floats are coarser."""
        step, spacing = self.step or 0.0, math.ulp(max(abs(self.low), abs(self.high)))
        return min(_ON_STEP * step + 4 * spacing, step / 4)

    def label(self, allele: int, value: float) -> float:
        """The shortest decimal that stands for an allele, whose exact level is `value`."""
        width = self.scale[1] * (value if self.log else 1)
        if self.step is not None or value in (self.low, self.high) or not width:
            return value
        # A level holds at most one multiple of the next power of ten above its width, and always
        # one of the power below.
        places = -Decimal(width).adjusted()
        for decimal in (round(value, places - 1), round(value, places), round(value, places + 1)):
            if self.low <= decimal <= self.high and round(self._level(decimal)) == allele:
                return decimal + 0.0  # never -0.0
        return value

    def allele(self, label: Any, name: str) -> int:
        """The level nearest to a value. An error calls the gene `name`."""
        value = checks.real(f"the value of {name!r}", label)
        circles = self.cyclic and math.isfinite(value) and not self.log
        if not (circles or self.low - self._slack <= value <= self.high + self._slack):
            raise ValueError(f"gene {name!r} runs from {self.low} to {self.high}, not to {value}")
        level = self._level(value)
        if self.step is not None and abs(level - round(level)) * self.step > self._slack:
            raise ValueError(f"gene {name!r} goes in steps of {self.step}, so it is never {value}")
        return round(level) % self.count

    def _level(self, value: float) -> float:
        offset, slope, divisor, *_ = self.scale
        return ((log(value) if self.log else value) * divisor - offset) / slope

    def to_json(self) -> dict[str, Any]:
        """This gene as JSON data, for a save."""
        return {"kind": "real", **dataclasses.asdict(self)}


Gene: TypeAlias = Labels | Real


def gene_from(name: Any, given: Any) -> Gene:
    """The gene that a value of `Space`'s dict stands for."""
    if not isinstance(name, str):
        raise TypeError(f"a gene's name must be a str, not {name!r}")
    if isinstance(given, Ordered | Real):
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
        case "real":
            return Real(**{field.name: data[field.name] for field in dataclasses.fields(Real)})
    raise ValueError(f"there is no kind of gene called {data['kind']!r}")


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
