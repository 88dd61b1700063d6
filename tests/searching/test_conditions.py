"""Genes that apply only sometimes, sets of labels, named rules and `max_step`."""

import itertools
import pickle

import numpy as np
import pytest
from numba import njit

import fastiea as fi
from fastiea.algorithms import BUILT_IN
from tests.searching.test_rules import each_algorithm

pytestmark = pytest.mark.bounds

GENES = {
    "stops": fi.Integer(2, 4),
    "fill": ["flat", "gradient", "pattern"],
    "shape": ["linear", "radial"],
    "angle": fi.Integer(0, 345, step=15),
}
ONLY_IF = {
    "angle": {"shape": "linear"},
    "shape": {"fill": "gradient"},
    "stops": {"fill": ["gradient", "pattern"]},
}
FILLS = fi.Space(GENES, only_if=ONLY_IF)
FITTING = fi.Space(
    {
        "gain": fi.Normal(0, 4, low=-12, high=12),
        "knee": fi.Real(20, 20_000, log=True),
        "taps": fi.Integer(1, 1024, log=True),
        "phase": fi.Real(0, 360, cyclic=True),
        "size": fi.Ordered(list("ABCDEFG")),
        "mode": 3,
    },
    chromosomes=["left", "right"],
)
SETTING = [{"gain": 11, "knee": 500, "taps": 3, "phase": 355, "size": "A", "mode": 0}] * 2
LIMITS = {"gain": 3, "knee": 100, "taps": 4, "phase": 20, "size": 1}


def literally(stops, fill, shape, angle):
    gradient = fill == 1
    return [
        stops + 2 if fill else np.nan,
        fill,
        shape if gradient else np.nan,
        15 * angle if gradient and shape == 0 else np.nan,
    ]


def played(space, algorithm, user, **options):
    return fi.simulate(space, algorithm, user, seed=1, keep_populations=True, **options).populations


def labels_of(search):
    return [tuple(each.values()) for (each,) in search.space.decode(search.ask())]


def excess(designs, anchor):
    """How far the designs go past the limits, at the worst."""
    moves = abs(FITTING.values(designs) - FITTING.values(anchor))[..., :5]
    moves[..., 3] = np.minimum(moves[..., 3], 360 - moves[..., 3])
    return (moves - list(LIMITS.values())).max()


def test_a_chain_of_conditions_decodes_as_written():
    designs = np.array(list(itertools.product(range(3), range(3), range(2), range(24))))
    np.testing.assert_array_equal(FILLS.values(designs), [literally(*each) for each in designs])
    flat = {"stops": None, "fill": "flat", "shape": None, "angle": None}
    assert FILLS.decode(np.array([2, 0, 0, 7])) == flat
    for written in ({"fill": "flat"}, flat, flat | {"angle": 30}):
        assert FILLS.encode(written).tolist() == [0, 0, 0, 0]


@each_algorithm
def test_a_person_who_likes_flat_sees_it_once_in_a_round(algorithm):
    user = fi.users.IdealPoint(FILLS, {"fill": "flat"})
    rounds = played(FILLS, algorithm, user, runs=20, rounds=8)
    for shown in FILLS.decode(rounds.reshape(-1, *rounds.shape[2:])):
        assert len({str(each) for each in shown}) == len(shown)
    assert (rounds[:, -1, :, 0, 1] == 0).any(1).mean() > 0.7


@each_algorithm
def test_a_disliked_design_does_not_return_with_another_unused_angle(algorithm):
    search = fi.Search(FILLS, algorithm, seed=1, initial=np.array([1, 0, 1, 9]))
    flat = labels_of(search)[0]
    search.tell([1], dislikes=[0])
    for _ in range(12):
        assert flat not in labels_of(search)
        search.tell([0])
    assert search.log()[0]["angle[0]"] is None


def test_a_gene_that_comes_to_apply_takes_any_value():
    space = fi.Space({"on": 2, "x": fi.Real(0, 1), "y": fi.Real(0, 1)}, only_if={"x": {"on": 1}})
    rounds = played(space, fi.SGA(), lambda shown, _: 1.0 - shown[:, 0, 0], runs=100, rounds=6)
    x = space.values(rounds[:, 3:])[..., 1]
    assert np.nanmean(x) == pytest.approx(0.5, abs=0.07)


def test_a_lock_on_a_conditional_gene_holds_wherever_it_applies():
    search = fi.Search(FILLS, fi.SGA(size=4), seed=1)
    search.ask()
    search.lock({"angle": 90})
    angles = set()
    for _ in range(20):
        angles |= {each[3] for each in labels_of(search)}
        search.tell([3])
    assert angles == {None, 90}
    search.add({"fill": "flat"})
    with pytest.raises(ValueError, match="breaks a lock, on angle"):
        search.add({"stops": 2, "fill": "gradient", "shape": "linear", "angle": 0})


@each_algorithm
def test_forbid_takes_sets_and_ignores_genes_that_do_not_apply(algorithm):
    forbid = [{"angle": range(0, 180, 15)}, {"fill": ["gradient", "pattern"], "stops": [2, 4]}]
    space = fi.Space(GENES, only_if=ONLY_IF, forbid=forbid)
    user = fi.users.IdealPoint(space, {"fill": "flat"}, noise=100)
    stops, fill, _, angle = space.values(played(space, algorithm, user, runs=20, rounds=5)).T[:, 0]
    assert set(stops[fill > 0]) == {3}
    assert set(fill.flat) == {0, 1, 2}
    assert np.nanmin(angle) == 180


def test_a_list_that_is_itself_a_label_means_that_label():
    genes = {"dash": [1, 2, [1, 2], 3]}
    for forbidden, left in ([1, 2], {0, 1, 3}), ([2, 1], {2, 3}), ([[1, 2], 3], {0, 1}):
        space = fi.Space(genes, forbid=[{"dash": forbidden}])
        for each in (space, fi.Space.from_json(space.to_json())):
            assert set(fi.Search(each, fi.SGA(size=50), seed=1).ask().flat) == left


@njit
def balanced(values):
    return abs(values[0, 0] - values[1, 0]) <= 6


def test_a_refusal_names_the_rule(tmp_path):
    rules = {"the sides must be within 6 dB": balanced, "not too loud": lambda v: v.sum() < 20}
    genes = {"gain": fi.Integer(-12, 12)}
    space = fi.Space(genes, chromosomes=2, allowed=rules, forbid=[{"gain": [1, 2]}])
    search = fi.Search(space, fi.SGA(size=200), seed=1)
    assert all(rule(each) for rule in rules.values() for each in space.values(search.ask()))
    for gains, cause in ((0, 7), "within 6 dB"), ((11, 11), "not too loud"), ((0, 2), r"\[1, 2\]"):
        with pytest.raises(ValueError, match=f"breaks a rule: .*{cause}"):
            search.add([{"gain": gain} for gain in gains])
    search.save(tmp_path / "a.json")
    assert (fi.Search.load(tmp_path / "a.json", allowed=rules).ask() == search.ask()).all()
    with pytest.raises(ValueError, match="not too loud"):
        fi.Search.load(tmp_path / "a.json", allowed={"the sides must be within 6 dB": balanced})
    with pytest.raises(ValueError, match="never"):
        fi.Search(fi.Space([3], allowed={"never": lambda _: False}), fi.SGA())


@each_algorithm
def test_no_new_design_is_further_than_max_step_from_the_pick(algorithm, random, tmp_path):
    search = fi.Search(FITTING, algorithm, seed=1, initial=SETTING, max_step=LIMITS)
    anchor, furthest = FITTING.encode(SETTING), -np.inf
    for action in "pspkpudpappsp":
        shown = search.ask()
        furthest = max(furthest, excess(shown, anchor))
        if action == "a":  # the person's own design may be anywhere, and is then the anchor
            anchor = search.add([SETTING[0] | {"gain": -11, "size": "G"}] * 2, place=4)[4]
            search.tell([4])
        elif action in "pu":
            search.tell(picks := random.choice(len(shown), 2, replace=False))
            anchor = shown[picks[0]] if action == "p" else (search.undo(), anchor)[1]
        elif action == "k":
            search.skip()
        else:
            search.tell(same=True) if action == "s" else search.tell(dislikes=[3])
    assert -0.01 < furthest <= 0
    search.save(tmp_path / "a.json")
    loaded = fi.Search.load(tmp_path / "a.json", algorithm=algorithm)
    assert loaded.max_step == LIMITS
    assert (loaded.ask() == search.ask()).all()


def test_a_lock_is_exempt_from_max_step():
    search = fi.Search(FITTING, fi.SGA(), seed=1, initial=SETTING, max_step=LIMITS)
    search.ask()
    search.lock({"gain": -8}, chromosomes="left")
    gains = FITTING.values(search.ask())[..., 0]
    assert gains[:, 0] == pytest.approx(-8)
    assert gains[:, 1].min() >= 8


@each_algorithm
def test_a_search_with_all_of_this_is_run_zero_of_simulate(algorithm):
    genes = {name: FITTING.gene(name) for name in FITTING.names}
    space = fi.Space(genes, chromosomes=2, only_if={"knee": {"mode": [0, 1]}}, allowed=balanced)
    user = fi.users.IdealPoint(space, [SETTING[0] | {"gain": -3, "taps": 20}] * 2)
    options = {"initial": SETTING, "max_step": LIMITS}
    search = fi.Search(space, algorithm, seed=1, **options)
    (rounds,) = played(space, algorithm, user, runs=1, rounds=12, **options)
    for shown in rounds:
        assert (search.ask() == shown).all()
        search.tell(scores=user(shown))
    assert user(rounds[-1]).max() > user(rounds[0]).max()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"only_if": {"angel": {"fill": "flat"}}}, "no gene 'angel'"),
        ({"only_if": {"angle": {"fil": "flat"}}}, "no gene 'fil'"),
        ({"only_if": {"angle": {"fill": ["flat", "round"]}}}, "no label 'round'"),
        ({"only_if": {"angle": {"fill": []}}}, "empty list"),
        ({"only_if": {"angle": {"angle": 0}}}, "cycle: 'angle' needs 'angle'"),
        ({"only_if": ONLY_IF | {"fill": {"angle": 0}}}, "cycle"),
        ({"forbid": [{"stops": [2, 9]}]}, "not to 9"),
        ({"allowed": {"name": 3}}, "dict of such functions"),
    ],
)
def test_bad_conditions_and_rules_are_refused(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        fi.Space(GENES, **options)


@pytest.mark.parametrize(
    ("max_step", "cause"),
    [
        ({"mode": 1}, "labels have no order"),
        ({"gian": 1}, "no gene 'gian'"),
        ({"gain": 0}, "positive"),
        ({"gain": np.nan}, "gain"),
        ({"taps": 0.5}, "less than its step"),
        (3, "max_step"),
    ],
)
def test_a_bad_max_step_is_refused(max_step, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        fi.Search(FITTING, fi.SGA(), max_step=max_step)


@pytest.mark.filterwarnings("ignore:the (space|rules)")
@pytest.mark.parametrize(
    ("space", "max_step"),
    [
        (fi.Space(GENES, chromosomes=2, only_if=ONLY_IF), {"stops": 1, "angle": 30}),
        (fi.Space({"n": fi.Integer(1, 12, log=True), "a": 3, "b": fi.Integer(0, 3)}), None),
        (fi.Space.from_items(np.indices((3, 3, 8)).reshape(3, -1).T), {"gene2": 4}),
    ],
    ids=["conditions", "logarithms", "catalogue"],
)
def test_a_copy_goes_on_alike_whatever_was_done_before(space, max_step, random):
    pool = fi.Search(space, fi.SGA(), seed=1).ask()
    name = space.names[1]
    actions = [
        *[lambda search, k: search.tell([k, 3])] * 3,
        lambda search, k: search.tell(same=True),
        lambda search, k: search.tell(dislikes=[k]),
        lambda search, k: search.skip(),
        lambda search, k: search.undo(),
        lambda search, k: search.add(pool[k]),
        lambda search, k: search.observe(pool, picks=[k]),
        lambda search, k: search.lock({name: space.decode(pool[k])[0][name]}),
        lambda search, k: search.unlock(name),
    ]

    def outcome(search, action, k):
        try:
            action(search, k)
            return search.ask().tolist()
        except ValueError as error:
            return str(error)

    for seed, kind in enumerate([*BUILT_IN.values()] * 12):
        search = fi.Search(space, kind(size=4), seed=seed, max_step=max_step, repeats=seed % 3 > 0)
        search.ask()
        for action, k in zip(random.choice(actions, 12), random.integers(3, size=12), strict=True):
            resumed = pickle.loads(pickle.dumps(search))
            assert outcome(search, action, k) == outcome(resumed, action, k)


SWITCHED = fi.Space({"on": 2, "x": fi.Normal(50, 5)}, only_if={"x": {"on": 1}})


@each_algorithm
def test_a_gene_that_comes_to_apply_is_not_left_at_its_bound(algorithm):
    shown = []
    for seed in range(20):
        search = fi.Search(SWITCHED, algorithm, seed=seed, initial={"on": 0})
        search.ask()
        search.tell([0])
        shown.append(SWITCHED.values(search.ask())[:, 0, 1])
    assert np.mean(np.less(shown, 30)) < 0.1
    search.lock({"on": 1})
    assert SWITCHED.values(search.best())[0, 1] > 30


@pytest.mark.filterwarnings("error")
def test_a_space_that_is_smaller_than_it_looks_is_simply_shown_in_full():
    search = fi.Search(SWITCHED, fi.SGA(), seed=1)
    search.ask()
    search.tell([0])
    search.lock({"on": 0})
    assert set(labels_of(search)) == {(0, None)}
    search = fi.Search(fi.Space([fi.Integer(1, 3, log=True)]), fi.PreferenceLearner(), seed=1)
    assert set(labels_of(search)) == {(1,), (2,), (3,)}
    search.tell([0])
    assert [row["label"] for row in search.taste()] == [1, 2, 3]
