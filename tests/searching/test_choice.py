"""A round offers a choice, whatever is locked or ruled out."""

import tracemalloc

import numpy as np
import pytest
from numba import njit
from scipy import stats

import fastiea as fi
from fastiea.algorithms import BUILT_IN

pytestmark = pytest.mark.bounds

ALGORITHMS = [kind() for kind in BUILT_IN.values()]
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS, ids=fi.Algorithm.label)
CLASSIC = [*ALGORITHMS[:4], fi.PBIL(shared=True)]


def rounds_of(space, algorithm, user, **options):
    options = {"runs": 1, "rounds": 6, "seed": 1, "keep_populations": True} | options
    return fi.simulate(space, algorithm, user, **options).populations


def different(shown):
    return len(np.unique(shown, axis=0))


def traits(rounds, user):
    last = rounds[:, -1]
    same = (last[:, :, None] == last[:, None]).all((3, 4))
    changed = (last[:, 1:] != rounds[:, -2, :1]).sum((1, 2, 3))
    return same.sum((1, 2)), changed, user(last).max(1), user(last).mean(1)


def expect_same_law(first, second):
    for a, b in zip(first, second, strict=True):
        assert not np.ptp(np.r_[a, b]) or stats.mannwhitneyu(a, b).pvalue > 1e-4


@pytest.mark.parametrize("algorithm", CLASSIC, ids=fi.Algorithm.label)
@pytest.mark.parametrize("size", [5, fi.Real(0, 1)], ids=["labels", "scales"])
def test_locks_leave_the_search_of_the_free_genes_alone(algorithm, size):
    genes = {"size": size, "font": 4, "colour": 6}
    alone, whole = fi.Space(genes), fi.Space(genes | {"back": 50}, chromosomes=5)
    locks = [{"back": 7}] + [{"size": 0, "font": 1, "colour": 2, "back": 3}] * 4
    user = fi.users.IdealPoint(alone, {"size": 1, "font": 3, "colour": 0})
    equal = fi.users.IdealPoint(
        whole,
        [{"size": 1, "font": 3, "colour": 0, "back": 0}] * 5,
        np.pad(np.ones((1, 3)), ((0, 4), (0, 1))),
    )
    locked = rounds_of(whole, algorithm, equal, runs=3000, rounds=4, locks=locks)[..., :1, :3]
    free = rounds_of(alone, algorithm, user, runs=3000, rounds=4, seed=2)
    expect_same_law(traits(locked, user), traits(free, user))


@pytest.mark.parametrize("algorithm", [fi.CAPM(), fi.PreferenceLearner()], ids=fi.Algorithm.label)
def test_rounds_stay_distinct_under_locks_and_rules(algorithm):
    space, user = fi.trademark.space(), fi.trademark.ranking_user()
    search = fi.Search(space, algorithm, seed=1)
    for round_ in range(20):
        if round_ == 3:
            search.lock(space.decode(search.ask()[0, 0]), chromosomes=[1, 2, 3, 4])
        assert different(search.ask()) == 10
        search.tell(scores=user(search.ask()))
    ruled = fi.Space([4, 4], forbid=[{"gene0": 3}])
    user = fi.users.IdealPoint(ruled, [3, 3])
    assert {*map(different, rounds_of(ruled, algorithm, user, runs=9).reshape(-1, 10, 2))} == {10}


@each_algorithm
@pytest.mark.filterwarnings("error")
def test_shares_that_sum_to_a_hundred_do_not_run_out(algorithm):
    space = fi.Space([fi.Real(0, 100, step=1)] * 5, allowed=hundred)
    user = fi.users.IdealPoint(space, np.array([50, 20, 15, 10, 5]))
    rounds = rounds_of(space, algorithm, user, runs=3, rounds=30, repeats=False)
    assert {*map(different, rounds.reshape(-1, 10, 5))} == {10}
    assert (rounds.sum(4) == 100).all()
    assert user(rounds).max((1, 2)).min() > 90


@njit
def hundred(values):
    return values.sum() == 100


EQUATIONS = {
    "close to one": lambda v: np.isclose(v.sum(), 1),
    "one, to the level": lambda v: abs(v.sum() - 1) < 1e-9,
    "weighted": lambda v: abs(v[0] @ [0.37, 1.13, 1.5] - 1) < 1e-5,
    "a sphere": lambda v: abs(np.square(v).sum() - 1 / 3) < 1e-4,
}


@each_algorithm
@pytest.mark.parametrize("rule", EQUATIONS.values(), ids=EQUATIONS)
def test_a_search_moves_along_an_equation(algorithm, rule):
    space = fi.Space([fi.Real(0, 1)] * 3, allowed=rule)
    thirds = dict.fromkeys(space.names, 1 / 3)
    user = fi.users.IdealPoint(space, dict(zip(space.names, [0.5, 0.25, 0.15], strict=True)))
    (rounds,) = rounds_of(space, algorithm, user, initial=thirds, rounds=8)
    assert all(map(rule, space.values(rounds).reshape(-1, 1, 3)))
    assert min(map(different, rounds)) >= 7
    assert user(rounds).max() > user(space.encode([thirds])) + 10


def only(*allowed):
    return fi.Space([fi.Ordered(1000)] * 4, allowed=lambda v: v[0].tolist() in allowed)


@each_algorithm
def test_a_rule_that_allows_two_designs_shows_both_and_says_so(algorithm):
    both = [1, 2, 3, 4], [900, 800, 700, 600]
    with pytest.warns(UserWarning, match="so little room"):  # noqa: PT031
        search = fi.Search(only(*both), algorithm, seed=1, initial=both)
        for _ in range(3):
            assert different(search.ask()) == 2
            search.tell([0])


@each_algorithm
def test_a_rule_too_tight_to_move_in_is_an_error(algorithm):
    space = only([1, 2, 3, 4])
    for call in (fi.Search, lambda *given, **more: rounds_of(*given, lambda *_: [0] * 10, **more)):
        with pytest.raises(ValueError, match="too tight to move in"):
            call(space, algorithm, initial=[1, 2, 3, 4])


def test_that_error_comes_from_ask_and_loses_no_answer(tmp_path):
    both = [1, 2, 3, 4], [900, 800, 700, 600]
    search = fi.Search(only(*both), fi.SGA(size=2), seed=1, initial=both)
    shown = search.ask()
    search.tell([1], dislikes=[0])
    search.save(tmp_path / "s")
    for each in (search, fi.Search.load(tmp_path / "s", allowed=search.space.allowed)):
        with pytest.raises(ValueError, match="too tight to move in"):
            each.ask()
        assert (each.round, each.showings[0].picks) == (2, (1,))
        assert np.array_equal(each.best(), shown[1])
        assert np.array_equal(each.undo(), shown)


def test_a_learner_is_small_and_a_recent_undo_is_a_few_steps(monkeypatch):
    space, user = fi.trademark.space(), fi.trademark.ranking_user()
    fi.Search(space, fi.PreferenceLearner()).ask()  # so that loading kernels is not counted
    tracemalloc.start()
    search = fi.Search(space, fi.PreferenceLearner(), seed=1)
    for _ in range(50):
        search.tell(scores=user(search.ask()))
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.DomainFilter(False, 0)])
    tracemalloc.stop()
    assert sum(trace.size for trace in held.traces) < 3.5e6  # in NumPy's arrays
    steps, propose = [], fi.searching.replay.propose_round
    monkeypatch.setattr(
        fi.searching.replay, "propose_round", lambda *a: steps.append(1) or propose(*a)
    )
    for _ in range(8):
        search.undo()
    search.tell([0])
    assert len(steps) <= 8


def test_an_equation_is_searched_beside_genes_that_are_free_of_it():
    space = fi.Space([fi.Real(0, 1)] * 6, allowed=njit(lambda v: abs(v[0, :3].sum() - 1) < 1e-5))
    start = dict.fromkeys(space.names, 1 / 3)
    user = fi.users.IdealPoint(space, start | {"gene0": 0.7, "gene1": 0.2, "gene2": 0.1})
    result = fi.simulate(space, fi.SGA(), user, runs=50, rounds=25, seed=1, initial=start)
    assert result.mean_best[-1] > user(space.encode([start])) + 25
