"""Comparing algorithms over many simulated runs."""

import copy
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastiea._support import checks, memory
from fastiea._support.progress import progress_bar
from fastiea.algorithms import Algorithm
from fastiea.rng import Rng, Seed
from fastiea.searching.results import Result
from fastiea.searching.simulation import simulate
from fastiea.spaces.space import Space
from fastiea.table import Table


def grid(
    algorithm: Callable[..., Algorithm] | Algorithm, **values: Iterable[Any]
) -> list[Algorithm]:
    """An algorithm for every combination of values: `grid(fi.CAPM, mu=[0.05, 0.1], alpha=[1, 2])`.

    Given an instance, it keeps that instance's other parameters.
    """
    values = {name: _several(name, choices) for name, choices in values.items()}
    combinations = (
        dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())
    )
    if isinstance(algorithm, Algorithm):
        return [dataclasses.replace(algorithm, **changes) for changes in combinations]
    return [algorithm(**parameters) for parameters in combinations]


def compare(
    space: Space,
    algorithms: Iterable[Algorithm] | Mapping[str, Algorithm],
    user: Any,
    *,
    runs: int = 1000,
    rounds: int = 50,
    seed: Seed = None,
    progress: bool = True,
    **options: Any,
) -> "Comparison":
    """`simulate` each algorithm with one seed, so that run k meets the same user in all of them.

    A dict names the algorithms; otherwise they go by their labels. `options` go to `simulate`.
    """
    named = _named(algorithms)
    runs, rounds = checks.integer("runs", runs), checks.integer("rounds", rounds)
    memory.require(8 * len(named) * runs * rounds, f"the results of {len(named):,} algorithms")
    rng, results = Rng(seed), {}
    with progress_bar(len(named), "comparing", "algorithm", progress) as report:
        for name, algorithm in named.items():
            same = copy.copy(rng)
            results[name] = simulate(
                space,
                algorithm,
                user,
                runs=runs,
                rounds=rounds,
                seed=same,
                progress=progress,
                **options,
            )
            report(len(results))
    return Comparison(named, results)


def _several(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, not {values!r}")
    return list(values)


def _named(algorithms: Iterable[Algorithm] | Mapping[str, Algorithm]) -> dict[str, Algorithm]:
    given = _several(
        "algorithms", algorithms.values() if isinstance(algorithms, Mapping) else algorithms
    )
    labels = [checks.instance("each of algorithms", each, Algorithm).label() for each in given]
    named = dict(zip(algorithms if isinstance(algorithms, Mapping) else labels, given, strict=True))
    if not given:
        raise ValueError("algorithms is empty")
    if len(named) < len(given):
        raise ValueError("two algorithms have the same label; pass a dict that names them")
    return named


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, Result]):
    """Each algorithm's `Result` by name, and tidy tables of them all."""

    algorithms: dict[str, Algorithm]
    results: dict[str, Result]

    def __getitem__(self, name: str) -> Result:
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return f"<fastiea.Comparison of {', '.join(self)}>"

    def only(self, names: Iterable[str]) -> "Comparison":
        """The comparison of just some of the algorithms."""
        chosen = {name: self.algorithms[name] for name in _several("names", names)}
        return Comparison(chosen, {name: self[name] for name in chosen})

    def summary(self, *, targets: Iterable[float] = (90, 100), confidence: float = 0.95) -> Table:
        """A row for each algorithm: its last round, and how often and soon it reaches each target.

        The median of the rounds counts every run, so it is inf unless most runs succeed. Their
        mean counts only the runs that succeed.
        """
        rows, scores = Table(), _several("targets", targets)
        for name, result in self.items():
            low, high = result.interval(confidence=confidence)[:, -1].tolist()
            row = {
                "algorithm": name,
                "mean_best": float(result.mean_best[-1]),
                "low": low,
                "high": high,
            }
            for score in scores:
                rounds = result.rounds_to(score)
                reached = rounds[np.isfinite(rounds)]
                row[f"success_{score:g}"] = result.success_rate(score)
                row[f"median_rounds_{score:g}"] = float(np.median(rounds))
                row[f"mean_rounds_{score:g}"] = float(reached.mean()) if len(reached) else None
            rows.append(row)
        return rows

    def curves(self, *, confidence: float = 0.95) -> Table:
        """A row for each algorithm and round: mean best and best so far, with their intervals."""
        rows = Table()
        for name, result in self.items():
            columns = {
                "mean_best": result.mean_best,
                "mean_best_so_far": result.best_so_far.mean(0),
            }
            columns["low"], columns["high"] = result.interval(confidence=confidence)
            bounds = result.interval(confidence=confidence, so_far=True)
            columns["low_so_far"], columns["high_so_far"] = bounds
            rows += self._rows(name, {"round": np.arange(1, len(result.mean_best) + 1)} | columns)
        return rows

    def table(self) -> Table:
        """A row for each algorithm, run and round."""
        cells = sum(result.best.size for result in self.values())
        memory.require(800 * cells, f"a table of {cells:,} rows", "use curves, or each .best")
        rows = Table()
        for name, result in self.items():
            run, column = np.indices(result.best.shape)
            columns = {"run": run, "round": column + 1, "best": result.best}
            rows += self._rows(name, columns | {"best_so_far": result.best_so_far})
        return rows

    def tests(self, *, round: int | None = None, target: float | None = None) -> Table:
        """Wilcoxon's signed-rank test on each pair of algorithms, pairing their runs.

        It tests the best shown in `round` (by default the last), or else the rounds to `target`,
        where a run that fails counts as one round more than was played. `difference` is the mean
        of first minus second; `p_adjusted` controls the false discovery rate (Benjamini-Yekutieli).
        """
        from scipy import stats

        rounds = next(iter(self.values())).best.shape[1]
        if target is None:
            column = checks.integer("round", rounds if round is None else round, 1, rounds) - 1
            values = {name: result.best[:, column] for name, result in self.items()}
        elif round is None:
            values = {
                name: np.minimum(each.rounds_to(target), rounds + 1) for name, each in self.items()
            }
        else:
            raise ValueError("give round or target, not both")
        rows = Table()
        for first, second in itertools.combinations(values, 2):
            gaps = values[first] - values[second]
            p = float(stats.wilcoxon(gaps).pvalue) if gaps.any() else 1.0
            rows.append(
                {"first": first, "second": second, "difference": float(gaps.mean()), "p": p}
            )
        adjusted = stats.false_discovery_control([row["p"] for row in rows], method="by")
        for row, p in zip(rows, np.atleast_1d(adjusted).tolist(), strict=True):
            row["p_adjusted"] = p
        return rows

    def _rows(self, name: str, columns: dict[str, Any]) -> list[dict[str, Any]]:
        algorithm = self.algorithms[name]
        parameters = {
            f"parameter_{key}" if key in ("algorithm", "kind", *columns) else key: value
            for key, value in algorithm.parameters().items()
        }
        lead = {"algorithm": name, "kind": type(algorithm).__name__} | parameters
        cells = zip(*(column.ravel().tolist() for column in columns.values()), strict=True)
        return [lead | dict(zip(columns, row, strict=True)) for row in cells]
