"""What the learner recommends on the suite, beside the best rival: `python -m benches.learner`.

Every algorithm is told only the picks. The learner was tuned on the suites of seeds below 100.
"""

import argparse
import dataclasses
from collections import defaultdict

import numpy as np

import fastiea as fi

ROUNDS, RUNS, FORMS = 20, 8, ((4, 1), (10, 2))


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


def last_round(space, algorithm, user, seed):
    """The mean utility of what it recommends, and of its last pick."""
    options = {"runs": RUNS, "rounds": ROUNDS, "seed": seed, "answers": "picks", "progress": False}
    result = fi.simulate(space, algorithm, user, **options)
    return result.recommended[:, -1].mean(), result.picked[:, -1].mean()


def row(name, tasks):
    cells = {"Task": name}
    rivals = [fi.SGA, fi.FPGA, fi.PBIL, fi.CAPM] + [Strategy] * bool(tasks[0][1].kinds.any())
    for size, picks in FORMS:
        means = {
            kind.__name__: np.mean(
                [
                    last_round(space, kind(size=size, picks=picks), user, seed)
                    for seed, space, user in tasks
                ],
                axis=0,
            )
            for kind in (fi.PreferenceLearner, *rivals)
        }
        recommended, picked = means.pop("PreferenceLearner")
        rival = max(means, key=lambda kind: means[kind][0])
        cells[f"{picks} of {size}"] = f"{recommended:.1f} ({picked:.1f})"
        cells[f"Best rival, {picks} of {size}"] = f"{means[rival][0]:.1f} {rival}"
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=40, help=f"with {RUNS} runs of each task")
    by_name = defaultdict(list)
    for seed in range(100, 100 + parser.parse_args().suites):
        paper = [("the paper's ranking", fi.trademark.space(), fi.trademark.ranking_user())]
        for name, space, user in fi.tasks.suite(seed=seed) + paper:
            by_name[name].append((seed, space, user))
    print(fi.Table(row(*each) for each in by_name.items()))
