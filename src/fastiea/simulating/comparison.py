"""The results of several algorithms, as tables and tests."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from fastiea._support import checks, memory
from fastiea.algorithms.protocol import Algorithm
from fastiea.simulating.results import Result, score_name
from fastiea.simulating.significance import signed_rank_p, with_adjusted_p
from fastiea.table import Table


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, Result]):
    """Each algorithm's `Result` by name, and tidy tables of them all.

    Where runs were stopped at a target, every table names it in the column `stopped_at`.

    >>> import fastiea as fi
    >>> space, user = fi.trademark.space(), fi.trademark.ranking_user()
    >>> (row,) = fi.compare(space, [fi.SGA(), fi.CAPM()], user, runs=100, seed=1).tests()
    >>> row["measure"], row["p"] < 0.001
    ('best in round 50', True)
    """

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

    def only(self, names: Iterable[str]) -> Comparison:
        """The comparison of just some of the algorithms."""
        chosen = {name: self.algorithms[name] for name in checks.several("names", names)}
        return Comparison(chosen, {name: self[name] for name in chosen})

    def summary(self, *, targets: Iterable[float] = (90, 100), confidence: float = 0.95) -> Table:
        """A row for each algorithm: its last round, and how often and soon it reaches each target.

        The median of the rounds counts every run, so it is inf unless most runs succeed. Their
        mean is `Result.expected_rounds`. `picked_` is the share of runs whose last pick is that
        good. A target above the one at which runs were stopped is left out.
        """
        rows, scores = Table(), checks.several("targets", targets)
        for name, result in self.items():
            low, high = result.interval(confidence=confidence)[:, -1].tolist()
            row = {
                "algorithm": name,
                **_stop(result),
                "mean_best": float(result.mean_best[-1]),
                "low": low,
                "high": high,
                "mean_picked": float(result.picked[:, -1].mean()),
                "mean_recommended": float(result.recommended[:, -1].mean()),
            }
            for score in filter(result.can_tell, scores):
                rounds, label = result.rounds_to(score), score_name(score)
                row[f"success_{label}"] = result.success_rate(score)
                row[f"median_rounds_{label}"] = float(np.median(rounds))
                row[f"mean_rounds_{label}"] = result.expected_rounds(score)
                picked = result.picked[:, -1] >= result.least_reaching(score)
                row[f"picked_{label}"] = float(picked.mean())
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
            columns["mean_picked"] = result.picked.mean(0)
            columns["mean_recommended"] = result.recommended.mean(0)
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
            columns |= {"best_so_far": result.best_so_far, "picked": result.picked}
            columns["recommended"] = result.recommended
            if result.target is not None:
                columns["carried"] = column + 1 > result.rounds_to(result.target)[:, None]
            rows += self._rows(name, columns)
        return rows

    def tests(self, *, round: int | None = None, target: float | None = None) -> Table:
        """Wilcoxon's signed-rank test on each pair of algorithms, pairing their runs.

        It tests the best shown in `round`, or else the rounds to `target`, where a run that fails
        counts as one round more than was played. By default that is the last round; or, if runs
        were stopped, their target. `difference` is the mean of first minus second; `p_adjusted`
        controls the false discovery rate (Benjamini-Yekutieli).
        """
        if round is not None and target is not None:
            raise ValueError("give round or target, not both")
        lead = min(self.values(), key=lambda each: np.inf if each.target is None else each.target)
        rounds = lead.best.shape[1]
        if round is None and target is None:
            target = lead.target
        if target is None:
            round = checks.integer("round", rounds if round is None else round, 1, rounds)
            values = {name: result.best[:, round - 1] for name, result in self.items()}
            measure = f"best in round {round}"
        else:
            values = {
                name: np.minimum(each.rounds_to(target), rounds + 1) for name, each in self.items()
            }
            measure = f"rounds to {score_name(target)}"
        rows = Table()
        for first, second in itertools.combinations(values, 2):
            gaps = values[first] - values[second]
            errors = lead.rounding_at(values[first]) if target is None else 0
            difference = float(np.where(abs(gaps) > errors, gaps, 0).mean())
            pair = {"first": first, "second": second, "measure": measure, **_stop(lead)}
            rows.append(pair | {"difference": difference, "p": signed_rank_p(gaps, errors)})
        return with_adjusted_p(rows)

    def _rows(self, name: str, columns: dict[str, Any]) -> list[dict[str, Any]]:
        algorithm = self.algorithms[name]
        parameters = {
            f"parameter_{key}"
            if key in ("algorithm", "kind", "stopped_at", *columns)
            else key: value
            for key, value in algorithm.parameters().items()
        }
        lead = {"algorithm": name, "kind": type(algorithm).__name__}
        lead |= _stop(self[name]) | parameters
        cells = zip(*(column.ravel().tolist() for column in columns.values()), strict=True)
        return [lead | dict(zip(columns, row, strict=True)) for row in cells]


def _stop(result: Result) -> dict[str, Any]:
    return {} if result.target is None else {"stopped_at": result.target}
