"""`fastiea warmup`: compile every kernel for every kind of input, by calling it on a tiny one."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

import fastiea as fi
from fastiea import capi
from fastiea._support.aliases import Array
from fastiea.algorithms import BUILT_IN
from fastiea.algorithms.model import new_model
from fastiea.kernels.compiler.cache import CACHE_FOLDER
from fastiea.kernels.compiler.jit import compile_for
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs import judging
from fastiea.kernels.designs.operators import next_site
from fastiea.kernels.foreign import containers, lists, reals
from fastiea.kernels.learning.posterior import log_posterior
from fastiea.kernels.random.masks import BLOCK
from fastiea.kernels.steps import loop

_WIDTHS = ("u1", "u2", "u4", "u8")


def warm_up() -> Path:
    """Fill the cache, and return its folder. Raises OSError if that cannot be written."""
    CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=CACHE_FOLDER).close()
    for step in (_variation, _whole_runs, _probabilities, _searches, _exact_model, _harnesses):
        print(f"Compiling {step.__name__.replace('_', ' ').strip()}", flush=True)
        step()
    return CACHE_FOLDER


def _layouts(genes: Array) -> Iterator[Array]:
    """Numba compiles once for each layout, and again for read-only arrays."""
    for view, writeable in itertools.product((genes, genes.T, genes[:, ::2]), (True, False)):
        twin = view.view()
        twin.flags.writeable = writeable
        yield twin


def _variation() -> None:
    for dtype in (bool, np.int64, *_WIDTHS):
        for genes in _layouts(np.zeros((4, 4), dtype)):
            for size, alleles in itertools.product((1, BLOCK + 1), (None, 2)):
                fi.reproduce(genes, mu=0.1, size=size, alleles=alleles, selection=[1] * 4)
            fi.pack(genes).unpack(dtype)
    writeable = fi.PackedBits.random(2, 64)
    frozen = fi.PackedBits(np.frombuffer(bytes(16), np.uint64).reshape(2, 1), 64)
    for a, b in itertools.product((writeable, frozen), repeat=2):
        fi.crossover(a, b)
        a.count(), a.dot(np.ones(64)), a.dot(np.ones(64, int)), a.unpack(), a.copy()
    rng = fi.Rng()
    rng.random(), rng.integers(2), rng.normal()


def _whole_runs() -> None:
    fi.select([1])
    fi.evolve(fi.problems.Linear([1.0]))


def _probabilities() -> None:
    s = np.zeros((2, 2), bool)
    fi.offspring_probability(s, s, s, mu=0.1), fi.offspring_distribution(s, mu=0.1)
    fi.transition_probability(s, s, mu=0.1), fi.transition_probability(s, s[None], mu=0.1)
    fi.transition_matrix(length=1, size=1, mu=0.1)
    array = fi.AppearanceArray([1000], alpha=1)
    array.sample(1000)
    array.update(np.arange(100)[:, None])
    array.sample(1), array.sample(1000), array.probability([0]), array.mutate([0], mu=0.1)


def _searches() -> None:
    space, user = fi.trademark.space(), fi.trademark.ranking_user()
    for kind in BUILT_IN.values():
        fi.simulate(space, kind(), user, runs=1, rounds=2)
        fi.simulate(
            space, kind(), lambda shown, _: user(shown), runs=1, rounds=2, keep_populations=True
        )
        search = fi.Search(space, kind())
        search.tell(scores=user(search.ask()))
        search.ask()
        search.tell([0], dislikes=[1])
    genes = {"a": fi.Real(0, 1), "b": 2}
    ruled = fi.Space(genes, forbid=[{"b": 0}], allowed=lambda values: values[0, 0] < 0.5)
    search = fi.Search(ruled, fi.PreferenceLearner(), repeats=False)
    search.tell(scores=fi.users.IdealPoint(ruled, np.zeros(2, int))(search.ask()))
    search.lock({"b": 1})
    search.add(search.best())
    for each in (fi.users.fit(search), lambda shown, _: shown[:, 0, 0]):
        fi.simulate(ruled, fi.SGA(), each, runs=1, rounds=2, repeats=False)
    normal, items = fi.Space([fi.Normal()]), fi.Space.from_items(np.eye(10))
    for space, ideal in ((normal, {"gene0": 0}), (items, {"item": 0})):
        search, person = fi.Search(space, fi.PreferenceLearner()), fi.users.IdealPoint(space, ideal)
        search.observe(search.ask(), scores=person(search.ask()))
        search.tell(same=True)
        search.regret()
        fi.simulate(space, fi.SGA(), person, runs=1, rounds=2)
    for task in fi.tasks.suite()[14:16]:  # these have rules
        fi.simulate(task.space, fi.SGA(), task.user, runs=1, rounds=1)
    log_posterior(new_model(ruled, 2, 1), np.empty(LANES))
    compile_for(judging.judge_by_c, loop.JUDGE)


def _exact_model() -> None:
    chain = fi.exact.Automaton(length=2, size=3, mu=0.1).chain(
        fi.exact.Best([0, 1, 2, 3], elitism=True)
    )
    chain.rounds_to_optimum(), chain.stationary()
    line = fi.exact.Chain(sparse.eye_array(700, k=1) + sparse.eye_array(700, k=-699))
    line.hitting_time([0]), line.stationary(), line.sample(0, 1)
    fi.exact.Chain([[0.5, 0.5], [1, 0]]).stationary()
    fi.exact.Automaton(length=1, size=1, mu=0.1).propagate(0, [(1,)])


def _harnesses() -> None:
    capi.table()
    for width in _WIDTHS:
        containers.swap_elements(np.zeros(1, width), np.zeros(1, width), 0.5, 1)
        containers.negate_elements(np.zeros(1, width), 1, -1, 0.5, 1)
    items = [0]
    containers.choose_sites(np.ones(1), 1, 1, np.empty(1, np.int64))
    next_site(0, 1, 0.5, 0.5)
    floats = np.zeros(1)
    reals.blend_elements(floats, floats, 0.5, 1), reals.spread_elements(floats, floats, 1.0, 1)
    reals.spread_within(floats, floats, 1.0, floats, floats, 1)
    if lists.READABLE:
        lists.swap_stretch(id(items), id(items), 0, 1)
        lists.swap_items(id(items), id(items), 0.5, 1)
        lists.trade_contents(id(items), id(items), np.zeros(1, np.int64))
