import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import stats

import fastiea as fi
from fastiea.algorithms import BUILT_IN
from fastiea.commands.self_test import expect_law

pytestmark = pytest.mark.bounds

SPACE = fi.Space([3, 1, 10], chromosomes=2)
USER = fi.users.Utility(np.random.default_rng(1).integers(4, size=(2, 3, 10)))
SCALES = fi.Space({"a": 3, "b": fi.Ordered(9, cyclic=True), "c": fi.Ordered(10)}, chromosomes=2)
CAPM = {"mu": 0.15, "alpha": 3, "uniform": 0.2}


def play(space, algorithm, user, **options):
    return fi.simulate(space, algorithm, user, seed=1, keep_populations=True, **options).populations


def indifferent(space):
    return fi.users.Utility(np.zeros((*space.shape, space.alleles.max())))


def features(populations):
    """Of the last round: each design's score and last gene, the variety, and what was kept."""
    last, before = populations[:, -1], populations[:, -2]
    same = (last[:, :, None] == last[:, None]).all((3, 4))
    kept = (last[:, :, None] == before[:, None]).all((3, 4))
    changed = (last[:, -1] != last[:, 0]).sum((1, 2))
    moved = abs(last[:, -1] - last[:, 0]).sum(1)
    return [
        *moved.T,
        *USER(last).T,
        *last[:, :, 1, 2].T,
        same.sum((1, 2)),
        kept.sum((1, 2)),
        changed,
    ]


def least_p(first, second):
    pairs = zip(features(first), features(second), strict=True)
    return min(stats.mannwhitneyu(a, b).pvalue for a, b in pairs if np.ptp(np.r_[a, b]))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("SGA", {"mu": 0.2}),
        ("SGA", {"mu": 0.2, "picks": 1}),
        ("SGA", {"mu": 0.1, "ordered_mu": 0.9}),
        ("CAPM", CAPM | {"ordered_mu": 1}),
        ("FPGA", {"mu": 0.5, "population": 11}),
        ("PBIL", {"mu": 0.6, "alpha": 0.4, "shift": 0.3}),
        ("PBIL", {"mu": 0.1, "alpha": 0.7, "shared": True}),
        ("CAPM", CAPM),
        ("CAPM", CAPM | {"picks": 1, "mu": 0.6}),
        ("CAPM", CAPM | {"oriented": False}),
        ("CAPM", CAPM | {"remove_clones": False, "mutate_elites": False}),
    ],
    ids=str,
)
@pytest.mark.parametrize("space", [SPACE, SCALES], ids=["labels", "scales"])
def test_agrees_in_law_with_its_reference(name, parameters, space):
    twin = getattr(fi.reference, name)(size=4, **parameters)
    slow = fi.reference.simulate(space, twin, USER, runs=1200, rounds=4, seed=1)
    fast = play(space, getattr(fi, name)(size=4, **parameters), USER, runs=20_000, rounds=4)
    assert least_p(slow, fast) > 1e-5


def test_the_comparison_in_law_sees_a_wrong_rate():
    right, wrong = (
        play(SPACE, fi.SGA(size=4, mu=mu), USER, runs=1200, rounds=4) for mu in (0.2, 0.3)
    )
    assert least_p(right, wrong) < 1e-5


@pytest.mark.parametrize("mu", [1e-5, 0.01, 0.37, 1.0])
def test_long_designs_are_crossed_evenly_and_mutated_at_the_rate(mu):
    space = fi.Space([4] * 7, chromosomes=43)
    parents = np.zeros((2, 43, 7), int) + np.reshape([0, 1], (2, 1, 1))
    user = fi.users.Utility(np.broadcast_to([1, 1, 0, 0], (43, 7, 4)))
    children = play(space, fi.SGA(size=21, mu=mu), user, runs=400, rounds=2, initial=parents)[
        :, 1, 2:
    ]
    law = [0.5 - mu / 3, 0.5 - mu / 3, mu / 3, mu / 3]
    expect_law("genes", children, law)
    expect_law("neighbouring children", 4 * children[:, 0] + children[:, 8], np.outer(law, law))
    expect_law("neighbouring genes", 4 * children[:, :, 0] + children[:, :, 1], np.outer(law, law))


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    "alleles", [[21, 2, 64, 65, 300, 5, 7, 3, 9], [256, 200, 64, 65, 257, 256, 250, 3, 9]], ids=str
)
def test_pbil_samples_its_updated_matrix(alleles, shared):
    best = [16, 0, 63, 64, 8, 4, 0, 1, 2]
    space = fi.Space(alleles, chromosomes=2)
    user = fi.users.Utility([[np.eye(300)[allele] for allele in best]] * 2)
    algorithm = fi.PBIL(mu=0.4, alpha=0.3, shift=0.5, size=7, shared=shared)
    drawn = play(space, algorithm, user, runs=30_000, rounds=2, initial=[[best] * 2])[:, 1]
    for gene, (count, allele) in enumerate(zip(alleles, best, strict=True)):
        kept = 0.3 * (1 - 0.4 * 0.5)
        for row, chromosome in (0, 0), (3, 1), (6, 1):
            law = (1 - kept) / count + kept * np.eye(count)[allele]
            expect_law(f"gene {gene}", drawn[:, row, chromosome, gene], law)


def test_pbil_draws_alleles_too_rare_for_the_first_bits_to_decide():
    space, algorithm = fi.Space([5] * 9), fi.PBIL(mu=0, alpha=1 - 5e-5, size=9999)
    shown, rng, rare = np.empty((9999, 1, 9), np.int64), fi.Rng(1), []
    for _ in range(200):
        shown[0], state = 2, algorithm.new_state(space, 2)
        algorithm.step(state, space.alleles, shown, np.array([0]), np.zeros(9999), rng)
        rare += shown[shown != 2].tolist()
    expected = 200 * shown.size * 1e-5
    assert (abs(np.bincount(rare)[[0, 1, 3, 4]] - expected) < 5 * expected**0.5).all()


@pytest.mark.parametrize("population", [4, 9, 10, 30])
def test_the_fpga_shows_the_nearest_of_all_its_children(population):
    algorithm = fi.FPGA(mu=1, size=4, picks=1, population=population)
    user = fi.users.Utility([[np.eye(41)[20]]])
    shown = play(fi.Space([41]), algorithm, user, runs=20_000, rounds=2, initial=[[20]])[:, 1]
    assert (shown[:, 0] == 20).all()
    for rank in 1, 2, 3:  # an order statistic of distances that are uniform on 1 to 20
        within = stats.binom.sf(rank - 1, population - 1, np.arange(21) / 20)
        expect_law(f"rank {rank}", abs(shown[:, rank] - 20) - 1, np.diff(within))


@given(
    st.lists(st.integers(1, 4) | st.just(300), min_size=1, max_size=4),
    st.integers(1, 3),
    st.sampled_from([2, 3, 10, 70, 600]),
    st.sampled_from([0.0, 0.1, 1.0]),
    st.integers(1, 2),
)
def test_any_space_and_size_stays_in_range_and_capm_shows_no_needless_clone(
    alleles, chromosomes, size, mu, picks
):
    space, options = fi.Space(alleles, chromosomes=chromosomes), {"size": size, "mu": mu}
    options["picks"] = min(picks, size - 1)
    for algorithm in (fi.SGA, fi.FPGA, fi.PBIL, lambda **o: fi.CAPM(alpha=1e6, uniform=0, **o)):
        shown = play(space, algorithm(**options), indifferent(space), runs=1, rounds=6)[0]
        assert ((shown >= 0) & (shown < alleles)).all()
    assert {len(np.unique(designs, axis=0)) for designs in shown} == {min(size, space.size)}


@pytest.mark.parametrize("algorithm", [fi.SGA(), fi.FPGA(), fi.CAPM(mutate_elites=False)])
def test_elitist_algorithms_never_lose_their_best(algorithm):
    result = fi.simulate(SPACE, algorithm, USER, runs=200, seed=1)
    assert np.array_equal(result.best, result.best_so_far)


@pytest.mark.parametrize("kind", [fi.SGA, fi.FPGA, fi.PBIL, fi.CAPM])
def test_default_rates_beat_the_papers_on_a_long_word(kind, random):
    """At the paper's own 20 genes, the SGA's and the FPGA's defaults are the paper's rates."""
    space, user = (
        fi.trademark.space(40),
        fi.users.Utility(np.tile(random.random((4, 20)), (40, 1, 1))),
    )
    assert kind().rate(space) != kind.paper().mu
    default, paper = (
        fi.simulate(space, each, user, runs=100, seed=1).mean_best[-1]
        for each in (kind(), kind.paper())
    )
    assert default > paper + 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fi.SGA(mu=np.nan), ValueError, "mu"),
        (lambda: fi.SGA(size=0), ValueError, "size"),
        (lambda: fi.SGA(picks=3), ValueError, "picks must be at most 2"),
        (lambda: fi.SGA(size=1, picks=2), ValueError, "picks must be at most 1"),
        (lambda: fi.FPGA(population=5), ValueError, "population"),
        (lambda: fi.PBIL(alpha=2), ValueError, "alpha"),
        (lambda: fi.CAPM(alpha=-1), ValueError, "alpha"),
        (lambda: fi.CAPM(oriented="no"), TypeError, "oriented"),
    ],
)
def test_bad_parameters(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("kind", BUILT_IN.values())
def test_a_finer_scale_takes_no_more_memory_and_all_climb_it(kind):
    coarse, fine = (
        fi.Space({"a": fi.Real(0, 1, step=step), "b": 3}, chromosomes=3) for step in (0.1, None)
    )
    assert kind().new_state(fine, 50).nbytes == kind().new_state(coarse, 50).nbytes
    user = fi.users.IdealPoint(fine, fine.encode([{"a": 0.3, "b": 1}] * 3))
    assert fi.simulate(fine, kind(), user, runs=20, rounds=30, seed=1).mean_best[-1] > 93


def test_the_default_fpga_goes_on_tuning_real_genes_beside_labels():
    space = fi.Space([fi.Real(0, 1)] * 3 + [4], chromosomes=4)
    user = fi.users.IdealPoint(space, np.tile([200_000, 500_000, 900_000, 2], (4, 1)))
    assert fi.simulate(space, fi.FPGA(), user, runs=100, rounds=60, seed=1).mean_best[-1] > 90


def test_the_fpgas_step_refuses_three_picks():
    algorithm, shown = fi.FPGA(), np.zeros((10, *SPACE.shape), np.int64)
    state = algorithm.new_state(SPACE, 2)
    with pytest.raises(ValueError, match="one pick or two"):
        algorithm.step(state, SPACE.alleles, shown, np.arange(3), np.zeros(10), fi.Rng(1))


def test_an_explicit_mu_is_the_chance_that_an_ordered_gene_moves():
    space = fi.Space({"fine": fi.Real(0, 1), "coarse": fi.Ordered(40)}, chromosomes=50)
    rounds = play(space, fi.SGA(mu=0.3, picks=1), lambda shown, _: np.zeros(10), runs=50, rounds=2)[
        :, 1
    ]
    moved = rounds[:, 1:] != rounds[:, :1]
    assert moved.mean((0, 1, 2)) == pytest.approx([0.3, 0.3], abs=0.015)


def own_step(state, alleles, shown, picks, scores, rng, kinds):
    state[0] = fi.kernels.adapted_spread(state[0], picks[0], int(state[1]), len(shown))
    state[1] = len(picks) * (kinds[0] == fi.Kind.CYCLIC)
    fi.kernels.cross_picks(shown, picks, shown, rng)
    fi.kernels.mutate_by_kind(shown[len(picks) :], alleles, kinds, 0.1, 1, state[0], rng)


@pytest.mark.parametrize("form", [lambda function: function, njit])
def test_the_public_kernels_make_the_sga_on_ordered_genes(form):
    class Own(fi.Algorithm):
        def new_state(self, space, rounds):
            return np.array([0.25, 0])

        step = staticmethod(form(own_step))

    space = fi.Space({"a": fi.Real(0, 1, cyclic=True), "b": 4}, chromosomes=3)
    user = fi.users.IdealPoint(space, np.ones((3, 2), int))
    assert np.array_equal(
        *(play(space, each, user, runs=3) for each in (Own(), fi.SGA(mu=0.1, ordered_mu=1)))
    )


def test_pbil_holds_its_level_on_real_genes():
    space = fi.Space([fi.Real(0, 1)] * 4)
    user = fi.users.IdealPoint(space, np.full((1, 4), 300_000))
    best = fi.simulate(space, fi.PBIL(), user, runs=200, rounds=200, seed=1).mean_best
    assert best[-1] > best[19] - 2 > 80
