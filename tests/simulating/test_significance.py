import itertools

import numpy as np
import pytest
from scipy import stats

import fastiea as fi


def comparison(*scores):
    names = "abcd"[: len(scores)]
    results = (fi.Result(np.reshape(each, (-1, 1)) * 1.0) for each in scores)
    return fi.Comparison(dict.fromkeys(names, fi.SGA()), dict(zip(names, results, strict=True)))


def benchmark(rows):
    return fi.Benchmark({f"task {k}": comparison(*row) for k, row in enumerate(rows)})


def test_runs_that_tie_do_not_sway_wilcoxons_test():
    user = fi.users.Utility(np.arange(12.0).reshape(1, 3, 4))
    options = {"runs": 100, "rounds": 20, "seed": 56}
    both = fi.compare(fi.Space([4] * 3), [fi.SGA(), fi.PBIL()], user, **options)
    assert both.tests()[0]["p"] == 0.125
    assert comparison([1] * 4 + [0] * 96, [0] * 100).tests()[0]["p"] == 0.125


@pytest.mark.parametrize("runs", [1, 5, 14, 16])
def test_wilcoxons_p_is_that_of_all_the_signs(runs, random):
    gaps = random.choice([-2, -1, 1, 1, 2, 3], runs)
    ranks = stats.rankdata(abs(gaps))
    sums = np.array([*itertools.product([-1, 1], repeat=runs)]) @ ranks
    base = random.random(runs)  # so that equal gaps differ in their last digits
    (row,) = comparison(base + gaps / 10 + 1, base + 1).tests()
    assert row["p"] == pytest.approx((abs(sums) >= abs(np.sign(gaps) @ ranks)).mean())


def test_wilcoxons_p_for_many_runs(random):
    signs, gaps = np.repeat([1, -1], [1050, 950]), random.normal(0.05, 1, 2000)
    p = [comparison(each, 0 * each).tests()[0]["p"] for each in (signs, gaps)]
    assert p == pytest.approx([stats.binomtest(950, 2000).pvalue, stats.wilcoxon(gaps).pvalue])


def test_rounding_wins_nothing():
    results = benchmark([[0.1 + 0.2, 0.3, 0.3]] * 16)
    assert {row["mean_rank"] for row in results.ranks()} == {2}
    assert {row["p"] for row in results.tests()} == {1}
    assert {row["effect"] for row in results.tests()[1:]} == {0.5}


def test_whole_numbers_differ_however_large():
    assert comparison([10**13] * 6, [10**13 - 5] * 6).tests()[0]["p"] == 2 / 2**6


def test_friedmans_p_is_that_of_all_the_orders(random):
    rows = np.array([[1, 2, 3], [1, 1, 5], [2, 1, 3], [4, 4, 4], [0, 1, 2]])
    ranks = stats.rankdata(rows, axis=1)
    every = np.array([*itertools.product(*map(itertools.permutations, ranks))]).sum(1)
    p = (np.square(every).sum(1) >= np.square(ranks.sum(0)).sum()).mean()
    assert benchmark(rows).tests()[0]["p"] == pytest.approx(p)
    many = random.random((200, 4))
    assert benchmark(many).tests()[0]["p"] == pytest.approx(stats.friedmanchisquare(*many.T).pvalue)
