"""A search's rules, locks and verdicts, in the form that the guard's kernels take."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NoReturn

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.bits.hashing import slots_for
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs import freshness, guard
from fastiea.kernels.designs.catalogue import BLOCK, guard_items
from fastiea.kernels.designs.fingerprints import new_multipliers
from fastiea.kernels.designs.rules import FREE, RULES, Guidance, permits
from fastiea.rng import Rng
from fastiea.spaces.callbacks import Callbacks, judged_by, noted
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.designs import filled, free_genes, implied_locks, under_locks
from fastiea.spaces.numbers import Number
from fastiea.spaces.space import Space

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
        self,
        space: Space,
        size: int,
        *,
        repeats: bool = True,
        twins: bool = True,
        given: int = 0,
        max_step: Mapping[str, float] | None = None,
    ) -> None:
        """`twins` may stand in one round, and `given` designs open the first."""
        self.space, length = space, math.prod(space.shape)
        items = space.size if isinstance(space, Catalogue) else 0
        if 0 < items < size:
            raise ValueError(f"a round shows {size} items, but the catalogue has only {items}")
        # Where designs are made to match or pressed into a box, twins would be no accident.
        twins = twins and not (items or space.has_conditions or max_step)
        fresh = freshness.VARIED if twins else freshness.DISTINCT
        self.kernel = guard_items if items else guard.guard_round
        self.arrays = freshness.Guarding(
            _new_rules(space, max_step or {}, given),
            freshness.GUARD.new(
                length=length,
                size=size,
                slots=slots_for(size),
                blocks=-(-items // BLOCK),
                freshness=fresh if repeats else freshness.UNSEEN,
                multipliers=new_multipliers(length),
            ),
            np.zeros((2, 2), np.int64),
        )
        self._rules = parts_of(RULES, self.arrays.rules)
        self._guard = parts_of(freshness.GUARD, self.arrays.guard)
        self._head = self._guard.head
        self.active = False  # whether any design could ever have needed replacing
        self._judged = 0  # at least the number of verdicts in the table
        self._callbacks = Callbacks()
        self._locks: Array | None = None
        reshaped = items or max_step or space.has_conditions or space.has_rounding
        if space.has_rules or reshaped or not repeats:
            self.activate()

    def lock(self, locks: Array | None, *, limits: bool = True) -> None:
        """Put these locks in force. Without `limits`, lift `max_step` until the next round."""
        rules, space = self._rules, self.space
        if locks is not self._locks or (not limits and rules.head["limited"]):
            self.activate()
            rules.locks[:] = FREE if locks is None else implied_locks(space, locks).ravel()
            locked, free = rules.locks != FREE, free_genes(space, locks)
            rules.free[:] = np.argsort(~free, axis=None, kind="stable")
            rules.head["locked"], rules.head["free_genes"] = locks is not None, free.sum()
            rules.firsts[:-LANES] = rules.locks.clip(0)
            rules.widths[:-LANES] = np.where(locked, 1, rules.counts[:-LANES])
            self._locks = locks

    def under_locks(self, design: Array) -> Array:
        """A design under the locks. A gene that comes to apply by them takes its middle allele."""
        return under_locks(self.space, filled(self.space, design), self._locks)

    def set_anchor(self, design: Array | None) -> None:
        """Say which design is the anchor, for a round that was answered with no pick."""
        self._head["anchored"] = design is not None
        self._guard.anchor[:] = 0 if design is None else design.ravel()

    def exempt(self, places: Sequence[int]) -> None:
        """Free the person's own designs in the coming round from `max_step`."""
        self._guard.exempt[list(places)] = True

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
            self.kernel(guard.RECORD, self.arrays, designs, np.array(kept, np.int64), rng)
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
            if broken := self._broken_by(design):
                error = ValueError(f"{name} breaks {broken}")
                error.add_note(f"It is {self.space.decode(design)}.")
                raise error

    def _broken_by(self, design: Array) -> str:
        """Words for the first lock or rule that a design breaks; empty if there is none."""
        space = self.space
        if (changed := under_locks(space, design, self._locks) != design).any():
            return f"a lock, on {', '.join(itertools.compress(space.names, changed.any(0)))}"
        if (labels := space.forbidding(design)) is not None:
            return f"a rule: {labels} is forbidden"
        for name, rule in space.rules.items():
            if not judged_by(name, rule, space.values(design)):
                alone = not isinstance(space.allowed, dict)
                return f"a rule: {getattr(rule, '__name__', name) if alone else name}"
        return ""

    def settle(self, designs: Array, distinct: bool, rng: Rng) -> int:
        """Make a round fit to show, without twins if `distinct`, and give the outcome."""
        wanted = int(self._head["freshness"])
        try:
            self._head["freshness"] = min(wanted, freshness.DISTINCT) if distinct else wanted
            outcome = self.kernel(guard.SETTLE, self.arrays, designs, _NO_PLACES, rng)
        finally:
            self._head["freshness"] = wanted
        if outcome >= guard.TOO_TIGHT:
            self.give_up(outcome)
        return outcome

    def give_up(self, outcome: int) -> NoReturn:
        """Raise the reason why no round could be made."""
        self.raise_failure()
        named = "; ".join(self.space.rules) if isinstance(self.space.allowed, dict) else ""
        causes = {
            f"keeps to the rules{named and f' ({named})'}": self.space.has_rules,
            "keeps to the locks": self._locks is not None,
            "is within max_step": self._rules.head["limited"],
            "is not disliked": (self.arrays.verdicts[1] == freshness.DISLIKED).any(),
        }
        wanted = " and ".join(each for each in causes if causes[each])
        if outcome == guard.TOO_TIGHT and isinstance(self.space, Catalogue):
            raise TooTight(f"too few items are left for a round, if each {wanted}")
        if outcome == guard.TOO_TIGHT:
            raise TooTight(
                f"the rules are too tight to move in: found no other design that {wanted}. Loosen "
                "them, or choose genes that keep to them by construction"
            )
        raise ValueError(f"found no design that {wanted}: there are none, or too few to find")

    def raise_failure(self) -> None:
        """If a rule has raised inside a kernel, raise that here."""
        if not (failed := int(self._rules.head["failed"])):
            return
        error, self._callbacks.error = self._callbacks.error, None
        self._rules.head["failed"] = 0
        if failed < 0 and error:  # Ctrl-C, while the clock was asked
            raise error
        name, rule = [*self.space.rules.items()][failed - 1]
        values = self._rules.values[:-LANES].reshape(self.space.shape).copy()
        if error is None:  # compiled code cannot hand an exception over, so it is repeated
            judged_by(name, rule, values)
            raise RuntimeError(f"the rule `{name}` raised an exception, but not when asked again")
        raise noted(error, name, values)

    def activate(self) -> None:
        """Give the kernels their callbacks. This is put off, since importing cffi is slow."""
        if not self.active:
            self._rules.functions[:] = [
                self._callbacks.rule(each, self.space.shape) for each in self.space.rules.values()
            ]
            self._rules.head["patient"] = self._callbacks.patience()
            self.active = True


def _new_rules(space: Space, max_step: Mapping[str, float], given: int) -> Array:
    """The kernels' `RULES`, with nothing locked."""
    length, decoding = math.prod(space.shape), space.decoding()
    reaches, margins = np.full((2, space.shape[1]), np.nan)
    for name, limit in max_step.items():
        gene, place = space.gene(name), space.place_of(name)
        step = gene.step if isinstance(gene, Number) else 1
        # A continuous gene stays a level inside its limit, as `decode` may round it by that much.
        reaches[place] = limit if step is None else math.floor(limit / step + 1e-6) * step
        margins[place] = 1 if step is None else -0.25

    def by_position(row: Array) -> Array:
        return np.concatenate([*[row] * space.chromosomes, np.ones(LANES)])

    genes = map(space.gene, space.names)
    state = space.state if isinstance(space, Catalogue) else np.empty(0)
    return RULES.new(
        **decoding,
        chromosomes=space.chromosomes,
        given=given,
        allowed=len(space.rules),
        limited=bool(max_step),
        rounded=space.has_rounding,
        catalogue=state.size and state.ctypes.data,
        catalogue_size=state.size,
        alleles=space.alleles,
        kinds=space.kinds,
        locks=FREE,
        free_genes=length,
        free=np.arange(length),
        metric=space.metric,
        counts=(counts := by_position(space.alleles)),
        widths=counts,
        distinct=by_position(np.array([getattr(each, "distinct", each.count) for each in genes])),
        reaches=by_position(reaches),
        margins=by_position(margins),
    )
