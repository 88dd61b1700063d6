"""Chains too large to eliminate: GMRES, with an error bound computed from the residual."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from fastiea._support.aliases import Array
from fastiea.exact.matrices import Transitions

TOLERANCE = 1e-6
AIM = 1e-9
_ROUNDING = 2e-15  # of one product with the matrix, relative to the vector
_KRYLOV, _ATTEMPTS = 120, 4


class ConvergenceError(ArithmeticError):
    """An iteration could not bring its error bound below 1e-6."""


def _refine(
    apply: Callable[[Array], Array],
    rhs: Array,
    scale: Array,
    error: Callable[[Array, Array], float],
    aim: float,
    attempts: int = _ATTEMPTS,
) -> tuple[Array, float]:
    """Solve apply(x) = rhs until error(x, residual) is below `aim` or stops falling."""
    operator = LinearOperator((len(rhs),) * 2, lambda y: apply(y * scale), dtype=float)
    x, residual, bound = np.zeros(len(rhs)), rhs, np.inf
    for _ in range(attempts):
        rtol = max(aim / min(bound, 1) / 30, 1e-13)
        step, _ = gmres(operator, residual, rtol=rtol, restart=_KRYLOV, maxiter=1)

        tried = x + step * scale
        new_residual = rhs - apply(tried)
        if not (new_bound := error(tried, new_residual)) < bound:
            break
        x, residual, bound = tried, new_residual, new_bound
        if bound < aim:
            break
    return x, bound


def _jacobi(transitions: Transitions) -> Array:
    return 1 / np.maximum(1 - transitions.entries(np.arange(transitions.shape[0])), 1e-12)


def _transient(
    transitions: Transitions,
    inside: Array,
    gain: Array,
    unit: Array | float,
    aim: float,
    attempts: int = _ATTEMPTS,
) -> tuple[Array, float]:
    """Solve x = P x + gain on the `inside` states, and bound the largest residual in `unit`s."""

    def apply(x: Array) -> Array:
        return (x - transitions.backward(x * inside)) * inside

    def error(x: Array, residual: Array) -> float:
        return float(((abs(residual) + _ROUNDING * abs(x).max()) / unit).max())

    return _refine(apply, gain * inside, _jacobi(transitions), error, aim, attempts)


def check_bound(what: str, bound: float) -> None:
    """Raise unless an error bound is good enough."""
    if not bound <= TOLERANCE:
        raise ConvergenceError(
            f"the iteration for {what} did not converge: its error bound is {bound:.1e}, above "
            f"{TOLERANCE}. The chain mixes too slowly to iterate, and is too large to eliminate"
        )


def _longest_stay(transitions: Transitions, inside: Array) -> float:
    """An upper bound on the expected steps to leave `inside`, from any state."""
    times, residual = _transient(transitions, inside, np.ones(len(inside)), 1.0, 0.3)
    return float(times.max() / (1 - residual)) if residual < 1 else np.inf


def expected_gains(
    transitions: Transitions,
    inside: Array,
    gain: Array,
    aim: float = AIM / 2,
    attempts: int = _ATTEMPTS,
) -> tuple[Array, float]:
    """The expected sum of a positive `gain` until `inside` is left, and its error bound.

    (I - Q)^-1 has no negative entry and maps the gain to the answer, so the largest residual,
    relative to the gain, bounds the relative error in every state.
    """
    return _transient(transitions, inside, gain, np.where(inside, gain, np.inf), aim, attempts)


def hitting_chances(transitions: Transitions, inside: Array, at_once: Array) -> tuple[Array, float]:
    """Hitting probabilities, from one-step ones, and their error bound: residual times stay."""
    stay = _longest_stay(transitions, inside)
    if not stay * _ROUNDING <= TOLERANCE:
        return at_once, stay * _ROUNDING
    chances, residual = _transient(transitions, inside, at_once, 1.0, AIM / stay)
    return chances.clip(0, 1), stay * residual


def stationary_law(transitions: Transitions, inverted: Array | None) -> tuple[Array, float]:
    """The one stationary law, and its error bound: relative, if some entries are to be `inverted`.

    By Poisson's equation, its error in total variation is at most the residual's 1-norm times the
    longest expected time to reach any one state. If that time is finite, the law is unique.
    """
    uniform = np.full(transitions.shape[0], 1 / transitions.shape[0])

    def apply(x: Array) -> Array:
        return x - transitions.forward(x) + uniform * x.sum()

    def error(x: Array, residual: Array) -> float:
        return float(abs(residual).sum())

    law = _refine(apply, uniform, _jacobi(transitions), error, 1e-13)[0].clip(0)
    law /= max(law.sum(), 1e-300)
    residual = abs(transitions.forward(law) - law).sum() + abs(law.sum() - 1) + _ROUNDING
    bound = residual * _longest_stay(transitions, np.arange(len(law)) != law.argmax())
    if inverted is not None:
        bound = float(bound) / max(float(law[inverted].min()), 1e-300)
    return law, bound
