"""A search's rules, locks and verdicts, in the form that the guard's kernels take."""

import functools
import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, cast

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted

from fastiea._support.aliases import Array
from fastiea.kernels.bits.hashing import slots_for
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.designs import guard as kernels
from fastiea.kernels.designs.fingerprints import new_multipliers
from fastiea.kernels.designs.rules import FREE, RULES, Guidance, permits
from fastiea.rng import Rng
from fastiea.spaces.space import Space

_PATIENCE_SECONDS = 0.25  # for one design; the search may take up to twice as long to notice
RAN_OUT = "the space has run out of designs that were not shown before, so some are shown again"


class Guard:
    """For one search at a time, on one thread."""

    def __init__(self, space: Space, size: int, repeats: bool, judged: int = 0) -> None:
        """`judged` is the number of verdicts to make room for."""
        self.space, self._judged, length = space, 0, math.prod(space.shape)
        self._error: BaseException | None = None
        terms = space.forbidden_alleles
        self.arrays = kernels.Guarding(
            RULES.new(
                chromosomes=space.chromosomes,
                genes=space.shape[1],
                forbidden=len(terms),
                terms=sum(map(len, terms)),
                scaled=space.scales.shape[1],
                alleles=space.alleles,
                kinds=space.kinds,
                locks=FREE,
                starts=np.cumsum([0, *map(len, terms)]),
                combinations=np.reshape([term for each in terms for term in each], (-1, 2)),
                scales=space.scales,
            ),
            kernels.GUARD.new(
                length=length,
                size=size,
                slots=slots_for(size),
                freshness=kernels.ANY if repeats else kernels.UNSEEN,
                multipliers=new_multipliers(length),
            ),
            np.zeros((2, slots_for(judged)), np.int64),
        )
        self._rules = parts_of(RULES, self.arrays.rules)
        self._guard = parts_of(kernels.GUARD, self.arrays.guard)
        self.active = False  # whether any design could ever have needed replacing
        self._callbacks: list[Any] = []
        self._locks: Array | None = None
        if space.has_rules or not repeats:
            self._activate()

    def lock(self, locks: Array | None) -> None:
        """Put these locks in force, and no others."""
        if locks is not self._locks:
            self._activate()
            self._rules.locks[:] = FREE if locks is None else locks.ravel()
            self._rules.head["locked"], self._locks = locks is not None, locks

    def guidance(self, rounds: Sequence[tuple[Array, Array]] = ()) -> Guidance:
        """For an algorithm's `steer`, given the designs and verdicts of rounds with dislikes."""
        shown = np.array([designs for designs, _ in rounds], np.int64).reshape(
            -1, *self.space.shape
        )
        verdicts = np.array([verdicts for _, verdicts in rounds], np.int64).ravel()
        locks = self._rules.locks.reshape(self.space.shape).copy()
        return Guidance(shown, verdicts, locks, self.arrays.rules)

    def record(self, designs: Array, levels: Array) -> Array:
        """Give each design its level in turn, and return their old ones."""
        self._activate()
        self._judged += len(designs)
        if 2 * self._judged > (old := self.arrays.verdicts).shape[1]:
            self._judged = int(np.count_nonzero(old[1])) + len(designs)
            larger = np.zeros((2, slots_for(2 * self._judged)), np.int64)
            kernels.move_verdicts(old, larger)
            self.arrays = self.arrays._replace(verdicts=larger)
        levels = np.array(levels, np.int64)
        kernels.record_verdicts(self.arrays, np.array(designs, order="C"), levels)
        return levels

    def level_of(self, design: Array) -> int:
        """The latest verdict on a design."""
        if not self.active:
            return kernels.KEPT
        level = self.record(design[None], np.zeros(1))
        self.record(design[None], level)
        return int(level[0])

    def permits(self, design: Array) -> bool:
        """Whether a design keeps to the rules and locks."""
        answer = permits(self.arrays.rules, design.flatten())
        self.raise_failure()
        return answer

    def require(self, name: str, designs: Array) -> None:
        """That designs which were given keep to the rules and locks."""
        for design in designs:
            if not self.permits(design):
                locks = self._rules.locks
                broken = ((locks != FREE) & (locks != design.ravel())).reshape(design.shape)
                genes = ", ".join(itertools.compress(self.space.names, broken.any(0)))
                error = ValueError(f"{name} breaks a {f'lock, on {genes}' if genes else 'rule'}")
                error.add_note(f"It is {self.space.decode(design)}.")
                raise error

    def settle(
        self, designs: Array, anchor: Array | None, near: bool, distinct: bool, rng: Rng
    ) -> bool:
        """Make a round fit to show, and say whether the space has run out.

        If `distinct`, it avoids twins even in a search with repeats.
        """
        head = self._guard.head
        wanted, head["anchored"] = int(head["freshness"]), anchor is not None
        self._guard.anchor[:] = 0 if anchor is None else anchor.ravel()
        try:
            head["freshness"] = min(wanted, kernels.DISTINCT) if distinct else wanted
            freshness = kernels.settle(self.arrays, designs, near, rng)
        finally:
            head["freshness"] = wanted
        if freshness == kernels.IMPOSSIBLE:
            self.give_up()
        return freshness > wanted

    def give_up(self) -> NoReturn:
        """Raise the reason why no design was found."""
        self.raise_failure()
        causes = {
            "keeps to the rules": self.space.has_rules,
            "keeps to the locks": self._locks is not None,
            "is not disliked": (self.arrays.verdicts[1] == kernels.DISLIKED).any(),
        }
        raise ValueError(
            f"found no design that {' and '.join(each for each in causes if causes[each])}: "
            "there are none, or too few to find"
        )

    def raise_failure(self) -> None:
        """If a rule has raised inside a kernel, raise that here."""
        if not self._rules.head["failed"]:
            return
        error, self._error, self._rules.head["failed"] = self._error, None, False
        values = self._rules.values.reshape(self.space.shape).copy()
        try:
            if error is None:  # compiled code cannot hand an exception over, so it is repeated
                cast(Any, self.space.allowed)(values)
            raise error or RuntimeError("allowed raised an exception, but not when asked again")
        except Exception as raised:
            raised.add_note(f"The space's rule `allowed` was judging {values.tolist()}.")
            raise

    def _activate(self) -> None:
        """Give the kernels their functions. It is put off, since importing cffi takes a while."""
        if self.active:
            return
        head, allowed, shape = self._rules.head, self.space.allowed, self.space.shape
        if is_jitted(allowed):
            self._callbacks.append(compiled := _compiled_rule(allowed, shape))
            head["allowed"] = compiled.address
        elif allowed is not None:
            head["allowed"] = self._address_of(lambda at: _truth(allowed(_values_at(at, shape))))
        head["patient"], self.active = self._address_of(_Patience()), True

    def _address_of(self, function: Callable[[int], int]) -> int:
        def remember(_: Any, error: BaseException, traceback: Any) -> None:
            self._error = error.with_traceback(traceback)

        self._callbacks.append(_ffi().callback("int64_t(int64_t)", function, -1, remember))
        return int(_ffi().cast("intptr_t", self._callbacks[-1]))


class _Patience:
    """Asked at `FIRST_CLOCKED_TRY`, and then whenever they have doubled."""

    def __call__(self, tries: int) -> bool:
        if tries == kernels.FIRST_CLOCKED_TRY:
            self._deadline = time.monotonic() + _PATIENCE_SECONDS
        return time.monotonic() < self._deadline


@functools.cache
def _ffi() -> Any:
    import cffi

    return cffi.FFI()


def _values_at(address: int, shape: tuple[int, int]) -> Array:
    memory = _ffi().buffer(_ffi().cast("double *", address), 8 * shape[0] * shape[1])
    return np.frombuffer(memory).reshape(shape).copy()


def _truth(answer: Any) -> bool:
    if not isinstance(answer, int | np.bool_ | np.integer):
        raise TypeError(f"allowed must return True or False, not {answer!r}")
    return bool(answer)


@functools.lru_cache(maxsize=64)
def _compiled_rule(allowed: Any, shape: tuple[int, int]) -> Any:
    def rule(values: Any) -> int:
        try:
            return 1 if int(allowed(numba.carray(values, shape)) | 0) else 0  # no float has `|`
        except Exception:
            return -1

    try:
        return numba.cfunc(types.int64(types.CPointer(types.float64)))(rule)
    except numba.TypingError as error:
        raise TypeError(
            "an @njit rule must take one design's values, (chromosomes, genes), and return True "
            "or False; Numba's reason is above"
        ) from error
