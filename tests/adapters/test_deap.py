import array
import collections
import copy
import importlib
import inspect
import multiprocessing
import pickle
import random
import sys
import sysconfig
from concurrent import futures

import deap
import numpy as np
import pytest
from deap import algorithms, base, creator, tools
from scipy import stats

from fastiea.adapters import deap as fast
from fastiea.commands.self_test import expect_law
from fastiea.kernels.foreign import lists

pytestmark = pytest.mark.bounds

creator.create("Maximum", base.Fitness, weights=(1.0,))
creator.create("Limited", base.ConstrainedFitness, weights=(1.0,))
for name, parent in (("Listed", list), ("Packed", array.array), ("Numeric", np.ndarray)):
    creator.create(name, parent, typecode="h", fitness=creator.Maximum)
KINDS = [creator.Listed, creator.Packed, creator.Numeric]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
either = pytest.mark.parametrize("module", [fast, tools], ids=["fastiea", "deap"])


@pytest.fixture(autouse=True)
def seeded():
    random.seed(1)


def test_the_modules_hold_all_that_the_hosts_do_with_the_same_signatures():
    def shape(function):
        return [
            (each.name, each.default) for each in inspect.signature(function).parameters.values()
        ]

    twins = 0
    for ours, theirs in ((fast.tools, tools), (fast.algorithms, algorithms), (fast.base, base)):
        for name in (name for name in vars(theirs) if not name.startswith("__")):
            twin, stock = getattr(ours, name), getattr(theirs, name)
            if twin is not stock and not inspect.ismodule(stock):
                twins += 1
                assert shape(twin) == shape(stock), name
                assert pickle.loads(pickle.dumps(twin)) is twin
                assert stock.__module__.startswith("deap.")
    assert twins > 30
    assert (fast.creator, fast.gp.__name__) == (creator, "deap.gp")
    assert (
        importlib.import_module("fastiea.adapters.deap.tools.mutation").mutFlipBit
        is fast.mutFlipBit
    )
    assert fast.algorithms.tools is fast.tools


@either
@each_kind
@pytest.mark.parametrize("indpb", [0.5, 0.1])
def test_crossover_swaps_any_genes_in_place_up_to_the_shorter_end(module, kind, indpb):
    swaps = []
    for _ in range(400):
        a, b = kind(range(150)), kind(range(-1, -171, -1))
        first, second = module.cxUniform(a, b, indpb)
        assert (first is a, second is b) == (True, True)
        assert (np.add(a, b[:150]) == -1).all()
        assert list(b[150:]) == list(range(-151, -171, -1))
        swaps.append(np.less(a, 0))
    expect_law("swaps", np.sum(swaps, 1), stats.binom.pmf(np.arange(151), 150, indpb))
    assert np.any(swaps, 0).all()


def test_swapping_list_items_keeps_their_reference_counts():
    a, b = ([object() for _ in range(200)] for _ in range(2))
    everything = a + b
    before = list(map(sys.getrefcount, everything))
    fast.cxUniform(a, b, 0.5)
    assert list(map(sys.getrefcount, everything)) == before
    assert set(a + b) == set(everything) != set(a) | set(everything[200:])


def test_a_cloned_list_owns_its_items_and_can_grow():
    original = creator.Listed(k + 0.5 for k in range(100))
    before = [*map(sys.getrefcount, original)]
    twin = fast.clone(original)
    twin.extend(original)
    assert twin == original * 2
    del twin
    assert [*map(sys.getrefcount, original)] == before


@pytest.mark.parametrize(
    "make",
    [
        lambda: [0, 1, 2.5, True, -0.0] * 20,
        lambda: array.array("d", [0, 1, 2.5, -0.0] * 20),
        lambda: array.array("B", [0, 1, 7] * 30),
        lambda: np.array([0, 1, np.nan, -0.0] * 20, ">f4"),
        lambda: np.array([False, True] * 40),
        lambda: np.arange(200)[::2],
        lambda: np.array([0, 1, 2.5] * 30, object),
        lambda: bytearray([0, 1] * 40),
        lambda: [1, 0],
    ],
)
@pytest.mark.parametrize("indpb", [0, 1, 7, -1, np.nan])
def test_certain_rates_give_exactly_what_the_host_gives(make, indpb):
    def outcomes(module):
        crossed = module.cxUniform(make(), module.mutFlipBit(make(), 1)[0], indpb)
        return repr(
            [
                crossed,
                module.mutFlipBit(make(), indpb),
                module.mutUniformInt(make(), 1, [1] * 100, indpb),
            ]
        )

    assert outcomes(fast) == outcomes(tools)


@either
@each_kind
def test_mutation_laws(module, kind):
    for rate in (0.02, 0.07):
        flips = np.array([module.mutFlipBit(kind([0] * 100), rate)[0] for _ in range(2000)])
        expect_law("flips", flips.sum(1), stats.binom.pmf(np.arange(101), 100, rate))
        expect_law("sites", flips.nonzero()[1], np.full(100, 0.01))
    drawn = np.array(
        [module.mutUniformInt(kind([2] * 60), [0, 2] * 30, 3, 0.4)[0] for _ in range(200)]
    )
    expect_law("from 0 to 3", drawn[:, ::2], [0.1, 0.1, 0.7, 0.1])
    expect_law("from 2 to 3", drawn[:, 1::2], [0, 0, 0.8, 0.2])
    with pytest.raises(IndexError, match="low must be at least"):
        module.mutUniformInt(kind([0] * 60), [0], 1, 0.5)


@each_kind
def test_a_clone_is_a_deep_copy(kind):
    original = kind([1, 0, 1])
    original.fitness.values = (2,)
    for extra in ({}, {"history": [[1]], "myself": original}):
        vars(original).update(extra)
        twin = fast.clone(original)
        assert (type(twin), list(twin), twin.fitness.values) == (kind, [1, 0, 1], (2,))
        twin[0] = 0
        del twin.fitness.values
        assert (original[0], original.fitness.values) == (1, (2,))
    assert twin.history == original.history
    assert (twin.history[0] is original.history[0], twin.myself is twin) == (False, True)


def test_mutable_genes_and_custom_copying_are_respected():
    nested = creator.Listed([1, 2.0, [3]])
    nested.fitness = creator.Limited((1,), [True])
    twin = fast.clone(nested)
    assert twin == nested
    assert twin[2] is not nested[2]

    class Own(list):
        def __deepcopy__(self, memo):
            return "mine"

    assert fast.clone(Own()) == "mine"
    assert fast.clone([[1]]) == [[1]]


def evolve(kind, loop, operators, seed):
    random.seed(seed)
    toolbox, mapped = base.Toolbox(), []
    toolbox.register("evaluate", lambda individual: (int(sum(individual)),))
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", operators.cxUniform, indpb=0.5)
    toolbox.register("mutate", operators.mutFlipBit, indpb=0.02)
    toolbox.register("map", lambda f, items: mapped.append(len(items)) or map(f, items))
    population = [kind(random.choices([0, 1], k=60)) for _ in range(20)]
    statistics, fame = (
        tools.Statistics(lambda x: x.fitness.values[0]),
        tools.HallOfFame(1, np.array_equal),
    )
    statistics.register("best", max)
    result, log = loop(population, toolbox, 0.6, 0.3, 10, statistics, fame, verbose=False)
    assert result is population
    assert toolbox.clone.func is copy.deepcopy
    assert mapped == log.select("nevals")
    assert all(x.fitness.values == (sum(x),) for x in population)
    assert fame[0].fitness.values[0] == max(log.select("best"))
    return log.select("best")


@each_kind
def test_whole_runs_repeat_and_match_the_host(kind):
    assert evolve(kind, fast.eaSimple, fast, 1) == evolve(kind, fast.eaSimple, fast, 1)
    assert evolve(kind, fast.eaSimple, tools, 1) == evolve(kind, algorithms.eaSimple, tools, 1)
    ours = [evolve(kind, fast.eaSimple, fast, seed)[-1] for seed in range(40)]
    theirs = [evolve(kind, algorithms.eaSimple, tools, seed)[-1] for seed in range(40, 80)]
    assert stats.ttest_ind(ours, theirs).pvalue > 1e-3


def test_a_users_own_clone_is_used():
    toolbox = base.Toolbox()
    toolbox.register("clone", lambda individual: "cloned")
    assert fast.varAnd([1, 2], toolbox, 0, 0) == ["cloned"] * 2


@pytest.mark.parametrize("readable", {lists.READABLE, False})
def test_a_list_class_with_its_own_operators_is_cloned_whole(readable, monkeypatch):
    class Summing(list):
        def __iadd__(self, other):
            return self

    monkeypatch.setattr(fast.copying, "READABLE", readable)
    monkeypatch.setattr(fast.variation, "READABLE", readable)
    assert fast.clone(Summing([1, 0, 1])) == [1, 0, 1]
    nested = Summing([[1], *range(20)])
    assert fast.clone(nested)[0] is not nested[0]
    assert fast.cxUniform([0] * 99, [1] * 99, 1) == ([1] * 99, [0] * 99)


def test_lists_are_read_directly_only_where_that_is_safe(monkeypatch):
    assert (not sysconfig.get_config_var("Py_GIL_DISABLED")) == lists.READABLE
    monkeypatch.setattr(lists, "_SIZE", 0)
    assert not lists._laid_out_as_expected()


@pytest.mark.parametrize(
    ("parent", "genes"),
    [
        (set, {8, 1, "a"}),
        (set, {frozenset({1})}),
        (dict, {"b": 1, 2: 0.5}),
        (dict, {"a": [1]}),
        (collections.OrderedDict, {1: 2}),
        (list, [0] * 30 + [[1]]),
    ],
)
def test_other_containers_clone_as_they_deep_copy(parent, genes):
    original = creator.meta_create("Contained", parent, {"fitness": creator.Maximum})(genes)
    original.fitness.values = (3,)
    twin, deep = fast.base.Toolbox().clone(original), copy.deepcopy(original)
    assert (type(twin), twin, [*twin], twin.fitness) == (type(deep), deep, [*deep], deep.fitness)
    assert twin.fitness is not original.fitness
    items = [[*each.values()] if isinstance(each, dict) else [*each] for each in (twin, original)]
    assert not any(a is b for a, b in zip(*items, strict=True) if isinstance(a, list))


def count_ones(individual):
    return (sum(individual),)


@pytest.mark.parametrize("loop", ["eaMuPlusLambda", "eaMuCommaLambda"])
def test_decorators_pools_and_checkpoints_keep_working(loop):
    def run(host, seed, mapping=map):
        random.seed(seed)
        toolbox, fame = host.base.Toolbox(), host.tools.HallOfFame(2)
        toolbox.register("bit", random.randint, 0, 1)
        toolbox.register("evaluate", count_ones)
        toolbox.register("select", host.tools.selTournament, tournsize=3)
        toolbox.register("mate", host.tools.cxTwoPoint)
        toolbox.register("mutate", host.tools.mutFlipBit, indpb=0.05)
        toolbox.decorate("mutate", (history := host.tools.History()).decorator)
        toolbox.register("map", mapping)
        state = [host.tools.initRepeat(creator.Listed, toolbox.bit, 60) for _ in range(15)], fame
        history.update(state[0])
        for _ in range(2):
            getattr(host.algorithms, loop)(
                state[0], toolbox, 15, 30, 0.5, 0.4, 3, None, state[1], False
            )
            state = pickle.loads(pickle.dumps(state))
        assert history.genealogy_index > 30
        return state[1][0].fitness.values[0]

    with futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert run(fast, 1, pool.map) == run(fast, 1)
    ours, theirs = ([run(host, seed) for seed in range(30)] for host in (fast, deap))
    assert stats.ttest_ind(ours, theirs).pvalue > 1e-3
