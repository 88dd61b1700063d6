"""A catalogue shows only its items, and each algorithm works on their features."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from numba import njit

import fastiea as fi
from tests.searching.test_rules import each_algorithm

pytestmark = pytest.mark.bounds

FEATURES = np.random.default_rng(1).normal(size=(1000, 4)) * [1, 100, 1e-3, 1] + [0, 1e6, 0, 0]
ITEMS = fi.Space.from_items(FEATURES)


def item(number):
    return {"item": number}


def numbers(search):
    return search.space.item_numbers(search.ask()).tolist()


@each_algorithm
def test_every_algorithm_closes_in_on_an_item_with_distinct_real_items(algorithm):
    user = fi.users.IdealPoint(ITEMS, item(7))
    result = fi.simulate(ITEMS, algorithm, user, runs=30, rounds=12, seed=1, keep_populations=True)
    shown = ITEMS.item_numbers(result.populations)
    assert (ITEMS.values(result.populations)[..., 0, :] == FEATURES[shown]).all()
    assert (np.diff(np.sort(shown), axis=-1) > 0).all()
    assert (shown == 7).any((1, 2)).mean() > 0.4  # by chance it would be 0.11
    search = fi.Search(ITEMS, algorithm, seed=1)
    for expected in shown[0]:
        assert numbers(search) == expected.tolist()
        search.tell(scores=user(search.ask()))
    assert user(search.best()) > 50


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scattering(fi.Algorithm):
    """Proposes random points, and keeps what it was told and what it proposed."""

    calls = []  # noqa: RUF012

    def new_state(self, space, rounds):
        return np.zeros(1)

    def step(self, state, alleles, shown, picks, scores, rng):
        told = shown.copy()
        shown[:] = rng.random(shown.shape) * alleles
        self.calls.append((told, shown.copy()))


def test_each_proposal_becomes_the_nearest_item_that_is_left():
    search = fi.Search(ITEMS, Scattering(size=30), seed=1)
    low, span = FEATURES.min(0), np.ptp(FEATURES, axis=0)
    for _ in range(5):
        shown = search.ask()
        search.tell([0])
        told, proposed = Scattering.calls[-1]
        assert (told == shown).all()
        taken = []
        for point in low + span * proposed[:, 0, :-1] / (2**32 - 1):
            distances = np.square((FEATURES - point) / FEATURES.std(0)).sum(1)
            distances[taken] = np.inf
            taken.append(distances.argmin())
        assert numbers(search) == taken


@each_algorithm
@pytest.mark.parametrize("features", [np.zeros((25, 2)), np.arange(25)[:, None] % 2])
def test_items_with_equal_features_stay_distinct(algorithm, features):
    search = fi.Search(fi.Space.from_items(features), algorithm, seed=1, repeats=False)
    first = numbers(search)
    search.tell([0])
    assert len({*first, *numbers(search)}) >= 19
    search = fi.Search(search.space, algorithm, seed=1, initial=[item(4), item(6)])
    assert numbers(search)[:2] == [4, 6]
    search.tell([1], dislikes=[0])
    assert search.space.item_numbers(search.best()) != 4
    assert 4 not in numbers(search)


def test_the_first_round_is_uniform_over_items_however_they_cluster():
    space = fi.Space.from_items(np.r_[np.arange(19) * 1e-3, 100][:, None])
    user = fi.users.IdealPoint(space, item(0))
    first = fi.simulate(space, fi.SGA(), user, rounds=1, seed=1, keep_populations=True).populations
    assert abs(np.bincount(space.item_numbers(first).ravel()) - 500).max() < 65


def test_the_save_holds_the_catalogue(tmp_path):
    frame = pd.DataFrame({"weight": FEATURES[:, 1], "=slant": FEATURES[:, 2] > 0, 3: 1})
    search = fi.Search(fi.Space.from_items(frame), fi.CAPM(), seed=1)
    search.ask()
    search.tell([3])
    search.add(item(999), place=2)
    search.save(tmp_path / "a.json")
    for loaded in (fi.Search.load(tmp_path / "a.json"), pickle.loads(pickle.dumps(search))):
        assert loaded.space == search.space
        assert numbers(loaded) == numbers(search)
        row = loaded.log()[-8]
        assert (row["item[0]"], row["weight[0]"], row["3[0]"]) == (999, FEATURES[999, 1], 1)
        loaded.undo()
        assert (loaded.undo() == search.showings[0].designs).all()
    assert {row["gene"] for row in search.taste()} == {"weight", "=slant"}


@each_algorithm
def test_locks_and_max_step_choose_among_the_items(algorithm):
    space = fi.Space.from_items(np.c_[FEATURES[:, 0], np.arange(1000) % 3])
    search = fi.Search(space, algorithm, seed=1, initial=item(0), max_step={"gene0": 0.5})
    search.lock({"gene1": 0})
    anchor = FEATURES[0, 0]
    for _ in range(4):
        values = space.values(search.ask())[:, 0]
        assert (values[:, 1] == 0).all()
        assert abs(values[:, 0] - anchor).max() <= 0.5
        search.tell([pick := abs(values[:, 0]).argmin()])
        anchor = values[pick, 0]


def test_a_user_in_python_or_compiled_gets_the_features():
    def last_feature(shown, context):
        return context.values[:, 0, -1]

    runs = [
        fi.simulate(ITEMS, fi.SGA(), user, runs=3, rounds=4, seed=1).best
        for user in (last_feature, njit(last_feature))
    ]
    assert (runs[0] == runs[1]).all()
    assert np.isin(runs[0], FEATURES[:, -1]).all()


def test_a_catalogue_that_runs_out_says_so():
    search = fi.Search(fi.Space.from_items(FEATURES[:12]), fi.SGA(), seed=1, repeats=False)
    search.ask()
    with pytest.warns(UserWarning, match="run out"):
        search.tell([0])
    assert len(set(numbers(search))) == 10
    assert search.ran_out
    search.tell([0], dislikes=[1, 2, 3])
    with pytest.raises(ValueError, match="too few items"):
        search.ask()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: fi.Space.from_items([[1, 2], [3, np.nan]]), "row 1 has nan in column 'gene1'"),
        (lambda: fi.Space.from_items([[1, 2], [None, 4]]), "row 1 has None"),
        (
            lambda: fi.Space.from_items(pd.DataFrame({"a": [1, 2], "b": [1, "x"]}, ["p", "q"])),
            "row q has 'x' in column 'b'",
        ),
        (lambda: fi.Space.from_items([1, 2, 3]), "a row for each"),
        (lambda: fi.Space.from_items([[1, 2], [3]]), "features"),
        (lambda: fi.Space.from_items(np.broadcast_to(0.0, (2**30, 2))), "a row for each"),
        (lambda: fi.Space.from_items(pd.DataFrame({"item": [1, 2]})), "different names"),
        (lambda: fi.Search(fi.Space.from_items(FEATURES[:9]), fi.SGA()), "has only 9"),
        (lambda: ITEMS.encode(item(1000)), "not to 1000"),
        (lambda: ITEMS.item_numbers(np.zeros((1, 5), int)), "not one of the items"),
        (lambda: fi.Space([2]).item_numbers([[0]]), "from_items"),
    ],
)
def test_bad_catalogues_are_refused(make, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        make()


def test_a_task_on_a_catalogue_runs_from_a_random_item_to_the_best_one():
    designs = ITEMS.encode([[item(row)] for row in range(1000)])
    scores = fi.tasks.task("ideal point", ITEMS, seed=1).user.utility(designs)
    assert scores.max() == 100
    assert abs(scores.mean()) < 3
    order = np.arange(1000)
    assert abs(np.corrcoef(abs(order - scores.argmax()), scores)[0, 1]) < 0.1


@each_algorithm
def test_an_outlier_blurs_no_limit_lock_or_label(algorithm):
    space = fi.Space.from_items(np.c_[np.r_[:100, 1e15] / 10, np.r_[np.arange(100) % 4, 1e15]])
    search = fi.Search(space, algorithm, seed=1, initial=item(50), max_step={"gene0": 0.5})
    search.ask()
    search.tell([0], dislikes=[1])
    assert {*numbers(search), space.item_numbers(search.showings[0].designs[1])} == {*range(45, 56)}
    search = fi.Search(space, algorithm, seed=1)
    search.lock({"gene1": 3})
    assert search.locks == [{"gene1": 3}]
    assert {row % 4 for row in numbers(search)} == {3}
    assert space.item_numbers(space.encode([{"gene0": 0.7, "gene1": 3}])) == 7
    with pytest.raises(ValueError, match=r"no item has 2\.5 for 'gene1'"):
        search.lock({"gene1": 2.5})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-320, 1, 1e298])
def test_features_may_have_any_unit(unit):
    space = fi.Space.from_items(np.arange(-20, 20)[:, None] * unit)
    search = fi.Search(space, fi.SGA(size=4), seed=1)
    for _ in range(12):
        search.tell(scores=numbers(search))
    assert space.item_numbers(search.best()) == 39
