"""Statistics say what happened."""

import numpy as np
import pytest

import fastiea as fi
from fastiea.users import Utility

SPACE, USER = fi.trademark.space(), fi.trademark.ranking_user()


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("top", [100, 0, 1e-20])
def test_an_optimum_that_rounding_has_lowered_is_reached(dtype, top, random):
    for _ in range(20):
        table = random.random((1, 12, 2))
        table = table * (top / table.max(2).sum()) if top else table - table.max(2).mean()
        options = {"runs": 5, "rounds": 200, "seed": 1, "keep_populations": True}
        for target in (None, top):
            user = Utility(table.astype(dtype))
            result = fi.simulate(fi.Space([2] * 12), fi.SGA(), user, target=target, **options)
            optimal = (result.populations == table.argmax(2)).all((3, 4)).any(2)
            assert result.rounds_to(top).tolist() == (optimal.argmax(1) + 1).tolist()
        assert (result.populations[:, -1] == result.populations[:, -2]).all()


def test_a_function_is_allowed_rounding_but_no_more():
    result = fi.Result(np.array([[99.99999999999999], [99.9999999]]))
    assert result.rounds_to(100).tolist() == [1, np.inf]


def test_stopped_runs_claim_nothing_above_their_target():
    algorithms, options = [fi.CAPM(), fi.SGA()], {"runs": 50, "seed": 1}
    free = fi.compare(SPACE, algorithms, USER, **options)
    stopped = fi.compare(SPACE, algorithms, USER, target=90, **options)
    for question in (stopped["SGA"].rounds_to, stopped["SGA"].success_rate):
        with pytest.raises(ValueError, match="stopped at 90"):
            question(100)
    row = stopped.summary()[0]
    assert (row["success_90"], "success_100" in row) == (free["CAPM"].success_rate(90), False)
    assert stopped.tests() == [free.tests(target=90)[0] | {"stopped_at": 90}]
    assert stopped.tests()[0]["measure"] == "rounds to 90"
    for table in (stopped.summary(), stopped.curves(), stopped.table(), stopped.tests(round=50)):
        assert {row["stopped_at"] for row in table} == {90}
    played = sum(not row["carried"] for row in stopped.only(["SGA"]).table())
    assert played == np.minimum(free["SGA"].rounds_to(90), 50).sum()
    assert "stop at 90" in fi.plots.curves(stopped).get_ylabel()


def test_picked_is_the_utility_of_the_first_pick():
    user = Utility(np.arange(200.0).reshape(5, 4, 10) % 7, noise=15)
    space = fi.Space([10] * 4, chromosomes=5)
    comparison = fi.compare(space, [fi.SGA()], user, runs=30, seed=1, keep_populations=True)
    result = comparison["SGA"]
    assert np.array_equal(result.picked[:, :-1], user.utility(result.populations[:, 1:, 0]))
    row = comparison.summary(targets=[80])[0]
    assert row["mean_picked"] == result.picked[:, -1].mean() < row["mean_best"]
    assert row["picked_80"] == (result.picked[:, -1] >= 80).mean() < row["success_80"]


def test_close_targets_keep_their_own_columns():
    comparison = fi.Comparison({"a": fi.SGA()}, {"a": fi.Result(np.full((2, 1), 1000001.0))})
    (row,) = comparison.summary(targets=[1000001, 1000002])
    assert (row["success_1000001"], row["success_1000002"]) == (1, 0)
    assert "| 1000001 " in str(comparison.summary())


def test_ctrl_c_keeps_the_algorithms_that_had_finished():
    def impatient(shown, context):
        if len(shown) == 7:
            raise KeyboardInterrupt
        return USER(shown)

    with pytest.raises(KeyboardInterrupt) as caught:
        fi.compare(SPACE, [fi.SGA(), fi.SGA(size=7)], impatient, runs=2, seed=1)
    assert list(caught.value.finished) == ["SGA"]
    expected = fi.simulate(SPACE, fi.SGA(), USER, runs=2, seed=1)
    assert np.array_equal(caught.value.finished["SGA"].best, expected.best)


@pytest.mark.parametrize(
    ("score", "target", "reached"),
    [(10**13 - 5, 10**13, 0), (2**53 - 1, 2**53, 0), (100, 100 + 1e-13, 1), (0.3, 0.1 + 0.2, 1)],
)
def test_simulate_and_evolve_have_one_rule_for_reaching(score, target, reached):
    problem = fi.problems.Batch(lambda bits: [score], length=1)
    assert fi.evolve(problem, evaluations=2).success_rate(target) == reached
    for user in (lambda shown, _: [score] * 10, Utility(np.full((1, 1, 2), float(score)))):
        result = fi.simulate(fi.Space([2]), fi.SGA(), user, runs=1, rounds=1)
        assert result.success_rate(target) == reached
