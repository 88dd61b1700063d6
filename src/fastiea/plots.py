"""Plots of a comparison. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import TYPE_CHECKING

import numpy as np

from fastiea.searching.experiment import Comparison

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
    return _finish(ax, comparison, "Mean best so far" if so_far else "Mean best shown")


def success(comparison: Comparison, score: float, *, ax: "Axes | None" = None) -> "Axes":
    """The share of runs that have reached `score`, by round."""
    ax = ax or _new_axes()
    for result in comparison.values():
        rounds = np.arange(1, result.best.shape[1] + 1)
        ax.step(rounds, (result.rounds_to(score)[:, None] <= rounds).mean(axis=0), where="post")
    return _finish(ax, comparison, f"Share of runs that reached {score:g}")


def _new_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _finish(ax: "Axes", comparison: Comparison, quantity: str) -> "Axes":
    ax.set(xlabel="Round", ylabel=quantity)
    ax.grid(alpha=0.3)
    for text in ax.legend(ax.get_lines()[-len(comparison) :], list(comparison)).get_texts():
        text.set_parse_math(False)  # a name with dollar signs stays text
    return ax
