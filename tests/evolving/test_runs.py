import json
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
        problems.Batch(wrapped("bits", ioh.OptimizationType.MIN, 1), length=4)
    for others in (ioh.get_problem(1, 1, 4), wrapped("digits", ioh.OptimizationType.MAX, 9)):
        with pytest.raises(ValueError, match="are not bits"):
            problems.Batch(others, length=4)


def wrapped(name, direction, highest):
    kind = ioh.ProblemClass.INTEGER
    return ioh.wrap_problem(sum, name, kind, 4, optimization_type=direction, lb=0, ub=highest)


@pytest.mark.parametrize(
    "identity",
    [
        (1, 2, 16, ioh.ProblemClass.PBO),
        (7, 51, 16, ioh.ProblemClass.PBO),
        (2100, 1, 450, ioh.ProblemClass.GRAPH),
    ],
)
def test_the_export_is_what_iohs_own_logger_writes(identity, tmp_path):
    theirs, logger = ioh.get_problem(*identity), ioh.logger.Analyzer(root=str(tmp_path / "theirs"))
    theirs.attach_logger(logger)
    problem = problems.Batch(theirs, length=identity[2])
    for _ in range(2):
        runs = fi.evolve(problem, offspring=3, evaluations=400, runs=3, seed=1, threads=2)
    logger.close()
    logged, exported = (
        json.loads(path.read_bytes())["scenarios"][0]["runs"]
        for path in (next(tmp_path.glob("theirs/*/*.json")), runs.to_iohprofiler(tmp_path))
    )
    for run in logged + exported:
        del run["best"]["x"]  # any of several equally good strings
    assert logged == exported * 2


def test_an_ioh_problem_has_its_optimum_where_ioh_states_it_rightly():
    def problem(*identity):
        return problems.Batch(ioh.get_problem(*identity, 16, ioh.ProblemClass.PBO), length=16)

    (row,) = fi.evolve(problem(2, 1), evaluations=9, seed=1).summary()
    assert (row["target"], row["success"]) == (16, 0)
    assert [problem(*each).optimum for each in [(18, 1), (22, 2), (24, 1)]] == [None] * 3


def test_different_problems_export_apart_and_equal_ones_together(tmp_path):
    def identity(problem):
        index = json.loads(fi.evolve(problem, evaluations=2).to_iohprofiler(tmp_path).read_bytes())
        return index["function_name"], index["function_id"]

    def each_kind(weights):
        yield problems.Linear(weights)
        yield problems.Unitation(weights)
        yield problems.Batch(lambda bits: bits @ weights, length=3)

    found = [identity(each) for k in (1, 2, 1) for each in each_kind(np.array([1, k, 5]))]
    assert found[:3] == found[6:]
    assert [len(set(column)) for column in zip(*found, strict=True)] == [6, 6]
    runs, clashing = fi.evolve(problems.OneMax(3)), ("plumless", "buckeroo")  # one CRC-32
    assert len({runs.to_iohprofiler(tmp_path, problem=name).name for name in clashing}) == 2


@pytest.mark.parametrize("score", [-np.inf, np.inf])
def test_an_endless_score_exports_as_valid_json(score, tmp_path):
    runs = fi.evolve(problems.Batch(lambda bits: [score], length=4), evaluations=9)
    index = json.loads(runs.to_iohprofiler(tmp_path).read_bytes(), parse_constant=pytest.fail)
    assert index["scenarios"][0]["runs"][0]["best"]["y"] == np.sign(score) * np.finfo(float).max


def _exported_name(function, folder):
    runs = fi.evolve(fi.problems.Batch(function, length=3), evaluations=5, progress=False)
    return json.loads(runs.to_iohprofiler(folder).read_text())["function_name"]


def test_lambdas_that_differ_in_a_tuple_or_a_problem_are_exported_apart(tmp_path):
    functions = [lambda bits: bits @ [1, 2, 3], lambda bits: bits @ [3, 2, 1]]
    for problem in (fi.problems.OneMax(3), fi.problems.LeadingOnes(3)):
        functions.append(lambda bits, problem=problem: -problem(bits))
    assert len({_exported_name(function, tmp_path) for function in functions}) == 4


def test_a_closure_may_have_an_unassigned_variable(tmp_path):
    def score(bits):
        return bits.sum(axis=1) if len(bits) else later

    name = _exported_name(score, tmp_path)
    later = name
    assert name.startswith("score-")
