import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import fastiea as fi
from fastiea.algorithms import BUILT_IN
from tests.outside import CompiledSGA, PlainSGA

pytestmark = pytest.mark.bounds

GENES = {
    "level": fi.Real(0, 1, step=0.2),
    "size": fi.Ordered(["S", "M", "L"]),
    "font": ["serif", "sans"],
}
SPACE = fi.Space(GENES, chromosomes=2, forbid=[{"size": "S", "font": "serif"}])
ALGORITHMS = [*(kind(size=5) for kind in BUILT_IN.values()), PlainSGA(size=5, mu=0.1)]
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS, ids=fi.Algorithm.label)


def keys(designs):
    return [design.tobytes() for design in designs]


@given(
    st.sampled_from(ALGORITHMS),
    st.booleans(),
    st.lists(
        st.sampled_from(["pick", "both", "dislike", "skip", "lock", "unlock", "add", "undo"]),
        max_size=25,
    ),
)
def test_any_steering_holds_and_is_saved_and_undone(tmp_path, algorithm, repeats, actions):
    search, past = fi.Search(SPACE, algorithm, seed=1, repeats=repeats), []
    first, banned, locked = search.ask(), frozenset(), False
    for action in actions:
        shown = search.ask()
        if action == "undo":
            if past:
                expected, banned, locked = past.pop()
                assert np.array_equal(search.undo(), expected)
            continue
        past.append((shown, banned, locked))
        rejected, picked = set() if repeats else set(keys(shown)), keys(shown)[1]
        other = next((k for k, key in enumerate(keys(shown)) if key != picked), None)
        if action == "pick" or (action == "both" and other is None):
            search.tell([1])
            banned |= rejected - {picked}
        elif action == "both":
            search.tell([1], dislikes=[other])
            banned |= rejected - {picked} | {keys(shown)[other]}
        elif action == "dislike":
            search.tell(dislikes=[0, 1])
            banned |= rejected | set(keys(shown[:2]))
        elif action == "skip":
            search.skip()
            banned |= rejected
        elif action == "add":
            design = first[2].copy()
            design[1, 1:] = 1, 0
            assert design.tobytes() in keys(search.add(design))
            banned = (banned | rejected) - set(keys(search.ask()))
        else:
            locked = action == "lock"
            search.lock({"font": "serif"}, chromosomes=[1]) if locked else search.unlock("font")
            banned |= rejected - set(keys(search.ask()))
        shown = search.ask()
        assert not banned & set(keys(shown))
        assert shown[:, :, 1:].any(2).all()
        assert repeats or len(set(keys(shown))) == 5
        assert search.locks == [{}, {"font": "serif"} if locked else {}]
        assert not (locked and shown[:, 1, 2].any())
    search.save(tmp_path / "s")
    loaded = fi.Search.load(tmp_path / "s", algorithm=algorithm)
    assert loaded.log() == search.log()
    for action in (
        lambda s: s.skip(),
        lambda s: s.tell([3]),
        *[fi.Search.undo] * (len(past) + 2),
        lambda s: s.skip(),
    ):
        action(loaded), action(search)
        assert np.array_equal(loaded.ask(), search.ask())


def test_a_lock_changes_only_its_gene_of_the_pending_round():
    search = fi.Search(SPACE, fi.SGA(), seed=1)
    before = search.ask()
    search.lock({"level": 0.6})
    before[:, :, 0] = 3
    _, firsts = np.unique(before, axis=0, return_index=True)  # their twins are replaced
    assert len(firsts) >= 8
    assert (search.ask()[firsts].tolist(), search.round) == (before[firsts].tolist(), 1)


def test_the_log_shows_steering_but_no_round_that_nobody_saw():
    search = fi.Search(SPACE, fi.SGA(size=3), seed=1)
    search.lock({"size": "L"}, chromosomes=[1])
    search.add([{"level": 0.2, "size": "L", "font": "sans"}] * 2)
    search.tell(dislikes=[0])
    search.ask()
    log = search.log()
    assert [(row["showing"], row["status"], row["locked"]) for row in log[::3]] == [
        (1, "disliked", ["size[1]"]),
        (2, "pending", ["size[1]"]),
    ]
    assert [(row["disliked"], row["added"]) for row in log[:3]] == [(1, 0), (0, 0), (0, 1)]
    assert log[2]["level[0]"] == 0.2


@each_algorithm
def test_without_repeats_every_design_is_shown_before_the_space_runs_out(algorithm):
    search, seen = fi.Search(fi.Space([4, 11]), algorithm, seed=1, repeats=False), set()
    with pytest.warns(UserWarning, match="run out"):  # noqa: PT031
        while not search.ran_out:
            seen |= set(keys(search.ask()))
            search.tell([0])
    assert len(seen | set(keys(search.ask()))) == 44
    assert len(set(keys(search.ask()))) == 5


def test_a_simulation_says_when_it_runs_out():
    with pytest.warns(UserWarning, match="run out"):
        fi.simulate(fi.Space([30]), fi.SGA(), lambda shown, _: shown.ravel(), runs=2, repeats=False)


@each_algorithm
def test_disliking_the_last_designs_is_refused(algorithm):
    search = fi.Search(fi.Space([2]), algorithm, seed=1, initial=[[0], [1]])
    search.ask()
    with pytest.raises(ValueError, match="no design that is not disliked"):
        search.tell(dislikes=range(5))
    search.tell(dislikes=[0])
    assert search.ask().all()


def test_scores_never_pick_a_disliked_design():
    search = fi.Search(SPACE, fi.SGA(size=3), seed=1)
    search.ask()
    search.tell(scores=[1, 3, 2], dislikes=[1])
    assert search.showings[0].picks == (2, 0)


def test_best_is_the_latest_first_pick_that_is_not_disliked():
    search = fi.Search(SPACE, fi.SGA(), seed=1)
    with pytest.raises(ValueError, match="until one is picked"):
        search.best()
    shown = search.ask()
    search.tell([4, 2])
    assert np.array_equal(search.best(), shown[4])
    search.ask()
    search.tell(dislikes=[0])
    assert np.array_equal(search.best(), shown[2])


def test_a_failed_transaction_restores_dislikes():
    search = fi.Search(SPACE, fi.SGA(mu=0), seed=1, repeats=False)
    search.ask()
    search.tell([0], dislikes=[1])
    twin = copy.copy(search)
    with pytest.raises(OSError, match="full"), search.transaction():  # noqa: PT012
        search.undo()
        search.tell([1], dislikes=[0])
        raise OSError("full")
    assert np.array_equal(*(each.ask() + each.skip() for each in (search, twin)))


def listening_steer(state, alleles, shown, guidance, rng):
    """Shows what it was told, in its first design."""
    allowed = fi.kernels.is_allowed(guidance, np.array([[13, 0, 0]]))
    shown[0, 0, 0] = 20 + (guidance.verdicts < 0).sum() + 10 * allowed
    shown[0, 0, 1] = guidance.locks[0, 2] + 1


@pytest.mark.parametrize("form", [lambda function: function, njit])
def test_steer_is_told_of_dislikes_locks_and_rules(form):
    kind = type("Listener", (CompiledSGA,), {"steer": staticmethod(form(listening_steer))})
    space = fi.Space([99] * 3, forbid=[{"gene0": 13}])
    search = fi.Search(space, kind(mu=0.1), seed=1)
    search.lock({"gene2": 7})
    search.ask()
    search.tell([3], dislikes=[5, 6])
    assert search.ask()[0].tolist() == [[22, 8, 7]]
    search.tell(dislikes=[9])
    assert search.ask()[0].tolist() == [[23, 8, 7]]
    user = fi.users.Utility(np.zeros((1, 3, 99)))
    result = fi.simulate(fi.Space([99] * 3), kind(mu=0.1), user, runs=1, keep_populations=True)
    assert (result.populations[0, :, 0, 0, :2] == (30, 0)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda s: s.lock({"size": "S", "font": "serif"}),
            "keeps to the rules and keeps to the locks",
        ),
        (lambda s: s.lock({"colour": 1}), "no gene 'colour'"),
        (lambda s: s.lock({"size": "XL"}), "no label 'XL'"),
        (lambda s: s.lock({"size": "M"}, chromosomes=[2]), "chromosomes must be at most 1"),
        (lambda s: s.unlock("colour"), "no gene 'colour'"),
        (lambda s: s.add(np.array([[3, 0, 0]] * 2)), "breaks a rule"),
        (lambda s: s.add(np.array([[2, 1, 1]] * 2)), "breaks a lock"),
        (lambda s: s.add(s.ask()), "one design"),
        (lambda s: s.tell([1], dislikes=[1]), "both picked and disliked"),
        (lambda s: s.tell(dislikes=[10]), "at most 9"),
    ],
)
def test_bad_steering_changes_nothing(call, message):
    search = fi.Search(SPACE, fi.CAPM(), seed=1)
    search.lock({"level": 0.6})
    search.ask()
    twin = copy.copy(search)
    with pytest.raises(ValueError, match=message):
        call(search)
    assert search.log() == twin.log()
    assert np.array_equal(search.skip(), twin.skip())


def test_the_best_design_keeps_to_the_locks():
    search = fi.Search(fi.Space([2, 9]), fi.SGA(), seed=1)
    pick = search.ask()[0, 0]
    search.tell([0])
    search.lock({"gene0": 1 - int(pick[0])})
    assert search.best().tolist() == [[1 - pick[0], pick[1]]]


@pytest.mark.filterwarnings("ignore:the space has run out")
def test_unlocking_leaves_the_round_as_it_is():
    search = fi.Search(fi.Space([2, 9]), fi.SGA(), seed=1, repeats=False)
    search.lock({"gene0": 0})
    before = search.ask()
    search.unlock("gene0")
    assert np.array_equal(search.ask(), before)


def test_a_lock_makes_no_twins():
    for seed in range(30):
        search = fi.Search(fi.Space([5, 5]), fi.PreferenceLearner(size=2), seed=seed)
        search.ask()
        search.lock({"gene0": 0})
        assert not np.array_equal(*search.ask())
        assert search.ran_out is False


def test_the_learner_heeds_dislikes_before_any_pick():
    reds = []
    for seed in range(8):
        space = fi.Space([3, fi.Real(0, 1), fi.Real(0, 1)])
        search = fi.Search(space, fi.PreferenceLearner(), seed=seed)
        for _ in range(4):
            (red,) = np.nonzero(search.ask()[:, 0, 0] == 0)
            search.tell(dislikes=red) if len(red) else search.skip()
        reds.append((search.ask()[:, 0, 0] == 0).mean())
    assert np.mean(reds) < 0.1  # a third, by chance


def test_an_interrupted_undo_changes_nothing(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    search = fi.Search(fi.Space([50]), fi.SGA(), seed=1, repeats=False)
    search.ask()
    search.tell([0])
    before = search.log()
    with monkeypatch.context() as patch:
        patch.setattr("fastiea.searching.course.Course._keep_to_rules", interrupt)
        with pytest.raises(KeyboardInterrupt):
            search.undo()
    assert (search.log(), search.round, search.can_undo) == (before, 2, True)


def test_it_says_what_undo_would_take_back():
    search = fi.Search(fi.Space({"a": 50, "b": 3}), fi.SGA(), seed=1)
    search.lock({"b": 1})
    search.add([[7, 1]])
    search.tell([0])
    search.ask()
    search.unlock("b")
    for kind in "lock", "answer", "add", "lock":
        assert search.next_undo == kind
        search.undo()
    assert search.next_undo is None


@pytest.mark.parametrize("repeats", [True, False])
def test_an_added_design_is_where_it_was_put(repeats):
    search = fi.Search(fi.Space([2]), fi.SGA(size=2), initial=[[0], [1]], repeats=repeats)
    search.add([[1]], place=0)
    assert search.add([[0]], place=1).ravel().tolist() == [1, 0]
    assert search.add([[0]], place=0).ravel().tolist() == ([0, 0] if repeats else [0, 1])


def test_any_round_can_be_entered_design_by_design(random):
    search = fi.Search(fi.Space([3]), fi.SGA(size=4), seed=1)
    for wanted in random.integers(3, size=(50, 4, 1, 1)):
        for place in random.permutation(4):
            search.add(wanted[place], place=place)
        assert np.array_equal(search.ask(), wanted)
        search.tell([0])


@each_algorithm
def test_the_best_design_is_mended_where_a_lock_makes_it_break_a_rule(algorithm):
    space = fi.Space(
        {"size": ["S", "L"], "font": ["serif", "sans"]}, forbid=[{"size": "S", "font": "serif"}]
    )
    search = fi.Search(space, algorithm, seed=1, initial={"size": "L", "font": "serif"})
    search.ask()
    search.tell([0])
    search.lock({"size": "S"})
    assert space.decode(search.best()) == [{"size": "S", "font": "sans"}]


def test_the_mended_design_is_the_nearest_allowed():
    space = fi.Space([fi.Ordered(99)] * 2 + [99] * 3, allowed=lambda v: v[0, :2].sum() <= 100)
    search = fi.Search(space, fi.SGA(mu=1), seed=1, initial=[10, 80, 1, 2, 3])
    search.ask()
    search.tell([0])
    search.lock({"gene0": 60})
    assert search.best().tolist() == [[60, 40, 1, 2, 3]]


def test_locks_and_the_log_give_back_the_value_that_was_given():
    search = fi.Search(fi.Space({"gain": fi.Real(-12, 12)}), fi.SGA(), seed=1)
    search.lock({"gain": 0})
    search.ask()
    assert (str(search.locks), search.log()[0]["gain[0]"]) == ("[{'gain': 0.0}]", 0)


@pytest.mark.parametrize("design", [[50.0], [[50.0]], [[50]], np.array([[50.0]])], ids=repr)
def test_numbers_that_could_be_values_or_alleles_are_refused(design):
    space = fi.Space({"x": fi.Real(0, 100)})
    user = fi.users.IdealPoint(space, {"x": 50})
    for call in (
        fi.Search(space, fi.SGA()).add,
        lambda design: fi.Search(space, fi.SGA(), initial=design),
        lambda design: fi.simulate(space, fi.SGA(), user, initial=design),
        lambda design: fi.users.IdealPoint(space, design),
        user.utility,
    ):
        with pytest.raises(TypeError, match="encode"):
            call(design)
    with pytest.raises(TypeError, match="encode"):
        space.decode([50.0])
    for initial in ([{"x": 50}, {"x": 7.5}], [space.encode({"x": 50}), space.encode({"x": 7.5})]):
        shown = fi.Search(space, fi.SGA(), initial=initial).ask()
        assert (space.decode(shown[:2, 0]), user(shown)[0]) == ([{"x": 50}, {"x": 7.5}], 100)
