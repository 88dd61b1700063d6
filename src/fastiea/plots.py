"""Plots of a comparison. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import TYPE_CHECKING

import numpy as np

from fastiea.searching.comparison import Comparison
from fastiea.searching.results import score_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def curves(
    comparison: Comparison,
    *,
    so_far: bool = False,
    confidence: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """The mean best shown, or best so far, by round, with confidence bands."""
    ax = ax or _new_axes()
    for result in comparison.values():
        mean = (result.best_so_far if so_far else result.best).mean(axis=0)
        rounds = np.arange(1, len(mean) + 1)
        (line,) = ax.plot(rounds, mean)
        low, high = result.interval(confidence=confidence, so_far=so_far)
        ax.fill_between(rounds, low, high, color=line.get_color(), alpha=0.25, linewidth=0)
    stops = {score_name(each.target) for each in comparison.values() if each.target is not None}
    stop = f" (runs stop at {', '.join(sorted(stops))})" if stops else ""
    return _finish(ax, comparison, f"Mean best {'so far' if so_far else 'shown'}{stop}")


def success(comparison: Comparison, score: float, *, ax: "Axes | None" = None) -> "Axes":
    """The share of runs that have reached `score`, by round."""
    ax = ax or _new_axes()
    for result in comparison.values():
        rounds = np.arange(1, result.best.shape[1] + 1)
        ax.step(rounds, (result.rounds_to(score)[:, None] <= rounds).mean(axis=0), where="post")
    return _finish(ax, comparison, f"Share of runs that reached {score_name(score)}")


def _new_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _finish(ax: "Axes", comparison: Comparison, quantity: str) -> "Axes":
    ax.set(xlabel="Round", ylabel=quantity)
    ax.grid(alpha=0.3)
    legend = ax.legend(ax.get_lines()[-len(comparison) :], ["name"] * len(comparison))
    for text, name in zip(legend.get_texts(), comparison, strict=True):
        text.set(text=name, parse_math=False)  # a name with $ or a leading _ stays as it is
    return ax
