import pickle

import numpy as np
import pytest
from scipy import stats

import fastiea as fi


@pytest.fixture(scope="module")
def results():
    algorithms = {"$good": fi.SGA(), "_twin": fi.SGA(), "idle": fi.SGA(mu=0)}
    return fi.benchmark(algorithms, fi.tasks.suite(seed=1), runs=12, rounds=15, seed=1)


def test_ranks_tests_and_effects_agree_with_their_definitions(results):
    scores = np.array([[each.best.max(1) for each in task.values()] for task in results.values()])
    means = scores.mean(2)
    assert [row["rank"] for row in results.table()] == stats.rankdata(
        -means, axis=1
    ).ravel().tolist()
    assert [(row["algorithm"], row["mean_rank"]) for row in results.ranks()][::2] == [
        ("$good", 1.5),
        ("idle", 3),
    ]
    friedman, twins, different, _ = results.tests()
    assert friedman["statistic"] == stats.friedmanchisquare(*means.T).statistic
    assert friedman["p"] == pytest.approx(3 / 3**21)  # the same one of three is last on every task
    assert (twins["effect"], twins["p_adjusted"]) == (0.5, 1)
    gaps = scores[:, 0, :, None] - scores[:, 2, None]
    assert different["effect"] == pytest.approx((np.sign(gaps).mean() + 1) / 2)
    assert results.tests(round=1)[0]["p"] == 1


def test_the_legend_hides_no_panel(results):
    figure = fi.plots.benchmark(results)
    figure.canvas.draw()
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.get_texts()] == ["$good", "_twin", "idle"]
    assert not any(
        legend.get_window_extent().overlaps(ax.get_window_extent()) for ax in figure.axes
    )
    assert [ax.get_title() for ax in figure.axes] == list(results)


@pytest.mark.parametrize("task", fi.tasks.suite(seed=2), ids=lambda task: task.name)
def test_no_design_of_a_task_beats_100_and_a_smooth_ones_ideal_scores_it(task, random):
    _, space, user = pickle.loads(pickle.dumps(task))
    assert fi.simulate(space, fi.SGA(), user, runs=3, seed=1).best.max() < 100 + 1e-9
    if space.kinds.any():
        assert user.utility(fi.Search(space, fi.SGA(), initial=user.ideal).ask())[0] == 100
        assert (
            abs(user.utility(random.integers(space.alleles, size=(2000, *space.shape))).mean()) < 6
        )
