"""The algorithms on smooth tastes, beside an evolution strategy: `python -m benches.smooth`.

Every algorithm is told only the picks, made after an error of 3 points on each score. A score is
the true utility of the best design shown so far. The learner was tuned on other seeds of the first
table's tasks, and on none of the second's.
"""

import argparse
import dataclasses

import numpy as np

import fastiea as fi
from fastiea.tasks.smooth import NOISE

ROUNDS, FORMS = 20, ((4, 1), (10, 2))

# The Hartmann function in six dimensions.
HEIGHTS, TOP = np.array([1, 1.2, 3, 3.2]), 3.32237
SHARPNESS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Strategy(fi.Algorithm):
    """Shows the picks and normal scatter about their mean, which narrows when an old pick wins."""

    def new_state(self, space, rounds):
        # The scatter, the picks kept, and the kinds. It redraws labels, at the SGA's rate.
        return np.r_[0.25, 0, fi.SGA().rate(space), space.kinds]

    @staticmethod
    def step(state, alleles, shown, picks, scores, rng):
        state[0] *= 0.7 if picks[0] < state[1] else 1
        state[1], kinds, kept = len(picks), state[3:], shown[picks]
        fi.kernels.cross_picks(shown, picks, shown, rng)
        children, ways = shown[len(picks) :], kept - kept[0]
        fi.kernels.mutate_designs(children, alleles, state[2], rng)
        middle = kept[0] + (ways - (kinds == 2) * alleles * (ways / alleles).round()).mean(0)
        scatter = state[0] * np.sqrt(3 / np.count_nonzero(kinds) / shown.shape[1]) * alleles
        levels = (middle + scatter * rng.normal(size=children.shape)).round()
        levels = np.where(kinds == 2, levels % alleles, levels.clip(0, alleles - 1))
        children[:] = np.where(kinds, levels, children)


def cube(genes):
    return fi.Space({f"x{k}": fi.Real(0, 1) for k in range(genes)})


def scaled(merit, top, genes, random):
    """A task on the unit cube that scores 0 for a random design's mean, and 100 for `top`."""
    typical = merit(random.random((20_000, genes))).mean()

    def utility(shown, context):
        return 100 * (merit(context.values[:, 0]) - typical) / (top - typical)

    def scores(shown, context):
        return utility(shown, context) + context.rng.normal(0, NOISE, len(shown))

    return "", cube(genes), fi.users.Noisy(scores, utility)


def tilted_cone(genes, seed):
    random = np.random.default_rng(seed)
    ideal, turn = (
        random.uniform(0.1, 0.9, genes),
        np.linalg.qr(random.normal(size=(genes, genes))).Q,
    )
    stretch = turn * np.geomspace(1, 1 / 3, genes)
    return scaled(lambda x: -np.linalg.norm((x - ideal) @ stretch, axis=1), 0, genes, random)


def hartmann(seed):
    def merit(x):
        return np.exp(-(SHARPNESS * (x[:, None] - CENTRES) ** 2).sum(2)) @ HEIGHTS

    return scaled(merit, TOP, 6, np.random.default_rng(seed))


def curves(tasks, kinds, size, picks, runs):
    """Each algorithm's mean best so far, over all the tasks."""
    named = {kind.__name__: kind(size=size, picks=picks) for kind in kinds}
    results = fi.benchmark(named, tasks, runs=runs, rounds=ROUNDS, seed=1).values()
    return {name: np.mean([each[name].best_so_far for each in results], (0, 1)) for name in named}


def rows(groups, kinds, runs):
    for size, picks in FORMS:
        for name, tasks in groups.items():
            found = curves(tasks, kinds, size, picks, runs)
            reached = np.flatnonzero(found["PreferenceLearner"] >= found["Strategy"][-1]) + 1
            yield (
                {"Round": f"{picks} of {size}", "Task": name}
                | {kind: f"{curve[-1]:.1f}" for kind, curve in found.items()}
                | {"Learner matches it in round": reached[0] if len(reached) else f">{ROUNDS}"}
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tastes", type=int, default=50, help="of each kind, with four runs each")
    seeds = range(parser.parse_args().tastes)
    kinds = [fi.PreferenceLearner, Strategy, fi.SGA, fi.CAPM, fi.FPGA, fi.PBIL]
    known = {
        "ideal3": [tilted_cone(3, seed) for seed in seeds],
        "ideal10": [tilted_cone(10, seed) for seed in seeds],
        "hartmann6": [hartmann(seed) for seed in seeds],
    }
    suites = zip(*(fi.tasks.suite(seed=seed) for seed in seeds), strict=True)
    others = {tasks[0].name: tasks for tasks in suites if tasks[0].space.kinds.any()}
    print(fi.Table(rows(known, kinds, 4)), fi.Table(rows(others, kinds[:2], 4)), sep="\n\n")
