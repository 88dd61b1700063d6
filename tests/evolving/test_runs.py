import pickle

import ioh
import iohinspector
import numpy as np
import pytest

import fastiea as fi
from fastiea import problems


def scripted(**options):
    scores = iter([1, 3, 2, 5, -2, -2, 0, 0, 4, 9, 1, 1])
    problem = problems.Batch(lambda bits: [next(scores)], length=3)
    return fi.evolve(problem, evaluations=4, runs=3, **options)


def test_figures_count_failed_runs():
    runs = pickle.loads(pickle.dumps(scripted()))
    assert runs.best.tolist() == [5, 0, 9]
    assert runs.evaluations_to(3).tolist() == [2, np.inf, 1]
    assert runs.best_after(2).tolist() == [3, -2, 9]
    assert runs.best_after([1, 4]).tolist() == [[1, 5], [-2, 0], [4, 9]]
    assert [[*row.values()] for row in runs.summary(targets=[3, 10])] == [
        [3, 2 / 3, 2, (2 + 4 + 1) / 2],
        [10, 0, np.inf, np.inf],
    ]
    assert runs.table()[1] == {"run": 1, "best": 0, "found_at": 3, "evaluations": 4}
    assert [row["evaluation"] for row in runs.improvements()] == [1, 2, 4, 1, 3, 1, 2]
    with pytest.raises(ValueError, match="from 1 to 4 evaluations"):
        runs.best_after(5)


def test_a_score_past_the_stop_is_refused():
    runs = fi.evolve(problems.OneMax(100), target=80, runs=9, seed=1)
    assert runs.summary()[0]["success"] == 1
    assert runs.success_rate(101) == 0
    with pytest.raises(ValueError, match="stopped at 80"):
        runs.evaluations_to(90)


def test_rounding_reaches_a_target_but_a_lower_whole_number_does_not():
    twelfths = problems.Batch(lambda bits: [sum(bits[0] * 100 / 12, 0.0)], length=12)
    runs = fi.evolve(twelfths, target=100, evaluations=2000, seed=1)
    assert runs.best < 100
    assert runs.evaluations_to(100) == runs.evaluations < 2000
    assert fi.evolve(problems.Linear([10**14, 1])).success_rate(10**14 + 2) == 0


def test_iohinspector_reads_a_folder_of_experiments(tmp_path):
    experiments = {
        name: fi.evolve(problems.Jump(20, 2), size=size, evaluations=900, runs=30, seed=1)
        for name, size in (('one "é"', 1), ("../five", 5))
    }
    for name, runs in [*experiments.items()] * 2:
        runs.to_iohprofiler(tmp_path / "data", algorithm=name)
    manager = iohinspector.DataManager()
    manager.add_folder(str(tmp_path / "data"))
    assert len(manager.overview) == 60
    for name, runs in experiments.items():
        own = manager.select(algorithms=[name])
        assert own.overview["evals"].to_list() == runs.evaluations.tolist()
        assert own.overview["best_y"].to_list() == runs.best.tolist()
        assert own.load(True).select("evaluations", "raw_y").rows() == [
            (row["evaluation"], row["score"]) for row in runs.improvements()
        ]


def test_plots_draw_the_figures():
    runs = scripted()
    assert fi.plots.convergence(runs).get_lines()[0].get_xydata().tolist() == [
        [1, 1],
        [2, 3],
        [3, 3],
        [4, 5],
    ]
    steps = fi.plots.running_times({"a": runs}, 3).get_lines()[0].get_xydata()
    assert steps.tolist() == [[1, 0], [1, 1 / 3], [2, 2 / 3], [4, 2 / 3]]


def test_an_exact_optimum_has_no_allowance_but_a_given_one_has():
    halves = problems.Linear(0.5 ** np.arange(50))
    runs = fi.evolve(halves, runs=20, seed=1)
    assert np.array_equal(runs.evaluations_to(halves.optimum), runs.evaluations)
    tenths = problems.Batch(lambda bits: [sum(bits[0] * 0.1)], length=10, optimum=1)
    assert fi.evolve(tenths, seed=1).evaluations < 1000


def test_an_ioh_problem_keeps_its_identity_and_direction(tmp_path):
    theirs = ioh.get_problem(19, 7, 16, ioh.ProblemClass.PBO)
    index = fi.evolve(problems.Batch(theirs, length=16), evaluations=9).to_iohprofiler(tmp_path)
    (row,) = iohinspector.Dataset.from_json(str(index)).overview.rows(named=True)
    assert (row["function_name"], row["function_id"], row["instance"]) == ("IsingRing", 19, 7)
    with pytest.raises(ValueError, match="length=16"):
        problems.Batch(theirs, length=17)
    with pytest.raises(ValueError, match="minimised"):
        problems.Batch(ioh.get_problem(1, 1, 4), length=4)
