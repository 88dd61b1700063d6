"""Rudolph's m_ij(h) and m_ss' (section 2.2), in 60-digit decimals that never underflow."""

import decimal
import itertools
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bits = NDArray[np.bool_]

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


def _evaluate(formula: Callable[..., Decimal], axes: str, *arrays: ArrayLike, log: bool) -> Any:
    """Apply `formula` over the leading axes, and round to floats."""

    def one(*args: Any) -> float:
        with decimal.localcontext(_PRECISE):
            value = formula(*args)
            return float(value.ln() if log else value)

    return np.vectorize(one, [float], signature=f"{axes}->()")(*arrays)[()]


def _strings(length: int) -> Bits:
    """All strings, in the paper's order."""
    return np.array(list(itertools.product([False, True], repeat=length)))


def offspring_probability(
    i: ArrayLike, j: ArrayLike, h: ArrayLike, *, chi: float = 0.5, mu: float, log: bool = False
) -> Any:
    """m_ij(h)."""
    strings = (np.asarray(string, bool) for string in (i, j, h))
    return _evaluate(lambda i, j, h: _m(i, j, h, chi, mu), "(l),(l),(l)", *strings, log=log)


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
    before, after = np.atleast_2d(np.asarray(s, bool), np.asarray(t, bool))
    weights = np.ones(before.shape[-2]) if selection is None else selection
    return _evaluate(
        lambda s, t, x: _m_populations(s, t, x, chi, mu),
        "(n,l),(k,l),(n)",
        *(before, after, weights),
        log=log,
    )


def offspring_distribution(
    s: ArrayLike, *, chi: float = 0.5, mu: float, selection: ArrayLike | None = None
) -> NDArray[np.float64]:
    """The probability of every string, for one child."""
    chances = [
        transition_probability(s, h, chi=chi, mu=mu, selection=selection)
        for h in _strings(np.shape(s)[-1])
    ]
    return np.stack(chances, axis=-1)


def transition_matrix(
    *, length: int, size: int, chi: float = 0.5, mu: float, threads: int | None = None
) -> NDArray[np.float64]:
    """M, entry by entry."""
    states = _strings(length * size).reshape(-1, size, length)
    return transition_probability(states[:, None], states[None], chi=chi, mu=mu)
