"""Many people's searches, pooled: what they share, and how they differ."""

import functools
from collections.abc import Iterable, Mapping
from statistics import NormalDist
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.algorithms.model import centres_of
from fastiea.algorithms.prior import Prior, genes_of, require_alike
from fastiea.kernels.compiler.simd import LANES
from fastiea.rng import Rng
from fastiea.searching.posterior import QUICK, Chains, Posterior, evidence_in
from fastiea.searching.search import Search
from fastiea.searching.taste import FittedTaste, varied_in
from fastiea.table import Table
from fastiea.users.ideal import DistanceUser

_STEPS, _AVERAGED_STEPS, _LEAPS = 36, 12, 8
# The prior without a crowd counts as so many people: for a mean, and for a variance.
_PEOPLE_FOR_MEANS, _PEOPLE_FOR_VARIANCES = 1.0, 8.0
_CIRCLE_PRECISION = 12.0  # of a uniform law round a circle


class Crowd(Prior):
    """The people behind some searches on one space. Those who gave no answer are left out.

    As the `prior` of a `PreferenceLearner`, it gives the next person a head start.

    >>> import fastiea as fi
    >>> space = fi.Space({"font": ["serif", "sans", "mono"]})
    >>> searches = [fi.Search(space, fi.SGA()) for _ in range(8)]
    >>> for search in searches:
    ...     search.observe([[{"font": font}] for font in ("mono", "sans", "serif")], picks=[0])
    >>> learner = fi.PreferenceLearner(size=2, prior=fi.Crowd(searches))
    >>> space.decode(fi.Search(space, learner, seed=1).best())
    [{'font': 'mono'}]
    """

    def __init__(self, searches: Iterable[Search] | Mapping[Any, Search]) -> None:
        each = searches.values() if isinstance(searches, Mapping) else searches
        given = [
            checks.instance("each of searches", one, Search)
            for one in checks.several("searches", each)
        ]
        answers = (evidence_in(search._course.standing()) for search in given)
        self._answers = [own for own in answers if own]
        if not self._answers:
            raise ValueError("a crowd needs at least one search with an answer")
        self.space = given[0].space
        """The first search's."""
        genes = genes_of(self.space)
        for number, search in enumerate(given):
            if search.space is not self.space:
                require_alike(
                    genes, genes_of(search.space), f"searches 0 and {number} have other spaces"
                )
        rng = Rng(0)
        people = [Chains(self.space, own, None, rng) for own in self._answers]
        super().__init__(genes, len(people), *_pooled(people))

    def taste(self, *, confidence: float = 0.9) -> Table:
        """Each label's mean `points` over such people, with an interval, and their `spread`."""
        reach = NormalDist().inv_cdf(
            min((1 + checks.probability("confidence", confidence)) / 2, 1 - 1e-16)
        )
        rows = Table()
        for profiles in zip(*(taste.profiles for taste in self._tastes), strict=True):
            points = np.array([profile.points for profile in profiles])
            known, unknown = points.mean(1).var(0), points.var(1).mean(0)
            # Each person counts for the share of their taste that their answers have revealed.
            people = _PEOPLE_FOR_MEANS + self.people * known / (known + unknown + 1e-12)
            mean, spread = points.mean((0, 1)), np.sqrt(known + unknown)
            error = reach * spread / np.sqrt(people)
            rows += profiles[0].rows(
                points=mean, low=mean - error, high=mean + error, spread=spread
            )
        return rows

    def users(self) -> list[DistanceUser]:
        """A simulated user for each person, as `users.fit` gives, but helped by all the others."""
        return [taste.user() for taste in self._tastes]

    @functools.cached_property
    def _tastes(self) -> list[FittedTaste]:
        rng = Rng(1)
        varied = np.any([varied_in(self.space, own) for own in self._answers], axis=0)
        posteriors = (Posterior(self.space, own, self, rng, QUICK) for own in self._answers)
        return [FittedTaste(posterior, varied) for posterior in posteriors]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_tastes"}


def _pooled(people: list[Chains]) -> tuple[Array, Array]:
    """The mean and precision of each coordinate, by stochastic expectation and maximisation.

    Each step samples everyone under the present prior, and then moves that to the samples.
    """
    model, count = people[0].model, len(people)
    circular = np.zeros(len(model.means))
    circular[centres_of(model)] = model.cyclic
    usual_means = model.means.copy()
    usual_variances = 1 / (model.precisions + _CIRCLE_PRECISION * circular)
    mean_people = _PEOPLE_FOR_MEANS * (1 - circular)
    means, variances, history = usual_means, usual_variances, []
    for _ in range(_STEPS):
        positions = np.array([each.model.position.reshape(-1, LANES).T for each in people])
        offsets = positions - means
        offsets -= offsets.round() * circular
        shift = (offsets.mean(1).sum(0) + mean_people * (usual_means - means)) / (
            count + mean_people
        )
        squares = np.square(offsets - shift).mean(1).sum(0)
        means = means + shift
        variances = (squares + _PEOPLE_FOR_VARIANCES * usual_variances) / (
            count + _PEOPLE_FOR_VARIANCES
        )
        history.append((means, np.maximum(1 / variances - _CIRCLE_PRECISION * circular, 0)))
        for each in people:
            each.model.means[:], each.model.precisions[:] = history[-1]
            each.advance(leaps=_LEAPS)
    means, precisions = np.mean(history[-_AVERAGED_STEPS:], axis=0)
    return means, precisions
