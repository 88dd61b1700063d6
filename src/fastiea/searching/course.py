"""The course of a search: what each answer does to the history, and how it is undone."""

import itertools
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import check_algorithm
from fastiea.algorithms.rounds import guard_for
from fastiea.kernels.designs.guard import FINE, RAN_OUT
from fastiea.kernels.steps.round import STEERING, TIES, choose_picks, seek, stream_key
from fastiea.rng import Rng
from fastiea.searching.history import PENDING, SAME, STEERED, TOLD, UNDONE, History, Showing, frozen
from fastiea.searching.replay import Draw, Player
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.designs import checked_designs, under_locks
from fastiea.spaces.guard import SHORTAGES, TooTight
from fastiea.spaces.nearest import nearest_allowed


class _Answer(NamedTuple):
    """An answer, lock or added design that still stands."""

    entry: int  # the place in the history of the showing that it ended
    steps: int  # the draws that had led to that showing
    draw: Draw  # and the last of them


class Course:
    """Takes arguments that are already checked. A call that raises changes nothing."""

    def __init__(self, history: History) -> None:
        algorithm, entries = history.algorithm, history.entries
        check_algorithm(algorithm, history.space)
        self.history = history
        self.answers: list[_Answer] = []
        self._draws = [Draw(anchor=history.initial[0] if len(history.initial) else None)]
        self._guard = guard_for(
            algorithm, history.space, history.initial, history.repeats, history.max_step
        )
        self._verdicts_stale = True
        if any(entry.dislikes for entry in entries):
            self._guard.activate()
        self._rng, self._ties = Rng(0), stream_key(history.key, 0, TIES)
        self._scratch = np.empty(algorithm.picks, np.int64), np.empty(algorithm.size, np.int64)
        if not entries:  # later, the rules may have become stricter
            self._guard.require("initial", history.initial)
        for index, entry in enumerate(entries):
            if entry.status not in (PENDING, UNDONE):
                self._stand(index, *self._draw_after(entry, self._following(index).locks))
        steps, draw = len(self._draws), self._draws[-1]
        self._player = Player(history, self._guard, steps)
        if not entries or entries[-1].status != PENDING:
            rounds = sum(entry.status in (TOLD, SAME) for entry in entries)
            entries.append(self._drawn(rounds + 1, steps, draw))
        elif len(self.pending.designs):
            self._player.play(self._draws, steps, draw)
            self._keep_to_rules()

    @property
    def pending(self) -> Showing:
        """The current round. It has no designs if it has yet to be drawn, or could not be."""
        return self.history.entries[-1]

    def show(self) -> Showing:
        """The current round, marked as shown."""
        pending = self.history.entries[-1]
        if pending.shown_at is None:
            if not len(pending.designs):
                pending = self._drawn_again()
            pending = self.history.entries[-1] = pending.shown_now()
        return pending

    def stream(self, stream: int, index: int) -> Rng:
        """One of the search's own random streams, which is valid until the next is asked for."""
        seek(self._rng._state, stream_key(self.history.key, 0, stream), index)
        return self._rng

    def best_scored(self, scores: Array, dislikes: tuple[int, ...]) -> tuple[int, ...]:
        """The picks that scores make among the designs which are not disliked."""
        chosen, tied = self._scratch
        pending = self.history.entries[-1]
        seek(self._rng._state, self._ties, pending.round)
        if not dislikes:
            choose_picks(scores, chosen, tied, self._rng._state)
            return tuple(chosen.tolist())
        banned = {pending.designs[place].tobytes() for place in dislikes}
        liked = np.flatnonzero([design.tobytes() not in banned for design in pending.designs])
        chosen = chosen[: len(liked)]
        choose_picks(frozen(scores[liked]), chosen, tied, self._rng._state)
        return tuple(liked[chosen].tolist())

    def answer(self, answered: Showing) -> None:
        """End the pending showing with any answer or a skip, and draw the next."""
        steps, draw = self._draw_after(answered, answered.locks)
        round_ = answered.round + (answered.status in (TOLD, SAME))
        try:
            if self._guard.active or answered.dislikes:
                self._refresh_verdicts()
                self._record(answered, None)
            following = self._drawn(round_, steps, draw)
        except BaseException as error:
            self._verdicts_stale = True
            if answered.skipped or not isinstance(error, TooTight):
                raise
            following = Showing(round_, answered.designs[:0], draw.locks)  # `show` will say why
        self._commit(answered, following, steps, draw)

    def observe(self, observed: Showing) -> None:
        """Put an answer from outside before the pending showing."""
        history, entries = self.history, self.history.entries
        if self.pending.shown_at and history.favourite:
            showing, place = history.favourite
            history.favourite = showing + (showing == len(history.showings)), place
        entries.insert(-1, observed)
        self._stand(len(entries) - 2, *self._draw_after(observed, self._draws[-1].locks))
        self._redraw_if_unseen()

    def lock(self, locks: Array | None) -> None:
        """Put new locks in force. A round that nobody has seen is simply drawn again."""
        pending = self.pending
        steps, draw = self._draw_after(pending._replace(status=STEERED), locks)
        if pending.shown_at is None:
            self._steer(self._drawn(pending.round, steps, draw), draw)
            return
        self._player.play(self._draws, steps, draw)  # so that the algorithm hears of them
        following = Showing(pending.round, pending.designs, locks, ran_out=pending.ran_out)
        space, rng = self.history.space, self.stream(STEERING, len(self.answers))
        designs = under_locks(space, pending.designs, locks)
        if not np.array_equal(designs, pending.designs):
            distinct = len(np.unique(pending.designs, axis=0)) == len(designs)
            if space.has_conditions:  # a gene that comes to apply takes a random allele
                random = (rng.random(designs.shape) * space.alleles).astype(np.int64)
                whole = np.where(np.isnan(space.values(pending.designs)), random, pending.designs)
                designs = under_locks(space, whole, locks)
            self._guard.exempt(pending.added)
            following = self._settled(designs, pending.round, draw, distinct, rng)
        added = tuple(k for k in pending.added if np.array_equal(designs[k], pending.designs[k]))
        self._steer(following._replace(added=added).shown_now(), draw)

    def add(self, design: Array, place: int | None) -> None:
        """Put a design at `place` in the pending round; by default, where it is or the last."""
        pending = self.pending
        self._guard.lock(pending.locks)
        self._guard.require("the design", design[None])
        if not len(pending.designs):
            pending = self._drawn_again()
        present = np.flatnonzero((pending.designs == design).all((1, 2))).tolist()
        free = [k for k in range(len(pending.designs)) if k not in pending.added]
        if place is None:
            place = [*present, *reversed(free), *pending.added][0]
        # A copy elsewhere changes places with it, unless that one was added too and twins may be.
        space = self.history.space
        twins = self.history.repeats and not (isinstance(space, Catalogue) or space.has_conditions)
        movable = [k for k in present if k in free or not twins]
        moved = movable[0] if movable and place not in present else place
        designs = pending.designs.copy()
        designs[moved] = designs[place]
        designs[place] = design
        added = *(k for k in pending.added if k not in (place, moved)), place
        following = pending.unanswered()._replace(designs=frozen(designs), added=added)
        self._steer(following, self._draws[-1])

    def undo(self) -> None:
        """Go back to the showing that the last standing answer ended."""
        answer, entries = self.answers.pop(), self.history.entries
        undone = entries[answer.entry]
        entries[answer.entry] = undone._replace(status=UNDONE)
        self._draws[answer.steps - 1 :] = [answer.draw]
        if undone.observed:
            self._redraw_if_unseen()
            return
        entries[-1] = entries[-1].ended(UNDONE)
        order = undone.order if undone.status == STEERED else None
        entries.append(undone.unanswered()._replace(order=order))
        if undone.status != TOLD:  # its state may have been replaced
            self._player.play(self._draws, answer.steps, answer.draw)
        self._verdicts_stale = True
        self._keep_to_rules()

    def standing(self) -> list[Showing]:
        """The showings whose answers have not been undone."""
        return [self.history.entries[answer.entry] for answer in self.answers]

    def best(self) -> Array:
        """The algorithm's guess, or the latest first pick: under the locks, not disliked."""
        space, locks, standing = self.history.space, self.pending.locks, self.standing()
        state = self._player.replay.state_after(self._draws, len(self._draws))
        guess = self.history.algorithm.best_guess(frozen(state.view()))
        self._guard.lock(locks, limits=False)
        self._refresh_verdicts()
        own = (each for each in reversed(standing) if not each.observed)
        picks = (each.designs[place] for each in own for place in each.picks)
        # After "no difference" alone, the starting design is as good as any.
        start = self.history.initial[: any(each.status == SAME for each in standing)]
        for design in itertools.chain(checked_designs("best_guess", space, guess, 1), picks, start):
            wanted = self._guard.under_locks(design)
            found = nearest_allowed(self._guard, wanted, self.pending.designs)
            if found is not None:
                return found
        raise ValueError("there is no design to recommend until one is picked, and not disliked")

    def snapshot(self) -> tuple[Any, ...]:
        """All that `restore` needs."""
        return self.history.copy(), self.answers.copy(), self._draws.copy()

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        """Go back to a snapshot, leaving no trace."""
        history, self.answers, self._draws = snapshot
        vars(self.history).update(vars(history))
        self._verdicts_stale = True

    def _keep_to_rules(self) -> None:
        """Draw the pending round again if it breaks a rule that is stricter than when saved."""
        pending, entries = self.pending, self.history.entries
        self._guard.lock(pending.locks, limits=False)
        if self.history.space.allowed is None or all(map(self._guard.permits, pending.designs)):
            return
        drawn = self._drawn_again()
        designs = drawn.designs.copy()
        self._guard.lock(pending.locks, limits=False)
        added = [k for k in pending.added if self._guard.permits(pending.designs[k])]
        designs[added] = pending.designs[added]
        entries[-1] = pending.ended(UNDONE)
        entries.append(drawn._replace(designs=frozen(designs), added=tuple(added)))

    def _draw_after(self, ended: Showing, locks: Array | None) -> tuple[int, Draw]:
        """The algorithm's steps after an answer, and the draw of the last."""
        steps, draw = len(self._draws), self._draws[-1]
        learns = self.history.algorithm._learns_from_all
        disliked = (ended,) if ended.dislikes else ()
        if ended.status == TOLD:
            return steps + 1, Draw(ended, 0, disliked, locks, ended.designs[ended.picks[0]])
        if ended.status == SAME and learns:
            return steps + 1, Draw(ended, locks=locks, anchor=draw.anchor)
        if ended.observed:
            return steps, draw._replace(observed=(*draw.observed, ended)) if learns else draw
        skips = draw.skips + (ended.status != STEERED)
        return steps, draw._replace(skips=skips, disliked=draw.disliked + disliked, locks=locks)

    def _redraw_if_unseen(self) -> None:
        """After a change to what the learner has observed, put off drawing until it is asked."""
        pending = self.pending
        if self.history.algorithm._learns_from_all and not (pending.shown_at or pending.added):
            self.history.entries[-1] = Showing(pending.round, pending.designs[:0], pending.locks)

    def _following(self, index: int) -> Showing:
        """The search's own showing after this entry, or that entry if there is none."""
        entries = self.history.entries
        later = (entries[k] for k in range(index + 1, len(entries)) if not entries[k].observed)
        return next(later, entries[index])

    def _drawn_again(self) -> Showing:
        return self._drawn(self.pending.round, len(self._draws), self._draws[-1])

    def _drawn(self, round_: int, steps: int, draw: Draw) -> Showing:
        designs = self._player.play(self._draws, steps, draw)
        return self._settled(designs, round_, draw, False, self._player.replay.setup.rng)

    def _settled(
        self, designs: Array, round_: int, draw: Draw, distinct: bool, rng: Rng
    ) -> Showing:
        if not self._guard.active:
            return Showing(round_, frozen(designs), draw.locks)
        self._refresh_verdicts()
        if (outcome := self._guard.settle(designs, distinct, rng)) != FINE:
            warnings.warn(SHORTAGES[outcome], stacklevel=5)
        return Showing(round_, frozen(designs), draw.locks, ran_out=outcome == RAN_OUT)

    def _steer(self, following: Showing, draw: Draw) -> None:
        ended = self.pending.ended(STEERED)
        following = following._replace(order=ended.order)  # the rest of the round stays put
        self._commit(ended, following, len(self._draws), draw)
        self._verdicts_stale = True

    def _commit(self, ended: Showing, following: Showing, steps: int, draw: Draw) -> None:
        self._stand(len(self.history.entries) - 1, steps, draw)
        self.history.entries[-1:] = ended, following

    def _stand(self, entry: int, steps: int, draw: Draw) -> None:
        self.answers.append(_Answer(entry, len(self._draws), self._draws[-1]))
        self._draws[steps - 1 :] = [draw]

    def _refresh_verdicts(self) -> None:
        """After anything but a new answer, give the guard the standing answers again."""
        if self._verdicts_stale:
            self._guard.forget()
            for answer in self.answers:
                ended = self.history.entries[answer.entry]
                self._record(
                    ended, self._following(answer.entry) if ended.status == STEERED else None
                )
            self._verdicts_stale = False

    def _record(self, ended: Showing, steered: Showing | None) -> None:
        """Tell the guard what may not come back after an answer, or after a round was steered."""
        if ended.shown_at and not ended.observed:
            kept: Sequence[int] = (
                (0,) if ended.same else ended.picks
            )  # the first design is the one that stands
            self._guard.record(ended.designs, kept, ended.dislikes, self._rng)
        if steered:  # what stays in the round has yet to be judged
            kept = steered.added if self.history.repeats else range(len(steered.designs))
            self._guard.record(steered.designs, kept, (), self._rng)
