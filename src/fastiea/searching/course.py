"""The course of a search: what each answer does to the history, and how it is undone."""

import itertools
import warnings
from typing import Any, NamedTuple

import numpy as np

from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import check_algorithm
from fastiea.algorithms.rounds import guard_for
from fastiea.kernels.designs.guard import FINE, RAN_OUT
from fastiea.kernels.steps.round import STEERING, TIES, choose_picks, seek, stream_key
from fastiea.rng import Rng
from fastiea.searching.history import PENDING, STEERED, TOLD, UNDONE, History, Showing, frozen
from fastiea.searching.replay import Draw, Player
from fastiea.spaces.guard import SHORTAGES, TooTight
from fastiea.spaces.nearest import nearest_allowed
from fastiea.spaces.space import checked_designs, under_locks


class _Answer(NamedTuple):
    """An answer, lock or added design that still stands."""

    entry: int  # the place in the history of the showing that it ended
    draw: Draw  # how that showing came about


class Course:
    """Takes arguments that are already checked. A call that raises changes nothing."""

    def __init__(self, history: History) -> None:
        algorithm, entries = history.algorithm, history.entries
        check_algorithm(algorithm, history.space)
        self.history = history
        self.answers: list[_Answer] = []
        self._draws = [Draw()]
        self._guard = guard_for(algorithm, history.space, history.initial, history.repeats)
        self._verdicts_stale = True
        if any(entry.dislikes for entry in entries):
            self._guard.activate()
        self._rng, self._ties = Rng(0), stream_key(history.key, 0, TIES)
        self._scratch = np.empty(algorithm.picks, np.int64), np.empty(algorithm.size, np.int64)
        if not entries:  # later, the rules may have become stricter
            self._guard.require("initial", history.initial)
        for index, entry in enumerate(entries):
            if entry.status not in (PENDING, UNDONE):
                following = entries[min(index + 1, len(entries) - 1)]
                self._stand(index, *self._draw_after(entry, following.locks))
        round_, draw = len(self._draws), self._draws[-1]
        self._player = Player(history, self._guard, round_)
        if entries and entries[-1].status == PENDING:
            self._player.play(self._draws, round_, draw)
            self._keep_to_rules()
        else:
            entries.append(self._drawn(round_, draw))

    @property
    def pending(self) -> Showing:
        """The current round. It has no designs if it could not be drawn."""
        return self.history.entries[-1]

    def show(self) -> Showing:
        """The current round, marked as shown."""
        pending = self.history.entries[-1]
        if pending.shown_at is None:
            if not len(pending.designs):
                pending = self._drawn(pending.round, self._draws[-1])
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
        """End the pending showing with picks, dislikes or a skip, and draw the next."""
        round_, draw = self._draw_after(answered, answered.locks)
        try:
            if self._guard.active or answered.dislikes:
                self._refresh_verdicts()
                self._record(answered, None)
            following = self._drawn(round_, draw)
        except BaseException as error:
            self._verdicts_stale = True
            if answered.skipped or not isinstance(error, TooTight):
                raise
            following = Showing(round_, answered.designs[:0], draw.locks)  # `show` will say why
        self._commit(answered, following, draw)

    def lock(self, locks: Array | None) -> None:
        """Put new locks in force. A round that nobody has seen is simply drawn again."""
        pending = self.pending
        round_, draw = self._draw_after(pending._replace(status=STEERED), locks)
        if pending.shown_at is None:
            self._steer(self._drawn(round_, draw), draw)
            return
        self._player.play(self._draws, round_, draw)  # so that the algorithm hears of them
        following = Showing(round_, pending.designs, locks, ran_out=pending.ran_out)
        if not np.array_equal(designs := under_locks(pending.designs, locks), pending.designs):
            distinct = len(np.unique(pending.designs, axis=0)) == len(designs)
            rng = self.stream(STEERING, len(self.answers))
            following = self._settled(designs, round_, draw, distinct, rng)
        added = tuple(k for k in pending.added if np.array_equal(designs[k], pending.designs[k]))
        self._steer(following._replace(added=added).shown_now(), draw)

    def add(self, design: Array, place: int | None) -> None:
        """Put a design at `place` in the pending round; by default, where it is or the last."""
        pending = self.pending
        self._guard.lock(pending.locks)
        self._guard.require("the design", design[None])
        if not len(pending.designs):
            pending = self._drawn(pending.round, self._draws[-1])
        present = np.flatnonzero((pending.designs == design).all((1, 2))).tolist()
        free = [k for k in range(len(pending.designs)) if k not in pending.added]
        if place is None:
            place = [*present, *reversed(free), *pending.added][0]
        # A copy elsewhere changes places with it, unless that one was added too and twins may be.
        movable = [k for k in present if k in free or not self.history.repeats]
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
        entries[-1] = entries[-1].ended(UNDONE)
        order = undone.order if undone.status == STEERED else None
        entries.append(undone.unanswered()._replace(order=order))
        self._draws[undone.round - 1 :] = [answer.draw]
        if undone.status != TOLD:  # its state was replaced
            self._player.play(self._draws, undone.round, answer.draw)
        self._verdicts_stale = True
        self._keep_to_rules()

    def standing(self) -> list[Showing]:
        """The showings whose answers have not been undone."""
        return [self.history.entries[answer.entry] for answer in self.answers]

    def best(self) -> Array:
        """The algorithm's guess, or the latest first pick: under the locks, not disliked."""
        state = self._player.replay.state_after(self._draws, len(self._draws))
        guess = self.history.algorithm.best_guess(frozen(state.view()))
        self._guard.lock(self.pending.locks)
        self._refresh_verdicts()
        picks = (each.designs[place] for each in reversed(self.standing()) for place in each.picks)
        guesses = checked_designs("best_guess", self.history.space, guess, 1)
        for design in itertools.chain(guesses, picks):
            wanted = under_locks(design, self.pending.locks)
            if not self._guard.dislikes(wanted) and (
                len(self.pending.designs) or self._guard.permits(wanted)
            ):
                return nearest_allowed(self._guard, wanted, self.pending.designs)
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
        self._guard.lock(pending.locks)
        if self.history.space.allowed is None or all(map(self._guard.permits, pending.designs)):
            return
        drawn = self._drawn(pending.round, self._draws[-1])
        designs = drawn.designs.copy()
        added = [k for k in pending.added if self._guard.permits(pending.designs[k])]
        designs[added] = pending.designs[added]
        entries[-1] = pending.ended(UNDONE)
        entries.append(drawn._replace(designs=frozen(designs), added=tuple(added)))

    def _draw_after(self, ended: Showing, locks: Array | None) -> tuple[int, Draw]:
        """The round that an answer leads to, and its draw."""
        disliked = (ended,) if ended.dislikes else ()
        if ended.status == TOLD:
            return ended.round + 1, Draw(ended, 0, disliked, locks)
        draw = self._draws[-1]
        skips = draw.skips + (ended.status != STEERED)
        return ended.round, Draw(draw.told, skips, draw.disliked + disliked, locks)

    def _drawn(self, round_: int, draw: Draw) -> Showing:
        designs = self._player.play(self._draws, round_, draw)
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
        self._commit(ended, following, draw)
        self._verdicts_stale = True

    def _commit(self, ended: Showing, following: Showing, draw: Draw) -> None:
        self._stand(len(self.history.entries) - 1, following.round, draw)
        self.history.entries[-1:] = ended, following

    def _stand(self, entry: int, round_: int, draw: Draw) -> None:
        self.answers.append(_Answer(entry, self._draws[-1]))
        self._draws[round_ - 1 :] = [draw]

    def _refresh_verdicts(self) -> None:
        """After anything but a new answer, give the guard the standing answers again."""
        if self._verdicts_stale:
            self._guard.forget()
            for answer in self.answers:
                ended, following = self.history.entries[answer.entry : answer.entry + 2]
                self._record(ended, following if ended.status == STEERED else None)
            self._verdicts_stale = False

    def _record(self, ended: Showing, steered: Showing | None) -> None:
        """Tell the guard what may not come back after an answer, or after a round was steered."""
        if ended.shown_at:
            self._guard.record(ended.designs, ended.picks, ended.dislikes, self._rng)
        if steered:  # what stays in the round has yet to be judged
            kept = steered.added if self.history.repeats else range(len(steered.designs))
            self._guard.record(steered.designs, kept, (), self._rng)
