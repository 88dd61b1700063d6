import csv

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fastiea as fi
from tests.outside import CompiledSGA, PlainSGA

SPACE, USER = fi.trademark.space(), fi.trademark.ranking_user()


@pytest.fixture(scope="module")
def comparison():
    algorithms = [*fi.grid(fi.SGA, mu=[0.1, 0.9]), PlainSGA(mu=0.1), CompiledSGA(mu=0.1)]
    return fi.compare(SPACE, algorithms, USER, runs=40, rounds=12, seed=3)


def test_a_grid_takes_every_combination_and_keeps_an_instances_other_parameters():
    algorithms = fi.grid(fi.CAPM(size=6), mu=np.array([0.1, 0.2]), alpha=[1, 7])
    assert [(a.size, a.mu, a.alpha) for a in algorithms] == [
        (6, m, a) for m in (0.1, 0.2) for a in (1, 7)
    ]


def test_every_algorithm_plays_the_same_seeded_runs(comparison):
    alone = fi.simulate(SPACE, fi.SGA(mu=0.1), USER, runs=40, rounds=12, seed=3)
    for name in ("SGA(mu=0.1)", "PlainSGA(mu=0.1)", "CompiledSGA(mu=0.1)"):
        assert np.array_equal(comparison[name].best, alone.best)
    unseeded = fi.compare(SPACE, {"a": fi.SGA(), "b": fi.SGA()}, USER, runs=3)
    assert np.array_equal(unseeded["a"].best, unseeded["b"].best)


def test_the_summaries_agree_with_pandas_on_the_tidy_table(comparison):
    rows = pd.DataFrame(comparison.table())
    by_round = rows.groupby(["algorithm", "round"], sort=False).best
    curves = pd.DataFrame(comparison.curves())
    np.testing.assert_allclose(curves.mean_best, by_round.mean())
    np.testing.assert_allclose(
        curves.high, by_round.mean() + stats.t.ppf(0.975, 39) * by_round.sem()
    )
    reached = (
        rows[(rows.algorithm == "SGA(mu=0.1)") & (rows.best >= 65)].groupby("run")["round"].min()
    )
    summary = comparison.summary(targets=[65, 100])[0]
    assert 0 < summary["success_65"] == len(reached) / 40 < 1
    assert summary["mean_rounds_65"] == (reached.sum() + 12 * (40 - len(reached))) / len(reached)
    assert (summary["median_rounds_100"], summary["mean_rounds_100"]) == (np.inf, np.inf)


def test_an_algorithm_of_ones_own_is_told_what_the_built_in_ones_are():
    learners = [fi.PreferenceLearner(), type("Own", (fi.PreferenceLearner,), {})()]
    told_picks, told_scores = (
        [each.best for each in fi.compare(SPACE, learners, USER, runs=2, seed=1, **told).values()]
        for told in ({"rounds": 5}, {"rounds": 5, "answers": "scores"})
    )
    assert np.array_equal(*told_picks)
    assert np.array_equal(*told_scores)
    assert not np.array_equal(told_picks, told_scores)


@pytest.mark.parametrize(("options", "sign"), [({}, 1), ({"round": 8}, 1), ({"target": 60}, -1)])
def test_significance_finds_a_real_gap_and_no_false_one(comparison, options, sign):
    different, same = comparison.tests(**options)[:2]
    assert different["p"] < different["p_adjusted"] < 1e-3
    assert np.sign(different["difference"]) == sign
    assert (same["difference"], same["p_adjusted"]) == (0, 1)


def test_plots_draw_the_data_and_keep_names_as_text(comparison):
    result = comparison["SGA(mu=0.1)"]
    odd = fi.Comparison({r"_$\nope$": fi.SGA()}, {r"_$\nope$": result})
    axes = fi.plots.curves(odd)
    axes.figure.canvas.draw()
    assert np.array_equal(axes.lines[0].get_ydata(), result.mean_best)
    assert axes.get_legend().get_texts()[0].get_text() == r"_$\nope$"
    assert fi.plots.success(comparison, 65).lines[0].get_ydata()[-1] == result.success_rate(65)


def test_csv_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    fi.Table([{"=a": "=1+1", "b": -2, "c": 'é,"\n'}, {"b": " @x", "d": [1]}]).to_csv(tmp_path / "t")
    with (tmp_path / "t").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'=a", "b", "c", "d"],
            ["'=1+1", "-2", 'é,"\n', ""],
            ["", "' @x", "", "[1]"],
        ]


def test_ambiguous_algorithms_are_refused():
    with pytest.raises(ValueError, match="same label"):
        fi.compare(SPACE, [fi.SGA(), fi.SGA()], USER)
    with pytest.raises(TypeError, match="mu must be a list"):
        fi.grid(fi.SGA, mu=0.1)
