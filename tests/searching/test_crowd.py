"""Earlier people: what they share, how they differ, and the head start that they give."""

import json
import pickle

import numpy as np
import pytest

import fastiea as fi

GENES = {
    "brand": ["a", "b", "c"],
    "zoom": 2,
    "price": fi.Ordered(5),
    "hue": fi.Real(0, 360, cyclic=True),
}
SPACE = fi.Space(GENES)


def person(random, agreeing=True):
    """All like brand a, a low price and a hue near 0, unless not `agreeing`; they split on zoom."""
    ideal = {"brand": "a", "zoom": random.integers(2), "price": 0, "hue": random.normal(0, 20)}
    design = SPACE.encode(ideal) if agreeing else random.integers(SPACE.alleles)
    return fi.users.IdealPoint(SPACE, design, [1, 1, 2, 8], noise=12)


def surveyed(user, random):
    search = fi.Search(SPACE, fi.SGA(), seed=1)
    for _ in range(12):
        designs = random.integers(SPACE.alleles, size=(4, *SPACE.shape))
        search.observe(designs, picks=[user(designs, fi.users.Context(0, 1, random)).argmax()])
    return search


@pytest.fixture(scope="module")
def study():
    random = np.random.default_rng(1)
    people = [person(random) for _ in range(30)]
    return people, fi.Crowd(surveyed(each, random) for each in people)


def after_three_rounds(people, prior):
    learner, options = fi.PreferenceLearner(size=4, picks=1, prior=prior), {"runs": 8, "rounds": 3}
    results = (
        fi.simulate(SPACE, learner, each, seed=k, answers="picks", **options)
        for k, each in enumerate(people)
    )
    return np.mean([each.recommended[:, -1] for each in results])


def test_a_crowd_that_agrees_is_a_head_start(study, random):
    people = [person(random) for _ in range(30)]
    assert after_three_rounds(people, study[1]) > after_three_rounds(people, None) + 15


def test_a_crowd_that_disagrees_does_no_harm(random):
    crowd = fi.Crowd([surveyed(person(random, False), random) for _ in range(30)])
    people = [person(random, False) for _ in range(60)]
    assert after_three_rounds(people, crowd) > after_three_rounds(people, None) - 2


def test_its_taste_tells_what_is_shared_from_what_differs(study):
    rows = {(row["gene"], row["label"]): row for row in study[1].taste()}
    brand, zoom = rows["brand", "a"], rows["zoom", 1]
    assert brand["low"] > 0
    assert brand["spread"] < brand["points"]
    assert zoom["low"] < 0 < zoom["high"]
    assert zoom["spread"] > 1.5 * brand["spread"]
    assert rows["price", 0]["low"] > rows["price", 4]["high"]
    assert rows["hue", 0]["low"] > rows["hue", 180]["high"]
    assert len(fi.plots.taste(study[1].taste()).axes) == 4


def test_its_users_stand_in_for_its_people(study, random):
    people, crowd = study
    designs = random.integers(SPACE.alleles, size=(200, *SPACE.shape))
    true, fitted = ([each.utility(designs) for each in users] for users in (people, crowd.users()))
    likeness = np.corrcoef(true, fitted)[: len(people), len(people) :]
    assert likeness.diagonal().mean() > max(0.8, likeness.mean() + 0.05)
    assert fi.simulate(SPACE, fi.SGA(), crowd.users()[0], runs=20, seed=1).mean_best[-1] > 70


def test_a_save_holds_all_that_it_needs_of_the_crowd(study, tmp_path):
    learner = fi.PreferenceLearner(prior=study[1])
    search, path = fi.Search(SPACE, learner, seed=1), tmp_path / "a.json"
    search.ask()
    search.tell([2])
    search.save(path)
    copies = (
        fi.Search.load(path),
        fi.Search.load(path, algorithm=learner),
        pickle.loads(pickle.dumps(search)),
    )
    for each in (search, *copies):
        each.ask()
        each.tell([1])
        assert (each.ask() == search.ask()).all()
        assert each.algorithm == learner
    assert copies[0].taste() == search.taste()
    with pytest.raises(ValueError, match="was saved with"):
        fi.Search.load(path, algorithm=fi.PreferenceLearner())
    data = json.loads(path.read_text())
    for change, cause in (
        ({"means": [0]}, "each coordinate"),
        ({"means": [0], "precisions": [1]}, "coordinates"),
        ({"space": {}}, "genes"),
    ):
        damaged = json.loads(json.dumps(data))
        damaged["algorithm"]["parameters"]["prior"] |= change
        path.write_text(json.dumps(damaged))
        with pytest.raises(ValueError, match=cause):
            fi.Search.load(path)


def test_a_survey_can_take_the_crowd_as_its_prior(study):
    rows = [
        {"person": 1, "round": 1, "picked": k, "brand": "b", "zoom": k, "price": 2, "hue": 90}
        for k in range(2)
    ]
    designs = [[{"brand": brand, "zoom": 0, "price": 2, "hue": 90}] for brand in "ac"]
    plain, helped = (
        fi.read_choices(SPACE, rows, prior=each)[1].predict(designs)[0] for each in (None, study[1])
    )
    assert plain == pytest.approx(0.5, abs=0.08)
    assert helped > 0.75


def test_a_crowd_helps_in_a_space_too_wide_for_the_model():
    space = fi.Space([fi.Normal()] * 20)
    user, searches = fi.users.IdealPoint(space, dict.fromkeys(space.names, 1)), []
    for seed in range(6):
        searches.append(search := fi.Search(space, fi.PreferenceLearner(), seed=seed))
        for _ in range(8):
            search.tell(scores=user(search.ask()))
    assert (
        user(fi.Search(space, fi.PreferenceLearner(prior=fi.Crowd(searches)), seed=1).best()) > 50
    )


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (fi.Space(GENES | {"price": fi.Ordered(6)}), "the gene 'price'"),
        (fi.Space(GENES | {"size": 2}), "the gene 'size'"),
        (fi.Space(GENES | {"brand": ["b", "a", "c"]}), "the gene 'brand'"),
        (fi.Space(GENES, chromosomes=2), "1 and 2 chromosomes"),
    ],
)
def test_another_space_is_refused_by_the_gene_that_differs(study, other, cause, random):
    with pytest.raises(ValueError, match=f"another space.*{cause}"):
        fi.Search(other, fi.PreferenceLearner(prior=study[1]))
    with pytest.raises(ValueError, match=f"searches 0 and 1.*{cause}"):
        fi.Crowd([surveyed(person(random), random), fi.Search(other, fi.SGA())])


def test_what_is_no_crowd_is_refused():
    for searches in ([], [fi.Search(SPACE, fi.SGA())]):
        with pytest.raises(ValueError, match="at least one"):
            fi.Crowd(searches)
    with pytest.raises(TypeError, match="each of searches"):
        fi.Crowd([SPACE])
    with pytest.raises(TypeError, match="prior must be"):
        fi.PreferenceLearner(prior=[])


@pytest.mark.parametrize("genes", [2, 102])
def test_a_crowd_helps_when_its_favourite_breaks_a_rule(genes):
    space = fi.Space([fi.Real(0, 1)] * genes, allowed=lambda x: x[0, 0] + x[0, 1] < 1)
    ideal = np.r_[0.55, 0.55, np.full(genes - 2, 0.9)] * 2**20
    user, searches = fi.users.IdealPoint(fi.Space([fi.Real(0, 1)] * genes), ideal.astype(int)), []
    for seed in range(6):
        searches.append(search := fi.Search(space, fi.PreferenceLearner(), seed=seed))
        for _ in range(8):
            search.tell(scores=user(search.ask()))
    helped = fi.PreferenceLearner(prior=fi.Crowd(searches))
    worths = [user(fi.Search(space, helped, seed=seed).best()) for seed in range(8)]
    assert np.mean(worths) > np.mean([user(each.best()) for each in searches]) - 10
