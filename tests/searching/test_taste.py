import copy
import pickle

import numpy as np
import pytest

import fastiea as fi
from fastiea.users import IdealPoint, Utility
from fastiea.web.result import taste_summary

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
    assert table.columns == [
        "chromosome",
        "gene",
        "label",
        "points",
        "low",
        "high",
        "near_best",
        "matters",
    ]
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


def picking(space, user, rounds, seed, size=9):
    search, rng = fi.Search(space, fi.PreferenceLearner(size=size), seed=seed), fi.Rng(seed + 1000)
    for _ in range(rounds):
        search.tell([user(search.ask(), fi.users.Context(0, 1, rng)).argmax()])
    return search


def test_a_gene_that_does_not_matter_is_said_not_to(random):
    space, heeded, ignored = fi.Space([fi.Real(0, 1)] * 2), [], []
    for seed in range(12):
        user = IdealPoint(space, random.integers(2**20, size=2), [1, 0], noise=3)
        rows = picking(space, user, 10, seed).taste()
        heeded, ignored = heeded + rows[:21], ignored + rows[21:]
    assert np.mean([row["low"] <= 0 <= row["high"] for row in ignored]) > 0.85
    assert np.median([abs(row["points"]) for row in ignored]) < 4
    assert np.mean([row["matters"] for row in ignored]) < 0.4
    assert np.median([row["matters"] for row in heeded]) > 0.9


@pytest.mark.parametrize(
    ("space", "person"),
    [
        (SPACE, IdealPoint(SPACE, IDEAL, noise=3)),
        (fi.trademark.space(), fi.trademark.ranking_user()),
    ],
)
def test_the_page_is_sure_of_a_taste_but_not_of_random_picks(space, person):
    def sure(user):
        searches = (searched(space, fi.PreferenceLearner(), user, 10, seed) for seed in range(12))
        return np.mean([any(line["sure"] for line in taste_summary(each)) for each in searches])

    assert sure(lambda shown, context: context.rng.random(len(shown))) < 0.1
    assert sure(person) > 0.5


def test_nothing_is_claimed_for_a_locked_gene():
    search, user = fi.Search(SPACE, fi.PreferenceLearner(), seed=1), IdealPoint(SPACE, IDEAL)
    search.lock({"hue": 10})
    for _ in range(6):
        search.tell(scores=user(search.ask()))
    assert {row["gene"] for row in search.taste()} == {"size", "$font"}
    assert search.regret() < 5
    search.lock({"size": "S"})
    assert [(line["gene"], line["label"]) for line in taste_summary(search)] == [("$font", "c")]


def test_regret_bounds_the_truth_and_falls():
    user, bounds, true = IdealPoint(SPACE, IDEAL, noise=8), [], []
    for seed in range(12):
        searches = [picking(SPACE, user, rounds, seed, 4) for rounds in (3, 15)]
        bounds.append([each.regret() for each in searches])
        true.append([100 - user.utility(each.best()) for each in searches])
    assert np.mean(np.less_equal(true, bounds)) >= 0.8
    assert np.mean(bounds, 0)[1] < np.mean(bounds, 0)[0] / 2
    assert searches[0].regret(confidence=0.5) < searches[0].regret(confidence=0.99)


def test_predictions_hold_on_a_noisy_logit(random):
    """People with a slope for price, whose choices have Gumbel errors, as in real surveys."""
    space, ours, true, noises = (
        fi.Space({"brand": 4, "zoom": 2, "price": fi.Ordered(5)}),
        [],
        [],
        [],
    )
    for seed in range(30):
        points = np.array(
            [[*random.normal(0, 1, 5)], [*random.normal(0, 1, 5)], np.arange(5) * -0.8]
        )
        search = fi.Search(space, fi.SGA(), seed=seed)
        for number in range(22):
            designs = random.integers(space.alleles, size=(4, 1, 3))
            logits = points[range(3), designs[:, 0]].sum(1)
            chances = np.exp(logits) / np.exp(logits).sum()
            if number < 12:
                search.observe(designs, picks=[random.choice(4, p=chances)])
            else:
                predicted = search.predict(designs)
                assert predicted.sum() == pytest.approx(1)
                ours.append(-chances @ np.log(predicted))
                true.append(-chances @ np.log(chances))
        lead = sum(
            np.ptp(row[:count]) / 2 for row, count in zip(points, space.alleles, strict=True)
        )
        noises.append(fi.users.fit(search).noise / (128 / lead))
    assert np.mean(ours) < np.mean(true) + 0.2 < np.log(4)
    assert 0.6 < np.median(noises) < 1.5


def test_predictions_need_no_answer_and_follow_undo():
    search = fi.Search(fi.Space([3]), fi.SGA(), seed=1)
    designs = [[[0]], [[1]], [[1]]]
    before = search.predict(designs)
    assert before == pytest.approx([0.4, 0.3, 0.3], abs=0.07)
    assert before[1] == before[2]
    search.observe(designs[:2], picks=[0])
    assert search.predict(designs)[0] > before[0] + 0.1
    search.undo()
    assert (search.predict(designs) == before).all()
    for bad, cause in ((None, "at least one"), ([[[3]]], "allele")):
        with pytest.raises(ValueError, match=cause):
            search.predict(bad)


def test_a_gene_that_is_unlocked_has_all_its_regret_to_come():
    search, user = fi.Search(SPACE, fi.PreferenceLearner(), seed=1), IdealPoint(SPACE, IDEAL)
    search.lock({"$font": "a"})
    for _ in range(8):
        search.tell(scores=user(search.ask()))
    assert search.regret() < 5
    search.unlock("$font")
    assert search.regret() == 100
    for _ in range(4):
        search.tell(scores=user(search.ask()))
    assert search.regret() < 20
