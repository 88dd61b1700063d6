import copy
import pickle

import numpy as np
import pytest

import fastiea as fi
from fastiea.users import IdealPoint, Utility

SPACE = fi.Space(
    {
        "hue": fi.Real(0, 360, cyclic=True),
        "size": fi.Ordered(["S", "M", "L", "XL"]),
        "$font": ["a", "$b$", "c"],
    }
)
IDEAL = SPACE.encode({"hue": 350, "size": "L", "$font": "c"})


def searched(space, algorithm, user, rounds, seed):
    search, rng = fi.Search(space, algorithm, seed=seed), fi.Rng(seed + 1000)
    for _ in range(rounds):
        search.tell(np.argsort(-user(search.ask(), fi.users.Context(0, 1, rng)))[:2])
    return search


@pytest.mark.parametrize("kind", [fi.PreferenceLearner, fi.SGA])
def test_the_taste_of_any_search_peaks_at_the_ideal(kind):
    search = searched(SPACE, kind(), IdealPoint(SPACE, IDEAL, noise=5), 15, 1)
    before, table = copy.copy(search), search.taste()
    assert table.columns == ["chromosome", "gene", "label", "points", "low", "high"]
    assert all(row["low"] <= row["points"] <= row["high"] for row in table)
    best = {row["gene"]: row["label"] for row in sorted(table, key=lambda row: row["points"])}
    assert best in [
        {"hue": pytest.approx(hue, abs=0.1), "size": "L", "$font": "c"} for hue in (342, 0)
    ]
    assert table == search.taste()
    assert np.array_equal(before.ask(), search.ask())
    figure = fi.plots.taste(search)
    figure.canvas.draw()
    assert [ax.get_title() for ax in figure.axes] == list(SPACE.names)
    assert figure.axes[1].lines[0].get_ydata().tolist() == [row["points"] for row in table[20:24]]


def test_the_intervals_hold_the_truth_about_nine_times_in_ten(random):
    space, held = fi.Space([6, 4, 5], chromosomes=2), []
    for seed in range(12):
        table = random.normal(0, 5, (2, 3, 6))
        search = searched(space, fi.CAPM(), Utility(table, noise=4), 20, seed)
        genes = [
            points[:count]
            for each in table
            for points, count in zip(each, space.alleles, strict=True)
        ]
        unit = 100 / sum(points.max() - points.mean() for points in genes)
        for row in search.taste():
            points = table[
                row["chromosome"], gene := space.place_of(row["gene"]), : space.alleles[gene]
            ]
            held.append(row["low"] <= unit * (points[row["label"]] - points.mean()) <= row["high"])
    assert 0.8 < np.mean(held) < 0.97


@pytest.mark.parametrize("seed", range(3))
def test_a_fitted_user_has_the_persons_taste_and_noise(seed, random):
    space = fi.Space({"a": fi.Real(0, 1), "b": fi.Real(0, 1, cyclic=True)}, chromosomes=2)
    person, designs = (
        IdealPoint(space, np.array([[10**5, 10**4]] * 2), [1, 4], 10),
        random.integers(2**20, size=(200, 2, 2)),
    )
    fitted = fi.users.fit(searched(space, fi.PBIL(alpha=0, mu=0), person, 100, seed))
    assert np.corrcoef(fitted.utility(designs), person.utility(designs))[0, 1] > 0.97
    assert 6 < fitted.noise < 15
    replayed = fi.simulate(
        space, fi.SGA(), pickle.loads(pickle.dumps(fitted)), runs=50, seed=1, keep_populations=True
    )
    assert 85 < person.utility(replayed.populations[:, -1]).max(1).mean() <= 100


def test_undone_answers_do_not_count_and_none_is_an_error():
    search = searched(SPACE, fi.SGA(), IdealPoint(SPACE, IDEAL), 1, 1)
    search.undo()
    with pytest.raises(ValueError, match="until a round has been answered"):
        search.taste()


def test_a_user_can_be_fitted_to_cyclic_genes_alone():
    search = fi.Search(fi.Space([fi.Real(0, 1, cyclic=True)]), fi.SGA(), seed=1)
    person = fi.users.IdealPoint(search.space, np.zeros(1, int))
    for _ in range(4):
        search.tell(scores=person(search.ask()))
    near, far = fi.users.fit(search).utility(np.array([[[0]], [[2**19]]]))
    assert near > far + 100
