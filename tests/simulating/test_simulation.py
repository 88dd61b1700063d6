import _thread
import io
import multiprocessing
import os
import signal
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from numba import njit

import fastiea as fi
from fastiea.algorithms import BUILT_IN
from tests.outside import Assassin, CompiledSGA, PlainSGA, future, played, restless, sga_step

SPACE, USER = fi.trademark.space(), fi.trademark.fluctuating_user()


def simulate(algorithm=None, user=USER, **options):
    settings = {"runs": 12, "rounds": 8, "seed": 1} | options
    return fi.simulate(SPACE, algorithm or fi.CAPM(), user, **settings)


@pytest.mark.parametrize("kind", BUILT_IN.values())
def test_run_k_is_the_same_whatever_the_runs_rounds_and_threads(kind):
    few = simulate(kind(), threads=1).best
    assert np.array_equal(simulate(kind(), runs=300, rounds=15, threads=3).best[:12, :8], few)
    assert len(np.unique(few, axis=0)) == 12
    assert not np.array_equal(simulate(kind(), seed=2).best, few)


@pytest.mark.parametrize("kind", [PlainSGA, CompiledSGA])
def test_the_sga_rewritten_outside_the_package_gives_identical_runs(kind):
    own, built_in = (simulate(each(mu=0.1), keep_populations=True) for each in (kind, fi.SGA))
    assert np.array_equal(own.populations, built_in.populations)


def test_a_run_stops_at_the_target_and_carries_its_score_on():
    free, stopped = simulate(rounds=30), simulate(rounds=30, target=88, keep_populations=True)
    reached = stopped.rounds_to(88)
    assert np.array_equal(reached, free.rounds_to(88))
    assert 0 < stopped.success_rate(88) < 1
    for run, round_ in enumerate(np.minimum(reached, 30).astype(int)):
        assert np.array_equal(stopped.best[run, :round_], free.best[run, :round_])
        assert (stopped.best[run, round_:] == free.best[run, round_ - 1]).all()
        assert (stopped.populations[run, round_:] == stopped.populations[run, round_ - 1]).all()


def test_result_summaries():
    result = fi.Result(np.array([[1.0, 5, 3], [4, 2, 2]]))
    assert result.best_so_far.tolist() == [[1, 5, 5], [4, 4, 4]]
    assert result.mean_best.tolist() == [2.5, 3.5, 2.5]
    assert (result.rounds_to(4).tolist(), result.rounds_to(5).tolist()) == ([2, 1], [2, np.inf])
    assert result.interval()[:, 2] == pytest.approx([2.5 - 6.3531, 2.5 + 6.3531], abs=1e-4)


def test_memory_is_that_of_the_results():
    simulate()
    tracemalloc.start()
    result = simulate(runs=20_000, rounds=20, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.populations is None
    assert peak < 1.2 * result.best.nbytes


def spawned_pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, spawned_pool])
def test_an_executor_gives_the_same_runs(pool):
    with pool() as executor:
        for algorithm, user in ((fi.CAPM(), USER), (CompiledSGA(mu=0.1), njit(restless))):
            options = {"runs": 131, "keep_populations": True}
            there = simulate(algorithm, user, executor=executor, **options)
            here = simulate(algorithm, user, **options)
            assert np.array_equal(there.best, here.best)
            assert np.array_equal(there.populations, here.populations)


def test_a_process_pool_that_loses_a_worker_loses_no_run(tmp_path):
    user = Assassin(tmp_path / "killed", os.getpid())
    with spawned_pool() as executor, pytest.warns(UserWarning, match="executor broke"):
        result = simulate(user=user, executor=executor)
    assert np.array_equal(result.best, simulate(user=restless).best)


def test_a_dask_cluster_that_loses_a_worker_loses_no_run(tmp_path):
    from distributed import Client, LocalCluster

    user = Assassin(tmp_path / "killed", os.getpid())
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        result = simulate(user=user, executor=client.get_executor())
        built_in = simulate(executor=client)
    assert user.marker.exists()
    assert np.array_equal(result.best, simulate(user=restless).best)
    assert np.array_equal(built_in.best, simulate().best)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("user", [USER, restless], ids=["compiled", "python"])
def test_long_work_shows_progress_and_stops_on_ctrl_c(user, monkeypatch):
    simulate(fi.FPGA(), user)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    pressed = []

    def press():
        while "FPGA" not in terminal.getvalue():
            time.sleep(0.05)
        pressed.append(time.monotonic())
        _thread.interrupt_main()

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        simulate(fi.FPGA(population=10_000), user, runs=2, rounds=500_000)
    assert time.monotonic() - pressed[0] < 1


def test_ctrl_c_also_stops_the_tasks_of_a_thread_pool():
    def slow(shown, context):
        if (context.run, context.round) == (0, 3):
            pressed.append(time.monotonic())
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.01)
        return np.zeros(len(shown))

    pressed = []
    with pytest.raises(KeyboardInterrupt), ThreadPoolExecutor(1) as executor:
        simulate(user=slow, runs=2, rounds=2000, executor=executor)
    assert time.monotonic() - pressed[0] < 1


class Stray(fi.Algorithm):
    @staticmethod
    @njit
    def step(state, alleles, shown, picks, scores, rng):
        shown[-1, -1, -1] = -1


class Untyped(fi.Algorithm):
    @staticmethod
    @njit
    def step(state, alleles, shown, picks, scores, rng):
        shown.no_such_method()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"runs": 0}, ValueError, "runs"),
        ({"rounds": 1.5}, TypeError, "rounds"),
        ({"runs": 10**12}, MemoryError, "results"),
        ({"runs": 10**6, "rounds": 99, "keep_populations": True}, MemoryError, "populations"),
        ({"target": np.nan}, ValueError, "target"),
        ({"threads": 0}, ValueError, "threads"),
        ({"executor": 4}, TypeError, "executor"),
        ({"algorithm": fi.SGA}, TypeError, "algorithm must be an instance"),
        ({"algorithm": Stray()}, ValueError, "Stray made .* out of range in round 2"),
        ({"algorithm": Untyped()}, TypeError, "step does not compile"),
        ({"initial": np.zeros((11, 5, 4))}, ValueError, "initial has 11 designs"),
        ({"initial": np.zeros((4, 4))}, ValueError, "initial must hold designs of shape"),
        ({"initial": np.full((5, 4), 10)}, ValueError, "out of range"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        simulate(**options)


def vandal_step(state, alleles, shown, picks, scores, rng):
    sga_step(state, alleles, shown, picks, scores, rng)
    alleles[:] = 10**6


class Vandal(PlainSGA):
    step = staticmethod(vandal_step)


def test_a_step_that_writes_to_alleles_spoils_nothing():
    assert np.array_equal(simulate(Vandal(mu=0.1)).best, simulate(fi.SGA(mu=0.1)).best)
    assert future(played(Vandal(mu=0.1))) == future(played(fi.SGA(mu=0.1)))
