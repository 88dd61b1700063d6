"""The comparative study's Tables 2 and 3, from real runs."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastiea.algorithms import CAPM, FPGA, PBIL, SGA, Algorithm
from fastiea.rng import Rng
from fastiea.simulating.comparison import Comparison
from fastiea.simulating.experiment import compare, grid
from fastiea.table import Table
from fastiea.trademark import example

ROUNDS, OPTIMUM = (10, 20, 30, 40, 50), 100


class _Experiment(NamedTuple):
    table: int
    title: str
    user: Any
    published: dict[str, tuple[float, ...]]  # at ROUNDS


_EXPERIMENTS = (
    _Experiment(
        2,
        "Ranking of preferences",
        example.ranking_user(),
        {
            "SGA": (50, 65, 74, 80, 85),
            "FPGA": (51, 65, 74, 80, 84.5),
            "PBIL": (30, 35, 38, 43, 49),
            "CAPM": (62, 85, 98, 100, 100),
        },
    ),
    _Experiment(
        3,
        "Fluctuating rule sets",
        example.fluctuating_user(),
        {
            "SGA": (51.25, 63.5, 70, 76, 80),
            "FPGA": (52, 61.5, 70, 74.5, 77.99),
            "PBIL": (35.5, 37, 39.5, 40.5, 44.5),
            "CAPM": (58, 71.5, 84.5, 91.5, 96),
        },
    ),
)

_MUS = [step / 20 for step in range(1, 10)]
_TABLE_1 = {
    "SGA": grid(SGA.paper(), mu=_MUS),
    "FPGA": grid(FPGA.paper(), mu=_MUS),
    "PBIL": grid(PBIL.paper(), mu=_MUS, alpha=[0.01, 0.025, 0.05, 0.075, 0.1]),
    "CAPM": grid(CAPM.paper(), mu=_MUS, alpha=[0.001, 0.005, 0.01]),
}


class Finding(NamedTuple):
    """One experiment's results."""

    experiment: _Experiment
    comparison: Comparison
    table: Table  # beside the paper's


def run_study(*, runs: int, seed: int, tune: bool, **options: Any) -> tuple[list[Finding], str]:
    """What each experiment finds, and a report on both."""
    tuning_rng, reporting_rng = Rng(seed).spawn(2)
    algorithms: dict[str, Any] = {kind.__name__: kind.paper() for kind in (SGA, FPGA, PBIL, CAPM)}
    if tune:
        algorithms = {
            name: _best_of(candidates, max(runs // 5, 1), tuning_rng, options)
            for name, candidates in _TABLE_1.items()
        }
    report = [
        "# The comparative study",
        f"{runs:,} runs of each algorithm, seed {seed}; a run stops at {OPTIMUM} points. The "
        "simulated users' tables are fastiea's own, as the paper does not give its tables.",
        "Rates: " + "; ".join(_rates(name, algorithm) for name, algorithm in algorithms.items()),
    ]
    findings = []
    for experiment in _EXPERIMENTS:
        everything = _compare(
            algorithms | _variants(algorithms), experiment, runs, reporting_rng, options
        )
        main = everything.only(algorithms)
        table = _beside_the_paper(main, experiment)
        report += [
            f"## Table {experiment.table}: {experiment.title}",
            "Mean best score: shown in that round, so far, and as published.",
            str(table),
            str(main.summary()),
            "### Which parts earn CAPM's lead",
            str(
                _by_round(
                    everything.only(name for name in everything if name not in ("FPGA", "PBIL"))
                )
            ),
        ]
        findings.append(Finding(experiment, main, table))
    return findings, "\n\n".join(report) + "\n"


def _compare(
    algorithms: Any, experiment: _Experiment, runs: int, rng: Rng, options: dict[str, Any]
) -> Comparison:
    space, user = example.space(), experiment.user
    return compare(space, algorithms, user, runs=runs, seed=rng, target=OPTIMUM, **options)


def _best_of(
    candidates: list[Algorithm], runs: int, rng: Rng, options: dict[str, Any]
) -> Algorithm:
    """The candidate with the highest mean over the cells of both tables."""
    merits = np.zeros(len(candidates))
    for experiment in _EXPERIMENTS:
        results = _compare(candidates, experiment, runs, rng, options).values()
        merits += [result.mean_best[np.array(ROUNDS) - 1].mean() for result in results]
    return candidates[int(merits.argmax())]


def _variants(algorithms: dict[str, Any]) -> dict[str, Algorithm]:
    """CAPM with parts removed or strengthened, and PBIL under its other reading."""
    capm = algorithms["CAPM"]
    return {
        "SGA at CAPM's mu": replace(algorithms["SGA"], mu=capm.mu),
        "CAPM, array never learns": replace(capm, alpha=0.0),
        "CAPM, no oriented mutation": replace(capm, oriented=False),
        "CAPM, no clone remover": replace(capm, remove_clones=False),
        "CAPM, elites unchanged": replace(capm, mutate_elites=False),
        "CAPM, mu 0.1": replace(capm, mu=0.1),
        "CAPM, default rates": CAPM(),
        "CAPM, default rates, elites unchanged": CAPM(mutate_elites=False),
        "PBIL, one matrix for all letters": replace(algorithms["PBIL"], shared=True),
    }


def _rates(name: str, algorithm: Any) -> str:
    alpha = f", alpha {algorithm.alpha:g}" if hasattr(algorithm, "alpha") else ""
    return f"{name} mu {algorithm.mu:g}{alpha}"


def _beside_the_paper(comparison: Comparison, experiment: _Experiment) -> Table:
    rows = Table({"round": round_} for round_ in ROUNDS)
    for name, result in comparison.items():
        shown, so_far = result.mean_best, result.best_so_far.mean(axis=0)
        for row, published in zip(rows, experiment.published[name], strict=True):
            row[f"{name} shown"] = round(float(shown[row["round"] - 1]), 1)
            row[f"{name} so far"] = round(float(so_far[row["round"] - 1]), 1)
            row[f"{name} paper"] = published
    return rows


def _by_round(comparison: Comparison) -> Table:
    return Table(
        {"mean best shown": name}
        | {f"round {k}": round(float(result.mean_best[k - 1]), 1) for k in ROUNDS}
        for name, result in comparison.items()
    )
