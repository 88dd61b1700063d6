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
from fastiea.kernels.designs import freshness, guard
from fastiea.kernels.designs.fingerprints import new_multipliers
from fastiea.kernels.designs.replacing import FIRST_CLOCKED_TRY
from fastiea.kernels.designs.rules import FREE, RULES, Guidance, permits
from fastiea.rng import Rng
from fastiea.spaces.space import Space, free_genes

_PATIENCE_SECONDS = 0.25  # for one design; the search may take up to twice as long to notice
_NO_PLACES = np.empty(0, np.int64)

SHORTAGES = {
    guard.RAN_OUT: "the space has run out of designs that were not shown before, so some are "
    "shown again",
    guard.CRAMPED: "the rules leave so little room that too few new designs were found, so some "
    "are shown again",
}
"""The warning for each outcome of a round that can still be shown."""


class TooTight(ValueError):
    """The rules of a large space leave a round with no choice."""


class Guard:
    """Keeps one search at a time, on one thread, to its rules, locks and verdicts."""

    def __init__(
        self, space: Space, size: int, *, repeats: bool = True, twins: bool = True, given: int = 0
    ) -> None:
        """`twins` may stand in one round, and `given` designs open the first."""
        self.space, length = space, math.prod(space.shape)
        terms = space.forbidden_alleles
        fresh = freshness.VARIED if twins else freshness.DISTINCT
        self.arrays = freshness.Guarding(
            RULES.new(
                chromosomes=space.chromosomes,
                genes=space.shape[1],
                forbidden=len(terms),
                terms=sum(map(len, terms)),
                scaled=space.scales.shape[1],
                alleles=space.alleles,
                kinds=space.kinds,
                locks=FREE,
                free_genes=length,
                free=np.arange(length),
                starts=np.cumsum([0, *map(len, terms)]),
                combinations=np.reshape([term for each in terms for term in each], (-1, 2)),
                scales=space.scales,
            ),
            freshness.GUARD.new(
                length=length,
                size=size,
                slots=slots_for(size),
                freshness=fresh if repeats else freshness.UNSEEN,
                given=given,
                multipliers=new_multipliers(length),
            ),
            np.zeros((2, 2), np.int64),
        )
        self._rules = parts_of(RULES, self.arrays.rules)
        self._head = parts_of(freshness.GUARD, self.arrays.guard).head
        self.active = False  # whether any design could ever have needed replacing
        self._judged = 0  # at least the number of verdicts in the table
        self._callbacks: list[Any] = []
        self._locks: Array | None = None
        self._error: BaseException | None = None
        if space.has_rules or not repeats:
            self.activate()

    def lock(self, locks: Array | None) -> None:
        """Put these locks in force, and no others."""
        if locks is not self._locks:
            self.activate()
            rules, free = self._rules, free_genes(self.space, locks)
            rules.locks[:] = FREE if locks is None else locks.ravel()
            rules.free[:] = np.argsort(~free, axis=None, kind="stable")
            rules.head["locked"], rules.head["free_genes"] = locks is not None, free.sum()
            self._locks = locks

    def guidance(self, rounds: Sequence[tuple[Array, Array]] = ()) -> Guidance:
        """For an algorithm's `steer`, given the designs and verdicts of rounds with dislikes."""
        shown = np.array([designs for designs, _ in rounds], np.int64)
        verdicts = np.array([verdicts for _, verdicts in rounds], np.int64).ravel()
        locks = self._rules.locks.reshape(self.space.shape).copy()
        return Guidance(shown.reshape(-1, *self.space.shape), verdicts, locks, self.arrays.rules)

    def make_room(self, verdicts: int) -> None:
        """Let the table of verdicts take so many more."""
        self._judged += verdicts
        if 2 * self._judged > (old := self.arrays.verdicts).shape[1]:
            self._judged = int(np.count_nonzero(old[1])) + verdicts
            larger = np.zeros((2, slots_for(2 * self._judged)), np.int64)
            freshness.move_verdicts(old, larger)
            self.arrays = self.arrays._replace(verdicts=larger)

    def record(self, shown: Array, kept: Sequence[int], disliked: Sequence[int], rng: Rng) -> None:
        """Record an answer to a round, given the places that were kept and disliked."""
        if disliked or self._head["judged"] or self._head["freshness"] == freshness.UNSEEN:
            self.activate()
            self.make_room(len(shown))
            designs = shown.copy()
            guard.guard_round(guard.RECORD, self.arrays, designs, np.array(kept, np.int64), rng)
            for place in disliked:
                freshness.dislike(self.arrays, designs[place].ravel())

    def forget(self) -> None:
        """Drop every verdict."""
        self.arrays.verdicts[:] = self._judged = self._head["judged"] = 0

    def dislikes(self, design: Array) -> bool:
        """Whether the latest verdict on a design is a dislike."""
        return bool(self._head["judged"]) and freshness.is_disliked(self.arrays, design.flatten())

    def permits(self, design: Array) -> bool:
        """Whether a design keeps to the rules and locks."""
        answer = permits(self.arrays.rules, design.flatten())
        self.raise_failure()
        return answer

    def require(self, name: str, designs: Array) -> None:
        """Refuse designs that were given, if one breaks a rule or a lock."""
        for design in designs:
            if not self.permits(design):
                locks = self._rules.locks
                broken = ((locks != FREE) & (locks != design.ravel())).reshape(design.shape)
                genes = ", ".join(itertools.compress(self.space.names, broken.any(0)))
                error = ValueError(f"{name} breaks a {f'lock, on {genes}' if genes else 'rule'}")
                error.add_note(f"It is {self.space.decode(design)}.")
                raise error

    def settle(self, designs: Array, distinct: bool, rng: Rng) -> int:
        """Make a round fit to show, without twins if `distinct`, and give the outcome."""
        wanted = int(self._head["freshness"])
        try:
            self._head["freshness"] = min(wanted, freshness.DISTINCT) if distinct else wanted
            outcome = guard.guard_round(guard.SETTLE, self.arrays, designs, _NO_PLACES, rng)
        finally:
            self._head["freshness"] = wanted
        if outcome >= guard.TOO_TIGHT:
            self.give_up(outcome)
        return outcome

    def give_up(self, outcome: int) -> NoReturn:
        """Raise the reason why no round could be made."""
        self.raise_failure()
        causes = {
            "keeps to the rules": self.space.has_rules,
            "keeps to the locks": self._locks is not None,
            "is not disliked": (self.arrays.verdicts[1] == freshness.DISLIKED).any(),
        }
        wanted = " and ".join(each for each in causes if causes[each])
        if outcome == guard.TOO_TIGHT:
            raise TooTight(
                f"the rules are too tight to move in: found no other design that {wanted}. Loosen "
                "them, or choose genes that keep to them by construction"
            )
        raise ValueError(f"found no design that {wanted}: there are none, or too few to find")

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

    def activate(self) -> None:
        """Give the kernels their callbacks. This is put off, since importing cffi is slow."""
        if self.active:
            return
        head, allowed, shape = self._rules.head, self.space.allowed, self.space.shape
        if is_jitted(allowed):
            self._callbacks.append(compiled := _compiled_rule(allowed, shape))
            head["allowed"] = compiled.address
        elif allowed is not None:
            head["allowed"] = self._address_of(lambda at: _truth(allowed(_values_at(at, shape))))
        head["patient"] = self._address_of(_Patience())
        self.active = True

    def _address_of(self, function: Callable[[int], int]) -> int:
        def remember(_: Any, error: BaseException, traceback: Any) -> None:
            self._error = error.with_traceback(traceback)

        self._callbacks.append(_ffi().callback("int64_t(int64_t)", function, -1, remember))
        return int(_ffi().cast("intptr_t", self._callbacks[-1]))


class _Patience:
    """Whether to go on trying: asked at `FIRST_CLOCKED_TRY`, and whenever the tries double."""

    def __call__(self, tries: int) -> bool:
        if tries == FIRST_CLOCKED_TRY:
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
