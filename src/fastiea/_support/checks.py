"""Argument checks. Each returns the value in the form kernels take, or names what is wrong."""

import contextlib
import math
import numbers
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastiea._support.aliases import Array
from fastiea.kernels.bits.packing import first_out_of_range
from fastiea.kernels.random.alias import all_are_weights
from fastiea.kernels.random.splitmix import MAX_CHOICES

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def real(name: str, value: Any) -> float:
    """A real number, which may be NaN or infinite."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None


def number(name: str, value: Any) -> float:
    """A real number other than NaN."""
    if math.isnan(checked := real(name, value)):
        raise ValueError(f"{name} must be a number, not NaN")
    return checked


def probability(name: str, value: Any) -> float:
    """A number in [0, 1]."""
    if type(value) is not float:
        value = real(name, value)
    if not 0.0 <= value <= 1.0:
        raise ValueError(f"{name} must be a probability in [0, 1], not {value}")
    return value


def non_negative(name: str, value: Any) -> float:
    """A finite number >= 0."""
    number = real(name, value)
    if not 0.0 <= number < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {number}")
    return number


def integer(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """An integer in [least, most]."""
    if type(value) is not int:
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        if isinstance(value, bool | np.bool_ | np.ndarray) or not hasattr(value, "__index__"):
            raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
        value = operator.index(value)
    if not least <= value <= most:
        bound = f"at least {least}" if value < least else f"at most {most}"
        raise ValueError(f"{name} must be {bound}, not {value}")
    return value


def array(name: str, value: Any) -> Array:
    """An array of any dtype and shape."""
    if hasattr(value, "mask") and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries")
    try:
        return np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} is ragged: its rows differ in length") from None


def numeric_dtype(name: str, value: Any) -> np.dtype[Any]:
    """The dtype of bools, integers or floats."""
    with contextlib.suppress(TypeError, ValueError):
        if (dtype := np.dtype(value)).kind in "biuf":
            return dtype
    raise TypeError(f"{name} must be bool, an integer or a float, not {value!r}")


def numeric(name: str, value: ArrayLike) -> Array:
    """A non-empty array of bools, integers or floats, with at least one axis."""
    if type(value) is not np.ndarray:
        value = array(name, value)
    if value.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold bools, integers or floats, not {value.dtype}")
    if not value.ndim:
        raise ValueError(f"{name} must be an array, not a single number")
    if not value.size:
        raise ValueError(f"{name} is empty: its shape is {value.shape}")
    return value


def first_where(name: str, values: Array, wrong: Array) -> str:
    """Describe the first entry at which `wrong` holds, such as 'x[1, 4] is 0.5'."""
    at = np.unravel_index(np.argmax(wrong), wrong.shape)
    return f"{name}[{', '.join(map(str, at))}] is {values[at]}"


def whole(name: str, value: ArrayLike) -> Array:
    """An array of whole numbers, as C-contiguous int64. It may share memory with `value`."""
    values = numeric(name, value)
    if values.dtype.kind == "i":
        return np.ascontiguousarray(values, np.int64)
    with np.errstate(invalid="ignore"):
        cast = np.ascontiguousarray(values, np.int64)
    if (wrong := cast != values).any():
        raise ValueError(f"{name} must hold whole numbers, but {first_where(name, values, wrong)}")
    return cast


def allele_counts(name: str, value: ArrayLike) -> Array:
    """A private int64 copy of one allele count per gene."""
    counts = whole(name, value).copy()
    if counts.ndim != 1:
        raise ValueError(f"{name} must list one count per gene, not have shape {counts.shape}")
    if (wrong := (counts < 1) | (counts > MAX_CHOICES)).any():
        found = first_where(name, counts, wrong)
        raise ValueError(f"a gene has from 1 to 2**32 alleles, but {found}")
    return counts


def holds_alleles(dtype: np.dtype[Any], alleles: Array) -> None:
    """Raise ValueError unless `dtype` can hold every allele exactly."""
    if dtype.kind == "f":
        most = 2 ** (np.finfo(dtype).nmant + 1) + 1
    else:
        most = 2 if dtype.kind == "b" else 2 ** (8 * dtype.itemsize - (dtype.kind == "i"))
    if most < MAX_CHOICES and alleles.max() > most:
        raise ValueError(f"dtype {dtype} is too narrow for alleles: a gene has {alleles.max()}")


def unsigned(values: Array) -> Array:
    """The raw bits of an array, so that one kernel serves all dtypes of a width."""
    return values.view(_UNSIGNED[values.itemsize])


def within_alleles(name: str, genes: Array, alleles: Array) -> Array:
    """The rows of `genes`, C-contiguous integers, once each is known to be in range."""
    if genes.shape[-1] != len(alleles):
        raise ValueError(
            f"{name} has {genes.shape[-1]} genes in a row, but there are {len(alleles)} "
            "allele counts"
        )
    rows = genes if genes.ndim == 2 else genes.reshape(-1, len(alleles))
    if first_out_of_range(rows, alleles) >= 0:
        wrong = (genes < 0) | (genes >= alleles)
        last = alleles[np.argmax(wrong) % len(alleles)] - 1
        found = first_where(name, genes, wrong)
        raise ValueError(f"allele out of range: {found}, but that gene runs from 0 to {last}")
    return rows


def selection_weights(value: ArrayLike, size: int) -> Array:
    """One finite weight >= 0 per individual along the last axis, not all zero, as float64."""
    weights = np.ascontiguousarray(numeric("selection", value), np.float64)
    if weights.shape[-1] != size:
        raise ValueError(f"selection has {weights.shape[-1]} weights for {size} individuals")
    if all_are_weights(weights.reshape(-1, size)):
        return weights
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        found = first_where("selection", weights, wrong)
        raise ValueError(f"selection weights must be finite and at least 0, but {found}")
    raise ValueError("selection weights are all zero, so no parent can be drawn")


def flag(name: str, value: Any) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def instance(name: str, value: Any, kind: type) -> Any:
    """An object of a given class."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be an instance of {kind.__name__}, not {value!r}")
    return value


def finite(name: str, value: ArrayLike) -> Array:
    """A private float64 copy of an array of finite numbers."""
    values = np.array(numeric(name, value), np.float64, order="C")
    if not np.isfinite(values).all():
        found = first_where(name, values, ~np.isfinite(values))
        raise ValueError(f"{name} must be finite, but {found}")

    return values


def scores_for(size: int, value: ArrayLike, name: str = "scores") -> Array:
    """One finite score for each design of a round."""
    # For a few plain floats, Python's sum is the quickest check.
    if (
        type(value) is np.ndarray
        and value.shape == (size,)
        and size < 99
        and value.dtype == float
        and math.isfinite(sum(value.tolist()))
    ):
        return value.copy()
    scores = finite(name, value)
    if scores.shape != (size,):
        raise ValueError(
            f"{name} must have shape ({size},), one for each design, not {scores.shape}"
        )
    return scores


def distribution(name: str, value: ArrayLike) -> Array:
    """A private copy of probabilities that sum to 1 along the last axis, up to rounding."""
    given = numeric(name, value)
    chances = finite(name, given)
    if chances.min() < 0:
        found = first_where(name, chances, chances < 0)
        raise ValueError(f"{name} must not be negative, but {found}")

    sums = chances.sum(-1, keepdims=True)
    slack = max(1e-9, 8 * float(np.finfo(given.dtype).eps)) if given.dtype.kind == "f" else 0
    if (wrong := abs(sums - 1) > slack).any():
        at = np.unravel_index(np.argmax(wrong), wrong.shape)
        row = f"[{', '.join(map(str, at[:-1]))}]" if chances.ndim > 1 else ""
        raise ValueError(f"{name}{row} must sum to 1, not {sums[at]}")
    chances /= sums
    return chances


def several(name: str, values: Any) -> list[Any]:
    """The items of anything iterable, other than text."""
    if isinstance(values, str) or not np.iterable(values):
        raise TypeError(f"{name} must be a list, not {values!r}")
    return list(values)


def shape(name: str, value: Any) -> tuple[int, ...]:
    """An array shape, from a sequence of sizes or from a single size."""
    sides = value.tolist() if isinstance(value, np.ndarray) else value
    sides = sides if isinstance(sides, tuple | list) else [sides]
    return tuple([integer(name, side, 0) for side in sides])


def cuts(points: Any, chi: float, length: int) -> int:
    """The number of crossover points, or 0 for uniform crossover."""
    if points is None:
        return 0
    points = integer("points", points)
    if points >= length:
        raise ValueError(
            f"points is {points}, but {length} genes have only {length - 1} gaps to cut"
        )
    if length > MAX_CHOICES:
        raise ValueError(f"points cuts rows of at most 2**32 genes, not {length:,}")
    if chi != 0.5:
        raise ValueError("chi is for uniform crossover: give chi or points, not both")
    return points
