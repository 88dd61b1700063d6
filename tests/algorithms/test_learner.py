import copy
import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

import fastiea as fi
from fastiea.commands import self_test
from tests.outside import CompiledSGA

pytestmark = pytest.mark.bounds

TRADEMARK = fi.trademark.space()


def play(space, algorithm, user, **options):
    return fi.simulate(space, algorithm, user, seed=1, keep_populations=True, **options).populations


def indifferent(space):
    return lambda shown, context: np.zeros(len(shown))


def cube(genes, **rules):
    return fi.Space({f"x{k}": fi.Real(0, 1) for k in range(genes)}, **rules)


@given(
    st.lists(st.integers(1, 5), min_size=1, max_size=3),
    st.integers(1, 3),
    st.sampled_from([2, 3, 4, 25]),
    st.integers(1, 2),
)
def test_the_learner_works_at_any_size_and_shows_no_needless_clone(
    alleles, chromosomes, size, picks
):
    space, learner = (
        fi.Space(alleles, chromosomes=chromosomes),
        fi.PreferenceLearner(size=size, picks=min(picks, size - 1)),
    )
    shown = play(space, learner, indifferent(space), runs=1, rounds=4)[0]
    assert ((shown >= 0) & (shown < alleles)).all()
    assert {len(np.unique(designs, axis=0)) for designs in shown} == {min(size, space.size)}


@pytest.mark.parametrize("picks", [1, 2])
def test_the_learner_needs_under_half_of_capms_rounds_for_a_shared_taste(picks):
    space, user = fi.trademark.space(), fi.trademark.ranking_user()
    learner, capm = (
        np.median(
            fi.simulate(
                space, kind(picks=picks), user, runs=60, seed=1, target=90, answers="picks"
            ).rounds_to(90)
        )
        for kind in (fi.PreferenceLearner, fi.CAPM)
    )
    assert learner < capm / 2


def test_the_learner_follows_a_reversed_taste_past_its_memory(random):
    table = random.permuted(np.tile(np.arange(6.0), (3, 2, 1)), axis=2)
    user = fi.users.Drifting(table, 5 - table, until=120)
    result = fi.simulate(
        fi.Space([6, 6], chromosomes=3), fi.PreferenceLearner(), user, runs=8, rounds=130, seed=1
    )
    assert result.mean_best[[25, -1]] == pytest.approx([30 - 30 * 25 / 119, 30], abs=1.5)


@pytest.mark.parametrize("name", ["the learner's posterior", "the learner's sampler"])
def test_it_agrees_with_its_oracle_and_a_planted_fault_does_not(name, monkeypatch):
    self_test.CHECKS[name]()
    sound = self_test.observe
    monkeypatch.setattr(self_test, "observe", lambda *given: (sound(*given), sound(*given)))
    monkeypatch.setattr(
        self_test, "new_model", lambda space, size, _, new=self_test.new_model: new(space, size, 99)
    )
    with pytest.raises(self_test.Mismatch):
        self_test.CHECKS[name]()


def next_round(**answer):
    search = fi.Search(TRADEMARK, fi.PreferenceLearner(picks=3), seed=1)
    search.ask()
    search.tell(**answer)
    return search.ask().tolist()


def test_all_of_an_answer_counts_and_ties_are_ties():
    assert next_round(scores=[0, 7, *[0] * 8]) == next_round(picks=[1])
    assert next_round(scores=[5, 70, 9, *[-1] * 7]) == next_round(picks=[1, 2, 0])
    answers = [{"picks": [1, 2, 0]}, {"picks": [1, 0, 2]}, {"picks": [1, 2, 0], "dislikes": [5]}]
    answers += [{"scores": [8, 10, 9, *range(7)]}, {"scores": [8, 10, 9, *range(7, 0, -1)]}]
    assert len({str(next_round(**answer)) for answer in answers}) == 5


def test_it_learns_from_dislikes():
    """The pick is always the first design, so only the dislikes tell it anything."""
    space, late = fi.Space([4, 30, 30]), []
    for seed in range(8):
        search = fi.Search(space, fi.PreferenceLearner(), seed=seed, initial=[1, 0, 0])
        for _ in range(6):
            disliked = np.flatnonzero(search.ask()[:, 0, 0] == 0)
            search.tell([0], dislikes=disliked)
        late.append((search.ask()[:, 0, 0] == 0).mean())
    assert np.mean(late) < 0.05


def test_compare_tells_it_only_the_picks():
    user, options = fi.trademark.ranking_user(), {"runs": 3, "rounds": 6, "seed": 1}
    (compared,) = fi.compare(TRADEMARK, [fi.PreferenceLearner()], user, **options).values()
    search = fi.Search(TRADEMARK, fi.PreferenceLearner(), seed=1)
    told = fi.simulate(TRADEMARK, fi.PreferenceLearner(), user, answers="picks", **options)
    assert np.array_equal(compared.best, told.best)
    for best in told.best[0]:
        scores = user(search.ask())
        assert scores.max() == best
        trial = copy.copy(search)
        trial.tell(scores=scores)
        search.tell(trial.showings[-1].picks)


@pytest.mark.parametrize("kind", fi.tasks.KINDS[6:])
def test_it_beats_the_sga_on_smooth_tastes_of_any_shape(kind):
    tasks = [fi.tasks.task(kind, cube(6), seed=seed) for seed in range(30)]
    ranks = fi.benchmark(
        [fi.PreferenceLearner(), fi.SGA()], tasks, runs=1, rounds=12, seed=1
    ).ranks()
    assert ranks[0]["algorithm"] == "PreferenceLearner"


def test_rounds_of_two_climb_a_circle_across_its_seam():
    space = fi.Space({"hue": fi.Real(0, 360, cyclic=True), "light": fi.Real(0, 1)})
    user = fi.users.IdealPoint(space, space.encode({"hue": 358, "light": 0.3}), noise=2)
    learner = fi.PreferenceLearner(size=2)
    result = fi.simulate(space, learner, user, runs=40, rounds=30, seed=1, keep_populations=True)
    assert (result.populations[:, :, 0] != result.populations[:, :, 1]).any((2, 3)).all()
    assert result.recommended[:, -1].mean() > 95
    assert result.mean_best[-1] > 85  # a pair stands to either side of the guess


def test_it_finds_the_best_design_on_the_edge_of_a_rule():
    space, rule = cube(4), njit(lambda values: values.sum() <= 1.2)
    user = fi.users.IdealPoint(
        space, space.encode(dict(zip(space.names, [0.7, 0.6, 0.5, 0.4], strict=True)))
    )
    edge = user(space.encode([dict(zip(space.names, [0.45, 0.35, 0.25, 0.15], strict=True))]))
    result = fi.simulate(
        cube(4, allowed=rule), fi.PreferenceLearner(), user, runs=10, rounds=12, seed=1
    )
    assert edge - 1.5 < result.mean_best[-1] <= edge + 1e-3


def test_its_best_guess_keeps_to_a_lock_at_once_and_is_never_a_disliked_design():
    space = cube(3)
    user, search = (
        fi.users.IdealPoint(space, np.full(3, 2**19)),
        fi.Search(space, fi.PreferenceLearner(), seed=1),
    )
    for _ in range(8):
        search.tell(scores=user(search.ask()))
    assert user(search.best()) > 95
    search.ask()
    search.lock({"x0": 0})
    guess = search.best()
    assert space.values(guess)[0] == pytest.approx([0, 0.5, 0.5], abs=0.1)
    search.tell(dislikes=(search.add(guess) == guess).all((1, 2)).nonzero()[0])
    assert not np.array_equal(search.best(), guess)


def recommended(space, user, rounds, runs=100, **learner):
    options = {"runs": runs, "rounds": rounds, "seed": 1, "answers": "picks"}
    return fi.simulate(space, fi.PreferenceLearner(**learner), user, **options)


def matching(shown, context):
    return 100.0 * (shown[:, 0, 0] == shown[:, 0, 1])


def up_to_a_cliff(shown, context):
    total = context.values[:, 0].sum(1)
    return np.where(total <= 1.5, total / 1.5 * 100, 0)


def parity(shown, context):
    return 100.0 * (shown[:, 0].sum(1) % 2)


@pytest.mark.parametrize(
    ("space", "user", "rounds"),
    [
        (fi.Space([4, 4]), matching, 10),
        (cube(3), up_to_a_cliff, 30),
        (fi.Space([2] * 5), parity, 10),
    ],
)
def test_on_a_taste_that_it_cannot_represent_it_advises_no_worse_than_the_pick(space, user, rounds):
    result = recommended(space, user, rounds)
    assert result.picked[:, -1].mean() > 95
    assert np.mean(result.recommended[:, -1] > result.picked[:, -1] - 30) >= 0.95


def test_a_noisy_person_is_advised_better_than_they_pick():
    space = cube(4)
    result = recommended(space, fi.users.IdealPoint(space, np.full(4, 2**18), noise=20), 12, 400)
    gains = result.recommended[:, -1] - result.picked[:, -1]
    assert gains.mean() > 3 * gains.std() / np.sqrt(len(gains))


def test_where_more_is_simply_better_it_goes_to_the_ends():
    task = fi.tasks.task("slopes", cube(8), seed=1)
    assert (
        recommended(task.space, task.user, 20, 20, size=4, picks=1).recommended[:, -1].mean() > 96
    )


@pytest.mark.parametrize("gene", [fi.Normal(), fi.Real(-3, 3)])
def test_hundreds_of_genes_climb_as_soon_as_a_few_dozen_do(gene):
    tasks = [fi.tasks.task("latent genes", fi.Space([gene] * 300), seed=k) for k in range(10)]
    last = [
        recommended(space, user, 25, 4, size=9, picks=1).recommended[:, -1]
        for _, space, user in tasks
    ]
    assert np.mean(last) > 87


def fitted_by_pairs(seed, reversed_round=None, ties=False):
    space = fi.Space([fi.Normal(0, 4, low=-12, high=12)] * 5)
    ideal = np.random.default_rng(seed).normal(0, 3, 5)
    search = fi.Search(space, fi.PreferenceLearner(size=2), seed=seed)
    for round_ in range(25):
        a, b = np.linalg.norm(space.values(search.ask())[:, 0] - ideal, axis=1)
        if ties and abs(a - b) < 1:
            search.tell(same=True)
        else:
            search.tell([int((a > b) != (round_ == reversed_round))])
    return np.linalg.norm(space.values(search.best())[0] - ideal)


def test_one_reversed_answer_does_little_harm_and_no_difference_is_evidence():
    sound, slipped, tied = (
        np.mean([fitted_by_pairs(seed, **options) for seed in range(60)])
        for options in ({}, {"reversed_round": 12}, {"ties": True})
    )
    assert sound < 1.2
    assert slipped < sound + 0.6
    assert tied < 1.8


def test_it_finds_one_item_of_thousands_in_ten_rounds(random):
    features = random.normal(random.choice(random.normal(size=(30, 32)), 5000), 0.5)
    space, found = fi.Space.from_items(features), []
    for item in range(20):
        user = fi.users.IdealPoint(space, {"item": item}, noise=3)
        found.append(recommended(space, user, 10, 2, size=9, picks=1).recommended[:, -1] == 100)
    assert np.mean(found) > 0.75


@dataclasses.dataclass(frozen=True, kw_only=True)
class Contrary(CompiledSGA):
    def best_guess(self, state):
        return np.array([[0, 0, 1]])


@pytest.mark.parametrize("algorithm", [fi.PreferenceLearner(), fi.CAPM(), Contrary(mu=0.2)])
@pytest.mark.parametrize("target", [None, 80])
def test_a_simulation_records_what_a_search_would_recommend(algorithm, target):
    genes = {"a": fi.Integer(1, 99, log=True), "b": fi.Real(0, 1), "c": 3}
    space = fi.Space(genes, only_if={"b": {"c": [1, 2]}}, forbid=[{"a": 7}])
    user = fi.users.IdealPoint(space, {"a": 20, "b": 0.3, "c": 2})
    result = fi.simulate(space, algorithm, user, runs=2, rounds=8, seed=1, target=target)
    search, stopped = fi.Search(space, algorithm, seed=1), False
    for worth in result.recommended[0]:
        if not stopped:
            search.tell(scores=(scores := user(search.ask())))
            stopped = target is not None and scores.max() >= target
        assert user(search.best()) == worth


def test_tables_show_the_recommendation():
    algorithms, tasks = [fi.PreferenceLearner(), fi.SGA()], fi.tasks.suite(seed=1)[16:18]
    results = fi.benchmark(algorithms, tasks, runs=4, rounds=6, seed=1)
    means = [each[name].recommended[:, -1].mean() for each in results.values() for name in each]
    assert [row["mean_recommended"] for row in results.table()] == pytest.approx(means)
    assert [row["mean_score"] for row in results.table(recommended=True)] == pytest.approx(means)
    comparison = results["a noise of 15"]
    assert comparison.summary()[0]["mean_recommended"] == pytest.approx(means[0])
    assert comparison.curves()[5]["mean_recommended"] == pytest.approx(means[0])
    assert comparison.table()[5]["recommended"] == comparison["PreferenceLearner"].recommended[0, 5]


@pytest.mark.parametrize("neighbours", [[], [fi.Real(0, 1), 3], [fi.Normal()]])
@pytest.mark.parametrize(
    "gene",
    [
        fi.Real(1, 100, log=True),
        fi.Real(0, 10, step=0.5),
        fi.Real(0, 360, cyclic=True),
        fi.Integer(1, 1000, log=True),
        fi.Integer(-50, 50, step=5),
        fi.Normal(3, 2, low=0),
        fi.Ordered(9),
    ],
    ids=repr,
)
def test_it_learns_every_kind_of_scale(gene, neighbours):
    space = fi.Space([gene, *neighbours])
    user = fi.users.IdealPoint(space, space.alleles * 2 // 3)
    search = fi.Search(space, fi.PreferenceLearner(size=5), seed=1)
    for _ in range(12):
        search.tell(scores=user(search.ask()))
    assert user(search.best()) > 90
    assert max(row["points"] for row in search.taste() if row["gene"] == space.names[0]) > 5
