"""`Integer` and `Normal` genes, against the laws that they stand for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fastiea as fi
from fastiea.algorithms import BUILT_IN

pytestmark = pytest.mark.bounds

PAPERS = [fi.SGA(), fi.FPGA(), fi.PBIL(), fi.CAPM()]


def rounds_of(gene, algorithm, runs, rounds):
    """(runs, rounds, size): the values shown to a person who picks at random."""
    space = fi.Space({"x": gene})
    user = fi.users.IdealPoint(space, np.zeros(1, int), noise=1e9)
    played = fi.simulate(
        space, algorithm, user, runs=runs, rounds=rounds, seed=1, keep_populations=True
    )
    return space.values(played.populations)[..., 0, 0]


@given(st.integers(1, 10**4), st.integers(1, 10**4), st.integers(1, 50), st.booleans(), st.data())
def test_every_integer_comes_back_as_the_same_int(low, steps, step, log, data):
    space = fi.Space({"n": fi.Integer(low, low + steps * step, log=log, step=step)})
    for k in (0, steps, data.draw(st.integers(0, steps))):
        design = space.encode({"n": low + k * step})
        assert space.decode(design) == {"n": low + k * step}
        assert type(space.decode(design)["n"]) is int
        assert space.values(design).tolist() == [low + k * step]


@pytest.mark.parametrize(
    "gene", [fi.Integer(-(2**31), 2**31 - 1), fi.Integer(1, 5 * 10**7, log=True)]
)
def test_the_widest_integers_keep_their_neighbours_apart(gene):
    space = fi.Space({"n": gene})
    wanted = [{"n": n} for n in (gene.low, gene.low + 1, gene.high - 2, gene.high - 1, gene.high)]
    assert space.decode(space.encode(wanted)) == wanted


def test_a_stepped_integer_stops_below_a_bound_that_is_off_its_steps():
    assert set(rounds_of(fi.Integer(-3, 9, step=5), fi.SGA(), 20, 3).flat) == {-3, 2, 7}


def test_a_logarithmic_integer_is_drawn_by_ratios():
    drawn = rounds_of(fi.Integer(1, 1000, log=True), fi.SGA(), 2000, 1).ravel()
    assert (drawn == drawn.round()).all()
    for n in (1, 3, 10, 100):
        # A draw between n and n + 1 is rounded at random, so this is the mean of log over that.
        below = ((n + 1) * np.log(n + 1) - n * np.log(n) - 1) / np.log(1000)
        assert stats.binomtest(int((drawn <= n).sum()), len(drawn), below).pvalue > 1e-3


@pytest.mark.parametrize(
    "algorithm", [kind() for kind in BUILT_IN.values()], ids=fi.Algorithm.label
)
def test_equal_integers_are_one_design(algorithm):
    space = fi.Space({"n": fi.Integer(1, 300, log=True)})
    search, seen = fi.Search(space, algorithm, seed=1, repeats=False), set()
    for _ in range(8):
        shown = space.values(search.ask()).ravel().tolist()
        assert len(set(shown)) == len(shown)
        assert not seen & set(shown)
        search.tell([0])
        seen |= set(shown[1:])


@pytest.mark.parametrize(
    ("mean", "deviation", "low", "high"), [(0, 1, -5, 5), (3, 4, -1, 20), (0, 1e-3, -1, 1)]
)
def test_the_first_round_follows_the_bell(mean, deviation, low, high):
    drawn = rounds_of(fi.Normal(mean, deviation, low=low, high=high), fi.SGA(), 2000, 1).ravel()
    law = stats.truncnorm((low - mean) / deviation, (high - mean) / deviation, mean, deviation)
    assert stats.kstest(drawn, law.cdf).pvalue > 1e-3


@pytest.mark.parametrize("algorithm", PAPERS, ids=fi.Algorithm.label)
def test_random_picks_do_not_drive_a_normal_gene_to_its_bounds(algorithm):
    late = rounds_of(fi.Normal(), algorithm, 400, 60)[:, -1]
    assert late.std() < 1.25
    assert (abs(late) > 3).mean() < 0.03


@given(st.floats(-5, 5), st.floats(-1e3, 1e3), st.floats(1e-3, 1e3))
def test_a_normal_value_comes_back_within_a_thousandth_of_a_deviation(z, mean, deviation):
    space, value = fi.Space({"x": fi.Normal(mean, deviation)}), mean + z * deviation
    design = space.encode({"x": value})
    assert abs(space.values(design)[0] - value) < deviation * (1e-3 if abs(z) > 3 else 1e-6)
    assert (space.encode(space.decode(design)) == design).all()


def test_a_normal_gene_reaches_its_bounds_and_rises_all_the_way():
    for gene, ends in (fi.Normal(1, 2), [-9, 11]), (fi.Normal(0, 1, low=-40, high=0), [-40, 0]):
        space = fi.Space({"x": gene})
        near = np.r_[:2000, 2**31 - 1000 : 2**31 + 1000, 2**32 - 2000 : 2**32]
        values = space.values(np.union1d(near, np.arange(0, 2**32, 2**18))[:, None]).ravel()
        assert values[[0, -1]].tolist() == ends
        assert (np.diff(values) > 0).all()


def test_a_bound_may_be_as_good_as_none():
    space = fi.Space({"x": fi.Normal(low=0, high=1e300)})
    for value in (1.5, 5e299):
        assert space.values(space.encode({"x": value})) == pytest.approx([value], rel=1e-3)


def test_an_ideal_point_measures_a_normal_gene_by_its_values():
    space = fi.Space({"x": fi.Normal()})
    user = fi.users.IdealPoint(space, {"x": 1})
    scores = user(space.encode([[{"x": x}] for x in (1, 0, 2, 3)]))
    assert scores == pytest.approx(100 - 100 * np.array([0, 1, 1, 2]) / np.sqrt(2), abs=0.2)


def test_genes_and_named_chromosomes_are_saved_and_logged(tmp_path):
    genes = {"taps": fi.Integer(1, 1024, log=True), "gain": fi.Normal(0, 4, low=-12, high=12)}
    space = fi.Space(genes, chromosomes=["left", "right"])
    search = fi.Search(space, fi.CAPM(), seed=1)
    search.lock({"taps": 48}, chromosomes="right")
    search.ask()
    search.tell([1])
    search.save(tmp_path / "a.json")
    loaded = fi.Search.load(tmp_path / "a.json")
    assert loaded.space == space != fi.Space(genes, chromosomes=2)
    assert (loaded.ask() == search.ask()).all()
    assert {(row["taps[right]"], *row["locked"]) for row in loaded.log()} == {(48, "taps[right]")}
    assert {row["chromosome"] for row in loaded.taste()} == {"left", "right"}
    (legend,) = fi.plots.taste(loaded).legends
    assert [text.get_text() for text in legend.get_texts()] == ["left", "right"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: fi.Normal(0, 0), "deviation positive"),
        (lambda: fi.Normal(0, -1), "deviation positive"),
        (lambda: fi.Normal(np.nan), "mean"),
        (lambda: fi.Normal(5, 1, low=-1, high=1), "mean must lie"),
        (lambda: fi.Normal(low=1, high=-1), "low must be less"),
        (lambda: fi.Normal(1e20, 1), "low must be less"),
        (lambda: fi.Integer(0, 9, step=0), "step"),
        (lambda: fi.Integer(0, 9, step=-1), "step"),
        (lambda: fi.Integer(0.5, 9), "low"),
        (lambda: fi.Integer(0, 9, log=True), "above zero"),
        (lambda: fi.Integer(3, 3), "low must be less"),
        (lambda: fi.Integer(0, 2**32), "at most 2"),
        (lambda: fi.Space({"n": fi.Integer(0, 9)}).encode({"n": 2.5}), "never 2.5"),
        (lambda: fi.Space({"n": fi.Integer(1, 9, log=True)}).encode({"n": 10}), "not to 10"),
        (lambda: fi.Space([2], chromosomes=["a", "a"]), "different names"),
        (lambda: fi.Space([2], chromosomes=[0, 1]), "each name"),
        (lambda: fi.Space([2], chromosomes=["a"]).chromosome_number("b"), "no chromosome 'b'"),
    ],
)
def test_bad_genes_are_refused(make, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        make()
