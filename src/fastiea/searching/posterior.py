"""The learner's model, fitted with care to the answers of any search."""

import functools
from typing import NamedTuple

import numpy as np

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea.algorithms.model import new_learner, record_answer
from fastiea.algorithms.prior import Prior
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.learning import queries, sampler
from fastiea.kernels.learning.evidence import observe_dislikes
from fastiea.kernels.learning.model import MODEL, SLIP_CHANCE
from fastiea.kernels.learning.state import LEARNER
from fastiea.kernels.random.elementary import exp_each
from fastiea.rng import Rng
from fastiea.searching.history import Showing
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.guard import Guard
from fastiea.spaces.space import Space

_MEMORY = 500  # answers
_LEAPS = 20
_GENTLE_START, _LATER_STRIDE = 30, 10  # answers: the chains move after each, and then after so many

# Before any answer, the odds that a person does not pick at random. A claim asks for more evidence.
_ODDS_FOR_A_FORECAST, _ODDS_FOR_A_CLAIM = 30.0, 10.0


class Effort(NamedTuple):
    """Runs of the chains, each of a few trajectories: to settle, and then to be sampled."""

    settling: int
    sampling: int


CAREFUL, QUICK = Effort(30, 30), Effort(6, 4)


def evidence_in(showings: list[Showing]) -> list[Showing]:
    """The latest of these showings that say something about a taste."""
    return [each for each in showings if each.picks or each.dislikes or each.same][-_MEMORY:]


class Chains:
    """A learner's state that has been told some answers, one by one."""

    def __init__(self, space: Space, answers: list[Showing], prior: Prior | None, rng: Rng) -> None:
        size = max((len(each.designs) for each in answers), default=1)
        self.space, self.rng = space, rng
        self.state = new_learner(space, size, 2 * len(answers) + 1, prior, searching=False)
        self.parts = parts_of(LEARNER, self.state)
        self.model = parts_of(MODEL, self.parts.model)
        self.foresight = 1.0
        """The Bayes factor of a taste over chance: how well each pick was foreseen, multiplied."""
        sampler.start_chains(self.parts.model, rng)
        self.advance()
        for count, answer in enumerate(answers, 1):
            self._take(answer)
            # Given all the answers at once, chains would stick where they began.
            if count <= _GENTLE_START or not count % _LATER_STRIDE:
                self.advance()

    def advance(self, *, adapting: bool = True, leaps: int = _LEAPS) -> None:
        """Run the chains, which leaves the model's `samples`."""
        sampler.advance_chains(self.parts.model, leaps, adapting, self.rng)

    def utilities(self, samples: Array, designs: Array) -> Array:
        """(designs, samples), in logits. `samples` has rows like those of the model's."""
        memory.require(32 * len(designs) * len(samples) * LANES, "the utilities of the designs")
        rows = np.array(designs.reshape(len(designs), -1), np.int64)
        utilities = np.empty((len(rows), len(samples) * LANES))
        queries.appraise_designs(self.state, samples, rows, utilities)
        return utilities

    def chances(self, samples: Array, designs: Array) -> Array:
        """That each design is picked first, by the mean of the samples."""
        utilities = self.utilities(samples, designs)
        odds = exp_each(utilities - utilities.max(0))
        slips = samples[:, SLIP_CHANCE : SLIP_CHANCE + LANES].ravel()
        return ((1 - slips) * odds / odds.sum(0) + slips / len(designs)).mean(1)

    def _take(self, answer: Showing) -> None:
        designs = answer.designs.copy()
        if answer.picks:
            chances = self.chances(self.model.samples, designs)
            tied = answer.step_scores() == answer.step_scores().max()
            foreseen = chances[tied].mean() * len(designs)
            self.foresight = min(self.foresight * foreseen, 1e100)
            self.parts.pick[:] = designs[answer.picks[0]].ravel()
            self.parts.head["picked"] = True
        if answer.picks or answer.same:
            record_answer(self.parts.model, designs, answer.step_scores())
        if answer.dislikes:
            verdicts = answer.verdicts()
            observe_dislikes(self.parts.model, self.space.alleles, designs, verdicts, self.rng)


class Posterior:
    """Samples of a person's taste, and the chance that they have one at all."""

    def __init__(
        self,
        space: Space,
        answers: list[Showing],
        prior: Prior | None,
        rng: Rng,
        effort: Effort = CAREFUL,
    ) -> None:
        self.space, self.answers = space, answers
        self.chains = chains = Chains(space, answers, prior, rng)
        self.chance_of_a_taste = 1 - 1 / (1 + _ODDS_FOR_A_CLAIM * chains.foresight)
        memory.require(32 * effort.sampling * chains.model.samples.size, "the samples of the taste")
        if isinstance(space, Catalogue) and not any(each.picks for each in answers):
            chains.parts.pick[:] = space.designs[0]
        kept = []
        for run in range(sum(effort)):
            chains.advance(adapting=run < effort.settling)
            if run >= effort.settling:
                if isinstance(space, Catalogue):
                    queries.move_to_items(chains.state, self._unlocked.arrays.rules, rng)
                kept.append(chains.model.samples[2::2].copy())
        self.samples = np.concatenate(kept)
        self._seed = rng.spawn(1)[0].integers(2**32)

    def stream(self) -> Rng:
        """The same stream each time, so that no question depends on those before it."""
        return Rng(self._seed)

    def predict(self, designs: Array) -> Array:
        """The chance that each design is picked first."""
        chances = self.chains.chances(self.samples, designs)
        doubt = 1 / (1 + _ODDS_FOR_A_FORECAST * self.chains.foresight)
        return (1 - doubt) * chances + doubt / len(designs)

    def favourites(self, samples: Array, locks: Array | None = None) -> tuple[Array, Array]:
        """The utility and the levels of each sample's best design, under the rules and `locks`."""
        guard, chains = self._new_guard(locks) if locks is not None else self._unlocked, self.chains
        worths = np.empty(len(samples) * LANES)
        levels = np.empty((len(worths), len(chains.model.positions)))
        state = chains.state.copy()
        queries.find_favourites(state, guard.arrays.rules, samples, worths, levels, self.stream())
        guard.raise_failure()
        return worths, levels

    @functools.cached_property
    def _unlocked(self) -> Guard:
        return self._new_guard(None)

    def _new_guard(self, locks: Array | None) -> Guard:
        guard = Guard(self.space, 1)
        guard.lock(locks)
        return guard
