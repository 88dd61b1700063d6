"""Each twin beside DEAP's own function: the same answer, or the same law."""

import array
import functools
import importlib
import random
import types

import numpy as np
import pytest
from deap import base, creator, tools
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastiea.adapters.deap import tools as twins

pytestmark = pytest.mark.bounds


def expect_same_law(draw, times=1500):
    """`draw(module)` gives a row of numbers. Each column is compared."""
    random.seed(1)
    ours, theirs = (
        np.array([draw(module) for _ in range(times)], float) for module in (twins, tools)
    )
    for a, b in zip(ours.T, theirs.T, strict=True):
        assert stats.ks_2samp(a, b, method="asymp").pvalue > 1e-5


@pytest.mark.parametrize("make", [list, functools.partial(array.array, "d"), np.array])
@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("cxOnePoint", ()),
        ("cxTwoPoint", ()),
        ("cxBlend", (0.4,)),
        ("cxSimulatedBinary", (2,)),
        ("cxSimulatedBinaryBounded", (1.5, 0, [1, 9] * 25)),
        ("mutGaussian", ([0, 5] * 25, 2, 0.2)),
        ("mutPolynomialBounded", (3, [0, -4] * 25, 1.0, 0.2)),
    ],
)
def test_variation_of_reals(make, name, args):
    def draw(module):
        kind = list if module is tools and "Point" in name else make  # DEAP's own lose NumPy genes
        given = [kind([0.1, 0.5] * 25), kind([0.7, 0.9] * 25)][: 1 + name.startswith("cx")]
        returned = getattr(module, name)(*given, *args)
        assert [*map(id, returned)] == [*map(id, given)]
        a, b = given[0], given[-1]
        return [a[0], a[1], b[24], a[49], b[49], round(a[2] + b[2], 9), round(sum(a), 9)]

    expect_same_law(draw)


@pytest.mark.parametrize("length", [3, 50])
@pytest.mark.parametrize(
    "name", ["cxPartialyMatched", "cxOrdered", "cxMessyOnePoint", "cxTwoPoint", "mutShuffleIndexes"]
)
def test_variation_of_permutations(length, name):
    def draw(module):
        other = 0.2 if name.startswith("mut") else [*range(length)][::-1]
        child = [*getattr(module, name)([*range(length)], other)[0], -1]
        return [
            child[0],
            child[len(child) // 2],
            len(child),
            sum(k == gene for k, gene in enumerate(child)),
        ]

    expect_same_law(draw)


def test_genes_out_of_bounds_and_whole_numbers_fare_as_in_the_host():
    for genes in ([1.01] * 20, [0, 1] * 10):

        def draw(module, genes=genes):
            gene = module.cxSimulatedBinaryBounded([*genes], [0.5] * 20, 2, 0, 1)[0][0]
            return [gene, type(gene) is int]

        expect_same_law(draw)


@pytest.mark.parametrize("call", [(random.randint, -1, 1), (random.choice, [3, 3, 7])])
def test_first_genes(call):
    expect_same_law(lambda module: module.initRepeat(list, functools.partial(*call), 4))


class Reversed(base.Fitness):
    def dominates(self, other):
        return base.Fitness.dominates(other, self)

    def __le__(self, other):
        return self.wvalues >= other.wvalues

    def __lt__(self, other):
        return self.wvalues > other.wvalues


class Limited(base.ConstrainedFitness):
    """Those whose first value is 0 violate their constraint."""

    __hash__ = base.Fitness.__hash__

    def __init__(self, values=()):
        super().__init__(*(((), [True]) if values and not values[0] else (values,)))


def population(rows, kind=base.Fitness):
    fitness = type("Own", (kind,), {"weights": (1.0, -1.0, 2.0)[: len(rows[0])]})
    individual = creator.meta_create("Numbered", list, {})
    people = [individual([k, k % 2][: 1 + k % 2]) for k in range(len(rows))]
    for each, row in zip(people, rows, strict=True):
        each.fitness = fitness(row)
    return people


ROWS = [(1, 5, 2), (3, 1, 0), (3, 1, 0), (0, 2, 7), (3, 0.5, 1), (2, 2, 2)]


@pytest.mark.parametrize("objectives", [1, 3])
@pytest.mark.parametrize(
    ("name", "args", "kind"),
    [
        ("selRandom", (), base.Fitness),
        *(("selTournament", (3,), kind) for kind in (base.Fitness, Reversed, Limited)),
        ("selDoubleTournament", (3, 1.6, True), base.Fitness),
        ("selRoulette", (), base.Fitness),
        ("selStochasticUniversalSampling", (), base.Fitness),
        ("selLexicase", (), base.Fitness),
        ("selEpsilonLexicase", (1,), base.Fitness),
        ("selAutomaticEpsilonLexicase", (), base.Fitness),
    ],
)
def test_random_selections(name, args, kind, objectives):
    people = population([row[:objectives] for row in ROWS], kind)

    def draw(module):
        chosen = [each[0] for each in getattr(module, name)(people, 10, *args)]
        return [chosen[0], chosen[-1], *np.bincount(chosen, minlength=6)]

    expect_same_law(draw, 300)


values = st.sampled_from([0, 1, 2, 3, 2.5, np.inf, -np.inf])
tables = st.integers(1, 3).flatmap(
    lambda width: st.lists(st.tuples(*[values] * width), min_size=1, max_size=40)
)
kinds = st.sampled_from([base.Fitness, base.Fitness, Reversed, Limited])


@given(tables, kinds, st.integers(0, 45), st.booleans())
def test_sorts(rows, kind, k, first_only):
    people = population(rows, kind)
    assert twins.selBest(people, k) == tools.selBest(people, k)
    assert twins.selWorst(people, k) == tools.selWorst(people, k)
    ours, theirs = (module.sortNondominated(people, k, first_only) for module in (twins, tools))
    assert [*map(sorted, ours)] == [*map(sorted, theirs)]


@pytest.mark.parametrize("nd", ["standard", "log"])
def test_nsga2_chooses_the_same(nd):
    people = population(np.random.default_rng(1).random((90, 3)).tolist())

    def chosen(
        module,
    ):  # crowding is infinite for up to six of a front, so more than those are kept
        k = len(tools.sortNondominated(people, 1)[0]) + 9
        return sorted((each, each.fitness.crowding_dist) for each in module.selNSGA2(people, k, nd))

    assert chosen(twins) == chosen(tools)


@given(tables, kinds)
def test_halls_of_fame_are_the_hosts(rows, kind):
    people = population(rows, kind)
    for name, args in (("HallOfFame", (3,)), ("ParetoFront", ())):
        ours, theirs = (
            getattr(module, name)(*args, lambda a, b: a[0] % 3 == b[0] % 3)
            for module in (twins, tools)
        )
        for group in (people[:5], people[5:20], people[::-1]):
            ours.update(group), theirs.update(group)
            assert [*ours] == [*theirs]
        assert not {*map(id, ours)} & {*map(id, people)}


def test_statistics_are_the_hosts():
    def compiled(module):
        figures = module.Statistics(lambda each: each.fitness.values)
        for name, function in {"a": np.std, "b": max, "c": type}.items():
            figures.register(name, function)
        figures.register("d", np.min, axis=0)
        return repr(module.MultiStatistics(own=figures).compile(population(ROWS)))

    assert compiled(twins) == compiled(tools)


def test_a_patched_base_class_keeps_its_meaning(monkeypatch):
    people = population([(1, 3), (2, 2), (3, 1)])
    assert len(twins.sortNondominated(people, 3)) == 3
    monkeypatch.setattr(base.Fitness, "dominates", lambda self, other: False)
    assert len(twins.sortNondominated(people, 3)) == 1


class Genes(np.ndarray):
    pass


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("shape", [(9,), (99,), (9, 2), (99, 2)])
@pytest.mark.parametrize(
    "name",
    ["cxOnePoint", "cxTwoPoint", "cxTwoPoints", "cxESTwoPoint", "cxESTwoPoints", "cxUniform"],
)
def test_numpy_individuals_lose_no_genes(name, shape):
    genes = np.arange(np.prod(shape)).reshape(shape) + 1
    a, b = (each.view(Genes) for each in (genes.copy(), -genes))
    a.strategy, b.strategy = genes * 1.0, genes * -1.0
    random.seed(1)
    first, second = getattr(twins, name)(a, b, *[0.5] * (name == "cxUniform"))
    assert (first is a, second is b, (a < 0).any()) == (True, True, True)
    assert np.array_equal(a, -b)
    assert np.array_equal([a.strategy, b.strategy], [a, b] if "ES" in name else [genes, -genes])
    (shuffled,) = twins.mutShuffleIndexes(genes.copy(), 0.5)
    assert np.array_equal(np.sort(shuffled, axis=0), genes)
    with pytest.raises(TypeError, match="changes lengths"):
        twins.cxMessyOnePoint(a, b)


def test_a_wrapped_dominates_is_obeyed():
    class Reversed(base.Fitness):
        weights = (1.0, 1.0)

        @functools.wraps(base.Fitness.dominates)
        def dominates(self, other, obj=slice(None)):
            return base.Fitness.dominates(other, self, obj)

    people = [types.SimpleNamespace(fitness=Reversed((k, k))) for k in range(3)]
    assert twins.sortNondominated(people, 1) == [people[:1]]


@pytest.mark.parametrize("name", ["gp", "cma", "creator", "benchmarks", "benchmarks.tools"])
def test_deaps_own_modules_import_by_their_dotted_names(name):
    ours = importlib.import_module(f"fastiea.adapters.deap.{name}")
    assert ours is importlib.import_module(f"deap.{name}")
    assert ours.__spec__.name == f"deap.{name}"
