"""Rudolph's m_ij(h) and m_ss' (section 2.2), in 60-digit decimals that never underflow."""

import decimal
import functools
import itertools
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bits = NDArray[np.bool_]
Rounding = Callable[[Decimal], Any]

_PRECISE = decimal.Context(prec=60, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def _m_zero(i: Bits, j: Bits, chi: Decimal, mu: Decimal) -> Decimal:
    """m_ij(0)."""
    factors = [
        (1 - mu, ~i & ~j),
        (chi * (1 - mu) + (1 - chi) * mu, ~i & j),
        (chi * mu + (1 - chi) * (1 - mu), i & ~j),
        (mu, i & j),
    ]
    powers = (chance ** int(where.sum()) for chance, where in factors if where.any())
    return math.prod(powers, start=Decimal(1))


def _m(i: Bits, j: Bits, h: Bits, chi: float, mu: float) -> Decimal:
    """m_ij(h)."""
    return _m_zero(i ^ h, j ^ h, Decimal(float(chi)), Decimal(float(mu)))


def _m_populations(s: Bits, t: Bits, selection: NDArray[Any], chi: float, mu: float) -> Decimal:
    """m_ss'."""
    weights = [Decimal(float(weight)) for weight in selection]
    r = [weight / sum(weights) for weight in weights]
    pairs = list(itertools.product(range(len(s)), repeat=2))
    sums = (sum(r[i] * r[j] * _m(s[i], s[j], h, chi, mu) for i, j in pairs) for h in t)
    return Decimal(math.prod(sums))


def _single(value: Decimal) -> float:
    if value and not float(value):
        raise FloatingPointError("the probability underflows to zero; pass log=True")
    return float(value)


def _evaluate(
    formula: Callable[..., Decimal], rounding: Rounding, axes: str, *arrays: ArrayLike
) -> Any:
    """Apply `formula` over the leading axes, and round to floats."""

    def one(*args: Any) -> float:
        with decimal.localcontext(_PRECISE):
            return float(rounding(formula(*args)))

    return np.vectorize(one, [float], signature=f"{axes}->()")(*arrays)[()]


def _transitions(
    s: ArrayLike,
    t: ArrayLike,
    selection: ArrayLike | None,
    chi: float,
    mu: float,
    rounding: Rounding,
) -> Any:
    before, after = np.atleast_2d(np.asarray(s, bool), np.asarray(t, bool))
    weights = np.ones(before.shape[-2]) if selection is None else selection
    formula = functools.partial(_m_populations, chi=chi, mu=mu)
    return _evaluate(formula, rounding, "(n,l),(k,l),(n)", before, after, weights)


def _strings(length: int) -> Bits:
    """All strings, in the paper's order."""
    return np.array(list(itertools.product([False, True], repeat=length)))


def offspring_probability(
    i: ArrayLike, j: ArrayLike, h: ArrayLike, *, chi: float = 0.5, mu: float, log: bool = False
) -> Any:
    """m_ij(h)."""
    strings = (np.asarray(string, bool) for string in (i, j, h))
    formula = functools.partial(_m, chi=chi, mu=mu)
    return _evaluate(formula, Decimal.ln if log else _single, "(l),(l),(l)", *strings)


def transition_probability(
    s: ArrayLike,
    t: ArrayLike,
    *,
    chi: float = 0.5,
    mu: float,
    selection: ArrayLike | None = None,
    log: bool = False,
) -> Any:
    """m_ss'."""
    return _transitions(s, t, selection, chi, mu, Decimal.ln if log else _single)


def offspring_distribution(
    s: ArrayLike, *, chi: float = 0.5, mu: float, selection: ArrayLike | None = None
) -> NDArray[np.float64]:
    """The probability of every string, for one child."""
    return np.stack(
        [_transitions(s, h, selection, chi, mu, float) for h in _strings(np.shape(s)[-1])], -1
    )


def transition_matrix(
    *, length: int, size: int, chi: float = 0.5, mu: float, threads: int | None = None
) -> NDArray[np.float64]:
    """M, entry by entry."""
    states = _strings(length * size).reshape(-1, size, length)
    return _transitions(states[:, None], states[None], None, chi, mu, float)
