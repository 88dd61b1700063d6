"""Comparing algorithms over many tasks."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea._support.progress import keeping, progress_bar
from fastiea._support.rounding import merge_ties
from fastiea.algorithms import Algorithm
from fastiea.rng import Rng, Seed
from fastiea.simulating.comparison import Comparison
from fastiea.simulating.experiment import compare, named_algorithms
from fastiea.simulating.significance import friedman_test, signed_rank_p, with_adjusted_p
from fastiea.spaces.space import Space
from fastiea.table import Table
from fastiea.tasks.catalogue import Task


def benchmark(
    algorithms: Iterable[Algorithm] | Mapping[str, Algorithm],
    tasks: Iterable[Task | tuple[str, Space, Any]],
    *,
    runs: int = 100,
    rounds: int = 20,
    seed: Seed = None,
    progress: bool = True,
    **options: Any,
) -> Benchmark:
    """`compare` the algorithms on each task: a name, a space and a user.

    After Ctrl-C or an error, the exception's `finished` has the tasks that had ended.

    >>> import fastiea as fi
    >>> results = fi.benchmark([fi.SGA(mu=0), fi.SGA()], fi.tasks.suite(seed=1)[:3], seed=1)
    >>> [(row["algorithm"], row["mean_rank"]) for row in results.ranks()]
    [('SGA', 1.0), ('SGA(mu=0.0)', 2.0)]
    """
    named, given = named_algorithms(algorithms), checks.several("tasks", tasks)
    if not given or not all(isinstance(each, tuple) and len(each) == 3 for each in given):
        raise ValueError("tasks must list at least one (name, space, user)")
    names = [checks.instance("a task's name", name, str) for name, _, _ in given]
    if "target" in options:
        raise TypeError("benchmark takes no target, as stopped runs cannot be ranked by score")
    options |= {"runs": runs, "rounds": rounds, "progress": progress}
    rng, seen, done = Rng(seed), collections.Counter[str](), Benchmark({})
    with keeping(done), progress_bar(len(given), "benchmark", "task", progress) as report:
        for name, (_, space, user) in zip(names, given, strict=True):
            seen[name] += 1  # so that suites of several seeds can be joined
            key = name if names.count(name) == 1 else f"{name} ({seen[name]})"
            done.comparisons[key] = compare(space, named, user, seed=rng, **options)
            report(len(done))
    return done


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Benchmark(Mapping[str, Comparison]):
    """Each task's `Comparison` by name, and statistics over the tasks.

    A run's score is the best shown so far in `round`, by default the last; or, with
    `recommended=True`, the utility of the design that it would then recommend.

    >>> import fastiea as fi
    >>> fi.benchmark([fi.SGA()], fi.tasks.suite(seed=1)[:2], seed=1).table().columns
    ['task', 'algorithm', 'mean_score', 'rank', 'mean_recommended']
    """

    comparisons: dict[str, Comparison]

    def __getitem__(self, name: str) -> Comparison:
        return self.comparisons[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.comparisons)

    def __len__(self) -> int:
        return len(self.comparisons)

    def __repr__(self) -> str:
        return f"<fastiea.Benchmark on {len(self)} tasks>"

    def table(self, *, round: int | None = None, recommended: bool = False) -> Table:
        """A row for each task and algorithm: its mean score, and its rank on that task."""
        names, scores = self._scores(round, recommended)
        means, ranks = scores.mean(2).tolist(), self._ranks(scores).tolist()
        advice = self._scores(round, True)[1].mean(2).tolist()
        return Table(
            {"task": task, "algorithm": name, "mean_score": means[t][a], "rank": ranks[t][a]}
            | {"mean_recommended": advice[t][a]}
            for (t, task), (a, name) in itertools.product(enumerate(self), enumerate(names))
        )

    def ranks(self, *, round: int | None = None, recommended: bool = False) -> Table:
        """A row for each algorithm, the best first: its mean rank, from 1, and its mean score."""
        names, scores = self._scores(round, recommended)
        advice = self._scores(round, True)[1].mean((0, 2)).tolist()
        columns = self._ranks(scores).mean(0).tolist(), scores.mean((0, 2)).tolist(), advice
        rows = (
            {"algorithm": name, "mean_rank": rank, "mean_score": score, "mean_recommended": worth}
            for name, rank, score, worth in zip(names, *columns, strict=True)
        )
        return Table(sorted(rows, key=lambda row: row["mean_rank"]))

    def tests(self, *, round: int | None = None, recommended: bool = False) -> Table:
        """Friedman's test, given three algorithms or more; then Wilcoxon's on each pair.

        Both take each task's mean score as one observation. `effect` is Vargha and Delaney's A:
        the chance that a run of the first beats one of the second on a task, ties counting half.
        """
        from scipy import stats

        names, scores = self._scores(round, recommended)
        means, scores = self._tied(scores.mean(2)), self._tied(scores)
        errors, pairs, overall = self._errors(means), Table(), Table()
        for (a, first), (b, second) in itertools.combinations(enumerate(names), 2):
            gaps = means[:, a] - means[:, b]
            wins = stats.mannwhitneyu(
                scores[:, a], scores[:, b], axis=1, method="asymptotic"
            ).statistic
            row: dict[str, Any] = {"test": "Wilcoxon", "first": first, "second": second}
            row |= {
                "difference": float(gaps.mean()),
                "effect": float(wins.mean() / scores[0, 0].size / scores[0, 0].size),
            }
            pairs.append(row | {"p": signed_rank_p(gaps, errors[:, a])})
        if len(names) > 2:
            statistic, p = friedman_test(stats.rankdata(means, axis=1))
            overall.append({"test": "Friedman", "statistic": statistic, "p": p})
        return Table(overall + with_adjusted_p(pairs))

    def _scores(self, round: int | None, recommended: bool) -> tuple[list[str], Array]:
        """The algorithms' names, and (tasks, algorithms, runs) scores."""
        if not self:
            raise ValueError("no task has finished")
        names = list(first := next(iter(self.values())))
        rounds = first[names[0]].best.shape[1]
        last = checks.integer("round", rounds if round is None else round, 1, rounds)
        results = [[each[name] for name in names] for each in self.values()]
        if checks.flag("recommended", recommended):
            return names, np.array(
                [[one.recommended[:, last - 1] for one in each] for each in results]
            )
        return names, np.array([[one.best[:, :last].max(1) for one in each] for each in results])

    def _ranks(self, scores: Array) -> Array:
        """(tasks, algorithms), with 1 for the best mean score."""
        from scipy import stats

        return stats.rankdata(-self._tied(scores.mean(2)), axis=1)

    def _tied(self, scores: Array) -> Array:
        """Each task's scores, with those that differ by rounding alone made equal."""
        return np.array([*map(merge_ties, scores, self._errors(scores), strict=True)])

    def _errors(self, scores: Array) -> Array:
        """How far rounding may have moved each task's scores."""
        errors = np.empty(scores.shape)
        for task, comparison in enumerate(self.values()):
            errors[task] = next(iter(comparison.values())).rounding_at(scores[task])
        return errors
