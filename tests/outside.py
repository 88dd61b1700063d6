"""Algorithms and users as a researcher would write them, with public names only."""

import copy
import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import njit

import fastiea as fi
from fastiea.kernels import cross_picks, mutate_designs

RELEASED = Path(__file__).with_name("released")


def sga_step(state, alleles, shown, picks, scores, rng):
    cross_picks(shown, picks, shown, rng)
    mutate_designs(shown[len(picks) :], alleles, state[0], rng)


@dataclass(frozen=True, kw_only=True)
class PlainSGA(fi.Algorithm):
    mu: float

    def new_state(self, space, rounds):
        return np.array([self.mu])

    step = staticmethod(sga_step)


class CompiledSGA(PlainSGA):
    step = staticmethod(njit(sga_step))


def restless(shown, context):
    """Drifts with the round, differs between runs, and is noisy."""
    totals = shown.reshape(len(shown), -1).sum(axis=1)
    return totals * (context.round + context.run) + context.rng.normal(0.0, 3.0, len(shown))


def first_gene(shown, context):
    return shown[:, 0, 0] + context.rng.random()


@dataclass
class Assassin:
    """A user that kills the first worker to reach the middle of run 5."""

    marker: Path
    spared: int

    def __call__(self, shown, context):
        if (context.run, context.round) == (5, 3) and os.getpid() != self.spared:
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                time.sleep(0.1)
                os.kill(os.getpid(), 9)
        return restless(shown, context)


def threaded_work():
    """A digest of work that is large enough to use the thread pool."""
    children = fi.reproduce(fi.PackedBits.random(3000, 9000, rng=1), mu=0.1, threads=2, rng=2)
    space, user = fi.trademark.space(), fi.trademark.ranking_user()
    result = fi.simulate(space, fi.SGA(), user, runs=100, seed=1, threads=2)
    return int(children.count().sum()), float(result.best.sum())


def played(algorithm, rounds=3):
    search, user = fi.Search(fi.trademark.space(), algorithm, seed=1), fi.trademark.ranking_user()
    for _ in range(rounds):
        search.tell(scores=user(search.ask()))
    return search


def future(search):
    """The round that a copy of `search` shows after two more answers."""
    search = copy.copy(search)
    for picks in ([3, 1], [9]):
        search.ask()
        search.tell(picks=picks)
    return search.ask().tolist()
