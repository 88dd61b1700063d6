"""Joining an algorithm and a guard into the stages and setup of `kernels.steps.round`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from fastiea._support.aliases import Array
from fastiea.algorithms import CAPM, Algorithm, PreferenceLearner, is_built_in
from fastiea.kernels.designs.guard import unguarded
from fastiea.kernels.steps.learner import learner_guess
from fastiea.kernels.steps.round import BAD_DESIGNS, Setup, Stages, keep_pick, keep_round
from fastiea.rng import Rng
from fastiea.spaces.designs import checked_designs
from fastiea.spaces.guard import Guard
from fastiea.spaces.nearest import nearest_allowed
from fastiea.spaces.space import Space


def guard_for(
    algorithm: Algorithm, space: Space, initial: Array, repeats: bool, max_step: dict[str, float]
) -> Guard:
    """The guard of one search."""
    twins = not algorithm._shows_no_twins
    guard = Guard(
        space, algorithm.size, repeats=repeats, twins=twins, given=len(initial), max_step=max_step
    )
    if not twins and not isinstance(algorithm, CAPM):  # which removes a plain space's clones itself
        guard.activate()
    return guard


def stages_of(algorithm: Algorithm, guard: Guard, compiled: bool = False) -> Stages:
    """The functions of a round, for Python to call unless they are to be `compiled`."""
    own = algorithm.start, algorithm.step, algorithm.steer
    checked = own if compiled or is_built_in(algorithm) else map(_in_place, own)
    start, step, steer = checked
    guess: Callable[[Array, Array], None] = learner_guess if has_guess(algorithm) else keep_pick
    if has_python_guess(algorithm):
        guess = functools.partial(_python_guess, algorithm, guard)
    return Stages(start, step, steer, guard.kernel if guard.active else unguarded, guess)


def has_guess(algorithm: Algorithm) -> bool:
    """Whether it may recommend another design than the latest first pick."""
    return type(algorithm).best_guess is not Algorithm.best_guess


def has_python_guess(algorithm: Algorithm) -> bool:
    """Whether that takes a `best_guess` which compiled code cannot call."""
    return has_guess(algorithm) and type(algorithm).best_guess is not PreferenceLearner.best_guess


def _python_guess(algorithm: Algorithm, guard: Guard, state: Array, design: Array) -> None:
    view = state.view()
    view.setflags(write=False)
    for guess in checked_designs("best_guess", guard.space, algorithm.best_guess(view), 1):
        found = nearest_allowed(guard, guard.under_locks(guess), design[None])
        design[:] = design if found is None else found


def setup_of(algorithm: Algorithm, guard: Guard, initial: Array) -> Setup:
    """A setup for one thread. It must be made again whenever the guard's arrays change."""
    space, trusted = guard.space, is_built_in(algorithm)
    rows = 0 if trusted else algorithm.size * space.chromosomes
    return Setup(
        steered=algorithm.steer is not keep_round,
        guarded=guard.active,
        trusted=trusted,
        alleles=space.alleles,
        lent_alleles=space.alleles,
        limits=np.tile(space.alleles - 1, rows),
        initial=initial,
        step_extras=(space.kinds,) if _takes_kinds(algorithm.step) else (),
        guarding=guard.arrays,
        rng=Rng(0),
    )


def raise_fault(outcome: int, algorithm: Algorithm, guard: Guard, where: str) -> NoReturn:
    """Raise the error that stands for a round's outcome."""
    if outcome == BAD_DESIGNS:
        name = type(algorithm).__name__
        raise ValueError(f"{name} made a design with an allele out of range {where}")
    guard.give_up(outcome)


@functools.lru_cache(maxsize=64)
def _takes_kinds(step: Callable[..., Any]) -> bool:
    return [*inspect.signature(getattr(step, "py_func", step)).parameters][6:7] == ["kinds"]


@functools.lru_cache(maxsize=64)
def _in_place(function: Callable[..., Any]) -> Callable[..., None]:
    """Wrap an algorithm's function so that returning a round, which would be dropped, raises."""

    def call(*args: Any) -> None:
        if function(*args) is not None:
            raise TypeError(f"{function.__name__} must overwrite shown in place, and return None")

    return call
