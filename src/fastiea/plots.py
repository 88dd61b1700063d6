"""Plots. One that takes `ax` draws there, or on a new figure; the others make several panels."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastiea._support import checks
from fastiea.evolving.runs import Runs
from fastiea.searching.search import Search
from fastiea.simulating.benchmark import Benchmark
from fastiea.simulating.comparison import Comparison
from fastiea.simulating.results import score_name
from fastiea.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def curves(
    comparison: Comparison,
    *,
    so_far: bool = False,
    confidence: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """The mean best shown, or best so far, by round, with confidence bands."""
    ax = ax or _new_axes()
    _draw_curves(ax, comparison, so_far, confidence)
    stop = _stops(each.target for each in comparison.values())
    return _finish(ax, comparison, f"Mean best {'so far' if so_far else 'shown'}{stop}")


def success(comparison: Comparison, score: float, *, ax: Axes | None = None) -> Axes:
    """The share of runs that have reached `score`, by round."""
    ax = ax or _new_axes()
    for result in comparison.values():
        rounds = np.arange(1, result.best.shape[1] + 1)
        ax.step(rounds, (result.rounds_to(score)[:, None] <= rounds).mean(axis=0), where="post")
    return _finish(ax, comparison, f"Share of runs that reached {score_name(score)}")


def convergence(runs: Runs | Mapping[str, Runs], *, ax: Axes | None = None) -> Axes:
    """The median best score by evaluations, in a band from the lower to the upper quartile."""
    ax, named = ax or _new_axes(), _named_runs(runs)
    for each in named.values():
        budgets = np.unique(np.linspace(1, each.evaluations.max(), 400).astype(np.int64))
        best = each.best_after(budgets)
        low, median, high = np.quantile(best, [0.25, 0.5, 0.75], axis=0, method="nearest")
        (line,) = ax.plot(budgets, median)
        ax.fill_between(budgets, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
    stops = _stops(each.settings.target for each in named.values() if each.stopped.any())
    return _finish(ax, named, f"Median best so far{stops}", "Evaluations")


def running_times(runs: Runs | Mapping[str, Runs], score: float, *, ax: Axes | None = None) -> Axes:
    """The share of runs that have reached `score`, by evaluations."""
    ax, named = ax or _new_axes(), _named_runs(runs)
    for each in named.values():
        needed = np.sort(each.evaluations_to(score))
        steps = np.r_[needed[np.isfinite(needed)], each.evaluations.max()]
        shares = needed.searchsorted(steps, "right") / len(needed)
        ax.step(np.r_[steps[0], steps], np.r_[0, shares], where="post")
    ax.set_xscale("log")
    return _finish(ax, named, f"Share of runs that reached {score_name(score)}", "Evaluations")


def benchmark(results: Benchmark, *, confidence: float = 0.95) -> Figure:
    """A panel of the mean best so far for each task, with one legend above them all."""
    figure, axes = _panels(list(results))
    for ax, comparison in zip(axes, results.values(), strict=True):
        _draw_curves(ax, comparison, True, confidence)
    figure.supxlabel("Round")
    figure.supylabel("Mean best so far")
    _legend(figure, axes[-1].get_lines(), list(comparison), loc="outside upper center", ncols=3)
    return figure


def taste(search: Search | Table) -> Figure:
    """A panel for each gene, with the points and intervals of `search.taste()`, or that table."""
    rows = (
        search.taste() if isinstance(search, Search) else checks.instance("search", search, Table)
    )
    genes: dict[str, dict[int | str, list[dict[str, Any]]]] = {}
    for row in rows:
        genes.setdefault(row["gene"], {}).setdefault(row["chromosome"], []).append(row)
    figure, axes = _panels(list(genes), sharey=True)
    for ax, chromosomes in zip(axes, genes.values(), strict=True):
        marks = [
            _draw_points(ax, part, (k + 0.5) / len(chromosomes))
            for k, part in enumerate(chromosomes.values())
        ]
    figure.supylabel("Points")
    if len(marks) > 1:
        _legend(
            figure,
            marks,
            [k if isinstance(k, str) else f"chromosome {k}" for k in chromosomes],
            loc="outside upper center",
            ncols=5,
        )
    return figure


def _named_runs(runs: Runs | Mapping[str, Runs]) -> dict[str, Runs]:
    if isinstance(runs, Runs):
        return {runs.label(): runs}
    named = checks.instance("runs", runs, Mapping)
    return {str(name): checks.instance("each of runs", named[name], Runs) for name in named}


def _stops(targets: Iterable[float | None]) -> str:
    names = sorted({score_name(target) for target in targets if target is not None})
    return f" (runs stop at {', '.join(names)})" if names else ""


def _draw_curves(ax: Axes, comparison: Comparison, so_far: bool, confidence: float) -> None:
    for result in comparison.values():
        mean = (result.best_so_far if so_far else result.best).mean(axis=0)
        rounds = np.arange(1, len(mean) + 1)
        (line,) = ax.plot(rounds, mean)
        low, high = result.interval(confidence=confidence, so_far=so_far)
        ax.fill_between(rounds, low, high, color=line.get_color(), alpha=0.25, linewidth=0)


def _draw_points(ax: Axes, rows: list[dict[str, Any]], offset: float) -> Any:
    """A curve for a `Real`; for labels, a bar `offset` of the way across each one's slot."""
    labels, points, low, high = (
        [row[key] for row in rows] for key in ("label", "points", "low", "high")
    )
    if all(isinstance(label, float) for label in labels) and labels == sorted(labels):
        (line,) = ax.plot(labels, points)
        ax.fill_between(labels, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
        gaps = np.diff(labels)
        ax.set_xscale("log" if labels[0] > 0 and gaps.size and gaps[-1] > 5 * gaps[0] else "linear")
        return line
    places = np.arange(len(rows)) + 0.7 * (offset - 0.5)
    (line,) = ax.plot(places, points, "o", markersize=3)
    ax.vlines(places, low, high, color=line.get_color(), alpha=0.6)
    ax.set_xticks(range(len(rows)), list(map(str, labels)), rotation=90, parse_math=False)
    return line


def _new_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _panels(titles: list[str], sharey: bool = False) -> tuple[Figure, list[Axes]]:
    from matplotlib import pyplot

    checks.integer("the number of panels", len(titles), 1, 400)
    columns = math.ceil(math.sqrt(len(titles)))
    rows = math.ceil(len(titles) / columns)
    size = max(3.2 * columns, 6.4), 2.6 * rows + 0.8
    figure, grid = pyplot.subplots(
        rows, columns, sharey=sharey, squeeze=False, figsize=size, layout="constrained"
    )
    for ax in grid.flat[len(titles) :]:
        ax.remove()
    for ax, title in zip(grid.flat, titles, strict=False):
        ax.set_title(title, parse_math=False)
        ax.grid(alpha=0.3)
    return figure, list(grid.flat[: len(titles)])


def _legend(owner: Any, lines: Any, names: list[str], **options: Any) -> None:
    legend = owner.legend(lines, ["name"] * len(names), **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)  # a name with $ or a leading _ stays as it is


def _finish(ax: Axes, lines: Mapping[str, Any], quantity: str, time: str = "Round") -> Axes:
    ax.set(xlabel=time, ylabel=quantity)
    ax.grid(alpha=0.3)
    _legend(ax, ax.get_lines()[-len(lines) :], list(lines))
    return ax
