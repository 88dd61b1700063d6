"""No design that is shown breaks a rule, whatever the algorithm."""

import time

import numpy as np
import pytest
from numba import njit

import fastiea as fi
from fastiea.algorithms import BUILT_IN
from fastiea.commands.self_test import expect_law, numbered
from tests.outside import CompiledSGA, PlainSGA

pytestmark = pytest.mark.bounds

ALGORITHMS = [*(kind() for kind in BUILT_IN.values()), PlainSGA(mu=0.2), CompiledSGA(mu=0.2)]
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS, ids=fi.Algorithm.label)
GENES = {"light": fi.Real(0, 1), "size": fi.Ordered(["S", "M", "L"]), "font": ["serif", "sans"]}


def contrasting(values):
    return abs(values[0, 0] - values[1, 0]) > 0.4


COMPILED = njit(contrasting)


def space_with(allowed):
    return fi.Space(GENES, chromosomes=2, forbid=[{"size": "S", "font": "serif"}], allowed=allowed)


def defiant(space):
    """Its ideal breaks both rules."""
    return fi.users.IdealPoint(
        space, space.encode([{"light": 0.5, "size": "S", "font": "serif"}] * 2)
    )


def shown(space, algorithm, user, **options):
    return fi.simulate(space, algorithm, user, seed=1, keep_populations=True, **options).populations


@each_algorithm
def test_rules_and_locks_hold_and_a_search_is_run_zero(algorithm):
    space, options = space_with(COMPILED), {"runs": 5, "rounds": 25, "repeats": False}
    user, locks = defiant(space), [{"font": "serif"}, {}]
    rounds = shown(space, algorithm, user, locks=locks, **options)
    assert np.array_equal(
        shown(space_with(contrasting), algorithm, user, locks=locks, **options), rounds
    )
    values = space.values(rounds).reshape(-1, 2, 3)
    assert all(map(contrasting, values))
    assert (values[:, :, 1:].any(2).all(), values[:, 0, 2].any()) == (True, False)
    assert user(rounds[:, -1]).max(1).mean() > user(rounds[:, 0]).max(1).mean()
    search = fi.Search(space, algorithm, seed=1, repeats=False)
    search.lock({"font": "serif"}, chromosomes=0)
    for expected in rounds[0]:
        assert np.array_equal(search.ask(), expected)
        search.tell(scores=user(expected))


@each_algorithm
@pytest.mark.parametrize("repeats", [True, False])
def test_the_first_round_is_uniform_over_what_is_allowed(algorithm, repeats):
    space = fi.Space(
        [3, 2], chromosomes=2, forbid=[{"gene0": 0, "gene1": 1}], allowed=lambda v: v.sum() != 3
    )
    every = np.indices((3, 2, 3, 2)).reshape(4, -1).T
    fine = (every.sum(1) != 3) & ~(every.reshape(-1, 2, 2) == (0, 1)).all(2).any(1)
    first = shown(
        space, algorithm, lambda shown, _: np.zeros(10), runs=600, rounds=1, repeats=repeats
    )
    expect_law("designs", numbered(first.reshape(-1, 4), [3, 2, 3, 2]), fine / fine.sum())


def test_a_replacement_is_near():
    free, ruled = (
        fi.Space([10] * 30, allowed=rule) for rule in (None, njit(lambda v: v.sum() % 3 == 0))
    )
    user = fi.users.Utility(np.tile(np.arange(10.0), (1, 30, 1)))
    rounds = shown(ruled, fi.SGA(picks=1), user, runs=50, rounds=5)[:, -1]
    assert 1 < (rounds[:, 1:] != rounds[:, :1]).sum(3).mean() < 1.5 * 30 * fi.SGA().rate(free)


def test_forbid_is_no_obstacle_in_a_long_design():
    space = fi.Space([2, 2], chromosomes=500, forbid=[{"gene0": 0}])
    assert fi.Search(space, fi.CAPM(), seed=1).ask()[:, :, 0].all()


def test_a_rule_too_tight_to_find_works_from_a_starting_design():
    space = fi.Space([100] * 9, allowed=njit(lambda values: values.sum() < 30))
    user = fi.users.Utility(np.tile(np.arange(100.0), (1, 9, 1)))
    rounds = shown(space, fi.SGA(), user, runs=1, initial=[1] * 9)
    assert 9 < rounds.sum(4).max() < 30


def slow_no(values):
    time.sleep(0.005)
    return False


@pytest.mark.parametrize("genes", [[3, 2], [99] * 20])
@pytest.mark.parametrize("rule", [lambda _: False, njit(lambda _: False), slow_no])
def test_rules_that_allow_nothing_are_an_error(genes, rule):
    space = fi.Space(genes, allowed=rule)
    for call in (fi.Search, lambda *given: fi.simulate(*given, lambda shown, _: shown[:, 0, 0])):
        with pytest.raises(ValueError, match="no design that keeps to the rules"):
            call(space, fi.SGA())


def touchy(values):
    if values[0, 0] > 990:
        raise KeyError("too bright")
    return True


@pytest.mark.parametrize("rule", [touchy, njit(touchy)])
@pytest.mark.parametrize("kind", [fi.SGA, fi.PreferenceLearner])
def test_a_rule_that_raises_is_reported_and_changes_nothing(rule, kind):
    space = fi.Space({"light": fi.Ordered(1000)}, allowed=rule)
    with pytest.raises(KeyError, match="too bright") as caught:
        fi.simulate(space, kind(), fi.users.IdealPoint(space, [999]), runs=4, seed=1)
    assert "`allowed` was judging" in caught.value.__notes__[0]
    search = fi.Search(space, kind(), seed=1)
    with pytest.raises(KeyError, match="too bright"):  # noqa: PT012
        for _ in range(99):
            scores, log = search.ask().ravel(), search.log()
            search.tell(scores=scores)
    assert search.log() == log


@pytest.mark.parametrize("rule", [lambda _: None, njit(lambda _: None), lambda v: v > 0])
def test_a_rule_must_say_true_or_false(rule):
    with pytest.raises(TypeError, match="True or False"):
        fi.Search(fi.Space([2], allowed=rule), fi.SGA())


def test_a_starting_design_keeps_to_the_rules():
    space = space_with(contrasting)
    for call in (
        fi.Search,
        lambda *given, **options: fi.simulate(*given, defiant(space), **options),
    ):
        with pytest.raises(ValueError, match="initial breaks a rule"):
            call(space, fi.SGA(), initial=np.ones((2, 3), int))


def test_a_save_needs_its_rule_again(tmp_path):
    search = fi.Search(space_with(contrasting), fi.CAPM(), seed=1)
    search.save(tmp_path / "s")
    with pytest.raises(ValueError, match="pass that again as allowed="):
        fi.Search.load(tmp_path / "s")
    loaded = fi.Search.load(tmp_path / "s", allowed=contrasting)
    assert (loaded.space, loaded.ask().tolist()) == (search.space, search.ask().tolist())


def _ascending(values):
    return values[0, 0] < values[0, 1]


@pytest.mark.parametrize("algorithm", [fi.SGA(), fi.PBIL(), fi.PreferenceLearner()], ids=repr)
def test_a_plain_rule_holds_against_a_user_who_pushes_past_it(algorithm):
    def play(rule):
        search = fi.Search(fi.Space([fi.Real(0, 1)] * 2, allowed=rule), algorithm, seed=1)
        for _ in range(8):
            search.tell(scores=search.ask()[:, 0] @ [1, -1])
        return np.array([each.designs for each in search.showings])

    shown = play(_ascending)
    assert (shown[..., 0] < shown[..., 1]).all()
    assert np.array_equal(shown, play(njit(_ascending)))


def test_a_compiled_rule_must_not_return_a_float():
    with pytest.raises(TypeError, match="True or False"):
        fi.Search(fi.Space([9], allowed=njit(lambda values: values[0, 0] - 0.5)), fi.SGA())


def test_a_very_tight_rule_gives_fresh_rounds_whatever_the_clock(monkeypatch):
    def rounds():
        search = fi.Search(space, fi.SGA(), seed=1, initial=np.full((1, 10), 2**19), repeats=False)
        for _ in range(3):
            search.ask()
            search.tell([1])
        assert not any(each.ran_out for each in search.showings)
        return [each.designs.tolist() for each in search.showings]

    space = fi.Space([fi.Real(0, 1)] * 10, allowed=lambda values: abs(values - 0.5).max() < 0.002)
    first = rounds()
    monkeypatch.setattr("fastiea.spaces.callbacks._PATIENCE_SECONDS", 0)
    assert rounds() == first


@each_algorithm
def test_a_stricter_rule_holds_from_the_moment_of_loading(algorithm, tmp_path):
    space = fi.Space([50], allowed=lambda values: True)
    search = fi.Search(space, algorithm, seed=1, initial=[49])
    search.ask()
    search.tell([0, 1])
    search.add([48], place=0)
    search.add([3], place=1)
    search.save(tmp_path / "s")
    loaded = fi.Search.load(tmp_path / "s", algorithm=algorithm, allowed=lambda v: v[0, 0] < 25)
    assert (loaded.round, loaded.ask()[1, 0, 0]) == (2, 3)
    assert [row["design"] for row in loaded.log()[:-10]] == [row["design"] for row in search.log()]
    assert max(loaded.ask().max(), loaded.best().max()) < 25
    while loaded.can_undo:
        assert loaded.undo().max() < 25
    loaded.save(tmp_path / "s")
    assert fi.Search.load(tmp_path / "s", algorithm=algorithm, allowed=space.allowed).round == 1
