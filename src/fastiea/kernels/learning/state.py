"""The learner's state: its model, and the designs that it has chosen from that."""

from numba import float64, int64

from fastiea.kernels.compiler.layout import Layout
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.learning.model import TRAJECTORIES, WORK

SAMPLES = TRAJECTORIES * LANES

LEARNER = Layout(
    "Learner",
    lambda model_size, length, numbers, labels, ordered, listed, scattered: {
        "informed": int,  # whether its prior says what to show first
        "picked": int,  # whether `pick` was picked, in a round or outside
        "stepped": int,  # whether it has been told the answer to a round of its own
        "tied": int,  # whether that answer was "no difference"
        "weighed": int,  # the observations that have moved `doubt`
        "surprised": int,  # whether only a slip could explain the last of them
        "doubt": float,  # the odds that the model is of no use
        "spread": float,  # of the steps of `wide`
        "model": (float64, model_size),
        "single": (float64, 1, LANES * numbers),  # samples that all have one taste
        "work": (float64, TRAJECTORIES, WORK),  # like a row of the model's, for each sample row
        "worths": (float64, listed, SAMPLES),  # each candidate's utility, by each sample
        "highest": (float64, SAMPLES),  # of the designs in the round so far
        "scratch": (float64, SAMPLES),
        "weights": (float64, listed + LANES),  # of a catalogue's candidates
        "items": (int64, listed),
        "candidates": (int64, listed, length),
        "pick": (int64, length),  # the latest first one
        "champion": (int64, length),  # the first pick of highest expected utility
        "guess": (int64, length),  # the design of highest expected utility, if the model is right
        "advice": (int64, length),  # the design to recommend
        "trial": (int64, length),
        "mean": (float64, numbers),  # of each number of a taste
        "peak": (float64, ordered),  # the guess's levels
        "levels": (float64, ordered),
        "steps": (float64, scattered, ordered),
        "gains": (float64, labels),
        "favourites": (int64, labels),
    },
)
