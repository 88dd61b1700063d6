"""The preference learner beside the four classic algorithms: `python -m benches.learner`.

It was tuned on the "tuning" tasks. This reports on the others, and on the paper's two users.
"""

import argparse
from collections import defaultdict

import numpy as np

import fastiea as fi
from benches.tasks import additive, tasks
from fastiea.tasks import Task

CLASSIC = [fi.SGA(), fi.FPGA(), fi.PBIL(), fi.CAPM()]


def large_tasks(shapes, seed):
    random = np.random.default_rng(seed)
    for alleles, chromosomes in shapes:
        yield additive("120 to 200 separate genes", alleles, chromosomes, random)


def tuning_tasks():
    yield from tasks("tuning")
    yield from large_tasks([([2] * 200, 1), ([6] * 10, 15)], seed=3)


def reported_tasks():
    yield from tasks("report", tables=3)
    yield from large_tasks([([3] * 160, 1), ([9, 7, 5, 4, 2], 24)], seed=4)
    yield Task("the paper's ranking", fi.trademark.space(), fi.trademark.ranking_user())
    yield Task("the paper's fluctuating", fi.trademark.space(), fi.trademark.fluctuating_user())


def results(chosen, runs):
    """For each kind of task and each algorithm, about `runs` runs over all tasks of that kind."""
    by_kind = defaultdict(list)
    for task in chosen:
        by_kind[task.name].append(task)
    for kind, group in by_kind.items():
        best = defaultdict(list)
        for seed, (_, space, user) in enumerate(group):
            algorithms = [fi.PreferenceLearner(), *CLASSIC]
            for name, result in fi.compare(
                space, algorithms, user, runs=runs // len(group), seed=seed
            ).items():
                best[name].append(result.best)
        yield kind, {name: fi.Result(np.concatenate(parts)) for name, parts in best.items()}


def row(kind, by_name):
    learner, cells = by_name.pop("PreferenceLearner"), {"User": kind}
    for round_ in (20, 50):
        means = {name: result.mean_best[round_ - 1] for name, result in by_name.items()}
        rival = max(means, key=means.get)
        cells[f"Round {round_}"] = (
            f"{learner.mean_best[round_ - 1]:.1f} / {means[rival]:.1f} {rival}"
        )
    medians = (np.median(result.rounds_to(90)) for result in (learner, by_name["CAPM"]))
    return cells | {
        "Median rounds to 90": " / ".join(f"{m:g}" if m < np.inf else ">50" for m in medians)
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=360, help="for each kind of user")
    parser.add_argument("--tuning", action="store_true", help="use the tuning tasks instead")
    options = parser.parse_args()
    chosen = tuning_tasks() if options.tuning else reported_tasks()
    print(fi.Table(row(*each) for each in results(chosen, options.runs)))
