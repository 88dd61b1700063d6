"""The course of a search: what each answer does to the history, and how it is undone."""

import itertools
import warnings
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from fastiea._support.aliases import Array
from fastiea.algorithms.protocol import check_algorithm
from fastiea.kernels.designs.guard import DISLIKED, KEPT, REJECTED
from fastiea.kernels.steps import loop
from fastiea.rng import Rng
from fastiea.searching.history import PENDING, STEERED, TOLD, UNDONE, History, Showing, frozen
from fastiea.searching.replay import Draw, Player
from fastiea.spaces.guard import RAN_OUT, Guard
from fastiea.spaces.nearest import nearest_allowed
from fastiea.spaces.space import checked_designs, under_locks


class _Answer(NamedTuple):
    """An answer, lock or added design that still stands, with all that undoing it restores."""

    entry: int  # the place in the history of the showing that it ended
    draw: Draw
    verdicts: tuple[Array, Array] | None  # the designs that it judged, and their old levels


class Course:
    """Takes arguments that are already checked. A call that raises changes nothing."""

    def __init__(self, history: History) -> None:
        algorithm, entries = history.algorithm, history.entries
        check_algorithm(algorithm, history.space)
        self.history, self._rng, self._draws = history, Rng(0), [Draw()]
        self.answers: list[_Answer] = []
        self._guard = Guard(history.space, algorithm.size, history.repeats)
        if not entries:  # later, the rules may have become stricter
            self._guard.require("initial", history.initial)
        self._scratch = np.empty(algorithm.picks, np.int64), np.empty(algorithm.size, np.int64)
        self._ties = loop.stream_key(history.key, 0, loop.TIES)
        for index, entry in enumerate(entries):
            if entry.status not in (PENDING, UNDONE):
                following = entries[min(index + 1, len(entries) - 1)]
                verdicts = self._judge(entry, following)
                self._stand(index, *self._draw_after(entry, following.locks), verdicts)
        round_, draw = len(self._draws), self._draws[-1]
        self._player = Player(history, self._guard, round_)
        if entries and entries[-1].status == PENDING:
            self._player.play(self._draws, round_, draw)
            self._keep_to_rules()
        else:
            entries.append(self._drawn(round_, draw))

    @property
    def pending(self) -> Showing:
        """The current round, which may not have been asked for yet."""
        return self.history.entries[-1]

    def stream(self, stream: int, index: int) -> Rng:
        """One of the search's own streams, which is valid until the next is asked for."""
        loop.seek(self._rng._state, loop.stream_key(self.history.key, 0, stream), index)
        return self._rng

    def best_scored(self, scores: Array, dislikes: tuple[int, ...]) -> tuple[int, ...]:
        """The picks that scores make among the designs which are not disliked."""
        (chosen, tied), (round_, designs) = self._scratch, self.history.entries[-1][:2]
        loop.seek(self._rng._state, self._ties, round_)
        if not dislikes:
            loop.choose_picks(scores, chosen, tied, self._rng._state)
            return tuple(chosen.tolist())
        banned = {designs[place].tobytes() for place in dislikes}
        liked = np.flatnonzero([design.tobytes() not in banned for design in designs])
        chosen = chosen[: len(liked)]
        loop.choose_picks(frozen(scores[liked]), chosen, tied, self._rng._state)
        return tuple(liked[chosen].tolist())

    def answer(self, answered: Showing) -> None:
        """End the pending showing with picks, dislikes or a skip, and draw the next."""
        round_, draw = self._draw_after(answered, answered.locks)
        verdicts = self._judge(answered, None)
        try:
            following = self._drawn(round_, draw)
        except BaseException:
            self._unjudge(verdicts)
            raise
        self._commit(answered, following, draw, verdicts)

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
            rng = self.stream(loop.STEERING, len(self.answers))
            following = self._settled(designs, round_, draw, True, distinct, rng)
        added = tuple(k for k in pending.added if np.array_equal(designs[k], pending.designs[k]))
        self._steer(following._replace(added=added).shown_now(), draw)

    def add(self, design: Array, place: int | None) -> None:
        """Put a design at `place` in the pending round; by default, where it is or the last."""
        pending = self.pending
        self._guard.lock(pending.locks)
        self._guard.require("the design", design[None])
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
        added = [k for k in pending.added if k not in (place, moved)]
        following = Showing(
            pending.round, frozen(designs), pending.locks, (*added, place), pending.ran_out
        )
        self._steer(following, self._draws[-1])

    def undo(self) -> None:
        """Go back to the showing that the last standing answer ended."""
        answer, entries = self.answers[-1], self.history.entries
        undone = entries[answer.entry]
        if undone.status != TOLD:  # its state was replaced
            self._player.play(self._draws, undone.round, answer.draw)
        self._unjudge(self.answers.pop().verdicts)
        entries[answer.entry], pending = undone._replace(status=UNDONE), entries.pop()
        entries.append(pending._replace(status=UNDONE, answered_at=datetime.now(UTC)))
        entries.append(
            Showing(*undone[:5])._replace(order=undone.order if undone.status == STEERED else None)
        )
        self._draws[undone.round - 1 :] = [answer.draw]
        self._keep_to_rules()

    def standing(self) -> list[Showing]:
        """The showings whose answers have not been undone."""
        return [self.history.entries[answer.entry] for answer in self.answers]

    def best(self) -> Array:
        """The algorithm's guess, or the latest first pick: under the locks, not disliked."""
        state = self._player.replay.state_after(self._draws, len(self._draws))
        guess = self.history.algorithm.best_guess(frozen(state.view()))
        self._guard.lock(self.pending.locks)
        picks = (each.designs[place] for each in reversed(self.standing()) for place in each.picks)
        guesses = checked_designs("best_guess", self.history.space, guess, 1)
        for design in itertools.chain(guesses, picks):
            wanted = under_locks(design, self.pending.locks)
            if self._guard.level_of(wanted) != DISLIKED:
                return nearest_allowed(self._guard, wanted, self.pending.designs)
        raise ValueError("there is no design to recommend until one is picked, and not disliked")

    def snapshot(self) -> tuple[Any, ...]:
        """For `restore`."""
        return self.history.copy(), self.answers.copy(), self._draws.copy()

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        """Go back to a snapshot, leaving no trace."""
        history, answers, self._draws = snapshot
        while len(self.answers) > len(answers) or (
            self.answers and self.answers[-1] is not answers[len(self.answers) - 1]
        ):
            self._unjudge(self.answers.pop().verdicts)
        for answer in answers[len(self.answers) :]:
            self._judge(*history.entries[answer.entry : answer.entry + 2])
        vars(self.history).update(vars(history))
        self.answers = answers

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
        entries[-1] = pending._replace(status=UNDONE, answered_at=datetime.now(UTC))
        entries.append(drawn._replace(designs=frozen(designs), added=tuple(added)))

    def _draw_after(self, ended: Showing, locks: Array | None) -> tuple[int, Draw]:
        """The round that an answer leads to, and its draw."""
        disliked, draw = (ended,) if ended.dislikes else (), self._draws[-1]
        if ended.status == TOLD:
            return ended.round + 1, Draw(ended, 0, disliked, locks)
        skips = draw.skips + (ended.status != STEERED)
        return ended.round, Draw(draw.told, skips, draw.disliked + disliked, locks)

    def _drawn(self, round_: int, draw: Draw) -> Showing:
        designs = self._player.play(self._draws, round_, draw)
        near = round_ > 1 or len(self.history.initial) > 0  # the first round stays uniform
        return self._settled(designs, round_, draw, near, False, self._player.replay.rng)

    def _settled(
        self, designs: Array, round_: int, draw: Draw, near: bool, distinct: bool, rng: Rng
    ) -> Showing:
        ran_out = False
        if self._guard.active:
            anchor = None if draw.told is None else draw.told.designs[draw.told.picks[0]]
            if ran_out := self._guard.settle(designs, anchor, near, distinct, rng):
                warnings.warn(RAN_OUT, stacklevel=5)
        return Showing(round_, frozen(designs), draw.locks, (), ran_out)

    def _steer(self, following: Showing, draw: Draw) -> None:
        ended = self.pending._replace(status=STEERED, answered_at=datetime.now(UTC))
        following = following._replace(order=ended.order)  # the rest of the round stays put
        self._commit(ended, following, draw, self._judge(ended, following))

    def _commit(self, ended: Showing, following: Showing, draw: Draw, verdicts: Any) -> None:
        self._stand(len(self.history.entries) - 1, following.round, draw, verdicts)
        self.history.entries[-1:] = ended, following

    def _stand(self, entry: int, round_: int, draw: Draw, verdicts: Any) -> None:
        self.answers.append(_Answer(entry, self._draws[-1], verdicts))
        self._draws[round_ - 1 :] = [draw]

    def _judge(self, ended: Showing, following: Showing | None) -> tuple[Array, Array] | None:
        """Record what may not come back after an answer, and return what undoes that."""
        if ended.status != STEERED and self.history.repeats and not ended.dislikes:
            return None
        designs, groups = ended.designs, []
        if ended.shown_at and not self.history.repeats:
            groups.append((designs, REJECTED))
        if ended.status == STEERED and following:  # what stays in the round has yet to be judged
            stay = following.designs[: 0 if self.history.repeats else None]
            groups += [(stay, KEPT), (following.designs[list(following.added)], KEPT)]
        groups += [(designs[list(ended.picks)], KEPT), (designs[list(ended.dislikes)], DISLIKED)]
        judged = np.array([design for group, _ in groups for design in group])
        levels = np.array([level for group, level in groups for _ in group])
        return (judged, self._guard.record(judged, levels)) if len(judged) else None

    def _unjudge(self, verdicts: tuple[Array, Array] | None) -> None:
        if verdicts:
            self._guard.record(verdicts[0][::-1], verdicts[1][::-1])
