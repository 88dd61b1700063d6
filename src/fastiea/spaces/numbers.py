"""Genes whose values are numbers. Each lays its levels so that it is uniform in its alleles."""

import abc
import dataclasses
import functools
import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.decoding import SCALE_ROWS, TAIL, Scale, level_of
from fastiea.kernels.designs.kinds import CYCLIC, ORDERED
from fastiea.kernels.random.elementary import log

REAL_LEVELS, FINE_LEVELS = 2**20, 2**32
_ON_STEP = 1e-6  # of a step: how far rounding may move a value
_DEVIATIONS = 5.0  # at which a `Normal` without bounds stops
_LARGEST_LOG_INTEGER = 5 * 10**7  # in steps. Up to here, each has several levels of its own


class Number(abc.ABC):
    """What the genes with numeric values share."""

    low: Any
    high: Any
    step: Any
    cyclic: bool = False

    @property
    def kind(self) -> int:
        """This gene's `Kind`."""
        return CYCLIC if self.cyclic else ORDERED

    @property
    @abc.abstractmethod
    def count(self) -> int:
        """The number of alleles."""

    @property
    @abc.abstractmethod
    def scale(self) -> Scale:
        """How its alleles become values."""

    def label(self, allele: int, value: float) -> Any:
        """The shortest decimal that stands for an allele, whose exact level is `value`."""
        if self.step is not None or value in (self.low, self.high):
            return value
        # No level is wider than this, so it holds at most one shorter decimal than the first tried.
        widest = self.scale.slope * (value if self.scale.log else 1)
        first = -Decimal(self.high - self.low if self.scale.erf_step else widest).adjusted() - 1
        for places in range(first, first + 13):
            decimal = round(value, places)
            if self.low <= decimal <= self.high and round(self._level(decimal)) == allele:
                return decimal + 0.0  # never -0.0
        return value

    def allele(self, label: Any, name: str) -> int:
        """The level nearest to a value. An error calls the gene `name`."""
        value = checks.real(f"the value of {name!r}", label)
        circles = self.cyclic and math.isfinite(value) and not self.scale.log
        if not (circles or self.low - self.slack <= value <= self.high + self.slack):
            raise ValueError(f"gene {name!r} runs from {self.low} to {self.high}, not to {value}")
        if self.step is not None and abs(math.remainder(value - self.low, self.step)) > self.slack:
            raise ValueError(f"gene {name!r} goes in steps of {self.step}, so it is never {value}")
        level = round(self._level(value))
        return level % self.count if self.cyclic else min(max(level, 0), self.count - 1)

    def to_json(self) -> dict[str, Any]:
        """This gene as JSON data, for a save."""
        return {"kind": type(self).__name__.lower(), **dataclasses.asdict(self)}  # type: ignore[call-overload]

    @property
    def slack(self) -> float:
        """How far rounding may move a value off its step. Far from zero, floats are coarser."""
        step, spacing = self.step or 0.0, math.ulp(max(abs(self.low), abs(self.high)))
        return min(_ON_STEP * step + 4 * spacing, step / 4)

    @functools.cached_property
    def _table(self) -> Any:
        return _table_of(self.scale)

    def _level(self, value: float) -> float:
        return level_of(self._table, value)

    def _coerce(self, check: Any, *names: str) -> None:
        for name in names:
            object.__setattr__(self, name, check(name, getattr(self, name)))

    def _check_bounds(self, logarithmic: bool = False) -> None:
        low, high = self.low, self.high
        if not math.isfinite(high - low):
            raise ValueError(f"low, high and their difference must be finite, not {low} and {high}")
        if low >= high:
            raise ValueError(f"low must be less than high, not {low} and {high}")
        if logarithmic and low <= 0:
            raise ValueError(f"with log, low must be above zero, not {low}")


def scale_tables(scales: list[Scale], chromosomes: int) -> dict[str, Any]:
    """The scales of `decoding_parts`. They are left out if every value is its allele."""
    if all(each == Scale(each.last_allele, 0, each.last_allele) for each in scales):
        table = np.empty((SCALE_ROWS, 0))
    else:
        columns = np.tile(np.array(scales, float).T, chromosomes)
        table = np.pad(columns, ((0, 0), (0, LANES)), "edge")
    curved = any(each.log or each.erf_step for each in scales)
    return {"genes": len(scales), "scaled": table.shape[1], "scales": table, "curved": curved}


def _table_of(scale: Scale) -> Any:
    return np.array(scale, float)[:, None].repeat(LANES, 1)


@dataclasses.dataclass(frozen=True)
class Real(Number):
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
        self._coerce(checks.real, "low", "high")
        self._coerce(checks.flag, "log", "cyclic")
        self._check_bounds(self.log)
        if self.step is None:
            return
        self._coerce(checks.real, "step")
        span, step = self.high - self.low, self.step
        if self.log:
            raise ValueError("give log or step, not both; for a list of values, use Ordered")
        if not span / (REAL_LEVELS - 0.5) <= step <= span + self.slack or not step:
            raise ValueError(
                f"step must divide the range into 1 to {REAL_LEVELS - 1:,} parts, not be {step}"
            )
        if self.cyclic and abs(math.remainder(span, step)) > self.slack:
            raise ValueError(f"a cyclic range must be a whole number of steps of {step}")

    @property
    def count(self) -> int:
        if self.step is None:
            return REAL_LEVELS
        return int((self.high - self.low + self.slack) / self.step) + (not self.cyclic)

    @functools.cached_property
    def scale(self) -> Scale:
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
            self.slack if self.step else math.inf
        )
        return Scale(
            last + (not reaches_high), self.low, self.high, offset, slope, divisor, self.log
        )


@dataclasses.dataclass(frozen=True)
class Integer(Number):
    """A whole number from `low` to `high`, in steps of `step`.

    With `log`, it is drawn and moved by ratios: 1 to 10 is as likely as 100 to 1,000.

    >>> import fastiea as fi
    >>> space = fi.Space({"taps": fi.Integer(1, 1024, log=True)})
    >>> space.decode(space.encode({"taps": 48}))
    {'taps': 48}
    """

    low: int
    high: int
    _: dataclasses.KW_ONLY
    log: bool = False
    step: int = 1

    def __post_init__(self) -> None:
        self._coerce(functools.partial(checks.integer, least=-(2**52), most=2**52), "low", "high")
        self._coerce(checks.flag, "log")
        self._check_bounds(self.log)
        self._coerce(functools.partial(checks.integer, most=self.high - self.low), "step")
        if self.log and self.high > _LARGEST_LOG_INTEGER * self.step:
            raise ValueError(f"with log, high is at most {_LARGEST_LOG_INTEGER:,} steps; use Real")
        if self.count > FINE_LEVELS:
            raise ValueError("an Integer has at most 2**32 values; give a step, or use Real")

    @property
    def count(self) -> int:
        return FINE_LEVELS if self.log else self.distinct

    @property
    def distinct(self) -> int:
        """The number of different values."""
        return (self.high - self.low) // self.step + 1

    @functools.cached_property
    def scale(self) -> Scale:
        last, top = self.count - 1, self.high - (self.high - self.low) % self.step
        if not self.log:
            return Scale(last, self.low, top, offset=self.low, slope=self.step)
        offset = log(float(self.low))
        slope = (log(float(top)) - offset) / last
        return Scale(last, self.low, top, offset, slope, log=True, whole_step=self.step)

    def label(self, allele: int, value: float) -> int:
        return int(value)


@dataclasses.dataclass(frozen=True)
class Normal(Number):
    """A number that is likely to lie near `mean`: it is drawn from a normal law.

    A bound that is not given lies five deviations from the mean.

    >>> import fastiea as fi
    >>> space = fi.Space({"gain": fi.Normal(0, 4, low=-12, high=12)})
    >>> space.decode(space.encode({"gain": -2.5}))
    {'gain': -2.5}
    """

    mean: float = 0.0
    deviation: float = 1.0
    _: dataclasses.KW_ONLY
    low: float | None = None
    high: float | None = None

    step = None

    def __post_init__(self) -> None:
        self._coerce(checks.real, "mean", "deviation")
        if not (math.isfinite(self.mean) and 0 < self.deviation < math.inf):
            raise ValueError(
                f"mean must be finite and deviation positive, not {self.mean} and {self.deviation}"
            )
        for name, side in (("low", -_DEVIATIONS), ("high", _DEVIATIONS)):
            if getattr(self, name) is None:
                object.__setattr__(self, name, self.mean + side * self.deviation)
        self._coerce(checks.real, "low", "high")
        self._check_bounds()
        if not self.scale.first_value <= self.mean <= self.scale.last_value:
            raise ValueError(f"mean must lie from low to high, not be {self.mean}")

    @property
    def count(self) -> int:
        return FINE_LEVELS

    @functools.cached_property
    def scale(self) -> Scale:
        bounds: Any = self.low, self.high
        last, sides = self.count - 1, [(each - self.mean) / self.deviation for each in bounds]
        standard = _table_of(Scale(last, 0, 0, erf_step=1))
        low, high = (level_of(standard, min(max(z, -_DEVIATIONS), _DEVIATIONS)) for z in sides)
        below, above = (max((abs(z) - TAIL) / (_DEVIATIONS - TAIL), 1) for z in sides)
        return Scale(last, *bounds)._replace(
            offset=self.mean,
            slope=self.deviation,
            first_erf=low,
            erf_step=(high - low) / last,
            low_stretch=below,
            high_stretch=above,
        )
