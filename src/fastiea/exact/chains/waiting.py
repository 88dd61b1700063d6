"""The law of the wait until a chain first meets a target, and its quantiles."""

import collections
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea.exact import matrices
from fastiea.exact.chains import elimination
from fastiea.exact.chains.chain import Chain
from fastiea.exact.chains.iteration import AIM, TOLERANCE, ConvergenceError

_SLACK = 1 + 1e-12  # a share that is met exactly must not be missed by rounding
_FIRST_LEAP = 1024  # the steps that are taken one by one, before a quicker way is tried
_MOST_SINGLE_STEPS = 2**20
_QUICKLY_SQUARED = 1500  # states
_PRECISION_BITS = 44  # significant bits of a wait that is found by squaring


class Wait(NamedTuple):
    """The wait after some steps. Both chances are stored, so that a tiny one stays accurate."""

    steps: int
    ended: float  # the chance that a target has been met
    survival: float  # the chance that none has
    law: Array  # of the state, given that none has

    def covers(self, share: float) -> bool:
        """Whether this share of all paths has met a target."""
        if share < 0.5:
            return self.ended * _SLACK >= share
        return self.survival <= (1 - share) * _SLACK

    def after(self, steps: int, law: Array, targets: Array) -> Wait:
        """The wait `steps` later, given the `law` then. Its mass on `targets` has just ended."""
        rest = law * ~targets
        left = float(rest.sum())
        ended = min(self.ended + self.survival * float(law[targets].sum()), 1.0)
        rest /= left or 1
        return Wait(steps=self.steps + steps, ended=ended, survival=self.survival * left, law=rest)


def step_by_step(chain: Chain, start: Array, targets: Array) -> Iterator[Wait]:
    """The wait after no steps, one step, and so on for ever."""
    wait = Wait(steps=0, ended=0.0, survival=1.0, law=start).after(0, start, targets)
    while True:
        yield wait
        wait = wait.after(1, chain.propagate(wait.law) if wait.survival else wait.law, targets)


def quantiles(
    chain: Chain, start: Array, targets: Array, shares: list[float], horizon: float
) -> dict[float, float]:
    """For each share of paths, the steps by which it has met a target, unless over `horizon`."""
    found: dict[float, float] = {}
    previous = start
    for wait in step_by_step(chain, start, targets):
        found |= {share: wait.steps for share in shares if wait.covers(share)}
        shares = [share for share in shares if share not in found]
        if not shares or wait.steps >= horizon:
            break
        if wait.steps >= _FIRST_LEAP and wait.steps.bit_count() == 1:
            settled = abs(wait.law - previous).sum() < AIM
            if leaps := _leap(chain, wait, targets, shares, settled):
                return found | {share: leaps[share] for share in leaps if leaps[share] <= horizon}
        previous = wait.law
    return found


def _leap(
    chain: Chain, wait: Wait, targets: Array, shares: list[float], settled: bool
) -> dict[float, float] | None:
    """The quantiles that lie beyond `wait`; or None if single steps are still the best way."""
    if chain.states > _QUICKLY_SQUARED:
        possible = wait.law > 0
        remaining = float(wait.law[possible] @ chain.hitting_time(targets)[possible])
        hazard = float(chain.propagate(wait.law)[targets].sum())
        # Once the law has settled, each step ends the wait with the same chance. The mean that
        # remains confirms it, since a slow drift of the law would show there.
        if settled and abs(hazard * remaining - 1) < TOLERANCE:
            return {share: _geometric_quantile(wait, hazard, share) for share in shares}
        if chain.states > matrices.DENSE_STATES and wait.steps >= _MOST_SINGLE_STEPS:
            raise ConvergenceError(
                f"the wait has not settled after {wait.steps:,} steps, and the chain is too large "
                "to square; pass a horizon"
            )
        if chain.states > matrices.DENSE_STATES or remaining < 8 * chain.states:
            return None
    return _by_squaring(chain, wait, targets, shares)


def _geometric_quantile(wait: Wait, hazard: float, share: float) -> float:
    # log((1 - share) / survival), in a form that keeps the digits of a tiny share.
    fall = math.log1p((wait.ended - share) / wait.survival)
    return wait.steps + math.ceil(fall / math.log1p(-hazard))


def _by_squaring(
    chain: Chain, wait: Wait, targets: Array, shares: list[float]
) -> dict[float, float]:
    """Double the stride until it passes a quantile, and then bisect."""
    power = chain.matrix
    power[targets] = np.eye(1, chain.states, int(targets.argmax()))
    powers = collections.deque([(1, power)], _PRECISION_BITS)
    found = {}
    for share in sorted(shares):
        while not wait.after(0, wait.law @ power, targets).covers(share):
            if powers[-1][0] > 1e300:
                raise FloatingPointError(elimination.TOO_LONG)
            memory.require(2 * power.nbytes, "squaring the chain")
            power = power @ power
            power /= power.sum(axis=1, keepdims=True)  # or rounding would double each time
            powers.append((2 * powers[-1][0], power))
        short = wait
        for stride, matrix in reversed(powers):
            if not (further := short.after(stride, short.law @ matrix, targets)).covers(share):
                short = further
        found[share] = float(short.steps + powers[0][0])
    return found
