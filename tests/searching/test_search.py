import copy
import pickle
from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastiea as fi
from fastiea.algorithms import BUILT_IN
from fastiea.commands.self_test import expect_law
from tests.outside import CompiledSGA, PlainSGA, future, played

pytestmark = pytest.mark.bounds

SPACE, USER = fi.trademark.space(), fi.trademark.ranking_user()
ALGORITHMS = [kind() for kind in BUILT_IN.values()]
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS, ids=fi.Algorithm.label)


@each_algorithm
def test_a_search_is_run_zero_of_a_simulation(algorithm):
    search = fi.Search(SPACE, algorithm, seed=5, initial=np.ones((2, 5, 4)))
    result = fi.simulate(
        SPACE,
        algorithm,
        USER,
        runs=1,
        rounds=130,
        seed=5,
        initial=np.ones((2, 5, 4)),
        keep_populations=True,
    )
    assert (search.ask()[0] == 1).all()
    for number, expected in enumerate(result.populations[0], 1):
        assert search.round == number
        assert np.array_equal(search.ask(), expected)
        search.tell(scores=USER(expected))


def test_asking_twice_gives_the_same_round_whatever_the_caller_does_to_it():
    search = played(fi.SGA())
    first = search.ask()
    search.ask()[:] = 99
    assert np.array_equal(search.ask(), first)
    assert len(search.log()) == 40


@each_algorithm
def test_undo_then_the_same_pick_gives_the_same_round(algorithm):
    search = played(algorithm)
    before, expected = search.ask(), future(search)
    search.tell(picks=[7, 8])
    search.ask()
    search.skip()
    search.undo()
    assert np.array_equal(search.undo(), before)
    assert future(search) == expected


@each_algorithm
@pytest.mark.parametrize("rounds", [0, 3])
def test_skipping_draws_the_same_round_afresh(algorithm, rounds):
    search = played(algorithm, rounds)
    seen = {shown.tobytes() for shown in (search.ask(), search.skip(), search.skip())}
    assert (len(seen), search.round) == (3, rounds + 1)


@given(st.sampled_from(ALGORITHMS), st.lists(st.sampled_from("attsu"), max_size=10))
def test_a_save_resumes_exactly_after_any_actions(tmp_path, algorithm, actions):
    search, standing = fi.Search(SPACE, algorithm, seed=2**70), 0
    for action in actions:
        if action == "u" and standing:
            search.undo()
            standing -= 1
            continue
        shown = search.ask()
        standing += action in "ts"
        if action == "t":
            search.tell(**{"scores": USER(shown)} if standing % 2 else {"picks": [4, 2]})
        elif action == "s":
            search.skip()
    search.save(tmp_path / "s.json")
    loaded = fi.Search.load(tmp_path / "s.json")
    assert loaded.log() == search.log() == pickle.loads(pickle.dumps(search)).log()
    for picks in ([1, 2], [5]):
        assert np.array_equal(loaded.ask(), search.ask())
        loaded.tell(picks)
        search.tell(picks)


def test_the_log_is_tidy_and_keeps_what_was_undone_and_skipped():
    search = fi.Search(fi.Space({"color": ["red", "blue"]}), fi.SGA(size=3), seed=1)
    first = search.ask()
    search.tell(scores=[-3, -1, -2])
    search.ask()
    search.undo()
    search.skip()
    log = search.log()
    assert [(row["round"], row["status"]) for row in log[::3]] == [
        (1, "undone"),
        (2, "undone"),
        (1, "skipped"),
        (1, "pending"),
    ]
    assert [(row["place"], row["pick"], row["score"]) for row in log[:3]] == [
        (0, None, -3),
        (1, 1, -1),
        (2, 2, -2),
    ]
    assert [row["color[0]"] for row in log[:3]] == [["red", "blue"][k] for k in first.flat]
    search.undo()
    assert [row["skipped"] for row in search.log()[::3]] == [False, False, True, False, False]
    assert log[0]["shown_at"] <= log[0]["answered_at"]
    assert (log[0]["seconds"] >= 0, log[-1]["seconds"]) == (True, None)


@pytest.mark.parametrize(
    ("scores", "pairs"), [([0] * 4, 12), ([-1, 5, -1, -1], 3), ([2, 1, 2, 2], 6)]
)
def test_ties_are_broken_fairly(scores, pairs):
    search, picks = fi.Search(fi.Space([2]), fi.SGA(size=4), seed=1), []
    for _ in range(2000):
        search.ask()
        search.tell(scores=scores)
    ranks = np.reshape([row["pick"] or 0 for row in search.log()], (-1, 4))
    picks = np.c_[(ranks == 1).argmax(1), (ranks == 2).argmax(1)]
    assert (np.take(scores, picks) == sorted(scores)[:-3:-1]).all()
    expect_law(
        "picks", np.unique(picks @ [4, 1], return_inverse=True)[1], np.full(pairs, 1 / pairs)
    )


@pytest.mark.parametrize("kind", [PlainSGA, CompiledSGA])
def test_an_algorithm_of_ones_own_searches_and_resumes(kind, tmp_path):
    search = played(kind(mu=0.1))
    assert future(search) == future(played(fi.SGA(mu=0.1)))
    search.save(tmp_path / "s")
    assert future(fi.Search.load(tmp_path / "s", algorithm=kind(mu=0.1))) == future(search)
    with pytest.raises(ValueError, match="pass it as algorithm="):
        fi.Search.load(tmp_path / "s")
    with pytest.raises(ValueError, match="was saved with"):
        fi.Search.load(tmp_path / "s", algorithm=kind(mu=0.2))


@dataclass(frozen=True, kw_only=True)
class Fragile(fi.Algorithm):
    """Counts its steps into the designs, and fails half-way on picks 8 and 9."""

    def new_state(self, space, rounds):
        return np.zeros(1)

    @staticmethod
    def step(state, alleles, shown, picks, scores, rng):
        state += 1
        shown[:] = 99 if picks[0] == 8 else state[0]
        if picks[0] == 9:
            raise RuntimeError("broken")


class Returning(fi.Algorithm):
    @staticmethod
    def step(state, alleles, shown, picks, scores, rng):
        return np.zeros_like(shown)


def test_a_step_that_returns_its_round_is_refused():
    for call in (lambda: played(Returning()), lambda: fi.simulate(SPACE, Returning(), USER)):
        with pytest.raises(TypeError, match="overwrite shown"):
            call()


def test_a_failing_step_leaves_the_search_as_it_was():
    search = fi.Search(SPACE, Fragile(), seed=1)
    search.ask()
    for pick, error in ((9, RuntimeError), (8, ValueError)):
        with pytest.raises(error, match=r"broken|out of range"):
            search.tell([pick])
    search.tell([0])
    assert (search.ask() == 1).all()


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        ({"scores": [np.nan] * 10}, ValueError, r"scores\[0\] is nan"),
        ({"scores": [1] * 9}, ValueError, r"shape \(10,\)"),
        ({"picks": [10]}, ValueError, "picks must be at most 9"),
        ({"picks": [-1]}, ValueError, "picks must be at least 0"),
        ({"picks": [2, 2]}, ValueError, "repeated"),
        ({"picks": [1, 2, 3]}, ValueError, "from 1 to 2"),
        ({"picks": []}, ValueError, "from 1 to 2"),
        ({"picks": [0.5]}, TypeError, "integer"),
        ({"picks": [True, False]}, TypeError, "integer"),
        ({}, TypeError, "either"),
        ({"picks": [1], "scores": [1] * 10}, TypeError, "either"),
    ],
)
def test_a_bad_answer_changes_nothing(answer, error, message):
    search = played(fi.CAPM())
    search.ask()
    log, expected = search.log(), future(search)
    with pytest.raises(error, match=message):
        search.tell(**answer)
    assert (search.log(), future(search)) == (log, expected)


def test_calls_out_of_order():
    search = fi.Search(SPACE, fi.SGA())
    for call, message in (
        (lambda: search.tell([1]), "call ask"),
        (search.skip, "call ask"),
        (search.undo, "nothing"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@dataclass(frozen=True, kw_only=True)
class Diarist(fi.Algorithm):
    """Its state grows with the rounds, and every round depends on all the picks before."""

    grows: bool
    steps: ClassVar = Counter()

    def new_state(self, space, rounds):
        return np.zeros(rounds + 1 if self.grows else 2000)

    @staticmethod
    def step(state, alleles, shown, picks, scores, rng):
        Diarist.steps["taken"] += 1
        state[0] += 1
        state[int(state[0])] = picks[0] + rng.integers(5)
        shown[:] = state.sum() % 1000


@pytest.mark.parametrize(("grows", "most"), [(True, 3), (False, 2)])
def test_no_action_takes_more_than_three_steps_at_any_round(grows, most, random):
    def cheaply(action, *arguments):
        Diarist.steps.clear()
        action(*arguments)
        assert Diarist.steps["taken"] <= most

    search = fi.Search(fi.Space([1000]), Diarist(grows=grows), seed=1)
    while search.round < 600:
        search.ask()
        cheaply(search.tell, [random.integers(10)])
        if random.random() < 0.2:
            search.ask()
            cheaply(search.skip)
        if random.random() < 0.1 and search.round > 9:
            for _ in range(random.integers(1, 6)):
                cheaply(search.undo)
    twin = copy.copy(search)
    twin.ask()
    cheaply(twin.skip)
    for _ in range(100):
        search.undo()
    search.tell([0])
    replayed = copy.copy(search)
    assert np.array_equal(*(each.ask() + each.skip() for each in (search, replayed)))


def test_a_transaction_that_fails_leaves_no_trace():
    search = played(fi.CAPM())
    log, expected = search.log(), future(search)
    with pytest.raises(OSError, match="full"), search.transaction():  # noqa: PT012
        search.undo()
        search.tell([5])
        search.choose_favourite(1, 1)
        search.notes["a"] = 1
        raise OSError("full")
    assert (search.log(), future(search), search.notes) == (log, expected, {})
    with pytest.raises(ValueError, match="read-only"):
        search.showings[0].designs[0] = 0


@pytest.mark.parametrize("kind", BUILT_IN.values())
def test_a_round_of_two_just_works(kind):
    (algorithm,) = fi.grid(kind(), size=[2])
    result = fi.simulate(SPACE, algorithm, USER, runs=8, seed=1)
    assert (algorithm.picks, result.mean_best[-1] > result.mean_best[0] + 10) == (1, True)
    with pytest.raises(ValueError, match="picks must be fewer than size"):
        fi.simulate(SPACE, kind(size=2, picks=2), USER)
